use ndarray::{ArrayView2, ShapeBuilder};
use proptest::prelude::*;

use super::*;
use crate::kernels::dense_testing::*;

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
    let epilogue = Epilogue { bias: (seed % 3 > 0).then_some(&bias[..]), relu: seed % 5 < 2 };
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
