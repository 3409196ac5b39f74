//! The machine underneath: fork-safe locks, its memory, calls to the operating system and to MPI, and processor hints.

mod float_mode;
pub mod fork;
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub mod huge_pages;
pub mod machine;
#[allow(unsafe_code)]
pub mod mpi;
#[allow(unsafe_code)]
pub mod os;
#[allow(unsafe_code)]
pub mod processor;

pub use float_mode::FloatMode;

pub const CACHE_LINE: usize = 64;
