//! The geometry of a rotary position embedding.

use crate::tensor::axes::Axes;

/// Rows are cut into groups of two halves. Each element of a first half is turned with its counterpart in the second.
#[derive(Debug, Clone, PartialEq)]
pub struct Rotation {
    pub width: usize,
    pub half: usize,
    /// Whether the tables have a cosine and a sine for each element, and not for each pair.
    pub has_full_tables: bool,
    /// Where in the tables each row starts.
    pub rows: Axes,
}
