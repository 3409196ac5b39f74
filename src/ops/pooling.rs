//! Pools and their gradients.

use super::call::Call;
use super::window::{covered, output_shape, pair, window};
use super::{Family, Role};
use crate::cpu::window::pool;
use crate::error::Result;
use crate::ir::Value;
use crate::tensor::{DType, TensorType, shape};
use crate::{ensure, with_float};

pub const OPS: Family = (
    Role::Pure,
    &[
        ("max_pool", |call| lower(call, "max_pool", Pool::Max)),
        ("max_pool_grad", |call| lower(call, "max_pool_grad", Pool::MaxGradient)),
        ("max_pool_grad_grad", |call| lower(call, "max_pool_grad_grad", Pool::MaxSelect)),
        ("avg_pool", |call| lower(call, "avg_pool", Pool::Average)),
        ("avg_pool_grad", |call| lower(call, "avg_pool_grad", Pool::AverageGradient)),
    ],
);

/// A larger window is averaged in float64, as its taps are added one by one.
const MOST_FLOAT32_TAPS: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
enum Pool {
    Max,
    MaxGradient,
    MaxSelect,
    Average,
    AverageGradient,
}

fn lower(call: &mut Call, name: &'static str, kind: Pool) -> Result<Value> {
    let image = if kind == Pool::AverageGradient { call.shape(0)? } else { call.input(0)?.shape };
    ensure!(call.attributes.text("padding").is_some(), Value, "a pool's padding must be SAME or VALID");
    let window = window(call.attributes, &image, pair(call.attributes, "ksize")?)?;
    let pooled = output_shape(&window, window.channels)?;
    let (positions, second, output) = match kind {
        Pool::Max | Pool::Average => ([0, 0], &image, &pooled),
        Pool::MaxSelect => ([0, 1], &image, &pooled),
        Pool::MaxGradient => ([0, 1], &pooled, &image),
        Pool::AverageGradient => ([1, 1], &pooled, &image),
    };
    let (a, b) = (call.input(positions[0])?, call.input(positions[1])?);
    ensure!(b.shape == *second, Value, "expected input 1 to have shape {second:?}");
    let (dtype, [mut a, mut b]) = call.floats([&a, &b])?;
    if kind == Pool::Average && window.taps() > MOST_FLOAT32_TAPS {
        a = call.cast(&a, DType::F64)?;
        b = a.clone();
    }
    let cycles = covered(&window).saturating_mul(window.channels).saturating_add(shape::len(&image));
    let result = call.kernel(name, &[&a, &b], TensorType::new(a.dtype, output), cycles, move |x, out, context| {
        with_float!(out.dtype(), T => {
            let (a, b, out, workers) = (x[0].slice::<T>(), x[1].slice::<T>(), out.slice_mut::<T>(), &context.workers);
            match kind {
                Pool::Max => pool::max(&window, a, out, workers),
                Pool::MaxGradient => pool::max_gradient(&window, a, b, out, workers),
                Pool::MaxSelect => pool::max_select(&window, a, b, out, workers),
                Pool::Average => pool::average(&window, a, out, workers),
                Pool::AverageGradient => pool::average_gradient(&window, a, out, workers),
            }
        })
    })?;
    call.narrowed(&result, dtype)
}
