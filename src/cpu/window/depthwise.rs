//! Convolution of each channel on its own. Filters are height x width x channels x multiplier.
//!
//! A multiplier is dealt with by repeating each channel of the input that many times.

use pulp::Simd;

use crate::context::Workers;
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::linear::partial_sums::{parts_for, sum_by_halves, sum_in_parts};
use crate::cpu::simd::number::Float;
use crate::cpu::window::pixels::{Channels, Pixel, RUN, Visitor, cycles, for_input_images, for_output_rows, walk};
use crate::error::Result;
use crate::ir::Convolution;
use crate::ir::geometry::Window;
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
    for_output_rows(w, out, workers, &|rows, out| walk(w, rows, &mut Forward { x, filter, epilogue, out }, workers))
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

struct Forward<'a, T> {
    x: &'a [T],
    filter: &'a [T],
    epilogue: Epilogue<'a, T>,
    out: &'a mut [T],
}

impl<T: Float> Visitor<T> for Forward<'_, T> {
    const TAKES_RUNS: bool = true;

    #[inline(always)]
    fn visit<S: Simd, const N: usize>(&mut self, &pixel: &Pixel, channels: Channels<S, T, N>) {
        self.compute([pixel], channels);
    }

    #[inline(always)]
    fn visit_run<S: Simd, const N: usize>(&mut self, run: [Pixel; RUN], channels: Channels<S, T, N>) {
        self.compute(run, channels);
    }
}

impl<T: Float> Forward<'_, T> {
    #[inline(always)]
    fn compute<S: Simd, const N: usize, const P: usize>(&mut self, pixels: [Pixel; P], channels: Channels<S, T, N>) {
        let lanes = channels.lanes;
        let mut sums = [[lanes.zero(); N]; P];
        for tap in pixels[0].taps {
            let weights = channels.load(self.filter, tap.weight);
            for (sums, pixel) in sums.iter_mut().zip(&pixels) {
                *sums = channels.mul_add(channels.load(self.x, pixel.input + tap.input), weights, *sums);
            }
        }
        for (mut sums, pixel) in sums.into_iter().zip(&pixels) {
            if let Some(scale) = self.epilogue.scale {
                for (sum, scale) in sums.iter_mut().zip(channels.load(scale, 0)) {
                    *sum = lanes.mul(*sum, scale);
                }
            }
            if let Some(bias) = self.epilogue.bias {
                sums = channels.add(sums, channels.load(bias, 0));
            }
            if self.epilogue.relu {
                for sum in &mut sums {
                    *sum = lanes.relu(*sum);
                }
            }
            channels.store(self.out, pixel.output, sums);
        }
    }
}

struct InputGradient<'a, T> {
    filter: &'a [T],
    grad: &'a [T],
    out: &'a mut [T],
}

impl<T: Float> Visitor<T> for InputGradient<'_, T> {
    #[inline(always)]
    fn visit<S: Simd, const N: usize>(&mut self, pixel: &Pixel, channels: Channels<S, T, N>) {
        let grad = channels.load(self.grad, pixel.output);
        for tap in pixel.taps {
            let input = pixel.input + tap.input;
            let sums = channels.mul_add(grad, channels.load(self.filter, tap.weight), channels.load(self.out, input));
            channels.store(self.out, input, sums);
        }
    }
}

struct FilterGradient<'a, T> {
    x: &'a [T],
    grad: &'a [T],
    out: &'a mut [T],
}

impl<T: Float> Visitor<T> for FilterGradient<'_, T> {
    const TAKES_RUNS: bool = true;

    #[inline(always)]
    fn visit<S: Simd, const N: usize>(&mut self, &pixel: &Pixel, channels: Channels<S, T, N>) {
        self.add([pixel], channels);
    }

    #[inline(always)]
    fn visit_run<S: Simd, const N: usize>(&mut self, run: [Pixel; RUN], channels: Channels<S, T, N>) {
        self.add(run, channels);
    }
}

impl<T: Float> FilterGradient<'_, T> {
    #[inline(always)]
    fn add<S: Simd, const N: usize, const P: usize>(&mut self, pixels: [Pixel; P], channels: Channels<S, T, N>) {
        let mut grads = [[channels.lanes.zero(); N]; P];
        for (grad, pixel) in grads.iter_mut().zip(&pixels) {
            *grad = channels.load(self.grad, pixel.output);
        }
        for tap in pixels[0].taps {
            let mut sums = channels.load(self.out, tap.weight);
            for (&grad, pixel) in grads.iter().zip(&pixels) {
                sums = channels.mul_add(grad, channels.load(self.x, pixel.input + tap.input), sums);
            }
            channels.store(self.out, tap.weight, sums);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::cpu::testing::dense::*;

    proptest! {
        #![proptest_config(cases(120))]

        #[test]
        fn matches_the_definition(
            w in windows(9, prop_oneof![0..20usize, Just(16), Just(48)]), multiplier in 0..4usize, threads in 1..4usize, relu: bool, seed: u32
        ) {
            let (fields, n, workers) = (receptive_fields(&w), w.channels * multiplier, Workers::new(threads));
            let x = spoiled(values::<f32>(w.batch * w.input_pixels() * w.channels, seed), seed);
            let (filter, grad, bias) = (values(w.taps() * n, !seed), values(fields.len() * n, seed ^ 1), values(n, 2));
            let [mut y, mut x_grad, mut filter_grad] = [&grad, &x, &filter].map(|like| vec![0.0; like.len()]);
            for (output, field) in fields.iter().enumerate() {
                for (&(tap, pixel), index) in field.iter().flat_map(|pair| (0..n).map(move |index| (pair, index))) {
                    let (i, f, o) = (pixel * w.channels + index / multiplier, tap * n + index, output * n + index);
                    y[o] += x[i] * filter[f];
                    x_grad[i] += grad[o] * filter[f];
                    filter_grad[f] += x[i] * grad[o];
                }
            }
            let it = Convolution { window: w, filters: multiplier, depthwise: true, winograd: false };
            let epilogue = Epilogue { relu, ..some_epilogue(&bias, seed) };

            assert_writes(&finished(y, epilogue), |out| forward(&it, &x, &filter, epilogue, out, &workers));
            assert_writes(&x_grad, |out| input_gradient(&it, &filter, &grad, out, &workers));
            assert_writes(&filter_grad, |out| filter_gradient(&it, &x, &grad, out, &workers));
        }
    }
}
