//! Two-dimensional convolutions and their gradients.

use super::lowering::Call;
use super::window::{output_shape, window};
use super::{Family, Role};
use crate::error::Result;
use crate::ir::{Convolution, Epilogue, Primitive, Value};
use crate::tensor::{Shape, TensorType};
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

/// With the shape of its result.
fn geometry(call: &Call, image: &[usize], filter: &[usize], depthwise: bool) -> Result<(Convolution, Shape)> {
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
    let (dtype, [x, filter]) = call.floats([&x, &filter])?;
    let name = if depthwise { "depthwise_conv2d" } else { "conv2d" };
    let primitive = Primitive::Convolution { geometry, epilogue: Epilogue::default() };
    let result = call.compute(name, primitive, &[&x, &filter], TensorType::new(x.dtype, &output))?;
    call.narrowed(&result, dtype)
}

fn gradient(call: &mut Call, depthwise: bool, of: Of) -> Result<Value> {
    let (wanted, other) =
        if of == Of::Input { (call.shape(0)?, call.input(1)?) } else { (call.shape(1)?, call.input(0)?) };
    let (image, filter) = if of == Of::Input { (&wanted, &other.shape) } else { (&other.shape, &wanted) };
    let ((geometry, output), grad) = (geometry(call, image, filter, depthwise)?, call.input(2)?);
    ensure!(grad.shape == output, Value, "expected input 2 to have shape {output:?}");
    let (dtype, [other, grad]) = call.floats([&other, &grad])?;
    if geometry.multiplies() == 0 {
        // An empty image may have any number of rows, and a kernel would visit them all.
        return Ok(call.filled(0.0, dtype, &wanted)?.into());
    }
    let (name, primitive) = match of {
        Of::Input => ("conv2d_backprop_input", Primitive::ConvolutionInputGradient(geometry)),
        Of::Filter => ("conv2d_backprop_filter", Primitive::ConvolutionFilterGradient(geometry)),
    };
    let result = call.compute(name, primitive, &[&other, &grad], TensorType::new(grad.dtype, &wanted))?;
    call.narrowed(&result, dtype)
}
