//! Recognises attention that is written out, `softmax(q k * scale + mask) v`, where nothing else reads the scores. The
//! scale may also be on `q`, on `k`, or on both, as PyTorch exports it.

use smallvec::{SmallVec, smallvec};

use crate::builder::ValueInfo;
use crate::ir::ScalarOp::{self, Add, Div, Mul, Sub};
use crate::ir::geometry::Product;
use crate::ir::{Action, Attention, HeadLayout, Instruction, Mask, Primitive, StaticTensor, Value, ValueId};
use crate::plan::Listing;
use crate::tensor::{Tensor, TensorType};

/// A tile has a query in each lane, so fewer are quicker as plain products.
const FEWEST_QUERIES: usize = 8;

/// Moving a factor beyond these from the keys to the queries might overflow.
const MODEST_FACTORS: std::ops::RangeInclusive<f64> = 1e-3..=1.0;

struct Found {
    geometry: Attention,
    inputs: SmallVec<[Value; 2]>,
    /// The positions of the instructions before the last product, latest first.
    replaced: Vec<usize>,
}

pub fn recognise_attention(listing: &mut Listing) {
    if !listing.instructions.iter().any(|it| matches!(it.primitive(), Some(Primitive::Softmax { .. }))) {
        return;
    }
    let (users, producers) = (listing.users(), listing.producers());
    let mut dropped = vec![false; listing.instructions.len()];
    for position in 0..dropped.len() {
        let Some(Found { geometry, inputs, replaced }) =
            (Search { listing, users: &users, producers: &producers, position }).run()
        else {
            continue;
        };
        let (last, id) = (&mut listing.instructions[position], listing.values.len() as ValueId);
        let Some(&StaticTensor { dtype, .. }) = last.outputs[0].as_static() else { continue };
        let TensorType { dtype, shape } = TensorType::new(dtype, &[geometry.heads, geometry.queries, 2]);
        let storage = Some((dtype, 2 * geometry.heads * geometry.queries));
        listing.values.push(ValueInfo { storage, constant: None, producer: None, level: last.place.level });
        last.outputs.push(StaticTensor { id, dtype, shape }.into());
        (last.name, last.inputs) = ("attention", inputs);
        last.action = Action::Compute(Primitive::Attention { geometry, dropout: false });
        replaced.into_iter().for_each(|at| dropped[at] = true);
    }
    listing.remove(&dropped);
}

/// Works back from the product at `position`.
struct Search<'a> {
    listing: &'a Listing,
    users: &'a [SmallVec<[u32; 2]>],
    producers: &'a [Option<u32>],
    position: usize,
}

impl Search<'_> {
    fn run(&self) -> Option<Found> {
        let last = &self.listing.instructions[self.position];
        let (Product { m, k: keys, n: features, transpose_a: false, transpose_b: false }, heads) = product(last)?
        else {
            return None;
        };
        let (count, mut replaced) = (heads.checked_mul(m)?.checked_mul(keys)?, Vec::new());
        let mut step_back = |value: &Value| {
            let (at, instruction) = self.private_producer(value, count)?;
            replaced.push(at);
            Some(instruction)
        };
        let softmax = step_back(&last.inputs[0])?;
        let is_by_key = softmax.inputs.first()?.as_static()?.shape.last() == Some(&keys);
        if !is_by_key || !matches!(softmax.primitive()?, Primitive::Softmax { log: false }) {
            return None;
        }
        let (mut it, mut mask, mut scale) = (step_back(&softmax.inputs[0])?, None, 1.0);
        if let Some((op @ (Add | Sub), side)) = self.map_of_scores(it, count) {
            let (term, scores) = (&it.inputs[1 - side], &it.outputs[0].as_static()?.shape);
            let strides = Mask::new(
                &term.as_static()?.shape,
                scores.ends_with(&[m, keys]).then_some(scores)?,
                if op == Add { 1.0 } else { -1.0 },
            );
            (mask, it) = (Some((strides.ok()?, term.clone())), step_back(&it.inputs[side])?);
        }
        if let Some((op @ (Mul | Div), side)) = self.map_of_scores(it, count) {
            let number = self.number(&it.inputs[1 - side]).filter(|number| number.is_normal())?;
            (scale, it) = (if op == Mul { number } else { number.recip() }, step_back(&it.inputs[side])?);
        }
        let (first, batch) = product(it)?;
        let fits = (batch, first.m, first.n, first.transpose_a) == (heads, m, keys, false);
        if !fits || m < FEWEST_QUERIES || [count, first.k, features].contains(&0) {
            return None;
        }
        let (mask, term) = mask.unzip();
        let mut inputs: SmallVec<_> = smallvec![it.inputs[0].clone(), it.inputs[1].clone(), last.inputs[1].clone()];
        for input in &mut inputs[..2] {
            if let Some((at, unscaled, factor)) = self.unscaled(input) {
                (*input, scale) = (unscaled.clone(), scale * factor);
                replaced.push(at);
            }
        }
        inputs.extend(term);
        let (depth, keys_transposed) = (first.k, !first.transpose_b);
        let geometry = Attention {
            heads,
            group: 1,
            queries: m,
            keys,
            depth,
            features,
            scale,
            mask,
            causal: false,
            keys_transposed,
            may_see_nothing: false,
            layout: HeadLayout::default(),
        };
        Some(Found { geometry, inputs, replaced })
    }

    /// The instruction that produces `value`, if that has `count` elements and one user, and runs at the same place as
    /// the last product.
    fn private_producer(&self, value: &Value, count: usize) -> Option<(usize, &Instruction)> {
        let id = value.as_static().filter(|val| val.count() == count && val.dtype.is_float())?.id as usize;
        let (at, instructions) = (self.producers[id]? as usize, &self.listing.instructions);
        (self.users[id].len() == 1 && instructions[at].place == instructions[self.position].place)
            .then(|| (at, &instructions[at]))
    }

    /// A binary function, and the side on which it takes the scores. Only a sum or a product may have them second.
    fn map_of_scores(&self, instruction: &Instruction, count: usize) -> Option<(ScalarOp, usize)> {
        let Primitive::Map(function) = instruction.primitive().filter(|_| instruction.inputs.len() == 2)? else {
            return None;
        };
        let sides = if matches!(function.op, Add | Mul) { 0..2 } else { 0..1 };
        sides
            .into_iter()
            .find(|&side| self.private_producer(&instruction.inputs[side], count).is_some())
            .map(|side| (function.op, side))
    }

    /// If `value` is another times a modest number: the position of that product, the other value, and the number.
    fn unscaled(&self, value: &Value) -> Option<(usize, &Value, f64)> {
        let (at, it) = self.private_producer(value, value.as_static()?.count())?;
        matches!(it.primitive()?, Primitive::Map(function) if function.op == Mul).then_some(())?;
        let (side, factor) = (0..2).find_map(|side| Some((side, self.number(&it.inputs[1 - side])?)))?;
        MODEST_FACTORS.contains(&factor.abs()).then_some((at, &it.inputs[side], factor))
    }

    fn number(&self, value: &Value) -> Option<f64> {
        let constant = self.listing.values[value.id()? as usize].plain_constant()?.clone();
        Some(Tensor::new(&[], constant).ok()?.to_vec::<f64>().ok()?[0])
    }
}

fn product(instruction: &Instruction) -> Option<(Product, usize)> {
    if let &Primitive::MatMul { product, batch, .. } = instruction.primitive()? { Some((product, batch)) } else { None }
}
