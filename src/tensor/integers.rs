//! The ranges of the integer types, and conversions that never wrap.

use std::ops::RangeInclusive;

use super::{DType, Number, Tensor, memory};
use crate::error::{Error, Result};
use crate::{bail, error, with_number};

impl DType {
    /// Booleans count as 0 and 1.
    #[inline(always)]
    pub const fn integer_range(self) -> Option<RangeInclusive<i128>> {
        let (lowest, highest) = match self {
            Self::Bool => (0, 1),
            Self::U8 => (0, u8::MAX as i128),
            Self::U16 => (0, u16::MAX as i128),
            Self::U32 => (0, u32::MAX as i128),
            Self::U64 => (0, u64::MAX as i128),
            Self::I8 => (i8::MIN as i128, i8::MAX as i128),
            Self::I16 => (i16::MIN as i128, i16::MAX as i128),
            Self::I32 => (i32::MIN as i128, i32::MAX as i128),
            Self::I64 => (i64::MIN as i128, i64::MAX as i128),
            Self::F16 | Self::F32 | Self::F64 | Self::Text => return None,
        };
        Some(lowest..=highest)
    }

    /// Whether this integer type has every value of `other`.
    pub fn includes(self, other: Self) -> bool {
        let Some((own, other)) = self.integer_range().zip(other.integer_range()) else { return false };
        own.contains(other.start()) && own.contains(other.end())
    }

    /// The integer type that has every value of both. There is none for uint64 and a signed type.
    pub fn union(self, other: Self) -> Option<Self> {
        self.promote(other).ok().filter(|met| met.is_integer() && met.includes(self) && met.includes(other))
    }
}

/// Whether converting to `dtype` keeps the whole part of `value`. Only an integer type can fail to.
#[inline(always)]
pub fn fits<T: Number>(value: T, dtype: DType) -> bool {
    let Some(range) = dtype.integer_range().filter(|_| dtype != DType::Bool) else { return true };
    let (lowest, highest) = range.into_inner();
    if T::DTYPE.is_float() {
        let value: f64 = value.convert();
        // A double cannot tell the lowest int64 from the integer below it.
        (value > (lowest - 1) as f64 || value == lowest as f64) && value < (highest + 1) as f64
    } else {
        (lowest..=highest).contains(&to_i128(value))
    }
}

#[inline(always)]
pub fn to_i128<T: Number>(integer: T) -> i128 {
    if T::DTYPE == DType::U64 { integer.convert::<u64>().into() } else { integer.convert::<i64>().into() }
}

/// The 64-bit type that has every element of these tensors.
pub fn shared_type(tensors: &[Tensor]) -> Result<DType> {
    let has_all = |dtype: &DType| tensors.iter().all(|tensor| tensor.fits(*dtype));
    [DType::I64, DType::U64]
        .into_iter()
        .find(has_all)
        .ok_or_else(|| error!(Value, "its integers need more than 64 bits"))
}

#[cold]
pub fn overflow(operation: &str) -> Error {
    error!(Execution, "integer overflow: the result of {operation} needs more than 64 bits")
}

impl Tensor {
    /// The elements in `dtype`, or in the other 64-bit type. `None` if neither has them all.
    pub fn from_integers(shape: &[usize], integers: &[i128], dtype: DType) -> Result<Option<Self>> {
        let has_all = |dtype: &DType| dtype.integer_range().is_some_and(|it| integers.iter().all(|x| it.contains(x)));
        let Some(dtype) = [dtype, DType::I64, DType::U64].into_iter().find(has_all) else { return Ok(None) };
        let mut low_bits = Self::for_overwrite(DType::U64, shape)?;
        low_bits.buffer_mut()?.slice_mut::<u64>().iter_mut().zip(integers).for_each(|(bits, &x)| *bits = x as u64);
        low_bits.cast(dtype).map(Some)
    }

    /// The elements of a tensor of integers or booleans.
    pub fn to_integers(&self) -> Result<Vec<i128>> {
        let mut integers = memory::vec_with_capacity(self.len())?;
        with_number!(self.dtype(), T => integers.extend(self.slice::<T>().iter().map(|&x| to_i128(x))),
            else bail!(Value, "cannot convert strings to integers"));
        Ok(integers)
    }

    /// Whether [`Self::cast`] would wrap no element.
    pub fn fits(&self, dtype: DType) -> bool {
        self.first_outside(dtype).is_none()
    }

    /// As [`Self::cast`], but fails where that would wrap.
    pub fn cast_checked(&self, dtype: DType) -> Result<Self> {
        match self.first_outside(dtype) {
            Some(element) => bail!(Value, "{dtype} cannot hold {element}"),
            None => self.cast(dtype),
        }
    }

    /// As [`Self::cast`], but gives a 64-bit type where that would wrap.
    pub fn cast_or_widen(&self, dtype: DType) -> Result<Self> {
        let wide = [dtype, DType::I64, DType::U64].into_iter().find(|&dtype| self.fits(dtype));
        wide.map_or_else(|| self.cast_checked(DType::I64), |dtype| self.cast(dtype))
    }

    fn first_outside(&self, dtype: DType) -> Option<String> {
        if !dtype.is_integer() || dtype.includes(self.dtype()) {
            return None;
        }
        with_number!(self.dtype(), T => self.slice::<T>().iter().find(|&&x| !fits(x, dtype)).map(|x| format!("{x:?}")), else None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_float_fits_if_its_whole_part_does() {
        assert!(fits(-0.9f64, DType::U8) && fits(255.9f32, DType::U8));
        assert!(!fits(-1.0f64, DType::U8) && !fits(256.0f32, DType::U8));
        assert!(fits(i64::MIN as f64, DType::I64) && !fits(i64::MAX as f64, DType::I64));
        assert!(!fits(f64::NAN, DType::I64) && !fits(f64::INFINITY, DType::U64));
    }

    #[test]
    fn widening_prefers_the_type_asked_for_and_then_int64() {
        let widened = |value: u64| Tensor::scalar(value).unwrap().cast_or_widen(DType::U8).unwrap().dtype();
        assert_eq!([255, 256, 1 << 63].map(widened), [DType::U8, DType::I64, DType::U64]);
        assert!(Tensor::scalar(1e20).unwrap().cast_or_widen(DType::U8).is_err());
    }
}
