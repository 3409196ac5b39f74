//! Conversion between element types.

use super::Number;

/// Never inlined: there are 144 pairs of types, and one copy of each is enough.
#[inline(never)]
pub fn cast_slice<From: Number, To: Number>(from: &[From], to: &mut [To]) {
    for (to, from) in to.iter_mut().zip(from) {
        *to = from.convert();
    }
}
