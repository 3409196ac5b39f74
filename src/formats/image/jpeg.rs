//! JPEG.

use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::{Wanted, check_claim};
use crate::error::Result;
use crate::tensor::{DType, Tensor, memory};
use crate::{ensure, error};

/// A block of 8x8 pixels takes at least a bit.
const MOST_PIXELS_PER_BYTE: u128 = 64 * 8;

/// `channels` is 1 (gray), or 3 or 0 (RGB), whatever the file holds.
pub fn decode_jpeg(bytes: &[u8], wanted: Wanted) -> Result<Tensor> {
    decode(bytes, if wanted.channels == 0 { 3 } else { wanted.channels })
}

/// With 0 channels, a gray file gives one and any other three.
pub fn decode(bytes: &[u8], channels: usize) -> Result<Tensor> {
    ensure!(matches!(channels, 0 | 1 | 3), Execution, "a JPEG decodes to 1 or 3 channels, not {channels}");
    // Unless it is strict, the decoder paints the rest of a damaged image gray.
    let options = DecoderOptions::default().set_strict_mode(true);
    let options = options.set_max_width(u16::MAX.into()).set_max_height(u16::MAX.into());
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);

    let damaged = |cause: DecodeErrors| error!(Execution, "damaged JPEG: {}", cause.to_string().trim());
    decoder.decode_headers().map_err(damaged)?;
    let header = decoder.info().expect("the headers are decoded");
    let (height, width) = (usize::from(header.height), usize::from(header.width));
    check_claim(height, width, bytes, MOST_PIXELS_PER_BYTE)?;
    if header.sof.is_progressive() {
        // The decoder then holds every coefficient, in memory that it does not check.
        memory::check(height * width, usize::from(header.components) * size_of::<i16>())?;
    }

    let gray = channels == 1 || (channels == 0 && header.components == 1);
    let colors = if gray { ColorSpace::Luma } else { ColorSpace::RGB };
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options.jpeg_set_out_colorspace(colors));
    let mut image = Tensor::zeros(DType::U8, &[height, width, colors.num_components()])?;
    decoder.decode_into(image.buffer_mut()?.bytes_mut()).map_err(damaged)?;
    Ok(image)
}
