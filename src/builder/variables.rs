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
    /// The plan is valid while the variable's [`Variable::type_version`] equals this.
    pub type_version: u64,
    /// Its type when the run starts.
    pub initial: Option<TensorType>,
    /// Its type now, unless `unknown`.
    pub current: Option<TensorType>,
    pub unknown: bool,
    /// Counts the writes so far, and the Ruby callbacks, which may assign any variable.
    pub writes: usize,
    /// Whether any node of the plan writes it.
    pub written: bool,
    /// Whether the plan assigns it, as opposed to updating it in place. The new value may depend on an earlier read.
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
            // Read the version first, so that a change between the two reads invalidates the plan.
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

    /// A Ruby callback may assign any variable, so assume that it did.
    pub fn forget_variables(&mut self) {
        self.variables_unknown = true;
        for tracked in &mut self.variables {
            (tracked.unknown, tracked.writes) = (true, tracked.writes + 1);
        }
    }
}
