//! The options that convolutions and pools share.

use super::lowering::{Attribute, Options};
use crate::error::Result;
use crate::ir::geometry::{Span, Window};
use crate::tensor::{Shape, shape};
use crate::{bail, ensure};

/// Keeps every product of a size, a stride and a dilation from overflowing.
const LARGEST: i64 = i32::MAX as i64;

/// A height and a width, given as one number, two, or four with ones for the batch and the channels.
pub fn pair(options: &Options, name: &str) -> Result<[usize; 2]> {
    let listed = options.ints(name)?.unwrap_or_else(|| vec![1]);
    let pair = match listed[..] {
        [both] => [both, both],
        [rows, columns] | [1, rows, columns, 1] => [rows, columns],
        _ => bail!(Value, "{name} must be [1, rows, columns, 1], not {listed:?}"),
    };
    ensure!(pair.iter().all(|size| (1..=LARGEST).contains(size)), Value, "{name} must be positive, not {listed:?}");
    Ok(pair.map(|size| size as usize))
}

pub fn window(options: &Options, image: &[usize], size: [usize; 2]) -> Result<Window> {
    let &[batch, height, width, channels] = image else { bail!(Value, "images must have rank 4, not shape {image:?}") };
    ensure!(options.text("data_format").is_none_or(|format| format == "NHWC"), Value, "data_format must be NHWC");
    ensure!(size.iter().all(|&size| (1..=LARGEST as usize).contains(&size)), Value, "the window cannot be {size:?}");
    let (strides, dilations) = (pair(options, "strides")?, pair(options, "dilations")?);
    let span = |axis: usize, input: usize| {
        let (size, stride, dilation) = (size[axis], strides[axis], dilations[axis]);
        let reach = (size - 1) * dilation + 1;
        let (pad_before, pad_after) = padding(options, axis, input, reach, stride)?;
        let padded = input + pad_before + pad_after;
        let overhang = if options.flag("ceil_mode") { stride - 1 } else { 0 };
        let fits = padded + overhang + 1 >= reach || input == 0;
        ensure!(fits, Value, "a window of {reach} does not fit an axis of {padded}");
        let mut output = (padded + overhang).checked_sub(reach).map_or(0, |room| room / stride + 1);
        // With `ceil_mode` the last window may overhang the input, but it must not start in the padding.
        if overhang > 0 && output > 0 && (output - 1) * stride >= input + pad_before {
            output -= 1;
        }
        Ok(Span { input, output, size, stride, dilation, pad_before })
    };
    Ok(Window { batch, rows: span(0, height)?, columns: span(1, width)?, channels })
}

fn padding(options: &Options, axis: usize, input: usize, reach: usize, stride: usize) -> Result<(usize, usize)> {
    if let Some(Attribute::List(_)) = options.get("padding")
        && let Some(amounts @ [0, 0, _, _, _, _, 0, 0]) = options.ints("padding")?.as_deref()
        && amounts.iter().all(|amount| (0..=LARGEST).contains(amount))
    {
        return Ok((amounts[2 + 2 * axis] as usize, amounts[3 + 2 * axis] as usize));
    }
    match options.text("padding") {
        Some("VALID") => Ok((0, 0)),
        Some("SAME" | "SAME_LOWER") if input == 0 => Ok((0, 0)),
        Some(same @ ("SAME" | "SAME_LOWER")) => {
            let total = ((input.div_ceil(stride) - 1) * stride + reach).saturating_sub(input);
            let before = if same == "SAME" { total / 2 } else { total.div_ceil(2) };
            Ok((before, total - before))
        }
        _ => bail!(Value, "padding must be SAME, VALID or [[0, 0], [top, bottom], [left, right], [0, 0]]"),
    }
}

pub fn output_shape(window: &Window, channels: usize) -> Result<Shape> {
    let shape = Shape::from([window.batch, window.rows.output, window.columns.output, channels]);
    shape::checked_len(&shape)?;
    Ok(shape)
}
