//! Turns a panel's sums of bytes into results: it takes the zero points out, and applies the epilogue.

use std::ops::Range;

use bytemuck::cast;
use pulp::Simd;

use super::band::RowTerms;
use super::layout::panel_columns;
use super::multiply::Multiplication;
use super::sweep::Vectors;
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::linear::panel_tasks::store;
use crate::cpu::simd::lanes::Lanes;
use crate::cpu::simd::words::{COLUMNS, Words};
use crate::ir::Activation;

pub struct Finish {
    /// Of the weights as int8: each column's zero point, and its sum.
    zeros: [i32; COLUMNS],
    totals: [i32; COLUMNS],
    scale: [f32; COLUMNS],
    bias: [f32; COLUMNS],
    /// The least result, if the results are floats.
    floor: Option<f32>,
    accumulates: bool,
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
        let mut zeros = [0; COLUMNS];
        for (zero, byte) in zeros.iter_mut().zip(of_columns(it.b.zeros, &columns)) {
            *zero = it.b.number(byte, true);
        }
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
        }
    }

    /// Writes the bits of int32 or of float32. Left to the compiler, part of this would be done a column at a time.
    #[inline(always)]
    pub fn write<W: Words, const VECTORS: usize>(
        &self,
        words: W,
        mut sums: Vectors<W, VECTORS>,
        row: RowTerms,
        out: &mut [u32],
    ) {
        let (simd, lanes) = (words.simd(), Lanes::<_, f32>::new(words.simd()));
        let [zeros, totals]: [Vectors<W, VECTORS>; 2] = [cast(self.zeros), cast(self.totals)];
        let [scale, bias]: [Vectors<W, VECTORS>; 2] = [cast(self.scale), cast(self.bias)];
        let earlier: Option<Vectors<W, VECTORS>> =
            if self.accumulates { Some(cast(of_columns(out, &(0..out.len())))) } else { None };
        for (vector, sums) in sums.iter_mut().enumerate() {
            let of_row_zero = simd.mul_u32s(words.splat(cast(row.zero)), totals[vector]);
            let of_column_zeros = simd.mul_u32s(words.splat(cast(row.total)), zeros[vector]);
            *sums = simd.sub_u32s(*sums, words.add(of_row_zero, of_column_zeros));
            if let Some(floor) = self.floor {
                let scaled = lanes.mul(cast(words.to_floats(*sums)), cast(scale[vector]));
                let mut results = lanes.add(scaled, cast(bias[vector]));
                if let Some(earlier) = &earlier {
                    results = lanes.add(results, cast(earlier[vector]));
                }
                *sums = cast(lanes.raise(results, lanes.splat(floor)));
            }
        }
        store(cast(sums), out);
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
