//! Two-dimensional convolutions and their gradients.

use super::call::Call;
use super::matmul::{epilogue, linear};
use super::window::{covered, output_shape, window};
use super::{Family, Role};
use crate::cpu::window::{conv, depthwise};
use crate::error::Result;
use crate::ir::Value;
use crate::ir::window::Window;
use crate::tensor::{Shape, TensorType};
use crate::{bail, ensure, with_float};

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

struct Geometry {
    window: Window,
    filters: usize,
    output: Shape,
    multiplies: usize,
}

fn geometry(call: &Call, image: &[usize], filter: &[usize], by_depth: bool) -> Result<Geometry> {
    let &[rows, columns, channels, filters] = filter else {
        bail!(Value, "a filter must have rank 4, not shape {filter:?}")
    };
    let window = window(call.attributes, image, [rows, columns])?;
    ensure!(channels == window.channels, Value, "the filter takes {channels} channels, not {}", window.channels);
    let output = output_shape(&window, if by_depth { channels * filters } else { filters })?;
    Ok(Geometry { window, filters, output, multiplies: covered(&window).saturating_mul(channels * filters) })
}

fn forward(call: &mut Call, by_depth: bool) -> Result<Value> {
    let (x, filter) = (call.input(0)?, call.input(1)?);
    let Geometry { window, filters, output, multiplies } = geometry(call, &x.shape, &filter.shape, by_depth)?;
    let (dtype, [x, filter]) = call.floats([&x, &filter])?;
    let name = if by_depth { "depthwise_conv2d" } else { "conv2d" };
    let result = linear(call, (name, multiplies), [&x, &filter], &output, move |x, relu, out, context| {
        with_float!(out.dtype(), T => {
            let run = if by_depth { depthwise::forward::<T> } else { conv::forward::<T> };
            run(&window, filters, x[0].slice(), x[1].slice(), epilogue(x, relu), out.slice_mut(), &context.workers)
        })
    })?;
    call.narrowed(&result, dtype)
}

fn gradient(call: &mut Call, by_depth: bool, of: Of) -> Result<Value> {
    let (wanted, other) =
        if of == Of::Input { (call.shape(0)?, call.input(1)?) } else { (call.shape(1)?, call.input(0)?) };
    let (image, filter) = if of == Of::Input { (&wanted, &other.shape) } else { (&other.shape, &wanted) };
    let (Geometry { window, filters, output, multiplies }, grad) =
        (geometry(call, image, filter, by_depth)?, call.input(2)?);
    ensure!(grad.shape == output, Value, "expected input 2 to have shape {output:?}");
    let (dtype, [other, grad]) = call.floats([&other, &grad])?;
    if multiplies == 0 {
        // An empty image may have any number of rows, and a kernel would visit them all.
        return Ok(super::sources::uniform(call, 0.0, dtype, &wanted)?.into());
    }
    let name = if of == Of::Input { "conv2d_backprop_input" } else { "conv2d_backprop_filter" };
    let cycles = (multiplies / 8).saturating_add(crate::tensor::shape::len(&wanted));
    let result =
        call.kernel(name, &[&other, &grad], TensorType::new(grad.dtype, &wanted), cycles, move |x, out, context| {
            with_float!(out.dtype(), T => {
                let run = match (by_depth, of) {
                    (false, Of::Input) => conv::input_gradient::<T>,
                    (false, Of::Filter) => conv::filter_gradient::<T>,
                    (true, Of::Input) => depthwise::input_gradient::<T>,
                    (true, Of::Filter) => depthwise::filter_gradient::<T>,
                };
                run(&window, filters, x[0].slice(), x[1].slice(), out.slice_mut(), &context.workers)
            })
        })?;
    call.narrowed(&result, dtype)
}
