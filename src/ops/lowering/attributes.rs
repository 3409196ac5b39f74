//! A node's options, as they are stored.

use std::sync::{Arc, OnceLock};

use super::declared_types::conform;
use crate::constants::Constant;
use crate::context::{Numerics, Variable};
use crate::error::Result;
use crate::system::fork::NoFork;
use crate::tensor::{DType, Shape, Tensor};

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

/// A constant's value. If it needs converting, plans share a copy at the declared width and one for Ruby's numerics.
#[derive(Debug)]
pub struct Literal {
    pub shape: Shape,
    given: Constant,
    converted: [OnceLock<Constant>; 2],
}

impl PartialEq for Literal {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Literal {
    pub fn new(tensor: Tensor) -> Self {
        let shape = Shape::from_slice(tensor.shape());
        Self::sharing(Constant::new(tensor.into_buffer()), shape)
    }

    /// `given` has the elements of that shape.
    pub fn sharing(given: Constant, shape: Shape) -> Self {
        Self { shape, given, converted: Default::default() }
    }

    /// The elements, in the type that they have under these numerics.
    pub fn conformed(&self, declared: Option<DType>, numerics: Numerics) -> Result<&Constant> {
        if declared.map(|dtype| numerics.storage(dtype)) == Some(self.given.dtype()) {
            return Ok(&self.given);
        }
        let cached = &self.converted[usize::from(numerics == Numerics::Ruby)];
        if let Some(converted) = cached.get() {
            return Ok(converted);
        }
        let converted = conform(&Tensor::new(&self.shape, self.given.read()?)?, declared, numerics)?;
        let _no_fork = NoFork::enter();
        Ok(cached.get_or_init(|| Constant::new(converted.into_buffer())))
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Attributes(pub Vec<(String, Attribute)>);
