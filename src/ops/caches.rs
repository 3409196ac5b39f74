//! A decoder's caches of keys and values. They are [positions, batch, heads, width], so they grow at their end.

use super::attention::additive;
use super::lowering::Call;
use super::{Family, Role};
use crate::error::Result;
use crate::ir::{Attention, Cache, HeadLayout, Mask, Primitive, StaticTensor, Value};
use crate::tensor::{DType, TensorType};
use crate::{ensure, error};

pub const OPS: Family = (Role::Pure, &[("cache_append", cache_append), ("cached_attention", cached_attention)]);

/// Inputs: the cache, the new positions, optionally where those start in each row of the batch, and optionally the
/// least length of the result, which is then no shorter than the cache either.
fn cache_append(call: &mut Call) -> Result<Value> {
    let (past, new) = (call.input(0)?, call.input(1)?);
    let ([length, ..], [count, batch, heads, width]) = (sizes(&past)?, sizes(&new)?);
    ensure!(
        past.dtype == new.dtype && new.dtype.is_float(),
        Value,
        "a cache of {} cannot take {}",
        past.dtype,
        new.dtype
    );
    let agrees = length == 0 || past.shape[1..] == new.shape[1..];
    ensure!(agrees, Value, "a cache of shape {:?} cannot take positions of shape {:?}", past.shape, new.shape);
    let starts = starts(call, 2, batch)?;
    let total = match call.optional(3)? {
        Some(_) => call.count(3)?.max(length),
        None => length.saturating_add(count),
    };
    let inputs = Vec::from_iter([&past, &new].into_iter().chain(&starts));
    let output = TensorType::new(new.dtype, &[total, batch, heads, width]);
    Ok(call.compute("cache_append", Primitive::Append, &inputs, output)?.into())
}

/// Inputs: queries of [batch, heads, positions, width], the two caches, and optionally a mask and the position of the
/// first query in each row of the batch. With `strict`, a query that sees no key gives NaN and not zeros. With
/// `mask_prefix`, the mask may go on beyond the last key.
fn cached_attention(call: &mut Call) -> Result<Value> {
    let (given, k, v) = (call.input(0)?, call.input(1)?, call.input(2)?);
    let ([batch, heads, queries, depth], [keys, _, key_heads, _]) = (sizes(&given)?, sizes(&k)?);
    let features = sizes(&v)?[3];
    ensure!(k.shape[..3] == v.shape[..3], Value, "keys and values may differ only in their features");
    ensure!(k.shape[1] == batch, Value, "queries and keys must have the same batch");
    ensure!(k.shape[3] == depth && depth > 0, Value, "queries and keys must have as many features, and at least one");
    ensure!(heads.is_multiple_of(key_heads), Value, "{key_heads} heads of keys do not divide {heads} heads of queries");

    let (dtype, [q]) = call.floats([&given])?;
    let stays_narrow = q.dtype == DType::F32 && k.dtype == DType::F16 && v.dtype == DType::F16;
    let stored = if stays_narrow { DType::F16 } else { q.dtype };
    let mut inputs = vec![q.clone(), call.cast(&k, stored)?, call.cast(&v, stored)?];
    let (mut mask, is_mask_cut) = (None, call.options.flag("mask_prefix"));
    if let Some(given) = call.optional(3)? {
        let width = given.shape.last().filter(|_| is_mask_cut).map_or(keys, |&width| width.max(keys));
        mask = Some(Mask::new(&given.shape, &[batch, heads, queries, width], 1.0)?);
        inputs.push(additive(call, &given, q.dtype)?);
    }
    let starts = starts(call, 4, batch)?;
    let window = call.options.get("window").map(|_| call.options.count("window")).transpose()?;
    let cache = Cache { batch, has_starts: starts.is_some(), window };
    inputs.extend(starts);

    let scale = call.options.float("scale", (depth as f64).sqrt().recip())?;
    let (causal, may_see_nothing) = (call.options.flag("causal"), !call.options.flag("strict"));
    let output = TensorType::new(q.dtype, &[batch, heads, queries, features]);
    if q.count() == 0 || v.count() == 0 {
        return Ok(call.filled(0.0, dtype, &output.shape)?.into());
    }
    let geometry = Attention {
        layout: HeadLayout::default(),
        heads: batch * heads,
        group: heads / key_heads,
        queries,
        keys,
        depth,
        features,
        scale,
        mask,
        causal,
        keys_transposed: false,
        may_see_nothing,
    };
    let primitive = Primitive::CachedAttention { geometry, cache };
    let result = call.compute("cached_attention", primitive, &Vec::from_iter(&inputs), output)?;
    call.narrowed(&result, dtype)
}

fn sizes(x: &StaticTensor) -> Result<[usize; 4]> {
    x.shape[..].try_into().map_err(|_| error!(Value, "expected rank 4, not shape {:?}", x.shape))
}

fn starts(call: &mut Call, position: usize, batch: usize) -> Result<Option<StaticTensor>> {
    let Some(given) = call.optional(position)? else { return Ok(None) };
    ensure!(given.count() == batch, Value, "a batch of {batch} needs as many starts, not {}", given.count());
    call.indices(position).map(Some)
}
