//! Walks a window over images, for kernels that treat each channel on its own.

use std::ops::Range;

use pulp::Simd;

use crate::context::Workers;
use crate::cpu::simd::lanes::Lanes;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::ir::geometry::Window;
use crate::system::processor::prefetch_bytes;
use crate::vectorized;

/// The pixels in a run.
pub const RUN: usize = 4;

const PREFETCH_BYTES: usize = 4096;

/// One of a window's taps that is not on padding. Both are element offsets of its first channel.
#[derive(Clone, Copy)]
pub struct Tap {
    pub weight: usize,
    pub input: usize,
}

/// An output pixel. Its taps are in order, and their inputs count from `input`.
#[derive(Clone, Copy)]
pub struct Pixel<'a> {
    pub output: usize,
    pub input: usize,
    pub taps: &'a [Tap],
}

/// What is done for some channels of one output pixel. `visit` must be `#[inline(always)]`.
pub trait Visitor<T> {
    /// Whether it defines [`Self::visit_run`].
    const TAKES_RUNS: bool = false;

    fn visit<S: Simd, const N: usize>(&mut self, pixel: &Pixel, channels: Channels<S, T, N>);

    /// As [`Self::visit`], for [`RUN`] neighbours in a row. They have the same taps, and so share their weights.
    fn visit_run<S: Simd, const N: usize>(&mut self, _: [Pixel; RUN], _: Channels<S, T, N>) {
        unreachable!("it takes no runs");
    }
}

/// `N` vectors of neighbouring channels, or part of one.
#[derive(Clone, Copy)]
pub struct Channels<S, T, const N: usize> {
    pub lanes: Lanes<S, T>,
    first: usize,
    count: usize,
}

impl<S: Simd, T: Float, const N: usize> Channels<S, T, N> {
    const VECTOR: usize = Lanes::<S, T>::COUNT;

    /// These channels of the pixel that starts at `offset`.
    #[inline(always)]
    pub fn load(self, values: &[T], offset: usize) -> [S::f32s; N] {
        let values = &values[offset + self.first..][..self.count];
        let mut vectors = [self.lanes.zero(); N];
        for (index, vector) in vectors.iter_mut().enumerate() {
            let values = &values[index * Self::VECTOR..];
            *vector = if self.count < Self::VECTOR { self.lanes.load_some(values) } else { self.lanes.load(values) };
        }
        vectors
    }

    /// As [`Self::load`], from an image that comes from memory. The processor cannot follow so many short runs itself.
    #[inline(always)]
    pub fn load_and_fetch_ahead(self, values: &[T], offset: usize) -> [S::f32s; N] {
        let ahead = values.as_ptr().wrapping_add(offset + self.first).wrapping_byte_add(PREFETCH_BYTES);
        prefetch_bytes(ahead, N * size_of::<S::f32s>());
        self.load(values, offset)
    }

    #[inline(always)]
    pub fn store(self, values: &mut [T], offset: usize, vectors: [S::f32s; N]) {
        let values = &mut values[offset + self.first..][..self.count];
        for (index, vector) in vectors.into_iter().enumerate() {
            let values = &mut values[index * Self::VECTOR..];
            if self.count < Self::VECTOR {
                self.lanes.store_some(values, vector)
            } else {
                self.lanes.store(values, vector)
            }
        }
    }

    #[inline(always)]
    pub fn add(self, mut a: [S::f32s; N], b: [S::f32s; N]) -> [S::f32s; N] {
        for index in 0..N {
            a[index] = self.lanes.add(a[index], b[index]);
        }
        a
    }

    #[inline(always)]
    pub fn mul_add(self, a: [S::f32s; N], b: [S::f32s; N], mut sums: [S::f32s; N]) -> [S::f32s; N] {
        for index in 0..N {
            sums[index] = self.lanes.mul_add(a[index], b[index], sums[index]);
        }
        sums
    }
}

/// About how many cycles it takes to visit every tap of every pixel.
pub fn cycles(w: &Window) -> usize {
    (w.batch * w.output_pixels() * (4 + w.channels / 4)).saturating_mul(w.taps().min(w.input_pixels()) + 2)
}

/// Visits some output rows, which count through the whole batch. Output offsets count from the first of them.
pub fn walk<T: Float>(w: &Window, rows: Range<usize>, visitor: &mut impl Visitor<T>, workers: &Workers) -> Result<()> {
    let mut taps = Vec::new();
    for (index, row) in rows.enumerate() {
        workers.check()?;
        let output = index * w.columns.output * w.channels;
        vectorized!(simd => walk_row(Lanes::new(simd), w, (row, output), &mut taps, visitor));
    }
    Ok(())
}

type Task<'a, Part, T> = dyn Fn(Part, &mut [T]) -> Result<()> + Sync + 'a;

/// Shares the output between threads, and runs `task(rows, their part of out)`.
pub fn for_output_rows<T: Float>(
    w: &Window,
    out: &mut [T],
    workers: &Workers,
    task: &Task<Range<usize>, T>,
) -> Result<()> {
    let len = w.columns.output * w.channels;
    workers.for_rows(out, len, cycles(w), |first, out| task(first..first + out.len() / len, out))
}

/// Runs `task(image, its part of out)` on each image of the input's gradient, which starts at zero.
/// Windows may overlap, so an image is not shared.
pub fn for_input_images<T: Float>(w: &Window, out: &mut [T], workers: &Workers, task: &Task<usize, T>) -> Result<()> {
    let len = w.input_pixels() * w.channels;
    workers.for_rows(out, len, cycles(w).saturating_mul(2), |first, out| {
        (first..).zip(out.chunks_exact_mut(len)).try_for_each(|(image, out)| {
            out.fill(T::ZERO);
            task(image, out)
        })
    })
}

#[inline(always)]
fn walk_row<S: Simd, T: Float, V: Visitor<T>>(
    lanes: Lanes<S, T>,
    w: &Window,
    (row, output): (usize, usize),
    taps: &mut Vec<Tap>,
    visitor: &mut V,
) {
    let (image, row, vector) = (row / w.rows.output, row % w.rows.output, Lanes::<S, T>::COUNT);
    let (row_taps, mut listed) = (w.rows.taps(row), None);
    let mut columns = 0..w.columns.output;
    while let Some(column) = columns.next() {
        let column_taps = w.columns.taps(column);
        if listed.as_ref() != Some(&column_taps) {
            list_taps(w, &row_taps, &column_taps, taps);
            listed = Some(column_taps.clone());
        }
        let mut pixel = Pixel { output: output + column * w.channels, input: 0, taps };
        if !taps.is_empty() {
            let line = image * w.rows.input + w.rows.source(row, row_taps.start);
            pixel.input = (line * w.columns.input + w.columns.source(column, column_taps.start)) * w.channels;
        }
        let starts_run = columns.len() >= RUN - 1 && w.columns.taps(column + RUN - 1) == column_taps;
        if V::TAKES_RUNS && starts_run && !taps.is_empty() {
            visit_run(lanes, w, pixel, visitor);
            columns.start += RUN - 1;
            continue;
        }
        let mut first = 0;
        while first + 4 * vector <= w.channels {
            visitor.visit(&pixel, Channels::<S, T, 4> { lanes, first, count: 4 * vector });
            first += 4 * vector;
        }
        if first + 2 * vector <= w.channels {
            visitor.visit(&pixel, Channels::<S, T, 2> { lanes, first, count: 2 * vector });
            first += 2 * vector;
        }
        while first < w.channels {
            visitor.visit(&pixel, Channels::<S, T, 1> { lanes, first, count: vector.min(w.channels - first) });
            first += vector;
        }
    }
}

#[inline(always)]
fn visit_run<S: Simd, T: Float>(lanes: Lanes<S, T>, w: &Window, first: Pixel, visitor: &mut impl Visitor<T>) {
    let mut run = [first; RUN];
    for (index, pixel) in run.iter_mut().enumerate() {
        pixel.input += index * w.columns.stride * w.channels;
        pixel.output += index * w.channels;
    }
    let vector = Lanes::<S, T>::COUNT;
    for pair in 0..w.channels / (2 * vector) {
        visitor.visit_run(run, Channels::<S, T, 2> { lanes, first: 2 * pair * vector, count: 2 * vector });
    }
    for first in (w.channels / (2 * vector) * 2 * vector..w.channels).step_by(vector) {
        visitor.visit_run(run, Channels::<S, T, 1> { lanes, first, count: vector.min(w.channels - first) });
    }
}

#[inline(never)]
fn list_taps(w: &Window, rows: &Range<usize>, columns: &Range<usize>, taps: &mut Vec<Tap>) {
    taps.clear();
    for row in rows.clone() {
        let line = (row - rows.start) * w.rows.dilation * w.columns.input;
        taps.extend(columns.clone().map(|column| Tap {
            weight: (row * w.columns.size + column) * w.channels,
            input: (line + (column - columns.start) * w.columns.dilation) * w.channels,
        }));
    }
}
