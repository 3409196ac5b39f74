//! Floats times weights of 4 or 8 bits, which have a scale and a zero point for each block.

mod decoder;
#[cfg(target_arch = "x86_64")]
mod fixed_point;
mod integers;
mod layout;
mod rows;
#[cfg(test)]
mod tests;
mod tiles;

pub use layout::{gather, layouts, pack_in_place, unpack_in_place};

use bytemuck::cast;

use self::layout::Panels;
use self::rows::PAIR;
use super::epilogue::Epilogue;
use super::panel_tasks::{Cell, Work, fetch_ahead, for_cells};
use crate::context::Workers;
use crate::cpu::movement::target::Target;
use crate::cpu::simd::words::{COLUMNS, Line};
use crate::error::Result;
use crate::ir::BlockProduct;
use crate::tensor::{Buffer, DType};

const FEWEST_FOR_TILES: usize = 3;

/// Tiles widen the weights again for each band of rows. Beyond this many, that no longer shows.
const TALLEST_BAND: usize = 512;

struct Multiplication<'a> {
    it: &'a BlockProduct,
    x: &'a [f32],
    weights: Panels,
    scales: Panels,
    zeros: Panels,
    /// int8 weights are read as uint8, which are 128 greater.
    is_signed: bool,
    epilogue: Epilogue<'a, f32>,
    workers: &'a Workers,
}

struct Panel<'a> {
    weights: &'a [Line],
    scales: &'a [Line],
    has_narrow_scales: bool,
    zeros: &'a [Line],
}

/// No size of the product is zero.
pub fn multiply(it: &BlockProduct, x: &[&Buffer], out: &mut [f32], workers: &Workers) -> Result<()> {
    let [weights, scales, zeros] = layouts(it);
    let multiplication = Multiplication {
        it,
        x: x[0].slice(),
        weights: Panels::new(x[1], weights, it.is_packed)?,
        scales: Panels::new(x[2], scales, it.is_packed)?,
        zeros: Panels::new(x[3], zeros, it.is_packed)?,
        is_signed: x[1].dtype() == DType::I8,
        epilogue: Epilogue::bind(it.epilogue, &x[2..]),
        workers,
    };
    if integers::applies(it) {
        return integers::multiply(&multiplication, out);
    }
    let work = Work {
        depth: 2 * it.k,
        band_height: TALLEST_BAND,
        group_panels: Some(tiles::group_panels(it.k)),
        panel_len: COLUMNS,
    };
    for_cells(Target::new(out, it.n), work, workers, &|cell| match cell.rows.len() {
        FEWEST_FOR_TILES.. => tiles::multiply(&multiplication, cell),
        _ => rows::multiply(&multiplication, cell),
    })
}

impl Multiplication<'_> {
    #[inline(always)]
    fn panel(&self, index: usize) -> Panel<'_> {
        Panel {
            weights: self.weights.get(index),
            scales: self.scales.get(index),
            has_narrow_scales: self.it.has_narrow_scales,
            zeros: self.zeros.get(index),
        }
    }

    fn apply_epilogue(&self, cell: &mut Cell<f32>) {
        let epilogue = self.epilogue.of_columns(cell.columns());
        cell.out.rows().for_each(|row| epilogue.apply(row));
    }
}

impl Panel<'_> {
    /// A block's scales and zero points, as float32.
    #[inline(always)]
    fn parameters(&self, block: usize) -> [Line; 2] {
        let line = if self.has_narrow_scales { block / 2 } else { block.min(self.scales.len() - 1) };
        let (scales, zeros) = (&self.scales[line], &self.zeros[block.min(self.zeros.len() - 1)]);
        fetch_ahead::<PAIR>(scales);
        fetch_ahead::<PAIR>(zeros);
        let mut scales: [u32; COLUMNS] = cast(*scales);
        if self.has_narrow_scales {
            // A word holds the scales of two blocks, and the first is its low half.
            let shift = if block.is_multiple_of(2) { 16 } else { 0 };
            scales.iter_mut().for_each(|word| *word = (*word << shift) & 0xffff_0000);
        }
        [cast(scales), *zeros]
    }
}
