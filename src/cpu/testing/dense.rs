//! Problems and plain references for the tests of products, convolutions and pooling.

use proptest::prelude::*;

use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::simd::math;
use crate::cpu::simd::number::Float;
pub use crate::cpu::testing::vector::cases;
use crate::error::Result;
use crate::ir::Activation;
use crate::ir::geometry::{Span, Window};

/// Small whole numbers, whose sums are exact in any order, so that results can be compared for equality.
pub fn values<T: Float>(len: usize, seed: u32) -> Vec<T> {
    let mut random = rand_mt::Mt::new(seed);
    (0..len).map(|_| T::from_i64(i64::from(random.next_u32() % 9) - 4)).collect()
}

/// Puts NaN or an infinity in one place, for some seeds.
pub fn spoiled<T: Float>(mut values: Vec<T>, seed: u32) -> Vec<T> {
    let place = seed as usize / 8 % values.len().max(1);
    if let (Some(value), Some(&odd)) = (values.get_mut(place), [T::nan(), T::infinity()].get(seed as usize % 8)) {
        *value = odd;
    }
    values
}

/// Runs a kernel on an output full of garbage.
#[track_caller]
pub fn assert_writes<T: Float>(expected: &[T], kernel: impl FnOnce(&mut [T]) -> Result<()>) {
    let mut actual: Vec<T> = expected.iter().map(|value| if value.is_nan() { T::ONE } else { T::nan() }).collect();
    kernel(&mut actual).unwrap();
    for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert!(actual == expected || (actual.is_nan() && expected.is_nan()), "{actual:?} != {expected:?} at {index}");
    }
}

/// The seed chooses its parts. One vector serves as both the scale and the bias.
pub fn some_epilogue<T>(vector: &[T], seed: u32) -> Epilogue<'_, T> {
    let (scale, bias) = ((seed % 7 < 3).then_some(vector), (seed % 3 < 2).then_some(vector));
    Epilogue { scale, bias, activation: some_activation(seed) }
}

pub fn some_activation(seed: u32) -> Option<Activation> {
    [Activation::Relu6, Activation::HardSwish, Activation::Relu].get(seed as usize % 5).copied()
}

pub fn finished<T: Float>(mut sums: Vec<T>, epilogue: Epilogue<T>) -> Vec<T> {
    for (index, sum) in sums.iter_mut().enumerate() {
        *sum *= epilogue.scale.map_or(T::ONE, |scale| scale[index % scale.len()]);
        *sum += epilogue.bias.map_or(T::ZERO, |bias| bias[index % bias.len()]);
        *sum = match epilogue.activation {
            Some(Activation::Relu) if *sum < T::ZERO => T::ZERO,
            Some(Activation::Relu6) => math::relu6(*sum),
            Some(Activation::HardSwish) => math::hard_swish(*sum),
            _ => *sum,
        };
    }
    sums
}

fn spans(longest: usize) -> impl Strategy<Value = Span> {
    let dilations = prop_oneof![3 => Just(1), 1 => 2..4usize];
    (0..=longest, 1..5usize, 1..4usize, dilations, 0..4usize, 0..4usize).prop_map(
        |(input, size, stride, dilation, pad_before, pad_after)| {
            let output = (pad_before + input + pad_after).saturating_sub((size - 1) * dilation).div_ceil(stride);
            Span { input, output, size, stride, dilation, pad_before }
        },
    )
}

pub fn windows(longest: usize, channels: impl Strategy<Value = usize>) -> impl Strategy<Value = Window> {
    let batches = prop_oneof![1 => Just(0), 15 => 1..4usize];
    (batches, spans(longest), spans(longest), channels).prop_map(|(batch, rows, columns, channels)| Window {
        batch,
        rows,
        columns,
        channels,
    })
}

/// For each output pixel, its `(tap, input pixel)` pairs.
pub fn receptive_fields(w: &Window) -> Vec<Vec<(usize, usize)>> {
    let source = |span: &Span, output: usize, tap: usize| {
        (output * span.stride + tap * span.dilation).checked_sub(span.pad_before).filter(|&input| input < span.input)
    };
    let field = |(image, row, column)| {
        let pixel = |tap| {
            let y = source(&w.rows, row, tap / w.columns.size)?;
            let x = source(&w.columns, column, tap % w.columns.size)?;
            Some((tap, (image * w.rows.input + y) * w.columns.input + x))
        };
        (0..w.taps()).filter_map(pixel).collect()
    };
    ndarray::indices((w.batch, w.rows.output, w.columns.output)).into_iter().map(field).collect()
}
