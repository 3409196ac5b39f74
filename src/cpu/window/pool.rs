//! Max and average pooling. Padding counts in neither; the first largest value is the one chosen, and NaN is largest.

use pulp::Simd;

use crate::context::Workers;
use crate::cpu::simd::lanes::Lanes;
use crate::cpu::simd::number::Float;
use crate::cpu::window::pixels::{Channels, Pixel, Visitor, for_input_images, for_output_rows, walk};
use crate::error::Result;
use crate::ir::geometry::Window;
use crate::tensor::Scratch;

pub fn max<T: Float>(w: &Window, x: &[T], out: &mut [T], workers: &Workers) -> Result<()> {
    for_output_rows(w, out, workers, &|rows, out| walk(w, rows, &mut Max { x, like_x: None, out }, workers))
}

/// For int8 or uint8. No size is zero.
pub fn max_of_bytes(w: &Window, x: &[u8], is_signed: bool, out: &mut [u8], workers: &Workers) -> Result<()> {
    let Window { rows, columns, channels, .. } = *w;
    // With its sign flipped, an int8 is ordered as a uint8. The lowest number is then the flip itself.
    let flip = if is_signed { 0x80 } else { 0 };
    let (input_len, output_len) = (columns.input * channels, columns.output * channels);
    workers.for_rows(out, output_len, w.covered().saturating_mul(channels) / 8, |first, out| {
        let mut tallest = Scratch::new(input_len)?;
        for (row, out) in (first..).zip(out.chunks_exact_mut(output_len)) {
            let (image, y) = (row / rows.output, row % rows.output);
            tallest.fill(flip);
            for tap in rows.taps(y) {
                raise_bytes(&mut tallest, &x[(image * rows.input + rows.source(y, tap)) * input_len..], flip);
            }
            out.fill(flip);
            for (column, pixel) in out.chunks_exact_mut(channels).enumerate() {
                for tap in columns.taps(column) {
                    raise_bytes(pixel, &tallest[columns.source(column, tap) * channels..], flip);
                }
            }
        }
        Ok(())
    })
}

#[inline]
fn raise_bytes(largest: &mut [u8], others: &[u8], flip: u8) {
    for (largest, &other) in largest.iter_mut().zip(others) {
        *largest = (*largest ^ flip).max(other ^ flip) ^ flip;
    }
}

/// The value of `like_x` where `x` is largest.
pub fn max_select<T: Float>(w: &Window, x: &[T], like_x: &[T], out: &mut [T], workers: &Workers) -> Result<()> {
    for_output_rows(w, out, workers, &|rows, out| walk(w, rows, &mut Max { x, like_x: Some(like_x), out }, workers))
}

pub fn max_gradient<T: Float>(w: &Window, x: &[T], grad: &[T], out: &mut [T], workers: &Workers) -> Result<()> {
    for_input_images(w, out, workers, &|image, out| {
        let (x, grad) = (&x[image * out.len()..], &grad[image * w.output_pixels() * w.channels..]);
        walk(w, 0..w.rows.output, &mut MaxGradient { x, grad, out }, workers)
    })
}

pub fn average<T: Float>(w: &Window, x: &[T], out: &mut [T], workers: &Workers) -> Result<()> {
    for_output_rows(w, out, workers, &|rows, out| walk(w, rows, &mut Average { x, out }, workers))
}

pub fn average_gradient<T: Float>(w: &Window, grad: &[T], out: &mut [T], workers: &Workers) -> Result<()> {
    for_input_images(w, out, workers, &|image, out| {
        let grad = &grad[image * w.output_pixels() * w.channels..];
        walk(w, 0..w.rows.output, &mut AverageGradient { grad, out }, workers)
    })
}

#[inline(always)]
fn largest<S: Simd, T: Float, const N: usize>(x: &[T], pixel: &Pixel, channels: Channels<S, T, N>) -> [S::f32s; N] {
    let lanes = channels.lanes;
    let mut largest = [lanes.splat(T::LOWEST); N];
    for tap in pixel.taps {
        for (largest, value) in largest.iter_mut().zip(channels.load(x, pixel.input + tap.input)) {
            *largest = lanes.if_equal(value, value, lanes.raise(*largest, value), value);
        }
    }
    largest
}

#[inline(always)]
fn if_largest<S: Simd, T: Float>(
    lanes: Lanes<S, T>,
    value: S::f32s,
    largest: S::f32s,
    then: S::f32s,
    otherwise: S::f32s,
) -> S::f32s {
    lanes.if_equal(value, value, lanes.if_equal(value, largest, then, otherwise), then)
}

#[inline(always)]
fn per_tap<S: Simd, T: Float, const N: usize>(
    mut values: [S::f32s; N],
    pixel: &Pixel,
    lanes: Lanes<S, T>,
) -> [S::f32s; N] {
    let count = lanes.splat(T::from_i64(pixel.taps.len().max(1) as i64));
    for value in &mut values {
        *value = lanes.divide(*value, count);
    }
    values
}

struct Max<'a, T> {
    x: &'a [T],
    like_x: Option<&'a [T]>,
    out: &'a mut [T],
}

impl<T: Float> Visitor<T> for Max<'_, T> {
    #[inline(always)]
    fn visit<S: Simd, const N: usize>(&mut self, pixel: &Pixel, channels: Channels<S, T, N>) {
        let largest = largest(self.x, pixel, channels);
        let Some(like_x) = self.like_x else { return channels.store(self.out, pixel.output, largest) };
        let mut chosen = [channels.lanes.zero(); N];
        for tap in pixel.taps.iter().rev() {
            let (x, like_x) =
                (channels.load(self.x, pixel.input + tap.input), channels.load(like_x, pixel.input + tap.input));
            for index in 0..N {
                chosen[index] = if_largest(channels.lanes, x[index], largest[index], like_x[index], chosen[index]);
            }
        }
        channels.store(self.out, pixel.output, chosen);
    }
}

struct MaxGradient<'a, T> {
    x: &'a [T],
    grad: &'a [T],
    out: &'a mut [T],
}

impl<T: Float> Visitor<T> for MaxGradient<'_, T> {
    #[inline(always)]
    fn visit<S: Simd, const N: usize>(&mut self, pixel: &Pixel, channels: Channels<S, T, N>) {
        let (lanes, largest) = (channels.lanes, largest(self.x, pixel, channels));
        let mut unclaimed = channels.load(self.grad, pixel.output);
        for tap in pixel.taps {
            let input = pixel.input + tap.input;
            let (x, mut sums) = (channels.load(self.x, input), channels.load(self.out, input));
            for index in 0..N {
                let claimed = if_largest(lanes, x[index], largest[index], unclaimed[index], lanes.zero());
                unclaimed[index] = if_largest(lanes, x[index], largest[index], lanes.zero(), unclaimed[index]);
                sums[index] = lanes.add(sums[index], claimed);
            }
            channels.store(self.out, input, sums);
        }
    }
}

struct Average<'a, T> {
    x: &'a [T],
    out: &'a mut [T],
}

impl<T: Float> Visitor<T> for Average<'_, T> {
    #[inline(always)]
    fn visit<S: Simd, const N: usize>(&mut self, pixel: &Pixel, channels: Channels<S, T, N>) {
        let mut sums = [channels.lanes.zero(); N];
        for tap in pixel.taps {
            sums = channels.add(sums, channels.load(self.x, pixel.input + tap.input));
        }
        channels.store(self.out, pixel.output, per_tap(sums, pixel, channels.lanes));
    }
}

struct AverageGradient<'a, T> {
    grad: &'a [T],
    out: &'a mut [T],
}

impl<T: Float> Visitor<T> for AverageGradient<'_, T> {
    #[inline(always)]
    fn visit<S: Simd, const N: usize>(&mut self, pixel: &Pixel, channels: Channels<S, T, N>) {
        let shares = per_tap(channels.load(self.grad, pixel.output), pixel, channels.lanes);
        for tap in pixel.taps {
            let sums = channels.add(channels.load(self.out, pixel.input + tap.input), shares);
            channels.store(self.out, pixel.input + tap.input, sums);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::cpu::testing::dense::*;

    /// For each output element, the input elements under it.
    fn fields(w: &Window) -> Vec<Vec<usize>> {
        let of_channel = |field: &[(usize, usize)], c| field.iter().map(|(_, pixel)| pixel * w.channels + c).collect();
        receptive_fields(w).iter().flat_map(|field| (0..w.channels).map(|c| of_channel(field, c))).collect()
    }

    proptest! {
        #![proptest_config(cases(100))]

        #[test]
        fn max_pooling_follows_the_first_largest(w in windows(9, 0..44usize), threads in 1..4usize, seed: u32) {
            let (fields, workers) = (fields(&w), Workers::new(threads));
            let x = spoiled(values::<f32>(w.batch * w.input_pixels() * w.channels, seed), seed);
            let (like_x, grad) = (values(x.len(), !seed), spoiled(values(fields.len(), seed ^ 1), seed / 3));
            let larger = |a: usize, b: usize| if x[a].is_nan() || x[a] >= x[b] { a } else { b };
            let chosen: Vec<_> = fields.iter().map(|field| field.iter().copied().reduce(larger)).collect();
            let pick = |from: &[f32], none| chosen.iter().map(|at| at.map_or(none, |at| from[at])).collect::<Vec<_>>();
            let mut x_grad = vec![0.0; x.len()];
            chosen.iter().zip(&grad).for_each(|(at, grad)| at.iter().for_each(|&at| x_grad[at] += grad));

            assert_writes(&pick(&x, f32::NEG_INFINITY), |out| max(&w, &x, out, &workers));
            assert_writes(&pick(&like_x, 0.0), |out| max_select(&w, &x, &like_x, out, &workers));
            assert_writes(&x_grad, |out| max_gradient(&w, &x, &grad, out, &workers));
        }

        #[test]
        fn averages_leave_out_padding(w in windows(9, 0..44usize), threads in 1..4usize, seed: u32) {
            let (fields, workers) = (fields(&w), Workers::new(threads));
            let x = spoiled(values::<f64>(w.batch * w.input_pixels() * w.channels, seed), seed);
            let mean = |field: &Vec<usize>| field.iter().map(|&at| x[at]).sum::<f64>() / field.len().max(1) as f64;
            let shares = values::<f64>(fields.len(), !seed);
            let grad: Vec<_> = fields.iter().zip(&shares).map(|(field, share)| share * field.len() as f64).collect();
            let mut x_grad = vec![0.0; x.len()];
            fields.iter().zip(&shares).for_each(|(field, share)| field.iter().for_each(|&at| x_grad[at] += share));

            assert_writes(&fields.iter().map(mean).collect::<Vec<_>>(), |out| average(&w, &x, out, &workers));
            assert_writes(&x_grad, |out| average_gradient(&w, &grad, out, &workers));
        }
    }
}
