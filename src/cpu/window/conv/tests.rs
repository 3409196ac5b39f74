use proptest::prelude::*;

use super::*;
use crate::cpu::linear::packed;
use crate::cpu::testing::dense::*;
use crate::ir::geometry::{Span, Window};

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
    let it = Convolution { window: *w, filters, depthwise: false, winograd: false };
    let epilogue = some_epilogue(&bias, seed);

    let y = finished(y, epilogue);
    assert_writes(&y, |out| forward(&it, &x, &filter, epilogue, out, &workers));
    if let Some(layout) = packed::layout_of_one_block(w.taps() * c, filters, T::DTYPE) {
        let mut values = filter.clone();
        packed::pack(&layout, &filter, &mut values, &workers).unwrap();
        assert_writes(&y, |out| forward_with(&it, &x, Filter::Packed(&values), epilogue, out, &workers));
    }
    assert_writes(&x_grad, |out| input_gradient(&it, &filter, &spoiled_grad, out, &workers));
    assert_writes(&filter_grad, |out| filter_gradient(&it, &x, &grad, out, &workers));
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

fn padded(input: usize, size: usize, stride: usize) -> Span {
    Span { input, output: input.div_ceil(stride), size, stride, dilation: 1, pad_before: size / 2 }
}

#[test]
fn images_of_many_bands() {
    check::<f32>(&Window { batch: 2, rows: padded(61, 3, 1), columns: padded(47, 2, 2), channels: 2 }, 3, 2, 8);
    check::<f32>(&Window { batch: 2, rows: padded(2, 2, 1), columns: padded(2500, 3, 1), channels: 1 }, 2, 3, 9);
}

#[test]
fn sequences_of_many_bands() {
    for stride in [1, 2] {
        let columns = padded(1301, 5, stride);
        check::<f32>(&Window { batch: 2, rows: padded(1, 1, 1), columns, channels: 9 }, 17, 3, 5);
    }
}

#[test]
fn filters_of_many_blocks() {
    check::<f64>(&Window { batch: 1, rows: padded(2, 3, 1), columns: padded(3, 3, 1), channels: 112 }, 43, 1, 2);
    check::<f64>(&Window { batch: 1, rows: padded(21, 1, 1), columns: padded(23, 2, 1), channels: 1 }, 75, 1, 3);
}

#[test]
fn more_filters_than_pixels() {
    check::<f32>(&Window { batch: 1, rows: padded(5, 3, 1), columns: padded(4, 3, 2), channels: 9 }, 790, 3, 4);
}

#[test]
fn pointwise_filters() {
    check::<f32>(&Window { batch: 2, rows: padded(5, 1, 1), columns: padded(3, 1, 1), channels: 7 }, 19, 2, 8);
}

#[test]
fn strides_far_longer_than_the_image() {
    let span = padded(3, 2, i32::MAX as usize);
    check::<f32>(&Window { batch: 2, rows: span, columns: span, channels: 3 }, 2, 1, 2);
}
