//! Kernels that work along axes: reductions, searches, scans, sorts, softmax and normalisation.

pub mod combine;
pub mod index;
pub mod narrow;
pub mod normalize;
pub mod scan;
pub mod softmax;
pub mod sort;
