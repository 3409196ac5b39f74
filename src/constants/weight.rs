//! A large constant, which every graph and plan that reads it shares.

use std::sync::{Arc, Weak};

use super::form::Stored;
use super::{Form, Recipe};
use crate::error::Result;
use crate::system::fork::{self, Lock};
use crate::tensor::{Buffer, DType};

#[derive(Debug)]
pub struct Weight {
    dtype: DType,
    count: usize,
    /// `None` if its elements were given.
    recipe: Option<Recipe>,
    steps: usize,
    /// One for each form that is in use. A weight without a recipe always has at least one.
    copies: Lock<Vec<Stored>>,
    /// The weights whose recipes begin with this one. The plans that read them keep them alive.
    derived: Lock<Vec<Weak<Weight>>>,
}

impl Weight {
    pub(super) fn given(buffer: Buffer) -> Arc<Self> {
        Arc::new(Self {
            dtype: buffer.dtype(),
            count: buffer.len(),
            recipe: None,
            steps: 0,
            copies: Lock::new(vec![Stored::new(buffer)]),
            derived: Lock::default(),
        })
    }

    fn computed(recipe: Recipe) -> Arc<Self> {
        Arc::new(Self {
            dtype: recipe.output.dtype,
            count: recipe.output.count(),
            steps: recipe.steps(),
            recipe: Some(recipe),
            copies: Lock::default(),
            derived: Lock::default(),
        })
    }

    pub(super) fn dtype(&self) -> DType {
        self.dtype
    }

    pub(super) fn count(&self) -> usize {
        self.count
    }

    pub(super) fn recipe(&self) -> Option<&Recipe> {
        self.recipe.as_ref()
    }

    /// How many primitives it takes to compute it from given weights.
    pub(super) fn steps(&self) -> usize {
        self.steps
    }

    /// The weight with this recipe, which is made if no plan has it yet.
    pub(super) fn derive(&self, recipe: Recipe) -> Arc<Self> {
        let mut derived = self.derived.guard();
        derived.retain(|weight| weight.strong_count() > 0);
        let known = derived.iter().filter_map(Weak::upgrade).find(|weight| weight.recipe.as_ref() == Some(&recipe));
        known.unwrap_or_else(|| {
            let weight = Self::computed(recipe);
            derived.push(Arc::downgrade(&weight));
            weight
        })
    }

    pub(super) fn has(&self, form: &Form) -> bool {
        self.copies.with(|copies| copies.iter().any(|copy| copy.form == *form))
    }

    /// The elements in a form. Nothing that is made for this is kept.
    pub(super) fn read(&self, form: &Form) -> Result<Buffer> {
        let nearest = self.copies.with(|copies| nearest(copies, form).cloned());
        Ok(self.copy_from(nearest, form)?.buffer)
    }

    /// The elements in a form, which then replaces every form that is not in use.
    pub(super) fn hold(&self, form: &Form) -> Result<Buffer> {
        fork::give_way();
        let mut copies = self.copies.guard();
        if !copies.iter().any(|copy| copy.form == *form) {
            match copies.iter_mut().find(|copy| !copy.is_in_use()) {
                Some(unused) => unused.rearrange(form)?,
                None => {
                    let made = self.copy_from(copies.first().cloned(), form)?;
                    copies.push(made);
                }
            }
        }
        let buffer = nearest(&copies, form).expect("it has a copy in that form").buffer.clone();
        copies.retain(Stored::is_in_use);
        Ok(buffer)
    }

    fn copy_from(&self, source: Option<Stored>, form: &Form) -> Result<Stored> {
        let mut copy = match source {
            Some(source) => source,
            None => Stored::new(self.recipe.as_ref().expect("a given weight has a copy").evaluate()?),
        };
        copy.rearrange(form)?;
        Ok(copy)
    }

    #[cfg(test)]
    pub(super) fn copy_count(&self) -> usize {
        self.copies.with(|copies| copies.len())
    }
}

/// The copy in that form, or else any.
fn nearest<'a>(copies: &'a [Stored], form: &Form) -> Option<&'a Stored> {
    copies.iter().find(|copy| copy.form == *form).or(copies.first())
}
