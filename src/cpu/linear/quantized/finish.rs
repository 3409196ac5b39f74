//! Turns a panel's sums of bytes into results: it takes the zero points out, and applies the epilogue.

use std::hint::black_box;
use std::ops::Range;

use bytemuck::{cast, cast_slice};
use pulp::Simd;

use super::band::RowTerms;
use super::layout::panel_columns;
use super::multiply::Multiplication;
use super::sweep::Vectors;
use crate::cpu::elementwise::quantizing::to_byte;
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::linear::panel_tasks::store;
use crate::cpu::simd::lanes::Lanes;
use crate::cpu::simd::words::{COLUMNS, Line, Words};
use crate::ir::{Activation, Quantization};
use crate::system::processor::prefetch_far;

pub struct Finish {
    /// Of the weights as int8: each column's zero point, and its sum.
    zeros: Option<[i32; COLUMNS]>,
    totals: [i32; COLUMNS],
    scale: [f32; COLUMNS],
    bias: [f32; COLUMNS],
    /// The least result, if the results are floats.
    floor: Option<f32>,
    accumulates: bool,
    requantization: Option<Quantization>,
}

impl Finish {
    #[inline(always)]
    pub fn new(it: &Multiplication, panel: usize, totals: [i32; COLUMNS]) -> Self {
        let columns = panel_columns(it.columns, panel);
        let Epilogue { scale, bias, activation } = it.epilogue.unwrap_or(Epilogue::NONE);
        let floor = match activation {
            None => f32::NEG_INFINITY,
            Some(Activation::Relu) => 0.0,
            Some(_) => unreachable!("no other activation is absorbed"),
        };
        let zeros = it.has_weight_zeros.then(|| of_columns(it.b.zeros, &columns).map(|zero| it.b.number(zero, true)));
        let mut scale = of_columns(scale.unwrap_or(&[1.0]), &columns);
        for scale in &mut scale {
            *scale *= it.factor;
        }
        Self {
            zeros,
            totals,
            scale,
            bias: of_columns(bias.unwrap_or(&[-0.0]), &columns),
            floor: it.epilogue.map(|_| floor),
            accumulates: it.accumulates,
            requantization: it.requantization,
        }
    }

    /// Writes a tile's rows as int32, float32 or bytes, and moves each of `outs` on to the next panel. Each step takes
    /// all the rows, so that their long chains of instructions overlap.
    #[inline(always)]
    pub fn write<W: Words, const VECTORS: usize, const HEIGHT: usize>(
        &self,
        words: W,
        mut tile: [Vectors<W, VECTORS>; HEIGHT],
        terms: &[RowTerms; HEIGHT],
        outs: &mut [&mut [u8]; HEIGHT],
    ) {
        // Results wait in memory for their turn. A row's store may call a function, and would otherwise have every step
        // before it spill its registers.
        self.subtract_zero_points(words, &mut tile, terms);
        let Some(floor) = self.floor else {
            for (&sums, out) in black_box(&{ tile }).iter().zip(outs) {
                store(cast::<_, Line>(sums), next_panel(out, size_of::<Line>()));
            }
            return;
        };
        self.scale_and_add_bias(words, &mut tile);
        if let Some(quantization) = self.requantization {
            let mut levels = [[0; COLUMNS]; HEIGHT];
            for (level, &result) in levels.as_flattened_mut().iter_mut().zip(cast_slice::<_, f32>(&tile)) {
                *level = to_byte(if result < floor { floor } else { result }, quantization);
            }
            for (&levels, out) in black_box(&levels).iter().zip(outs) {
                store(levels, next_panel(out, COLUMNS));
            }
            return;
        }
        for (&results, out) in black_box(&{ tile }).iter().zip(outs) {
            self.write_floats(words, results, floor, next_panel(out, size_of::<Line>()));
        }
    }

    #[inline(always)]
    fn subtract_zero_points<W: Words, const VECTORS: usize, const HEIGHT: usize>(
        &self,
        words: W,
        tile: &mut [Vectors<W, VECTORS>; HEIGHT],
        terms: &[RowTerms; HEIGHT],
    ) {
        for (sums, terms) in tile.iter_mut().zip(terms) {
            subtract_products(words, sums, terms.zero, self.totals);
        }
        if let Some(zeros) = self.zeros {
            for (sums, terms) in tile.iter_mut().zip(terms) {
                subtract_products(words, sums, terms.total, zeros);
            }
        }
    }

    /// From int32 to float32. Left to the compiler, part of this would be done a column at a time.
    #[inline(always)]
    fn scale_and_add_bias<W: Words, const VECTORS: usize, const HEIGHT: usize>(
        &self,
        words: W,
        tile: &mut [Vectors<W, VECTORS>; HEIGHT],
    ) {
        let lanes = Lanes::<_, f32>::new(words.simd());
        let [scale, bias]: [Vectors<W, VECTORS>; 2] = [cast(self.scale), cast(self.bias)];
        for row in tile {
            for (vector, sums) in row.iter_mut().enumerate() {
                let scaled = lanes.mul(cast(words.to_floats(*sums)), cast(scale[vector]));
                *sums = cast(lanes.add(scaled, cast(bias[vector])));
            }
        }
    }

    #[inline(always)]
    fn write_floats<W: Words, const VECTORS: usize>(
        &self,
        words: W,
        mut results: Vectors<W, VECTORS>,
        floor: f32,
        out: &mut [u8],
    ) {
        prefetch_far(out.as_ptr().wrapping_add(size_of::<Line>()));
        let Some(line): Option<&mut Line> = out.first_chunk_mut() else {
            return self.write_some_floats(cast(results), floor, out);
        };
        let lanes = Lanes::<_, f32>::new(words.simd());
        if self.accumulates {
            for (results, earlier) in results.iter_mut().zip(cast::<_, Vectors<W, VECTORS>>(*line)) {
                *results = cast(lanes.add(cast(*results), cast(earlier)));
            }
        }
        for results in &mut results {
            *results = cast(lanes.raise(cast(*results), lanes.splat(floor)));
        }
        *line = cast(results);
    }

    /// For a last panel that is not full, or a row that a last tile lacks.
    #[cold]
    #[inline(never)]
    fn write_some_floats(&self, results: [f32; COLUMNS], floor: f32, out: &mut [u8]) {
        for (out, result) in out.as_chunks_mut().0.iter_mut().zip(results) {
            let sum = if self.accumulates { result + f32::from_ne_bytes(*out) } else { result };
            *out = if sum < floor { floor } else { sum }.to_ne_bytes();
        }
    }
}

/// Takes a panel's bytes from the front of a row, or all that is left of it.
#[inline(always)]
fn next_panel<'a>(row: &mut &'a mut [u8], len: usize) -> &'a mut [u8] {
    row.split_off_mut(..len.min(row.len())).expect("it has that many")
}

#[inline(always)]
fn subtract_products<W: Words, const VECTORS: usize>(
    words: W,
    sums: &mut Vectors<W, VECTORS>,
    of_row: i32,
    of_columns: [i32; COLUMNS],
) {
    let (simd, of_columns) = (words.simd(), cast::<_, Vectors<W, VECTORS>>(of_columns));
    for (sums, &of_columns) in sums.iter_mut().zip(&of_columns) {
        *sums = simd.sub_u32s(*sums, simd.mul_u32s(words.splat(cast(of_row)), of_columns));
    }
}

/// A panel's part of what has a value for each column, or one for all.
#[inline(always)]
fn of_columns<T: Copy>(all: &[T], columns: &Range<usize>) -> [T; COLUMNS] {
    let mut line = [all[0]; COLUMNS];
    if all.len() > 1 {
        match all[columns.clone()].first_chunk() {
            Some(&full) => return full,
            None => line[..columns.len()].copy_from_slice(&all[columns.clone()]),
        }
    }
    line
}
