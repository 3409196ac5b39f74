//! Pure operations on tensors. Their types and shapes are those of an instruction's inputs and outputs.

use std::fmt;
use std::sync::Arc;

use super::geometry::{Product, Region, Window};
use super::{
    Attention, BlockProduct, Cache, Expression, Function, PackedLayout, QuantizedDepthwise, QuantizedProduct,
    QuantizedSum, Rotation,
};
use crate::context::Context;
use crate::error::Result;
use crate::tensor::{Buffer, Shape};

#[derive(Debug, Clone, PartialEq)]
pub enum Primitive {
    /// An elementwise function of inputs that are broadcast to the output's shape.
    Map(Function),
    /// Several of those, computed together.
    Fused(Expression),
    /// `batch` products, each stored after the last.
    MatMul {
        product: Product,
        batch: usize,
        epilogue: Epilogue,
    },
    /// Input: a matrix. Output: its elements in the packed layout.
    Pack(PackedLayout),
    /// Inputs: the left operand, and the packed right one. If it `accumulates`, its sums start from its last input.
    PackedMatMul {
        product: Product,
        layout: PackedLayout,
        epilogue: Epilogue,
        accumulates: bool,
    },
    /// Inputs: two operands of 8-bit integers, and the zero points of the left one's rows and of the right one's
    /// columns, or one for all. The sums are int32.
    QuantizedMatMul(QuantizedProduct),
    /// Inputs: float32 rows, the integers, and their float32 scales and zero points.
    BlockMatMul(BlockProduct),
    /// Inputs: two tensors of bytes, of the output's size.
    QuantizedSum(QuantizedSum),
    /// Inputs: images of bytes, and a float32 filter.
    QuantizedDepthwise(QuantizedDepthwise),
    /// Input: float32. Outputs: uint8 over the range of those and 0, its scale, and its zero point.
    Quantize,
    /// Input: the bits of bfloat16, as uint16. Output: float32.
    WidenBFloat16,
    /// Inputs: a packed matrix, and int64 indices. Output: those of its columns, each as a row.
    PackedGather(PackedLayout),
    /// Inputs: queries, keys, values, an optional mask, and with `dropout` a float64 rate and an int64 seed. Outputs:
    /// the result, and two statistics for each query.
    Attention {
        geometry: Attention,
        dropout: bool,
    },
    /// Inputs: those of `Attention`, its two outputs, and the result's gradient. Outputs: the gradients of the queries,
    /// the keys and the values.
    AttentionGradient {
        geometry: Attention,
        dropout: bool,
    },
    /// Inputs: queries, keys, values, an optional mask, and the int64 starts if the cache has them.
    CachedAttention {
        geometry: Attention,
        cache: Cache,
    },
    /// Inputs: a cache, new positions for it, and optionally the int64 position at which they start in each row of the
    /// batch. The first two axes of all are the positions and the batch.
    Append,
    /// Inputs: a rate and a seed. Output: attention's dropout mask, scaled by 1 / (1 - rate).
    AttentionDropout,
    /// Inputs: the images and the filter.
    Convolution {
        geometry: Convolution,
        epilogue: Epilogue,
    },
    /// Inputs: the images, and the packed filter.
    PackedConvolution {
        geometry: Convolution,
        layout: PackedLayout,
        epilogue: Epilogue,
    },
    /// Inputs: the images, then the 1x1 filter with its epilogue's vectors, then the depthwise one with its own.
    ExpandedDepthwise(ExpandedDepthwise),
    /// Inputs: the filter and the result's gradient.
    ConvolutionInputGradient(Convolution),
    /// Inputs: the images and the result's gradient.
    ConvolutionFilterGradient(Convolution),
    /// Of floats. `Max` also takes bytes.
    Pool {
        window: Window,
        pooling: Pooling,
    },
    /// `reduced` marks axes of the input.
    Reduce {
        reducer: Reducer,
        reduced: Vec<bool>,
    },
    /// Row-major int64 positions within the `reduced` axes.
    IndexReduce {
        search: Search,
        reduced: Vec<bool>,
    },
    /// Reduces booleans, or integers of up to 32 bits, without widening them first. A search gives int64, and the
    /// others the input's type.
    NarrowReduce {
        fold: Fold,
        reduced: Vec<bool>,
    },
    Scan {
        reducer: Reducer,
        axis: usize,
        exclusive: bool,
        reverse: bool,
    },
    /// Totals of integers, as int64, or as uint64 if the inputs are. It fails if that type cannot hold one.
    CheckedTotals(CheckedTotals),
    /// Along the last axis.
    Softmax {
        log: bool,
    },
    /// Inputs: logits and labels. Outputs: the losses, and their gradients with respect to the logits.
    CrossEntropy {
        sparse: bool,
    },
    /// Inputs: the values, a scale and an offset. It normalises along the last axis.
    LayerNorm {
        epsilon: f64,
    },
    /// Inputs: the values, the scale and the result's gradient. Outputs: the gradients of the values and of the scale.
    LayerNormGradient {
        epsilon: f64,
    },
    /// Inputs: float32 rows of `width`, and optionally a scale. It divides each row by the root of its mean square.
    RmsNorm {
        width: usize,
        epsilon: f32,
    },
    /// Inputs: float32 rows, their cosines and their sines.
    Rotate(Rotation),
    /// The int64 positions of the first `count` elements along the last axis. Ties keep their order, and NaN is last.
    Sort {
        count: usize,
        descending: bool,
    },
    /// A region of the input.
    Copy(Region),
    /// Zeros, with the input in a region.
    Pad(Region),
    /// The [`Region::block`] of input 0 that starts at input 1.
    DynamicSlice {
        counts: Vec<i64>,
    },
    Concat {
        axis: usize,
    },
    /// Input 0 at the int64 indices in input 1.
    Gather {
        axis: usize,
    },
    /// The adjoint of `Gather`: sums input 0 at the indices in input 1, into zeros or, if it `accumulates`, into input 2.
    Scatter {
        axis: usize,
        shape: Shape,
        accumulates: bool,
    },
    /// Checks int64 indices, and turns them into what `Gather` takes.
    Positions(Positions),
    /// The int64 values `start`, `start + step` and so on.
    Iota {
        start: i64,
        step: i64,
    },
    /// The input, if every element meets the requirement.
    Check(Requirement),
    Custom(Custom),
}

impl Primitive {
    /// Whether its first output starts as its last input, which nothing else may read.
    pub fn is_in_place(&self) -> bool {
        match self {
            Self::Scatter { accumulates, .. } | Self::PackedMatMul { accumulates, .. } => *accumulates,
            Self::QuantizedMatMul(it) => it.accumulates,
            Self::Fused(expression) => expression.in_place,
            _ => false,
        }
    }

    /// Whether it makes its own output, and so need not be handed one of the right size.
    pub fn replaces_its_output(&self) -> bool {
        matches!(self, Self::Append)
    }
}

/// The overflow-checked forms of the primitives of the same names. `Reduce` takes any integer type, and the others 64
/// bits.
#[derive(Debug, Clone, PartialEq)]
pub enum CheckedTotals {
    Reduce { reducer: Reducer, reduced: Vec<bool> },
    Scan { reducer: Reducer, axis: usize, exclusive: bool, reverse: bool },
    MatMul(Product),
    Scatter { axis: usize, shape: Shape },
}

/// What a product or a convolution does to each row of its result, in this order. The scale and the bias are vectors,
/// which follow its other operands as further inputs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Epilogue {
    pub scale: bool,
    pub bias: bool,
    pub activation: Option<Activation>,
}

/// Each passes NaN on. All but GELU are so cheap that a step of their own would be spent on fetching their operand.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Activation {
    Relu,
    Relu6,
    HardSwish,
    /// Only matrix products of floats take it.
    Gelu,
}

/// Filters are HWIO. A depthwise convolution has `filters` of them for each channel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Convolution {
    pub window: Window,
    pub filters: usize,
    pub depthwise: bool,
    /// Whether Winograd's method, which rounds more, may be used where it is faster.
    pub winograd: bool,
}

impl Convolution {
    pub fn output_channels(&self) -> usize {
        if self.depthwise { self.window.channels * self.filters } else { self.filters }
    }

    pub fn multiplies(&self) -> usize {
        self.window.covered().saturating_mul(self.window.channels * self.filters)
    }
}

/// A 1x1 convolution, and then a depthwise one with this window and a filter for each channel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ExpandedDepthwise {
    pub window: Window,
    pub input_channels: usize,
    pub epilogues: [Epilogue; 2],
}

impl ExpandedDepthwise {
    pub fn multiplies(&self) -> usize {
        let pointwise = (self.window.batch * self.window.input_pixels()).saturating_mul(self.input_channels);
        pointwise.saturating_add(self.window.covered()).saturating_mul(self.window.channels)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pooling {
    Max,
    MaxGradient,
    /// Input 1 at the places of input 0's maxima.
    MaxSelect,
    Average,
    AverageGradient,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fold {
    Combine(Reducer),
    /// Rounded towards zero. The total must fit in 64 bits.
    Mean,
    Search(Search),
}

/// `Max` and `Min` pass NaN on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reducer {
    Sum,
    Product,
    Max,
    Min,
}

/// NaN is always skipped. `First` and `Last` look for an element that is not zero, and give -1 if there is none.
/// For the others ties go to the first position, and nothing but NaN gives 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Search {
    Max,
    Min,
    AbsMax,
    AbsMin,
    First,
    Last,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Positions {
    /// Along an axis of `size`, where a negative index counts from the end.
    Wrapped { size: usize },
    /// The last axis holds coordinates within `sizes`, which become one row-major position.
    Coordinates { sizes: Shape },
    /// Indices along one axis of `shape` become positions among all of its elements.
    Along { shape: Shape, axis: usize },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Requirement {
    NonZeroDivisor,
    NonNegativeExponent,
    FiniteIndex,
    WholeNumber,
}

/// CPU code for strings and rare ops, which passes cannot look into.
#[derive(Clone)]
pub struct Custom {
    pub run: Arc<CustomFn>,
    pub cycles: usize,
}

pub type CustomFn = dyn Fn(&[&Buffer], &mut Buffer, &Context) -> Result<()> + Send + Sync;

impl PartialEq for Custom {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.run, &other.run)
    }
}

impl fmt::Debug for Custom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Custom")
    }
}
