//! Random ops.

use super::lowering::Call;
use super::{Family, Role};
use crate::context::random::Seed;
use crate::error::Result;
use crate::ir::{Distribution, Effect, ScalarOp::Add, Truncation, Value};
use crate::tensor::{DType, Tensor, TensorType, shape};
use crate::{bail, ensure};

pub const OPS: Family = (
    Role::Acts,
    &[
        ("random_uniform", random_uniform),
        ("glorot_uniform", |call| glorot_uniform(call, fan_sum)),
        ("random_standard_normal", |call| normal(call, Truncation::None)),
        ("truncated_normal", |call| normal(call, Truncation::TwoDeviations)),
        ("multinomial", multinomial),
        ("log_uniform_candidates", candidates),
    ],
);

fn seed(call: &Call) -> Result<Option<Seed>> {
    let (Some(stream), Some(words)) = (call.options.text("stream"), call.options.ints("seed_words")?) else {
        return Ok(None);
    };
    ensure!(!words.is_empty(), Value, "the seed is empty");
    let words = words.into_iter().map(|word| word as u32).collect();
    Ok(Some(Seed { stream: stream.into(), words }))
}

pub fn sample(call: &mut Call, distribution: Distribution, dtype: DType, shape: &[usize]) -> Result<Value> {
    ensure!(dtype.is_float() || dtype.is_integer(), Value, "cannot draw random {dtype} values");
    let effect = Effect::Random { distribution, seed: seed(call)? };
    call.effect("random", effect, &[], Some(TensorType::new(dtype, shape)))
}

fn random_uniform(call: &mut Call) -> Result<Value> {
    let (shape, dtype) = (call.requested_shape()?, call.requested_dtype());
    let (low, high) = (call.options.float("minval", 0.0)?, call.options.float("maxval", 1.0)?);
    if !dtype.is_integer() {
        return sample(call, Distribution::Uniform { low, high }, dtype, &shape);
    }
    // Offsets from the lower bound, as a double cannot hold every int64.
    let whole = |name, bound: f64| call.options.int(name).ok().flatten().map_or(bound.ceil() as i128, i128::from);
    let (low, high) = (whole("minval", low), whole("maxval", high));
    ensure!(low < high, Value, "minval {low} must be below maxval {high}");
    let values = 1i128 << (8 * dtype.width());
    let lowest = if dtype.is_unsigned() { 0 } else { -values / 2 };
    ensure!(lowest <= low && high <= lowest + values, Value, "{dtype} cannot hold all of [{low}, {high})");
    let offsets = sample(call, Distribution::Below(high.abs_diff(low)), dtype, &shape)?;
    let low = call.constant(Tensor::scalar(low as i64)?.cast(dtype)?);
    // An offset may have wrapped in the type, and its sum with the bound then wraps back.
    call.wraps = true;
    Ok(call.apply(Add, &[offsets.as_static().expect("a draw has a result"), &low])?.into())
}

/// The fan-in plus the fan-out of a weight.
pub fn fan_sum(shape: &[usize]) -> usize {
    match *shape {
        [] => 2,
        [size] => 2 * size,
        [ref field @ .., inputs, outputs] => shape::len(field) * (inputs + outputs),
    }
}

pub fn glorot_uniform(call: &mut Call, fan_sum: fn(&[usize]) -> usize) -> Result<Value> {
    let (shape, dtype) = (call.requested_shape()?, call.requested_dtype());
    let limit = (6.0 / fan_sum(&shape) as f64).sqrt();
    if dtype.is_integer() {
        // TensorFlow starts an integer variable at zero.
        return Ok(call.filled(0.0, dtype, &shape)?.into());
    }
    sample(call, Distribution::Uniform { low: -limit, high: limit }, dtype, &shape)
}

fn normal(call: &mut Call, truncation: Truncation) -> Result<Value> {
    let (shape, dtype) = (call.requested_shape()?, call.requested_dtype());
    let (mean, deviation) = (call.options.float("mean", 0.0)?, call.options.float("stddev", 1.0)?);
    sample(call, Distribution::Normal { mean, deviation, truncation }, dtype, &shape)
}

fn multinomial(call: &mut Call) -> Result<Value> {
    let (logits, samples, seed) = (call.input(0)?, call.count(1)?, seed(call)?);
    let &[rows, 1..=usize::MAX] = &logits.shape[..] else { bail!(Value, "logits must have shape [batch, classes]") };
    let (dtype, (_, [logits])) = (call.options.dtype("output_type")?.unwrap_or(DType::I64), call.floats([&logits])?);
    call.effect("multinomial", Effect::Multinomial { seed }, &[&logits], Some(TensorType::new(dtype, &[rows, samples])))
}

fn candidates(call: &mut Call) -> Result<Value> {
    let (count, range, unique) = (call.count(0)?, call.options.count("range_max")?, call.options.flag("unique"));
    ensure!(range > 0 && !(unique && count > range), Value, "cannot draw {count} candidates from {range} classes");
    let effect = Effect::Candidates { range, unique, seed: seed(call)? };
    call.effect("candidates", effect, &[], Some(TensorType::new(DType::I64, &[count + 1])))
}
