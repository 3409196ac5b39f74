//! Reads a node's options, and remembers which were read.

use std::cell::Cell;
use std::sync::Arc;

use super::{Attribute, Attributes};
use crate::context::Variable;
use crate::error::Result;
use crate::tensor::DType;
use crate::{bail, ensure, error};

pub struct Options<'a> {
    attributes: &'a Attributes,
    read: Cell<u128>,
    is_inert: fn(&str) -> bool,
}

fn bit(position: usize) -> u128 {
    1 << position.min(127)
}

impl Attributes {
    pub fn options(&self) -> Options<'_> {
        self.options_besides(|_| false)
    }

    /// The options, for an op to read. It need not read those for which `is_inert` is true.
    pub fn options_besides(&self, is_inert: fn(&str) -> bool) -> Options<'_> {
        Options { attributes: self, read: Cell::new(0), is_inert }
    }
}

impl<'a> Options<'a> {
    /// An option that is nil counts as absent.
    pub fn get(&self, name: &str) -> Option<&'a Attribute> {
        let mut found = None;
        for (at, (_, value)) in self.attributes.0.iter().enumerate().filter(|(_, (key, _))| key == name) {
            self.read.set(self.read.get() | bit(at));
            found = found.or(Some(value).filter(|value| **value != Attribute::Nil));
        }
        found
    }

    /// Fails for an option that was set and not read, since the result would silently ignore it.
    pub fn refuse_unread(&self) -> Result<()> {
        for (at, (name, value)) in self.attributes.0.iter().enumerate() {
            let is_off = match value {
                Attribute::Nil | Attribute::Bool(false) | Attribute::Int(0) => true,
                Attribute::List(items) => items.is_empty(),
                Attribute::Text(text) => text.is_empty(),
                _ => false,
            };
            ensure!(
                self.read.get() & bit(at) != 0 || is_off || (self.is_inert)(name),
                Value,
                "it does not take the option {name}"
            );
        }
        Ok(())
    }

    pub fn flag(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| *value != Attribute::Bool(false))
    }

    pub fn int(&self, name: &str) -> Result<Option<i64>> {
        match self.get(name) {
            None => Ok(None),
            Some(Attribute::Int(value)) => Ok(Some(*value)),
            Some(other) => bail!(Value, "{name} must be an integer, not {other:?}"),
        }
    }

    /// An integer that must be there, and not negative.
    pub fn count(&self, name: &str) -> Result<usize> {
        let value = self.int(name)?.ok_or_else(|| error!(Value, "{name} is missing"))?;
        usize::try_from(value).map_err(|_| error!(Value, "{name} cannot be {value}"))
    }

    pub fn float(&self, name: &str, default: f64) -> Result<f64> {
        match self.get(name) {
            None => Ok(default),
            Some(Attribute::Int(value)) => Ok(*value as f64),
            Some(Attribute::Float(value)) => Ok(*value),
            Some(other) => bail!(Value, "{name} must be a number, not {other:?}"),
        }
    }

    pub fn text(&self, name: &str) -> Option<&'a str> {
        if let Some(Attribute::Text(text)) = self.get(name) { Some(text) } else { None }
    }

    /// An integer, or all those of a list of any depth.
    pub fn ints(&self, name: &str) -> Result<Option<Vec<i64>>> {
        let Some(value) = self.get(name) else { return Ok(None) };
        let (mut pending, mut ints) = (vec![value], Vec::new());
        while let Some(value) = pending.pop() {
            match value {
                Attribute::Int(int) => ints.push(*int),
                Attribute::List(items) => pending.extend(items.iter().rev()),
                other => bail!(Value, "{name} must hold integers, not {other:?}"),
            }
        }
        Ok(Some(ints))
    }

    pub fn dtype(&self, name: &str) -> Result<Option<DType>> {
        self.text(name).filter(|&text| text != "unknown").map(DType::from_name).transpose()
    }

    /// The type that TensorStream declared for the node.
    pub fn declared(&self) -> Option<DType> {
        self.dtype("declared").ok().flatten()
    }

    /// The variables that the node reads or writes, with their declared types.
    pub fn variables(&self) -> impl Iterator<Item = (&'a Arc<Variable>, Option<DType>)> + use<'a> {
        let items = if let Some(Attribute::List(items)) = self.get("variables") { &items[..] } else { &[] };
        items
            .iter()
            .filter_map(|item| if let Attribute::Variable(it, dtype) = item { Some((it, *dtype)) } else { None })
    }
}
