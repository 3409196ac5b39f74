//! Recognises rotary position embeddings, whether they pair the two halves of a row or its neighbouring elements.

use super::patterns::{Replacement, Search, in_either_order, operands, replace_all};
use crate::ir::ScalarOp::{Add, Mul, Negate, Sub};
use crate::ir::{Instruction, Primitive, Rotation, StaticTensor};
use crate::plan::Listing;
use crate::tensor::axes::{Axes, Axis};
use crate::tensor::shape;

pub fn recognise_rotations(listing: &mut Listing) -> bool {
    let has_concat = listing.instructions.iter().any(|it| matches!(it.primitive(), Some(Primitive::Concat { .. })));
    has_concat && replace_all(listing, |search, it| sum_of_whole_rows(search, it).or_else(|| joined_halves(search, it)))
}

/// `x * cos + concat(-x2, x1) * sin`
fn sum_of_whole_rows(search: &Search, instruction: &Instruction) -> Option<Replacement> {
    in_either_order(operands(instruction, Add)?, |straight, crossed| {
        let (x, half, turned, sines) = in_either_order(search.operands_of(crossed, Mul)?, |turned, sines| {
            let ([negated, first], half) = two_parts(search.private_producer(turned)?)?;
            let [second] = search.operands_of(negated, Negate)?;
            Some((whole_of(search, [first, second], half)?, half, turned, sines))
        })?;
        let cosines = in_either_order(search.operands_of(straight, Mul)?, |same, cosines| {
            (same.id == x.id && same.shape == turned.shape).then_some(cosines)
        })?;
        let is_same_shape = straight.shape == turned.shape && crossed.shape == turned.shape;
        rotation(x, half, &turned.shape, [cosines, sines]).filter(|_| is_same_shape)
    })
}

/// `concat(x1 * cos - x2 * sin, x1 * sin + x2 * cos)`
fn joined_halves(search: &Search, instruction: &Instruction) -> Option<Replacement> {
    let ([difference, sum], half) = two_parts(instruction)?;
    let [minuend, subtrahend] = search.operands_of(difference, Sub)?;
    let addends = search.operands_of(sum, Add)?;
    let is_product = |value: &StaticTensor, [a, b]: [&StaticTensor; 2]| {
        value.shape == minuend.shape && search.operands_of(value, Mul).is_some_and(|it| it == [a, b] || it == [b, a])
    };
    in_either_order(search.operands_of(minuend, Mul)?, |first, cosines| {
        in_either_order(search.operands_of(subtrahend, Mul)?, |second, sines| {
            let x = whole_of(search, [first, second], half)?;
            in_either_order(addends, |a, b| {
                (is_product(a, [first, sines]) && is_product(b, [second, cosines])).then_some(())
            })?;
            let is_same_shape = [first, second, subtrahend].iter().all(|it| it.shape == minuend.shape);
            rotation(x, half, &first.shape, [cosines, sines]).filter(|_| is_same_shape)
        })
    })
}

/// If it joins two parts of one shape: those, and how many elements it takes from each in turn.
fn two_parts(instruction: &Instruction) -> Option<([&StaticTensor; 2], usize)> {
    let (&Primitive::Concat { axis }, [a, b]) = (instruction.primitive()?, &instruction.inputs[..]) else {
        return None;
    };
    let (a, b) = (a.as_static()?, b.as_static()?);
    (a.shape == b.shape).then(|| ([a, b], shape::len(&a.shape[axis..])))
}

/// The value whose groups have these as their first halves and their second.
fn whole_of<'a>(search: &Search<'a>, halves: [&StaticTensor; 2], half: usize) -> Option<&'a StaticTensor> {
    let source = |part: &StaticTensor, offset: usize| {
        let copy = search.producer(part)?;
        let (Primitive::Copy(region), whole) = (copy.primitive()?, copy.inputs.first()?.as_static()?) else {
            return None;
        };
        let axes = region.shape.iter().zip(&region.strides).map(|(&size, &stride)| Axis { size, stride });
        let wanted = [Axis { size: part.count() / half, stride: 2 * half as isize }, Axis { size: half, stride: 1 }];
        let is_half =
            region.offset == offset && whole.count() == 2 * part.count() && Axes::merged(axes) == Axes::merged(wanted);
        is_half.then_some(whole)
    };
    let (first, second) = (source(halves[0], 0)?, source(halves[1], half)?);
    (first.id == second.id).then_some(first)
}

/// The tables are broadcast to `shape`, which has an element for each of `x`, or for each pair.
fn rotation(
    x: &StaticTensor,
    half: usize,
    shape: &[usize],
    [cosines, sines]: [&StaticTensor; 2],
) -> Option<Replacement> {
    let (&angles, outer) = shape.split_last()?;
    let has_full_tables = shape::len(shape) == x.count();
    let width = if has_full_tables { angles } else { 2 * angles };
    if cosines.shape != sines.shape || cosines.shape.last() != Some(&angles) || !width.is_multiple_of(2 * half) {
        return None;
    }
    let strides = shape::broadcast_strides(&cosines.shape, shape).ok()?;
    let rows = Axes::merged(outer.iter().zip(strides).map(|(&size, stride)| Axis { size, stride: stride as isize }));
    let primitive = Primitive::Rotate(Rotation { width, half, has_full_tables, rows });
    Some(Replacement { name: "rotate", primitive, inputs: vec![x.clone(), cosines.clone(), sines.clone()] })
}
