//! RoIAlign: divides each region of an NHWC image into bins, and pools bilinear samples in each bin.

use crate::context::Workers;
use crate::cpu::position;
use crate::cpu::simd::number::Float;
use crate::ensure;
use crate::error::Result;

/// Along one axis of one bin.
const MOST_SAMPLES: usize = 1 << 16;

#[derive(Clone, Copy)]
pub struct RoiAlign {
    /// The images' shape: batch, height, width, channels.
    pub images: [usize; 4],
    /// The rows and the columns of a region's result.
    pub bins: [usize; 2],
    /// Along each axis of a bin. With 0 there is one for each pixel that the bin spans.
    pub samples: usize,
    /// From the regions' coordinates to the images'.
    pub scale: f64,
    /// Whether pixels' centres lie at halves. Otherwise they are whole, and a region spans a pixel at least.
    pub half_pixel: bool,
    /// Takes the largest of the weighted pixels, as ONNX defines its maximum, and not the samples' mean.
    pub takes_max: bool,
}

/// A row or a column of pixels, and its share in a sample.
#[derive(Clone, Copy)]
struct Tap<T> {
    position: usize,
    weight: T,
}

/// How a region is sampled along one axis.
struct Sampling<T> {
    start: T,
    bin_length: T,
    samples: usize,
    pixels: usize,
}

fn float<T: Float>(count: usize) -> T {
    T::from_f64(count as f64)
}

impl<T: Float> Sampling<T> {
    /// Replaces `taps` by two for each sample of a bin. A sample more than a pixel outside the image has none.
    fn find_taps(&self, bin: usize, taps: &mut Vec<Tap<T>>) {
        taps.clear();
        let last = self.pixels - 1;
        let bin_start = self.start + float::<T>(bin) * self.bin_length;
        for sample in 0..self.samples {
            let place = bin_start + T::from_f64(sample as f64 + 0.5) * self.bin_length / float(self.samples);
            if place < -T::ONE || place > float(self.pixels) {
                continue;
            }
            let place = place.max(T::ZERO).min(float(last));
            let before = (place.convert::<f64>() as usize).min(last);
            let fraction = place - float(before);
            taps.push(Tap { position: before, weight: T::ONE - fraction });
            taps.push(Tap { position: last.min(before + 1), weight: fraction });
        }
    }
}

impl RoiAlign {
    /// Roughly, for `count` results.
    pub fn cycles(&self, count: usize) -> usize {
        count.saturating_mul(self.samples.clamp(2, MOST_SAMPLES).pow(2))
    }

    /// Each region is `[x1, y1, x2, y2]`, and `owners` has the position of its image. The images are not empty.
    pub fn run<T: Float>(
        &self,
        images: &[T],
        regions: &[T],
        owners: &[i64],
        out: &mut [T],
        workers: &Workers,
    ) -> Result<()> {
        let [batch, height, width, channels] = self.images;
        let row_length = self.bins[1] * channels;
        workers.for_rows(out, row_length, self.cycles(out.len()), |first, out| {
            let (mut row_taps, mut column_taps) = (Vec::new(), Vec::new());
            for (row, out) in (first..).zip(out.chunks_exact_mut(row_length)) {
                let region = row / self.bins[0];
                let image = &images[position(owners[region], batch)? * height * width * channels..];
                let corners = &regions[4 * region..];
                let down = self.sampling(0, corners[1], corners[3])?;
                let across = self.sampling(1, corners[0], corners[2])?;
                down.find_taps(row % self.bins[0], &mut row_taps);
                for (column, bin) in out.chunks_exact_mut(channels).enumerate() {
                    across.find_taps(column, &mut column_taps);
                    self.pool(image, &row_taps, &column_taps, down.samples * across.samples, bin, workers)?;
                }
            }
            Ok(())
        })
    }

    fn sampling<T: Float>(&self, axis: usize, from: T, to: T) -> Result<Sampling<T>> {
        let shift = T::from_f64(if self.half_pixel { 0.5 } else { 0.0 });
        let [start, end] = [from, to].map(|corner| corner * T::from_f64(self.scale) - shift);
        ensure!((end - start).is_finite(), Execution, "a region's corners must be finite");
        let length = if self.half_pixel { end - start } else { (end - start).max(T::ONE) };
        let bin_length = length / float(self.bins[axis]);
        let samples = if self.samples > 0 { self.samples } else { bin_length.ceil().convert::<f64>() as usize };
        ensure!(samples <= MOST_SAMPLES, Execution, "{samples} samples are too many for one side of a region's bin");
        Ok(Sampling { start, bin_length, samples, pixels: self.images[1 + axis] })
    }

    /// `samples` includes those outside the image, which count as zeros.
    fn pool<T: Float>(
        &self,
        image: &[T],
        row_taps: &[Tap<T>],
        column_taps: &[Tap<T>],
        samples: usize,
        bin: &mut [T],
        workers: &Workers,
    ) -> Result<()> {
        let [_, _, width, channels] = self.images;
        let is_inside = samples > 0 && row_taps.len() * column_taps.len() == 4 * samples;
        bin.fill(if self.takes_max && is_inside { T::LOWEST } else { T::ZERO });
        for row in row_taps {
            workers.check()?;
            for column in column_taps {
                let weight = row.weight * column.weight;
                let pixel = &image[(row.position * width + column.position) * channels..][..channels];
                for (pooled, &value) in bin.iter_mut().zip(pixel) {
                    let term = weight * value;
                    if !self.takes_max {
                        *pooled += term;
                    } else if term > *pooled || term.is_nan() {
                        *pooled = term;
                    }
                }
            }
        }
        if !self.takes_max {
            bin.iter_mut().for_each(|sum| *sum /= float(samples.max(1)));
        }
        Ok(())
    }
}
