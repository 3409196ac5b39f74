//! Floats that Ruby packs into the reference itself. Ruby's own macros branch on zero, which costs three times
//! the conversion when zeros are scattered, as in images and after `relu`.

use std::hint::select_unpredictable;

use rb_sys::{FLONUM_P, VALUE};

const ZERO: u64 = 0x8000_0000_0000_0002;

/// The one double in the flonum range that is no flonum, because its encoding is taken by zero.
const DISPLACED: u64 = 0x3000_0000_0000_0000;

#[inline(always)]
#[allow(clippy::unnecessary_cast)] // A VALUE may have 32 bits, and is then never a flonum.
pub fn decode(value: VALUE) -> Option<f64> {
    let code = value as u64;
    let bits = ((2 - (code >> 63)) | (code & !3)).rotate_right(3);
    FLONUM_P(value).then(|| f64::from_bits(select_unpredictable(code == ZERO, 0, bits)))
}

#[inline(always)]
pub fn encode(float: f64) -> Option<VALUE> {
    let bits = float.to_bits();
    // Zero is moved next to the packed range, so that one comparison covers both.
    let moved = select_unpredictable(bits == 0, DISPLACED, bits);
    let fits = ((moved << 1).wrapping_sub(DISPLACED << 1) < 1 << 62) & (bits != DISPLACED);
    (FLONUM_P(ZERO as VALUE) && fits).then_some(((moved.rotate_left(3) & !1) | 2) as VALUE)
}
