//! Random ops. Seeded ones draw what the Ruby evaluator draws, in its order; the rest use a quick generator.

use std::f64::consts::TAU;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::call::Call;
use super::{Family, Role};
use crate::context::random::{Seed, fresh_seed};
use crate::context::{Context, Departure, Numerics};
use crate::error::Result;
use crate::ir::{Purity, Value};
use crate::tensor::{Buffer, DType, Number, Tensor, TensorType, f16, shape};
use crate::{bail, dispatch, ensure, with_float};

pub const OPS: Family = (
    Role::Acts,
    &[
        ("random_uniform", random_uniform),
        ("glorot_uniform", glorot_uniform),
        ("random_standard_normal", |call| normal(call, false)),
        ("truncated_normal", truncated_normal),
        ("multinomial", multinomial),
    ],
);

/// Elements drawn between two looks at the interrupt flag. It is even, as normals come in pairs.
const BATCH: usize = 1 << 16;

/// Up to this many integers, one double picks evenly among them.
const ONE_DRAW: u128 = 1 << 48;

#[derive(Clone, Copy)]
enum Distribution {
    Uniform {
        low: f64,
        high: f64,
    },
    /// Integers from 0 up to, but not including, this.
    Below(u128),
    Normal {
        mean: f64,
        deviation: f64,
        cut: bool,
    },
}

impl Distribution {
    #[inline]
    fn fill<T: Number>(self, output: &mut [T], mut rand: impl FnMut() -> f64) {
        match self {
            Self::Below(count) if count <= ONE_DRAW => output.fill_with(|| T::from_i64((rand() * count as f64) as i64)),
            Self::Below(count) => {
                let mut bits = || u128::from((rand() * (1u64 << 53) as f64) as u64);
                output.fill_with(|| T::from_i64(((bits() << 53 | bits()) % count) as i64));
            }
            Self::Uniform { low, high } => {
                // Rounding to a narrow float must not reach the upper bound, which is excluded.
                let (bottom, top) = (T::from_f64(low), T::from_f64(high));
                let draw = || Some(T::from_f64(rand() * (high - low) + low)).filter(|&x| x != top).unwrap_or(bottom);
                output.fill_with(draw);
            }
            Self::Normal { mean, deviation, cut } => {
                let pairs = std::iter::repeat_with(|| {
                    let (angle, radius) = (TAU * rand(), (-2.0 * (1.0 - rand()).ln()).sqrt());
                    [(radius, angle.cos()), (radius, angle.sin())]
                });
                let kept = pairs.flatten().filter(|(radius, side)| !cut || (radius * side).abs() <= 2.0);
                output
                    .iter_mut()
                    .zip(kept)
                    .for_each(|(out, (radius, side))| *out = T::from_f64(mean + deviation * radius * side));
            }
        }
    }

    fn draw<T: Number>(self, output: &mut [T], seed: Option<&Seed>, context: &Context) -> Result<()> {
        let Some(seed) = seed else {
            let (base, cycles) = (fresh_seed(), output.len() * self.cycles());
            return context.workers.for_rows(output, 1, cycles, |first, part| {
                let mut generator = SmallRng::seed_from_u64(base ^ first as u64);
                self.fill(part, || generator.random());
                Ok(())
            });
        };
        output.chunks_mut(BATCH).try_for_each(|batch| {
            context.random.with_stream(seed, |stream| self.fill(batch, || stream.rand()));
            context.workers.check()
        })
    }

    fn cycles(self) -> usize {
        if matches!(self, Self::Uniform { .. } | Self::Below(..=ONE_DRAW)) { 6 } else { 100 }
    }
}

/// An op with a seed of its own has its own stream too, but for the Ruby evaluator's rules.
fn seed(call: &Call) -> Result<Option<Seed>> {
    let (Some(stream), Some(words)) = (call.attributes.text("stream"), call.attributes.ints("seed_words")?) else {
        return Ok(None);
    };
    ensure!(!words.is_empty(), Value, "the seed is empty");
    let words = words.into_iter().map(|word| word as u32).collect();
    let per_run = call.attributes.flag("per_run");
    let differs = per_run || call.attributes.flag("shares_stream");
    let as_ruby =
        if differs { call.numerics().keeps(Departure::SeededStreams) } else { call.numerics() == Numerics::Ruby };
    Ok(Some(match call.attributes.text("own_stream") {
        Some(own) if !as_ruby => Seed { stream: own.into(), per_run: false, words },
        _ => Seed { stream: stream.into(), per_run, words },
    }))
}

fn sample(call: &mut Call, distribution: Distribution, dtype: DType, shape: &[usize]) -> Result<Value> {
    ensure!(dtype.is_float() || dtype.is_integer(), Value, "cannot draw random {dtype} values");
    let (seed, count) = (seed(call)?, shape::checked_len(shape)?);
    let about = ("random", Purity::Acts, count.saturating_mul(distribution.cycles()));
    call.effect(about, &[], Some(TensorType::new(dtype, shape)), move |_, context| {
        let mut drawn = Buffer::for_overwrite(if dtype.is_float() { dtype } else { DType::I64 }, count)?;
        dispatch!(dtype, T => distribution.draw::<T>(drawn.slice_mut(), seed.as_ref(), context)?;
            F16 => f16, F32 => f32, F64 => f64; distribution.draw::<i64>(drawn.slice_mut(), seed.as_ref(), context)?);
        Ok(Some(Tensor::new(&[count], drawn)?.cast(dtype)?.into_buffer()))
    })
}

fn random_uniform(call: &mut Call) -> Result<Value> {
    let (shape, dtype) = (call.requested_shape()?, call.requested_dtype());
    let (low, high) = (call.attributes.float("minval", 0.0)?, call.attributes.float("maxval", 1.0)?);
    if !dtype.is_integer() {
        return sample(call, Distribution::Uniform { low, high }, dtype, &shape);
    }
    // Offsets from the lower bound, as a double cannot hold every int64.
    let whole = |name, bound: f64| call.attributes.int(name).ok().flatten().map_or(bound.ceil() as i128, i128::from);
    let (low, high) = (whole("minval", low), whole("maxval", high));
    ensure!(low < high, Value, "minval {low} must be below maxval {high}");
    let values = 1i128 << (8 * dtype.width());
    let lowest = if dtype.is_unsigned() { 0 } else { -values / 2 };
    ensure!(lowest <= low && high <= lowest + values, Value, "{dtype} cannot hold all of [{low}, {high})");
    let offsets = sample(call, Distribution::Below(high.abs_diff(low)), dtype, &shape)?;
    let low = call.constant(Tensor::scalar(low as i64)?.cast(dtype)?);
    Ok(super::elementwise::ADD.apply(call, &[offsets.as_static().expect("a draw has a result"), &low])?.into())
}

fn glorot_uniform(call: &mut Call) -> Result<Value> {
    let (shape, dtype) = (call.requested_shape()?, call.requested_dtype());
    let fans = match shape[..] {
        [] => 2,
        [size] if size != 1 && call.numerics().keeps(Departure::GlorotVector) => 1 + size,
        [size] => 2 * size,
        [ref field @ .., inputs, outputs] => shape::len(field) * (inputs + outputs),
    };
    let limit = (6.0 / fans as f64).sqrt();
    if dtype.is_integer() {
        // TensorFlow starts an integer variable at zero.
        return Ok(super::sources::uniform(call, 0.0, dtype, &shape)?.into());
    }
    sample(call, Distribution::Uniform { low: -limit, high: limit }, dtype, &shape)
}

fn normal_of(call: &Call, cut: bool) -> Result<Distribution> {
    Ok(Distribution::Normal {
        mean: call.attributes.float("mean", 0.0)?,
        deviation: call.attributes.float("stddev", 1.0)?,
        cut,
    })
}

fn normal(call: &mut Call, cut: bool) -> Result<Value> {
    let (shape, dtype, distribution) = (call.requested_shape()?, call.requested_dtype(), normal_of(call, cut)?);
    sample(call, distribution, dtype, &shape)
}

fn truncated_normal(call: &mut Call) -> Result<Value> {
    if !call.numerics().keeps(Departure::TruncatedNormal) {
        return normal(call, true);
    }
    let (shape, dtype, distribution, seed) =
        (call.requested_shape()?, call.requested_dtype(), normal_of(call, false)?, seed(call)?);
    let count = shape::len(&shape);
    call.effect(
        ("random", Purity::Acts, count.saturating_mul(150)),
        &[],
        Some(TensorType::new(dtype, &shape)),
        move |_, context| {
            let mut values = Buffer::for_overwrite(DType::F64, count.next_multiple_of(2))?;
            distribution.draw::<f64>(values.slice_mut(), seed.as_ref(), context)?;
            let (values, spare) = values.slice_mut::<f64>().split_at_mut(count);
            let mut waiting = spare.to_vec();
            redraw_outliers(values, || {
                if waiting.is_empty() {
                    waiting = vec![0.0; 2];
                    distribution.draw::<f64>(&mut waiting, seed.as_ref(), context)?;
                }
                Ok(waiting.remove(0))
            })?;
            Ok(Some(Tensor::from_slice(&[count], values)?.cast(dtype)?.into_buffer()))
        },
    )
}

/// The Ruby evaluator's cut: it compares raw values with the standard scores of the sample's own extremes, and gives
/// up on a value after 101 tries. Seeded streams only match if this does the same.
fn redraw_outliers(values: &mut [f64], mut draw: impl FnMut() -> Result<f64>) -> Result<()> {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let deviation = (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0)).sqrt();
    let [low, high] =
        [f64::min, f64::max].map(|extreme| (values.iter().copied().fold(f64::NAN, extreme) - mean) / deviation);
    let outside = |value: f64| value > high || value < low;
    for value in values.iter_mut().filter(|value| outside(**value)) {
        for attempt in 0..=100 {
            let drawn = draw()?;
            if attempt < 100 && !outside(drawn) {
                *value = drawn;
                break;
            }
        }
    }
    Ok(())
}

fn multinomial(call: &mut Call) -> Result<Value> {
    let (logits, samples, seed) = (call.input(0)?, call.count(1)?, seed(call)?);
    let &[rows, classes @ 1..=usize::MAX] = &logits.shape[..] else {
        bail!(Value, "logits must have shape [batch, classes]")
    };
    let (dtype, (_, [logits])) = (call.attributes.dtype("output_type")?.unwrap_or(DType::I64), call.floats([&logits])?);
    let about = ("multinomial", Purity::Acts, rows.saturating_mul(20 * classes + 100 * samples));
    call.effect(about, &[&logits], Some(TensorType::new(dtype, &[rows, samples])), move |inputs, context| {
        let mut picks = Buffer::for_overwrite(DType::F64, rows * samples)?;
        Distribution::Uniform { low: 0.0, high: 1.0 }.draw::<f64>(picks.slice_mut(), seed.as_ref(), context)?;
        for (row, picks) in picks.slice_mut::<f64>().chunks_exact_mut(samples.max(1)).enumerate() {
            context.workers.check()?;
            let logits: Vec<f64> = with_float!(inputs[0].dtype(), T => {
                inputs[0].slice::<T>()[row * classes..][..classes].iter().map(|logit| logit.convert()).collect()
            });
            pick_classes(logits, picks)?;
        }
        Ok(Some(Tensor::new(&[rows * samples], picks)?.cast(dtype)?.into_buffer()))
    })
}

/// Turns uniform numbers into classes.
fn pick_classes(mut weights: Vec<f64>, picks: &mut [f64]) -> Result<()> {
    let (largest, mut total) = (weights.iter().copied().fold(f64::NEG_INFINITY, f64::max), 0.0);
    for weight in &mut weights {
        total += (*weight - largest).exp();
        *weight = total;
    }
    ensure!(total.is_finite(), InvalidArgument, "a row of logits holds NaN or infinity, or rules out every class");
    picks
        .iter_mut()
        .for_each(|pick| *pick = weights.partition_point(|&sum| sum <= *pick * total).min(weights.len() - 1) as f64);
    Ok(())
}
