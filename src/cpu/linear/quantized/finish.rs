//! Turns a panel's sums of bytes into results: it takes the zero points out, and applies the epilogue.

use std::ops::Range;

use bytemuck::cast;

use super::band::RowTerms;
use super::layout::panel_columns;
use super::multiply::Multiplication;
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::simd::words::COLUMNS;

pub struct Finish {
    /// Of the weights as int8: each column's zero point, and its sum.
    zeros: [i32; COLUMNS],
    totals: [i32; COLUMNS],
    scale: [f32; COLUMNS],
    bias: [f32; COLUMNS],
    /// The least result, if the results are floats.
    floor: Option<f32>,
}

impl Finish {
    #[inline(always)]
    pub fn new(it: &Multiplication, panel: usize, totals: [i32; COLUMNS]) -> Self {
        let columns = panel_columns(it.columns, panel);
        let Epilogue { scale, bias, relu } = it.epilogue.unwrap_or(Epilogue::NONE);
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
            floor: it.epilogue.map(|_| if relu { 0.0 } else { f32::NEG_INFINITY }),
        }
    }

    /// Gives the bits of int32 or of float32.
    #[inline(always)]
    pub fn results(&self, mut sums: [i32; COLUMNS], row: RowTerms) -> [u32; COLUMNS] {
        for (column, sum) in sums.iter_mut().enumerate() {
            let excess =
                row.zero.wrapping_mul(self.totals[column]).wrapping_add(self.zeros[column].wrapping_mul(row.total));
            *sum = sum.wrapping_sub(excess);
        }
        let Some(floor) = self.floor else { return cast(sums) };
        let mut floats = [0.0; COLUMNS];
        for (column, float) in floats.iter_mut().enumerate() {
            let value = sums[column] as f32 * self.scale[column] + self.bias[column];
            *float = if value < floor { floor } else { value };
        }
        cast(floats)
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
