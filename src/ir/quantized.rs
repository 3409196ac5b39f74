//! The geometry of primitives on quantized numbers.

use super::Epilogue;
use super::geometry::{Product, Window};
use crate::tensor::DType;

/// `batch` products of 8-bit integers, none of them transposed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct QuantizedProduct {
    pub product: Product,
    pub batch: usize,
    /// For a convolution: the left operand is images, and each patch under this window is a row.
    pub window: Option<Window>,
    /// With one, the sums become float32 first. Its scale may be one number for all columns.
    pub epilogue: Option<Epilogue>,
    /// Whether that scale is first multiplied by a number, which follows the bias.
    pub has_factor: bool,
    /// Whether the results are added to the last input, before the epilogue's activation, which can only be a relu.
    pub accumulates: bool,
    /// With one, the epilogue's results become bytes again. They are then not added to anything.
    pub requantization: Option<Quantization>,
    pub is_packed: bool,
}

/// What the bytes of a tensor stand for: `(integer - zero) * scale`, where the integers start from `lowest`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Quantization {
    pub scale: f32,
    pub zero: f32,
    pub lowest: f32,
}

impl Quantization {
    /// For int8 or uint8.
    pub fn of(dtype: DType, scale: f32, zero: f32) -> Self {
        Self { scale, zero, lowest: if dtype == DType::I8 { i8::MIN.into() } else { 0.0 } }
    }
}

/// The sum of what two tensors of bytes stand for, perhaps through a relu, as bytes again.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct QuantizedSum {
    pub terms: [Quantization; 2],
    pub relu: bool,
    pub output: Quantization,
}

/// Likewise their convolution with one filter for each channel.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct QuantizedDepthwise {
    pub window: Window,
    pub epilogue: Epilogue,
    pub input: Quantization,
    pub output: Quantization,
}

impl QuantizedDepthwise {
    pub fn cycles(&self) -> usize {
        let pixels = (self.window.covered() / 8).saturating_add(self.window.batch * self.window.input_pixels());
        pixels.saturating_mul(self.window.channels)
    }
}

/// `m` rows of `k` floats, times the transpose of `n` rows of integers. Those are cut into blocks, and stand for
/// `(integer - zero) * scale`. The last block may go on beyond `k`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct BlockProduct {
    pub m: usize,
    pub k: usize,
    pub n: usize,
    /// 4 or 8. The low nibble of a byte comes first.
    pub bits: usize,
    /// It fills whole 32-bit words.
    pub block_size: usize,
    pub blocks: usize,
    /// Whether each block has a scale of its own, and a zero point. Otherwise there is one for all.
    pub has_scales: bool,
    pub has_zeros: bool,
    /// Whether the scales are the bits of bfloat16. The blocks are then even in number, so a row's fill whole words.
    pub has_narrow_scales: bool,
    /// Whether the floats may be rounded to int8, with a scale for each block.
    pub quantizes_input: bool,
    pub epilogue: Epilogue,
    pub is_packed: bool,
}

impl BlockProduct {
    pub fn words_per_block(&self) -> usize {
        self.block_size * self.bits / 32
    }

    pub fn words_per_row(&self) -> usize {
        self.blocks * self.words_per_block()
    }
}
