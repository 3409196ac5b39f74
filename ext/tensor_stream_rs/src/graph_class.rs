//! `Native::Graph`: the nodes that have been exported, and their plans.

use std::sync::Arc;

use magnus::{Error, Float, Integer, RArray, RModule, RString, Ruby, Symbol, Value, function, method, prelude::*};
use tensor_stream_core::ops::{self, Attribute, Attributes, Literal};
use tensor_stream_core::runtime::Executable;
use tensor_stream_core::tensor::DType;
use tensor_stream_core::{ensure, error};

use crate::callbacks::Callbacks;
use crate::errors::{Outcome, boundary};
use crate::request::Arguments;
use crate::settings_class::{RunOptions, Settings};
use crate::variable_class::RubyVariable;
use crate::{convert, run};

const DEEPEST_OPTION: usize = 8;

#[derive(Default)]
#[magnus::wrap(class = "TensorStreamRs::Native::Graph", free_immediately)]
pub struct RubyGraph(pub Arc<Executable>);

/// `op` is nil for a node that Ruby runs. `options` alternates names and values.
fn add(
    ruby: &Ruby,
    this: &RubyGraph,
    op: Option<Symbol>,
    inputs: Vec<Option<u32>>,
    options: RArray,
) -> Result<u32, Error> {
    boundary(ruby, || {
        let find = |name: Symbol| -> Outcome<_> {
            Ok(ops::find(&name.name()?).ok_or_else(|| error!(Value, "unknown op {name}"))?)
        };
        let mut attributes = Vec::new();
        for at in (0..options.len() as isize).step_by(2) {
            let (name, value) = (options.entry::<Symbol>(at)?.name()?.into_owned(), options.entry(at + 1)?);
            let attribute = match name.as_str() {
                "value" => Attribute::Literal(Arc::new(Literal::new(convert::from_ruby(ruby, value, None)?))),
                "variables" => Attribute::List(variables(value)?),
                _ => attribute(ruby, value, 0)?,
            };
            attributes.push((name, attribute));
        }
        Ok(this.0.add(op.map(find).transpose()?, inputs, Attributes(attributes))?)
    })
}

fn variables(pairs: Value) -> Outcome<Vec<Attribute>> {
    let variable = |pair: Value| -> Outcome<_> {
        let (variable, dtype) = <(&RubyVariable, Option<String>)>::try_convert(pair)?;
        Ok(Attribute::Variable(variable.0.clone(), dtype.and_then(|name| DType::from_name(&name).ok())))
    };
    RArray::try_convert(pairs)?.into_iter().map(variable).collect()
}

fn attribute(ruby: &Ruby, value: Value, depth: usize) -> Outcome<Attribute> {
    Ok(if let Some(items) = RArray::from_value(value) {
        check_depth(depth)?;
        Attribute::List(items.into_iter().map(|item| attribute(ruby, item, depth + 1)).collect::<Outcome<_>>()?)
    } else if let Some(symbol) = Symbol::from_value(value) {
        Attribute::Text(symbol.name()?.into_owned())
    } else if let Some(string) = RString::from_value(value) {
        Attribute::Text(string.to_string().unwrap_or_else(|_| string.inspect()))
    } else if let Some(int) = Integer::from_value(value).and_then(|int| int.to_i64().ok()) {
        Attribute::Int(int)
    } else if value.is_kind_of(ruby.class_numeric()) {
        Attribute::Float(Float::try_convert(value)?.to_f64())
    } else if value.is_kind_of(ruby.class_true_class()) || value.is_kind_of(ruby.class_false_class()) {
        Attribute::Bool(value.to_bool())
    } else if value.is_nil() {
        Attribute::Nil
    } else {
        // An op that reads this option refuses it by this name.
        Attribute::Text(value.class().inspect())
    })
}

fn check_depth(depth: usize) -> tensor_stream_core::error::Result<()> {
    ensure!(depth < DEEPEST_OPTION, Value, "an option is nested too deeply");
    Ok(())
}

fn op_names() -> Vec<&'static str> {
    ops::names().collect()
}

fn is_pure(name: String) -> bool {
    ops::find(&name).is_some_and(|op| matches!(op.role, ops::Role::Pure | ops::Role::Identity | ops::Role::Case))
}

/// `feeds` are the keys and values of `feed_dict`, in turn.
fn run(
    ruby: &Ruby,
    this: &RubyGraph,
    fetches: RArray,
    feeds: Option<RArray>,
    settings: &Settings,
    options: &RunOptions,
    callbacks: Value,
) -> Result<RArray, Error> {
    let arguments = Arguments { graph: &this.0, fetches, feeds, callbacks: Callbacks(callbacks) };
    arguments.callbacks.blaming(ruby, || run::run(ruby, arguments, *settings, options))
}

fn explain(
    ruby: &Ruby,
    this: &RubyGraph,
    fetches: RArray,
    feeds: Option<RArray>,
    settings: &Settings,
    callbacks: Value,
) -> Result<(RArray, usize, usize), Error> {
    let arguments = Arguments { graph: &this.0, fetches, feeds, callbacks: Callbacks(callbacks) };
    arguments.callbacks.blaming(ruby, || run::explain(ruby, arguments, settings))
}

fn forget_plans(this: &RubyGraph) {
    this.0.forget_plans();
}

pub fn define(ruby: &Ruby, native: RModule) -> Result<(), Error> {
    native.define_singleton_method("op_names", function!(op_names, 0))?;
    native.define_singleton_method("pure_op?", function!(is_pure, 1))?;
    let class = native.define_class("Graph", ruby.class_object())?;
    class.define_singleton_method("new", function!(RubyGraph::default, 0))?;
    class.define_method("add", method!(add, 3))?;
    class.define_method("forget_plans", method!(forget_plans, 0))?;
    class.define_method("run", method!(run, 5))?;
    class.define_method("explain", method!(explain, 4))
}
