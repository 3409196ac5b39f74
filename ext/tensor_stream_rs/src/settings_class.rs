//! `Native::Settings` and `Native::Streams`: what a run needs from the process and from its session.

use std::sync::Arc;

use magnus::{Error, RModule, Ruby, function, prelude::*};
use tensor_stream_core::context::{Numerics, random};
use tensor_stream_core::ir::Passes;

use crate::errors::boundary;

#[derive(Clone, Copy)]
#[magnus::wrap(class = "TensorStreamRs::Native::Settings", free_immediately)]
pub struct Settings {
    pub numerics: Numerics,
    pub threads: usize,
    pub loop_limit: u64,
    pub passes: Passes,
}

#[derive(Default)]
#[magnus::wrap(class = "TensorStreamRs::Native::Streams", free_immediately)]
pub struct Streams(pub Arc<random::Streams>);

fn new_settings(
    ruby: &Ruby,
    tensorflow: bool,
    threads: usize,
    loop_limit: u64,
    disabled: Vec<String>,
) -> Result<Settings, Error> {
    boundary(ruby, || {
        let numerics = if tensorflow { Numerics::TensorFlow } else { Numerics::Ruby };
        let passes = disabled.iter().try_fold(Passes::ALL, |passes, name| passes.without(name))?;
        Ok(Settings { numerics, threads, loop_limit, passes })
    })
}

pub fn define(ruby: &Ruby, native: RModule) -> Result<(), Error> {
    native.define_class("Settings", ruby.class_object())?.define_singleton_method("new", function!(new_settings, 4))?;
    native.define_class("Streams", ruby.class_object())?.define_singleton_method("new", function!(Streams::default, 0))
}
