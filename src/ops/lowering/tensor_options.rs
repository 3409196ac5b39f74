//! Options that were given as tensors, such as an axis or a deviation. They arrive as a node's last inputs.

use super::{Attribute, Attributes};
use crate::builder::Builder;
use crate::error::Result;
use crate::ir::Value;
use crate::tensor::{DType, Tensor};
use crate::{bail, ensure, error};

/// The op's own inputs, and its options if any were tensors. While a value is unknown this fails, and the op runs later.
pub fn settle<'a>(
    builder: &Builder,
    inputs: &'a [Value],
    attributes: &Attributes,
) -> Result<(&'a [Value], Option<Attributes>)> {
    let Some(Attribute::List(names)) = attributes.options().get("tensor_options") else { return Ok((inputs, None)) };
    ensure!(names.len() <= inputs.len(), Value, "an option has no input");
    let (own, values) = inputs.split_at(inputs.len() - names.len());
    let mut settled = attributes.clone();
    for (name, value) in names.iter().zip(values) {
        let Attribute::Text(name) = name else { bail!(Value, "an option has no name") };
        ensure!(!matches!(value, Value::Nil | Value::Tuple(_)), Value, "{name} has no value");
        let known = value.as_static().and_then(|val| builder.known(val));
        settled
            .0
            .push((name.clone(), attribute(&known.ok_or_else(|| error!(DependsOnData, "{name} depends on data"))?)?));
    }
    Ok((own, Some(settled)))
}

fn attribute(tensor: &Tensor) -> Result<Attribute> {
    let mut items: Vec<Attribute> = match tensor.dtype() {
        DType::Bool => tensor.slice::<u8>().iter().map(|&flag| Attribute::Bool(flag != 0)).collect(),
        dtype if dtype.is_float() => tensor.to_vec()?.into_iter().map(Attribute::Float).collect(),
        _ => tensor.to_vec()?.into_iter().map(Attribute::Int).collect(),
    };
    Ok(if tensor.shape().is_empty() { items.remove(0) } else { Attribute::List(items) })
}
