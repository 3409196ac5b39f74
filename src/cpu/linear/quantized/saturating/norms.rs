//! The norms of a band's runs. Each step is a plain loop over a whole tile, which the compiler vectorises.

use bytemuck::{cast, cast_slice, cast_slice_mut};

use super::RUN;
use crate::cpu::linear::quantized::band::Band;
use crate::error::Result;
use crate::tensor::Scratch;

/// A row's squared norms are summed in 16 bits, in units of two to this power, and rounded up.
pub const ROW_SHIFT: u32 = 5;

/// For each run of each `height` rows, the largest squared norm of a row's half, taken about `centre`.
#[inline(always)]
pub fn largest_norms(band: &Band, height: usize, centre: u8) -> Result<Scratch<u16>> {
    let (runs, tile_len) = (band.row_len / RUN, height * band.row_len);
    let mut all = Scratch::new(band.terms.len().div_ceil(height) * runs)?;
    let mut scratch = Scratch::<u32>::new(2 * tile_len)?;
    let (squares, spare) = scratch.split_at_mut(tile_len);
    for (quads, largest) in band.quads.chunks(tile_len).zip(all.chunks_exact_mut(runs)) {
        let squares = &mut squares[..quads.len()];
        square_pairs(cast_slice(quads), centre, cast_slice_mut(squares));
        let of_two = add_neighbours(squares, spare);
        let of_four = add_neighbours(of_two, squares);
        let of_runs = add_neighbours(of_four, spare);

        largest.fill(0);
        for row in of_runs.chunks_exact(runs) {
            for (largest, &halves) in largest.iter_mut().zip(row) {
                let [first, second]: [u16; 2] = cast(halves);
                *largest = first.max(second).max(*largest);
            }
        }
    }
    Ok(all)
}

/// The squared norm of each pair of bytes.
#[inline(always)]
fn square_pairs(pairs: &[u16], centre: u8, out: &mut [u16]) {
    let square = |byte: u16| {
        let distance = byte.wrapping_sub(centre.into());
        (distance.wrapping_mul(distance) >> ROW_SHIFT) + 1
    };
    for (out, &pair) in out.iter_mut().zip(pairs) {
        *out = square(pair & 0xff) + square(pair >> 8);
    }
}

/// Gives half as many words. Their halves are too small to carry.
#[inline(always)]
fn add_neighbours<'a>(words: &[u32], out: &'a mut [u32]) -> &'a [u32] {
    let out = &mut out[..words.len() / 2];
    // As two words, they would be added one at a time.
    for (out, &pair) in out.iter_mut().zip(cast_slice::<_, u64>(words)) {
        *out = (pair + (pair >> 32)) as u32;
    }
    out
}
