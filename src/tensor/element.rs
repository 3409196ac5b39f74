//! The Rust types that elements have.

use std::fmt::Debug;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use half::f16;

use super::{Buffer, DType};

/// A string element. `encoding` is Ruby's index of its encoding, which is carried along and never read.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Text {
    pub bytes: Arc<[u8]>,
    pub encoding: i32,
}

impl Text {
    pub const BINARY: i32 = 0;
    pub const UTF_8: i32 = 1;
}

/// A boolean element, 0 or 1. Rust's `bool` will not do, as recycled memory may hold any byte.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Pod, Zeroable)]
#[repr(transparent)]
pub struct Bool(pub u8);

impl From<bool> for Bool {
    fn from(value: bool) -> Self {
        Self(value as u8)
    }
}

/// What a [`Buffer`] can be viewed as. The default value is zero, false or the empty string.
pub trait Element: Clone + Default + Debug + PartialEq + Send + Sync + 'static {
    const DTYPE: DType;
    fn view(buffer: &Buffer) -> &[Self];
    fn view_mut(buffer: &mut Buffer) -> &mut [Self];
}

impl Element for Text {
    const DTYPE: DType = DType::Text;

    fn view(buffer: &Buffer) -> &[Self] {
        buffer.texts()
    }

    fn view_mut(buffer: &mut Buffer) -> &mut [Self] {
        buffer.texts_mut()
    }
}

/// An element that converts to any other. Integers wrap, and floats truncate towards zero.
pub trait Number: Element + Pod + PartialOrd {
    fn from_f64(value: f64) -> Self;
    fn from_i64(value: i64) -> Self;
    fn from_u64(value: u64) -> Self;
    fn convert<T: Number>(self) -> T;
}

macro_rules! numbers {
    ($($type:ty, $dtype:ident: |$x:ident| $from_float:expr, $from_integer:expr, $via:ident($wide:expr);)+) => {$(
        impl Element for $type {
            const DTYPE: DType = DType::$dtype;

            #[inline]
            fn view(buffer: &Buffer) -> &[Self] {
                bytemuck::cast_slice(buffer.bytes())
            }

            #[inline]
            fn view_mut(buffer: &mut Buffer) -> &mut [Self] {
                bytemuck::cast_slice_mut(buffer.bytes_mut())
            }
        }

        #[allow(clippy::unnecessary_cast)]
        impl Number for $type {
            #[inline(always)]
            fn from_f64($x: f64) -> Self {
                $from_float
            }

            #[inline(always)]
            fn from_i64($x: i64) -> Self {
                $from_integer
            }

            #[inline(always)]
            fn from_u64($x: u64) -> Self {
                $from_integer
            }

            #[inline(always)]
            fn convert<T: Number>(self) -> T {
                let $x = self;
                T::$via($wide)
            }
        }
    )+};
}

numbers! {
    Bool, Bool: |x| (x != 0.0).into(), (x != 0).into(), from_i64((x.0 != 0) as i64);
    u8, U8: |x| x as i64 as u8, x as u8, from_i64(x as i64);
    i8, I8: |x| x as i64 as i8, x as i8, from_i64(x as i64);
    u16, U16: |x| x as i64 as u16, x as u16, from_i64(x as i64);
    i16, I16: |x| x as i64 as i16, x as i16, from_i64(x as i64);
    u32, U32: |x| x as i64 as u32, x as u32, from_i64(x as i64);
    i32, I32: |x| x as i64 as i32, x as i32, from_i64(x as i64);
    u64, U64: |x| if x < 0.0 { x as i64 as u64 } else { x as u64 }, x as u64, from_u64(x);
    i64, I64: |x| x as i64, x as i64, from_i64(x);
    f16, F16: |x| f16::from_f64(x), f16::from_f64(x as f64), from_f64(x.to_f64());
    f32, F32: |x| x as f32, x as f32, from_f64(x as f64);
    f64, F64: |x| x, x as f64, from_f64(x);
}
