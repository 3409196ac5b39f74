//! Pools and their gradients.

use super::lowering::Call;
use super::window::{output_shape, pair, window};
use super::{Family, Role};
use crate::ensure;
use crate::error::Result;
use crate::ir::geometry::Span;
use crate::ir::{Pooling, Primitive, Value};
use crate::tensor::{DType, TensorType};

pub const OPS: Family = (
    Role::Pure,
    &[
        ("max_pool", |call| lower(call, "max_pool", Pooling::Max)),
        ("max_pool_grad", |call| lower(call, "max_pool_grad", Pooling::MaxGradient)),
        ("max_pool_grad_grad", |call| lower(call, "max_pool_grad_grad", Pooling::MaxSelect)),
        ("avg_pool", |call| lower(call, "avg_pool", Pooling::Average)),
        ("avg_pool_grad", |call| lower(call, "avg_pool_grad", Pooling::AverageGradient)),
    ],
);

/// A larger window is averaged in float64, as its taps are added one by one.
const MOST_FLOAT32_TAPS: usize = 1024;

fn lower(call: &mut Call, name: &'static str, pooling: Pooling) -> Result<Value> {
    let image = if pooling == Pooling::AverageGradient { call.shape(0)? } else { call.input(0)?.shape };
    let window = window(call.options, &image, pair(call.options, "ksize")?)?;
    let pooled = output_shape(&window, window.channels)?;
    let sees_input = |span: Span| span.output == 0 || [0, span.output - 1].iter().all(|&at| !span.taps(at).is_empty());
    let is_sound = |span: Span| sees_input(span) && span.dilation <= span.input.max(1);
    ensure!(is_sound(window.rows) && is_sound(window.columns), Value, "a window would hold nothing but padding");
    let (positions, second, output) = match pooling {
        Pooling::Max | Pooling::Average => ([0, 0], &image, &pooled),
        Pooling::MaxSelect => ([0, 1], &image, &pooled),
        Pooling::MaxGradient => ([0, 1], &pooled, &image),
        Pooling::AverageGradient => ([1, 1], &pooled, &image),
    };
    let (a, b) = (call.input(positions[0])?, call.input(positions[1])?);
    ensure!(b.shape == *second, Value, "expected input 1 to have shape {second:?}");
    let (dtype, [mut a, mut b]) = call.floats([&a, &b])?;
    if pooling == Pooling::Average && window.taps() > MOST_FLOAT32_TAPS {
        a = call.cast(&a, DType::F64)?;
        b = a.clone();
    }
    let result =
        call.compute(name, Primitive::Pool { window, pooling }, &[&a, &b], TensorType::new(a.dtype, output))?;
    call.narrowed(&result, dtype)
}
