//! The machine's cores and memory.

use magnus::{Error, RModule, function, prelude::*};
use tensor_stream_core::tensor::memory;

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

pub fn define(native: RModule) -> Result<(), Error> {
    native.define_singleton_method("cores", function!(cores, 0))?;
    native.define_singleton_method("memory_limit", function!(memory::limit, 0))?;
    native.define_singleton_method("memory_limit=", function!(memory::set_limit, 1))?;
    native.define_singleton_method("live_bytes", function!(memory::live_bytes, 0))?;
    native.define_singleton_method("idle_bytes", function!(memory::idle_bytes, 0))?;
    native.define_singleton_method("release_idle_memory", function!(memory::release_idle, 0))
}
