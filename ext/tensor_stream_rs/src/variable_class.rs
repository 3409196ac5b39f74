//! `Native::Variable`: one variable's value.

use std::sync::Arc;

use magnus::{Error, RArray, RModule, Ruby, Value, function, method, prelude::*};
use tensor_stream_core::context::{Claims, Variable, Workers};
use tensor_stream_core::tensor::Tensor;

use crate::errors::{Outcome, boundary};
use crate::{background, convert, family, tensor_class};

#[magnus::wrap(class = "TensorStreamRs::Native::Variable", free_immediately)]
pub struct RubyVariable(pub Arc<Variable>);

impl RubyVariable {
    fn new(name: String) -> Self {
        Self(Arc::new(Variable::new(name)))
    }

    fn tensor(ruby: &Ruby, this: &Self) -> Option<Value> {
        this.0.get().map(|tensor| tensor_class::wrap(ruby, tensor))
    }

    fn to_ruby(ruby: &Ruby, this: &Self) -> Result<Option<Value>, Error> {
        boundary(ruby, || this.0.get().map(|tensor| convert::to_ruby(ruby, &tensor)).transpose())
    }

    fn store(ruby: &Ruby, this: &Self, value: Option<Value>) -> Result<(), Error> {
        boundary(ruby, || {
            this.0.set(value.map(|value| convert::from_ruby(ruby, value, None)).transpose()?);
            Ok(())
        })
    }

    fn is_initialized(&self) -> bool {
        self.0.tensor_type().is_some()
    }

    fn version(&self) -> u64 {
        self.0.version()
    }
}

/// Gives each variable of the pairs its value, as one step that overlaps no run which writes any of them.
fn replace(ruby: &Ruby, pairs: RArray) -> Result<(), Error> {
    let read = |pair: Value| -> Outcome<(Arc<Variable>, Tensor)> {
        let (variable, value) = <(&RubyVariable, Value)>::try_convert(pair)?;
        Ok((variable.0.clone(), convert::from_ruby(ruby, value, None)?))
    };
    boundary(ruby, || {
        let values = pairs.into_iter().map(read).collect::<Outcome<Vec<_>>>()?;
        let claims = Claims::new(values.iter().map(|(variable, _)| variable.clone()), true);
        let store = move || values.into_iter().for_each(|(variable, value)| variable.set(Some(value)));
        let family = family::current(ruby)?;
        if let Some(_turn) = claims.try_turn(family) {
            store();
            return Ok(());
        }
        Ok(background::stoppable(ruby, move |cancelled| {
            let workers = Workers::cancellable(1, cancelled);
            let _turn = claims.wait_for_turn(family, &workers)?;
            workers.check().map(|()| store())
        })??)
    })
}

pub fn define(ruby: &Ruby, native: RModule) -> Result<(), Error> {
    let class = native.define_class("Variable", ruby.class_object())?;
    class.define_singleton_method("new", function!(RubyVariable::new, 1))?;
    class.define_singleton_method("clock", function!(Variable::clock, 0))?;
    class.define_singleton_method("replace", function!(replace, 1))?;
    class.define_method("tensor", method!(RubyVariable::tensor, 0))?;
    class.define_method("to_ruby", method!(RubyVariable::to_ruby, 0))?;
    class.define_method("store", method!(RubyVariable::store, 1))?;
    class.define_method("initialized?", method!(RubyVariable::is_initialized, 0))?;
    class.define_method("version", method!(RubyVariable::version, 0))
}
