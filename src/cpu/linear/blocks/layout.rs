//! How weights in blocks are packed, and their scales and zero points too. Each has a row of words for each column of
//! the product. A panel is sixteen such rows, interleaved word by word.

use bytemuck::{cast_slice, cast_slice_mut};

use crate::cpu::movement::gather::check_positions;
use crate::cpu::movement::target::Target;
use crate::cpu::movement::transpose::transpose;
use crate::cpu::simd::words::{COLUMNS, Line};
use crate::error::Result;
use crate::ir::{BlockProduct, ElementFormat, PackedLayout};
use crate::tensor::{Buffer, Scratch};

/// For the weights, the scales and the zero points. One number for all is not packed.
pub fn layouts(it: &BlockProduct) -> [Option<PackedLayout>; 3] {
    let layout = |rows| PackedLayout {
        format: ElementFormat::Words,
        rows,
        columns: it.n,
        block_rows: rows,
        block_columns: COLUMNS,
        transposed: true,
    };
    [
        Some(layout(it.words_per_row())),
        it.has_scales.then(|| layout(if it.has_narrow_scales { it.blocks / 2 } else { it.blocks })),
        it.has_zeros.then(|| layout(it.blocks)),
    ]
}

/// If it fails, nothing has changed.
pub fn pack_in_place(layout: &PackedLayout, matrix: &mut [u8]) -> Result<()> {
    transpose_panels(layout, matrix, |_| layout.rows)
}

/// If it fails, nothing has changed.
pub fn unpack_in_place(layout: &PackedLayout, packed: &mut [u8]) -> Result<()> {
    transpose_panels(layout, packed, |panel_len| panel_len / layout.rows)
}

fn transpose_panels(layout: &PackedLayout, bytes: &mut [u8], row_len: impl Fn(usize) -> usize) -> Result<()> {
    let mut scratch = Scratch::<u32>::new(COLUMNS * layout.rows)?;
    for panel in cast_slice_mut::<_, u32>(bytes).chunks_mut(scratch.len()) {
        let (before, step) = (&mut scratch[..panel.len()], row_len(panel.len()));
        before.copy_from_slice(panel);
        transpose(before, step, Target::new(panel, before.len() / step));
    }
    Ok(())
}

/// Looks up unpacked rows.
pub fn gather(layout: &PackedLayout, packed: &[u8], indices: &[i64], out: &mut [u8]) -> Result<()> {
    check_positions(indices, layout.columns)?;
    for (&index, row) in indices.iter().zip(cast_slice_mut::<_, u32>(out).chunks_exact_mut(layout.rows)) {
        let (first, lane) = (index as usize / COLUMNS * COLUMNS, index as usize % COLUMNS);
        let words = cast_slice::<_, u32>(packed)[first * layout.rows + lane..].iter();
        row.iter_mut().zip(words.step_by(COLUMNS.min(layout.columns - first))).for_each(|(out, &word)| *out = word);
    }
    Ok(())
}

/// A packed matrix, as the kernels read it.
pub struct Panels {
    packed: Buffer,
    depth: usize,
    whole_count: usize,
    /// A last panel that has fewer columns, padded; or one number for all, in every column.
    last: Vec<Line>,
}

impl Panels {
    pub fn new(given: &Buffer, layout: Option<PackedLayout>, is_packed: bool) -> Result<Self> {
        let mut packed = given.clone();
        let Some(layout) = layout else {
            let last = vec![bytemuck::cast([given.slice::<f32>()[0]; COLUMNS])];
            return Ok(Self { packed, depth: 1, whole_count: 0, last });
        };
        if !is_packed {
            pack_in_place(&layout, packed.make_unique()?.bytes_mut())?;
        }
        let (depth, whole_count) = (layout.rows, layout.columns / COLUMNS);
        let rest = &packed.bytes()[whole_count * depth * size_of::<Line>()..];
        let padded = |words: &[u8]| std::array::from_fn(|at| words.get(at).copied().unwrap_or(0));
        let last = rest.chunks((rest.len() / depth).max(1)).map(padded).collect();
        Ok(Self { packed, depth, whole_count, last })
    }

    #[inline(always)]
    pub fn get(&self, panel: usize) -> &[Line] {
        if panel >= self.whole_count {
            return &self.last;
        }
        &self.packed.bytes().as_chunks().0[panel * self.depth..][..self.depth]
    }
}
