//! The Fourier transform.

use super::lowering::Call;
use super::{Family, Role};
use crate::bail;
use crate::context::Context;
use crate::cpu::fourier::{self, Rounding};
use crate::error::Result;
use crate::ir::Value;
use crate::tensor::{Buffer, DType};

pub const OPS: Family = (Role::Pure, &[("fft", fft)]);

/// The input and the output are `[signals, length, 2]`, with real and imaginary parts in the last axis.
fn fft(call: &mut Call) -> Result<Value> {
    let x = call.input(0)?;
    let &[_, length, 2] = &x.shape[..] else { bail!(Execution, "the input must be [signals, length, 2]") };
    let (dtype, [x]) = call.floats([&x])?;
    let rounding = if x.dtype == DType::F64 { Rounding::Least } else { Rounding::LikeOnnxRuntime };
    let wide = call.cast(&x, DType::F64)?;
    let run = move |inputs: &[&Buffer], out: &mut Buffer, context: &Context| {
        let out = out.slice_mut::<f64>();
        out.copy_from_slice(inputs[0].slice());
        fourier::transform_rows(out.as_chunks_mut().0, length, rounding, &context.workers)
    };
    let spectra = call.custom("fft", &[&wide], wide.tensor_type(), fourier::cycles(x.count() / 2, length), run)?;
    call.narrowed(&spectra, dtype)
}
