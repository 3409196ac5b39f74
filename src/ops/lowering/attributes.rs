//! A node's options, as they are stored.

use std::sync::{Arc, OnceLock};

use super::declared_types::conform;
use crate::context::{Numerics, Variable};
use crate::error::Result;
use crate::system::fork::NoFork;
use crate::tensor::{DType, Tensor};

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

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Attributes(pub Vec<(String, Attribute)>);
