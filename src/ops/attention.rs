//! Scaled dot-product attention. Its inputs are queries, keys and values, and optionally a mask, a dropout rate and a seed.

use super::lowering::Call;
use super::{Family, Role};
use crate::ensure;
use crate::error::Result;
use crate::ir::{Attention, Function, HeadLayout, Mask, Primitive, ScalarOp, StaticTensor, Value};
use crate::tensor::shape::{self, spliced};
use crate::tensor::{DType, Shape, TensorType};

pub const OPS: Family = (
    Role::Pure,
    &[("attention", attention), ("attention_grad", attention_grad), ("attention_dropout", attention_dropout)],
);

struct Operands {
    /// `None` if a size is zero.
    geometry: Option<Attention>,
    dropout: bool,
    inputs: Vec<StaticTensor>,
    dtype: DType,
    /// The result and its statistics, in the type that they are computed in.
    outputs: [TensorType; 2],
}

fn operands(call: &mut Call) -> Result<Operands> {
    let (q, k, v) = (call.input(0)?, call.input(1)?, call.input(2)?);
    let (dtype, [q, k, v]) = call.floats([&q, &k, &v])?;
    let rank = q.rank();
    ensure!(
        rank >= 2 && k.rank() == rank && v.rank() == rank,
        Value,
        "queries, keys and values must have one rank, of 2 or more"
    );
    let (outer, tokens, last) = (rank.saturating_sub(3), rank - 2, rank - 1);
    let [heads, key_heads] = [&q, &k].map(|it| shape::len(&it.shape[outer..tokens]));
    ensure!(q.shape[..outer] == k.shape[..outer], Value, "queries and keys must have the same batch axes");
    ensure!(heads.is_multiple_of(key_heads), Value, "{key_heads} heads of keys do not divide {heads} heads of queries");
    ensure!(q.shape[last] == k.shape[last], Value, "queries and keys must have as many features");
    ensure!(k.shape[..last] == v.shape[..last], Value, "keys and values may differ only in their features");
    let (depth, keys, features) = (q.shape[last], k.shape[tokens], v.shape[last]);
    ensure!(depth > 0, Value, "queries must have a feature");
    let with_last = |size: usize| -> Shape { spliced(&q.shape, last..rank, &[size]) };
    let (mut inputs, mut mask) = (vec![q.clone(), k, v], None);
    if let Some(given) = call.optional(3)? {
        mask = Some(Mask::new(&given.shape, &with_last(keys), 1.0)?);
        inputs.push(additive(call, &given, q.dtype)?);
    }
    let dropout = call.optional(4)?.is_some();
    if dropout {
        inputs.extend(rate_and_seed(call, 4)?);
    }
    let (scale, causal) = (call.options.float("scale", (depth as f64).sqrt().recip())?, call.options.flag("causal"));
    let outputs = [features, 2].map(|size| TensorType::new(q.dtype, &with_last(size)));
    let geometry = (inputs[0].count() > 0 && inputs[2].count() > 0).then(|| Attention {
        heads: shape::len(&q.shape[..tokens]),
        group: heads / key_heads,
        queries: q.shape[tokens],
        keys,
        depth,
        features,
        scale,
        mask,
        causal,
        keys_transposed: false,
        may_see_nothing: true,
        layout: HeadLayout::default(),
    });
    Ok(Operands { geometry, dropout, inputs, dtype, outputs })
}

/// Turns a mask into a term of the scores. A boolean mask is true where a query may attend.
pub fn additive(call: &mut Call, mask: &StaticTensor, dtype: DType) -> Result<StaticTensor> {
    if mask.dtype != DType::Bool {
        ensure!(mask.dtype.is_float(), Value, "a mask must be boolean or floating-point, not {}", mask.dtype);
        return call.cast(mask, dtype);
    }
    let (seen, hidden) = (call.scalar(0.0, dtype)?, call.scalar(f64::NEG_INFINITY, dtype)?);
    call.map(Function::new(ScalarOp::Select, dtype), &[mask, &seen, &hidden])
}

fn rate_and_seed(call: &mut Call, first: usize) -> Result<[StaticTensor; 2]> {
    let (rate, seed) = (call.input(first)?, call.input(first + 1)?);
    ensure!(rate.count() == 1 && seed.count() == 1, Value, "the dropout rate and its seed must be scalars");
    Ok([call.cast(&rate, DType::F64)?, call.cast(&seed, DType::I64)?])
}

fn computed(
    call: &mut Call,
    name: &'static str,
    primitive: Option<Primitive>,
    inputs: &[StaticTensor],
    outputs: &[TensorType],
) -> Result<Vec<StaticTensor>> {
    match primitive {
        Some(primitive) => Ok(call.compute_all(name, primitive, &Vec::from_iter(inputs), outputs)?.into_vec()),
        None => outputs.iter().map(|output| call.filled(0.0, output.dtype, &output.shape)).collect(),
    }
}

/// Gives the result, and the statistics that its gradient needs.
fn attention(call: &mut Call) -> Result<Value> {
    let Operands { geometry, dropout, inputs, dtype, outputs } = operands(call)?;
    let primitive = geometry.map(|geometry| Primitive::Attention { geometry, dropout });
    let results = computed(call, "attention", primitive, &inputs, &outputs)?;
    Ok(Value::tuple([call.cast(&results[0], dtype)?, results[1].clone()]))
}

/// After attention's six inputs come its two outputs and the result's gradient.
fn attention_grad(call: &mut Call) -> Result<Value> {
    let Operands { geometry, dropout, mut inputs, dtype, outputs: [result, statistics] } = operands(call)?;
    for (position, like) in (6..).zip([&result, &statistics, &result]) {
        let given = call.input(position)?;
        ensure!(given.shape == like.shape, Value, "expected input {position} to have shape {:?}", like.shape);
        inputs.push(call.cast(&given, like.dtype)?);
    }
    let primitive = geometry.map(|geometry| Primitive::AttentionGradient { geometry, dropout });
    let grads = computed(call, "attention_grad", primitive, &inputs, &[0, 1, 2].map(|at| inputs[at].tensor_type()))?;
    Ok(Value::tuple(grads.iter().map(|grad| call.cast(grad, dtype)).collect::<Result<Vec<_>>>()?))
}

/// Inputs: weights, a rate and a seed. Output: the dropout mask that `attention` would apply to those weights.
fn attention_dropout(call: &mut Call) -> Result<Value> {
    let (weights, [rate, seed]) = (call.input(0)?, rate_and_seed(call, 1)?);
    ensure!(weights.rank() >= 2, Value, "weights must have rank 2 or more");
    let (dtype, [weights]) = call.floats([&weights])?;
    let factors =
        call.compute("attention_dropout", Primitive::AttentionDropout, &[&rate, &seed], weights.tensor_type())?;
    call.narrowed(&factors, dtype)
}
