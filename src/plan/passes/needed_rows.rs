//! Computes only those rows of a product that are read, such as the last position's logits.
//!
//! A slice of whole rows moves up through elementwise functions and into the product, whose left operand is then sliced.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::builder::ValueInfo;
use crate::ir::geometry::Region;
use crate::ir::{Action, Instruction, Primitive, StaticTensor, Value, ValueId};
use crate::plan::Listing;
use crate::tensor::shape;

/// How many functions a slice may pass on its way to a product.
const LONGEST_CHAIN: usize = 8;

/// The elements of a value that are read, and the value that should hold them.
struct Slice {
    elements: Range<usize>,
    result: StaticTensor,
}

struct Uses {
    users: Vec<SmallVec<[u32; 2]>>,
    producers: Vec<Option<u32>>,
}

pub fn compute_needed_rows(listing: &mut Listing) {
    if !listing.instructions.iter().any(|it| slice(listing, it).is_some()) {
        return;
    }
    let uses = Uses { users: listing.users(), producers: listing.producers() };
    let mut pending = FxHashMap::<ValueId, Slice>::default();
    // What is inserted before each instruction, and whether that is then dropped.
    let mut before = Vec::from_iter(listing.instructions.iter().map(|_| Vec::new()));
    let mut dropped = vec![false; before.len()];
    for position in (0..before.len()).rev() {
        let instruction = &listing.instructions[position];
        if let Some(slice) = instruction.outputs.first().and_then(|output| pending.remove(&output.id()?)) {
            before[position] = narrow(listing, position, slice, &uses, &mut pending);
        } else if let Some((source, slice)) = slice(listing, instruction)
            && uses.leads_to_product(listing, (source, position), &slice.elements, LONGEST_CHAIN)
        {
            pending.insert(source.id, slice);
            dropped[position] = true;
        }
    }
    for ((instruction, before), is_dropped) in
        std::mem::take(&mut listing.instructions).into_iter().zip(before).zip(dropped)
    {
        listing.instructions.extend(before);
        listing.instructions.extend((!is_dropped).then_some(instruction));
    }
}

/// If the instruction copies a run of neighbouring elements: the value that it takes them from, and which they are.
fn slice<'a>(listing: &Listing, instruction: &'a Instruction) -> Option<(&'a StaticTensor, Slice)> {
    let (source, result) = (instruction.inputs.first()?.as_static()?, instruction.outputs.first()?.as_static()?);
    let start = match instruction.primitive()? {
        Primitive::Copy(region) if region.is_all_of(result.count()) => region.offset,
        &Primitive::Gather { axis } if shape::len(&source.shape[..axis]) == 1 => {
            let &[index] = listing.constant(&instruction.inputs[1])?.as_plain()?.slice::<i64>() else { return None };
            usize::try_from(index).ok().filter(|&index| index < source.shape[axis])? * result.count()
        }
        _ => return None,
    };
    (result.count() > 0).then(|| (source, Slice { elements: start..start + result.count(), result: result.clone() }))
}

/// If it is a product that can be cut down to some of its rows: the length of a row of its left operand, and of its result.
fn row_lengths(primitive: &Primitive, inputs: &[Value]) -> Option<(usize, usize)> {
    match primitive {
        Primitive::MatMul { product, batch: 1, .. } if !product.transpose_a => Some((product.k, product.n)),
        Primitive::QuantizedMatMul(it)
            if it.batch == 1 && it.window.is_none() && inputs[2].as_static()?.count() == 1 =>
        {
            Some((it.product.k, it.product.n))
        }
        Primitive::BlockMatMul(it) => Some((it.k, it.n)),
        _ => None,
    }
}

impl Uses {
    /// Whether the instruction at `reader` alone reads `value`, and a slice of that could be moved into a product.
    fn leads_to_product(
        &self,
        listing: &Listing,
        (value, reader): (&StaticTensor, usize),
        elements: &Range<usize>,
        steps: usize,
    ) -> bool {
        let Some(position) = self.producers[value.id as usize].map(|position| position as usize) else { return false };
        let it = &listing.instructions[position];
        if self.users[value.id as usize].len() > 1 || it.place != listing.instructions[reader].place {
            return false;
        }
        let is_whole_rows = |width: usize| elements.start.is_multiple_of(width) && elements.end.is_multiple_of(width);
        match it.primitive() {
            Some(Primitive::Map(function)) if steps > 0 && !function.checked => {
                let width = it.outputs[0].as_static().and_then(|output| output.shape.last()).map_or(1, |&width| width);
                let inputs = || it.inputs.iter().filter_map(Value::as_static);
                let is_whole = |input: &&StaticTensor| input.count() == value.count();
                let is_one_row = |input: &StaticTensor| input.count() == input.shape.last().map_or(1, |&last| last);
                is_whole_rows(width)
                    && inputs().all(|input| is_whole(&input) || is_one_row(input))
                    && inputs()
                        .filter(is_whole)
                        .any(|input| self.leads_to_product(listing, (input, position), elements, steps - 1))
            }
            Some(primitive) => row_lengths(primitive, &it.inputs).is_some_and(|(_, width)| is_whole_rows(width)),
            None => false,
        }
    }
}

/// Makes an instruction compute only a slice. Gives the instructions that slice those of its operands which stay whole.
fn narrow(
    listing: &mut Listing,
    position: usize,
    Slice { elements, result }: Slice,
    uses: &Uses,
    pending: &mut FxHashMap<ValueId, Slice>,
) -> Vec<Instruction> {
    let it = &listing.instructions[position];
    let whole = it.outputs[0].as_static().expect("a primitive's result is static").clone();
    let product = it.primitive().and_then(|primitive| row_lengths(primitive, &it.inputs));
    let width = product.map_or(whole.shape.last().map_or(1, |&width| width), |(_, width)| width);
    let (rows, level) = (elements.start / width..elements.end / width, it.place.level);

    let (mut inputs, mut copies) = (it.inputs.clone(), Vec::new());
    for (index, input) in inputs.iter_mut().enumerate() {
        let source = input.as_static().expect("a primitive's inputs are static").clone();
        let row_len = match product {
            Some((depth, _)) if index == 0 => depth,
            Some(_) => continue,
            None if source.count() == whole.count() => width,
            None => {
                *input = StaticTensor { shape: smallvec![source.count()], ..source }.into();
                continue;
            }
        };
        let elements = rows.start * row_len..rows.end * row_len;
        let info = ValueInfo { storage: Some((source.dtype, elements.len())), constant: None, producer: None, level };
        *input = listing.add_value(info, &[rows.len(), row_len]);
        let slice = Slice { elements, result: input.as_static().expect("it was added as static").clone() };
        if !slice.elements.is_empty()
            && uses.leads_to_product(listing, (&source, position), &slice.elements, LONGEST_CHAIN)
        {
            pending.insert(source.id, slice);
        } else {
            copies.push(copy(&listing.instructions[position], source, slice));
        }
    }

    let it = &mut listing.instructions[position];
    it.inputs = inputs;
    it.outputs = smallvec![StaticTensor { shape: smallvec![rows.len(), width], ..result }.into()];
    match &mut it.action {
        Action::Compute(Primitive::MatMul { product, .. }) => product.m = rows.len(),
        Action::Compute(Primitive::QuantizedMatMul(it)) => it.product.m = rows.len(),
        Action::Compute(Primitive::BlockMatMul(it)) => it.m = rows.len(),
        _ => {}
    }
    copies
}

fn copy(reader: &Instruction, source: StaticTensor, Slice { elements, result }: Slice) -> Instruction {
    Instruction {
        name: "slice",
        action: Action::Compute(Primitive::Copy(Region { offset: elements.start, ..Region::whole(&result.shape) })),
        inputs: smallvec![source.into()],
        outputs: smallvec![result.into()],
        origin: reader.origin.clone(),
        fused: Vec::new(),
        ..*reader
    }
}
