use proptest::prelude::*;

use super::Tiling;
use crate::context::Workers;
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::linear::packed;
use crate::cpu::simd::number::Float;
use crate::cpu::testing::dense::{cases, some_activation, spoiled};
use crate::cpu::window::conv;
use crate::ir::geometry::{Span, Window};
use crate::ir::{Activation, Convolution};
use crate::tensor::DType;

/// The largest error that docs/performance.md promises, as a share of the largest result.
const ERROR: f64 = 1e-5;

fn uniform(len: usize, seed: u32) -> Vec<f32> {
    let mut random = rand_mt::Mt::new(seed);
    (0..len).map(|_| random.next_u32() as f32 / (1u32 << 31) as f32 - 1.0).collect()
}

/// The convolution, and its gradients.
fn results<T: Float>(it: &Convolution, operands: &[Vec<f32>; 4], seed: u32, workers: &Workers) -> [Vec<f64>; 3] {
    let [x, filter, bias, grad] =
        operands.each_ref().map(|it| Vec::from_iter(it.iter().map(|&v| T::from_f64(v.into()))));
    let [mut y, mut x_grad, mut filter_grad] = [&grad, &x, &filter].map(|like| vec![T::nan(); like.len()]);
    // A relu6 would hide the size of the sums, which the error is measured against.
    let activation = some_activation(seed).filter(|&activation| activation != Activation::Relu6);
    let epilogue = Epilogue { scale: None, bias: Some(&bias), activation };
    conv::forward(it, &x, &filter, epilogue, &mut y, workers).unwrap();
    conv::input_gradient(it, &filter, &grad, &mut x_grad, workers).unwrap();
    conv::filter_gradient(it, &x, &grad, &mut filter_grad, workers).unwrap();
    [y, x_grad, filter_grad].map(|it| it.iter().map(|value| value.convert()).collect())
}

/// Against the direct method in float64.
fn check(window: Window, filters: usize, threads: usize, seed: u32) {
    let (it, workers) = (Convolution { window, filters, depthwise: false, winograd: true }, Workers::new(threads));
    let Window { batch, channels, .. } = window;
    let operands = [
        spoiled(uniform(batch * window.input_pixels() * channels, seed), seed),
        uniform(9 * channels * filters, !seed),
        uniform(filters, seed ^ 1),
        spoiled(uniform(batch * window.output_pixels() * filters, seed ^ 2), seed),
    ];
    let expected = results::<f64>(&Convolution { winograd: false, ..it }, &operands, seed, &workers);
    for (actual, expected) in results::<f32>(&it, &operands, seed, &workers).iter().zip(expected) {
        let largest = expected.iter().filter(|it| it.is_finite()).fold(0.0, |most, it| it.abs().max(most));
        for (&actual, expected) in actual.iter().zip(expected) {
            let same = actual == expected || (actual.is_nan() && expected.is_nan());
            assert!(same || (actual - expected).abs() <= ERROR * largest, "{actual} != {expected} of {largest}");
        }
    }
}

fn span(input: usize, pad_before: usize, pad_after: usize) -> Span {
    Span { input, output: input + pad_before + pad_after - 2, size: 3, stride: 1, dilation: 1, pad_before }
}

fn is_tiled(w: &Window, filters: usize) -> bool {
    Tiling::new(w.batch, w.rows.into(), w.columns.into(), w.channels, filters)
        .is_some_and(|it| it.speeds_up_correlation())
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn any_size_and_padding(
        batch in 3..5usize,
        (rows, columns) in (13..20usize, 13..20usize),
        pads in prop::array::uniform4(0..3usize),
        (channels, filters) in (16..40usize, 16..40usize),
        threads in 1..4usize,
        seed: u32,
    ) {
        let window = Window { batch, rows: span(rows, pads[0], pads[1]), columns: span(columns, pads[2], pads[3]), channels };
        prop_assert!(is_tiled(&window, filters));
        check(window, filters, threads, seed);
    }
}

#[test]
fn filters_of_several_blocks() {
    for (channels, filters) in [(79, 80), (144, 17), (256, 65)] {
        let window = Window { batch: 5, rows: span(8, 1, 1), columns: span(8, 1, 1), channels };
        assert!(is_tiled(&window, filters));
        check(window, filters, 2, 2);
    }
}

#[test]
fn lines_of_several_blocks() {
    let window = Window { batch: 1, rows: span(4, 1, 1), columns: span(601, 1, 1), channels: 16 };
    assert!(is_tiled(&window, 16));
    check(window, 16, 2, 3);
}

#[test]
fn few_tiles_and_many_filters() {
    let window = Window { batch: 1, rows: span(19, 1, 1), columns: span(20, 1, 1), channels: 16 };
    assert!(is_tiled(&window, 384));
    (2..4).for_each(|threads| check(window, 384, threads, threads as u32));
}

#[test]
fn more_threads_than_panels_share_the_lines_too() {
    let window = Window { batch: 2, rows: span(14, 1, 1), columns: span(15, 1, 1), channels: 33 };
    assert!(is_tiled(&window, 130));
    check(window, 130, 20, 2);
}

#[test]
fn small_images_of_many_channels() {
    for (side, channels, filters) in [(7, 130, 139), (14, 79, 70)] {
        let window = Window { batch: 1, rows: span(side, 1, 1), columns: span(side, 1, 1), channels };
        assert!(is_tiled(&window, filters));
        (1..4).for_each(|threads| check(window, filters, threads, threads as u32));
    }
}

#[test]
fn a_filter_too_large_to_keep_is_transformed_for_each_block_of_tiles() {
    let window = Window { batch: 1, rows: span(4, 1, 1), columns: span(230, 1, 1), channels: 100 };
    check(window, 90, 1, 2);
}

#[test]
fn a_packed_filter_gives_the_same_bits() {
    let window = Window { batch: 2, rows: span(14, 1, 1), columns: span(15, 1, 1), channels: 17 };
    let (it, workers) = (Convolution { window, filters: 83, depthwise: false, winograd: true }, Workers::new(2));
    assert!(is_tiled(&window, 83));
    let (x, filter) = (uniform(2 * 14 * 15 * 17, 1), uniform(9 * 17 * 83, 2));
    let mut values = filter.clone();
    let layout = packed::layout_of_one_block(9 * 17, 83, DType::F32).unwrap();
    packed::pack(&layout, &filter, &mut values, &workers).unwrap();

    let [mut expected, mut actual] = [(); 2].map(|()| vec![f32::NAN; 2 * 14 * 15 * 83]);
    conv::forward(&it, &x, &filter, Epilogue::NONE, &mut expected, &workers).unwrap();
    conv::forward_with(&it, &x, conv::Filter::Packed(&values), Epilogue::NONE, &mut actual, &workers).unwrap();
    assert_eq!(actual, expected);
}
