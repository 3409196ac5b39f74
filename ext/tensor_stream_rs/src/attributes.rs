//! A node's op and options, as the engine takes them.

use std::sync::Arc;

use magnus::{Float, Integer, RArray, RString, Ruby, Symbol, Value, prelude::*};
use tensor_stream_core::ops::{self, Attribute, Attributes, Op};
use tensor_stream_core::tensor::DType;
use tensor_stream_core::{ensure, error};

use crate::errors::Outcome;
use crate::tensor_class;
use crate::variable_class::RubyVariable;

const DEEPEST_OPTION: usize = 8;

pub fn find_op(name: Symbol) -> Outcome<Op> {
    Ok(ops::find(&name.name()?).ok_or_else(|| error!(Value, "unknown op {name}"))?)
}

/// `options` alternates names and values.
pub fn from_ruby(ruby: &Ruby, options: RArray) -> Outcome<Attributes> {
    let mut attributes = Vec::new();
    for at in (0..options.len() as isize).step_by(2) {
        let name = options.entry::<Symbol>(at)?.name()?.into_owned();
        let value = options.entry(at + 1)?;
        let attribute = match name.as_str() {
            "value" => Attribute::Literal(Arc::new(tensor_class::literal(ruby, value)?)),
            "variables" => Attribute::List(variables(value)?),
            _ => attribute(ruby, value, 0)?,
        };
        attributes.push((name, attribute));
    }
    Ok(Attributes(attributes))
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
        // Any other object becomes its class's name, which the op's error message then shows.
        Attribute::Text(value.class().inspect())
    })
}

fn check_depth(depth: usize) -> tensor_stream_core::error::Result<()> {
    ensure!(depth < DEEPEST_OPTION, Value, "an option is nested too deeply");
    Ok(())
}
