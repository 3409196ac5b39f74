//! Convolution of NHWC images with HWIO filters, and its gradients.
//!
//! Padding is multiplied like any other zero, so an infinite weight makes NaN along the borders, as in TensorFlow.

mod bands;
mod correlate;
mod phases;
#[cfg(test)]
mod tests;
mod weights;
mod winograd;

use self::correlate::Correlation;
use self::winograd::Tiling;
use crate::context::Workers;
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::linear::matmul::matmul;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::ir::Convolution;
use crate::ir::geometry::Product;

/// A filter, with any work on it that was done beforehand.
#[derive(Clone, Copy)]
pub enum Filter<'a, T> {
    /// Taps x channels x filters.
    Plain(&'a [T]),
    /// In the layout of [`layout_of_one_block`](crate::cpu::linear::packed::layout_of_one_block).
    Packed(&'a [T]),
}

fn tiling(&Convolution { window: w, filters, .. }: &Convolution) -> Option<Tiling> {
    Tiling::new(w.batch, w.rows.into(), w.columns.into(), w.channels, filters)
}

/// The product that a convolution is, if each output reads only the input in its own place.
pub fn as_product(it: &Convolution) -> Option<Product> {
    let m = it.window.pointwise_pixels()?;
    Some(Product { m, k: it.window.channels, n: it.filters, transpose_a: false, transpose_b: false })
}

pub fn forward<T: Float>(
    it: &Convolution,
    x: &[T],
    filter: &[T],
    epilogue: Epilogue<T>,
    out: &mut [T],
    workers: &Workers,
) -> Result<()> {
    match as_product(it) {
        Some(product) => matmul(&product, 1, x, filter, epilogue, out, workers),
        None => forward_with(it, x, Filter::Plain(filter), epilogue, out, workers),
    }
}

pub fn forward_with<T: Float>(
    it: &Convolution,
    x: &[T],
    filter: Filter<T>,
    epilogue: Epilogue<T>,
    out: &mut [T],
    workers: &Workers,
) -> Result<()> {
    let (w, filters) = (&it.window, it.filters);
    if out.is_empty() {
        return Ok(());
    } else if x.is_empty() || w.taps() == 0 {
        out.fill(T::ZERO);
        epilogue.apply(out);
        return Ok(());
    }
    let (batch, rows, columns, channels) = (w.batch, w.rows.into(), w.columns.into(), w.channels);
    let out_pitches = [w.output_pixels(), w.columns.output, 1];
    Correlation { batch, rows, columns, channels, filters, x, filter, epilogue, out_pitches }.write(
        it.winograd,
        out,
        workers,
    )
}

pub fn input_gradient<T: Float>(
    it: &Convolution,
    filter: &[T],
    grad: &[T],
    out: &mut [T],
    workers: &Workers,
) -> Result<()> {
    let (w, filters) = (&it.window, it.filters);
    if out.is_empty() || filter.is_empty() || grad.is_empty() {
        out.fill(T::ZERO);
        Ok(())
    } else if let Some(pixels) = w.pointwise_pixels() {
        let product = Product { m: pixels, k: filters, n: w.channels, transpose_a: false, transpose_b: true };
        matmul(&product, 1, grad, filter, Epilogue::NONE, out, workers)
    } else {
        phases::input_gradient(it, filter, grad, out, workers)
    }
}

pub fn filter_gradient<T: Float>(
    it: &Convolution,
    x: &[T],
    grad: &[T],
    out: &mut [T],
    workers: &Workers,
) -> Result<()> {
    let (w, filters) = (&it.window, it.filters);
    if out.is_empty() || x.is_empty() || grad.is_empty() {
        out.fill(T::ZERO);
        Ok(())
    } else if let Some(pixels) = w.pointwise_pixels() {
        let product = Product { m: w.channels, k: pixels, n: filters, transpose_a: true, transpose_b: false };
        matmul(&product, 1, x, grad, Epilogue::NONE, out, workers)
    } else if const { size_of::<T>() == 4 }
        && it.winograd
        && let Some(tiling) = tiling(it).filter(|tiling| tiling.speeds_up_filter_gradient())
        && winograd::filter_gradient(&tiling, x, grad, out, workers)?
    {
        Ok(())
    } else {
        weights::filter_gradient(w, filters, x, grad, out, workers)
    }
}
