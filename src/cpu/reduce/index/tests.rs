use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::cpu::testing::vector::*;
use crate::tensor::shape;

const KINDS: &[Search] = &[Search::Max, Search::Min, Search::AbsMax, Search::AbsMin, Search::First, Search::Last];

fn plain(kind: Search, terms: Vec<f64>) -> i64 {
    let numbers = (0..).zip(terms).filter(|(_, x)| !x.is_nan());
    let highest = |key: fn(f64) -> f64| {
        numbers
            .clone()
            .reduce(|best, next| if key(next.1) > key(best.1) { next } else { best })
            .map_or(0, |best| best.0)
    };
    let non_zero = numbers.clone().filter(|&(_, x)| x != 0.0).map(|(position, _)| position);
    match kind {
        Search::Max => highest(|x| x),
        Search::Min => highest(|x| -x),
        Search::AbsMax => highest(f64::abs),
        Search::AbsMin => highest(|x| -x.abs()),
        Search::First => non_zero.min().unwrap_or(-1),
        Search::Last => non_zero.max().unwrap_or(-1),
    }
}

fn check<T: Ranked>(kind: Search, shape: &[usize], reduced: &[bool], threads: usize, seed: u64, odd: &[T]) {
    let mut random = Random::new(seed);
    let mut x = random.whole::<T>(shape::len(shape), [0, 2, 100, 10_000][seed as usize % 4]);
    random.sprinkle(&mut x, &odd[..=seed as usize / 4 % odd.len()]);
    let wide: Vec<f64> = x.iter().map(|x| x.convert()).collect();
    let expected: Vec<_> = terms(&wide, shape, reduced).into_iter().map(|terms| plain(kind, terms)).collect();
    let mut actual = vec![i64::MAX; expected.len()];
    IndexReduction::new(shape, reduced).run(kind, &x, &mut actual, &Workers::new(threads)).unwrap();
    assert!(actual == expected, "{kind:?} of {shape:?} over {reduced:?}");
}

const ODD_FLOATS: &[f32] = &[f32::NAN, f32::NEG_INFINITY, -0.0, f32::INFINITY];

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn floats_match_a_plain_search(
        (shape, reduced) in reductions(20_000), kind in select(KINDS), threads in 1..5usize, seed: u64
    ) {
        check(kind, &shape, &reduced, threads, seed, ODD_FLOATS);
    }

    #[test]
    fn integers_match_a_plain_search((shape, reduced) in reductions(2000), kind in select(KINDS), seed: u64) {
        check(kind, &shape, &reduced, 1, seed, &[i32::MIN, i32::MAX, -i32::MAX]);
        check(kind, &shape, &reduced, 1, seed, &[0, u8::MAX]);
    }
}

#[test]
fn threads_share_a_few_long_searches() {
    for (seed, &kind) in (0..).zip(KINDS.iter().cycle().take(12)) {
        check(kind, &[40_000], &[true], 3, seed, ODD_FLOATS);
        check(kind, &[7001, 3], &[true, false], 3, seed, ODD_FLOATS);
        check(kind, &[5, 2, 1001, 3], &[true, false, true, false], 4, seed, ODD_FLOATS);
    }
}
