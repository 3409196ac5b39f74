//! The operands of an integer product.

use crate::tensor::{Buffer, DType};

/// Matrices of int8 or uint8.
#[derive(Clone, Copy)]
pub struct Operand<'a> {
    pub bytes: &'a [u8],
    /// One zero point for all, or one for each row of a left operand and each column of a right one.
    pub zeros: &'a [u8],
    is_signed: bool,
}

impl<'a> Operand<'a> {
    pub fn new(elements: &'a Buffer, zeros: &'a Buffer) -> Self {
        Self { bytes: elements.bytes(), zeros: zeros.bytes(), is_signed: elements.dtype() == DType::I8 }
    }

    /// What to xor its bytes with to make them signed, or unsigned. That moves them by 128, and the zero points too.
    #[inline(always)]
    pub fn flip(&self, to_signed: bool) -> u8 {
        if self.is_signed == to_signed { 0 } else { 0x80 }
    }

    /// The zero point of a row or a column.
    #[inline(always)]
    pub fn zero(&self, line: usize) -> u8 {
        self.zeros[line.min(self.zeros.len() - 1)]
    }

    /// A byte of its own, as a number of that kind.
    #[inline(always)]
    pub fn number(&self, byte: u8, as_signed: bool) -> i32 {
        let flipped = byte ^ self.flip(as_signed);
        if as_signed { i32::from(flipped as i8) } else { i32::from(flipped) }
    }

    /// Whether any zero point, as int8, is not 0. With no early exit, the search is vectorised.
    pub fn has_signed_zeros(&self) -> bool {
        let flip = self.flip(true);
        self.zeros.iter().fold(0, |bits, &zero| bits | (zero ^ flip)) != 0
    }

    /// One matrix of a batch.
    pub fn matrix(&self, index: usize, batch: usize) -> Self {
        let part = |all: &'a [u8]| &all[all.len() / batch * index..][..all.len() / batch];
        Self {
            bytes: part(self.bytes),
            zeros: if self.zeros.len() == 1 { self.zeros } else { part(self.zeros) },
            ..*self
        }
    }
}
