//! Errors of the Ruby evaluator that TensorStream's own suite expects. They exist only under
//! `TENSOR_STREAM_PINNED_ERRORS=1`, whose one purpose is to let that suite pass unchanged, so none of them is fast.

use std::sync::LazyLock;

use super::lowering::Call;
use super::{Family, Role, arithmetic, optimizers, random, slicing};
use crate::context::Variable;
use crate::error::Result;
use crate::ir::{Distribution, ScalarOp, Truncation, Value};
use crate::tensor::{DType, Tensor, shape};

static ENABLED: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os("TENSOR_STREAM_PINNED_ERRORS").is_some_and(|value| value == "1"));

const OPS: [Family; 3] = [
    (
        Role::Optimizes,
        &[
            ("apply_momentum", lagging_momentum),
            ("apply_adagrad", forgetful_adagrad),
            ("apply_centered_rms_prop", centered_rms_prop),
        ],
    ),
    (Role::Pure, &[("rsqrt_grad", rising_rsqrt_grad), ("tile", flattening_tile)]),
    (Role::Acts, &[("glorot_uniform", glorot_uniform), ("truncated_normal", uncut_normal)]),
];

/// The ops that replace the right ones.
pub(super) fn ops() -> impl Iterator<Item = Family> {
    OPS.into_iter().filter(|_| *ENABLED)
}

/// Whether a read that waits for an assignment still gives the value that the run read first.
pub fn keeps_stale_reads() -> bool {
    *ENABLED
}

/// It steps by the velocity from before this gradient.
fn lagging_momentum(call: &mut Call) -> Result<Value> {
    let (rate, momentum) = (setting(call, 2)?, setting(call, 4)?);
    let nesterov = call.options.flag("use_nesterov");
    update(call, 3, |[weight, velocity], gradient| {
        let step = if nesterov { gradient * rate + velocity * momentum * rate } else { velocity * rate };
        [weight - step, velocity * momentum + gradient]
    })
}

/// It never adds to its sum of squares.
fn forgetful_adagrad(call: &mut Call) -> Result<Value> {
    let rate = setting(call, 2)?;
    update(call, 3, |[weight, squares], gradient| [weight - gradient * rate * squares.sqrt().recip(), squares])
}

/// It centres by the old mean, and then keeps only the change of that mean.
fn centered_rms_prop(call: &mut Call) -> Result<Value> {
    let (rate, rho) = (setting(call, 4)?, setting(call, 5)?);
    let (momentum, epsilon) = (setting(call, 6)?, setting(call, 7)?);
    update(call, 8, |[weight, mean, squares, velocity], gradient| {
        let squares = squares + (gradient * gradient - squares) * (1.0 - rho);
        let velocity = velocity * momentum + gradient * rate / (squares - mean * mean + epsilon).sqrt();
        [weight - velocity, (gradient - mean) * (1.0 - rho), squares, velocity]
    })
}

fn setting(call: &mut Call, position: usize) -> Result<f64> {
    Ok(call.tensor(position)?.reshape(&[])?.to_vec()?[0])
}

/// Applies `rule` to each element of a variable and its slots.
fn update<const N: usize>(
    call: &mut Call,
    gradient_at: usize,
    rule: impl Fn([f64; N], f64) -> [f64; N],
) -> Result<Value> {
    call.only_when_running()?;
    let targets = optimizers::targets(call, N)?;
    let shape = &targets[0].0.tensor_type.shape;
    let gradient = call.input(gradient_at)?;
    let gradient = call.broadcast(&gradient, shape)?;
    let gradient = call.elements(&gradient)?.to_vec::<f64>()?;
    let variables: Vec<_> = targets.iter().map(|(planned, _)| planned.variable.clone()).collect();
    let updated = Variable::update(&variables, &call.context.workers, |values| {
        let before = values.iter().map(|value| value.to_vec::<f64>()).collect::<Result<Vec<_>>>()?;
        let step = |(at, &gradient)| rule(std::array::from_fn(|state| before[state][at]), gradient);
        let after: Vec<[f64; N]> = gradient.iter().enumerate().map(step).collect();
        for (state, (_, dtype)) in targets.iter().enumerate() {
            let elements: Vec<f64> = after.iter().map(|states| states[state]).collect();
            *values[state] = Tensor::from_slice(shape, &elements)?.cast(*dtype)?;
        }
        Ok(values[0].clone())
    })?;
    Ok(call.constant(updated).into())
}

/// It has the wrong sign.
fn rising_rsqrt_grad(call: &mut Call) -> Result<Value> {
    let right = arithmetic::rsqrt_grad(call)?;
    Ok(call.apply(ScalarOp::Negate, &[right.as_static().expect("a gradient is a tensor")])?.into())
}

/// Tiling by 0 gives `[]`, whatever the rank.
fn flattening_tile(call: &mut Call) -> Result<Value> {
    let tiled = slicing::tile(call)?;
    Ok(if call.ints(1)?.contains(&0) { tiled.reshaped(&[0])? } else { tiled }.into())
}

/// A vector has a fan-in of 1.
fn glorot_uniform(call: &mut Call) -> Result<Value> {
    random::glorot_uniform(call, |shape| if let [size] = shape { 1 + size } else { random::fan_sum(shape) })
}

/// In place of a cut at two deviations, it compares raw values with the standard scores of the sample's own extremes.
fn uncut_normal(call: &mut Call) -> Result<Value> {
    const TRIES: usize = 100;

    call.only_when_running()?;
    let (shape, dtype) = (call.requested_shape()?, call.requested_dtype());
    let count = shape::len(&shape);
    // Normals come in pairs, and the spare one is the next to be used.
    let mut values = draw_normals(call, count.next_multiple_of(2))?;
    let mut spare = values.split_off(count);
    let [low, high] = extreme_scores(&values);
    let outside = |value: f64| value < low || value > high;
    for value in values.iter_mut().filter(|value| outside(**value)) {
        for attempt in 0..=TRIES {
            if spare.is_empty() {
                spare = draw_normals(call, 2)?;
            }
            let drawn = spare.remove(0);
            if attempt < TRIES && !outside(drawn) {
                *value = drawn;
                break;
            }
        }
    }
    Ok(call.constant(Tensor::from_slice(&shape, &values)?.cast(dtype)?).into())
}

fn draw_normals(call: &mut Call, count: usize) -> Result<Vec<f64>> {
    let (mean, deviation) = (call.options.float("mean", 0.0)?, call.options.float("stddev", 1.0)?);
    let normal = Distribution::Normal { mean, deviation, truncation: Truncation::None };
    let drawn = random::sample(call, normal, DType::F64, &[count])?;
    call.elements(drawn.as_static().expect("a draw has a result"))?.to_vec()
}

/// The standard scores of the smallest value and of the largest.
fn extreme_scores(values: &[f64]) -> [f64; 2] {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0);
    [f64::min, f64::max].map(|extreme| (values.iter().copied().fold(f64::NAN, extreme) - mean) / variance.sqrt())
}
