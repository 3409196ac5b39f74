//! The ops that classic models build: trees, lookups in vocabularies, and the probabilities of an SVM.

use super::lowering::Call;
use super::{Family, Role};
use crate::cpu::classic::coupling;
use crate::cpu::classic::trees::{Aggregate, Forest};
use crate::cpu::classic::vocabulary::{self, Ngrams, SEARCH_CYCLES};
use crate::error::Result;
use crate::ir::{StaticTensor, Value};
use crate::system::FloatMode;
use crate::tensor::{DType, TensorType};
use crate::{bail, ensure};

pub const OPS: Family = (
    Role::Pure,
    &[
        ("tree_ensemble", tree_ensemble),
        ("find_sorted", find_sorted),
        ("count_ngrams", count_ngrams),
        ("couple_pairs", couple_pairs),
    ],
);

/// Input 0, whose exact values matter. Ruby's numerics hold a float32 as a double, so the option `single` rounds it.
fn compared_input(call: &mut Call) -> Result<StaticTensor> {
    let x = call.input(0)?;
    if call.options.flag("single") { call.cast(&x, DType::F32) } else { Ok(x) }
}

/// Inputs: rows of features, and packed trees. Output: the float64 score of each of the `targets`, for each row.
fn tree_ensemble(call: &mut Call) -> Result<Value> {
    let (x, trees) = (compared_input(call)?, call.input(1)?);
    let [rows, _] = x.shape[..] else { bail!(Value, "expected rows of features, not shape {:?}", x.shape) };
    ensure!(trees.dtype == DType::U64, Value, "packed trees cannot be {}", trees.dtype);
    let aggregate = match call.options.text("aggregate") {
        None | Some("sum") => Aggregate::Sum,
        Some("min") => Aggregate::Min,
        Some("max") => Aggregate::Max,
        Some(other) => bail!(Value, "aggregate must be :sum, :min or :max, not {other}"),
    };
    let x = if x.dtype == DType::F32 { x } else { call.cast(&x, DType::F64)? };
    let output = TensorType::new(DType::F64, &[rows, call.options.count("targets")?]);
    let cycles = match call.known(&trees) {
        Some(words) => Forest::new(words.slice())?.cycles(rows),
        None => rows.saturating_mul(trees.count()),
    };
    let scores = call.custom("tree_ensemble", &[&x, &trees], output, cycles, move |inputs, out, context| {
        // A split must tell a subnormal number from 0.
        let _mode = FloatMode::flushing(false);
        Forest::new(inputs[1].slice())?.predict(inputs[0], rows, aggregate, out.slice_mut(), &context.workers)
    })?;
    Ok(scores.into())
}

/// Inputs: any elements, and sorted keys. Output: the position of each element among the keys, or -1.
fn find_sorted(call: &mut Call) -> Result<Value> {
    let (x, keys) = (compared_input(call)?, call.input(1)?);
    let dtype = match keys.dtype {
        DType::Text => DType::Text,
        _ if keys.dtype.is_float() || x.dtype.is_float() => DType::F64,
        _ => DType::I64,
    };
    let (x, keys) = (call.cast(&x, dtype)?, call.cast(&keys, dtype)?);
    let (output, cycles) = (TensorType::new(DType::I64, &x.shape), x.count().saturating_mul(SEARCH_CYCLES));
    let positions = call.custom("find_sorted", &[&x, &keys], output, cycles, |inputs, out, context| {
        vocabulary::find(inputs[0], inputs[1], out.slice_mut(), &context.workers)
    })?;
    Ok(positions.into())
}

/// Inputs: rows of tokens, and the entries of [`Ngrams`]. Output: for each row, a count in each of the `columns`.
fn count_ngrams(call: &mut Call) -> Result<Value> {
    let (tokens, entries) = (call.indices(0)?, call.indices(1)?);
    let [rows, length] = tokens.shape[..] else {
        bail!(Value, "expected rows of tokens, not shape {:?}", tokens.shape)
    };
    let (columns, skips) = (call.options.count("columns")?, call.options.count("skips")?);
    let searches = tokens.count().saturating_mul(skips.min(length) + 1);
    let cycles = searches.saturating_mul(2 * SEARCH_CYCLES).saturating_add(rows.saturating_mul(columns));
    let output = TensorType::new(DType::F32, &[rows, columns]);
    let counts = call.custom("count_ngrams", &[&tokens, &entries], output, cycles, move |inputs, out, context| {
        let ngrams = Ngrams { entries: inputs[1].slice().as_chunks().0, skips };
        let (tokens, workers) = (inputs[0].slice::<i64>(), &context.workers);
        workers.for_rows(out.slice_mut::<f32>(), columns, cycles, |first, part| {
            let mut rows = (first..).zip(part.chunks_exact_mut(columns));
            rows.try_for_each(|(row, counts)| ngrams.count(&tokens[row * length..][..length], counts, workers))
        })
    })?;
    let dtype = call.numerics().storage(DType::F32);
    Ok(call.cast(&counts, dtype)?.into())
}

/// Input: for each row, the chance that each class beats each other. Output: the float64 chance of each class.
fn couple_pairs(call: &mut Call) -> Result<Value> {
    let pairs = call.input(0)?;
    let (rows, classes) = match pairs.shape[..] {
        [rows, classes, others] if classes == others => (rows, classes),
        _ => bail!(Value, "expected a square for each row, not shape {:?}", pairs.shape),
    };
    let pairs = call.cast(&pairs, DType::F64)?;
    let (output, cycles) = (TensorType::new(DType::F64, &[rows, classes]), coupling::cycles(pairs.count()));
    let chances = call.custom("couple_pairs", &[&pairs], output, cycles, move |inputs, out, context| {
        coupling::couple(inputs[0].slice(), classes, out.slice_mut(), &context.workers)
    })?;
    Ok(chances.into())
}
