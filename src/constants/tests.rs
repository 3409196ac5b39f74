use std::sync::Arc;

use super::{Constant, Recipe, hold_all};
use crate::context::{Numerics, Workers};
use crate::cpu::packed;
use crate::ir::geometry::{Product, Region};
use crate::ir::{Function, PackedLayout, Primitive, ScalarOp};
use crate::tensor::{Buffer, DType, TensorType};

const ROWS: usize = 500;
/// More than one panel of any instruction set, as packing would leave a single one as it is.
const COLUMNS: usize = 150;

fn elements() -> Vec<f32> {
    (0..ROWS * COLUMNS).map(|position| position as f32).collect()
}

fn weight() -> Constant {
    Constant::new(Buffer::from_slice(&elements()).unwrap())
}

fn layout(rows: usize, columns: usize) -> PackedLayout {
    let product = Product { m: 1, k: rows, n: columns, transpose_a: false, transpose_b: false };
    packed::layout_for_product(&product, DType::F32).unwrap()
}

fn copy_count(constant: &Constant) -> usize {
    constant.weight().unwrap().copy_count()
}

fn mapped(op: ScalarOp, input: &Constant) -> Option<Constant> {
    let matrix = TensorType::new(DType::F32, &[ROWS, COLUMNS]);
    let recipe = Recipe {
        primitive: Primitive::Map(Function::new(op, DType::F32)),
        inputs: vec![input.clone()],
        input_types: vec![matrix.clone()],
        output: matrix,
        numerics: Numerics::TensorFlow,
    };
    recipe.into_constant()
}

#[test]
fn a_weight_that_nothing_else_reads_is_packed_where_it_lies() {
    let weight = weight();
    let address = weight.read().unwrap().bytes().as_ptr();

    let packed = weight.packed(layout(ROWS, COLUMNS)).hold().unwrap();

    assert_eq!(packed.bytes().as_ptr(), address);
    assert_ne!(packed.slice::<f32>(), elements());
    assert_eq!(copy_count(&weight), 1);
}

#[test]
fn several_threads_give_each_constant_its_own_form() {
    let forms = |weight: Constant| {
        let negated = mapped(ScalarOp::Negate, &weight).unwrap();
        [weight.packed(layout(ROWS, COLUMNS)), negated.packed(layout(ROWS, COLUMNS)), negated, weight]
    };
    let alone = forms(weight()).map(|constant| constant.read().unwrap());
    let constants = Vec::from_iter((0..6).flat_map(|_| forms(weight())));

    let held = hold_all(&Vec::from_iter(&constants), &Workers::new(3)).unwrap();

    assert!(held.chunks(alone.len()).all(|of_one_weight| of_one_weight == alone));
    assert!(constants.iter().all(|constant| copy_count(constant) == 2));
}

#[test]
fn a_form_that_is_in_use_never_changes() {
    let weight = weight();
    let plain = weight.hold().unwrap();

    let _packed = weight.packed(layout(ROWS, COLUMNS)).hold().unwrap();

    assert_eq!(plain.slice::<f32>(), elements());
    assert_eq!(copy_count(&weight), 2);
}

#[test]
fn a_form_that_is_no_longer_in_use_is_dropped() {
    let weight = weight();
    let packed = weight.packed(layout(ROWS, COLUMNS));
    let held = [weight.hold().unwrap(), packed.hold().unwrap()];

    drop(held);
    packed.hold().unwrap();

    assert_eq!(copy_count(&weight), 1);
}

#[test]
fn the_original_is_recovered_from_a_transposed_and_packed_copy() {
    let weight = weight();
    let transposed = weight.permuted(&Region::whole(&[ROWS, COLUMNS]).permuted(&[1, 0])).unwrap();

    let _packed = transposed.packed(layout(COLUMNS, ROWS)).hold().unwrap();

    assert_eq!(weight.read().unwrap().slice::<f32>(), elements());
    assert_eq!(transposed.read().unwrap().slice::<f32>()[..2], [0.0, COLUMNS as f32]);
    assert_eq!(copy_count(&weight), 1);
}

#[test]
fn a_slice_or_a_reversal_is_no_permutation() {
    let whole = Region::whole(&[ROWS, COLUMNS]);

    assert_eq!(weight().permuted(&whole.clone().narrow(0, 0, 10, 1)), None);
    assert_eq!(weight().permuted(&whole.narrow(0, ROWS - 1, ROWS, -1)), None);
}

#[test]
fn equal_recipes_share_one_weight() {
    let weight = weight();
    let negated = mapped(ScalarOp::Negate, &weight).unwrap();

    assert_eq!(mapped(ScalarOp::Negate, &weight), Some(negated.clone()));
    assert_ne!(mapped(ScalarOp::Square, &weight), Some(negated.clone()));
    assert_eq!(negated.read().unwrap().slice::<f32>()[3], -3.0);
}

#[test]
fn a_chain_keeps_only_the_result_that_is_held() {
    let negated = mapped(ScalarOp::Negate, &weight()).unwrap();
    let squared = mapped(ScalarOp::Square, &negated).unwrap();

    assert_eq!(squared.hold().unwrap().slice::<f32>()[3], 9.0);
    assert_eq!(copy_count(&negated), 0);
}

#[test]
fn a_computed_weight_is_freed_with_its_last_reader() {
    let weight = weight();
    let negated = mapped(ScalarOp::Negate, &weight).unwrap();
    let watched = Arc::downgrade(negated.weight().unwrap());

    drop(negated);

    assert_eq!(watched.strong_count(), 0);
}

#[test]
fn a_chain_of_recipes_is_bounded() {
    let chain = std::iter::successors(Some(weight()), |last| mapped(ScalarOp::Negate, last));

    assert!(chain.take(1000).count() < 100);
}
