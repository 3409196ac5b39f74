//! Random draws. Seeded ones are the Ruby evaluator's, in its order; the rest use a quick generator.

use std::f64::consts::TAU;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rustc_hash::FxHashSet;

use super::unseeded;
use crate::context::Context;
use crate::context::random::{Seed, fresh_seed};
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::ir::{Distribution, Truncation};
use crate::tensor::{Buffer, DType, Number, Tensor, TensorType, f16, memory};
use crate::{dispatch, ensure, with_float};

/// Elements drawn between two interrupt checks. It is even, as normals come in pairs.
const BATCH: usize = 1 << 16;

/// Elements that one quick generator draws.
const SEEDED_BLOCK: usize = 1 << 13;

/// Up to this many integers, one double picks evenly among them.
const ONE_DRAW: u128 = 1 << 48;

pub fn sample(
    distribution: Distribution,
    seed: Option<&Seed>,
    output: &TensorType,
    context: &Context,
) -> Result<Buffer> {
    let (dtype, count) = (output.dtype, output.count());
    let mut drawn = Buffer::for_overwrite(if dtype.is_float() { dtype } else { DType::I64 }, count)?;
    dispatch!(dtype, T => distribution.draw::<T>(drawn.slice_mut(), seed, context)?;
        F16 => f16, F32 => f32, F64 => f64; distribution.draw::<i64>(drawn.slice_mut(), seed, context)?);
    Ok(Tensor::new(&[count], drawn)?.cast(dtype)?.into_buffer())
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
            Self::Normal { mean, deviation, truncation } => {
                let pairs = std::iter::repeat_with(|| {
                    let (angle, radius) = (TAU * rand(), (-2.0 * (1.0 - rand()).ln()).sqrt());
                    [(radius, angle.cos()), (radius, angle.sin())]
                });
                let cut = truncation == Truncation::TwoDeviations;
                let kept = pairs.flatten().filter(|(radius, side)| !cut || (radius * side).abs() <= 2.0);
                output
                    .iter_mut()
                    .zip(kept)
                    .for_each(|(out, (radius, side))| *out = T::from_f64(mean + deviation * radius * side));
            }
        }
    }

    fn fill_quickly<T: Float>(self, output: &mut [T], generator: &mut SmallRng) {
        match self {
            Self::Uniform { low, high } => unseeded::uniform(low, high, generator, output),
            Self::Normal { mean, deviation, truncation } => {
                let limit = if truncation == Truncation::TwoDeviations { 2.0 } else { f64::INFINITY };
                unseeded::normal(mean, deviation, limit, generator, output);
            }
            Self::Below(_) => self.fill(output, || generator.random()),
        }
    }

    fn draw<T: Number>(self, output: &mut [T], seed: Option<&Seed>, context: &Context) -> Result<()> {
        let given = context.random.next_seed();
        let Some(seed) = seed.filter(|_| given.is_none()) else {
            let (base, cycles) = (given.unwrap_or_else(fresh_seed), output.len() * self.cycles().min(8));
            // Each block has a generator of its own, so the values do not depend on the number of threads.
            let blocks = output.len().div_ceil(SEEDED_BLOCK).div_ceil(context.workers.tasks_for(cycles)).max(1);
            return context.workers.for_parts(output.chunks_mut(blocks * SEEDED_BLOCK), &|task, part| {
                for (at, block) in part.chunks_mut(SEEDED_BLOCK).enumerate() {
                    let mut generator = SmallRng::seed_from_u64(base ^ (task * blocks + at) as u64);
                    dispatch!(T::DTYPE, F => self.fill_quickly::<F>(bytemuck::cast_slice_mut(block), &mut generator);
                        F32 => f32, F64 => f64; self.fill(block, || generator.random()));
                    context.workers.check()?;
                }
                Ok(())
            });
        };
        output.chunks_mut(BATCH).try_for_each(|batch| {
            context.random.with_stream(seed, |stream| self.fill(batch, || stream.rand()));
            context.workers.check()
        })
    }

    /// For each element.
    pub fn cycles(self) -> usize {
        if matches!(self, Self::Uniform { .. } | Self::Below(..=ONE_DRAW)) { 6 } else { 100 }
    }
}

/// `output` has a row of samples for each row of `classes` logits.
pub fn multinomial(
    logits: &Buffer,
    classes: usize,
    seed: Option<&Seed>,
    output: &TensorType,
    context: &Context,
) -> Result<Buffer> {
    let mut picks = Buffer::for_overwrite(DType::F64, output.count())?;
    Distribution::Uniform { low: 0.0, high: 1.0 }.draw::<f64>(picks.slice_mut(), seed, context)?;
    for (row, picks) in picks.slice_mut::<f64>().chunks_exact_mut(output.shape[1].max(1)).enumerate() {
        context.workers.check()?;
        let logits: Vec<f64> = with_float!(logits.dtype(), T => {
            logits.slice::<T>()[row * classes..][..classes].iter().map(|logit| logit.convert()).collect()
        });
        pick_classes(logits, picks)?;
    }
    Ok(Tensor::new(&output.shape, picks)?.cast(output.dtype)?.into_buffer())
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

/// `count` classes, where class `k` has the weight `ln((k + 2) / (k + 1))`, and then the number of draws that they took.
pub fn candidates(count: usize, range: usize, unique: bool, seed: Option<&Seed>, context: &Context) -> Result<Buffer> {
    let (mut classes, mut seen, mut draws) = (memory::vec_with_capacity(count + 1)?, FxHashSet::default(), 0);
    let (log_range, mut picks) = ((range as f64).ln_1p(), memory::vec_with_capacity::<f64>(count)?);
    while classes.len() < count {
        picks.resize(count - classes.len(), 0.0);
        Distribution::Uniform { low: 0.0, high: 1.0 }.draw(&mut picks, seed, context)?;
        context.workers.check()?;
        draws += picks.len() as i64;
        let drawn = picks.iter().map(|pick| ((pick * log_range).exp_m1() as i64).min(range as i64 - 1));
        classes.extend(drawn.filter(|&class| !unique || seen.insert(class)));
    }
    classes.push(draws);
    Buffer::from_slice(&classes)
}
