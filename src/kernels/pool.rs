//! Max and average pooling. Padding counts in neither; the first largest value is the one chosen, and NaN is largest.

use super::number::Float;
use super::window::Window;
use crate::context::Workers;
use crate::error::Result;
use crate::tensor::Scratch;
use crate::vectorized;

pub fn max<T: Float>(w: &Window, x: &[T], out: &mut [T], workers: &Workers) -> Result<()> {
    for_output_rows(w, out, workers, &|row, out| max_row(w, row, x, out))
}

pub fn max_gradient<T: Float>(w: &Window, x: &[T], grad: &[T], out: &mut [T], workers: &Workers) -> Result<()> {
    let len = row_len(w);
    for_images(w, out, workers, &|first_image, out| {
        let mut scratch = Scratch::new(2 * len)?;
        let (largest, unclaimed) = scratch.split_at_mut(len);
        let x = &x[first_image * w.input_pixels() * w.channels..][..out.len()];
        for row in 0..output_rows_of(w, out) {
            workers.check()?;
            max_row(w, row, x, largest);
            unclaimed.copy_from_slice(&grad[(first_image * w.rows.output + row) * len..][..len]);
            claim_row(w, row, x, largest, unclaimed, out);
        }
        Ok(())
    })
}

/// The value of `like_x` where `x` is largest.
pub fn max_select<T: Float>(w: &Window, x: &[T], like_x: &[T], out: &mut [T], workers: &Workers) -> Result<()> {
    let len = row_len(w);
    workers.for_rows(out, len, 2 * cycles(w), |first, out| {
        let mut scratch = Scratch::new(2 * len)?;
        let (largest, found) = scratch.split_at_mut(len);
        for (row, out) in (first..).zip(out.chunks_exact_mut(len)) {
            max_row(w, row, x, largest);
            select_row(w, row, x, like_x, largest, found, out);
        }
        Ok(())
    })
}

pub fn average<T: Float>(w: &Window, x: &[T], out: &mut [T], workers: &Workers) -> Result<()> {
    for_output_rows(w, out, workers, &|row, out| {
        sum_row(w, row, x, out);
        divide_by_counts(w, row, out);
    })
}

pub fn average_gradient<T: Float>(w: &Window, grad: &[T], out: &mut [T], workers: &Workers) -> Result<()> {
    let len = row_len(w);
    for_images(w, out, workers, &|first_image, out| {
        let mut shares = Scratch::new(len)?;
        for row in 0..output_rows_of(w, out) {
            workers.check()?;
            shares.copy_from_slice(&grad[(first_image * w.rows.output + row) * len..][..len]);
            divide_by_counts(w, row, &mut shares);
            spread_row(w, row, &shares, out);
        }
        Ok(())
    })
}

fn row_len(w: &Window) -> usize {
    w.columns.output * w.channels
}

fn output_rows_of<T>(w: &Window, images: &[T]) -> usize {
    images.len() / (w.input_pixels() * w.channels) * w.rows.output
}

fn cycles(w: &Window) -> usize {
    (w.batch * w.output_pixels() * (6 + w.channels / 4)).saturating_mul(w.taps().min(w.input_pixels()))
}

type RowTask<'a, T> = dyn Fn(usize, &mut [T]) + Sync + 'a;
type ImagesTask<'a, T> = dyn Fn(usize, &mut [T]) -> Result<()> + Sync + 'a;

fn for_output_rows<T: Float>(w: &Window, out: &mut [T], workers: &Workers, task: &RowTask<T>) -> Result<()> {
    workers.for_rows(out, row_len(w), cycles(w), |first, out| {
        (first..).zip(out.chunks_exact_mut(row_len(w))).for_each(|(row, out)| task(row, out));
        Ok(())
    })
}

/// Windows may overlap, so a task that adds into the input's gradient owns whole images. They start at zero.
fn for_images<T: Float>(w: &Window, out: &mut [T], workers: &Workers, task: &ImagesTask<T>) -> Result<()> {
    workers.for_rows(out, w.input_pixels() * w.channels, 2 * cycles(w), |first_image, out| {
        out.fill(T::ZERO);
        task(first_image, out)
    })
}

fn divide_by_counts<T: Float>(w: &Window, row: usize, values: &mut [T]) {
    let height = w.rows.taps(row % w.rows.output).len();
    for (column, pixel) in values.chunks_exact_mut(w.channels).enumerate() {
        let count = T::from_u64((height * w.columns.taps(column).len()).max(1) as u64);
        pixel.iter_mut().for_each(|value| *value /= count);
    }
}

#[inline(always)]
fn is_largest<T: Float>(value: T, largest: T) -> bool {
    (value == largest) | value.is_nan()
}

vectorized! {
    fn max_row<S, T: Float>(w: &Window, row: usize, x: &[T], out: &mut [T]) {
        let n = w.channels;
        out.fill(T::LOWEST);
        w.visit_row(row, #[inline(always)] |_, pixel, column| {
            for (largest, &value) in out[column * n..][..n].iter_mut().zip(&x[pixel * n..][..n]) {
                *largest = if (value > *largest) | value.is_nan() { value } else { *largest };
            }
        });
    }
}

vectorized! {
    /// Moves each `unclaimed` gradient to the first input that is its window's largest.
    fn claim_row<S, T: Float>(w: &Window, row: usize, x: &[T], largest: &[T], unclaimed: &mut [T], out: &mut [T]) {
        let n = w.channels;
        w.visit_row(row, #[inline(always)] |_, pixel, column| {
            let (x, out) = (&x[pixel * n..][..n], &mut out[pixel * n..][..n]);
            let (largest, unclaimed) = (&largest[column * n..][..n], &mut unclaimed[column * n..][..n]);
            for channel in 0..n {
                let (claims, grad) = (is_largest(x[channel], largest[channel]), unclaimed[channel]);
                out[channel] += if claims { grad } else { T::ZERO };
                unclaimed[channel] = if claims { T::ZERO } else { grad };
            }
        });
    }
}

fn select_row<T: Float>(w: &Window, row: usize, x: &[T], like_x: &[T], largest: &[T], found: &mut [T], out: &mut [T]) {
    let n = w.channels;
    out.fill(T::ZERO);
    found.fill(T::ZERO);
    w.visit_row(row, |_, pixel, column| {
        for (from, to) in (pixel * n..).zip(column * n..(column + 1) * n) {
            if found[to] == T::ZERO && is_largest(x[from], largest[to]) {
                (found[to], out[to]) = (T::ONE, like_x[from]);
            }
        }
    });
}

vectorized! {
    fn sum_row<S, T: Float>(w: &Window, row: usize, x: &[T], out: &mut [T]) {
        let n = w.channels;
        out.fill(T::ZERO);
        w.visit_row(row, #[inline(always)] |_, pixel, column| {
            out[column * n..][..n].iter_mut().zip(&x[pixel * n..][..n]).for_each(|(sum, &value)| *sum += value);
        });
    }
}

vectorized! {
    fn spread_row<S, T: Float>(w: &Window, row: usize, shares: &[T], out: &mut [T]) {
        let n = w.channels;
        w.visit_row(row, #[inline(always)] |_, pixel, column| {
            out[pixel * n..][..n].iter_mut().zip(&shares[column * n..][..n]).for_each(|(sum, &share)| *sum += share);
        });
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::kernels::dense_testing::*;

    /// For each output element, the input elements under it.
    fn fields(w: &Window) -> Vec<Vec<usize>> {
        let of_channel = |field: &[(usize, usize)], c| field.iter().map(|(_, pixel)| pixel * w.channels + c).collect();
        receptive_fields(w).iter().flat_map(|field| (0..w.channels).map(|c| of_channel(field, c))).collect()
    }

    proptest! {
        #![proptest_config(cases(100))]

        #[test]
        fn max_pooling_follows_the_first_largest(w in windows(9, 0..20usize), threads in 1..4usize, seed: u32) {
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
        fn averages_leave_out_padding(w in windows(9, 0..20usize), threads in 1..4usize, seed: u32) {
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
