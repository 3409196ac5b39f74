//! The machine's cores and memory.

use magnus::{Error, RModule, Ruby, function, prelude::*};
use tensor_stream_core::tensor::memory;

use crate::background;
use crate::errors::boundary;

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// No input is known to cause a panic, so this is the way to see what becomes of one.
fn panic(ruby: &Ruby, in_background: bool) -> Result<(), Error> {
    boundary(ruby, || {
        assert!(in_background, "on purpose");
        background::detached(ruby, || panic!("on purpose"))
    })
}

pub fn define(native: RModule) -> Result<(), Error> {
    native.define_singleton_method("cores", function!(cores, 0))?;
    native.define_singleton_method("memory_limit", function!(memory::limit, 0))?;
    native.define_singleton_method("memory_limit=", function!(memory::set_limit, 1))?;
    native.define_singleton_method("live_bytes", function!(memory::live_bytes, 0))?;
    native.define_singleton_method("idle_bytes", function!(memory::idle_bytes, 0))?;
    native.define_singleton_method("panic", function!(panic, 1))?;
    native.define_singleton_method("release_idle_memory", function!(memory::release_idle, 0))
}
