//! PNG and JPEG. An image is a uint8 or uint16 tensor of shape [height, width, channels].

mod jpeg;
mod jpeg_outline;
mod orientation;
mod png;
mod resize;

pub use self::jpeg::decode_jpeg;
pub use self::png::{decode_png, encode_png};
pub use self::resize::{Resample, resize};

use crate::error::Result;
use crate::tensor::{DType, Tensor};
use crate::{bail, ensure};

/// The options that a decoder is called with.
#[derive(Clone, Copy)]
pub struct Wanted {
    /// 0 leaves the choice to the decoder.
    pub channels: usize,
    /// Whether 16-bit samples are kept whole.
    pub deep: bool,
}

/// A PNG or a JPEG, turned upright, and by default with the file's own channels. A deep image always spans 16 bits.
pub fn decode(bytes: &[u8], wanted: Wanted) -> Result<Tensor> {
    let image = match bytes {
        [0x89, b'P', b'N', b'G', ..] => png::decode(bytes, wanted, png::Colors::TensorFlow)?,
        [0xff, 0xd8, ..] => jpeg::decode(bytes, wanted.channels)?,
        _ => bail!(Execution, "unsupported image: it is neither a PNG nor a JPEG"),
    };
    let image = orientation::upright(image, bytes)?;
    if !wanted.deep || image.dtype() == DType::U16 {
        return Ok(image);
    }
    let mut deep = image.cast(DType::U16)?;
    deep.buffer_mut()?.slice_mut::<u16>().iter_mut().for_each(|sample| *sample *= 257);
    Ok(deep)
}

fn dimensions(image: &Tensor) -> Result<[usize; 3]> {
    match *image.shape() {
        [height, width, channels] if !image.is_empty() => Ok([height, width, channels]),
        _ => bail!(Execution, "an image is [height, width, channels] and not empty, not {}", image.tensor_type()),
    }
}

/// Refuses a header that claims more pixels than the format's best compression could fit in the file.
fn check_claim(height: usize, width: usize, file: &[u8], most_pixels_per_byte: u128) -> Result<()> {
    let (bytes, backed) = (file.len(), file.len() as u128 * most_pixels_per_byte);
    ensure!(
        height as u128 * width as u128 <= backed,
        Limit,
        "an image of {bytes} bytes claims {width}x{height} pixels"
    );
    Ok(())
}
