//! The engine behind the `tensor_stream_rs` gem. Each module imports only those declared above it.

pub mod error;

pub mod tensor;

pub mod formats;

pub mod context;

pub mod kernels;

pub mod ir;

pub mod ops;

pub mod graph;

pub mod plan;

pub mod runtime;
