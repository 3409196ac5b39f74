//! EXIF orientation: how a camera's stored pixels must be turned or mirrored to stand upright.

use std::io::Cursor;

use exif::{In, Reader, Tag};

use super::dimensions;
use crate::error::Result;
use crate::tensor::Tensor;

/// How the upright image's axes run through the stored one.
struct Orientation {
    swaps_axes: bool,
    from_bottom: bool,
    from_right: bool,
}

impl Orientation {
    /// `None` if the image is upright. As in browsers, so is one whose metadata cannot be read.
    fn of(file: &[u8]) -> Option<Self> {
        let metadata = Reader::new().continue_on_error(true).read_from_container(&mut Cursor::new(file));
        let metadata = metadata.or_else(|error| error.distill_partial_result(drop)).ok()?;
        let code = metadata.get_field(Tag::Orientation, In::PRIMARY)?.value.get_uint(0)?;
        (2..=8).contains(&code).then_some(Self {
            swaps_axes: code >= 5,
            from_bottom: matches!(code, 3 | 4 | 6 | 7),
            from_right: matches!(code, 2 | 3 | 7 | 8),
        })
    }
}

/// The pixels that were decoded from `file`, as a viewer shows them.
pub fn upright(stored: Tensor, file: &[u8]) -> Result<Tensor> {
    let Some(Orientation { swaps_axes, from_bottom, from_right }) = Orientation::of(file) else { return Ok(stored) };
    let [height, width, channels] = dimensions(&stored)?;
    let (rows, columns) = if swaps_axes { (width, height) } else { (height, width) };
    let pixel_bytes = channels * stored.dtype().width();
    let mut image = Tensor::for_overwrite(stored.dtype(), &[rows, columns, channels])?;
    for (row, line) in image.buffer_mut()?.bytes_mut().chunks_exact_mut(columns * pixel_bytes).enumerate() {
        for (column, pixel) in line.chunks_exact_mut(pixel_bytes).enumerate() {
            let (down, across) = if swaps_axes { (column, row) } else { (row, column) };
            let down = if from_bottom { height - 1 - down } else { down };
            let across = if from_right { width - 1 - across } else { across };
            pixel.copy_from_slice(&stored.buffer().bytes()[(down * width + across) * pixel_bytes..][..pixel_bytes]);
        }
    }
    Ok(image)
}
