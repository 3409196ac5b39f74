//! What a plan knows of each variable at the point that it has reached.

use std::sync::Arc;

use super::Builder;
use crate::context::Variable;
use crate::error::Result;
use crate::ir::{Phase, Planned};
use crate::tensor::TensorType;

#[derive(Clone)]
pub struct Tracked {
    pub variable: Arc<Variable>,
    /// The plan holds while the variable's [`Variable::type_version`] is this.
    pub type_version: u64,
    /// Its type when the run starts.
    pub initial: Option<TensorType>,
    /// Its type now, unless `unknown`.
    pub current: Option<TensorType>,
    pub unknown: bool,
    /// Counts the writes so far, and the Ruby callbacks, which may assign any variable.
    pub writes: usize,
    /// Some node of the plan names it as its target.
    pub written: bool,
    /// It is given a value outright, which may have been computed from its old one.
    pub assigned: bool,
    pub read: bool,
}

impl Tracked {
    /// Whether the plan may leave it with another type or shape.
    pub fn is_retyped(&self) -> bool {
        self.written && (self.unknown || self.current != self.initial)
    }
}

impl Builder<'_> {
    pub fn track(&mut self, variable: &Arc<Variable>) -> &mut Tracked {
        let position = *self.variable_positions.entry(Arc::as_ptr(variable).addr()).or_insert_with(|| {
            // In this order, so that a change in between outdates the plan.
            let (type_version, initial) = (variable.type_version(), variable.tensor_type());
            let (variable, current, unknown) = (variable.clone(), initial.clone(), self.variables_unknown);
            self.variables.push(Tracked {
                variable,
                type_version,
                initial,
                current,
                unknown,
                writes: 0,
                written: false,
                assigned: false,
                read: false,
            });
            self.variables.len() - 1
        });
        &mut self.variables[position]
    }

    /// `None` while it is not initialized. Fails if only running can tell.
    pub fn variable_type(&mut self, variable: &Arc<Variable>) -> Result<Option<TensorType>> {
        let tracked = self.track(variable);
        crate::ensure!(!tracked.unknown, DependsOnData, "the type of {} depends on data", variable.name());
        Ok(tracked.current.clone())
    }

    /// Fails unless it is initialized.
    pub fn planned(&mut self, variable: &Arc<Variable>) -> Result<Planned> {
        let tensor_type = self.variable_type(variable)?.ok_or_else(|| variable.uninitialized())?;
        Ok(Planned { variable: variable.clone(), tensor_type })
    }

    /// Notes a write that leaves the variable with this type, or with one that only running can tell.
    pub fn wrote(&mut self, variable: &Arc<Variable>, now: Option<TensorType>) {
        let certain = self.place.level == 0 && self.place.phase != Phase::Lazy;
        let tracked = self.track(variable);
        tracked.writes += 1;
        tracked.written = true;
        tracked.unknown |= now.is_none() || (now != tracked.current && !certain);
        tracked.current = now;
    }

    /// After Ruby has run something, which may have replaced any variable.
    pub fn forget_variables(&mut self) {
        self.variables_unknown = true;
        for tracked in &mut self.variables {
            (tracked.unknown, tracked.writes) = (true, tracked.writes + 1);
        }
    }
}
