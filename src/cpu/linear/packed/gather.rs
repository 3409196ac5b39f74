//! Looks up rows of a table that is packed for a product, as an embedding that also scores the output is.

use super::blocks::{Block, column_blocks, row_blocks};
use super::stored::StoredWeight;
use crate::context::Workers;
use crate::cpu::linear::tile::panel_columns;
use crate::cpu::movement::gather::check_positions;
use crate::error::Result;
use crate::ir::PackedLayout;

/// Each element of a column lies in a cache line of its own.
pub const CYCLES_PER_ELEMENT: usize = 16;

/// The table's rows are the packed matrix's columns.
pub fn gather<W: StoredWeight>(
    layout: &PackedLayout,
    packed: &[W],
    indices: &[i64],
    out: &mut [W],
    workers: &Workers,
) -> Result<()> {
    check_positions(indices, layout.columns)?;
    workers.for_rows(out, layout.rows, out.len() * CYCLES_PER_ELEMENT, |first, rows| {
        for (&index, row) in indices[first..].iter().zip(rows.chunks_exact_mut(layout.rows)) {
            read_column(layout, packed, index as usize, row);
        }
        Ok(())
    })
}

fn read_column<W: StoredWeight>(layout: &PackedLayout, packed: &[W], column: usize, out: &mut [W]) {
    let columns = column_blocks::<W::Float>(layout).find(|block| block.contains(&column)).expect("it was checked");
    let in_block = column - columns.start;
    let panel = panel_columns::<W::Float>(columns.len()).find(|panel| panel.contains(&in_block)).expect("it is there");
    for rows in row_blocks(layout) {
        let block = &packed[Block { rows: rows.clone(), columns: columns.clone() }.span(layout)];
        let elements = block[panel.start * rows.len() + in_block - panel.start..].iter().step_by(panel.len());
        out[rows].iter_mut().zip(elements).for_each(|(out, &element)| *out = element);
    }
}
