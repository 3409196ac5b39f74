//! Random ops.

use super::lowering::Call;
use super::{Family, Role};
use crate::context::random::Seed;
use crate::context::{Difference, Numerics};
use crate::error::Result;
use crate::ir::{Distribution, Effect, ScalarOp::Add, Truncation, Value};
use crate::tensor::{DType, Tensor, TensorType, shape};
use crate::{bail, ensure};

pub const OPS: Family = (
    Role::Acts,
    &[
        ("random_uniform", random_uniform),
        ("glorot_uniform", glorot_uniform),
        ("random_standard_normal", |call| normal(call, Truncation::None)),
        ("truncated_normal", truncated_normal),
        ("multinomial", multinomial),
        ("log_uniform_candidates", candidates),
    ],
);

/// An op with a seed of its own has its own stream too, but for the Ruby evaluator's rules.
fn seed(call: &Call) -> Result<Option<Seed>> {
    let (Some(stream), Some(words)) = (call.options.text("stream"), call.options.ints("seed_words")?) else {
        return Ok(None);
    };
    ensure!(!words.is_empty(), Value, "the seed is empty");
    let words = words.into_iter().map(|word| word as u32).collect();
    let per_run = call.options.flag("per_run");
    let differs = per_run || call.options.flag("shares_stream");
    let as_ruby =
        if differs { call.context.note_if_ruby(Difference::SeededStreams) } else { call.numerics() == Numerics::Ruby };
    Ok(Some(match call.options.text("own_stream") {
        Some(own) if !as_ruby => Seed { stream: own.into(), per_run: false, words },
        _ => Seed { stream: stream.into(), per_run, words },
    }))
}

fn sample(call: &mut Call, distribution: Distribution, dtype: DType, shape: &[usize]) -> Result<Value> {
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
    Ok(call.apply(Add, &[offsets.as_static().expect("a draw has a result"), &low])?.into())
}

fn glorot_uniform(call: &mut Call) -> Result<Value> {
    let (shape, dtype) = (call.requested_shape()?, call.requested_dtype());
    let fans = match shape[..] {
        [] => 2,
        [size] if size != 1 && call.context.note_if_ruby(Difference::GlorotVector) => 1 + size,
        [size] => 2 * size,
        [ref field @ .., inputs, outputs] => shape::len(field) * (inputs + outputs),
    };
    let limit = (6.0 / fans as f64).sqrt();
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

fn truncated_normal(call: &mut Call) -> Result<Value> {
    let as_ruby = !call.options.flag("two_deviations") && call.context.note_if_ruby(Difference::TruncatedNormal);
    normal(call, if as_ruby { Truncation::Ruby } else { Truncation::TwoDeviations })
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
