//! The ops of object detectors, with ONNX's meanings.

use super::lowering::Call;
use super::window::pair;
use super::{Family, Role};
use crate::context::Context;
use crate::cpu::detection::roi_align::RoiAlign;
use crate::cpu::detection::suppression::{Limits, select};
use crate::error::Result;
use crate::ir::Value;
use crate::tensor::{Buffer, DType, TensorType, shape};
use crate::{bail, ensure, with_float};

pub const OPS: Family = (Role::Pure, &[("non_max_suppression", non_max_suppression), ("roi_align", roi_align)]);

fn optional_threshold(call: &mut Call, position: usize) -> Result<Option<f32>> {
    if call.optional(position)?.is_none() {
        return Ok(None);
    }
    match call.tensor(position)?.to_vec::<f32>()?[..] {
        [threshold] => Ok(Some(threshold)),
        ref numbers => bail!(Execution, "input {position} must be one number, not {}", numbers.len()),
    }
}

/// Inputs: boxes as pairs of corners, their scores for each class, and the most boxes for a class; then optionally
/// the thresholds of overlap and of score. Output: a row of `[image, class, box]` for each that is kept.
fn non_max_suppression(call: &mut Call) -> Result<Value> {
    call.only_when_running()?;
    let (boxes, scores) = (call.tensor(0)?, call.tensor(1)?);
    let &[batch, classes, count] = scores.shape() else {
        bail!(Execution, "the scores must be [batch, classes, boxes]")
    };
    ensure!(boxes.shape() == [batch, count, 4], Execution, "expected boxes of shape {:?}", [batch, count, 4]);
    let limits = Limits {
        most_boxes: usize::try_from(call.int(2)?).unwrap_or(0),
        overlap: optional_threshold(call, 3)?.unwrap_or(0.0),
        score: optional_threshold(call, 4)?,
    };
    ensure!((0.0..=1.0).contains(&limits.overlap), Execution, "the threshold of overlap must be from 0 to 1");

    let (corners, scores) = (boxes.to_vec::<f32>()?, scores.to_vec::<f32>()?);
    let mut selected = Vec::new();
    for (list, scores) in scores.chunks_exact(count.max(1)).enumerate() {
        let (image, class) = (list / classes, list % classes);
        let boxes = &corners.as_chunks().0[image * count..][..count];
        for position in select(boxes, scores, &limits, &call.context.workers)? {
            selected.extend([image, class, position]);
        }
    }
    Ok(call.sizes_constant(&[selected.len() / 3, 3], selected, DType::I64)?.into())
}

/// Inputs: NHWC images, regions as `[x1, y1, x2, y2]`, and the position of each region's image.
/// Output: `[regions, rows, columns, channels]`.
fn roi_align(call: &mut Call) -> Result<Value> {
    let (images, regions, owners) = (call.input(0)?, call.input(1)?, call.indices(2)?);
    let &[batch, height, width, channels] = &images.shape[..] else { bail!(Execution, "images must have rank 4") };
    let &[count, 4] = &regions.shape[..] else { bail!(Execution, "the regions must be rows of 4 coordinates") };
    ensure!(owners.shape[..] == [count], Execution, "expected a batch index for each of {count} regions");
    ensure!(height > 0 && width > 0, Execution, "the images have no pixels");
    let kernel = RoiAlign {
        images: [batch, height, width, channels],
        bins: pair(call.options, "bins")?,
        samples: call.options.count("samples")?,
        scale: call.options.float("scale", 1.0)?,
        half_pixel: call.options.flag("half_pixel"),
        takes_max: call.options.flag("takes_max"),
    };
    let (dtype, [images, regions]) = call.floats([&images, &regions])?;
    let shape = [count, kernel.bins[0], kernel.bins[1], channels];
    let cycles = kernel.cycles(shape::checked_len(&shape)?);
    let run = move |inputs: &[&Buffer], out: &mut Buffer, context: &Context| {
        with_float!(out.dtype(), T => {
            kernel.run::<T>(inputs[0].slice(), inputs[1].slice(), inputs[2].slice(), out.slice_mut(), &context.workers)
        })
    };
    let output = TensorType::new(images.dtype, &shape);
    let pooled = call.custom("roi_align", &[&images, &regions, &owners], output, cycles, run)?;
    call.narrowed(&pooled, dtype)
}
