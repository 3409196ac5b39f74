//! Two-dimensional convolutions and their gradients.

use super::lowering::Call;
use super::window::{output_shape, window};
use super::{Family, Role};
use crate::builder::common_dtype;
use crate::context::Context;
use crate::error::Result;
use crate::ir::{Convolution, Epilogue, Primitive, ScalarOp, StaticTensor, Value};
use crate::tensor::{Buffer, DType, Shape, TensorType, cast_slice};
use crate::{bail, ensure};

pub const OPS: Family = (
    Role::Pure,
    &[
        ("conv2d", |call| forward(call, false)),
        ("conv2d_backprop_input", |call| gradient(call, false, Of::Input)),
        ("conv2d_backprop_filter", |call| gradient(call, false, Of::Filter)),
        ("depthwise_conv2d", |call| forward(call, true)),
        ("depthwise_conv2d_backprop_input", |call| gradient(call, true, Of::Input)),
        ("depthwise_conv2d_backprop_filter", |call| gradient(call, true, Of::Filter)),
    ],
);

#[derive(Clone, Copy, PartialEq)]
enum Of {
    Input,
    Filter,
}

/// The convolution's geometry, and the shape of its result.
pub fn geometry(call: &Call, image: &[usize], filter: &[usize], depthwise: bool) -> Result<(Convolution, Shape)> {
    let &[rows, columns, channels, filters] = filter else {
        bail!(Value, "a filter must have rank 4, not shape {filter:?}")
    };
    let window = window(call.options, image, [rows, columns])?;
    ensure!(channels == window.channels, Value, "the filter takes {channels} channels, not {}", window.channels);
    let geometry = Convolution { window, filters, depthwise, winograd: call.passes.winograd };
    Ok((geometry, output_shape(&window, geometry.output_channels())?))
}

fn forward(call: &mut Call, depthwise: bool) -> Result<Value> {
    let (x, filter) = (call.input(0)?, call.input(1)?);
    let (geometry, output) = geometry(call, &x.shape, &filter.shape, depthwise)?;
    let name = if depthwise { "depthwise_conv2d" } else { "conv2d" };
    let primitive = Primitive::Convolution { geometry, epilogue: Epilogue::default() };
    convolve(call, name, primitive, [&x, &filter], &output)
}

fn gradient(call: &mut Call, depthwise: bool, of: Of) -> Result<Value> {
    let (wanted, other) =
        if of == Of::Input { (call.shape(0)?, call.input(1)?) } else { (call.shape(1)?, call.input(0)?) };
    let (image, filter) = if of == Of::Input { (&wanted, &other.shape) } else { (&other.shape, &wanted) };
    let ((geometry, output), grad) = (geometry(call, image, filter, depthwise)?, call.input(2)?);
    ensure!(grad.shape == output, Value, "expected input 2 to have shape {output:?}");
    if geometry.multiplies() == 0 {
        // An empty image may have any number of rows, and a kernel would visit them all.
        let (dtype, _) = call.numbers([&other, &grad])?;
        return Ok(call.filled(0.0, dtype, &wanted)?.into());
    }
    let (name, primitive) = match of {
        Of::Input => ("conv2d_backprop_input", Primitive::ConvolutionInputGradient(geometry)),
        Of::Filter => ("conv2d_backprop_filter", Primitive::ConvolutionFilterGradient(geometry)),
    };
    convolve(call, name, primitive, [&other, &grad], &wanted)
}

fn convolve(
    call: &mut Call,
    name: &'static str,
    primitive: Primitive,
    operands: [&StaticTensor; 2],
    shape: &[usize],
) -> Result<Value> {
    let met = common_dtype(&operands)?;
    if met.is_integer() {
        let result = convolve_integers(call, name, primitive, operands, shape)?;
        return call.narrowed(&result, met);
    }
    let (dtype, [a, b]) = call.floats(operands)?;
    let result = call.compute(name, primitive, &[&a, &b], TensorType::new(a.dtype, shape))?;
    call.narrowed(&result, dtype)
}

/// The kernels take floats. Doubles are exact while the sizes of a sum's terms add up to less than 2^53, so that is checked.
fn convolve_integers(
    call: &mut Call,
    name: &'static str,
    primitive: Primitive,
    [a, b]: [&StaticTensor; 2],
    shape: &[usize],
) -> Result<StaticTensor> {
    let doubles = TensorType::new(DType::F64, shape);
    let (a, b) = (call.cast(a, DType::F64)?, call.cast(b, DType::F64)?);
    let sums = call.compute(name, primitive.clone(), &[&a, &b], doubles.clone())?;
    let (a_sizes, b_sizes) = (call.apply(ScalarOp::Abs, &[&a])?, call.apply(ScalarOp::Abs, &[&b])?);
    let bounds = call.compute(name, primitive, &[&a_sizes, &b_sizes], doubles)?;
    let to_integers = |inputs: &[&Buffer], out: &mut Buffer, _: &Context| {
        let is_exact = inputs[1].slice::<f64>().iter().all(|&bound| bound < 2f64.powi(53));
        ensure!(is_exact, Execution, "integer overflow: a convolution of integers is limited to 53 bits");
        cast_slice::<f64, i64>(inputs[0].slice(), out.slice_mut());
        Ok(())
    };
    call.custom("cast", &[&sums, &bounds], TensorType::new(DType::I64, shape), 2 * sums.count(), to_integers)
}
