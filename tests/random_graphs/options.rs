//! Values for the options of ops.

use std::sync::Arc;

use tensor_stream_core::ops::{Attribute, Attribute::*, Literal};

use crate::dice::Dice;

pub fn list(ints: impl IntoIterator<Item = i64>) -> Attribute {
    List(ints.into_iter().map(Int).collect())
}

pub fn plausible(dice: &mut Dice, name: &str) -> Attribute {
    let mut word = |words: &[&str]| Text(dice.pick(words).into());
    match name {
        "padding" => match word(&["SAME", "SAME", "VALID", "VALID", "listed"]) {
            Text(text) if text == "listed" => {
                list((0..8).map(|at| if (2..6).contains(&at) { dice.between(0, 2) } else { 0 }))
            }
            padding => padding,
        },
        "mode" => word(&["CONSTANT", "REFLECT", "SYMMETRIC"]),
        "data_format" => word(&["NHWC", "NCHW"]),
        "kind" => word(&["max", "min", "abs_max", "abs_min", "first", "last"]),
        "resample_method" => word(&["bilinear", "nearest_neighbor"]),
        "stream" => word(&["one", "other"]),
        "declared" => Text(dice.dtype().name().into()),
        "seed_words" => list([dice.between(0, 9)]),
        "strides" | "dilations" | "ksize" | "bins" => list([1, dice.between(1, 3), dice.between(1, 2), 1]),
        "num_partitions" | "range_max" => Int(dice.between(1, 4)),
        "samples" => Int(dice.between(0, 2)),
        "targets" | "columns" | "skips" => Int(dice.between(1, 3)),
        "bits" => Int(4),
        "block_size" => Int(8),
        "value" => {
            let (dtype, shape) = (dice.dtype(), dice.shape());
            Attribute::Literal(Arc::new(Literal::new(dice.tensor(dtype, &shape))))
        }
        "shape" => list(dice.shape().into_iter().map(|size| size as i64)),
        _ if dice.percent(40) => Nil,
        "out_type" | "data_type" | "dtype" | "output_type" | "index_dtype" => Text(dice.dtype().name().into()),
        "axis" | "dimension" => Int(dice.between(-2, 2)),
        "num" | "channels" => Int(dice.between(0, 4)),
        "new_shape" => list([dice.between(1, 9), dice.between(1, 9)]),
        "minval" | "mean" => Int(dice.between(-3, 0)),
        "maxval" | "stddev" | "epsilon" | "scale" => Float(dice.between(1, 8) as f64 / 2.0),
        _ => Bool(dice.percent(70)),
    }
}

/// One element of a list is spoilt, or else the whole value.
pub fn spoil(dice: &mut Dice, value: &mut Attribute) {
    match value {
        List(items) if !items.is_empty() && dice.percent(80) => {
            let at = dice.below(items.len());
            items[at] = Int(dice.odd_integer());
        }
        Int(int) if dice.percent(70) => *int = dice.odd_integer(),
        _ => {
            let (int, float, dtype) = (dice.odd_integer(), dice.odd_float(), dice.dtype().name().into());
            *value = dice.pick(&[Nil, Bool(true), Int(int), Float(float), Text(dtype), list([]), list([int; 4])]);
        }
    }
}

pub fn describe(options: &[(String, Attribute)]) -> String {
    fn brief(value: &Attribute) -> String {
        match value {
            List(items) => format!("[{}]", Vec::from_iter(items.iter().map(brief)).join(", ")),
            Variable(variable, declared) => format!("{} {declared:?}", variable.name()),
            Attribute::Literal(_) => "..".into(),
            other => format!("{other:?}"),
        }
    }
    Vec::from_iter(options.iter().map(|(name, value)| format!("{name}={}", brief(value)))).join(" ")
}
