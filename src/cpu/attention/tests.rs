use ndarray::{Array2, ArrayView2, Axis as Along};
use proptest::prelude::*;

use super::{backward::backward, forward::forward, *};
use crate::context::Workers;
use crate::cpu::testing::vector::{Random, cases};
use crate::ir::Mask;

/// The result and the three gradients, from whole matrices.
fn plain(operands: &Operands<f64>, grad: &[f64]) -> [Vec<f64>; 4] {
    let Operands { it, queries, keys, values, mask, dropout, .. } = *operands;
    let mut all = [grad, queries, keys, values].map(|like| vec![0.0; like.len()]);
    for head in 0..it.heads {
        let matrix = |all: &[f64], at: usize, shape: (usize, usize)| {
            ArrayView2::from_shape(shape, &all[at * shape.0 * shape.1..]).unwrap().to_owned()
        };
        let (q, g) = (matrix(queries, head, (it.queries, it.depth)), matrix(grad, head, (it.queries, it.features)));
        let key_head = head / it.group;
        let (k, v) = (matrix(keys, key_head, (it.keys, it.depth)), matrix(values, key_head, (it.keys, it.features)));
        let (mut p, mut kept) = (q.dot(&k.t()) * it.scale, Array2::ones((it.queries, it.keys)));
        for ((query, key), score) in p.indexed_iter_mut() {
            let place = |it: &Mask| it.heads.offset(head) as usize + query * it.query + key * it.key;
            let hidden = it.causal && key > query;
            *score = if hidden { 0.0 } else { (*score + it.mask.as_ref().map_or(0.0, |it| mask[place(it)])).exp() };
        }
        for (query, mut row) in kept.outer_iter_mut().enumerate() {
            dropout.inspect(|it| it.fill(head, query, row.as_slice_mut().unwrap()));
        }
        p = &p / &p.sum_axis(Along(1)).insert_axis(Along(1)).mapv(|total| total.max(1e-300));
        let dp = g.dot(&v.t()) * &kept;
        let ds = (&dp - &(&dp * &p).sum_axis(Along(1)).insert_axis(Along(1))) * &p * it.scale;
        p *= &kept;
        let terms = [(p.dot(&v), head), (ds.dot(&k), head), (ds.t().dot(&q), key_head), (p.t().dot(&g), key_head)];
        for (all, (term, at)) in all.iter_mut().zip(terms) {
            all[at * term.len()..].iter_mut().zip(&term).for_each(|(total, term)| *total += term);
        }
    }
    all
}

proptest! {
    #![proptest_config(cases(48))]

    #[test]
    fn matches_whole_matrices(
        (key_heads, group) in (1..4usize, 1..3usize),
        (queries, keys) in (prop_oneof![1..9usize, 60..140usize], prop_oneof![1..9usize, 60..140usize]),
        (depth, features) in (1..20usize, 1..20usize),
        mask_axes in prop::option::of(any::<[bool; 3]>()),
        (causal, drops, threads, seed) in (any::<bool>(), any::<bool>(), 1..4usize, any::<u64>()),
    ) {
        let (heads, mut random) = (key_heads * group, Random::new(seed));
        let full = [heads, queries, keys];
        let mask_shape = mask_axes.map(|kept| [0, 1, 2].map(|axis| if kept[axis] { full[axis] } else { 1 }));
        let mask = mask_shape.map(|shape| Mask::new(&shape, &full, 1.0).unwrap());
        let it = Attention {
            heads, group, queries, keys, depth, features, mask, causal,
            scale: 0.6, keys_transposed: false, may_see_nothing: true, layout: Default::default(),
        };
        let lens = [heads * queries * depth, key_heads * keys * depth, key_heads * keys * features, heads * queries * features];
        let [q, k, v, grad] = lens.map(|len| random.floats::<f64>(len, 2.0));
        let mask = random.floats::<f64>(mask_shape.map_or(0, |shape| shape.iter().product()), 3.0);
        let mask = Vec::from_iter(mask.into_iter().map(|term| if term < -1.0 { f64::NEG_INFINITY } else { term }));
        let dropout = Dropout::new(if drops { 0.3 } else { 0.0 }, seed as i64).unwrap();
        let operands = Operands { it: &it, queries: &q, keys: &k, values: &v, mask: &mask, dropout, positions: None };

        let [mut out, mut dq, mut dk, mut dv] = [&grad, &q, &k, &v].map(|like| vec![f64::NAN; like.len()]);
        let (mut statistics, workers) = (vec![f64::NAN; 2 * heads * queries], Workers::new(threads));
        forward(&operands, &mut out, &mut statistics, &workers).unwrap();
        backward(&operands, [&out, &statistics, &grad], [&mut dq, &mut dk, &mut dv], &workers).unwrap();
        for (actual, expected) in [out, dq, dk, dv].iter().zip(plain(&operands, &grad)) {
            prop_assert!(actual.iter().zip(expected).all(|(actual, expected)| (actual - expected).abs() < 1e-10));
        }
    }
}

#[test]
fn dropout_keeps_its_share_of_each_row_and_column() {
    let dropout = Dropout::new(0.25, 7).unwrap().unwrap();
    let mut factors = Array2::<f64>::zeros((1000, 1000));
    factors
        .outer_iter_mut()
        .enumerate()
        .for_each(|(query, mut row)| dropout.fill(0, query, row.as_slice_mut().unwrap()));
    for axis in [0, 1] {
        // The mean of a thousand has a deviation of 0.0183.
        let means = factors.mean_axis(Along(axis)).unwrap();
        assert!((means.mean().unwrap() - 1.0).abs() < 0.003 && (means.std(0.0) - 0.0183).abs() < 0.002);
    }
}
