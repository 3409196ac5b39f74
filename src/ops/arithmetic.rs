//! Elementwise ops that are more than one formula: they check operands, choose a formula, or combine several.

use super::elementwise::lower;
use super::lowering::Call;
use super::{Family, Role, reductions, text};
use crate::context::{Context, Numerics};
use crate::error::Result;
use crate::ir::ScalarOp::{self, *};
use crate::ir::{Function, Requirement, StaticTensor, Value};
use crate::tensor::shape::spliced;
use crate::tensor::{Buffer, DType, Tensor, TensorType, shape};
use crate::{bail, ensure};

pub const OPS: Family = (
    Role::Pure,
    &[
        ("div real_div", |call| divide(call, Div)),
        ("floor_div", |call| divide(call, FloorDiv)),
        ("mod floor_mod", |call| divide(call, Mod)),
        ("truncate_mod", |call| divide(call, TruncateMod)),
        ("bitwise_and", |call| bitwise(call, BitwiseAnd)),
        ("bitwise_or", |call| bitwise(call, BitwiseOr)),
        ("bitwise_xor", |call| bitwise(call, BitwiseXor)),
        ("left_shift", |call| bitwise(call, LeftShift)),
        ("right_shift", |call| bitwise(call, RightShift)),
        ("reciprocal", reciprocal),
        ("pow", pow),
        ("equal", |call| compare(call, true).map(Value::from)),
        ("not_equal", |call| compare(call, false).map(Value::from)),
        ("greater_equal", greater_equal),
        ("gelu", |call| if call.options.flag("approximate") { lower(call, GeluTanh) } else { lower(call, Gelu) }),
        ("add_n", add_n),
        ("cast", cast),
        ("bias_add", bias_add),
        ("bias_add_grad", bias_add_grad),
        ("tanh_grad", tanh_grad),
        ("sigmoid_grad", sigmoid_grad),
        ("rsqrt_grad", rsqrt_grad),
    ],
);

/// Returns the right operand. If both operands are integers, it is first checked against the requirement.
fn guarded(call: &mut Call, a: &StaticTensor, b: StaticTensor, requirement: Requirement) -> Result<StaticTensor> {
    let integers = a.dtype.is_integer() && b.dtype.is_integer() && a.count() > 0;
    if integers { call.checked(&b, requirement) } else { Ok(b) }
}

fn quotient(call: &mut Call, op: ScalarOp, a: &StaticTensor, b: StaticTensor) -> Result<Value> {
    let b = guarded(call, a, b, Requirement::NonZeroDivisor)?;
    Ok(call.apply(op, &[a, &b])?.into())
}

fn divide(call: &mut Call, op: ScalarOp) -> Result<Value> {
    let (a, b) = (call.input(0)?, call.input(1)?);
    quotient(call, op, &a, b)
}

fn bitwise(call: &mut Call, op: ScalarOp) -> Result<Value> {
    ensure!(call.all(0)?.iter().all(|x| x.dtype.is_integer()), Execution, "{} takes integers", op.name());
    lower(call, op)
}

fn reciprocal(call: &mut Call) -> Result<Value> {
    let x = call.input(0)?;
    let one = call.scalar(1.0, x.dtype)?;
    quotient(call, Div, &one, x)
}

fn pow(call: &mut Call) -> Result<Value> {
    let (base, exponent) = (call.input(0)?, call.input(1)?);
    let exponent = guarded(call, &base, exponent, Requirement::NonNegativeExponent)?;
    // Higher powers round more than once, and so would not give Ruby's own digits.
    let highest = if call.numerics() == Numerics::Ruby { 2 } else { 4 };
    let small = (2..=highest).find(|&power| exponent.rank() == 0 && call.is_all(&exponent, power.into()));
    if let Some(power) = small.filter(|&power| call.passes.simplify && (power == 2 || base.dtype != DType::F16)) {
        let base = call.promoted(&[base, exponent])?.remove(0);
        let square = call.apply(Square, &[&base])?;
        return Ok(if power == 2 {
            square
        } else {
            call.apply(Mul, &[&square, if power == 3 { &base } else { &square }])?
        }
        .into());
    }
    Ok(call.apply(Pow, &[&base, &exponent])?.into())
}

/// Inputs 0 and 1, element by element.
pub fn compare(call: &mut Call, equal: bool) -> Result<StaticTensor> {
    let (a, b) = (call.input(0)?, call.input(1)?);
    match (a.dtype, b.dtype) {
        (DType::Text, DType::Text) => text::compare(call, &a, &b, equal),
        _ => call.apply(if equal { Equal } else { NotEqual }, &[&a, &b]),
    }
}

/// Graph files of 0.2.0 mark the comparison in a relu's gradient, whose slope at 0 is 0.
fn greater_equal(call: &mut Call) -> Result<Value> {
    lower(call, if call.options.flag("relu") { Greater } else { GreaterEqual })
}

fn add_n(call: &mut Call) -> Result<Value> {
    // Add from the last term to the first, which rounds as the Ruby evaluator does.
    let terms = call.all(0)?;
    let Some((last, others)) = terms.split_last() else { bail!(Value, "add_n needs at least one input") };
    let is_half = !others.is_empty() && terms.iter().all(|term| term.dtype == DType::F16);
    let start = if is_half { call.cast(last, DType::F32)? } else { last.clone() };
    let sum = others.iter().rev().try_fold(start, |sum, term| call.apply(Add, &[&sum, term]))?;
    if is_half { call.narrowed(&sum, DType::F16) } else { Ok(sum.into()) }
}

fn cast(call: &mut Call) -> Result<Value> {
    let (x, dtype) = (call.input(0)?, call.requested_dtype());
    // An imported model's integer input keeps its declared width, so it refuses a value that has outgrown that.
    if call.options.flag("checked") && x.dtype != dtype {
        return checked_cast(call, &x, dtype);
    }
    if (x.dtype == DType::Text) == (dtype == DType::Text) {
        return call.narrowed(&x, dtype);
    }
    let converted = text::convert(&call.tensor(0)?, dtype)?;
    let converted = call.constant(converted);
    call.narrowed(&converted, dtype)
}

fn checked_cast(call: &mut Call, x: &StaticTensor, dtype: DType) -> Result<Value> {
    let run = |inputs: &[&Buffer], out: &mut Buffer, _: &Context| {
        let converted = Tensor::new(&[out.len()], inputs[0].clone())?.cast_checked(out.dtype())?;
        out.bytes_mut().copy_from_slice(converted.buffer().bytes());
        Ok(())
    };
    ensure!(dtype.is_integer(), Value, "only a cast to integers can be checked");
    Ok(call.custom("cast", &[x], TensorType::new(dtype, &x.shape), 4 * x.count(), run)?.into())
}

/// `condition ? a : b`, all broadcast.
pub fn select(call: &mut Call, condition: &StaticTensor, a: StaticTensor, b: StaticTensor) -> Result<StaticTensor> {
    let (condition, values) = (call.cast(condition, DType::Bool)?, call.promoted(&[a, b])?);
    match values[0].dtype {
        DType::Text => text::select(call, [&condition, &values[0], &values[1]]),
        dtype => call.map(Function::new(Select, dtype), &[&condition, &values[0], &values[1]]),
    }
}

/// The coordinates of the true elements of input 0.
pub fn true_positions(call: &mut Call) -> Result<Value> {
    let condition = call.tensor(0)?.cast(DType::Bool)?;
    let (shape, strides) = (condition.shape(), shape::strides(condition.shape()));
    let found = || condition.slice::<u8>().iter().enumerate().filter(|&(_, &flag)| flag != 0).map(|(at, _)| at);
    let mut positions = Tensor::for_overwrite(DType::I64, &[found().count(), shape.len()])?;
    let coordinates = found().flat_map(|at| shape.iter().zip(&strides).map(move |(size, stride)| at / stride % size));
    positions.buffer_mut()?.slice_mut::<i64>().iter_mut().zip(coordinates).for_each(|(out, at)| *out = at as i64);
    Ok(call.constant(positions).into())
}

fn channel_axis(call: &Call, x: &StaticTensor) -> Result<usize> {
    ensure!(x.rank() > 0, Value, "a bias needs a value of rank 1 or more");
    match call.options.text("data_format") {
        Some("NCHW") if x.rank() > 1 => Ok(1),
        None | Some("NHWC" | "NCHW") => Ok(x.rank() - 1),
        Some(other) => bail!(Value, "data_format must be NHWC or NCHW, not {other}"),
    }
}

fn bias_add(call: &mut Call) -> Result<Value> {
    let (x, bias) = (call.input(0)?, call.input(1)?);
    let axis = channel_axis(call, &x)?;
    ensure!(bias.shape[..] == [x.shape[axis]], Execution, "the bias must have shape [{}]", x.shape[axis]);
    let bias = bias.reshaped(&spliced(&vec![1; x.rank() - axis], 0..1, &bias.shape))?;
    Ok(call.apply(Add, &[&x, &bias])?.into())
}

fn bias_add_grad(call: &mut Call) -> Result<Value> {
    let grad = call.input(0)?;
    let kept = channel_axis(call, &grad)?;
    let reduced: Vec<bool> = (0..grad.rank()).map(|axis| axis != kept).collect();
    Ok(reductions::sum(call, &grad, &reduced)?.reshaped(&[grad.shape[kept]])?.into())
}

fn one_minus(call: &mut Call, x: &StaticTensor) -> Result<StaticTensor> {
    let one = call.scalar(1.0, x.dtype)?;
    call.apply(Sub, &[&one, x])
}

fn tanh_grad(call: &mut Call) -> Result<Value> {
    let x = call.input(0)?;
    let (dtype, [x]) = call.floats([&x])?;
    let y = call.apply(Tanh, &[&x])?;
    let square = call.apply(Square, &[&y])?;
    let slope = one_minus(call, &square)?;
    call.narrowed(&slope, dtype)
}

fn sigmoid_grad(call: &mut Call) -> Result<Value> {
    let (x, grad) = (call.input(0)?, call.input(1)?);
    let (dtype, [x, grad]) = call.floats([&x, &grad])?;
    let y = call.apply(Sigmoid, &[&x])?;
    let (scaled, rest) = (call.apply(Mul, &[&grad, &y])?, one_minus(call, &y)?);
    let result = call.apply(Mul, &[&scaled, &rest])?;
    call.narrowed(&result, dtype)
}

pub fn rsqrt_grad(call: &mut Call) -> Result<Value> {
    let (y, grad) = (call.input(0)?, call.input(1)?);
    let (dtype, [y, grad]) = call.floats([&y, &grad])?;
    let half = call.scalar(-0.5, y.dtype)?;
    let result =
        [&grad, &y, &y, &y].into_iter().try_fold(half, |product, factor| call.apply(Mul, &[&product, factor]))?;
    call.narrowed(&result, dtype)
}
