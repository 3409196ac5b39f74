//! TensorStream's quirks. These ops translate its conventions into the strict ones that the other families keep to.

use super::lowering::{Attribute, Attributes, Call, axis_mask};
use super::{Family, Role, arithmetic, reductions, sources};
use crate::context::RuntimeValue;
use crate::ensure;
use crate::error::Result;
use crate::ir::geometry::Region;
use crate::ir::{Search, Value, choose_branch};
use crate::tensor::shape::{self, spliced};

pub const OPS: Family = (
    Role::Pure,
    &[
        ("range", range),
        ("where select", where_),
        ("concat", |call| concat(call, 0)),
        ("concat_v2", concat_v2),
        ("fill", fill),
        ("truncate", truncate),
        ("argmax arg_max", |call| arg_extreme(call, Search::Max)),
        ("argmin arg_min", |call| arg_extreme(call, Search::Min)),
        ("case_grad", case_grad),
    ],
);

/// Options that describe the node, or that the planner reads.
const NODE_OPTIONS: &[&str] = &[
    "declared",
    "data_type",
    "shape",
    "frame",
    "observed",
    "feed_shape",
    "growing_axis",
    "tensor_options",
    "unevaluated",
    "variables",
    "stream",
    "seed_words",
    "function",
    "misfit",
    "const",
];

/// What TensorStream's builders and TensorFlow's graph files say of types, counts and methods, which changes no result.
const HINTS: &[&str] = &[
    "dtype",
    "out_type",
    "output_type",
    "output_dtype",
    "index_type",
    "n",
    "num_split",
    "explicit_paddings",
    "container",
    "shared_name",
    "summarize",
    "message",
    "use_cudnn_on_gpu",
    "validate_indices",
    "validate_shape",
    "update_slots",
    "sorted",
    "strict",
    "no_eval",
    "grad_a",
    "grad_b",
    "grad_x",
    "grad_y",
    "pre_gen_table_size",
    "compression",
    "fancy_upscaling",
    "acceptable_fraction",
    "relu",
    "two_deviations",
];

/// Whether an op may leave this option unread. Any other is refused, unless it is off: nil, false, 0 or empty.
pub fn is_inert(name: &str) -> bool {
    NODE_OPTIONS.contains(&name) || HINTS.contains(&name)
}

/// Renames `keep_dims` to `keepdims`, the spelling that ops read.
pub fn respell(attributes: &mut Attributes) {
    if attributes.options().flag("keep_dims") {
        attributes.0.retain(|(name, _)| name != "keep_dims" && name != "keepdims");
        attributes.0.push(("keepdims".into(), Attribute::Bool(true)));
    }
}

/// `range(n)` arrives as a start of n and a limit of 0.
fn range(call: &mut Call) -> Result<Value> {
    let mut given = [call.tensor(0)?, call.tensor(1)?, call.tensor(2)?];
    let [start, limit, delta] = given.each_ref().map(|it| it.to_vec::<f64>().ok()?.first().copied());
    let is_count = limit == Some(0.0) && start.zip(delta).is_some_and(|(start, delta)| start * delta > 0.0);
    if !call.options.flag("bounded") && is_count {
        given.swap(0, 1);
    }
    sources::range(call, given)
}

/// With only a condition it gives the coordinates of the true elements. A vector of flags as long as the values' first
/// axis picks whole rows.
fn where_(call: &mut Call) -> Result<Value> {
    let mut condition = call.input(0)?;
    if call.optional(1)?.is_none() && call.optional(2)?.is_none() {
        return arithmetic::true_positions(call);
    }
    let (a, b) = (call.input(1)?, call.input(2)?);
    let values = shape::broadcast(&a.shape, &b.shape)?;
    if condition.rank() == 1 && values.len() > 1 && values[0] == condition.count() {
        condition = condition.reshaped(&spliced(&vec![1; values.len()], 0..1, &values[..1]))?;
    }
    Ok(arithmetic::select(call, &condition, a, b)?.into())
}

fn concat(call: &mut Call, axis_at: usize) -> Result<Value> {
    let mut parts = call.all(0)?;
    ensure!(parts.len() > 1, Value, "there is nothing to concatenate");
    parts.remove(axis_at);
    // Ignore the rank of `[]`, since a loop that collects rows starts from it.
    if parts.iter().any(|part| part.rank() > 1) {
        parts.retain(|part| part.shape[..] != [0]);
    }
    let axis = shape::axis(call.int(axis_at)?, parts[0].rank())?;
    Ok(call.concat(&parts, axis)?.into())
}

/// TensorFlow puts the axis last, and TensorStream first.
fn concat_v2(call: &mut Call) -> Result<Value> {
    let axis_at = if call.input(0)?.rank() > 0 { call.inputs.len() - 1 } else { 0 };
    concat(call, axis_at)
}

/// An initializer has no shape input. It takes its variable's type, and may list the elements in any shape.
fn fill(call: &mut Call) -> Result<Value> {
    let (shape, mut value) = (call.requested_shape()?, call.input(1)?);
    if call.optional(0)?.is_none() {
        if value.dtype.is_integer() || value.dtype.is_float() {
            let dtype = call.requested_dtype();
            value = call.convert(&value, dtype)?;
        }
        value = value.reshaped(&shape).unwrap_or(value);
    }
    Ok(call.broadcast(&value, &shape)?.into())
}

/// A slice from the start, no longer than its input.
fn truncate(call: &mut Call) -> Result<Value> {
    let x = call.input(0)?;
    let counts: Vec<i64> = call.ints(1)?.iter().zip(&x.shape).map(|(&count, &size)| count.min(size as i64)).collect();
    Ok(call.copy("slice", &x, Region::block(&x.shape, &vec![0; counts.len()], &counts)?)?.into())
}

/// The axis is input 1, or the option `dimension`, or 0.
fn arg_extreme(call: &mut Call, search: Search) -> Result<Value> {
    let x = call.input(0)?;
    let axes = call.optional_ints(1)?.or(call.options.ints("dimension")?).unwrap_or_else(|| vec![0]);
    let found = reductions::positions(call, search, &x, &axis_mask(&axes, x.rank(), false)?)?;
    let dtype = call.index_dtype("output_type")?;
    call.narrowed(&found, dtype)
}

/// The gradient, if the branch numbered in input 0 (-1 for the default) is the one taken, and otherwise zeros.
fn case_grad(call: &mut Call) -> Result<Value> {
    let (branch, predicates) = (call.int(0)?, call.tensor(1)?);
    let count = predicates.len();
    ensure!((-1..count as i64).contains(&branch), Execution, "there is no branch {branch}");
    let grad = call.input(3)?;
    if choose_branch(&RuntimeValue::Tensor(predicates), count, false)? as i64 == branch + 1 {
        return Ok(grad.into());
    }
    let like = call.input(2)?;
    Ok(call.filled(0.0, grad.dtype, &like.shape)?.into())
}
