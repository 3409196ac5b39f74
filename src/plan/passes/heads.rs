//! Lets attention read its heads where a projection left them, and write them where the next one reads them. The
//! transposes around it are then left for pruning.

use smallvec::SmallVec;

use crate::ir::geometry::Region;
use crate::ir::{Action, Attention, HeadRows, Instruction, Primitive, Value};
use crate::plan::Listing;

const QUERIES: usize = 0;
const KEYS: usize = 1;
const VALUES: usize = 2;

/// More queries read the keys and values so often that a dense copy of those repays its cost.
const MOST_QUERIES: usize = 256;

/// Gives whether there is any attention.
pub fn leave_heads_in_place(listing: &mut Listing) -> bool {
    if !listing.instructions.iter().any(is_attention) {
        return false;
    }
    // Writing comes first, as the transpose of one result may be what the next attention reads.
    let (users, mut dropped) = (listing.users(), vec![false; listing.instructions.len()]);
    for position in 0..dropped.len() {
        if let Some(transpose) = write_in_place(&mut listing.instructions, position, &users) {
            dropped[transpose] = true;
        }
    }
    listing.remove(&dropped);

    let producers = listing.producers();
    for position in 0..listing.instructions.len() {
        if is_attention(&listing.instructions[position]) {
            for input in [QUERIES, KEYS, VALUES] {
                read_in_place(&mut listing.instructions, position, input, &producers);
            }
        }
    }
    true
}

fn is_attention(instruction: &Instruction) -> bool {
    matches!(instruction.primitive(), Some(Primitive::Attention { .. } | Primitive::AttentionGradient { .. }))
}

fn geometry_of(instruction: &mut Instruction) -> &mut Attention {
    match &mut instruction.action {
        Action::Compute(Primitive::Attention { geometry, .. } | Primitive::AttentionGradient { geometry, .. }) => {
            geometry
        }
        _ => unreachable!("only attention has heads"),
    }
}

/// The region that the instruction at `position` copies, if it runs at the same place as `other`.
fn copied_region(instructions: &[Instruction], position: usize, other: usize) -> Option<Region> {
    let Primitive::Copy(region) = instructions[position].primitive()? else { return None };
    (instructions[position].place == instructions[other].place).then(|| region.clone())
}

fn read_in_place(
    instructions: &mut [Instruction],
    position: usize,
    input: usize,
    producers: &[Option<u32>],
) -> Option<()> {
    let copy = producers[instructions[position].inputs[input].id()? as usize]? as usize;
    let region = copied_region(instructions, copy, position)?;
    let source: Value = instructions[copy].inputs[0].clone();
    let it = geometry_of(&mut instructions[position]);
    if it.queries > MOST_QUERIES {
        return None;
    }
    let (rows, size) = match input {
        QUERIES => (&mut it.layout.queries, (it.queries, it.depth)),
        KEYS => (&mut it.layout.keys, (it.keys, it.depth)),
        _ => (&mut it.layout.values, (it.keys, it.features)),
    };
    *rows = Some(Box::new(head_rows(&region, size, input == KEYS && it.keys_transposed)?));
    it.keys_transposed &= input != KEYS;
    instructions[position].inputs[input] = source;
    Some(())
}

/// Sees a region as matrices of `count` rows of `len`, or as their transposes. `None` unless the rows are contiguous.
fn head_rows(region: &Region, (count, len): (usize, usize), is_transposed: bool) -> Option<HeadRows> {
    let mut heads = region.axes();
    let (along_row, step) = if is_transposed {
        let step = heads.split_off(count)?;
        (heads.split_off(len)?, step)
    } else {
        (heads.split_off(len)?, heads.split_off(count)?)
    };
    (along_row == 1 && step >= len as isize).then_some(HeadRows { offset: region.offset, heads, step: step as usize })
}

/// If the result is only transposed, so that each row has its heads side by side: gives the position of that transpose.
fn write_in_place(instructions: &mut [Instruction], position: usize, users: &[SmallVec<[u32; 2]>]) -> Option<usize> {
    let Primitive::Attention { geometry: it, .. } = instructions[position].primitive()? else { return None };
    let &[user] = &users[instructions[position].outputs[0].id()? as usize][..] else { return None };
    let transpose = user as usize;
    let axes = copied_region(instructions, transpose, position)?.axes();
    let merged = axes.0.iter().nth_back(1).map(|axis| axis.size).filter(|&size| it.heads.is_multiple_of(size))?;
    let expected = Region::whole(&[it.heads / merged, merged, it.queries, it.features]).permuted(&[0, 2, 1, 3]);
    if axes != expected.axes() {
        return None;
    }
    geometry_of(&mut instructions[position]).layout.merged_heads = Some(merged);
    instructions[position].outputs[0] = instructions[transpose].outputs[0].clone();
    Some(transpose)
}
