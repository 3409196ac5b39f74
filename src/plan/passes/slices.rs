//! Lets an expression read a slice where it lies, as an LSTM reads its four gates from one product.

use super::members::expression_of;
use super::patterns::{Replacement, Search, replace_all};
use crate::ir::{Access, Instruction, Primitive, StaticTensor, Value};
use crate::plan::Listing;

/// A copy is quicker at shorter runs.
const SHORTEST_RUN: usize = 16;

/// Gives whether anything was replaced.
pub fn read_slices_in_place(listing: &mut Listing) -> bool {
    replace_all(listing, |search, instruction| {
        let operands = || instruction.inputs.iter().filter_map(Value::as_static);
        let is_elementwise = matches!(instruction.primitive()?, Primitive::Map(_) | Primitive::Fused(_));
        if !is_elementwise || operands().all(|input| as_slice(search, input).is_none()) {
            return None;
        }
        with_slices(search, instruction, operands().cloned().collect())
    })
}

fn with_slices(search: &Search, instruction: &Instruction, mut inputs: Vec<StaticTensor>) -> Option<Replacement> {
    let mut expression = expression_of(instruction)?;
    for (input, (_, access)) in inputs.iter_mut().zip(&mut expression.inputs) {
        if let Some((source, strided)) = as_slice(search, input).filter(|_| *access == Access::Whole) {
            (*input, *access) = (source.clone(), strided);
        }
    }
    Some(Replacement { name: instruction.name, primitive: Primitive::Fused(expression), inputs })
}

/// What a value is a slice of, and how to read it there, if nothing else reads the value.
fn as_slice<'a>(search: &Search<'a>, value: &StaticTensor) -> Option<(&'a StaticTensor, Access)> {
    let copy = search.private_producer(value)?;
    let Primitive::Copy(region) = copy.primitive()? else { return None };
    let axes = region.axes().0;
    let has_long_runs = axes.last().is_some_and(|run| run.stride == 1 && run.size >= SHORTEST_RUN);
    if !has_long_runs || value.count() == 0 || axes.iter().any(|axis| axis.stride < 0) {
        return None;
    }
    let axes = axes.iter().map(|axis| (axis.size, axis.stride as usize)).collect();
    Some((copy.inputs[0].as_static()?, Access::Strided { offset: region.offset, axes }))
}
