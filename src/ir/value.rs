//! Values as a plan sees them before it runs.

use std::fmt;
use std::sync::Arc;

use crate::error::Result;
use crate::tensor::{DType, Shape, TensorType, shape};

pub type ValueId = u32;

/// Identifies the loop in whose iterations something is computed, or is 0 for once per run. An inner loop has a higher
/// level than the loop around it.
pub type Level = u32;

/// A tensor whose type and shape are known while planning. Several shapes may view one value, so a reshape needs no
/// instruction.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct StaticTensor {
    pub id: ValueId,
    pub dtype: DType,
    pub shape: Shape,
}

impl StaticTensor {
    pub fn count(&self) -> usize {
        shape::len(&self.shape)
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    pub fn tensor_type(&self) -> TensorType {
        TensorType::new(self.dtype, &self.shape)
    }

    pub fn reshaped(&self, shape: &[usize]) -> Result<Self> {
        let count = self.count();
        crate::ensure!(shape::checked_len(shape)? == count, Execution, "cannot reshape {count} elements to {shape:?}");
        Ok(Self { shape: Shape::from_slice(shape), ..*self })
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub enum Value {
    #[default]
    Nil,
    Static(StaticTensor),
    Tuple(Arc<[Value]>),
    /// A value whose type and shape depend on data.
    Dynamic(ValueId),
}

impl Value {
    pub fn tuple(items: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        Self::Tuple(items.into_iter().map(Into::into).collect())
    }

    pub fn as_static(&self) -> Option<&StaticTensor> {
        if let Self::Static(val) = self { Some(val) } else { None }
    }

    /// Nil and tuples have none.
    pub fn id(&self) -> Option<ValueId> {
        match self {
            Self::Static(StaticTensor { id, .. }) | Self::Dynamic(id) => Some(*id),
            Self::Nil | Self::Tuple(_) => None,
        }
    }

    pub fn for_each_id(&self, visit: &mut impl FnMut(ValueId)) {
        match self {
            Self::Nil => {}
            Self::Static(StaticTensor { id, .. }) | Self::Dynamic(id) => visit(*id),
            Self::Tuple(items) => items.iter().for_each(|item| item.for_each_id(visit)),
        }
    }
}

impl From<StaticTensor> for Value {
    fn from(val: StaticTensor) -> Self {
        Self::Static(val)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nil => f.write_str("nil"),
            Self::Static(val) => val.tensor_type().fmt(f),
            Self::Tuple(items) => write!(f, "{} outputs", items.len()),
            Self::Dynamic(_) => f.write_str("?"),
        }
    }
}
