//! JPEG.

use std::borrow::Cow;

use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::jpeg_outline::{END_OF_IMAGE, Outline};
use super::{Wanted, check_claim};
use crate::error::{Error, Result};
use crate::tensor::{DType, Tensor, memory};
use crate::{ensure, error};

/// A block of 8x8 pixels takes at least a bit.
const MOST_PIXELS_PER_BYTE: u128 = 64 * 8;
/// Arithmetic coding has no such minimum. This limit still admits a blank image of 16 million pixels.
const MOST_PIXELS_PER_ARITHMETIC_BYTE: u128 = 1 << 17;

/// Thirty-two one bits, stuffed. No Huffman code is all ones, so a scan that reads on into these fails.
const NO_CODE: [u8; 8] = [0xff, 0, 0xff, 0, 0xff, 0, 0xff, 0];

/// The weights of red, green and blue in JFIF's luma, in 65,536ths.
const LUMA: [u32; 3] = [19595, 38470, 7471];

/// `channels` is 1 (gray), or 3 or 0 (RGB), whatever the file holds.
pub fn decode_jpeg(bytes: &[u8], wanted: Wanted) -> Result<Tensor> {
    decode(bytes, if wanted.channels == 0 { 3 } else { wanted.channels })
}

/// With 0 channels, a gray file gives one and any other three.
pub fn decode(bytes: &[u8], channels: usize) -> Result<Tensor> {
    ensure!(matches!(channels, 0 | 1 | 3), Execution, "a JPEG decodes to 1 or 3 channels, not {channels}");
    ensure!(bytes.starts_with(&[0xff, 0xd8]), Execution, "damaged JPEG: it does not start as one");
    let outline = Outline::read(bytes)?;
    let file = ended(bytes, &outline)?;
    let options = DecoderOptions::default().set_max_width(u16::MAX.into()).set_max_height(u16::MAX.into());
    // Stray bytes between headers are harmless.
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(&*file), options.set_strict_mode(false));
    decoder.decode_headers().map_err(refusal)?;

    let header = decoder.info().expect("the headers are decoded");
    let (height, width) = (usize::from(header.height), usize::from(header.width));
    let density = if outline.is_arithmetic { MOST_PIXELS_PER_ARITHMETIC_BYTE } else { MOST_PIXELS_PER_BYTE };
    check_claim(height, width, bytes, density)?;
    if decoder.buffers_all_coefficients() == Some(true) {
        // The decoder does not check this memory itself.
        memory::check(height * width, usize::from(header.components) * size_of::<i16>())?;
    }

    // The decoder's own conversion to gray fails for most color spaces and for some sampling factors.
    let colors = match (decoder.input_colorspace(), channels) {
        (Some(ColorSpace::Luma), 0 | 1) => ColorSpace::Luma,
        (Some(ColorSpace::YCbCr), 1) => ColorSpace::YCbCr,
        _ => ColorSpace::RGB,
    };
    // Unless it is strict, the decoder paints the rest of a damaged image gray.
    decoder.set_options(options.set_strict_mode(true).jpeg_set_out_colorspace(colors));
    let mut image = Tensor::zeros(DType::U8, &[height, width, colors.num_components()])?;
    decoder.decode_into(image.buffer_mut()?.bytes_mut()).map_err(refusal)?;
    match (colors, channels) {
        (ColorSpace::YCbCr, 1) => gray(&image, [1 << 16, 0, 0]),
        (ColorSpace::RGB, 1) => gray(&image, LUMA),
        _ => Ok(image),
    }
}

/// Appends a missing end marker. A file that also lacks image data still fails to decode.
fn ended<'a>(bytes: &'a [u8], outline: &Outline) -> Result<Cow<'a, [u8]>> {
    if outline.has_end {
        return Ok(bytes.into());
    }
    // Arithmetic data may stop anywhere, so only the marker shows that it is whole.
    ensure!(outline.has_all_scans() && !outline.is_arithmetic, Execution, "damaged JPEG: it is cut short");
    Ok([bytes.strip_suffix(&[0xff]).unwrap_or(bytes), &NO_CODE, &END_OF_IMAGE].concat().into())
}

fn gray(image: &Tensor, weights: [u32; 3]) -> Result<Tensor> {
    let mut gray = Tensor::for_overwrite(DType::U8, &[image.shape()[0], image.shape()[1], 1])?;
    for (level, pixel) in gray.buffer_mut()?.bytes_mut().iter_mut().zip(image.slice::<u8>().chunks_exact(3)) {
        let total: u32 = pixel.iter().zip(weights).map(|(&sample, weight)| u32::from(sample) * weight).sum();
        *level = ((total + (1 << 15)) >> 16) as u8;
    }
    Ok(gray)
}

fn refusal(cause: DecodeErrors) -> Error {
    let verdict = if matches!(cause, DecodeErrors::Unsupported(_)) { "unsupported" } else { "damaged" };
    error!(Execution, "{verdict} JPEG: {}", cause.to_string().trim())
}
