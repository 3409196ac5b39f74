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
    // Initialise the lazy statics now. A child that forked while another thread was initialising one would wait for
    // ever.
    let _ = (tensor::memory::limit(), cpu::simd::arch(), ops::find(""));
}
