//! Each test writes a small listing, runs a pass, and reads the instructions that are left.

use super::in_place::work_in_place;
use super::{attention::recognise_attention, epilogue::absorb, fuse::fuse, prune::prune, relu::compare_results};
use crate::builder::Builder;
use crate::context::{Context, Numerics, Workers};
use crate::error::Result;
use crate::ir::ScalarOp::{Add, Exp, Greater, HardSwish, Max, Mul, Relu6, Sub, Tanh};
use crate::ir::geometry::Product;
use crate::ir::{Activation, Effect, Epilogue, Passes, Phase, Primitive, Reducer, StaticTensor, Value};
use crate::plan::Listing;
use crate::plan::schedule::assign_slots;
use crate::tensor::{DType, TensorType};

/// `write` gets feeds of these shapes, and returns the fetches.
fn listing<const N: usize>(
    shapes: [&[usize]; N],
    write: impl FnOnce(&mut Builder, [StaticTensor; N]) -> Result<Vec<StaticTensor>>,
) -> Listing {
    let context = Context::detached(Numerics::TensorFlow);
    let mut builder = Builder::planning(&context, Passes::NONE);
    let feeds = shapes.map(|shape| builder.declare(Some(&TensorType::new(DType::F32, shape)), 0));
    let fetches = write(&mut builder, feeds.each_ref().map(|feed| feed.as_static().unwrap().clone())).unwrap();
    let fetches: Vec<Value> = fetches.into_iter().map(Value::from).collect();
    builder.join(fetches[..].into());
    Listing { values: builder.values, instructions: builder.instructions, levels: 1, feeds: feeds.into(), fetches }
}

/// Without the join of the fetches.
fn names(listing: &Listing) -> Vec<String> {
    let (_, work) = listing.instructions.split_last().unwrap();
    work.iter().map(|it| if it.fused.is_empty() { it.name.into() } else { it.fused.join("+") }).collect()
}

fn matmul(builder: &mut Builder, a: &StaticTensor, b: &StaticTensor) -> Result<StaticTensor> {
    let product = Product { m: a.shape[0], k: a.shape[1], n: b.shape[1], transpose_a: false, transpose_b: false };
    let primitive = Primitive::MatMul { product, batch: 1, epilogue: Epilogue::default() };
    builder.compute("mat_mul", primitive, &[a, b], TensorType::new(a.dtype, &[product.m, product.n]))
}

fn column_sums(builder: &mut Builder, x: &StaticTensor) -> Result<StaticTensor> {
    let primitive = Primitive::Reduce { reducer: Reducer::Sum, reduced: [true, false][..].into() };
    builder.compute("sum", primitive, &[x], TensorType::new(x.dtype, &x.shape[1..]))
}

fn relu(builder: &mut Builder, x: &StaticTensor) -> Result<StaticTensor> {
    let zero = builder.scalar(0.0, x.dtype)?;
    builder.apply(Max, &[x, &zero])
}

#[test]
fn prune_keeps_what_a_fetch_or_an_effect_needs() {
    let mut it = listing([&[4]], |b, [x]| {
        b.apply(Exp, &[&x])?;
        let flags = b.cast(&x, DType::Bool)?;
        b.effect("assert", Effect::Assert { message: String::new() }, &[&flags], None)?;
        Ok(vec![b.apply(Tanh, &[&x])?])
    });
    prune(&mut it);
    assert_eq!(names(&it), ["cast", "assert", "tanh"]);
}

#[test]
fn a_product_absorbs_a_bias_and_then_a_relu() {
    let mut it = listing([&[8, 4], &[4, 3], &[3]], |b, [x, w, bias]| {
        let product = matmul(b, &x, &w)?;
        let sum = b.apply(Add, &[&product, &bias])?;
        Ok(vec![relu(b, &sum)?])
    });
    absorb(&mut it);
    assert_eq!(names(&it), ["mat_mul+bias+relu"]);
    let both = Epilogue { scale: false, bias: true, activation: Some(Activation::Relu) };
    assert!(matches!(it.instructions[0].primitive(), Some(Primitive::MatMul { epilogue, .. }) if *epilogue == both));
}

#[test]
fn a_column_is_no_bias_though_it_is_as_long_as_a_row() {
    let mut it = listing([&[3, 3], &[3, 1]], |b, [x, column]| {
        let product = matmul(b, &x, &x)?;
        Ok(vec![b.apply(Add, &[&product, &column])?])
    });
    absorb(&mut it);
    assert_eq!(names(&it), ["mat_mul", "add"]);
}

#[test]
fn a_product_that_is_also_fetched_absorbs_nothing() {
    let mut it = listing([&[3, 3]], |b, [x]| {
        let product = matmul(b, &x, &x)?;
        Ok(vec![relu(b, &product)?, product])
    });
    absorb(&mut it);
    assert_eq!(names(&it), ["mat_mul", "max"]);
}

#[test]
fn a_product_takes_one_activation_and_nothing_after_it() {
    let mut it = listing([&[3, 3], &[3]], |b, [x, row]| {
        let [first, second, third] = [(); 3].map(|()| matmul(b, &x, &x).unwrap());
        let (capped, bent, clamped) = (b.apply(Relu6, &[&first])?, b.apply(HardSwish, &[&second])?, relu(b, &third)?);
        Ok(vec![b.apply(Add, &[&capped, &row])?, relu(b, &bent)?, b.apply(HardSwish, &[&clamped])?])
    });
    absorb(&mut it);
    assert_eq!(names(&it), ["mat_mul+relu6", "mat_mul+hard_swish", "mat_mul+relu", "add", "max", "hard_swish"]);
}

#[test]
fn a_scatter_adds_into_a_sum_that_nothing_else_reads() {
    let mut it = listing([&[10, 2], &[3, 2]], |b, [x, rows]| {
        let (total, indices) = (b.apply(Exp, &[&x])?, b.iota(3, 0, 1)?);
        let scattered = b.scatter(&rows, &indices, &[10, 2], 0)?;
        Ok(vec![b.apply(Add, &[&total, &scattered])?])
    });
    absorb(&mut it);
    assert_eq!(names(&it), ["exp", "range", "scatter+add"]);
    assert!(it.instructions[2].primitive().is_some_and(Primitive::is_in_place));
}

#[test]
fn only_the_last_reader_of_a_large_result_overwrites_it() {
    let in_place = |count: usize| {
        let mut it = listing([&[count]], |b, [x]| {
            let grown = b.apply(Exp, &[&x])?;
            Ok(vec![b.apply(Add, &[&grown, &x])?, b.apply(Sub, &[&grown, &x])?])
        });
        work_in_place(&mut it);
        Vec::from_iter(it.instructions.iter().filter_map(|it| it.primitive()).map(Primitive::is_in_place))
    };
    assert_eq!(in_place(1 << 20), [false, false, true]);
    assert_eq!(in_place(100), [false; 3]);
}

#[test]
fn a_fused_chain_writes_only_the_values_that_are_read_outside_it() {
    let mut it = listing([&[100]], |b, [x]| {
        let square = b.apply(Mul, &[&x, &x])?;
        let grown = b.apply(Exp, &[&square])?;
        Ok(vec![b.apply(Tanh, &[&grown])?, grown])
    });
    fuse(&mut it).unwrap();
    assert_eq!(names(&it), ["mul+exp+tanh"]);
    let Some(Primitive::Fused(expression)) = it.instructions[0].primitive() else { panic!("it is not fused") };
    assert_eq!((expression.inputs.len(), &expression.outputs[..]), (1, &[1, 2][..]));
}

#[test]
fn small_expressions_that_follow_each_other_become_one() {
    let fused = |count: usize| {
        let mut it = listing([&[count], &[count]], |b, [x, y]| {
            let (sum, difference) = (b.apply(Add, &[&x, &y])?, b.apply(Sub, &[&x, &y])?);
            Ok(vec![sum, b.apply(Exp, &[&difference])?])
        });
        fuse(&mut it).unwrap();
        names(&it)
    };
    assert_eq!(fused(4096), ["add+sub+exp"]);
    assert_eq!(fused(1 << 20), ["add", "sub+exp"]);
}

#[test]
fn fusion_never_repeats_work_along_a_broadcast() {
    let mut it = listing([&[100, 4], &[4]], |b, [x, row]| {
        let scale = b.apply(Exp, &[&row])?;
        Ok(vec![b.apply(Mul, &[&x, &scale])?])
    });
    fuse(&mut it).unwrap();
    assert_eq!(names(&it), ["exp", "mul"]);
}

#[test]
fn fusion_keeps_work_out_of_a_branch_that_may_not_run() {
    let mut it = listing([&[100]], |b, [x]| {
        let always = b.apply(Exp, &[&x])?;
        b.place.phase = Phase::Lazy;
        Ok(vec![b.apply(Tanh, &[&always])?])
    });
    fuse(&mut it).unwrap();
    assert_eq!(names(&it), ["exp", "tanh"]);
}

#[test]
fn sums_join_the_expression_that_sweeps_their_terms() {
    let mut it = listing([&[100, 16]], |b, [x]| {
        let grown = b.apply(Exp, &[&x])?;
        let square = b.apply(Mul, &[&grown, &grown])?;
        Ok(vec![column_sums(b, &grown)?, column_sums(b, &square)?])
    });
    fuse(&mut it).unwrap();
    assert_eq!(names(&it), ["exp+mul+sum+sum"]);
}

#[test]
fn the_slope_of_a_relu_is_read_off_its_result() {
    let mut it = listing([&[3, 3]], |b, [x]| {
        let (product, zero) = (matmul(b, &x, &x)?, b.scalar(0.0, x.dtype)?);
        Ok(vec![relu(b, &product)?, b.apply(Greater, &[&product, &zero])?])
    });
    compare_results(&mut it);
    absorb(&mut it);
    assert_eq!(names(&it), ["mat_mul+relu", "greater"]);
}

#[test]
fn attention_is_recognised_unless_its_weights_are_fetched() {
    let with_weights = |fetched: bool| {
        let mut it = listing([&[8, 4], &[4, 5], &[5, 3], &[5]], |b, [queries, keys, values, mask]| {
            let (scores, scale) = (matmul(b, &queries, &keys)?, b.scalar(0.5, keys.dtype)?);
            let scaled = b.apply(Mul, &[&scores, &scale])?;
            let masked = b.apply(Add, &[&scaled, &mask])?;
            let weights = b.compute("softmax", Primitive::Softmax { log: false }, &[&masked], masked.tensor_type())?;
            Ok([matmul(b, &weights, &values)?].into_iter().chain(fetched.then_some(weights)).collect())
        });
        recognise_attention(&mut it);
        names(&it)
    };
    assert_eq!(with_weights(false), ["attention"]);
    assert_eq!(with_weights(true), ["mat_mul", "mul", "add", "softmax", "mat_mul"]);
}

#[test]
fn a_chain_of_any_length_needs_two_buffers_besides_its_feed() {
    let it = listing([&[4]], |b, [x]| Ok(vec![(0..9).try_fold(x, |x, _| b.apply(Tanh, &[&x]))?]));
    assert_eq!([true, false].map(|reuse| assign_slots(&it, reuse, &Workers::new(1)).unwrap().buffer_slots), [3, 10]);
}
