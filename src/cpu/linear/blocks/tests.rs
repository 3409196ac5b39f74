use proptest::prelude::*;

use super::*;
use crate::cpu::testing::vector::{Random, assert_close, cases};
use crate::formats::raw::widen_bfloat16;
use crate::ir;

fn product(m: usize, k: usize, n: usize, (bits, block_size): (usize, usize)) -> BlockProduct {
    BlockProduct {
        m,
        k,
        n,
        bits,
        block_size,
        blocks: k.div_ceil(block_size),
        has_scales: false,
        has_zeros: false,
        has_narrow_scales: false,
        quantizes_input: false,
        epilogue: ir::Epilogue::default(),
        is_packed: false,
    }
}

fn weight(it: &BlockProduct, inputs: &[Buffer], column: usize, at: usize) -> f64 {
    let position = column * it.blocks * it.block_size + at;
    let byte = inputs[1].bytes()[position * it.bits / 8];
    let integer = match (it.bits, inputs[1].dtype()) {
        (4, _) => f64::from(byte >> (position % 2 * 4) & 15),
        (_, DType::I8) => f64::from(byte as i8),
        _ => f64::from(byte),
    };
    let of_block = |all: &Buffer| f64::from(all.slice::<f32>()[position / it.block_size % all.len()]);
    (integer - of_block(&inputs[3])) * of_block(&inputs[2])
}

/// Each block of a row, rounded to 255 steps.
fn rounded(it: &BlockProduct, x: &[f32]) -> Vec<f32> {
    let round = |block: &[f32]| {
        let scale = block.iter().fold(0f32, |most, x| most.max(x.abs())) / 127.0;
        Vec::from_iter(block.iter().map(|x| (x * scale.recip()).round_ties_even() * scale))
    };
    x.chunks(it.k).flat_map(|row| row.chunks(it.block_size)).flat_map(round).collect()
}

fn reference(it: &BlockProduct, inputs: &[Buffer]) -> Vec<f64> {
    let x = if integers::applies(it) { rounded(it, inputs[0].slice()) } else { inputs[0].slice().to_vec() };
    let element = |(row, column)| {
        let sum: f64 = (0..it.k).map(|at| f64::from(x[row * it.k + at]) * weight(it, inputs, column, at)).sum();
        sum + inputs.get(4).map_or(0.0, |bias| f64::from(bias.slice::<f32>()[column]))
    };
    ndarray::indices((it.m, it.n)).into_iter().map(element).collect()
}

fn multiplied(it: &BlockProduct, inputs: &[Buffer], threads: usize) -> Vec<f32> {
    let mut out = vec![f32::NAN; it.m * it.n];
    multiply(it, &Vec::from_iter(inputs), &mut out, &Workers::new(threads)).unwrap();
    out
}

fn floats(values: &[f32]) -> Buffer {
    Buffer::from_slice(values).unwrap()
}

fn products() -> impl Strategy<Value = BlockProduct> {
    let sizes = prop_oneof![
        (1..16usize, 1..100usize, 1..90usize),
        (1..5usize, 380..900usize, 1..150usize),
        (190..220usize, 30..70usize, 10..20usize),
    ];
    let formats = prop::sample::select(&[(4, 8), (4, 16), (4, 32), (4, 32), (4, 128), (8, 4), (8, 32), (8, 576)][..]);
    (sizes, formats, any::<[bool; 3]>()).prop_map(|((m, k, n), format, [has_scales, has_zeros, quantizes_input])| {
        let epilogue = ir::Epilogue { bias: true, ..Default::default() };
        BlockProduct { has_scales, has_zeros, quantizes_input, epilogue, ..product(m, k, n, format) }
    })
}

proptest! {
    #![proptest_config(cases(48))]

    #[test]
    fn products_equal_those_of_dequantized_weights(it in products(), is_signed: bool, threads in 1..4usize, seed: u64) {
        let mut random = Random::new(seed);
        let bytes = Vec::from_iter((0..it.n * it.words_per_row() * 4).map(|_| random.bits() as u8));
        let dtype = if is_signed && it.bits == 8 { DType::I8 } else { DType::U8 };
        let count = |is_per_block: bool| if is_per_block { it.n * it.blocks } else { 1 };
        let mut inputs = [
            floats(&random.floats(it.m * it.k, 1.0)),
            Buffer::from_slice(&bytes).unwrap().reinterpreted(dtype).unwrap(),
            floats(&random.floats(count(it.has_scales), 0.01)),
            floats(&random.floats(count(it.has_zeros), 15.0)),
            floats(&random.floats(it.n, 1.0)),
        ];
        let expected = reference(&it, &inputs);
        assert_close(&multiplied(&it, &inputs, threads), &expected, 1e-4);

        for (input, layout) in inputs[1..].iter_mut().zip(layouts(&it)) {
            layout.inspect(|layout| pack_in_place(layout, input.bytes_mut()).unwrap());
        }
        assert_close(&multiplied(&BlockProduct { is_packed: true, ..it }, &inputs, threads), &expected, 1e-4);

        let (layout, mut rows) = (layouts(&it)[0].unwrap(), inputs[1].clone());
        let every_row = Vec::from_iter(0..it.n as i64);
        gather(&layout, inputs[1].bytes(), &every_row, rows.make_unique().unwrap().bytes_mut()).unwrap();
        prop_assert!(rows.bytes() == bytes);
        unpack_in_place(&layout, inputs[1].bytes_mut()).unwrap();
        prop_assert!(inputs[1].bytes() == bytes);
    }

    #[test]
    fn scales_in_bfloat16_give_the_same_bits_as_widened_ones(it in products(), seed: u64) {
        prop_assume!(it.blocks.is_multiple_of(2));
        let (it, mut random) = (BlockProduct { has_scales: true, has_zeros: false, ..it }, Random::new(seed));
        let bytes = Vec::from_iter((0..it.n * it.words_per_row() * 4).map(|_| random.bits() as u8));
        let mut scales: Vec<f32> = random.floats(it.n * it.blocks, 0.01);
        let bits = Vec::from_iter(scales.iter().map(|scale| (scale.to_bits() >> 16) as u16));
        widen_bfloat16(&bits, &mut scales);
        let mut inputs = [
            floats(&random.floats(it.m * it.k, 1.0)),
            Buffer::from_slice(&bytes).unwrap(),
            floats(&scales),
            floats(&[8.0]),
            floats(&random.floats(it.n, 1.0)),
        ];
        let expected = multiplied(&it, &inputs, 1);

        inputs[2] = Buffer::from_slice(&bits).unwrap();
        let narrow = BlockProduct { has_narrow_scales: true, ..it };
        prop_assert!(multiplied(&narrow, &inputs, 1) == expected);
    }
}

fn with_largest_weights(rows: usize, element: f32) -> Vec<f32> {
    let it = BlockProduct { quantizes_input: true, ..product(rows, 256, 16, (4, 128)) };
    let weights = Buffer::from_slice(&[0xffu8; 128 * 16]).unwrap();
    multiplied(&it, &[floats(&vec![element; rows * 256]), weights, floats(&[1.0]), floats(&[0.0])], 1)
}

#[test]
fn the_largest_products_do_not_saturate() {
    for (rows, element) in [(1, 127.0), (1, -127.0), (13, 127.0), (13, -127.0)] {
        assert_eq!(with_largest_weights(rows, element), vec![element * 15.0 * 256.0; rows * 16]);
    }
}

#[test]
fn rounding_the_input_keeps_zeros_and_nan() {
    assert_eq!(with_largest_weights(1, 0.0), [0.0; 16]);
    assert!(with_largest_weights(1, f32::NAN).iter().all(|result| result.is_nan()));
}

/// Times rows of 1,024 bytes, all of them 255.
fn with_largest_bytes(row: &[f32]) -> f32 {
    let weights = Buffer::from_slice(&[0xffu8; 1024]).unwrap();
    multiplied(&product(1, 1024, 1, (8, 1024)), &[floats(row), weights, floats(&[1.0]), floats(&[0.0])], 1)[0]
}

#[test]
fn a_row_of_any_size_meets_the_largest_bytes() {
    for element in [1.0, -1.0, 0.0, 2f32.powi(100), 2f32.powi(-100)] {
        assert_eq!(with_largest_bytes(&[element; 1024]), element * 255.0 * 1024.0);
    }
    assert!(with_largest_bytes(&[f32::NAN; 1024]).is_nan());
    assert!(!with_largest_bytes(&[f32::INFINITY; 1024]).is_finite());
}

#[test]
fn small_elements_still_count_beside_a_large_one() {
    let mut row = [1e-3; 1024];
    row[0] = 100.0;
    assert_close(&[with_largest_bytes(&row)], &[255.0 * 101.023], 1e-4);
}
