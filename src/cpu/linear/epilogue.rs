//! What a product or a convolution does to its results while they are in registers.

use std::ops::Range;

use crate::cpu::simd::number::Float;
use crate::ir;
use crate::tensor::Buffer;

/// A scale and then a bias for each column, and then a relu that passes NaN on.
#[derive(Clone, Copy)]
pub struct Epilogue<'a, T> {
    pub scale: Option<&'a [T]>,
    pub bias: Option<&'a [T]>,
    pub relu: bool,
}

impl<'a, T: Float> Epilogue<'a, T> {
    pub const NONE: Self = Self { scale: None, bias: None, relu: false };

    /// `inputs` are all those of the kernel.
    pub fn bind(epilogue: ir::Epilogue, inputs: &[&'a Buffer]) -> Self {
        let mut vectors = inputs.iter().skip(2).map(|vector| vector.slice());
        let scale = if epilogue.scale { vectors.next() } else { None };
        let bias = if epilogue.bias { vectors.next() } else { None };
        Self { scale, bias, relu: epilogue.relu }
    }

    #[inline]
    pub fn of_columns(self, columns: Range<usize>) -> Self {
        let part = |vector: &'a [T]| &vector[columns.clone()];
        Self { scale: self.scale.map(part), bias: self.bias.map(part), ..self }
    }

    /// How many elements it must be applied to at once.
    pub fn row_len(&self) -> usize {
        self.scale.or(self.bias).map_or(1, <[T]>::len)
    }

    /// Applies it to whole rows.
    pub fn apply(&self, rows: &mut [T]) {
        if let Some(scale) = self.scale {
            for row in rows.chunks_exact_mut(scale.len()) {
                row.iter_mut().zip(scale).for_each(|(value, &scale)| *value *= scale);
            }
        }
        if let Some(bias) = self.bias {
            for row in rows.chunks_exact_mut(bias.len()) {
                row.iter_mut().zip(bias).for_each(|(value, &bias)| *value += bias);
            }
        }
        if self.relu {
            rows.iter_mut().for_each(|value| *value = if *value < T::ZERO { T::ZERO } else { *value });
        }
    }
}
