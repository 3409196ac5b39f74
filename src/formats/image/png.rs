//! PNG.

use std::io::Cursor;

use num_traits::PrimInt;
use png::{BitDepth, ColorType, Decoder, DecodingError, Encoder, EncodingError, Limits, Transformations};

use super::{Wanted, check_claim, dimensions};
use crate::error::{Error, Result};
use crate::tensor::{DType, Element, Tensor, memory};
use crate::{bail, ensure, error};

/// Deflate shrinks data at most 1032 times, and a pixel takes at least a bit.
const MOST_PIXELS_PER_BYTE: u128 = 1032 * 8;

/// Whose rules turn the file's channels into others.
#[derive(Clone, Copy, PartialEq)]
pub enum Colors {
    /// TensorStream's: RGBA by default, and the color that stands for transparency is black.
    ChunkyPng,
    TensorFlow,
}

pub fn decode_png(bytes: &[u8], wanted: Wanted) -> Result<Tensor> {
    decode(bytes, wanted, Colors::ChunkyPng)
}

/// The channels are 1 (gray), 3 (RGB) or 4 (RGBA), whatever the file holds.
pub fn decode(bytes: &[u8], Wanted { channels, deep }: Wanted, colors: Colors) -> Result<Tensor> {
    ensure!(matches!(channels, 0 | 1 | 3 | 4), Execution, "a PNG decodes to 1, 3 or 4 channels, not {channels}");
    let mut decoder = Decoder::new_with_limits(Cursor::new(bytes), Limits { bytes: memory::limit() });
    decoder.set_transformations(if deep { Transformations::EXPAND } else { Transformations::normalize_to_color8() });
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let header = decoder.read_header_info().map_err(damaged)?;
    let (height, width) = (header.height as usize, header.width as usize);
    check_claim(height, width, bytes, MOST_PIXELS_PER_BYTE)?;

    let mut reader = decoder.read_info().map_err(damaged)?;
    let has_clear_color = reader.info().trns.is_some() && reader.info().color_type != ColorType::Indexed;
    let blackens = has_clear_color && colors == Colors::ChunkyPng;
    let (color, depth) = reader.output_color_type();
    let dtype = if depth == BitDepth::Sixteen { DType::U16 } else { DType::U8 };
    let mut stored = Tensor::for_overwrite(dtype, &[height, width, color.samples()])?;
    let samples = stored.buffer_mut()?;
    let frame = reader.next_frame(samples.bytes_mut()).map_err(damaged)?;
    ensure!(
        frame.buffer_size() == samples.bytes().len(),
        Execution,
        "damaged PNG: its first frame does not fill the image"
    );
    if dtype == DType::U16 {
        samples.slice_mut::<u16>().iter_mut().for_each(|sample| *sample = u16::from_be(*sample));
    }

    let channels = match (channels, colors) {
        (0, Colors::ChunkyPng) => 4,
        (0, Colors::TensorFlow) => color.samples() - usize::from(has_clear_color),
        _ => channels,
    };
    match dtype {
        _ if color.samples() == channels && !blackens => Ok(stored),
        DType::U16 => converted::<u16>(&stored, channels, colors, blackens),
        _ => converted::<u8>(&stored, channels, colors, blackens),
    }
}

fn converted<T: Element + PrimInt>(stored: &Tensor, channels: usize, colors: Colors, blackens: bool) -> Result<Tensor> {
    let [height, width, samples] = dimensions(stored)?;
    let mut image = Tensor::for_overwrite(stored.dtype(), &[height, width, channels])?;
    let pixels = image.buffer_mut()?.slice_mut::<T>().chunks_exact_mut(channels);
    for (pixel, stored) in pixels.zip(stored.slice::<T>().chunks_exact(samples)) {
        let color = match rgba(stored) {
            [.., alpha] if blackens && alpha.is_zero() => [T::zero(); 4],
            color => color,
        };
        match pixel {
            [gray] => *gray = brightness(color, colors),
            _ => pixel.copy_from_slice(&color[..channels]),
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
    let mut samples = image.clone();
    if image.dtype() == DType::U16 {
        encoder.set_depth(BitDepth::Sixteen);
        samples.buffer_mut()?.slice_mut::<u16>().iter_mut().for_each(|sample| *sample = sample.to_be());
    }
    let failed = |cause: EncodingError| error!(Execution, "cannot encode a PNG: {cause}");
    let mut writer = encoder.write_header().map_err(failed)?;
    writer.write_image_data(samples.buffer().bytes()).map_err(failed)?;
    writer.finish().map_err(failed)?;
    Ok(file)
}

fn rgba<T: PrimInt>(samples: &[T]) -> [T; 4] {
    match *samples {
        [gray] => [gray, gray, gray, T::max_value()],
        [gray, alpha] => [gray, gray, gray, alpha],
        [red, green, blue] => [red, green, blue, T::max_value()],
        _ => [samples[0], samples[1], samples[2], samples[3]],
    }
}

fn brightness<T: PrimInt>(color: [T; 4], colors: Colors) -> T {
    let [red, green, blue, _] = color.map(|sample| sample.to_f64().unwrap_or_default());
    let gray = match colors {
        Colors::ChunkyPng => (red * 0.3 + green * 0.59 + blue * 0.11).round(),
        // libpng's weights, in 15 bits.
        Colors::TensorFlow => (red * 9797.0 + green * 19234.0 + blue * 3737.0) / 32768.0,
    };
    T::from(gray).unwrap_or(T::max_value())
}

fn damaged(cause: DecodingError) -> Error {
    match cause {
        DecodingError::LimitsExceeded => error!(Limit, "the PNG needs more than the memory limit"),
        _ => error!(Execution, "damaged PNG: {cause}"),
    }
}
