use ndarray::{ArrayView2, ShapeBuilder};
use proptest::prelude::*;

use super::*;
use crate::cpu::testing::dense::*;

fn reference<T: Float>(p: &Product, batch: usize, a: &[T], b: &[T]) -> Vec<T> {
    let matrix = |values, index: usize, rows: usize, columns: usize, transposed| {
        let values: &[T] = values;
        let values = &values[index * rows * columns..][..rows * columns];
        ArrayView2::from_shape((rows, columns).set_f(transposed), values).unwrap()
    };
    let product = |index| matrix(a, index, p.m, p.k, p.transpose_a).dot(&matrix(b, index, p.k, p.n, p.transpose_b));
    (0..batch).flat_map(product).collect()
}

fn check<T: Float>(p: &Product, batch: usize, threads: usize, seed: u32) {
    let a = spoiled(values::<T>(batch * p.m * p.k, seed), seed);
    let (b, bias) = (spoiled(values(batch * p.k * p.n, !seed), seed / 7), values(p.n, seed ^ 1));
    let epilogue = some_epilogue(&bias, seed);
    let expected = finished(reference(p, batch, &a, &b), epilogue);
    assert_writes(&expected, |out| matmul(p, batch, &a, &b, epilogue, out, &Workers::new(threads)));
}

type Sizes = std::ops::Range<usize>;

fn products(m: Sizes, k: Sizes, n: Sizes) -> impl Strategy<Value = Product> {
    (m, k, n, any::<[bool; 2]>()).prop_map(|(m, k, n, [transpose_a, transpose_b])| Product {
        m,
        k,
        n,
        transpose_a,
        transpose_b,
    })
}

fn long_products() -> impl Strategy<Value = Product> {
    prop_oneof![
        products(1..5, 200..700, 40..200),
        products(40..200, 200..700, 1..3),
        products(1..20, 2000..5000, 1..12),
        products(300..700, 1..20, 1..40),
        products(1..14, 1..20, 500..1500),
        products(20..60, 250..600, 17..60),
        products(49..110, 100..300, 1..40),
        products(13..16, 250..300, 260..400),
    ]
}

proptest! {
    #![proptest_config(cases(300))]

    #[test]
    fn small_products(p in products(0..20, 0..20, 0..40), batch in 0..4usize, threads in 1..4usize, seed: u32) {
        check::<f32>(&p, batch, threads, seed);
        check::<f64>(&p, batch, threads, seed);
    }

    #[test]
    fn integer_products(p in products(0..9, 0..9, 0..9), batch in 0..4usize, seed: u32) {
        let (a, b) = (values::<f64>(batch * p.m * p.k, seed), values::<f64>(batch * p.k * p.n, !seed));
        let integers = |values: &[f64]| values.iter().map(|&value| value as i64).collect::<Vec<_>>();
        let mut out = vec![i64::MIN; batch * p.m * p.n];
        matmul_integers(&p, batch, &integers(&a), &integers(&b), &mut out, &Workers::new(2)).unwrap();
        prop_assert_eq!(out, integers(&reference(&p, batch, &a, &b)));
    }
}

proptest! {
    #![proptest_config(cases(50))]

    #[test]
    fn long_products_in_f32(p in long_products(), batch in 1..3usize, threads in 1..4usize, seed: u32) {
        check::<f32>(&p, batch, threads, seed);
    }

    #[test]
    fn long_products_in_f64(p in long_products(), threads in 1..4usize, seed: u32) {
        check::<f64>(&p, 1, threads, seed);
    }
}

#[test]
fn gemm_agrees_across_its_blocks() {
    for (index, [m, k, n]) in [[530, 7, 9], [7, 530, 9], [7, 9, 530], [3, 520, 520]].into_iter().enumerate() {
        let p = Product { m, k, n, transpose_a: index % 2 == 0, transpose_b: index >= 2 };
        let (a, b, bias) = (spoiled(values::<f32>(m * k, 1), 800), values(k * n, 2), values(n, 3));
        let epilogue =
            Epilogue { scale: Some(&bias[..]), bias: Some(&bias[..]), activation: Some(crate::ir::Activation::Relu) };
        let operands = Operands::new(&p, &a, &b, epilogue);
        let expected = finished(reference(&p, 1, &a, &b), epilogue);
        assert_writes(&expected, |out| library::multiply(&operands, Target::new(out, n), &Workers::new(1)));
    }
}

#[test]
fn lines_longer_than_a_block_of_dot_products() {
    check::<f32>(&Product { m: 1, k: 250_001, n: 6, transpose_a: false, transpose_b: true }, 1, 1, 7);
}

#[test]
fn one_thread_can_be_interrupted_inside_a_product() {
    let workers = Workers::cancellable(1, std::sync::Arc::new(true.into()));
    for (m, transpose_b) in [(1, false), (1, true), (128, false)] {
        let p = Product { m, k: 128, n: 128, transpose_a: false, transpose_b };
        let (a, b) = (values::<f32>(m * 128, 1), values(128 * 128, 2));
        let error = matmul(&p, 1, &a, &b, Epilogue::NONE, &mut vec![0.0; m * 128], &workers).unwrap_err();
        assert_eq!(error.kind(), crate::error::ErrorKind::Interrupted);
    }
}
