//! `Native::LastFeeds`: what a session's last run was fed, as it was then. The caller may have changed its own objects.

use std::sync::Arc;

use magnus::{Error, RArray, RModule, Ruby, function, method, prelude::*};
use tensor_stream_core::runtime::Data;
use tensor_stream_core::system::fork::Lock;

use crate::data;
use crate::errors::boundary;

/// They are kept here and not in a Ruby object, so that the next run frees them at once.
#[derive(Clone, Default)]
#[magnus::wrap(class = "TensorStreamRs::Native::LastFeeds", free_immediately)]
pub struct LastFeeds(Arc<Lock<(u64, Data)>>);

impl LastFeeds {
    pub fn keep(&self, run_number: u64, feeds: Data) {
        self.0.with(|last| *last = (run_number, feeds));
    }

    fn clear(&self) {
        self.keep(0, Data::new());
    }
}

/// A Tensor for each feed of data and nil for each node, or nil if another thread's run has ended since.
fn of_run(ruby: &Ruby, this: &LastFeeds, run_number: u64) -> Result<Option<RArray>, Error> {
    let feeds = this.0.with(|(number, feeds)| (*number == run_number).then(|| feeds.clone()));
    boundary(ruby, || feeds.map(|feeds| data::list_to_ruby(ruby, &feeds, true)).transpose())
}

pub fn define(ruby: &Ruby, native: RModule) -> Result<(), Error> {
    let class = native.define_class("LastFeeds", ruby.class_object())?;
    class.define_singleton_method("new", function!(LastFeeds::default, 0))?;
    class.define_method("of_run", method!(of_run, 1))?;
    class.define_method("clear", method!(LastFeeds::clear, 0))
}
