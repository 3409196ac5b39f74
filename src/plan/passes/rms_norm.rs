//! Recognises `x / sqrt(mean(x * x) + epsilon) * scale` along the last axis, where nothing else reads its steps.

use super::patterns::{Replacement, Search, in_either_order, operands, replace_all};
use crate::ir::ScalarOp::{Add, Div, Mul, Pow, Rsqrt, Sqrt, Square};
use crate::ir::{Instruction, Primitive, Reducer, StaticTensor};
use crate::plan::Listing;

pub fn recognise_rms_norms(listing: &mut Listing) -> bool {
    let is_sum = |it: &Instruction| matches!(it.primitive(), Some(Primitive::Reduce { reducer: Reducer::Sum, .. }));
    listing.instructions.iter().any(is_sum)
        && replace_all(listing, |search, it| scaled(search, it).or_else(|| plain(search, it)))
}

fn scaled(search: &Search, instruction: &Instruction) -> Option<Replacement> {
    in_either_order(operands(instruction, Mul)?, |normalized, scale| {
        let mut found = plain(search, search.private_producer(normalized)?)?;
        let width = found.inputs[0].shape.last();
        let is_by_column =
            normalized.shape.last() == width && scale.shape.last() == width && Some(&scale.count()) == width;
        found.inputs.push(scale.clone());
        is_by_column.then_some(found)
    })
}

fn plain(search: &Search, instruction: &Instruction) -> Option<Replacement> {
    if let Some([x, root]) = operands(instruction, Div) {
        let [radicand] = search.operands_of(root, Sqrt)?;
        return norm(search, x, root, radicand);
    }
    in_either_order(operands(instruction, Mul)?, |x, factor| {
        norm(search, x, factor, under_inverse_root(search, factor)?)
    })
}

/// If `factor` is `1 / sqrt(y)`, that `y`.
fn under_inverse_root<'a>(search: &Search<'a>, factor: &StaticTensor) -> Option<&'a StaticTensor> {
    if let Some([radicand]) = search.operands_of(factor, Rsqrt) {
        return Some(radicand);
    }
    if let Some([radicand, exponent]) = search.operands_of(factor, Pow) {
        return (search.number(exponent)? == -0.5).then_some(radicand);
    }
    let [one, root] = search.operands_of(factor, Div)?;
    let [radicand] = search.operands_of(root, Sqrt)?;
    (search.number(one)? == 1.0).then_some(radicand)
}

/// `factor` is what meets `x`, and is made of `radicand` element by element.
fn norm(search: &Search, x: &StaticTensor, factor: &StaticTensor, radicand: &StaticTensor) -> Option<Replacement> {
    let (&width, rows) = x.shape.split_last().filter(|_| x.count() > 0)?;
    let is_by_row = factor.shape.split_last().is_some_and(|(&last, outer)| last == 1 && outer == rows);
    let epsilon = in_either_order(search.operands_of(radicand, Add)?, |mean, epsilon| {
        let [total, count] = search.operands_of(mean, Div)?;
        let is_mean_square = search.number(count)? == width as f32 && squares_of_rows(search, total, width)? == x.id;
        search.number(epsilon).filter(|_| is_mean_square && is_by_row)
    })?;
    Some(Replacement { name: "rms_norm", primitive: Primitive::RmsNorm { width, epsilon }, inputs: vec![x.clone()] })
}

/// If `total` sums the squares of each row of a value, that value.
fn squares_of_rows(search: &Search, total: &StaticTensor, width: usize) -> Option<u32> {
    let sum = search.private_producer(total)?;
    let Primitive::Reduce { reducer: Reducer::Sum, reduced } = sum.primitive()? else { return None };
    let squares = sum.inputs[0].as_static()?;
    let is_by_row = reduced.is_sorted() && squares.count() == total.count() * width;
    let root = match search.operands_of(squares, Mul) {
        Some([a, b]) => Some(a).filter(|_| a == b)?,
        None => search.operands_of::<1>(squares, Square)?[0],
    };
    is_by_row.then_some(root.id)
}
