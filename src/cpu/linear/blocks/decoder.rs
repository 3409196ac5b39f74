//! Reads the weights of one block of a panel.

use bytemuck::cast;

use super::{Multiplication, Panel};
use crate::cpu::simd::Simd;
use crate::cpu::simd::words::{Line, Vector, Words, each_byte};

pub type Floats<W> = <<W as Words>::Simd as Simd>::f32s;

pub struct Decoder<W: Words, const VECTORS: usize> {
    pub words: W,
    flip: Vector<W>,
    pub scales: [Floats<W>; VECTORS],
    /// Those of the weights as unsigned numbers.
    pub zeros: [Floats<W>; VECTORS],
}

impl<W: Words, const VECTORS: usize> Decoder<W, VECTORS> {
    #[inline(always)]
    pub fn new(words: W, all: &Multiplication, panel: &Panel, block: usize) -> Self {
        let shift = if all.is_signed { 0x80 } else { 0 };
        let [scales, zeros] = panel.parameters(block);
        let (scales, mut zeros): (_, [Floats<W>; VECTORS]) = (cast(scales), cast(zeros));
        for zeros in &mut zeros {
            *zeros = words.simd().add_f32s(*zeros, words.simd().splat_f32s(f32::from(shift)));
        }
        Self { words, flip: words.splat(each_byte(shift)), scales, zeros }
    }

    /// One vector of a line's words, each of `COUNT` unsigned weights.
    #[inline(always)]
    pub fn unsigned<const COUNT: usize>(&self, line: &Line, vector: usize) -> Vector<W> {
        let stored = cast::<_, [Vector<W>; VECTORS]>(*line)[vector];
        if COUNT == 4 { self.words.xor(stored, self.flip) } else { stored }
    }

    /// The weights at one place of each word, times two to the power `kept_bits`.
    #[inline(always)]
    pub fn floats<const COUNT: usize>(&self, line: &Line, vector: usize, place: usize, kept_bits: u32) -> Floats<W> {
        let bits = 32 / COUNT as u32;
        let (shift, mask) = (bits * place as u32 - kept_bits, ((1 << bits) - 1) << kept_bits);
        cast(self.words.to_floats(self.words.bits(self.unsigned::<COUNT>(line, vector), shift, mask)))
    }
}
