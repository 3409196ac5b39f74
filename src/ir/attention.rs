//! The geometry of scaled dot-product attention.

use crate::error::Result;
use crate::tensor::axes::{Axes, Axis};
use crate::tensor::shape;

/// The geometry of scaled dot-product attention. No size is zero.
#[derive(Debug, Clone, PartialEq)]
pub struct Attention {
    /// The number of query heads, through the whole batch. Each `group` of them shares one head of keys and values.
    pub heads: usize,
    pub group: usize,
    pub queries: usize,
    pub keys: usize,
    /// The length of a query or a key, and that of a value.
    pub depth: usize,
    pub features: usize,
    pub scale: f64,
    pub mask: Option<Mask>,
    /// Query `i` sees keys 0 to `i`.
    pub causal: bool,
    /// Each head's keys are stored as columns.
    pub keys_transposed: bool,
    /// A query that sees no key gives zeros, where a softmax would give NaN.
    pub may_see_nothing: bool,
    pub layout: HeadLayout,
}

/// Where the heads lie. By default each is a dense matrix, and they follow one another.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct HeadLayout {
    /// For each input that is read from among other elements.
    pub queries: Option<Box<HeadRows>>,
    pub keys: Option<Box<HeadRows>>,
    pub values: Option<Box<HeadRows>>,
    /// If each row of the result has this many heads side by side.
    pub merged_heads: Option<usize>,
}

/// Where each head's rows start, and how far apart they are. A row itself is contiguous.
#[derive(Debug, Clone, PartialEq)]
pub struct HeadRows {
    pub offset: usize,
    pub heads: Axes,
    pub step: usize,
}

impl HeadRows {
    pub fn start_of(&self, head: usize) -> usize {
        self.offset.wrapping_add_signed(self.heads.offset(head))
    }
}

impl Attention {
    /// The multiplications of the forward pass, masked scores included.
    pub fn multiplies(&self) -> usize {
        [self.heads, self.queries, self.keys, self.depth + self.features].into_iter().fold(1, usize::saturating_mul)
    }
}

/// What attention over a decoder's cache adds. Keys and values are stored position by position, each with all the heads
/// of the batch. The queries are at the last positions, or with `has_starts` at one that is given for each row of the
/// batch, and `causal` goes by those positions.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Cache {
    pub batch: usize,
    pub has_starts: bool,
    /// How many positions a query sees, back from its own and with it.
    pub window: Option<usize>,
}

/// The strides of a tensor that is broadcast to the scores, multiplied by `sign` and added to them.
#[derive(Debug, Clone, PartialEq)]
pub struct Mask {
    pub heads: Axes,
    pub query: usize,
    pub key: usize,
    pub sign: f64,
}

impl Mask {
    /// The scores have at least two axes.
    pub fn new(mask: &[usize], scores: &[usize], sign: f64) -> Result<Self> {
        let (strides, rank) = (shape::broadcast_strides(mask, scores)?, scores.len());
        let heads = (0..rank - 2).map(|axis| Axis { size: scores[axis], stride: strides[axis] as isize });
        Ok(Self { heads: Axes::merged(heads), query: strides[rank - 2], key: strides[rank - 1], sign })
    }
}
