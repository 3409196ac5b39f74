use ndarray::{ArrayView1, ArrayView2};
use proptest::prelude::*;

use super::*;
use crate::cpu::testing::vector::*;
use crate::error::ErrorKind;

fn plain_log_softmax<T: Float>(classes: usize, x: &[T]) -> Vec<f64> {
    let of_row = |row: &[T]| {
        let row = ArrayView1::from(row).mapv(T::convert::<f64>);
        let shifted = &row - row.fold(f64::NEG_INFINITY, |a, &b| a.max(b));
        &shifted - shifted.exp().sum().ln()
    };
    x.chunks(classes).flat_map(of_row).collect()
}

fn check<T: Float>(rows: usize, classes: usize, threads: usize, seed: u64) {
    let (mut random, workers, len) = (Random::new(seed), Workers::new(threads), rows * classes);
    let tolerance = 16.0 * T::epsilon().convert::<f64>();
    let mut x = random.floats::<T>(len, [1.0, 10.0, 1000.0][seed as usize % 3]);
    random.sprinkle(&mut x, &[T::LOWEST, T::nan(), T::HIGHEST][..=seed as usize / 3 % 3]);
    let logs = plain_log_softmax(classes, &x);
    let garbage = |len| vec![T::from_i64(77); len];

    let mut out = garbage(len);
    log_softmax(classes, &x, &mut out, &workers).unwrap();
    assert_close(&out, &logs, tolerance);
    softmax(classes, &x, &mut out, &workers).unwrap();
    assert_close(&out, &logs.iter().map(|log| log.exp()).collect::<Vec<_>>(), tolerance);

    let assert_losses = |labels: &[T], loss: &[T], backprop: &[T]| {
        let pairs = || labels.iter().map(|label| label.convert::<f64>()).zip(&logs);
        let terms: Vec<_> = pairs().map(|(y, &log)| if y == 0.0 && !log.is_nan() { 0.0 } else { -y * log }).collect();
        let sums = ArrayView2::from_shape((rows, classes), &terms).unwrap().sum_axis(ndarray::Axis(1));
        assert_close(loss, &sums.to_vec(), tolerance);
        assert_close(backprop, &pairs().map(|(y, log)| log.exp() - y).collect::<Vec<_>>(), tolerance);
    };
    let soft: Vec<_> = random.floats::<T>(len, 1.0).into_iter().map(|label| label.max(T::ZERO)).collect();
    let (mut loss, mut backprop) = (garbage(rows), garbage(len));
    cross_entropy(classes, &x, &soft, &mut loss, &mut backprop, &workers).unwrap();
    assert_losses(&soft, &loss, &backprop);

    let labels: Vec<_> = (0..rows).map(|_| (random.bits() % classes as u64) as i64).collect();
    let one_hot: Vec<_> =
        (0..len).map(|at| T::from_i64((labels[at / classes] == (at % classes) as i64).into())).collect();
    sparse_cross_entropy(classes, &x, &labels, &mut loss, &mut backprop, &workers).unwrap();
    assert_losses(&one_hot, &loss, &backprop);
}

proptest! {
    #![proptest_config(cases(60))]

    #[test]
    fn few_classes_match_the_definitions(rows in 0..150usize, classes in 1..36usize, threads in 1..4usize, seed: u64) {
        check::<f32>(rows, classes, threads, seed);
        check::<f64>(rows % 20, classes, threads, seed);
    }

    #[test]
    fn many_classes_match_the_definitions(rows in 0..5usize, classes in prop_oneof![16..140usize, 140..2500usize], seed: u64) {
        check::<f32>(rows, classes, 2, seed);
        check::<f64>(rows % 3, classes, 2, seed);
    }
}

#[test]
fn no_classes_give_no_loss() {
    let mut loss = [f32::NAN; 2];
    cross_entropy(0, &[], &[], &mut loss, &mut [], &Workers::new(1)).unwrap();
    assert_eq!(loss, [0.0; 2]);
}

#[test]
fn a_label_out_of_range_is_named() {
    for label in [-1, 3] {
        let error =
            sparse_cross_entropy(3, &[0f32; 3], &[label], &mut [0.0], &mut [0.0; 3], &Workers::new(1)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Execution);
        assert_eq!(error.to_string(), format!("label {label} is outside the range [0, 3)"));
    }
}
