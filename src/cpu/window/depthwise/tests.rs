use proptest::prelude::*;

use super::*;
use crate::cpu::testing::dense::*;

/// The convolution and its two gradients, against their definitions.
fn check(w: Window, multiplier: usize, threads: usize, seed: u32) {
    let (fields, n, workers) = (receptive_fields(&w), w.channels * multiplier, Workers::new(threads));
    let x = spoiled(values::<f32>(w.batch * w.input_pixels() * w.channels, seed), seed);
    let grad = spoiled(values(fields.len() * n, seed ^ 1), seed / 3);
    let (filter, bias) = (values(w.taps() * n, !seed), values(n, 2));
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
    let epilogue = some_epilogue(&bias, seed);

    assert_writes(&finished(y, epilogue), |out| forward(&it, &x, &filter, epilogue, out, &workers));
    assert_writes(&x_grad, |out| input_gradient(&it, &filter, &grad, out, &workers));
    assert_writes(&filter_grad, |out| filter_gradient(&it, &x, &grad, out, &workers));
}

/// Columns that the sliding kernel takes. Their padding may be wider than a strip.
fn usual_columns() -> impl Strategy<Value = Span> {
    let shapes = prop::sample::select(vec![(3, 1), (3, 2), (5, 1), (5, 2), (7, 1)]);
    let paddings = || prop_oneof![4 => 0..4usize, 1 => 8..20usize];
    (shapes, 15..36usize, paddings(), paddings()).prop_map(|((size, stride), input, pad_before, pad_after)| {
        let output = (pad_before + input + pad_after - size) / stride + 1;
        Span { input, output, size, stride, dilation: 1, pad_before }
    })
}

proptest! {
    #![proptest_config(cases(120))]

    #[test]
    fn any_window(
        w in windows(9, prop_oneof![0..20usize, Just(16), Just(48)]),
        multiplier in 0..4usize,
        threads in 1..4usize,
        seed: u32,
    ) {
        check(w, multiplier, threads, seed);
    }

    #[test]
    fn usual_windows(w in windows(3, 32..42usize), columns in usual_columns(), threads in 1..4usize, seed: u32) {
        let w = Window { columns, ..w };
        prop_assert!(sliding::suits::<f32>(&w));
        check(w, 1, threads, seed);
    }
}
