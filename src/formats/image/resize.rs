//! Resampling in 8-bit fixed point, which is how the Ruby evaluator rounds.

use num_traits::PrimInt;

use super::dimensions;
use crate::ensure;
use crate::error::Result;
use crate::tensor::{DType, Element, Tensor, memory};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Resample {
    Bilinear,
    Nearest,
}

/// The two old pixels on either side of a new one's centre, and the share of the second in 255ths.
struct Tap {
    before: usize,
    after: usize,
    weight: u8,
}

pub fn resize(image: &Tensor, height: usize, width: usize, method: Resample) -> Result<Tensor> {
    let resample = if image.dtype() == DType::U16 { resample::<u16> } else { resample::<u8> };
    resample(image, height, width, method)
}

fn resample<T: Element + PrimInt>(image: &Tensor, height: usize, width: usize, method: Resample) -> Result<Tensor> {
    let [old_height, old_width, channels] = dimensions(image)?;
    ensure!(height > 0 && width > 0, Execution, "cannot resize an image to {width}x{height} pixels");
    let mut resized = Tensor::for_overwrite(image.dtype(), &[height, width, channels])?;
    let (rows, columns) = (taps(old_height, height, method)?, taps(old_width, width, method)?);

    let old_row = |y: usize| &image.slice::<T>()[y * old_width * channels..][..old_width * channels];
    for (row, y) in resized.buffer_mut()?.slice_mut::<T>().chunks_exact_mut(width * channels).zip(&rows) {
        let (upper, lower) = (old_row(y.before), old_row(y.after));
        for (pixel, x) in row.chunks_exact_mut(channels).zip(&columns) {
            for (channel, sample) in pixel.iter_mut().enumerate() {
                let (left, right) = (x.before * channels + channel, x.after * channels + channel);
                let across = |row: &[T]| blend(row[left], row[right], x.weight);
                *sample = blend(across(upper), across(lower), y.weight);
            }
        }
    }
    Ok(resized)
}

fn taps(old_size: usize, new_size: usize, method: Resample) -> Result<Vec<Tap>> {
    let (old, new) = (old_size as i128, new_size as i128);
    let inside = |pixel: i128| pixel.clamp(0, old - 1) as usize;
    let mut taps = memory::vec_with_capacity(new_size)?;
    taps.extend((0..new).map(|pixel| {
        // The centre lies at (pixel + 1/2) * old / new - 1/2.
        let (centre, unit) = ((2 * pixel + 1) * old - new, 2 * new);
        let before = centre.div_euclid(unit);
        let share = (255.0 * centre.rem_euclid(unit) as f64 / unit as f64).round() as u8;
        let weight = match method {
            Resample::Bilinear => share,
            Resample::Nearest => share / 128 * u8::MAX,
        };
        Tap { before: inside(before), after: inside(before + 1), weight }
    }));
    Ok(taps)
}

fn blend<T: PrimInt>(first: T, second: T, weight: u8) -> T {
    let share = |sample: T, weight: u8| (sample.to_u32().unwrap_or_default() * u32::from(weight) + 127) / 255;
    T::from(share(first, u8::MAX - weight) + share(second, weight)).unwrap_or(T::max_value())
}
