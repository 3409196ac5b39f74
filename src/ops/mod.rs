//! The ops, one file per family. An op checks its arguments, works out its result's type and shape, and lowers to
//! instructions. The same code serves planning, constant folding, and ops whose shapes depend on data.

mod arithmetic;
mod attention;
mod caches;
mod checks;
mod classic;
mod collectives;
mod control;
mod convolution;
mod detection;
mod dialect;
mod elementwise;
mod images;
mod indexing;
mod joining;
mod lowering;
mod matmul;
mod optimizers;
mod partition;
pub mod pinned_errors;
mod pooling;
mod quantized;
mod random;
mod reductions;
mod shapes;
mod signals;
mod slicing;
mod softmax;
mod sorting;
mod sources;
mod text;
mod variables;
mod window;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

pub use dialect::respell;
use lowering::Call;
pub use lowering::{Attribute, Attributes, Literal, Options, conform_result};

use crate::builder::Builder;
use crate::context::{Context, RuntimeValue};
use crate::error::Result;
use crate::ir::{Passes, Value};

type Lower = fn(&mut Call) -> Result<Value>;

/// How the planner treats an op.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Its result depends on its inputs alone.
    Pure,
    /// It draws random numbers, checks something, or forces its inputs to run.
    Acts,
    /// Input 1, if there is one, must run before input 0.
    Identity,
    Placeholder,
    ReadsVariable,
    /// It gives a variable a value outright.
    Assigns,
    /// It changes variables in place.
    Updates,
    /// Its first inputs are variables, which it changes in place.
    Optimizes,
    Case,
    Loop,
    LoopVariable,
    /// Ruby prints, and input 0 passes through.
    Prints,
    /// Ruby runs it, as it uses a file, or Ruby's strings and regular expressions.
    RunsInRuby,
}

#[derive(Clone, Copy)]
pub struct Op {
    pub name: &'static str,
    pub role: Role,
    lower: Lower,
}

/// Ops of one role, each under one name or several with spaces between.
type Family = (Role, &'static [(&'static str, Lower)]);

static REGISTRY: LazyLock<FxHashMap<&'static str, Op>> = LazyLock::new(|| {
    let families = [
        arithmetic::OPS,
        attention::OPS,
        caches::OPS,
        checks::OPS,
        classic::OPS,
        collectives::OPS,
        convolution::OPS,
        detection::OPS,
        dialect::OPS,
        elementwise::OPS,
        images::OPS,
        indexing::OPS,
        joining::OPS,
        matmul::OPS,
        optimizers::OPS,
        partition::OPS,
        pooling::OPS,
        quantized::OPS,
        random::OPS,
        reductions::OPS,
        shapes::OPS,
        signals::OPS,
        slicing::OPS,
        softmax::OPS,
        sorting::OPS,
        sources::OPS,
    ];
    let mut registry = FxHashMap::default();
    for (role, ops) in families.into_iter().chain(control::OPS).chain(variables::OPS).chain(pinned_errors::ops()) {
        for &(names, lower) in ops {
            registry.extend(names.split_whitespace().map(|name| (name, Op { name, role, lower })));
        }
    }
    registry
});

pub fn find(name: &str) -> Option<Op> {
    REGISTRY.get(name).copied()
}

pub fn names() -> impl Iterator<Item = &'static str> {
    REGISTRY.keys().copied()
}

impl Op {
    /// Appends the op's instructions. While planning, a failure only defers the op to the run, where it may fail again.
    pub fn lower(&self, builder: &mut Builder, inputs: &[Value], attributes: &Attributes) -> Result<Value> {
        let (inputs, settled) = lowering::settle(builder, inputs, attributes)?;
        let options = &settled.as_ref().unwrap_or(attributes).options_besides(dialect::is_inert);
        builder.wraps = options.flag("wraps");
        let result = (self.lower)(&mut Call { builder, inputs, options });
        builder.wraps = false;
        let result = result?;
        options.refuse_unread().map(|()| result)
    }

    /// Constant folding of one pure op, outside any plan. `None` if its result is too large or too slow to fold.
    pub fn fold(
        &self,
        inputs: Vec<RuntimeValue>,
        attributes: &Attributes,
        context: &Context,
    ) -> Result<Option<RuntimeValue>> {
        let mut builder = Builder::planning(context, Passes { fold: true, ..Passes::NONE });
        let inputs: Vec<Value> = inputs.into_iter().map(|input| builder.value_of(input)).collect();
        let result = self.lower(&mut builder, &inputs, attributes)?;
        Ok(builder.runtime_value_of(&result))
    }

    pub fn run(&self, inputs: Vec<RuntimeValue>, attributes: &Attributes, context: &Context) -> Result<RuntimeValue> {
        let mut builder = Builder::eager(context);
        let inputs: Vec<Value> = inputs.into_iter().map(|input| builder.value_of(input)).collect();
        let result = self.lower(&mut builder, &inputs, attributes)?;
        Ok(builder.runtime_value_of(&result).expect("an eager builder knows every value"))
    }
}
