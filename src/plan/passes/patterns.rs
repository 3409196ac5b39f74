//! Looks back from an instruction at those that compute its operands, and replaces what is recognised.

use smallvec::SmallVec;

use crate::ir::{Action, Instruction, Place, Primitive, ScalarOp, StaticTensor, Value};
use crate::plan::Listing;
use crate::tensor::DType;

/// What an instruction becomes. Those that it then no longer reads are left for pruning.
pub struct Replacement {
    pub name: &'static str,
    pub primitive: Primitive,
    pub inputs: Vec<StaticTensor>,
}

pub struct Search<'a> {
    listing: &'a Listing,
    users: &'a [SmallVec<[u32; 2]>],
    producers: &'a [Option<u32>],
    /// That of the instruction which it starts from.
    place: Place,
}

/// Gives whether anything was replaced.
pub fn replace_all(listing: &mut Listing, recognise: impl Fn(&Search, &Instruction) -> Option<Replacement>) -> bool {
    let (users, producers) = (listing.users(), listing.producers());
    let at =
        |it: &Instruction| recognise(&Search { listing, users: &users, producers: &producers, place: it.place }, it);
    let found = Vec::from_iter(listing.instructions.iter().map(at));
    let is_changed = found.iter().any(Option::is_some);
    for (instruction, found) in listing.instructions.iter_mut().zip(found) {
        if let Some(Replacement { name, primitive, inputs }) = found {
            instruction.name = name;
            instruction.action = Action::Compute(primitive);
            instruction.inputs = inputs.into_iter().map(Value::from).collect();
        }
    }
    is_changed
}

impl<'a> Search<'a> {
    /// The instruction that computes `value`, if it runs at the same place.
    pub fn producer(&self, value: &StaticTensor) -> Option<&'a Instruction> {
        let position = self.producers[value.id as usize]?;
        Some(&self.listing.instructions[position as usize]).filter(|it| it.place == self.place)
    }

    /// As [`Self::producer`], if nothing else reads the value.
    pub fn private_producer(&self, value: &StaticTensor) -> Option<&'a Instruction> {
        self.producer(value).filter(|_| self.users[value.id as usize].len() == 1)
    }

    /// The operands of the private producer of `value`, if that is this function.
    pub fn operands_of<const N: usize>(&self, value: &StaticTensor, op: ScalarOp) -> Option<[&'a StaticTensor; N]> {
        operands(self.private_producer(value)?, op)
    }

    /// The value of a single int64 constant that is not negative.
    pub fn position(&self, value: &StaticTensor) -> Option<usize> {
        let &[index] = self.listing.values[value.id as usize].plain_constant()?.slice::<i64>() else { return None };
        index.try_into().ok()
    }

    /// The value of a single float32 constant.
    pub fn number(&self, value: &StaticTensor) -> Option<f32> {
        let constant = self.listing.values[value.id as usize].plain_constant()?;
        (constant.dtype() == DType::F32 && constant.len() == 1).then(|| constant.slice()[0])
    }
}

/// An instruction's operands, if it is this function of float32.
pub fn operands<const N: usize>(instruction: &Instruction, op: ScalarOp) -> Option<[&StaticTensor; N]> {
    let Primitive::Map(function) = instruction.primitive()? else { return None };
    if function.op != op || function.operand != DType::F32 {
        return None;
    }
    SmallVec::<[_; N]>::from_iter(instruction.inputs.iter().filter_map(Value::as_static)).into_inner().ok()
}

/// For a function whose operands commute.
pub fn in_either_order<'a, T>(
    [a, b]: [&'a StaticTensor; 2],
    recognise: impl Fn(&'a StaticTensor, &'a StaticTensor) -> Option<T>,
) -> Option<T> {
    recognise(a, b).or_else(|| recognise(b, a))
}
