//! What planning knows of each value.

use crate::constants::Constant;
use crate::ir::Level;
use crate::tensor::{Buffer, DType};

pub struct ValueInfo {
    /// The type and number of elements, unless the value is dynamic.
    pub storage: Option<(DType, usize)>,
    pub constant: Option<Constant>,
    /// The instruction that computes it. Constants, feeds and a loop's parameters have none.
    pub producer: Option<usize>,
    pub level: Level,
}

impl From<Constant> for ValueInfo {
    fn from(constant: Constant) -> Self {
        Self { storage: Some((constant.dtype(), constant.count())), constant: Some(constant), producer: None, level: 0 }
    }
}

impl ValueInfo {
    pub fn bytes(&self) -> usize {
        self.storage.map_or(0, |(dtype, count)| dtype.width() * count)
    }

    /// Whether it is a single constant element, and that is zero.
    pub fn is_zero(&self) -> bool {
        self.plain_constant().is_some_and(|it| it.len() == 1 && it.bytes().iter().all(|&byte| byte == 0))
    }

    /// Its elements, if it is a constant and no weight.
    pub fn plain_constant(&self) -> Option<&Buffer> {
        self.constant.as_ref()?.as_plain()
    }
}
