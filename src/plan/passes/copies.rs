//! Lets a copy of a copy read the original. Splitting one projection into queries, keys and values makes three in a row.

use super::patterns::{Replacement, Search, replace_all};
use crate::ir::geometry::Region;
use crate::ir::{Instruction, Primitive, StaticTensor};
use crate::plan::Listing;

/// Gives whether anything was replaced.
pub fn join_copies(listing: &mut Listing) -> bool {
    replace_all(listing, |search, instruction| {
        let own = as_copy(search, instruction)?;
        let (source, region) = std::iter::successors(bypassed(search, &own), |copy| bypassed(search, copy)).last()?;
        Some(Replacement { name: instruction.name, primitive: Primitive::Copy(region), inputs: vec![source.clone()] })
    })
}

/// A value, and a region of it.
type Copy<'a> = (&'a StaticTensor, Region);

/// A gather at one known position is a copy too.
fn as_copy<'a>(search: &Search, instruction: &'a Instruction) -> Option<Copy<'a>> {
    let source = instruction.inputs.first()?.as_static()?;
    match instruction.primitive()? {
        Primitive::Copy(region) => Some((source, region.clone())),
        &Primitive::Gather { axis } => {
            let position = search.position(instruction.inputs[1].as_static()?).filter(|&at| at < source.shape[axis])?;
            Some((source, Region::whole(&source.shape).narrow(axis, position, 1, 1)))
        }
        _ => None,
    }
}

/// The same elements, one copy further back. Runs that are read whole must stay whole, or it could be far slower.
fn bypassed<'a>(search: &Search<'a>, (source, region): &Copy) -> Option<Copy<'a>> {
    let (original, inner) = as_copy(search, search.producer(source)?)?;
    let direct = region.through(&inner)?;
    let reads_runs = |region: &Region| region.axes().pop().stride == 1;
    (reads_runs(&direct) || !reads_runs(region)).then_some((original, direct))
}
