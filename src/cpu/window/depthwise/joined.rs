//! Depthwise convolutions that are joined to the steps beside them.

use super::bands::Bands;
use crate::context::Workers;
use crate::cpu::elementwise::quantizing::{to_bytes, to_floats};
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::linear::matmul::matmul;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::ir::geometry::{Product, Window};
use crate::ir::{Convolution, ExpandedDepthwise, QuantizedDepthwise};
use crate::tensor::Scratch;

/// A filter, and what follows its convolution.
pub type Stage<'a, T> = (&'a [T], Epilogue<'a, T>);

/// After a 1x1 convolution. The wide image between them is the largest in a mobile net. No size is zero.
pub fn expanded<T: Float>(
    it: &ExpandedDepthwise,
    x: &[T],
    [pointwise, depthwise]: [Stage<T>; 2],
    out: &mut [T],
    workers: &Workers,
) -> Result<()> {
    let (k, n) = (it.input_channels, it.window.channels);
    let bands = Bands {
        window: it.window,
        cycles: it.multiplies() / 8,
        produce: &|row, wide: &mut [T], workers| {
            let product = Product { m: wide.len() / n, k, n, transpose_a: false, transpose_b: false };
            matmul(&product, 1, &x[row * it.window.columns.input * k..], pointwise.0, pointwise.1, wide, workers)
        },
        convolve: &|window, wide, out, workers| convolve(window, wide, depthwise, out, workers),
    };
    bands.run(out, workers)
}

/// From bytes to bytes. No size is zero.
pub fn quantized(
    it: &QuantizedDepthwise,
    x: &[u8],
    stage: Stage<f32>,
    out: &mut [u8],
    workers: &Workers,
) -> Result<()> {
    let row_len = it.window.columns.input * it.window.channels;
    let bands = Bands {
        window: it.window,
        cycles: it.cycles(),
        produce: &|row, floats, workers| to_floats(&x[row * row_len..], it.input, floats, workers),
        convolve: &|window, floats, out: &mut [u8], workers| {
            let mut results = Scratch::new(out.len())?;
            convolve(window, floats, stage, &mut results, workers)?;
            to_bytes(&results, it.output, out, workers)
        },
    };
    bands.run(out, workers)
}

fn convolve<T: Float>(window: Window, x: &[T], stage: Stage<T>, out: &mut [T], workers: &Workers) -> Result<()> {
    let convolution = Convolution { window, filters: 1, depthwise: true, winograd: false };
    super::forward(&convolution, x, stage.0, stage.1, out, workers)
}
