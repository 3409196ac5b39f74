use proptest::prelude::*;

use super::*;
use crate::cpu::testing::dense::cases;

fn buffer(bytes: &[u8], is_signed: bool) -> Buffer {
    if is_signed { Buffer::from_slice::<i8>(bytemuck::cast_slice(bytes)) } else { Buffer::from_slice(bytes) }.unwrap()
}

/// Half of them are the largest or smallest of either type.
fn random_bytes(len: usize, seed: u32) -> Vec<u8> {
    let mut random = rand_mt::Mt::new(seed);
    let pick = |draw: u32| if draw & 1 == 0 { [0, 127, 128, 255][draw as usize / 2 % 4] } else { (draw >> 8) as u8 };
    (0..len).map(|_| pick(random.next_u32())).collect()
}

fn number(buffer: &Buffer, at: usize) -> i32 {
    let byte = buffer.bytes()[at % buffer.len()];
    if buffer.dtype() == DType::I8 { i32::from(byte as i8) } else { i32::from(byte) }
}

fn reference(&Product { m, k, n, .. }: &Product, batch: usize, [a, b, a_zeros, b_zeros]: &[Buffer; 4]) -> Vec<i32> {
    let element = |(matrix, row, column)| {
        let term = |at| {
            let left = number(a, (matrix * m + row) * k + at) - number(a_zeros, matrix * m + row);
            let right = number(b, (matrix * k + at) * n + column) - number(b_zeros, matrix * n + column);
            left * right
        };
        (0..k).map(term).fold(0, i32::wrapping_add)
    };
    ndarray::indices((batch, m, n)).into_iter().map(element).collect()
}

fn multiplied(product: &Product, batch: usize, inputs: &[Buffer; 4], is_packed: bool, threads: usize) -> Vec<i32> {
    let operands = (Operand::new(&inputs[0], &inputs[2]), Operand::new(&inputs[1], &inputs[3]));
    let mut out = vec![77; batch * product.m * product.n];
    matmul(product, operands, is_packed, &mut out, &Workers::new(threads)).unwrap();
    out
}

fn plain(m: usize, k: usize, n: usize) -> Product {
    Product { m, k, n, transpose_a: false, transpose_b: false }
}

fn products() -> impl Strategy<Value = Product> {
    let sizes = prop_oneof![
        (0..9usize, 0..12usize, 0..40usize),
        (1..3usize, 250..800usize, 1..130usize),
        (110..260usize, 1..40usize, 1..40usize),
        (5..20usize, 250..270usize, 10..70usize),
    ];
    sizes.prop_map(|(m, k, n)| plain(m, k, n))
}

proptest! {
    #![proptest_config(cases(80))]

    #[test]
    fn products_equal_plain_integer_ones(
        product in products(),
        batch in 1..3usize,
        [a_is_signed, b_is_signed, per_row, per_column]: [bool; 4],
        threads in 1..4usize,
        seed: u32,
    ) {
        let Product { m, k, n, .. } = product;
        let mut inputs = [
            buffer(&random_bytes(batch * m * k, seed), a_is_signed),
            buffer(&random_bytes(batch * k * n, seed ^ 1), b_is_signed),
            buffer(&random_bytes(if per_row { batch * m } else { 1 }, seed ^ 2), a_is_signed),
            buffer(&random_bytes(if per_column { batch * n } else { 1 }, seed ^ 3), b_is_signed),
        ];
        let expected = reference(&product, batch, &inputs);
        prop_assert_eq!(&multiplied(&product, batch, &inputs, false, threads), &expected);

        if let Some(layout) = layout_for(&product).filter(|_| batch == 1) {
            let unpacked = inputs[1].bytes().to_vec();
            pack_in_place(&layout, inputs[1].bytes_mut()).unwrap();
            prop_assert_eq!(&multiplied(&product, batch, &inputs, true, threads), &expected);
            unpack_in_place(&layout, inputs[1].bytes_mut()).unwrap();
            prop_assert_eq!(inputs[1].bytes(), unpacked);
        }
    }
}

#[test]
fn the_largest_products_do_not_saturate() {
    let depth = 1000;
    for (weight, rows) in [(-128i8, 1), (-128, 7), (127, 1), (127, 7)] {
        let inputs = [
            buffer(&vec![255; rows * depth], false),
            buffer(&vec![weight as u8; depth * 32], true),
            buffer(&[0], false),
            buffer(&[0], true),
        ];
        let sums = multiplied(&plain(rows, depth, 32), 1, &inputs, false, 1);
        assert_eq!(sums, vec![255 * i32::from(weight) * 1000; rows * 32]);
    }
}
