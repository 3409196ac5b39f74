//! `Native::Graph`: the nodes that have been exported, and their plans.

use std::sync::Arc;

use magnus::{Error, RArray, RModule, Ruby, Symbol, Value, function, method, prelude::*};
use tensor_stream_core::ops;
use tensor_stream_core::runtime::Executable;

use crate::callbacks::Callbacks;
use crate::errors::boundary;
use crate::request::Arguments;
use crate::settings_class::{RunOptions, Settings};
use crate::{attributes, run};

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
        let op = op.map(attributes::find_op).transpose()?;
        Ok(this.0.add(op, inputs, attributes::from_ruby(ruby, options)?)?)
    })
}

fn op_names() -> Vec<&'static str> {
    ops::names().collect()
}

fn is_pure(name: String) -> bool {
    ops::find(&name).is_some_and(|op| matches!(op.role, ops::Role::Pure | ops::Role::Identity | ops::Role::Case))
}

/// `feeds` are the keys and values of `feed_dict`, in turn.
#[allow(clippy::too_many_arguments)]
fn run(
    ruby: &Ruby,
    this: &RubyGraph,
    fetches: RArray,
    feeds: Option<RArray>,
    settings: &Settings,
    options: &RunOptions,
    callbacks: Value,
    number: u64,
) -> Result<RArray, Error> {
    let arguments = Arguments { graph: &this.0, fetches, feeds, callbacks: Callbacks(callbacks) };
    arguments.callbacks.blaming(ruby, || run::run(ruby, arguments, *settings, options, number))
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
    class.define_method("run", method!(run, 6))?;
    class.define_method("explain", method!(explain, 4))
}
