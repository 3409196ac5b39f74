//! Packing and unpacking. Both go slab by slab: a slab is some blocks that fill the same memory packed or not.

use std::ops::Range;

use super::blocks::{Block, column_blocks, row_blocks};
use super::stored::StoredWeight;
use crate::context::Workers;
use crate::cpu::linear::tile::panel_columns;
use crate::cpu::linear::{blocks, quantized};
use crate::cpu::movement::target::Target;
use crate::cpu::movement::transpose::transpose;
use crate::error::Result;
use crate::ir::{ElementFormat, PackedLayout};
use crate::tensor::{Buffer, Scratch};
use crate::with_format;

/// Whole columns of a transposed matrix, or else whole rows.
struct Slab<'a> {
    layout: &'a PackedLayout,
    /// What it covers of the matrix.
    whole: Block,
}

/// One panel of a slab.
struct Panel {
    depth: usize,
    width: usize,
    /// Where it starts in the packed slab, and in the unpacked one.
    packed_start: usize,
    unpacked_start: usize,
}

type Rearrange<W> = fn(&Slab, &[W], &mut [W]);

pub fn pack<W: StoredWeight>(layout: &PackedLayout, matrix: &[W], mut out: &mut [W], workers: &Workers) -> Result<()> {
    let slabs = slabs::<W::Float>(layout);
    let mut panels = Vec::new();
    for slab in &slabs {
        slab.for_panels::<W::Float>(|panel| {
            let to = out.split_off_mut(..panel.depth * panel.width).expect("the panels cover the matrix");
            panels.push((slab, panel, to));
        });
    }
    workers.for_rows(&mut panels, 1, matrix.len() / 2, |_, panels| {
        for (slab, panel, to) in panels {
            pack_panel(slab, panel, &matrix[slab.span()], to);
        }
        Ok(())
    })
}

/// If it fails, nothing has changed.
pub fn pack_in_place(layout: &PackedLayout, matrix: &mut Buffer) -> Result<()> {
    match layout.format {
        ElementFormat::Int8 => quantized::pack_in_place(layout, matrix.bytes_mut()),
        ElementFormat::Words => blocks::pack_in_place(layout, matrix.bytes_mut()),
        floats => with_format!(floats, W => in_place::<W>(layout, matrix.slice_mut(), pack_slab)),
    }
}

/// If it fails, nothing has changed.
pub fn unpack_in_place(layout: &PackedLayout, packed: &mut Buffer) -> Result<()> {
    match layout.format {
        ElementFormat::Int8 => quantized::unpack_in_place(layout, packed.bytes_mut()),
        ElementFormat::Words => blocks::unpack_in_place(layout, packed.bytes_mut()),
        floats => with_format!(floats, W => in_place::<W>(layout, packed.slice_mut(), unpack_slab)),
    }
}

fn in_place<W: StoredWeight>(layout: &PackedLayout, values: &mut [W], rearrange: Rearrange<W>) -> Result<()> {
    let slabs = slabs::<W::Float>(layout);
    let largest = slabs.iter().map(|slab| slab.span().len()).max().unwrap_or(0);
    let mut scratch = Scratch::new(largest)?;
    for slab in &slabs {
        let values = &mut values[slab.span()];
        let before = &mut scratch[..values.len()];
        before.copy_from_slice(values);
        rearrange(slab, before, values);
    }
    Ok(())
}

fn slabs<T>(layout: &PackedLayout) -> Vec<Slab<'_>> {
    let slab = |rows, columns| Slab { layout, whole: Block { rows, columns } };
    if layout.transposed {
        column_blocks::<T>(layout).map(|columns| slab(0..layout.rows, columns)).collect()
    } else {
        row_blocks(layout).map(|rows| slab(rows, 0..layout.columns)).collect()
    }
}

impl Slab<'_> {
    fn span(&self) -> Range<usize> {
        self.whole.span(self.layout)
    }

    /// How far apart the unpacked columns are if it is transposed, or else the rows.
    fn step(&self) -> usize {
        if self.layout.transposed { self.layout.rows } else { self.layout.columns }
    }

    fn for_panels<T>(&self, mut visit: impl FnMut(Panel)) {
        let Block { rows: own_rows, columns: own_columns } = &self.whole;
        for rows in row_blocks(self.layout).filter(|rows| own_rows.contains(&rows.start)) {
            let row = rows.start - own_rows.start;
            for columns in panel_columns::<T>(own_columns.len()) {
                visit(Panel {
                    depth: rows.len(),
                    width: columns.len(),
                    packed_start: row * own_columns.len() + columns.start * rows.len(),
                    unpacked_start: match self.layout.transposed {
                        true => columns.start * self.step() + row,
                        false => row * self.step() + columns.start,
                    },
                });
            }
        }
    }
}

fn pack_slab<W: StoredWeight>(slab: &Slab, unpacked: &[W], packed: &mut [W]) {
    slab.for_panels::<W::Float>(|panel| {
        pack_panel(slab, &panel, unpacked, &mut packed[panel.packed_start..][..panel.depth * panel.width]);
    });
}

/// `unpacked` is the whole slab.
fn pack_panel<W: StoredWeight>(slab: &Slab, panel: &Panel, unpacked: &[W], to: &mut [W]) {
    let (from, width) = (&unpacked[panel.unpacked_start..], panel.width);
    if slab.layout.transposed {
        transpose(from, slab.step(), Target::new(to, width));
    } else {
        for (to, from) in to.chunks_exact_mut(width).zip(from.chunks(slab.step())) {
            to.copy_from_slice(&from[..width]);
        }
    }
}

fn unpack_slab<W: StoredWeight>(slab: &Slab, packed: &[W], unpacked: &mut [W]) {
    let step = slab.step();
    slab.for_panels::<W::Float>(|Panel { depth, width, packed_start, unpacked_start }| {
        let from = &packed[packed_start..][..depth * width];
        if slab.layout.transposed {
            let (column, row) = (unpacked_start / step, unpacked_start % step);
            transpose(from, width, Target::new(unpacked, step).part(column..column + width, row..row + depth));
        } else {
            for (from, to) in from.chunks_exact(width).zip(unpacked[unpacked_start..].chunks_mut(step)) {
                to[..width].copy_from_slice(from);
            }
        }
    });
}
