//! The engine behind the `tensor_stream_rs` gem. Each module imports only those declared above it.

#![deny(unsafe_code)]

pub mod error;

pub mod system;

pub mod tensor;

pub mod formats;

pub mod context;

pub mod ir;

pub mod cpu;

pub mod constants;

pub mod builder;

pub mod ops;

pub mod graph;

pub mod plan;

pub mod runtime;

/// Readies the engine for a process that may fork. Call it once, before anything else.
pub fn prepare_for_forks() {
    system::fork::install_handlers();
    // A child would wait for ever on a lazy value that another thread was working out.
    let _ = (tensor::memory::limit(), cpu::simd::arch(), ops::find(""));
}
