use ndarray::{ArrayViewD, Slice};
use proptest::prelude::*;

use super::*;
use crate::cpu::testing::vector::*;
use crate::tensor::{Text, shape};

/// A random slice and transpose of an array that holds its own positions, perhaps broadcast, and the positions in it.
fn view(shape: &[usize], broadcast: bool, seed: u64) -> (Strided, Vec<usize>) {
    let (mut random, positions) = (Random::new(seed), Vec::from_iter(0..shape::len(shape)));
    let mut below = |bound: usize| random.bits() as usize % bound;
    let mut view = ArrayViewD::from_shape(shape, &positions).unwrap();
    view.slice_each_axis_inplace(|axis| {
        Slice::new((below(3) / 2).min(axis.len) as isize, None, [1, 1, 1, 1, 1, -1, 2, -3][below(8)])
    });
    for axis in 1..shape.len() {
        view.swap_axes(axis, below(axis + 1));
    }
    let mut target = view.shape().to_vec();
    if broadcast {
        let axis = below(shape.len() + 1);
        view.insert_axis_inplace(ndarray::Axis(axis));
        target.insert(axis, [2, 9][below(2)]);
    }
    let view = view.broadcast(target).unwrap();
    (Strided::new(view.shape(), view.strides(), view.first().copied().unwrap_or(0)), view.iter().copied().collect())
}

fn check_gather<T: Element>(view: &(Strided, Vec<usize>), len: usize, threads: usize, element: fn(usize) -> T) {
    let source: Vec<_> = (0..len).map(element).collect();
    let mut out = vec![element(usize::MAX); view.1.len()];
    view.0.gather(&source, &mut out, &Workers::new(threads)).unwrap();
    assert!(view.1.iter().map(|&position| &source[position]).eq(&out));
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn gather_reads_any_view(shape in shapes(20_000), threads in 1..4usize, seed: u64) {
        let (view, len) = (view(&shape, seed % 5 == 0, seed), shape::len(&shape));
        match seed / 5 % 8 {
            0 => check_gather(&view, len, threads, |n| Text { encoding: n as i32, ..Text::default() }),
            1 => check_gather(&view, len, threads, |n| (n % 251) as u8),
            2 => check_gather(&view, len, threads, |n| n as u16),
            3 | 4 => check_gather(&view, len, threads, |n| n as u64),
            _ => check_gather(&view, len, threads, |n| n as u32),
        }
    }

    #[test]
    fn matrices_of_any_size_transpose(rows in 1..150usize, columns in 1..150usize, threads in 1..4usize) {
        let positions = (0..rows * columns).map(|at| at % rows * columns + at / rows).collect();
        let view = (Strided::new(&[columns, rows], &[1, columns as isize], 0), positions);
        check_gather(&view, rows * columns, threads, |n| (n % 251) as u8);
        check_gather(&view, rows * columns, threads, |n| n as u16);
        check_gather(&view, rows * columns, threads, |n| n as u32);
        check_gather(&view, rows * columns, threads, |n| n as u64);
    }

    #[test]
    fn scatter_writes_the_view_and_nothing_else(shape in shapes(3000), seed: u64) {
        let (strided, positions) = view(&shape, false, seed);
        let values = Vec::from_iter(1..=positions.len() as u32);
        let [mut target, mut expected] = [0; 2].map(|_| vec![u32::MAX; shape::len(&shape)]);
        positions.iter().zip(&values).for_each(|(&position, &value)| expected[position] = value);
        strided.scatter(&values, &mut target);
        prop_assert!(target == expected);
    }
}

#[test]
fn large_matrices_transpose_through_a_buffer() {
    let (rows, columns) = (515, 259);
    let positions = (0..rows * columns).map(|at| (rows - 1 - at % rows) * columns + at / rows).collect();
    let view = (Strided::new(&[columns, rows], &[1, -(columns as isize)], (rows - 1) * columns), positions);
    check_gather(&view, rows * columns, 3, |n| n as u32);
    check_gather(&view, rows * columns, 1, |n| n as u64);
}
