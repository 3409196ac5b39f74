//! Conversion between element types.

use bytemuck::{cast_slice as view, cast_slice_mut as view_mut};
use half::slice::HalfFloatSliceExt;

use super::{DType, Number, f16};

/// Never inlined: there are 144 pairs of types, and one copy of each is enough.
#[inline(never)]
pub fn cast_slice<From: Number, To: Number>(from: &[From], to: &mut [To]) {
    let len = from.len().min(to.len());
    let (from, to) = (&from[..len], &mut to[..len]);
    match (From::DTYPE, To::DTYPE) {
        (DType::F16, DType::F32) => view::<_, f16>(from).convert_to_f32_slice(view_mut(to)),
        (DType::F32, DType::F16) => view_mut::<_, f16>(to).convert_from_f32_slice(view(from)),
        _ => to.iter_mut().zip(from).for_each(|(to, from)| *to = from.convert()),
    }
}
