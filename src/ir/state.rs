//! What a plan knows of each variable at the point that it has reached.

use std::sync::Arc;

use super::{Builder, Phase};
use crate::context::Variable;
use crate::error::Result;
use crate::tensor::TensorType;

#[derive(Clone)]
pub struct Tracked {
    pub variable: Arc<Variable>,
    /// The plan holds while the variable's [`Variable::layout`] is this.
    pub layout: u64,
    /// Its type when the run starts.
    pub initial: Option<TensorType>,
    /// Its type now, unless `unknown`.
    pub current: Option<TensorType>,
    pub unknown: bool,
    pub writes: usize,
    /// It is given a value outright, which may have been computed from its old one.
    pub assigned: bool,
    pub read: bool,
}

impl Builder<'_> {
    pub fn track(&mut self, variable: &Arc<Variable>) -> &mut Tracked {
        let position = *self.variable_positions.entry(Arc::as_ptr(variable).addr()).or_insert_with(|| {
            // In this order, so that a change in between outdates the plan.
            let (layout, initial) = (variable.layout(), variable.tensor_type());
            let (variable, current, unknown) = (variable.clone(), initial.clone(), self.variables_unknown);
            self.variables.push(Tracked {
                variable,
                layout,
                initial,
                current,
                unknown,
                writes: 0,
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
        crate::ensure!(!tracked.unknown, Execution, "the type of {} depends on data", variable.name());
        Ok(tracked.current.clone())
    }

    /// Notes a write that leaves the variable with this type, or with one that only running can tell.
    pub fn wrote(&mut self, variable: &Arc<Variable>, now: Option<TensorType>) {
        let certain = self.place.level == 0 && self.place.phase != Phase::Lazy;
        let tracked = self.track(variable);
        tracked.writes += 1;
        tracked.unknown |= now.is_none() || (now != tracked.current && !certain);
        tracked.current = now;
    }

    /// After the host has run something, which may have replaced any variable.
    pub fn forget_variables(&mut self) {
        self.variables_unknown = true;
        for tracked in &mut self.variables {
            (tracked.unknown, tracked.writes) = (true, tracked.writes + 1);
        }
    }
}
