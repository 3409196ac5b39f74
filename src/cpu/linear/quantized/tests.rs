use proptest::prelude::*;

use super::*;
use crate::cpu::testing::dense::cases;
use crate::ir;
use crate::ir::geometry::{Span, Window};
use crate::tensor::DType;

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

/// Where an element of the left operand lies, unless it is padding.
fn source(it: &QuantizedProduct, row: usize, at: usize) -> Option<usize> {
    let Some(Window { rows, columns, channels, .. }) = it.window else { return Some(row * it.product.k + at) };
    let along = |span: Span, output: usize, tap: usize| {
        (output * span.stride + tap * span.dilation).checked_sub(span.pad_before).filter(|&input| input < span.input)
    };
    let y = along(rows, row / columns.output % rows.output, at / channels / columns.size)?;
    let x = along(columns, row % columns.output, at / channels % columns.size)?;
    Some(((row / columns.output / rows.output * rows.input + y) * columns.input + x) * channels + at % channels)
}

fn reference(it: &QuantizedProduct, [a, b, a_zeros, b_zeros]: &[Buffer; 4]) -> Vec<i32> {
    let Product { m, k, n, .. } = it.product;
    let element = |(matrix, row, column)| {
        let term = |at| {
            let left =
                source(it, matrix * m + row, at).map_or(0, |at| number(a, at) - number(a_zeros, matrix * m + row));
            let right = number(b, (matrix * k + at) * n + column) - number(b_zeros, matrix * n + column);
            left * right
        };
        (0..k).map(term).fold(0, i32::wrapping_add)
    };
    ndarray::indices((it.batch, m, n)).into_iter().map(element).collect()
}

fn multiplied(it: &QuantizedProduct, inputs: &[Buffer], threads: usize) -> Buffer {
    let mut out = Buffer::from_slice(&vec![77; it.batch * it.product.m * it.product.n]).unwrap();
    matmul(it, &Vec::from_iter(inputs), &mut out, &Workers::new(threads)).unwrap();
    out
}

fn plain(m: usize, k: usize, n: usize) -> QuantizedProduct {
    let product = Product { m, k, n, transpose_a: false, transpose_b: false };
    QuantizedProduct {
        product,
        batch: 1,
        window: None,
        epilogue: None,
        has_factor: false,
        accumulates: false,
        requantization: None,
        is_packed: false,
    }
}

fn products() -> impl Strategy<Value = QuantizedProduct> {
    let sizes = prop_oneof![
        (0..15usize, 0..12usize, 0..40usize),
        (1..3usize, 250..800usize, 1..130usize),
        (110..260usize, 1..40usize, 1..40usize),
        (5..20usize, 250..270usize, 10..70usize),
    ];
    (sizes, 1..3usize).prop_map(|((m, k, n), batch)| QuantizedProduct { batch, ..plain(m, k, n) })
}

fn spans() -> impl Strategy<Value = Span> {
    (1..7usize, 1..5usize, 1..4usize, 1..3usize, 1..3usize, 0..4usize).prop_map(
        |(input, output, size, stride, dilation, pad_before)| Span {
            input,
            output,
            size,
            stride,
            dilation,
            pad_before,
        },
    )
}

proptest! {
    #![proptest_config(cases(48))]

    #[test]
    fn products_equal_plain_integer_ones(
        it in products(),
        [a_is_signed, b_is_signed, per_row, per_column, is_small]: [bool; 5],
        threads in 1..4usize,
        seed: u32,
    ) {
        let (Product { m, k, n, .. }, batch) = (it.product, it.batch);
        let mut weights = random_bytes(batch * k * n, seed ^ 1);
        if is_small {
            let middle: u8 = if b_is_signed { 0 } else { 128 };
            let divisor = 2 << (seed % 3);
            weights.iter_mut().for_each(|weight| *weight = ((*weight as i8 / divisor) as u8).wrapping_add(middle));
        }
        let mut elements = random_bytes(batch * m * k, seed);
        let zeros = random_bytes(if per_row { batch * m } else { 1 }, seed ^ 2);
        if let (true, Some(&zero)) = (is_small, zeros.first()) {
            // Stretches of elements lie ever nearer to their zero point.
            for (at, element) in elements.iter_mut().enumerate() {
                *element = zero ^ (*element >> (at / 32 % 7));
            }
        }
        let mut inputs = [
            buffer(&elements, a_is_signed),
            buffer(&weights, b_is_signed),
            buffer(&zeros, a_is_signed),
            buffer(&random_bytes(if per_column { batch * n } else { 1 }, seed ^ 3), b_is_signed),
        ];
        let expected = reference(&it, &inputs);
        prop_assert!(multiplied(&it, &inputs, threads).slice::<i32>() == expected);

        if let Some(layout) = layout_for(&it.product).filter(|_| batch == 1) {
            pack_in_place(&layout, inputs[1].bytes_mut()).unwrap();
            let packed = QuantizedProduct { is_packed: true, ..it };
            prop_assert!(multiplied(&packed, &inputs, threads).slice::<i32>() == expected);
            unpack_in_place(&layout, inputs[1].bytes_mut()).unwrap();
            prop_assert_eq!(inputs[1].bytes(), weights);
        }
    }

    #[test]
    fn convolutions_equal_plain_integer_ones(
        (rows, columns) in (spans(), spans()),
        (batch, channels, filters) in (1..3usize, 1..9usize, 1..20usize),
        is_signed: bool,
        seed: u32,
    ) {
        let window = Window { batch, rows, columns, channels };
        let depth = window.taps() * channels;
        let it = QuantizedProduct { window: Some(window), ..plain(batch * window.output_pixels(), depth, filters) };
        let lens = [batch * window.input_pixels() * channels, depth * filters, 1, filters];
        let inputs = lens.map(|len| buffer(&random_bytes(len, seed ^ len as u32), is_signed));
        prop_assert!(multiplied(&it, &inputs, 2).slice::<i32>() == reference(&it, &inputs));
    }

    #[test]
    fn an_epilogue_gives_what_separate_steps_would(
        (m, n) in (1..15usize, 1..40usize),
        [has_one_scale, accumulates, relu]: [bool; 3],
        seed: u32,
    ) {
        let it = plain(m, 9, n);
        let operands = [m * 9, 9 * n, 1, n].map(|len| buffer(&random_bytes(len, seed ^ len as u32), true));
        let scale = Vec::from_iter((0..if has_one_scale { 1 } else { n }).map(|at| 0.3 - at as f32));
        let bias = Vec::from_iter((0..n).map(|at| at as f32 * 70.1));
        let residual = Vec::from_iter((0..m * n).map(|at| 900.5 - at as f32 * 11.0));
        let finished = |(at, &sum): (usize, &i32)| {
            let value = sum as f32 * (scale[at % scale.len()] * 0.7) + bias[at % n];
            let value = if accumulates { value + residual[at] } else { value };
            if relu { value.max(0.0) } else { value }
        };
        let expected = Vec::from_iter(reference(&it, &operands).iter().enumerate().map(finished));

        let inputs = [&operands[..], &[&scale, &bias, &vec![0.7]].map(|it| Buffer::from_slice(it).unwrap())].concat();
        let epilogue = Some(ir::Epilogue { scale: true, bias: true, activation: relu.then_some(ir::Activation::Relu) });
        let fused = QuantizedProduct { epilogue, has_factor: true, accumulates, ..it };
        let mut out = Buffer::from_slice(&residual).unwrap();
        matmul(&fused, &Vec::from_iter(&inputs), &mut out, &Workers::new(1)).unwrap();
        prop_assert!(out.slice::<f32>() == expected);
    }

    #[test]
    fn requantizing_rounds_to_even_and_saturates(
        (m, n) in (1..30usize, 1..40usize),
        [is_signed, relu]: [bool; 2],
        seed: u32,
    ) {
        let it = plain(m, 9, n);
        let operands = [m * 9, 9 * n, 1, 1].map(|len| buffer(&random_bytes(len, seed ^ len as u32), true));
        let (scale, zero, lowest) = (128.0, 7.0, if is_signed { -128.0 } else { 0.0 });
        let level = |&sum: &i32| {
            let value = if relu { sum.max(0) } else { sum } as f32;
            ((value / scale).round_ties_even() + zero).clamp(lowest, lowest + 255.0) as i32 as u8
        };
        let expected = Vec::from_iter(reference(&it, &operands).iter().map(level));

        let epilogue = Some(ir::Epilogue { activation: relu.then_some(ir::Activation::Relu), ..Default::default() });
        let fused = QuantizedProduct { epilogue, requantization: Some(ir::Quantization { scale, zero, lowest }), ..it };
        let mut out = buffer(&vec![77; m * n], is_signed);
        matmul(&fused, &Vec::from_iter(&operands), &mut out, &Workers::new(2)).unwrap();
        prop_assert_eq!(out.bytes(), expected);
    }
}

/// Its last panel and its last quad are partial too.
#[test]
fn a_matrix_of_several_blocks_is_multiplied_and_unpacked() {
    let (k, n) = (263, 4103);
    let layout = layout_for(&plain(1, k, n).product).unwrap();
    assert!(layout.block_rows < k);
    let weights = random_bytes(k * n, 1);
    for m in [1, 2] {
        let inputs =
            [buffer(&random_bytes(m * k, 2), false), buffer(&weights, true), buffer(&[9], false), buffer(&[3], true)];
        assert_eq!(multiplied(&plain(m, k, n), &inputs, 2).slice::<i32>(), reference(&plain(m, k, n), &inputs));
    }

    let mut rearranged = weights.clone();
    pack_in_place(&layout, &mut rearranged).unwrap();
    unpack_in_place(&layout, &mut rearranged).unwrap();
    assert!(rearranged == weights);
}

/// With equal elements the bound on a run's sums is tight, so these pass every limit from both sides.
#[test]
fn no_size_of_operands_saturates() {
    const DISTANCES: [u8; 20] = [0, 7, 8, 9, 12, 15, 16, 17, 23, 31, 32, 33, 63, 64, 65, 124, 127, 128, 129, 255];
    let weights = [-128i8, -127, -90, -65, -64, -32, -16, -8, 8, 31, 64, 127].map(|it| [it as u8; 16]).concat();
    for (rows, depth, distance, zero) in ndarray::indices((2, 2, DISTANCES.len(), 3)) {
        // Shallow tiles have a way of their own.
        let depth = [64, 192][depth];
        let zero = [0u8, 131, 255][zero];
        let element = zero.checked_add(DISTANCES[distance]).unwrap_or(zero.saturating_sub(DISTANCES[distance]));
        let inputs = [
            buffer(&vec![element; depth * (rows + 1)], false),
            buffer(&weights.repeat(depth), true),
            buffer(&[zero], false),
            buffer(&[0], true),
        ];
        let sum = |&weight: &u8| depth as i32 * (i32::from(element) - i32::from(zero)) * i32::from(weight as i8);
        let sums = multiplied(&plain(rows + 1, depth, weights.len()), &inputs, 1);
        assert!(sums.slice::<i32>()[..weights.len()].iter().copied().eq(weights.iter().map(sum)), "{element} - {zero}");
    }
}

#[test]
fn one_large_run_among_small_ones_does_not_saturate() {
    let (rows, depth) = (13, 192);
    for (row, run) in ndarray::indices((rows, depth / 32)) {
        let mut elements = vec![1; rows * depth];
        elements[row * depth + run * 32..][..32].fill(255);
        let weights = buffer(&vec![127; depth * 16], true);
        let inputs = [buffer(&elements, false), weights, buffer(&[0], false), buffer(&[0], true)];
        let product = plain(rows, depth, 16);
        assert_eq!(multiplied(&product, &inputs, 1).slice::<i32>(), reference(&product, &inputs));
    }
}

#[test]
fn the_largest_products_do_not_saturate() {
    let depth = 300;
    for (weight, rows) in [-128i8, -65, -64, 64, 65, 127].into_iter().flat_map(|weight| [(weight, 1), (weight, 13)]) {
        let inputs = [
            buffer(&vec![255; rows * depth], false),
            buffer(&vec![weight as u8; depth * 32], true),
            buffer(&[0], false),
            buffer(&[0], true),
        ];
        let sums = multiplied(&plain(rows, depth, 32), &inputs, 1);
        assert_eq!(sums.slice::<i32>(), vec![255 * i32::from(weight) * 300; rows * 32]);
    }
}
