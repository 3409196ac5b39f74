//! A node's options.

use std::sync::{Arc, OnceLock};

use crate::context::{Numerics, Variable};
use crate::error::Result;
use crate::system::fork::NoFork;
use crate::tensor::{DType, Tensor};
use crate::{bail, error};

#[derive(Debug, Clone, PartialEq)]
pub enum Attribute {
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    List(Vec<Attribute>),
    Literal(Arc<Literal>),
    /// With the type that was declared for it.
    Variable(Arc<Variable>, Option<DType>),
}

/// A constant's value. Every plan shares one converted copy for each numerics.
#[derive(Debug)]
pub struct Literal {
    tensor: Tensor,
    converted: [OnceLock<Tensor>; 2],
}

impl PartialEq for Literal {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Literal {
    pub fn new(tensor: Tensor) -> Self {
        Self { tensor, converted: Default::default() }
    }

    pub fn conformed(&self, declared: Option<DType>, numerics: Numerics) -> Result<Tensor> {
        let cached = &self.converted[numerics as usize];
        let tensor = cached.get().cloned().map_or_else(|| conform(&self.tensor, declared, numerics), Ok)?;
        let _no_fork = NoFork::enter();
        Ok(cached.get_or_init(|| tensor).clone())
    }
}

/// Gives a value from the host its declared type, unless that would lose a fraction or the digits of a number too
/// large for the default integer: the host's declarations are often wrong.
pub fn conform(tensor: &Tensor, declared: Option<DType>, numerics: Numerics) -> Result<Tensor> {
    let actual = tensor.dtype();
    let fits_int32 = || tensor.to_vec::<f64>().is_ok_and(|all| all.iter().all(|&x| x == f64::from(x as i32)));
    let dtype = match declared {
        Some(declared) if tensor.is_empty() => return Tensor::zeros(numerics.storage(declared), tensor.shape()),
        _ if matches!(actual, DType::Text | DType::Bool) => actual,
        Some(declared) if declared.is_float() => declared,
        _ if actual.is_float() => DType::F32,
        Some(declared) if declared.is_integer() && declared != DType::I32 => declared,
        _ if actual == DType::I32 || fits_int32() => DType::I32,
        _ => actual,
    };
    tensor.cast(numerics.storage(dtype))
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Attributes(pub Vec<(String, Attribute)>);

impl Attributes {
    /// An option that is nil counts as absent.
    pub fn get(&self, name: &str) -> Option<&Attribute> {
        self.0.iter().find(|(key, value)| key == name && *value != Attribute::Nil).map(|(_, value)| value)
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

    pub fn text(&self, name: &str) -> Option<&str> {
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

    /// The type that the host declared for the node.
    pub fn declared(&self) -> Option<DType> {
        self.dtype("declared").ok().flatten()
    }

    /// The variables that the node reads or writes, with their declared types.
    pub fn variables(&self) -> impl Iterator<Item = (&Arc<Variable>, Option<DType>)> {
        let items = if let Some(Attribute::List(items)) = self.get("variables") { &items[..] } else { &[] };
        items
            .iter()
            .filter_map(|item| if let Attribute::Variable(it, dtype) = item { Some((it, *dtype)) } else { None })
    }
}
