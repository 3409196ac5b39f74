//! Lets a primitive absorb the elementwise instruction that follows it.
//!
//! A product or a convolution applies a scale, a bias and a cheap activation while its results are at hand, and one of
//! integers turns them into floats before that, and perhaps into bytes after. A scatter adds straight into the sum that it is a term of, so the
//! gradient of `x[i]` in a loop costs a row per iteration, not all of `x`.

use super::patterns::{Replacement, Search, in_either_order, replace_all};
use crate::builder::ValueInfo;
use crate::ir::{
    Access, Action, Activation, Epilogue, Function, Instruction, Phase, Primitive, Quantization, QuantizedProduct,
    ScalarOp, StaticTensor, Value,
};
use crate::plan::Listing;
use crate::tensor::DType;

/// How a primitive changes when it absorbs its user.
struct Absorption {
    name: &'static str,
    primitive: Primitive,
    input: Option<StaticTensor>,
}

pub fn absorb(listing: &mut Listing) {
    let users = listing.users();
    let Listing { instructions, values, .. } = listing;
    let mut absorbed = vec![false; instructions.len()];
    for position in 0..instructions.len() {
        let [result] = &instructions[position].outputs[..] else { continue };
        let Some(&[next]) = result.id().map(|id| &users[id as usize][..]) else { continue };
        let is_spare = |val: &StaticTensor| users[val.id as usize].len() == 1;
        let Some(change) = absorption(&instructions[position], &instructions[next as usize], values, is_spare) else {
            continue;
        };
        // The primitive moves to its user's position, where the other operand is available. The loop meets it again
        // there.
        instructions.swap(position, next as usize);
        absorbed[position] = true;
        let outputs = instructions[position].outputs.clone();
        let it = &mut instructions[next as usize];
        (it.action, it.outputs) = (Action::Compute(change.primitive), outputs);
        it.note_fused(change.name);
        it.inputs.extend(change.input.map(Into::into));
    }
    listing.remove(&absorbed);
}

/// A dynamically quantized product is scaled by its input's scale times its weights' scales. It can multiply those itself.
pub fn absorb_factors(listing: &mut Listing) -> bool {
    const SCALE: usize = 4;
    let is_quantized = |it: &Instruction| matches!(it.primitive(), Some(Primitive::QuantizedMatMul(_)));
    let with_factor = |search: &Search, it: &Instruction| {
        let &Primitive::QuantizedMatMul(product) = it.primitive()? else { return None };
        let mut inputs = Vec::from_iter(it.inputs.iter().filter_map(Value::as_static).cloned());
        let scale = inputs.get(SCALE).filter(|_| product.epilogue.is_some_and(|epilogue| epilogue.scale))?;
        let (factor, scales) = in_either_order(search.operands_of(scale, ScalarOp::Mul)?, |factor, scales| {
            (factor.count() == 1 && scales.count() == scale.count()).then_some((factor, scales))
        })?;
        inputs[SCALE] = scales.clone();
        inputs.push(factor.clone());
        let primitive = Primitive::QuantizedMatMul(QuantizedProduct { has_factor: true, ..product });
        Some(Replacement { name: it.name, primitive, inputs })
    };
    listing.instructions.iter().any(is_quantized) && replace_all(listing, with_factor)
}

fn absorption(
    producer: &Instruction,
    user: &Instruction,
    values: &[ValueInfo],
    is_spare: impl Fn(&StaticTensor) -> bool,
) -> Option<Absorption> {
    let Primitive::Map(function) = user.primitive()? else { return None };
    if let Some(&Primitive::QuantizedMatMul(it @ QuantizedProduct { epilogue: None, .. })) = producer.primitive() {
        let primitive = Primitive::QuantizedMatMul(QuantizedProduct { epilogue: Some(Epilogue::default()), ..it });
        let converts = *function == Function::cast(DType::I32, DType::F32) && user.place == producer.place;
        return converts.then_some(Absorption { name: "cast", primitive, input: None });
    }
    if function.op == ScalarOp::Quantize {
        return with_requantization(producer, user, values);
    }
    let [a, b] = &user.inputs[..] else { return with_activation(producer, user, *function) };
    let (result, output) = (producer.outputs[0].as_static()?, user.outputs[0].as_static()?);
    let other = if a.as_static()?.id == result.id { b } else { a }.as_static()?;
    if output.count() != result.count() || user.place != producer.place {
        return None;
    }
    let (info, access) = (&values[other.id as usize], Access::new(&other.shape, &output.shape).ok()?);
    let mut primitive = producer.primitive()?.clone();
    let (name, input) = match (&mut primitive, function.op) {
        (Primitive::Scatter { accumulates: accumulates @ false, .. }, ScalarOp::Add) if !function.checked => {
            // The sum is overwritten in place. That is unsafe for a loop variable in the condition, which is still
            // needed if the loop ends.
            let ours = info.constant.is_none()
                && info.level == user.place.level
                && (user.place.phase == Phase::Body || info.producer.is_some());
            *accumulates = true;
            (ours && access == Access::Whole && is_spare(other)).then(|| ("add", Some(other.clone())))?
        }
        (linear, op) => {
            let takes_one_scale = matches!(linear, Primitive::QuantizedMatMul(_)) && other.count() == 1;
            let (epilogue, columns) = epilogue_of(linear).filter(|_| result.dtype.is_float())?;
            let is_row = other.count() == columns && !matches!(access, Access::Strided { .. });
            match op {
                ScalarOp::Mul if (is_row || takes_one_scale) && *epilogue == Epilogue::default() => {
                    epilogue.scale = true;
                    ("scale", Some(other.clone()))
                }
                ScalarOp::Add if is_row && !epilogue.bias && epilogue.activation.is_none() => {
                    epilogue.bias = true;
                    ("bias", Some(other.clone()))
                }
                ScalarOp::Max if info.is_zero() && epilogue.activation.is_none() => {
                    epilogue.activation = Some(Activation::Relu);
                    ("relu", None)
                }
                _ => return None,
            }
        }
    };
    Some(Absorption { name, primitive, input })
}

/// A product of integers whose floats are only quantized again never stores them.
fn with_requantization(producer: &Instruction, user: &Instruction, values: &[ValueInfo]) -> Option<Absorption> {
    let &Primitive::QuantizedMatMul(it) = producer.primitive()? else { return None };
    let number = |position: usize| match values[user.inputs[position].id()? as usize].plain_constant()?.slice() {
        &[number] => Some(number),
        _ => None,
    };
    let requantization = Some(Quantization::of(user.outputs[0].as_static()?.dtype, number(1)?, number(2)?));
    let primitive = Primitive::QuantizedMatMul(QuantizedProduct { requantization, ..it });
    (user.place == producer.place).then_some(Absorption { name: user.name, primitive, input: None })
}

/// For the activations that are one function of one operand. Products of integers take none of them.
fn with_activation(producer: &Instruction, user: &Instruction, function: Function) -> Option<Absorption> {
    let activation = match function.op {
        ScalarOp::Relu6 => Activation::Relu6,
        ScalarOp::HardSwish => Activation::HardSwish,
        ScalarOp::Gelu if matches!(producer.primitive()?, Primitive::MatMul { .. } | Primitive::BlockMatMul(_)) => {
            Activation::Gelu
        }
        _ => return None,
    };
    let (result, output) = (producer.outputs[0].as_static()?, user.outputs[0].as_static()?);
    let fits = result.dtype.is_float() && output.count() == result.count() && user.place == producer.place;
    let mut primitive = producer.primitive().filter(|it| fits && !matches!(it, Primitive::QuantizedMatMul(_)))?.clone();
    let (epilogue, _) = epilogue_of(&mut primitive).filter(|(epilogue, _)| epilogue.activation.is_none())?;
    epilogue.activation = Some(activation);
    Some(Absorption { name: user.name, primitive, input: None })
}

/// A primitive's epilogue, and the length of a row of its result.
fn epilogue_of(primitive: &mut Primitive) -> Option<(&mut Epilogue, usize)> {
    match primitive {
        Primitive::MatMul { product, epilogue, .. } => Some((epilogue, product.n)),
        Primitive::Convolution { geometry, epilogue } => Some((epilogue, geometry.output_channels())),
        Primitive::QuantizedMatMul(it) => Some((it.epilogue.as_mut()?, it.product.n)),
        Primitive::BlockMatMul(it) => Some((&mut it.epilogue, it.n)),
        _ => None,
    }
}
