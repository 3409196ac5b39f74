//! Strings: comparing and choosing them, and casts to and from numbers.

use super::lowering::Call;
use crate::error;
use crate::error::Result;
use crate::ir::StaticTensor;
use crate::tensor::{DType, Tensor, TensorType, Text, integers, shape};

pub fn compare(call: &mut Call, a: &StaticTensor, b: &StaticTensor, equal: bool) -> Result<StaticTensor> {
    let shape = shape::broadcast(&a.shape, &b.shape)?;
    let (a, b) = (call.broadcast(a, &shape)?, call.broadcast(b, &shape)?);
    call.custom("equal", &[&a, &b], TensorType::new(DType::Bool, &shape), a.count() * 20, move |inputs, output, _| {
        let pairs = inputs[0].slice::<Text>().iter().zip(inputs[1].slice::<Text>());
        output
            .bytes_mut()
            .iter_mut()
            .zip(pairs)
            .for_each(|(out, (a, b))| *out = ((a.bytes == b.bytes) == equal).into());
        Ok(())
    })
}

pub fn select(call: &mut Call, [condition, a, b]: [&StaticTensor; 3]) -> Result<StaticTensor> {
    let shape = shape::broadcast(&shape::broadcast(&condition.shape, &a.shape)?, &b.shape)?;
    let (condition, a, b) =
        (call.broadcast(condition, &shape)?, call.broadcast(a, &shape)?, call.broadcast(b, &shape)?);
    call.custom("where", &[&condition, &a, &b], a.tensor_type(), a.count() * 20, |inputs, output, _| {
        for (at, out) in output.slice_mut::<Text>().iter_mut().enumerate() {
            out.clone_from(&inputs[if inputs[0].bytes()[at] != 0 { 1 } else { 2 }].slice::<Text>()[at]);
        }
        Ok(())
    })
}

/// One of the two types is a string. Integers that `dtype` cannot hold come in a wider type.
pub fn convert(tensor: &Tensor, dtype: DType) -> Result<Tensor> {
    if dtype == DType::Text {
        let texts: Vec<Text> =
            spell(tensor)?.iter().map(|it| Text { bytes: it.as_bytes().into(), encoding: Text::UTF_8 }).collect();
        Tensor::from_slice(tensor.shape(), &texts)
    } else if dtype.is_integer() {
        let whole_part =
            |text: &str| text.parse::<f64>().ok().filter(|float| !float.is_nan()).map(|float| float as i128);
        let integers = read(tensor, |text| text.parse().ok().or_else(|| whole_part(text)))?;
        Tensor::from_integers(tensor.shape(), &integers, dtype)?.ok_or_else(|| integers::overflow("cast"))
    } else {
        Tensor::from_slice::<f64>(tensor.shape(), &read(tensor, |text| text.parse().ok())?)?.cast(dtype)
    }
}

fn read<T>(tensor: &Tensor, parse: impl Fn(&str) -> Option<T>) -> Result<Vec<T>> {
    let texts = tensor.slice::<Text>().iter().map(|text| String::from_utf8_lossy(&text.bytes));
    texts.map(|text| parse(text.trim()).ok_or_else(|| error!(Execution, "{text:?} is not a number"))).collect()
}

fn spell(tensor: &Tensor) -> Result<Vec<String>> {
    Ok(match tensor.dtype() {
        DType::Bool => tensor.slice::<u8>().iter().map(|&flag| (flag != 0).to_string()).collect(),
        DType::U64 => tensor.slice::<u64>().iter().map(u64::to_string).collect(),
        DType::F64 => tensor.slice::<f64>().iter().map(|x| as_ruby(format!("{x:?}"))).collect(),
        DType::F16 | DType::F32 => tensor.to_vec::<f32>()?.iter().map(|x| as_ruby(format!("{x:?}"))).collect(),
        _ => tensor.to_vec::<i64>()?.iter().map(i64::to_string).collect(),
    })
}

/// Rust and Ruby choose the same digits for a float, but spell exponents and infinity differently.
fn as_ruby(float: String) -> String {
    let Some((digits, exponent)) = float.split_once('e') else { return float.replace("inf", "Infinity") };
    let point = if digits.contains('.') { "" } else { ".0" };
    format!("{digits}{point}e{:+03}", exponent.parse::<i32>().unwrap_or_default())
}
