//! What a product or a convolution does to its results while they are in registers.

use std::ops::Range;

use pulp::Simd;

use crate::cpu::movement::target::Target;
use crate::cpu::simd::lanes::Lanes;
use crate::cpu::simd::math;
use crate::cpu::simd::number::Float;
use crate::ir::{self, Activation};
use crate::tensor::Buffer;

/// A scale and then a bias for each column, and then an activation.
#[derive(Clone, Copy)]
pub struct Epilogue<'a, T> {
    pub scale: Option<&'a [T]>,
    pub bias: Option<&'a [T]>,
    pub activation: Option<Activation>,
}

impl<'a, T: Float> Epilogue<'a, T> {
    pub const NONE: Self = Self { scale: None, bias: None, activation: None };

    /// `inputs` are all those of the kernel.
    pub fn bind(epilogue: ir::Epilogue, inputs: &[&'a Buffer]) -> Self {
        let mut vectors = inputs.iter().skip(2).map(|vector| vector.slice());
        let scale = if epilogue.scale { vectors.next() } else { None };
        let bias = if epilogue.bias { vectors.next() } else { None };
        Self { scale, bias, activation: epilogue.activation }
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
        match self.activation {
            Some(Activation::Relu) => rows.iter_mut().for_each(|x| *x = if *x < T::ZERO { T::ZERO } else { *x }),
            Some(Activation::Relu6) => rows.iter_mut().for_each(|x| *x = math::relu6(*x)),
            Some(Activation::HardSwish) => rows.iter_mut().for_each(|x| *x = math::hard_swish(*x)),
            Some(Activation::Gelu) => math::gelu_in_place(Target::single_row(rows)),
            None => {}
        }
    }

    /// Whether [`activated`] leaves the activation out, as it needs more registers than a tile can spare.
    #[inline]
    pub fn has_costly_activation(&self) -> bool {
        self.activation == Some(Activation::Gelu)
    }

    /// Applies what [`activated`] left out.
    #[inline]
    pub fn apply_costly(&self, rows: Target<T>) {
        if self.has_costly_activation() {
            math::gelu_in_place(rows);
        }
    }
}

/// Gives the same bits as [`Epilogue::apply`]. With one loop over a flattened tile, the compiler keeps two copies of the
/// caller's sums, and spills some in its inner loop.
#[inline(always)]
pub fn activated<S: Simd, T: Float, const ROWS: usize, const VECTORS: usize>(
    lanes: Lanes<S, T>,
    activation: Option<Activation>,
    mut tile: [[S::f32s; VECTORS]; ROWS],
) -> [[S::f32s; VECTORS]; ROWS] {
    macro_rules! each {
        ($x:ident => $result:expr) => {
            for row in 0..ROWS {
                for vector in 0..VECTORS {
                    let $x = tile[row][vector];
                    tile[row][vector] = $result;
                }
            }
        };
    }
    match activation {
        Some(Activation::Relu) => each!(x => lanes.relu(x)),
        Some(Activation::Relu6) => each!(x => lanes.lower(lanes.relu(x), lanes.splat(T::from_f64(6.0)))),
        Some(Activation::HardSwish) => each!(x => hard_swish(lanes, x)),
        Some(Activation::Gelu) | None => {}
    }
    tile
}

#[inline(always)]
fn hard_swish<S: Simd, T: Float>(lanes: Lanes<S, T>, x: S::f32s) -> S::f32s {
    let (slope, half) = (lanes.splat(T::from_f64(1.0 / 6.0)), lanes.splat(T::from_f64(0.5)));
    let gate = lanes.add(lanes.mul(x, slope), half);
    lanes.mul(x, lanes.lower(lanes.relu(gate), lanes.splat(T::ONE)))
}
