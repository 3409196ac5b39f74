//! Elementwise functions of some inputs, and of each other.

use smallvec::SmallVec;

use super::Function;
use crate::error::Result;
use crate::tensor::axes::{Axes, Axis};
use crate::tensor::{DType, TensorType, shape};

/// How an operand that may be broadcast, or sliced, is read.
#[derive(Debug, Clone, PartialEq)]
pub enum Access {
    /// Element for element.
    Whole,
    /// All of its `period` elements, over and over: a scalar, or a bias.
    Repeated { period: usize },
    /// From `offset` on, by sizes and strides, outermost first, with neighbouring axes merged. The last stride is 0 or 1.
    Strided { offset: usize, axes: SmallVec<[(usize, usize); 4]> },
}

impl Access {
    pub fn new(operand: &[usize], result: &[usize]) -> Result<Self> {
        let strides = shape::broadcast_strides(operand, result)?;
        let merged =
            Axes::merged(result.iter().zip(strides).map(|(&size, stride)| Axis { size, stride: stride as isize }));
        let axes: SmallVec<[_; 4]> = merged.0.iter().map(|axis| (axis.size, axis.stride as usize)).collect();
        Ok(match axes[..] {
            _ if shape::len(operand) == shape::len(result) => Self::Whole,
            [(_, 0)] | [(_, 0), (_, 1)] => Self::Repeated { period: shape::len(operand) },
            _ => Self::Strided { offset: 0, axes },
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Operand {
    Input(usize),
    Term(usize),
}

impl Operand {
    pub fn term(self) -> Option<usize> {
        if let Self::Term(term) = self { Some(term) } else { None }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Term {
    pub function: Function,
    pub operands: SmallVec<[Operand; 3]>,
    /// The graph node to blame if it overflows, where an expression holds several.
    pub node: Option<u32>,
}

/// The elements seen as a matrix with rows of `width`, and summed one way.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Totals {
    OfColumns { width: usize },
    OfRows { width: usize },
}

impl Totals {
    /// `None` unless the `reduced` axes are the leading ones or the trailing ones.
    pub fn new(shape: &[usize], reduced: &[bool]) -> Option<Self> {
        let (kept, reduced) = Axes::kept_and_reduced(shape, reduced);
        match (&kept.0[..], &reduced.0[..]) {
            ([] | [Axis { stride: 1, .. }], [_]) => Some(Self::OfColumns { width: kept.count() }),
            ([_], [Axis { stride: 1, size }]) => Some(Self::OfRows { width: *size }),
            _ => None,
        }
    }
}

/// A sum of floats.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sum {
    pub operand: Operand,
    pub totals: Totals,
}

/// Functions of the inputs and of earlier terms, each over `count` elements.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Expression {
    pub count: usize,
    pub inputs: Vec<(DType, Access)>,
    pub terms: Vec<Term>,
    /// The terms that are kept, each at most once.
    pub outputs: Vec<usize>,
    /// Sums of terms. Their results follow the `outputs`.
    pub sums: Vec<Sum>,
    /// Whether its first output overwrites its last input.
    pub in_place: bool,
}

impl Expression {
    /// One function of inputs that are broadcast to `shape`.
    pub fn of(function: Function, inputs: &[TensorType], shape: &[usize]) -> Result<Self> {
        let mut expression = Self::over(inputs, shape)?;
        expression.push(function, (0..inputs.len()).map(Operand::Input));
        expression.outputs.push(0);
        Ok(expression)
    }

    /// An expression over these inputs that has no terms yet.
    pub fn over(inputs: &[TensorType], shape: &[usize]) -> Result<Self> {
        let access = |input: &TensorType| Ok((input.dtype, Access::new(&input.shape, shape)?));
        let inputs = inputs.iter().map(access).collect::<Result<_>>()?;
        Ok(Self { count: shape::checked_len(shape)?, inputs, ..Self::default() })
    }

    pub fn push(&mut self, function: Function, operands: impl IntoIterator<Item = Operand>) -> Operand {
        self.terms.push(Term { function, operands: operands.into_iter().collect(), node: None });
        Operand::Term(self.terms.len() - 1)
    }

    /// `operand` as `dtype`.
    pub fn cast(&mut self, operand: Operand, dtype: DType) -> Operand {
        match self.dtype_of(operand) {
            from if from == dtype => operand,
            from => self.push(Function::cast(from, dtype), [operand]),
        }
    }

    /// The operands of its terms and of its sums.
    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Operand> {
        let of_terms = self.terms.iter_mut().flat_map(|term| &mut term.operands);
        of_terms.chain(self.sums.iter_mut().map(|sum| &mut sum.operand))
    }

    /// The same in place of an input, which changes places with the last.
    pub fn overwriting(mut self, input: usize) -> Self {
        let last = self.inputs.len() - 1;
        self.inputs.swap(input, last);
        for operand in self.operands_mut() {
            match operand {
                Operand::Input(at) if *at == input => *at = last,
                Operand::Input(at) if *at == last => *at = input,
                _ => {}
            }
        }
        Self { in_place: true, ..self }
    }

    pub fn dtype_of(&self, operand: Operand) -> DType {
        match operand {
            Operand::Input(input) => self.inputs[input].0,
            Operand::Term(term) => self.terms[term].function.result,
        }
    }
}
