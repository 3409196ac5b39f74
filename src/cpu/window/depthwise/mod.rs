//! Convolution of each channel on its own. Filters are height x width x channels x multiplier.
//!
//! A multiplier is dealt with by repeating each channel of the input that many times.

mod bands;
mod joined;
mod sliding;
#[cfg(test)]
mod tests;
mod visitors;

pub use self::joined::{expanded, quantized};
use self::visitors::{FilterGradient, Forward, InputGradient};
use crate::context::Workers;
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::linear::partial_sums::{parts_for, sum_by_halves, sum_in_parts};
use crate::cpu::simd::number::Float;
use crate::cpu::window::pixels::{cycles, for_input_images, for_output_rows, walk};
use crate::error::Result;
use crate::ir::Convolution;
use crate::ir::geometry::{Span, Window};
use crate::tensor::Scratch;

/// A filter's gradient is summed by halves above this many pixels.
const MOST_PIXELS: usize = 2048;

pub fn forward<T: Float>(
    it: &Convolution,
    x: &[T],
    filter: &[T],
    epilogue: Epilogue<T>,
    out: &mut [T],
    workers: &Workers,
) -> Result<()> {
    let (w, multiplier) = (&it.window, it.filters);
    if multiplier != 1 {
        return forward(&widened(it), &repeated(x, multiplier, workers)?, filter, epilogue, out, workers);
    }
    for_output_rows(w, out, workers, &|rows, out| {
        let mut kernel = Forward { x, filter, epilogue, out };
        if sliding::suits::<T>(w) {
            sliding::slide(w, rows, kernel, workers)
        } else {
            walk(w, rows, &mut kernel, workers)
        }
    })
}

pub fn input_gradient<T: Float>(
    it: &Convolution,
    filter: &[T],
    grad: &[T],
    out: &mut [T],
    workers: &Workers,
) -> Result<()> {
    let (w, multiplier) = (&it.window, it.filters);
    if multiplier != 1 {
        let mut wide = Scratch::new(out.len().saturating_mul(multiplier))?;
        input_gradient(&widened(it), filter, grad, &mut wide, workers)?;
        return workers.for_rows(out, 1, wide.len(), |first, out| {
            for (index, sum) in (first..).zip(out) {
                *sum = wide[index * multiplier..][..multiplier].iter().fold(T::ZERO, |sum, &term| sum + term);
            }
            Ok(())
        });
    }
    if let Some(window) = mirrored(w).filter(|_| !filter.is_empty()) {
        let mut reversed = Scratch::new(filter.len())?;
        let taps = reversed.chunks_exact_mut(w.channels).zip(filter.rchunks_exact(w.channels));
        taps.for_each(|(to, from)| to.copy_from_slice(from));
        return forward(&Convolution { window, ..*it }, grad, &reversed, Epilogue::NONE, out, workers);
    }
    for_input_images(w, out, workers, &|image, out| {
        let grad = &grad[image * w.output_pixels() * w.channels..];
        walk(w, 0..w.rows.output, &mut InputGradient { filter, grad, out }, workers)
    })
}

pub fn filter_gradient<T: Float>(
    it: &Convolution,
    x: &[T],
    grad: &[T],
    out: &mut [T],
    workers: &Workers,
) -> Result<()> {
    let (w, multiplier) = (&it.window, it.filters);
    if multiplier != 1 {
        return filter_gradient(&widened(it), &repeated(x, multiplier, workers)?, grad, out, workers);
    }
    let parts = parts_for(cycles(w), out.len(), workers);
    sum_in_parts(w.batch * w.rows.output, parts, Epilogue::NONE, out, workers, &|rows, out| {
        sum_by_halves(rows, MOST_PIXELS / w.columns.output.max(1), out, &|rows, out| {
            out.fill(T::ZERO);
            let grad = &grad[rows.start * w.columns.output * w.channels..];
            walk(w, rows, &mut FilterGradient { x, grad, out }, workers)
        })
    })
}

/// Without a stride, the input's gradient is a convolution of the result's with the reversed filter. This is its window.
fn mirrored(w: &Window) -> Option<Window> {
    let mirror = |span: Span| {
        let reach = span.size.checked_sub(1)?.checked_mul(span.dilation)?;
        let pad_before = reach.checked_sub(span.pad_before).filter(|_| span.stride == 1)?;
        Some(Span { input: span.output, output: span.input, pad_before, ..span })
    };
    Some(Window { rows: mirror(w.rows)?, columns: mirror(w.columns)?, ..*w })
}

fn widened(it: &Convolution) -> Convolution {
    Convolution { window: Window { channels: it.output_channels(), ..it.window }, filters: 1, ..*it }
}

fn repeated<T: Float>(x: &[T], times: usize, workers: &Workers) -> Result<Scratch<T>> {
    let mut wide = Scratch::new(x.len().saturating_mul(times))?;
    workers.for_rows(&mut wide, times, x.len() * times, |first, wide| {
        wide.chunks_exact_mut(times).zip(&x[first..]).for_each(|(copies, &value)| copies.fill(value));
        Ok(())
    })?;
    Ok(wide)
}
