//! A variable's value, shared by every run that names it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::*};

use smallvec::SmallVec;

use super::{Claim, Workers};
use crate::error::{Error, Result};
use crate::system::fork::{self, Lock};
use crate::tensor::{Tensor, TensorType};
use crate::{ensure, error};

static CLOCK: AtomicU64 = AtomicU64::new(0);

#[derive(Debug)]
pub struct Variable {
    name: String,
    value: Lock<Option<Tensor>>,
    /// Counts changes of type or shape, which outdate plans.
    type_version: AtomicU64,
    /// What [`Variable::clock`] became at its last write.
    version: AtomicU64,
    pub(super) claim: Claim,
}

impl PartialEq for Variable {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Variable {
    pub fn new(name: String) -> Self {
        Self {
            name,
            value: Lock::new(None),
            type_version: AtomicU64::new(0),
            version: AtomicU64::new(0),
            claim: Claim::default(),
        }
    }

    /// Counts the writes to all variables.
    pub fn clock() -> u64 {
        CLOCK.load(Relaxed)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn type_version(&self) -> u64 {
        self.type_version.load(Acquire)
    }

    pub fn version(&self) -> u64 {
        self.version.load(Acquire)
    }

    pub fn get(&self) -> Option<Tensor> {
        self.value.with(|value| value.clone())
    }

    pub fn tensor_type(&self) -> Option<TensorType> {
        self.value.with(|value| value.as_ref().map(Tensor::tensor_type))
    }

    pub fn set(&self, new: Option<Tensor>) {
        self.value.with(|value| self.replace(value, new))
    }

    /// Checks for cancellation while it holds the lock, so a run that was interrupted never writes afterwards.
    pub fn assign(&self, new: Tensor, workers: &Workers) -> Result<()> {
        self.value.with(|value| workers.check().map(|()| self.replace(value, Some(new))))
    }

    fn replace(&self, value: &mut Option<Tensor>, new: Option<Tensor>) {
        let old = std::mem::replace(value, new);
        self.record_write(old.as_ref().map(Tensor::tensor_type).as_ref(), value.as_ref())
    }

    pub fn uninitialized(&self) -> Error {
        error!(Execution, "variable {} is not initialized", self.name)
    }

    /// Changes several variables as one step that no other thread sees half done. If `change` fails it must leave
    /// the values as they were. As with [`Self::assign`], a cancelled run does not begin it.
    pub fn update<R>(
        variables: &[Arc<Self>],
        workers: &Workers,
        change: impl FnOnce(&mut [&mut Tensor]) -> Result<R>,
    ) -> Result<R> {
        // Lock in one global order, which prevents deadlock. The lists are filled in place, as moving them would take
        // longer than updating a scalar.
        let mut order = SmallVec::<[usize; 4]>::new();
        order.extend(0..variables.len());
        order.sort_unstable_by_key(|&position| Arc::as_ptr(&variables[position]));
        let distinct = order.windows(2).all(|pair| variables[pair[0]] != variables[pair[1]]);
        ensure!(distinct, Value, "one variable cannot play two parts in an update");
        fork::give_way();
        let mut guards = SmallVec::<[_; 4]>::new();
        order.iter().for_each(|&at| guards.push((at, variables[at].value.guard())));
        workers.check()?;
        guards.sort_unstable_by_key(|&(position, _)| position);
        let mut values = SmallVec::<[&mut Tensor; 4]>::new();
        for ((_, guard), variable) in guards.iter_mut().zip(variables) {
            values.push(guard.as_mut().ok_or_else(|| variable.uninitialized())?);
        }
        let mut before = SmallVec::<[_; 4]>::new();
        values.iter().for_each(|value| before.push(value.tensor_type()));
        let result = change(&mut values);
        for ((variable, value), before) in variables.iter().zip(&values).zip(&before) {
            variable.record_write(Some(before), Some(value));
        }
        result
    }

    fn record_write(&self, before: Option<&TensorType>, now: Option<&Tensor>) {
        if !before.zip(now).is_some_and(|(before, now)| now.has_type(before)) {
            self.type_version.fetch_add(1, Release);
        }
        self.version.store(CLOCK.fetch_add(1, Relaxed) + 1, Release);
    }
}
