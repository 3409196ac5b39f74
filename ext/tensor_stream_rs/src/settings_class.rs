//! `Native::Settings`, `Streams` and `RunOptions`: what a run needs from the process and from its session.

use std::sync::Arc;

use magnus::scan_args::get_kwargs;
use magnus::{Error, RHash, RModule, Ruby, function, method, prelude::*};
use tensor_stream_core::context::{Numerics, random};
use tensor_stream_core::ir::Passes;

use crate::errors::boundary;
use crate::last_feeds::LastFeeds;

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

#[derive(Clone)]
#[magnus::wrap(class = "TensorStreamRs::Native::RunOptions", free_immediately)]
pub struct RunOptions {
    pub streams: Arc<random::Streams>,
    pub last_feeds: LastFeeds,
    /// Results are `TensorStreamRs::Tensor`s, not nested Arrays.
    pub as_tensors: bool,
    /// Ruby is shown every node's result.
    pub observed: bool,
    pub timed: bool,
    pub optimized: bool,
}

fn new_options(streams: &Streams, last_feeds: &LastFeeds, flags: RHash) -> Result<RunOptions, Error> {
    let names = ["as_tensors", "observed", "timed", "optimized"];
    let (as_tensors, observed, timed, optimized) = get_kwargs::<_, _, (), ()>(flags, &names, &[])?.required;
    Ok(RunOptions {
        streams: streams.0.clone(),
        last_feeds: last_feeds.clone(),
        as_tensors,
        observed,
        timed,
        optimized,
    })
}

fn new_settings(
    ruby: &Ruby,
    numerics: String,
    threads: usize,
    loop_limit: u64,
    disabled: Vec<String>,
) -> Result<Settings, Error> {
    boundary(ruby, || {
        let numerics = match numerics.as_str() {
            "ruby" => Numerics::Ruby,
            "tensorflow" => Numerics::TensorFlow,
            "classic" => Numerics::Classic,
            other => unreachable!("Ruby checks the name {other}"),
        };
        let passes = disabled.iter().try_fold(Passes::ALL, |passes, name| passes.without(name))?;
        Ok(Settings { numerics, threads, loop_limit, passes })
    })
}

pub fn define(ruby: &Ruby, native: RModule) -> Result<(), Error> {
    native.define_class("Settings", ruby.class_object())?.define_singleton_method("new", function!(new_settings, 4))?;
    native
        .define_class("RunOptions", ruby.class_object())?
        .define_singleton_method("new", function!(new_options, 3))?;
    let streams = native.define_class("Streams", ruby.class_object())?;
    streams.define_method("reseed", method!(|streams: &Streams, seed: u64| streams.0.reseed(seed), 1))?;
    streams.define_singleton_method("new", function!(Streams::default, 0))
}
