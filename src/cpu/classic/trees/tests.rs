//! Packed trees against a plain walk of the listed ones.

use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::context::Workers;
use crate::tensor::Buffer;

const NUMBERS: &[f64] = &[f64::NEG_INFINITY, -2.5, -0.0, 0.0, 1.0, 1.0 + f64::EPSILON, 7.0, f64::INFINITY, f64::NAN];
const FEATURES: usize = 3;
const TARGETS: usize = 2;

/// A node's children are the two steps after it, so many are shared. It is a leaf if either lies past the end.
#[derive(Debug, Clone)]
struct Listed {
    comparison: Comparison,
    feature: usize,
    threshold: f64,
    members: Vec<f64>,
    missing: bool,
    steps: [usize; 2],
}

fn node() -> impl Strategy<Value = Listed> {
    let members = prop::collection::vec(select(&NUMBERS[..NUMBERS.len() - 1]), 0..6);
    (0..7i64, 0..FEATURES, select(NUMBERS), members, any::<bool>(), [1..4usize, 1..4usize]).prop_map(
        |(code, feature, threshold, members, missing, steps)| Listed {
            comparison: Comparison::from_code(code).unwrap(),
            feature,
            threshold,
            members,
            missing,
            steps,
        },
    )
}

fn is_leaf(tree: &[Listed], at: usize) -> bool {
    tree[at].steps.iter().any(|step| at + step >= tree.len())
}

fn leaf_of(tree: &[Listed], row: &[f64]) -> usize {
    let mut at = 0;
    while !is_leaf(tree, at) {
        let Listed { comparison, feature, threshold, ref members, missing, steps } = tree[at];
        let value = row[feature];
        let holds = match comparison {
            Comparison::AtMost => value <= threshold,
            Comparison::Below => value < threshold,
            Comparison::AtLeast => value >= threshold,
            Comparison::Above => value > threshold,
            Comparison::Equal => value == threshold,
            Comparison::Unequal => value != threshold,
            _ => members.contains(&value),
        };
        at += if holds || (missing && value.is_nan()) { steps[0] } else { steps[1] };
    }
    at
}

/// Each leaf gives its own number to one target.
fn packed(forest: &[Vec<Listed>]) -> Vec<u64> {
    let mut trees = Trees::default();
    let mut votes = Votes { target_count: TARGETS, ..Votes::default() };
    for (number, tree) in forest.iter().enumerate() {
        for (at, node) in tree.iter().enumerate() {
            let comparison = if is_leaf(tree, at) { Comparison::Leaf } else { node.comparison };
            trees.trees.push(number as i64);
            trees.ids.push(at as i64);
            trees.comparisons.push(comparison);
            trees.features.push(node.feature as i64);
            trees.thresholds.push(node.threshold);
            trees.if_true.push((at + node.steps[0]) as i64);
            trees.if_false.push((at + node.steps[1]) as i64);
            trees.missing_is_true.push(node.missing);
            if comparison == Comparison::Member {
                trees.members.extend(node.members.iter().chain(&[f64::NAN]));
            }
            votes.trees.push(number as i64);
            votes.ids.push(at as i64);
            votes.targets.push((at % TARGETS) as i64);
            votes.weights.push(at as f64);
        }
    }
    pack(&trees, &votes).unwrap().slice().to_vec()
}

fn predict(words: &[u64], rows: &[Vec<f64>], aggregate: Aggregate) -> Result<Vec<f64>> {
    let x = Buffer::from_slice(&rows.concat())?;
    let mut scores = vec![-1.0; rows.len() * TARGETS];
    Forest::new(words)?.predict(&x, rows.len(), aggregate, &mut scores, &Workers::new(3))?;
    Ok(scores)
}

fn forest() -> impl Strategy<Value = Vec<Vec<Listed>>> {
    prop::collection::vec(prop::collection::vec(node(), 1..12), 0..20)
}

fn rows() -> impl Strategy<Value = Vec<Vec<f64>>> {
    prop::collection::vec(prop::collection::vec(select(NUMBERS), FEATURES), 0..300)
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn scores_are_those_of_a_plain_walk(
        forest in forest(),
        rows in rows(),
        aggregate in select(&[Aggregate::Sum, Aggregate::Min, Aggregate::Max][..]),
    ) {
        let mut expected = Vec::new();
        for row in &rows {
            for target in 0..TARGETS {
                let votes = forest.iter().map(|tree| leaf_of(tree, row)).filter(|leaf| leaf % TARGETS == target);
                let score = match aggregate {
                    Aggregate::Sum => Some(votes.sum()),
                    Aggregate::Min => votes.min(),
                    Aggregate::Max => votes.max(),
                };
                expected.push(score.unwrap_or(0) as f64);
            }
        }
        prop_assert_eq!(predict(&packed(&forest), &rows, aggregate).unwrap(), expected);
    }

    #[test]
    fn a_damaged_forest_neither_panics_nor_hangs(
        forest in forest(),
        rows in rows(),
        place in any::<prop::sample::Index>(),
        word in select(&[0, 1, 5, 1 << 32, u64::MAX][..]),
    ) {
        let mut words = packed(&forest);
        *place.get_mut(&mut words) = word;
        _ = predict(&words, &rows, Aggregate::Sum);
    }
}
