//! Convolution of each channel on its own. Filters are height x width x channels x multiplier.

use super::matmul::Epilogue;
use super::number::Float;
use super::partial_sums::sum_in_parts;
use super::window::Window;
use crate::context::Workers;
use crate::error::Result;
use crate::vectorized;

pub fn forward<T: Float>(
    w: &Window,
    multiplier: usize,
    x: &[T],
    filter: &[T],
    epilogue: Epilogue<T>,
    out: &mut [T],
    workers: &Workers,
) -> Result<()> {
    let len = w.columns.output * w.channels * multiplier;
    workers.for_rows(out, len, cycles(w, multiplier), |first, out| {
        for (row, out) in (first..).zip(out.chunks_exact_mut(len)) {
            forward_row(w, multiplier, row, x, filter, out);
            epilogue.apply(out);
        }
        Ok(())
    })
}

pub fn input_gradient<T: Float>(
    w: &Window,
    multiplier: usize,
    filter: &[T],
    grad: &[T],
    out: &mut [T],
    workers: &Workers,
) -> Result<()> {
    let (image, len) = (w.input_pixels() * w.channels, w.columns.output * w.channels * multiplier);
    workers.for_rows(out, image, cycles(w, multiplier), |first_image, out| {
        out.fill(T::ZERO);
        for row in 0..out.len() / image * w.rows.output {
            workers.check()?;
            let grad = &grad[(first_image * w.rows.output + row) * len..][..len];
            add_input_gradient(w, multiplier, row, filter, grad, out);
        }
        Ok(())
    })
}

pub fn filter_gradient<T: Float>(
    w: &Window,
    multiplier: usize,
    x: &[T],
    grad: &[T],
    out: &mut [T],
    workers: &Workers,
) -> Result<()> {
    let len = w.columns.output * w.channels * multiplier;
    sum_in_parts(w.batch * w.rows.output, cycles(w, multiplier), out, workers, &|rows, sum| {
        sum.fill(T::ZERO);
        for row in rows {
            workers.check()?;
            add_filter_gradient(w, multiplier, row, x, &grad[row * len..][..len], sum);
        }
        Ok(())
    })
}

fn cycles(w: &Window, multiplier: usize) -> usize {
    let per_tap = if multiplier == 1 { w.channels / 4 } else { w.channels * multiplier };
    (w.batch * w.output_pixels() * (6 + per_tap)).saturating_mul(w.taps())
}

/// Adds to each of `sums` the product of its `factor` and its channel of `pixel`.
#[inline(always)]
fn add_products<S: pulp::Simd, T: Float>(multiplier: usize, pixel: &[T], factors: &[T], sums: &mut [T]) {
    if multiplier == 1 {
        for ((sum, &value), &factor) in sums.iter_mut().zip(pixel).zip(factors) {
            *sum = value.fma::<S>(factor, *sum);
        }
    } else {
        for ((sums, &value), factors) in sums.chunks_mut(multiplier).zip(pixel).zip(factors.chunks(multiplier)) {
            sums.iter_mut().zip(factors).for_each(|(sum, &factor)| *sum = value.fma::<S>(factor, *sum));
        }
    }
}

vectorized! {
    fn forward_row<S, T: Float>(w: &Window, multiplier: usize, row: usize, x: &[T], filter: &[T], out: &mut [T]) {
        let (c, n) = (w.channels, w.channels * multiplier);
        out.fill(T::ZERO);
        w.visit_row(row, #[inline(always)] |tap, pixel, column| {
            add_products::<S, T>(multiplier, &x[pixel * c..][..c], &filter[tap * n..][..n], &mut out[column * n..][..n]);
        });
    }
}

vectorized! {
    fn add_filter_gradient<S, T: Float>(w: &Window, multiplier: usize, row: usize, x: &[T], grad: &[T], out: &mut [T]) {
        let (c, n) = (w.channels, w.channels * multiplier);
        w.visit_row(row, #[inline(always)] |tap, pixel, column| {
            add_products::<S, T>(multiplier, &x[pixel * c..][..c], &grad[column * n..][..n], &mut out[tap * n..][..n]);
        });
    }
}

vectorized! {
    fn add_input_gradient<S, T: Float>(
        w: &Window, multiplier: usize, row: usize, filter: &[T], grad: &[T], out: &mut [T]
    ) {
        let (c, n) = (w.channels, w.channels * multiplier);
        w.visit_row(row, #[inline(always)] |tap, pixel, column| {
            let (filter, grad, sums) = (&filter[tap * n..][..n], &grad[column * n..][..n], &mut out[pixel * c..][..c]);
            if multiplier == 1 {
                return add_products::<S, T>(1, grad, filter, sums);
            }
            for index in 0..n {
                sums[index / multiplier] = grad[index].fma::<S>(filter[index], sums[index / multiplier]);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::kernels::dense_testing::*;

    proptest! {
        #![proptest_config(cases(120))]

        #[test]
        fn matches_the_definition(
            w in windows(9, 0..20usize), multiplier in 0..4usize, threads in 1..4usize, relu: bool, seed: u32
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
            let epilogue = Epilogue { bias: (seed % 3 > 0).then_some(&bias[..]), relu };

            assert_writes(&finished(y, epilogue), |out| forward(&w, multiplier, &x, &filter, epilogue, out, &workers));
            assert_writes(&x_grad, |out| input_gradient(&w, multiplier, &filter, &grad, out, &workers));
            assert_writes(&filter_grad, |out| filter_gradient(&w, multiplier, &x, &grad, out, &workers));
        }
    }
}
