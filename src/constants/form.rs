//! The orders in which a weight's elements may be stored. Each can be made from any other, so one copy is enough.

use crate::context::{Context, Numerics};
use crate::cpu;
use crate::error::Result;
use crate::ir::geometry::Region;
use crate::ir::{PackedLayout, Primitive};
use crate::tensor::{Buffer, TensorType};

/// First the axes are permuted, and then the result is packed. The default is the weight's own order.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Form {
    pub permutation: Option<Region>,
    pub layout: Option<PackedLayout>,
}

/// A weight's elements in one form.
#[derive(Debug, Clone)]
pub(super) struct Stored {
    pub form: Form,
    pub buffer: Buffer,
}

impl Stored {
    pub fn new(buffer: Buffer) -> Self {
        Self { form: Form::default(), buffer }
    }

    /// Whether a plan, a result or a user's tensor shares its buffer.
    pub fn is_in_use(&self) -> bool {
        !self.buffer.is_unique()
    }

    /// This may be the only copy, so a step that fails leaves the elements whole, in the form that is recorded.
    pub fn rearrange(&mut self, wanted: &Form) -> Result<()> {
        if self.form == *wanted {
            return Ok(());
        }
        if let Some(layout) = self.form.layout {
            cpu::packed::unpack_in_place(&layout, self.buffer.make_unique()?)?;
            self.form.layout = None;
        }
        if self.form.permutation != wanted.permutation {
            self.permute(wanted.permutation.as_ref())?;
        }
        if let Some(layout) = wanted.layout {
            cpu::packed::pack_in_place(&layout, self.buffer.make_unique()?)?;
            self.form.layout = Some(layout);
        }
        Ok(())
    }

    fn permute(&mut self, wanted: Option<&Region>) -> Result<()> {
        if let Some(present) = &self.form.permutation {
            // Writing into a permutation is the inverse of reading from it.
            self.buffer = self.moved_by(&Primitive::Pad(present.clone()))?;
            self.form.permutation = None;
        }
        if let Some(wanted) = wanted {
            self.buffer = self.moved_by(&Primitive::Copy(wanted.clone()))?;
            self.form.permutation = Some(wanted.clone());
        }
        Ok(())
    }

    fn moved_by(&self, primitive: &Primitive) -> Result<Buffer> {
        let flat = [TensorType::new(self.buffer.dtype(), &[self.buffer.len()])];
        // Moving elements is the same under either numerics.
        cpu::evaluate(primitive, &[&self.buffer], &flat, &flat[0], &Context::detached(Numerics::TensorFlow))
    }
}
