//! `all_reduce`, in the types for which every Open MPI gives the right result.

use crate::error::Result;
use crate::system::mpi::Mpi;
use crate::tensor::{DType, Tensor};

/// `operation` is "sum", "min" or "max".
pub fn all_reduce(mpi: &Mpi, own: &Tensor, operation: &str) -> Result<Tensor> {
    let dtype = own.dtype();
    if dtype.is_float() && operation != "sum" {
        float_extremes(mpi, own, operation)?.cast(dtype)
    } else if dtype.width() < 4 {
        // Open MPI's vector code saturates sums of 8 and 16 bits, while its scalar code wraps.
        reduce(mpi, &own.cast(DType::I32)?, operation)?.cast(dtype)
    } else {
        reduce(mpi, own, operation)
    }
}

fn reduce(mpi: &Mpi, own: &Tensor, operation: &str) -> Result<Tensor> {
    let element = match own.dtype() {
        DType::F32 => "float".into(),
        DType::F64 => "double".into(),
        integer => format!("{integer}_t"),
    };
    let mut all = Tensor::for_overwrite(own.dtype(), own.shape())?;
    mpi.all_reduce(own.buffer().bytes(), all.buffer_mut()?.bytes_mut(), &element, operation);
    Ok(all)
}

/// Whether MPI's minimum and maximum keep a NaN, and which zero they keep, depends on the order of the ranks. So floats
/// travel as integers of the same order, among which NaN is the one that wins. The result is float64.
fn float_extremes(mpi: &Mpi, own: &Tensor, operation: &str) -> Result<Tensor> {
    let nan_key = if operation == "max" { i64::MAX } else { i64::MIN };
    let mut keys = own.cast(DType::F64)?.into_buffer().reinterpreted(DType::I64)?;
    for key in keys.make_unique()?.slice_mut::<i64>() {
        *key = if f64::from_bits(*key as u64).is_nan() { nan_key } else { flip_negative(*key) };
    }

    let mut extremes = reduce(mpi, &Tensor::new(own.shape(), keys)?, operation)?.into_buffer();
    for key in extremes.slice_mut::<i64>() {
        *key = if *key == nan_key { f64::NAN.to_bits() as i64 } else { flip_negative(*key) };
    }
    Tensor::new(own.shape(), extremes.reinterpreted(DType::F64)?)
}

/// Converts between a sign with a magnitude, as a float has, and an order as of two's complement. It is its own inverse.
fn flip_negative(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}
