//! The instructions that an expression can hold, and the expression that some of them make.

use smallvec::SmallVec;

use crate::error::Result;
use crate::ir::{
    Access, Action, Expression, Function, Instruction, Operand, Primitive, Reducer, ScalarOp, StaticTensor, Sum, Term,
    Totals, Value,
};
use crate::plan::Listing;

/// A sum with fewer elements, or fewer terms for each total, is quicker on its own.
const SMALLEST_SUM: usize = 1024;
const FEWEST_TERMS: usize = 32;

/// From this many elements on, a few cheap steps take less time than storing their result.
const WORTH_RECOMPUTING: usize = 1024;
const MOST_RECOMPUTED: u8 = 4;

#[derive(Clone, Copy)]
enum Work {
    Map(Function),
    Sum(Totals),
}

#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub instruction: &'a Instruction,
    pub result: &'a StaticTensor,
    /// The elements that it sweeps.
    pub count: usize,
    work: Work,
}

impl<'a> Member<'a> {
    pub fn new(instruction: &'a Instruction) -> Option<Self> {
        let (primitive, result) = (instruction.primitive()?, instruction.outputs.first()?.as_static()?);
        let (work, count) = match primitive {
            Primitive::Map(function) => (Work::Map(*function), result.count()),
            Primitive::Reduce { reducer: Reducer::Sum, reduced } if result.dtype.is_float() => {
                let is_large = |x: &&StaticTensor| x.count() >= SMALLEST_SUM.max(FEWEST_TERMS * result.count());
                let x = instruction.inputs[0].as_static().filter(is_large)?;
                (Work::Sum(Totals::new(&x.shape, reduced)?), x.count())
            }
            _ => return None,
        };
        Some(Self { instruction, result, count, work })
    }

    pub fn operands(self) -> impl Iterator<Item = &'a StaticTensor> {
        self.instruction.inputs.iter().filter_map(Value::as_static)
    }

    pub fn is_sum(&self) -> bool {
        matches!(self.work, Work::Sum(_))
    }

    /// The one large operand of a cheap function, if it is no wider than the result.
    fn cheap_source(self) -> Option<&'a StaticTensor> {
        let mut large = self.operands().filter(|operand| operand.count() == self.count);
        let (Work::Map(function), Some(source), None) = (self.work, large.next(), large.next()) else { return None };
        (self.count >= WORTH_RECOMPUTING && function.cost() == 1 && source.dtype.width() <= self.result.dtype.width())
            .then_some(source)
    }
}

/// For each value, how many cheap steps rematerialise it from a value that is stored anyway, or zero if it should be
/// stored.
pub fn recompute_costs(listing: &Listing) -> Vec<u8> {
    let mut steps: Vec<Option<u8>> = vec![None; listing.values.len()];
    for instruction in listing.instructions.iter().filter(|it| it.primitive().is_some()) {
        if let Some(member) = Member::new(instruction) {
            let before = member.cheap_source().and_then(|source| steps[source.id as usize]);
            steps[member.result.id as usize] = before.filter(|&it| it < MOST_RECOMPUTED).map(|it| it + 1);
        } else {
            instruction.outputs.iter().filter_map(Value::id).for_each(|id| steps[id as usize] = Some(0));
        }
    }
    steps.into_iter().map(Option::unwrap_or_default).collect()
}

/// What an elementwise instruction computes, whether or not it was fused.
pub fn expression_of(instruction: &Instruction) -> Option<Expression> {
    match instruction.primitive()? {
        Primitive::Fused(expression) => Some(expression.clone()),
        &Primitive::Map(function) => {
            let [inputs, outputs] = instruction.types();
            Expression::of(function, &inputs, &outputs[0].shape).ok()
        }
        _ => None,
    }
}

/// Builds the fused instruction for some members, each with whether its result is stored. It takes the place of `last`.
pub fn assemble(members: &[(Member, bool)], last: &Instruction) -> Result<Instruction> {
    let mut expression = Expression { count: members[0].0.count, ..Expression::default() };
    let (mut inputs, mut terms) = (Vec::<&StaticTensor>::new(), Vec::<&StaticTensor>::new());
    let (mut outputs, mut sums) = (Vec::new(), Vec::new());
    for &(member, kept) in members {
        let mut operands = SmallVec::<[Operand; 3]>::new();
        for operand in member.operands() {
            if let Some(earlier) = terms.iter().position(|earlier| earlier.id == operand.id) {
                operands.push(Operand::Term(earlier));
                continue;
            }
            let access =
                if member.is_sum() { Access::Whole } else { Access::new(&operand.shape, &member.result.shape)? };
            let known =
                inputs.iter().zip(&expression.inputs).position(|(input, it)| input.id == operand.id && it.1 == access);
            operands.push(Operand::Input(known.unwrap_or(inputs.len())));
            if known.is_none() {
                inputs.push(operand);
                expression.inputs.push((operand.dtype, access));
            }
        }
        match member.work {
            Work::Map(function) => {
                expression.outputs.extend(kept.then_some(terms.len()));
                outputs.extend(kept.then_some(member.result));
                expression.terms.push(Term { function, operands, node: Some(member.instruction.origin.node) });
                terms.push(member.result);
            }
            Work::Sum(totals) => {
                expression.sums.push(Sum { operand: operands[0], totals });
                sums.push(member.result);
            }
        }
    }
    contract(&mut expression);
    Ok(Instruction {
        action: Action::Compute(Primitive::Fused(expression)),
        inputs: inputs.into_iter().cloned().map(Value::from).collect(),
        outputs: outputs.into_iter().chain(sums).cloned().map(Value::from).collect(),
        fused: members.iter().map(|(member, _)| member.instruction.name).collect(),
        origin: last.origin.clone(),
        ..*last
    })
}

/// Contracts an addition and the product that only it reads into one multiply-add. It still rounds twice.
fn contract(expression: &mut Expression) {
    let Expression { terms, outputs, sums, .. } = expression;
    let mut reads = vec![0; terms.len()];
    let operands = terms.iter().flat_map(|term| term.operands.clone()).chain(sums.iter().map(|sum| sum.operand));
    operands.filter_map(Operand::term).chain(outputs.iter().copied()).for_each(|term| reads[term] += 1);
    let mut dropped = Vec::new();
    for position in 0..terms.len() {
        let Function { op, operand: dtype, .. } = terms[position].function;
        let lone_product =
            |operand: Operand| operand.term().filter(|&at| terms[at].function.op == ScalarOp::Mul && reads[at] == 1);
        if op == ScalarOp::Add
            && dtype.is_float()
            && let Some((side, product)) =
                (0..2).find_map(|side| Some((side, lone_product(terms[position].operands[side])?)))
        {
            let operands = [terms[product].operands[0], terms[product].operands[1], terms[position].operands[1 - side]];
            terms[position].function = Function::new(ScalarOp::MulAdd, dtype);
            terms[position].operands = operands.into();
            dropped.push(product);
        }
    }
    let renumber = |term: &mut usize| *term -= dropped.iter().filter(|&gone| gone < term).count();
    outputs.iter_mut().for_each(renumber);
    let mut positions = 0..;
    terms.retain(|_| positions.next().is_some_and(|position| !dropped.contains(&position)));
    for operand in expression.operands_mut() {
        if let Operand::Term(term) = operand {
            renumber(term);
        }
    }
}
