//! Effects: kernels that use variables and random streams.

pub mod update;
