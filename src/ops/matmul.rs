//! Matrix products, and orthonormal rows.

use super::lowering::Call;
use super::{Family, Role};
use crate::context::Context;
use crate::cpu::gram_schmidt;
use crate::error::Result;
use crate::ir::geometry::Product;
use crate::ir::{CheckedTotals, Epilogue, Function, Primitive, StaticTensor, Value};
use crate::tensor::shape::spliced;
use crate::tensor::{Buffer, DType, TensorType, shape};
use crate::{bail, ensure};

pub const OPS: Family = (Role::Pure, &[("mat_mul", mat_mul), ("orthonormalize", orthonormalize)]);

/// An operand, and whether the product reads it transposed. It looks through a transpose of the last two axes, which
/// a product does for nothing.
fn operand(call: &mut Call, x: StaticTensor, option: &str) -> Result<(StaticTensor, bool)> {
    let transposed = call.options.flag(option);
    if !call.passes.simplify {
        return Ok((x, transposed));
    }
    if let Some(source) = before_transpose(call, &x) {
        return Ok((source, !transposed));
    }
    // A float16 model transposes its weights first, and then widens them.
    match before_cast(call, &x).and_then(|narrow| before_transpose(call, &narrow)) {
        Some(source) if call.values[source.id as usize].constant.is_some() => {
            Ok((call.cast(&source, x.dtype)?, !transposed))
        }
        _ => Ok((x, transposed)),
    }
}

fn before_transpose(call: &Call, x: &StaticTensor) -> Option<StaticTensor> {
    let (Primitive::Copy(region), sources, _) = call.computed_by(x)? else { return None };
    let shape = region.transpose_of(sources[0].count()).filter(|_| region.shape == x.shape)?;
    Some(StaticTensor { shape, ..*sources[0] })
}

fn before_cast(call: &Call, x: &StaticTensor) -> Option<StaticTensor> {
    let (Primitive::Map(function), sources, _) = call.computed_by(x)? else { return None };
    (*function == Function::cast(DType::F16, DType::F32)).then(|| sources[0].reshaped(&x.shape).ok())?
}

/// The batch axes, then the rows and columns as the product sees them.
fn dimensions(x: &StaticTensor, transposed: bool) -> (&[usize], usize, usize) {
    let (batch, matrix) = x.shape.split_at(x.rank() - 2);
    (batch, matrix[usize::from(transposed)], matrix[usize::from(!transposed)])
}

fn mat_mul(call: &mut Call) -> Result<Value> {
    let (a, b) = (call.input(0)?, call.input(1)?);
    ensure!(a.rank() >= 2 && b.rank() >= 2, Execution, "both operands must have rank 2 or more");
    let (dtype, [a, b]) = call.numbers([&a, &b])?;
    let (a, transpose_a) = operand(call, a, "transpose_a")?;
    let (b, transpose_b) = operand(call, b, "transpose_b")?;
    let ((batch_a, m, k), (batch_b, depth, n)) = (dimensions(&a, transpose_a), dimensions(&b, transpose_b));
    ensure!(k == depth, Value, "incompatible shape sizes for matrix multiplication ({k} != {depth})");
    let batch_shape = shape::broadcast(batch_a, batch_b)?;
    let shape = spliced(&[m, n], 0..0, &batch_shape);
    shape::checked_len(&shape)?;
    let (mut product, mut batch) = (Product { m, k, n, transpose_a, transpose_b }, shape::len(&batch_shape));
    let (a, b) = if shape::len(batch_b) == 1 && !transpose_a {
        // One right operand for the whole batch: that is one tall product.
        (product.m, batch) = (m * batch, 1);
        (a, b)
    } else {
        let mut spread = |x: &StaticTensor| call.broadcast(x, &spliced(&x.shape, 0..x.rank() - 2, &batch_shape));
        (spread(&a)?, spread(&b)?)
    };
    let primitive = if dtype.is_integer() && call.widens_integers() {
        Primitive::CheckedTotals(CheckedTotals::MatMul(product))
    } else {
        Primitive::MatMul { product, batch, epilogue: Epilogue::default() }
    };
    let result = call.compute("mat_mul", primitive, &[&a, &b], TensorType::new(a.dtype, &shape))?;
    call.narrowed(&result, dtype)
}

/// The Q of a QR factorisation whose R has a positive diagonal, transposed.
fn orthonormalize(call: &mut Call) -> Result<Value> {
    let x = call.input(0)?;
    let (rows, width) = match x.shape[..] {
        [rows, width] if rows <= width => (rows, width),
        _ => bail!(Execution, "the input must be a matrix with no more rows than columns"),
    };
    let wide = call.cast(&x, DType::F64)?;
    let run = move |inputs: &[&Buffer], out: &mut Buffer, context: &Context| {
        out.slice_mut::<f64>().copy_from_slice(inputs[0].slice());
        gram_schmidt(out.slice_mut(), width.max(1), context)
    };
    let result = call.custom("orthonormalize", &[&wide], wide.tensor_type(), x.count().saturating_mul(rows), run)?;
    call.narrowed(&result, x.dtype)
}
