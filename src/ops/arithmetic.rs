//! Elementwise ops that are more than one formula: they check operands, choose a formula, or combine several.

use super::call::{Call, spliced};
use super::elementwise::*;
use super::formula::Formula;
use super::{Family, Role, reductions};
use crate::context::{Departure, Numerics};
use crate::cpu::elementwise::Function;
use crate::error::Result;
use crate::ir::{Val, Value};
use crate::tensor::{Bool, DType, Tensor, TensorType, Text, shape};
use crate::{bail, ensure};

pub const OPS: Family = (
    Role::Pure,
    &[
        ("div real_div", |call| divide(call, &DIV)),
        ("floor_div", |call| divide(call, &FLOOR_DIV)),
        ("mod floor_mod", |call| divide(call, &MOD)),
        ("reciprocal", reciprocal),
        ("pow", pow),
        ("equal", |call| compare(call, true).map(Value::from)),
        ("not_equal", |call| compare(call, false).map(Value::from)),
        (
            "greater_equal",
            |call| if call.attributes.flag("relu") { relu_slope(call) } else { GREATER_EQUAL.lower(call) },
        ),
        ("gelu", |call| if call.attributes.flag("approximate") { GELU_TANH.lower(call) } else { GELU.lower(call) }),
        ("add_n", add_n),
        ("cast", cast),
        ("where select", where_),
        ("bias_add", bias_add),
        ("bias_add_grad", bias_add_grad),
        ("tanh_grad", tanh_grad),
        ("sigmoid_grad", sigmoid_grad),
        ("rsqrt_grad", rsqrt_grad),
    ],
);

/// Passes on the right operand of an integer op, failing if `refuse` is true of any element.
fn guarded(call: &mut Call, a: &Val, b: Val, refuse: fn(f64) -> bool, problem: &'static str) -> Result<Val> {
    if !a.dtype.is_integer() || !b.dtype.is_integer() || a.count() == 0 {
        return Ok(b);
    }
    call.refusing(&b, refuse, problem)
}

fn quotient(call: &mut Call, formula: &Formula, a: &Val, b: Val) -> Result<Value> {
    let b = guarded(call, a, b, |divisor| divisor == 0.0, "integer division by zero")?;
    Ok(formula.apply(call, &[a, &b])?.into())
}

fn divide(call: &mut Call, formula: &Formula) -> Result<Value> {
    let (a, b) = (call.input(0)?, call.input(1)?);
    quotient(call, formula, &a, b)
}

fn reciprocal(call: &mut Call) -> Result<Value> {
    let x = call.input(0)?;
    let one = call.scalar(1.0, x.dtype)?;
    quotient(call, &DIV, &one, x)
}

fn pow(call: &mut Call) -> Result<Value> {
    let (base, exponent) = (call.input(0)?, call.input(1)?);
    let exponent = guarded(call, &base, exponent, |exponent| exponent < 0.0, "an integer to a negative integer power")?;
    // Higher powers round more than once, and so would not give Ruby's own digits.
    let highest = if call.numerics() == Numerics::Ruby { 2 } else { 4 };
    let small = (2..=highest).find(|&power| exponent.rank() == 0 && call.is_all(&exponent, power.into()));
    if let Some(power) = small.filter(|&power| call.passes.simplify && (power == 2 || base.dtype != DType::F16)) {
        let base = call.promoted(&[base, exponent])?.remove(0);
        let square = SQUARE.apply(call, &[&base])?;
        return Ok(if power == 2 {
            square
        } else {
            MUL.apply(call, &[&square, if power == 3 { &base } else { &square }])?
        }
        .into());
    }
    Ok(POW.apply(call, &[&base, &exponent])?.into())
}

/// Inputs 0 and 1, element by element.
pub fn compare(call: &mut Call, equal: bool) -> Result<Val> {
    let (a, b) = (call.input(0)?, call.input(1)?);
    if (a.dtype, b.dtype) != (DType::Text, DType::Text) {
        return if equal { EQUAL.apply(call, &[&a, &b]) } else { NOT_EQUAL.apply(call, &[&a, &b]) };
    }
    let shape = shape::broadcast(&a.shape, &b.shape)?;
    let (a, b) = (call.broadcast(&a, &shape)?, call.broadcast(&b, &shape)?);
    call.kernel("equal", &[&a, &b], TensorType::new(DType::Bool, &shape), a.count() * 20, move |inputs, output, _| {
        let pairs = inputs[0].slice::<Text>().iter().zip(inputs[1].slice::<Text>());
        output
            .slice_mut::<Bool>()
            .iter_mut()
            .zip(pairs)
            .for_each(|(out, (a, b))| *out = ((a.bytes == b.bytes) == equal).into());
        Ok(())
    })
}

/// Where a relu passes its gradient on; input 1 is its zero. The difference at zero is noted only if a zero is met.
fn relu_slope(call: &mut Call) -> Result<Value> {
    if call.numerics() == Numerics::TensorFlow {
        return GREATER.lower(call);
    }
    let x = call.input(0)?;
    let (x, cycles) = (call.cast(&x, DType::F64)?, x.count());
    let passes =
        call.kernel("relu_slope", &[&x], TensorType::new(DType::Bool, &x.shape), cycles, move |x, out, context| {
            context.workers.for_rows(out.bytes_mut(), 1, cycles, |first, out| {
                let mut met_zero = false;
                for (out, &x) in out.iter_mut().zip(&x[0].slice::<f64>()[first..]) {
                    (*out, met_zero) = (u8::from(x >= 0.0), met_zero | (x == 0.0));
                }
                if met_zero {
                    Numerics::Ruby.keeps(Departure::ReluSlope);
                }
                Ok(())
            })
        });
    Ok(passes?.into())
}

fn add_n(call: &mut Call) -> Result<Value> {
    // From the last to the first, as the Ruby evaluator rounds.
    let terms = call.all(0)?;
    let Some((last, others)) = terms.split_last() else { bail!(Value, "add_n needs at least one input") };
    let is_half = !others.is_empty() && terms.iter().all(|term| term.dtype == DType::F16);
    let start = if is_half { call.cast(last, DType::F32)? } else { last.clone() };
    let sum = others.iter().rev().try_fold(start, |sum, term| ADD.apply(call, &[&sum, term]))?;
    if is_half { call.narrowed(&sum, DType::F16) } else { Ok(sum.into()) }
}

fn cast(call: &mut Call) -> Result<Value> {
    let (x, dtype) = (call.input(0)?, call.requested_dtype());
    if (x.dtype == DType::Text) == (dtype == DType::Text) {
        return call.narrowed(&x, dtype);
    }
    let converted = super::text::convert(&call.tensor(0)?, dtype)?;
    Ok(call.constant(converted).into())
}

/// `condition ? a : b`, all broadcast.
pub fn select(call: &mut Call, condition: &Val, a: Val, b: Val) -> Result<Val> {
    let (condition, values) = (call.cast(condition, DType::Bool)?, call.promoted(&[a, b])?);
    if let Some(function) = Function::select(values[0].dtype) {
        return call.map(function, &[&condition, &values[0], &values[1]]);
    }
    let shape = shape::broadcast(&shape::broadcast(&condition.shape, &values[0].shape)?, &values[1].shape)?;
    let (condition, a, b) =
        (call.broadcast(&condition, &shape)?, call.broadcast(&values[0], &shape)?, call.broadcast(&values[1], &shape)?);
    call.kernel("where", &[&condition, &a, &b], a.tensor_type(), a.count() * 20, |inputs, output, _| {
        for (at, out) in output.slice_mut::<Text>().iter_mut().enumerate() {
            out.clone_from(&inputs[if inputs[0].bytes()[at] != 0 { 1 } else { 2 }].slice::<Text>()[at]);
        }
        Ok(())
    })
}

fn where_(call: &mut Call) -> Result<Value> {
    let mut condition = call.input(0)?;
    if call.optional(1)?.is_none() && call.optional(2)?.is_none() {
        return true_positions(call);
    }
    let (a, b) = (call.input(1)?, call.input(2)?);
    let values = shape::broadcast(&a.shape, &b.shape)?;
    if condition.rank() == 1 && values.len() > 1 && values[0] == condition.count() {
        condition = condition.reshaped(&spliced(&vec![1; values.len()], 0..1, &values[..1]))?;
    }
    Ok(select(call, &condition, a, b)?.into())
}

fn true_positions(call: &mut Call) -> Result<Value> {
    let condition = call.tensor(0)?.cast(DType::Bool)?;
    let (shape, strides) = (condition.shape(), shape::strides(condition.shape()));
    let found = || condition.slice::<u8>().iter().enumerate().filter(|&(_, &flag)| flag != 0).map(|(at, _)| at);
    let mut positions = Tensor::for_overwrite(DType::I64, &[found().count(), shape.len()])?;
    let coordinates = found().flat_map(|at| shape.iter().zip(&strides).map(move |(size, stride)| at / stride % size));
    positions.buffer_mut()?.slice_mut::<i64>().iter_mut().zip(coordinates).for_each(|(out, at)| *out = at as i64);
    Ok(call.constant(positions).into())
}

fn channel_axis(call: &Call, x: &Val) -> Result<usize> {
    ensure!(x.rank() > 0, Value, "a bias needs a value of rank 1 or more");
    match call.attributes.text("data_format") {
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
    Ok(ADD.apply(call, &[&x, &bias])?.into())
}

fn bias_add_grad(call: &mut Call) -> Result<Value> {
    let grad = call.input(0)?;
    let kept = channel_axis(call, &grad)?;
    let reduced: Vec<bool> = (0..grad.rank()).map(|axis| axis != kept).collect();
    Ok(reductions::sum(call, &grad, &reduced)?.reshaped(&[grad.shape[kept]])?.into())
}

fn one_minus(call: &mut Call, x: &Val) -> Result<Val> {
    let one = call.scalar(1.0, x.dtype)?;
    SUB.apply(call, &[&one, x])
}

fn tanh_grad(call: &mut Call) -> Result<Value> {
    let x = call.input(0)?;
    let (dtype, [x]) = call.floats([&x])?;
    let y = TANH.apply(call, &[&x])?;
    let square = SQUARE.apply(call, &[&y])?;
    let slope = one_minus(call, &square)?;
    call.narrowed(&slope, dtype)
}

fn sigmoid_grad(call: &mut Call) -> Result<Value> {
    let (x, grad) = (call.input(0)?, call.input(1)?);
    let (dtype, [x, grad]) = call.floats([&x, &grad])?;
    let y = SIGMOID.apply(call, &[&x])?;
    let (scaled, rest) = (MUL.apply(call, &[&grad, &y])?, one_minus(call, &y)?);
    let result = MUL.apply(call, &[&scaled, &rest])?;
    call.narrowed(&result, dtype)
}

fn rsqrt_grad(call: &mut Call) -> Result<Value> {
    let (y, grad) = (call.input(0)?, call.input(1)?);
    let (dtype, [y, grad]) = call.floats([&y, &grad])?;
    let half = if call.numerics().keeps(Departure::RsqrtGradient) { 0.5 } else { -0.5 };
    let half = call.scalar(half, y.dtype)?;
    let result =
        [&grad, &y, &y, &y].into_iter().try_fold(half, |product, factor| MUL.apply(call, &[&product, factor]))?;
    call.narrowed(&result, dtype)
}
