use proptest::prelude::*;

use super::*;
use crate::cpu::testing::vector::*;
use crate::tensor::shape;

fn reduce<T: Arithmetic>(reducer: Reducer, x: &[T], shape: &[usize], reduced: &[bool], threads: usize) -> Vec<T> {
    let kept = shape.iter().zip(reduced).map(|(&size, &reduced)| if reduced { 1 } else { size });
    let mut out = vec![T::from_i64(77); kept.product()];
    Reduction::new(shape, reduced).run(reducer, x, &mut out, &Workers::new(threads)).unwrap();
    out
}

proptest! {
    #![proptest_config(cases(150))]

    #[test]
    fn integers_wrap_as_in_a_plain_loop((shape, reduced) in reductions(40_000), threads in 1..5usize, seed: u64) {
        let mut random = Random::new(seed);
        // Odd numbers, so that products never wrap to zero.
        let x: Vec<_> = (0..shape::len(&shape)).map(|_| random.bits() as i64 | 1).collect();
        let (reducer, identity, combine): (_, _, fn(i64, i64) -> i64) = match seed % 5 {
            0 => (Reducer::Product, 1, i64::wrapping_mul),
            1 => (Reducer::Max, i64::MIN, i64::max),
            2 => (Reducer::Min, i64::MAX, i64::min),
            _ => (Reducer::Sum, 0, i64::wrapping_add),
        };
        let expected = terms(&x, &shape, &reduced).into_iter().map(|terms| terms.into_iter().fold(identity, combine));
        prop_assert!(expected.eq(reduce(reducer, &x, &shape, &reduced, threads)));
    }

    #[test]
    fn floats_pass_nan_on((shape, reduced) in reductions(5000), seed: u64) {
        let mut random = Random::new(seed);
        let mut x = random.whole::<f32>(shape::len(&shape), 1000);
        random.sprinkle(&mut x, &[f32::NAN, f32::INFINITY, f32::NEG_INFINITY]);
        let (reducer, identity, combine): (_, _, fn(f64, f64) -> f64) = match seed % 3 {
            0 => (Reducer::Max, f64::NEG_INFINITY, f64::max),
            1 => (Reducer::Min, f64::INFINITY, f64::min),
            _ => (Reducer::Sum, 0.0, |a, b| a + b),
        };
        let plain = |terms: Vec<f32>| match terms.iter().any(|term| term.is_nan()) {
            true => f64::NAN,
            false => terms.into_iter().map(f64::from).fold(identity, combine),
        };
        let expected: Vec<_> = terms(&x, &shape, &reduced).into_iter().map(plain).collect();
        assert_close(&reduce(reducer, &x, &shape, &reduced, 2), &expected, 0.0);
    }

    #[test]
    fn a_few_terms_add_in_order(shape in prop::array::uniform4(1..6usize), reduced: [bool; 4], seed: u64) {
        let x = Random::new(seed).floats::<f64>(shape::len(&shape), 1.0);
        for (terms, sum) in terms(&x, &shape, &reduced).iter().zip(reduce(Reducer::Sum, &x, &shape, &reduced, 2)) {
            prop_assert!(terms.len() >= 16 || sum == terms.iter().sum::<f64>());
        }
    }
}

#[test]
fn long_sums_are_accurate_along_any_axis() {
    let x = vec![0.1f32; 2_000_000];
    let problems: [(&[usize], &[bool]); 4] = [
        (&[2, 1_000_000], &[false, true]),
        (&[1_000_000, 2], &[true, false]),
        (&[10_000, 200], &[true, false]),
        (&[1000, 2, 1000], &[true, false, true]),
    ];
    for ((shape, reduced), threads) in problems.into_iter().flat_map(|problem| [(problem, 1), (problem, 3)]) {
        let sums = reduce(Reducer::Sum, &x, shape, reduced, threads);
        assert_close(&sums, &vec![200_000.0 / sums.len() as f64; sums.len()], 1e-6);
    }
}

#[test]
fn long_rows_side_by_side_each_get_their_own_sum() {
    for (rows, len) in [(4, 256), (5, 271), (7, 1040), (9, 16384)] {
        let x = Random::new(1).whole::<f32>(rows * len, 100);
        let expected: Vec<f32> = x.chunks(len).map(|row| row.iter().sum()).collect();
        assert_eq!(reduce(Reducer::Sum, &x, &[rows, len], &[false, true], 1), expected);
    }
}
