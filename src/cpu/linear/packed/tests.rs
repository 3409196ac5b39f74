use proptest::prelude::*;

use super::*;
use crate::context::{WeightStream, Workers};
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::linear::matmul::matmul;
use crate::cpu::simd::number::Float;
use crate::cpu::testing::dense::*;
use crate::tensor::{Buffer, f16};

/// Packs in place and by copying, multiplies, gathers, and unpacks again. The unpacked product has tests of its own.
fn check<T: Float, W: StoredWeight<Float = T>>(product: &Product, threads: usize, seed: u32) {
    let Product { m, k, n, .. } = *product;
    let Some(layout) = layout_for_product(product, W::DTYPE) else { return };
    let workers = Workers::new(threads);
    let a = spoiled(values::<T>(m * k, seed), seed);
    let b = values::<T>(k * n, !seed);
    let narrowed = |weight: &T| match W::DTYPE {
        DType::U16 => W::from_u64((weight.convert::<f32>().to_bits() >> 16).into()),
        _ => weight.convert(),
    };
    let stored = Vec::from_iter(b.iter().map(narrowed));
    let vector = values(n, seed ^ 1);
    let epilogue = some_epilogue(&vector, seed);
    let mut expected = vec![T::ZERO; m * n];
    matmul(product, 1, &a, &b, epilogue, &mut expected, &workers).unwrap();

    let mut buffer = Buffer::from_slice(&stored).unwrap();
    let mut copy = stored.clone();
    pack_in_place(&layout, &mut buffer).unwrap();
    pack(&layout, &stored, &mut copy, &workers).unwrap();
    assert!(buffer.slice::<W>() == copy);
    let it = Multiplication { product: *product, layout: &layout, a: &a, weights: &copy, accumulates: false, epilogue };
    assert_writes(&expected, |out| it.run(out, &workers));
    let beyond_any_cache = WeightStream::new((0..1024).zip(std::iter::repeat(&[0; 1 << 20][..])));
    assert_writes(&expected, |out| it.run(out, &Workers::new(threads).streaming(beyond_any_cache.clone())));

    let residual = values::<T>(m * n, seed ^ 2);
    matmul(product, 1, &a, &b, Epilogue::NONE, &mut expected, &workers).unwrap();
    expected.iter_mut().zip(&residual).for_each(|(sum, &term)| *sum += term);
    assert_writes(&finished(expected, epilogue), |out| {
        out.copy_from_slice(&residual);
        Multiplication { accumulates: true, ..it }.run(out, &workers)
    });

    if layout.transposed {
        let mut table = vec![W::default(); k * n];
        gather::gather(&layout, &copy, &Vec::from_iter(0..n as i64), &mut table, &workers).unwrap();
        assert!(table == stored);
    }

    unpack_in_place(&layout, &mut buffer).unwrap();
    assert!(buffer.slice::<W>() == stored);
}

fn products() -> impl Strategy<Value = Product> {
    let sizes = prop_oneof![
        (0..4usize, 64..900usize, 32..400usize),
        (1..30usize, 64..100usize, 32..100usize),
        (40..110usize, 380..400usize, 32..50usize),
        (250..530usize, 32..40usize, 64..140usize),
        (1..3usize, 1..20usize, 2048..4500usize),
    ];
    (sizes, any::<[bool; 2]>()).prop_map(|((m, k, n), [transpose_a, transpose_b])| Product {
        m,
        k,
        n,
        transpose_a,
        transpose_b,
    })
}

proptest! {
    #![proptest_config(cases(60))]

    #[test]
    fn packed_products_equal_plain_ones(product in products(), format in 0..4usize, threads in 1..4usize, seed: u32) {
        let checks = [check::<f32, f32>, check::<f32, f16>, check::<f32, u16>, check::<f64, f64>];
        checks[format](&product, threads, seed);
    }
}

#[test]
fn every_remainder_after_a_block_of_columns() {
    let block = columns_in_cache::<f32>(DEPTH);
    for n in block..block + 20 {
        check::<f32, f32>(&Product { m: 1 + n % 2, k: DEPTH, n, transpose_a: false, transpose_b: true }, 2, n as u32);
    }
}

#[test]
fn a_single_row_with_an_odd_number_of_panels_is_shared_by_depth() {
    for (k, transpose_b) in [(2 * DEPTH, false), (4 * DEPTH - 7, false), (2 * DEPTH - 30, true)] {
        let n = 9 * panel_width::<f32>() + 3;
        check::<f32, f16>(&Product { m: 1, k, n, transpose_a: false, transpose_b }, 2, k as u32);
    }
}

#[test]
fn a_tall_product_has_spare_tasks() {
    check::<f32, f32>(&Product { m: 2100, k: 64, n: 40, transpose_a: false, transpose_b: false }, 2, 1);
}
