use proptest::prelude::*;

use super::*;
use crate::cpu::linear::matmul::matmul;
use crate::cpu::testing::dense::*;
use crate::ir::ExpandedDepthwise;
use crate::ir::geometry::Product;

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

/// Against the two convolutions one after the other.
fn check_expanded(window: Window, input_channels: usize, threads: usize, seed: u32) {
    let (m, k, n) = (window.batch * window.input_pixels(), input_channels, window.channels);
    let (x, expansion) = (spoiled(values::<f32>(m * k, seed), seed), values(k * n, !seed));
    let (filter, vector) = (values(window.taps() * n, seed ^ 1), values(n, 2));
    let (first, second) = (some_epilogue(&vector, seed), some_epilogue(&vector, seed / 7));
    let workers = Workers::new(threads);

    let (mut wide, mut expected) = (vec![0.0; m * n], vec![0.0; window.batch * window.output_pixels() * n]);
    let product = Product { m, k, n, transpose_a: false, transpose_b: false };
    matmul(&product, 1, &x, &expansion, first, &mut wide, &workers).unwrap();
    let depthwise = Convolution { window, filters: 1, depthwise: true, winograd: false };
    forward(&depthwise, &wide, &filter, second, &mut expected, &workers).unwrap();

    let it = ExpandedDepthwise { window, input_channels, epilogues: Default::default() };
    assert_writes(&expected, |out| expanded(&it, &x, [(&expansion, first), (&filter, second)], out, &workers));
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

    /// With the wider channels, a band is one row or a few.
    #[test]
    fn expanded_windows(
        w in windows(20, prop_oneof![3 => 1..40usize, 1 => 1000..2000usize]),
        input_channels in 1..4usize,
        threads in 1..4usize,
        seed: u32,
    ) {
        if w.covered() > 0 && w.input_pixels() > 0 {
            check_expanded(w, input_channels, threads, seed);
        }
    }

    #[test]
    fn usual_windows(w in windows(3, 16..42usize), columns in usual_columns(), threads in 1..4usize, seed: u32) {
        let w = Window { columns, ..w };
        prop_assert!(sliding::suits::<f32>(&w));
        check(w, 1, threads, seed);
    }
}
