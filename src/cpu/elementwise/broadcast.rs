//! How a program reads an operand that may be broadcast, or sliced.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use smallvec::SmallVec;

use crate::ir::Access;

/// Fills `block` with the elements, `width` bytes each, for the results from `start` on.
pub fn load(access: &Access, source: &[u8], width: usize, start: usize, block: &mut [u8]) {
    match width {
        1 => load_typed::<u8>(access, source, start, block),
        2 => load_typed::<u16>(access, cast_slice(source), start, cast_slice_mut(block)),
        4 => load_typed::<u32>(access, cast_slice(source), start, cast_slice_mut(block)),
        _ => load_typed::<u64>(access, cast_slice(source), start, cast_slice_mut(block)),
    }
}

fn load_typed<T: Pod>(access: &Access, source: &[T], start: usize, block: &mut [T]) {
    match (access, source) {
        (_, &[value]) => block.fill(value),
        (Access::Strided { offset, axes }, _) => load_strided(axes, &source[*offset..], start, block),
        _ => load_repeated(source, start % source.len(), block),
    }
}

fn load_repeated<T: Pod>(source: &[T], phase: usize, block: &mut [T]) {
    let mut filled = 0;
    for run in [&source[phase..], &source[..phase]] {
        let count = run.len().min(block.len() - filled);
        block[filled..filled + count].copy_from_slice(&run[..count]);
        filled += count;
    }
    while filled < block.len() {
        let count = filled.min(block.len() - filled);
        block.copy_within(..count, filled);
        filled += count;
    }
}

fn load_strided<T: Pod>(axes: &[(usize, usize)], source: &[T], start: usize, mut block: &mut [T]) {
    let Some((&(inner, inner_stride), outer)) = axes.split_last() else { return };
    let mut index = SmallVec::<[usize; 4]>::from_elem(0, outer.len());
    let (mut rest, mut phase, mut offset) = (start / inner, start % inner, 0);
    for (index, &(size, stride)) in index.iter_mut().zip(outer).rev() {
        (*index, rest) = (rest % size, rest / size);
        offset += *index * stride;
    }
    while !block.is_empty() {
        let (run, later) = block.split_at_mut((inner - phase).min(block.len()));
        if inner_stride == 0 {
            run.fill(source[offset]);
        } else {
            run.copy_from_slice(&source[offset + phase..][..run.len()]);
        }
        (block, phase) = (later, 0);
        for (index, &(size, stride)) in index.iter_mut().zip(outer).rev() {
            (*index, offset) = (*index + 1, offset + stride);
            if *index < size {
                break;
            }
            (*index, offset) = (0, offset - size * stride);
        }
    }
}
