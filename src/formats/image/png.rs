//! PNG, with the pixels that ChunkyPNG gives.

use std::io::Cursor;

use png::{ColorType, Decoder, DecodingError, Encoder, EncodingError, Limits, Transformations};

use super::{check_claim, dimensions};
use crate::error::{Error, Result};
use crate::tensor::{DType, Tensor, memory};
use crate::{bail, ensure, error};

/// Deflate shrinks data at most 1032 times, and a pixel takes at least a bit.
const MOST_PIXELS_PER_BYTE: u128 = 1032 * 8;

/// `channels` is 1 (gray), 3 (RGB), or 4 or 0 (RGBA), whatever the file holds.
pub fn decode_png(bytes: &[u8], channels: usize) -> Result<Tensor> {
    ensure!(matches!(channels, 0 | 1 | 3 | 4), Execution, "a PNG decodes to 1, 3 or 4 channels, not {channels}");
    let channels = if channels == 0 { 4 } else { channels };

    let mut decoder = Decoder::new_with_limits(Cursor::new(bytes), Limits { bytes: memory::limit() });
    decoder.set_transformations(Transformations::normalize_to_color8());
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let header = decoder.read_header_info().map_err(damaged)?;
    let (height, width) = (header.height as usize, header.width as usize);
    check_claim(height, width, bytes, MOST_PIXELS_PER_BYTE)?;

    let mut reader = decoder.read_info().map_err(damaged)?;
    let has_clear_color = reader.info().trns.is_some() && reader.info().color_type != ColorType::Indexed;
    let samples = reader.output_color_type().0.samples();
    let mut stored = Tensor::for_overwrite(DType::U8, &[height, width, samples])?;
    let frame = reader.next_frame(stored.buffer_mut()?.bytes_mut()).map_err(damaged)?;
    ensure!(frame.buffer_size() == stored.len(), Execution, "damaged PNG: its first frame does not fill the image");
    if samples == channels && !has_clear_color {
        return Ok(stored);
    }

    let mut image = Tensor::for_overwrite(DType::U8, &[height, width, channels])?;
    let pixels = image.buffer_mut()?.bytes_mut().chunks_exact_mut(channels);
    for (pixel, stored) in pixels.zip(stored.slice::<u8>().chunks_exact(samples)) {
        let color = match rgba(stored) {
            [.., 0] if has_clear_color => [0; 4],
            color => color,
        };
        match pixel {
            [gray] => *gray = brightness(color),
            [red, green, blue] => [*red, *green, *blue, _] = color,
            _ => pixel.copy_from_slice(&color),
        }
    }
    Ok(image)
}

pub fn encode_png(image: &Tensor) -> Result<Vec<u8>> {
    let [height, width, channels] = dimensions(image)?;
    let color = match channels {
        1 => ColorType::Grayscale,
        2 => ColorType::GrayscaleAlpha,
        3 => ColorType::Rgb,
        4 => ColorType::Rgba,
        _ => bail!(Execution, "a PNG has 1 to 4 channels, not {channels}"),
    };
    ensure!(height.max(width) <= i32::MAX as usize, Limit, "a PNG cannot have {width}x{height} pixels");

    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, width as u32, height as u32);
    encoder.set_color(color);
    let failed = |cause: EncodingError| error!(Execution, "cannot encode a PNG: {cause}");
    let mut writer = encoder.write_header().map_err(failed)?;
    writer.write_image_data(image.slice()).map_err(failed)?;
    writer.finish().map_err(failed)?;
    Ok(file)
}

fn rgba(samples: &[u8]) -> [u8; 4] {
    match *samples {
        [gray] => [gray, gray, gray, u8::MAX],
        [gray, alpha] => [gray, gray, gray, alpha],
        [red, green, blue] => [red, green, blue, u8::MAX],
        _ => [samples[0], samples[1], samples[2], samples[3]],
    }
}

fn brightness([red, green, blue, _]: [u8; 4]) -> u8 {
    (f64::from(red) * 0.3 + f64::from(green) * 0.59 + f64::from(blue) * 0.11).round() as u8
}

fn damaged(cause: DecodingError) -> Error {
    match cause {
        DecodingError::LimitsExceeded => error!(Limit, "the PNG needs more than the memory limit"),
        _ => error!(Execution, "damaged PNG: {cause}"),
    }
}
