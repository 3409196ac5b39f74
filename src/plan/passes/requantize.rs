//! Joins the steps from bytes to floats and back around a sum, a depthwise convolution or a max pool, as a statically
//! quantized model has them. Results keep their bits.

use super::patterns::{Replacement, Search, in_either_order, operands, replace_all};
use crate::ir::{
    Function, Instruction, Pooling, Primitive, Quantization, QuantizedDepthwise, QuantizedSum, ScalarOp, StaticTensor,
    Value,
};
use crate::plan::Listing;
use crate::tensor::DType;

pub fn join_requantizations(listing: &mut Listing) -> bool {
    listing.instructions.iter().any(|it| resulting_bytes(it).is_some()) && replace_all(listing, recognise)
}

/// The result of an elementwise function from float32 to bytes, unless it is empty.
fn resulting_bytes(instruction: &Instruction) -> Option<&StaticTensor> {
    let Primitive::Map(Function { operand: DType::F32, result: DType::I8 | DType::U8, .. }) =
        instruction.primitive()?
    else {
        return None;
    };
    instruction.outputs[0].as_static().filter(|bytes| bytes.count() > 0)
}

fn recognise(search: &Search, instruction: &Instruction) -> Option<Replacement> {
    let dtype = resulting_bytes(instruction)?.dtype;
    if let Some([floats]) = operands(instruction, ScalarOp::Cast) {
        return max_pool(search, floats, dtype);
    }
    let [floats, scale, zero] = operands(instruction, ScalarOp::Quantize)?;
    let output = Quantization::of(dtype, search.number(scale)?, search.number(zero)?);
    depthwise(search, floats, output).or_else(|| sum(search, floats, output))
}

fn max_pool(search: &Search, floats: &StaticTensor, dtype: DType) -> Option<Replacement> {
    let pool = search.producer(floats)?;
    let primitive = pool.primitive().filter(|it| matches!(it, Primitive::Pool { pooling: Pooling::Max, .. }))?.clone();
    let cast = search.producer(pool.inputs[0].as_static()?)?;
    let images = cast.inputs.first()?.as_static()?;
    let widens_bytes = cast.primitive() == Some(&Primitive::Map(Function::cast(dtype, DType::F32)));
    widens_bytes.then(|| Replacement { name: pool.name, primitive, inputs: vec![images.clone()] })
}

fn depthwise(search: &Search, floats: &StaticTensor, output: Quantization) -> Option<Replacement> {
    let convolution = search.private_producer(floats)?;
    let &Primitive::Convolution { geometry, epilogue } = convolution.primitive()? else { return None };
    let mut inputs = Vec::from_iter(convolution.inputs.iter().filter_map(Value::as_static).cloned());
    let (images, input) = dequantized(search, &inputs[0])?;
    inputs[0] = images.clone();

    let primitive =
        Primitive::QuantizedDepthwise(QuantizedDepthwise { window: geometry.window, epilogue, input, output });
    let suits = geometry.depthwise && geometry.filters == 1 && images.count() > 0 && geometry.window.taps() > 0;
    suits.then_some(Replacement { name: "quantized_depthwise_conv2d", primitive, inputs })
}

fn sum(search: &Search, floats: &StaticTensor, output: Quantization) -> Option<Replacement> {
    let before_relu = search
        .operands_of(floats, ScalarOp::Max)
        .and_then(|operands| in_either_order(operands, |total, floor| (search.number(floor)? == 0.0).then_some(total)));
    let [a, b] = search.operands_of(before_relu.unwrap_or(floats), ScalarOp::Add)?;
    let ((a, first), (b, second)) = (dequantized(search, a)?, dequantized(search, b)?);

    let primitive =
        Primitive::QuantizedSum(QuantizedSum { terms: [first, second], relu: before_relu.is_some(), output });
    let is_broadcast = a.count() != floats.count() || b.count() != floats.count();
    (!is_broadcast).then(|| Replacement { name: "quantized_add", primitive, inputs: vec![a.clone(), b.clone()] })
}

/// The bytes that these floats are made of, if they have one constant scale and zero point.
fn dequantized<'a>(search: &Search<'a>, floats: &StaticTensor) -> Option<(&'a StaticTensor, Quantization)> {
    let producer = search.producer(floats)?;
    let (Primitive::Map(function), [bytes, scale, zero]) = (producer.primitive()?, &producer.inputs[..]) else {
        return None;
    };
    let bytes = bytes.as_static().filter(|_| function.op == ScalarOp::Dequantize)?;
    let scale = search.number(scale.as_static()?)?;
    let zero = search.number(zero.as_static()?)?;
    Some((bytes, Quantization::of(bytes.dtype, scale, zero)))
}
