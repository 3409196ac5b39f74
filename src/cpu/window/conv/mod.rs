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
use crate::cpu::linear::matmul::{Epilogue, matmul};
use crate::cpu::linear::tile::{Matrix, Panels};
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::ir::Convolution;
use crate::ir::geometry::{Product, Span, Window};

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Packed,
    Winograd,
}

/// A filter in the form that the kernel would otherwise make of it in each run.
#[derive(Clone, Copy)]
pub struct Prepared<'a, T> {
    pub form: Form,
    pub values: &'a [T],
}

/// The best form for a filter that is prepared only once, and its length.
pub fn form_for<T: Float>(it: &Convolution) -> (Form, usize) {
    match tiling(it).filter(|tiling| it.winograd && tiling.is_profitable(true)) {
        Some(tiling) => (Form::Winograd, winograd::transformed_len::<T>(&tiling)),
        None => (Form::Packed, Panels::<T>::packed_len(it.window.taps() * it.window.channels, it.filters)),
    }
}

pub fn prepare<T: Float>(it: &Convolution, form: Form, filter: &[T], out: &mut [T], workers: &Workers) -> Result<()> {
    if let (Form::Winograd, Some(tiling)) = (form, tiling(it)) {
        return winograd::transform(&tiling, filter, out, workers);
    }
    Panels::pack(Matrix::row_major(filter, it.filters), filter.len() / it.filters, it.filters, out);
    Ok(())
}

fn tiling(&Convolution { window: w, filters, .. }: &Convolution) -> Option<Tiling> {
    Tiling::new(w.batch, w.rows.into(), w.columns.into(), w.channels, filters)
}

/// The product that a convolution is, if each output reads only the input in its own place.
pub fn as_product(it: &Convolution) -> Option<Product> {
    let m = pointwise(&it.window)?;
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
    forward_with(it, x, (filter, None), epilogue, out, workers)
}

pub fn forward_with<T: Float>(
    it: &Convolution,
    x: &[T],
    (filter, prepared): (&[T], Option<Prepared<T>>),
    epilogue: Epilogue<T>,
    out: &mut [T],
    workers: &Workers,
) -> Result<()> {
    let (w, filters) = (&it.window, it.filters);
    if out.is_empty() {
        return Ok(());
    } else if x.is_empty() || filter.is_empty() {
        out.fill(T::ZERO);
        epilogue.apply(out);
        return Ok(());
    } else if let Some(product) = as_product(it) {
        return matmul(&product, 1, x, filter, epilogue, out, workers);
    }
    let (batch, rows, columns, channels) = (w.batch, w.rows.into(), w.columns.into(), w.channels);
    let out_pitches = [w.output_pixels(), w.columns.output, 1];
    Correlation { batch, rows, columns, channels, filters, x, filter, prepared, epilogue, out_pitches }.write(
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
    } else if let Some(pixels) = pointwise(w) {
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
    } else if let Some(pixels) = pointwise(w) {
        let product = Product { m: w.channels, k: pixels, n: filters, transpose_a: true, transpose_b: false };
        matmul(&product, 1, x, grad, Epilogue::NONE, out, workers)
    } else if const { size_of::<T>() == 4 }
        && it.winograd
        && let Some(tiling) = tiling(it).filter(|tiling| tiling.is_profitable(false))
        && winograd::filter_gradient(&tiling, x, grad, out, workers)?
    {
        Ok(())
    } else {
        weights::filter_gradient(w, filters, x, grad, out, workers)
    }
}

/// The number of pixels, if each output reads only the input in its own place.
fn pointwise(w: &Window) -> Option<usize> {
    let plain = |span: &Span| span.size == 1 && span.stride == 1 && span.input == span.output && span.pad_before == 0;
    (plain(&w.rows) && plain(&w.columns)).then(|| w.batch * w.input_pixels())
}
