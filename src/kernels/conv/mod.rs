//! Convolution of NHWC images with HWIO filters, and its gradients.

#[cfg(test)]
mod tests;

use super::matmul::Epilogue;
use super::number::Float;
use super::partial_sums::sum_in_parts;
use super::window::Window;
use crate::context::Workers;
use crate::error::Result;

pub fn forward<T: Float>(
    w: &Window,
    filters: usize,
    x: &[T],
    filter: &[T],
    epilogue: Epilogue<T>,
    out: &mut [T],
    workers: &Workers,
) -> Result<()> {
    let (c, len) = (w.channels, w.columns.output * filters);
    workers.for_rows(out, len, cycles(w, filters), |first, out| {
        for (row, out) in (first..).zip(out.chunks_exact_mut(len)) {
            out.fill(T::ZERO);
            w.visit_row(row, |tap, pixel, column| {
                for (channel, &value) in x[pixel * c..][..c].iter().enumerate() {
                    add_scaled(
                        &mut out[column * filters..][..filters],
                        value,
                        &filter[(tap * c + channel) * filters..],
                    );
                }
            });
            epilogue.apply(out);
        }
        Ok(())
    })
}

pub fn input_gradient<T: Float>(
    w: &Window,
    filters: usize,
    filter: &[T],
    grad: &[T],
    out: &mut [T],
    workers: &Workers,
) -> Result<()> {
    let (c, image) = (w.channels, w.input_pixels() * w.channels);
    workers.for_rows(out, image, cycles(w, filters), |first_image, out| {
        out.fill(T::ZERO);
        for row in 0..out.len() / image * w.rows.output {
            workers.check()?;
            let grad = &grad[(first_image * w.rows.output + row) * w.columns.output * filters..];
            w.visit_row(row, |tap, pixel, column| {
                for (channel, sum) in out[pixel * c..][..c].iter_mut().enumerate() {
                    let pairs =
                        grad[column * filters..][..filters].iter().zip(&filter[(tap * c + channel) * filters..]);
                    *sum = pairs.fold(*sum, |sum, (&grad, &weight)| sum + grad * weight);
                }
            });
        }
        Ok(())
    })
}

pub fn filter_gradient<T: Float>(
    w: &Window,
    filters: usize,
    x: &[T],
    grad: &[T],
    out: &mut [T],
    workers: &Workers,
) -> Result<()> {
    let c = w.channels;
    sum_in_parts(w.batch * w.rows.output, cycles(w, filters), out, workers, &|rows, sum| {
        sum.fill(T::ZERO);
        for row in rows {
            workers.check()?;
            w.visit_row(row, |tap, pixel, column| {
                let grad = &grad[(row * w.columns.output + column) * filters..];
                for (channel, &value) in x[pixel * c..][..c].iter().enumerate() {
                    add_scaled(&mut sum[(tap * c + channel) * filters..][..filters], value, grad);
                }
            });
        }
        Ok(())
    })
}

fn cycles(w: &Window, filters: usize) -> usize {
    (w.batch * w.output_pixels() * filters).saturating_mul(w.taps() * w.channels) / 2
}

fn add_scaled<T: Float>(sums: &mut [T], scale: T, values: &[T]) {
    sums.iter_mut().zip(values).for_each(|(sum, &value)| *sum += scale * value);
}
