//! Widens float16 to float32 in registers.

use pulp::Simd;

use super::lanes::Lanes;
use crate::tensor::f16;

/// The first vector of `halves`, as float32.
#[inline(always)]
pub fn load<S: Simd>(lanes: Lanes<S, f32>, halves: &[f16]) -> S::f32s {
    let halves = &halves[..Lanes::<S, f32>::COUNT];
    #[cfg(target_arch = "x86_64")]
    if const { Lanes::<S, f32>::COUNT == 16 } {
        let packed = bytemuck::pod_read_unaligned(bytemuck::cast_slice(halves));
        // SAFETY: a vector of sixteen means AVX-512.
        return bytemuck::cast(unsafe { std::arch::x86_64::_mm512_cvtph_ps(packed) });
    }
    #[cfg(target_arch = "x86_64")]
    if const { Lanes::<S, f32>::COUNT == 8 } {
        let packed = bytemuck::pod_read_unaligned(bytemuck::cast_slice(halves));
        // SAFETY: a vector of eight means AVX2, which `arch` chooses only if the processor has F16C too.
        return bytemuck::cast(unsafe { crate::system::processor::widen_eight_halves(packed) });
    }
    let mut floats = [0.0; 16];
    for (float, &half) in floats.iter_mut().zip(halves) {
        *float = widen(half);
    }
    lanes.load(&floats)
}

/// It has no branch, so it is vectorised. No step is subnormal in float32, so it is exact while those are flushed too.
#[inline(always)]
pub fn widen(half: f16) -> f32 {
    const EXPONENT: u32 = 0x1f << 23;
    const REBIAS: u32 = (127 - 15) << 23;
    const SMALLEST_NORMAL: u32 = REBIAS + (1 << 23);
    let bits = u32::from(half.to_bits());
    let (sign, magnitude) = ((bits & 0x8000) << 16, (bits & 0x7fff) << 13);
    let subnormal = (f32::from_bits(magnitude + SMALLEST_NORMAL) - f32::from_bits(SMALLEST_NORMAL)).to_bits();
    let normal = magnitude + if magnitude & EXPONENT == EXPONENT { 2 * REBIAS } else { REBIAS };
    f32::from_bits(sign | if magnitude & EXPONENT == 0 { subnormal } else { normal })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::system::FloatMode;
    use crate::vectorized;

    #[inline(always)]
    fn widen_all<S: Simd>(lanes: Lanes<S, f32>, halves: &[f16], floats: &mut [f32]) {
        for start in lanes.starts(halves.len()) {
            lanes.store(&mut floats[start..], load(lanes, &halves[start..]));
        }
    }

    #[test]
    fn every_float16_is_widened_exactly_while_subnormals_are_flushed() {
        let halves = Vec::from_iter((0..=u16::MAX).map(f16::from_bits));
        let mut floats = vec![0.0; halves.len()];
        let mode = FloatMode::flushing(true);
        vectorized!(simd => widen_all(Lanes::new(simd), &halves, &mut floats));
        let one_by_one = Vec::from_iter(halves.iter().map(|&half| widen(half)));
        drop(mode);

        for ((half, float), single) in halves.iter().zip(floats).zip(one_by_one) {
            let is_right = |float: f32| float.to_bits() == half.to_f32().to_bits() || (half.is_nan() && float.is_nan());
            assert!(is_right(float) && is_right(single), "{half} became {float} and {single}");
        }
    }
}
