//! A tensor of numbers or booleans as a nested list in YAML's flow style, which Ruby reads back exactly.

use std::io::Write;

use crate::error::Result;
use crate::tensor::{DType, Number, Tensor, memory};
use crate::{bail, with_number};

/// The length of "-2.2250738585072014e-308, ".
const LONGEST_ITEM: usize = 26;

pub fn text(tensor: &Tensor) -> Result<Vec<u8>> {
    let shape = tensor.shape();
    let (filled, is_empty) = (&shape[..shape.iter().take_while(|&&size| size > 0).count()], tensor.is_empty());
    // How many items each level of brackets holds, innermost first.
    let spans = Vec::from_iter(filled.iter().rev().scan(1usize, |span, &size| {
        *span = span.saturating_mul(size);
        Some(*span)
    }));
    let count = spans.last().copied().unwrap_or(1);
    let brackets: usize = spans.iter().map(|span| count / span).fold(0, usize::saturating_add);
    let mut text =
        memory::vec_with_capacity(count.saturating_mul(LONGEST_ITEM).saturating_add(brackets.saturating_mul(2)))?;
    let levels_starting_at = |position: usize| spans.iter().take_while(|&&span| position.is_multiple_of(span)).count();
    for position in 0..count {
        text.extend(std::iter::repeat_n(b'[', levels_starting_at(position)));
        if is_empty {
            text.extend(b"[]");
        } else {
            with_number!(tensor.dtype(), T => write_item(tensor.slice::<T>()[position], &mut text),
                else bail!(Value, "strings are not written as a list of numbers"));
        }
        text.extend(std::iter::repeat_n(b']', levels_starting_at(position + 1)));
        text.extend(if position + 1 < count { &b", "[..] } else { b"" });
    }
    Ok(text)
}

fn write_item<T: Number>(item: T, text: &mut Vec<u8>) {
    let written = match T::DTYPE {
        DType::Bool => write!(text, "{}", item.convert::<u8>() != 0),
        DType::U64 => write!(text, "{}", item.convert::<u64>()),
        dtype if dtype.is_float() => return write_float(item.convert(), text),
        _ => write!(text, "{}", item.convert::<i64>()),
    };
    written.expect("a Vec takes all that it is given");
}

/// The shortest digits that give the same double, with the point and the exponent's sign that YAML 1.1 demands.
pub fn write_float(float: f64, text: &mut Vec<u8>) {
    match float {
        f64::INFINITY => return text.extend(b".inf"),
        f64::NEG_INFINITY => return text.extend(b"-.inf"),
        _ if float.is_nan() => return text.extend(b".nan"),
        _ => {}
    }
    let start = text.len();
    // This is several times as quick as the standard library's formatting.
    serde_json::to_writer(&mut *text, &float).expect("a Vec takes all that it is given");
    let Some(exponent) = text[start..].iter().position(|&byte| byte == b'e').map(|at| start + at) else { return };
    if text[exponent + 1].is_ascii_digit() {
        text.insert(exponent + 1, b'+');
    }
    if !text[start..exponent].contains(&b'.') {
        text.splice(exponent..exponent, *b".0");
    }
}
