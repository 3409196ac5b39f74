//! What object detectors need besides convolutions.

pub mod roi_align;
pub mod suppression;
