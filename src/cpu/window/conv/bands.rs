//! Cuts a convolution into bands whose input, copied with its padding, fits in the cache.

use std::ops::Range;

use crate::cpu::linear::tile::share;
use crate::cpu::simd::number::Float;
use crate::ir::geometry::Span;

/// Rows longer than this are cut too, as is the only row of a sequence.
const LONGEST_ROW: usize = 2048;

/// Tap `t` of output `o` reads `origin + o * stride + t * dilation`, or zero if that is outside the input.
#[derive(Clone, Copy)]
pub struct Axis {
    pub input: usize,
    pub output: usize,
    pub taps: usize,
    pub stride: usize,
    pub dilation: usize,
    pub origin: isize,
}

impl From<Span> for Axis {
    fn from(Span { input, output, size, stride, dilation, pad_before }: Span) -> Self {
        // A stride or a dilation that is never applied may be huge, so it is replaced by 1 to keep the offsets from
        // overflowing.
        let (stride, dilation) = (if output > 1 { stride } else { 1 }, if size > 1 { dilation } else { 1 });
        Self { input, output, taps: size, stride, dilation, origin: -(pad_before as isize) }
    }
}

impl Axis {
    /// How many inputs, padding included, lie under a number of neighbouring outputs.
    fn extent(&self, outputs: usize) -> usize {
        (outputs - 1) * self.stride + self.taps.saturating_sub(1) * self.dilation + 1
    }

    /// The real inputs under some outputs, and how much padding comes before them.
    fn inputs(&self, outputs: &Range<usize>) -> (Range<usize>, usize) {
        let start = self.origin + (outputs.start * self.stride) as isize;
        let clamp = |place: isize| place.clamp(0, self.input as isize) as usize;
        let inputs = clamp(start)..clamp(start + self.extent(outputs.len()) as isize);
        (inputs, (-start).max(0) as usize)
    }
}

/// Whole images, whole rows of one image, or a piece of one row: in any case, consecutive output pixels.
pub struct Band {
    pub images: Range<usize>,
    pub rows: Range<usize>,
    pub columns: Range<usize>,
}

impl Band {
    pub fn shape(&self) -> [usize; 3] {
        [self.images.len(), self.rows.len(), self.columns.len()]
    }
}

pub struct Bands {
    pub rows: Axis,
    pub columns: Axis,
    batch: usize,
    channels: usize,
    /// Into how many parts the images, rows and columns are cut.
    cuts: [usize; 3],
    /// How far apart the images, rows and pixels of a padded copy are.
    pub pitches: [usize; 3],
}

impl Bands {
    /// Bands of about `pixels` outputs, of which there must be some. Copied pixels are `pitch` apart.
    pub fn new(batch: usize, rows: Axis, columns: Axis, channels: usize, pitch: usize, pixels: usize) -> Self {
        // Neighbouring bands overlap, and those rows are copied twice, so make a band at least as tall as the overlap.
        let height = pixels.div_ceil(columns.output).max(rows.extent(1) / rows.stride);
        let longest_row = if rows.output == 1 { pixels } else { LONGEST_ROW };
        let cuts = if columns.output > longest_row {
            [batch, rows.output, columns.output.div_ceil(pixels.max(columns.extent(1)))]
        } else if height < rows.output {
            [batch, rows.output.div_ceil(height), 1]
        } else {
            [batch.div_ceil((pixels / (rows.output * columns.output)).max(1)), 1, 1]
        };
        let line = columns.extent(columns.output.div_ceil(cuts[2])).saturating_mul(pitch);
        let image = rows.extent(rows.output.div_ceil(cuts[1])).saturating_mul(line);
        Self { rows, columns, batch, channels, cuts, pitches: [image, line, pitch] }
    }

    pub fn count(&self) -> usize {
        self.cuts.iter().product()
    }

    /// The first is the largest.
    pub fn get(&self, index: usize) -> Band {
        let [images, rows, columns] = self.cuts;
        Band {
            images: share(self.batch, 1, images, index / columns / rows),
            rows: share(self.rows.output, 1, rows, index / columns % rows),
            columns: share(self.columns.output, 1, columns, index % columns),
        }
    }

    /// The room that [`Self::pad`] needs.
    pub fn padded_len(&self) -> usize {
        self.batch.div_ceil(self.cuts[0]).saturating_mul(self.pitches[0])
    }

    /// Where in the padded copy each tap lies, from the first.
    pub fn tap_offsets(&self) -> impl Iterator<Item = usize> {
        let (down, across) = (self.rows.dilation * self.pitches[1], self.columns.dilation * self.pitches[2]);
        (0..self.rows.taps).flat_map(move |row| (0..self.columns.taps).map(move |column| row * down + column * across))
    }

    /// The span of `x` that holds a band's inputs.
    pub fn inputs<'a, T>(&self, band: &Band, x: &'a [T]) -> &'a [T] {
        let ((rows, _), (columns, _)) = (self.rows.inputs(&band.rows), self.columns.inputs(&band.columns));
        if rows.is_empty() || columns.is_empty() {
            return &[];
        }
        let at = |image, row, column| ((image * self.rows.input + row) * self.columns.input + column) * self.channels;
        &x[at(band.images.start, rows.start, columns.start)..at(band.images.end - 1, rows.end - 1, columns.end)]
    }

    /// Copies the inputs of a band, with zeros around them.
    pub fn pad<T: Float>(&self, band: &Band, x: &[T], padded: &mut [T]) {
        let ((rows, above), (columns, left)) = (self.rows.inputs(&band.rows), self.columns.inputs(&band.columns));
        let ([image_pitch, line_pitch, pitch], channels) = (self.pitches, self.channels);
        padded.fill(T::ZERO);
        if columns.is_empty() {
            return;
        }
        for (image, padded) in band.images.clone().zip(padded.chunks_exact_mut(image_pitch)) {
            for (line, row) in (above..).zip(rows.clone()) {
                let first = (image * self.rows.input + row) * self.columns.input + columns.start;
                let (from, to) = (
                    &x[first * channels..][..columns.len() * channels],
                    &mut padded[line * line_pitch + left * pitch..],
                );
                if pitch == channels {
                    to[..from.len()].copy_from_slice(from);
                } else {
                    from.chunks(channels)
                        .zip(to.chunks_mut(pitch))
                        .for_each(|(from, to)| to[..channels].copy_from_slice(from));
                }
            }
        }
    }
}
