use proptest::prelude::*;

use super::*;
use crate::kernels::dense_testing::*;

fn check<T: Float>(w: &Window, filters: usize, threads: usize, seed: u32) {
    let (fields, c, workers) = (receptive_fields(w), w.channels, Workers::new(threads));
    let x = spoiled(values::<T>(w.batch * w.input_pixels() * c, seed), seed);
    let (filter, bias) = (values(w.taps() * c * filters, !seed), values(filters, seed ^ 1));
    let grad = values(fields.len() * filters, seed ^ 2);
    let spoiled_grad = spoiled(grad.clone(), seed);
    let [mut y, mut x_grad, mut filter_grad] = [&grad, &x, &filter].map(|like| vec![T::ZERO; like.len()]);
    for (output, field) in fields.iter().enumerate() {
        for &(tap, pixel) in field {
            for pair in 0..c * filters {
                let (i, f, o) =
                    (pixel * c + pair / filters, tap * c * filters + pair, output * filters + pair % filters);
                y[o] += x[i] * filter[f];
                x_grad[i] += spoiled_grad[o] * filter[f];
                filter_grad[f] += x[i] * grad[o];
            }
        }
    }
    let epilogue = Epilogue { bias: (seed % 3 > 0).then_some(&bias[..]), relu: seed % 5 < 2 };

    assert_writes(&finished(y, epilogue), |out| forward(w, filters, &x, &filter, epilogue, out, &workers));
    assert_writes(&x_grad, |out| input_gradient(w, filters, &filter, &spoiled_grad, out, &workers));
    assert_writes(&filter_grad, |out| filter_gradient(w, filters, &x, &grad, out, &workers));
}

proptest! {
    #![proptest_config(cases(80))]

    #[test]
    fn narrow_channels(w in windows(14, 0..7usize), filters in 0..14usize, threads in 1..4usize, seed: u32) {
        check::<f32>(&w, filters, threads, seed);
        check::<f64>(&w, filters, threads, seed);
    }

    #[test]
    fn wide_channels(w in windows(5, 1..36usize), filters in 1..50usize, threads in 1..4usize, seed: u32) {
        check::<f32>(&w, filters, threads, seed);
    }
}
