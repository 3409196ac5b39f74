//! Random numbers, shapes and tensors.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use tensor_stream_core::tensor::{DType, Tensor, Text, shape};

const ODD_INTEGERS: [i64; 14] =
    [0, -1, -2, 33, 255, 1000, 65_537, (1 << 31) - 1, 1 << 31, 1 << 40, 1 << 56, -(1 << 31), i64::MAX, i64::MIN];
const ODD_FLOATS: [f64; 8] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0, 1e-30, 1e30, -1e300, 0.1];

pub struct Dice {
    source: Xoshiro256PlusPlus,
    /// Whether its shapes are large enough for the fusions that small tensors do not get.
    wide: bool,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self { source: Xoshiro256PlusPlus::seed_from_u64(seed), wide: seed % 16 == 15 }
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.source.random_range(0..bound.max(1))
    }

    pub fn between(&mut self, low: i64, high: i64) -> i64 {
        self.source.random_range(low..=high.max(low))
    }

    pub fn percent(&mut self, chance: usize) -> bool {
        self.below(100) < chance
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    pub fn odd_integer(&mut self) -> i64 {
        self.pick(&ODD_INTEGERS)
    }

    pub fn odd_float(&mut self) -> f64 {
        // No two are alike, or they would cancel and leave only what rounding made of a sum.
        self.pick(&ODD_FLOATS) * self.source.random_range(1.0..2.0)
    }

    pub fn order(&mut self, count: usize) -> Vec<i64> {
        let mut order = Vec::from_iter(0..count as i64);
        (1..count).for_each(|at| order.swap(at, self.below(at + 1)));
        order
    }

    pub fn dtype(&mut self) -> DType {
        if self.percent(75) {
            self.pick(&[DType::F32, DType::F32, DType::F64, DType::I32])
        } else {
            self.pick(&DType::ALL)
        }
    }

    pub fn size(&mut self) -> usize {
        match self.below(100) {
            0..3 => 0,
            3..70 if self.wide => self.pick(&[8, 16, 33, 48, 64]),
            3..9 => 5 + self.below(36),
            _ => 1 + self.below(4),
        }
    }

    pub fn shape_of_rank(&mut self, rank: usize) -> Vec<usize> {
        loop {
            let shape: Vec<usize> = (0..rank).map(|_| self.size()).collect();
            if shape::len(&shape) <= if self.wide { 5000 } else { 1000 } {
                return shape;
            }
        }
    }

    pub fn shape(&mut self) -> Vec<usize> {
        let rank = self.pick(&[0, 1, 1, 2, 2, 2, 3, 3, 4, 5]);
        self.shape_of_rank(rank)
    }

    /// Shapes that cost no memory, but may tempt a kernel into a long loop or a large allocation.
    pub fn odd_shape(&mut self, rank: usize) -> Vec<usize> {
        let mut shape: Vec<usize> = (0..rank).map(|_| self.pick(&[1, 1, 2, 3])).collect();
        for size in [self.pick(&[1000, 1 << 31, 1 << 40]), 0] {
            let at = self.below(rank);
            shape.get_mut(at).into_iter().for_each(|slot| *slot = size);
        }
        shape
    }

    /// Mostly small multiples of a half, so that sums are exact in any order. Too large a shape gives a scalar.
    pub fn tensor(&mut self, dtype: DType, shape: &[usize]) -> Tensor {
        let shape = if shape::checked_len(shape).is_ok_and(|count| count <= 20_000) { shape } else { &[] };
        let (count, odd) = (shape::len(shape), self.percent(5));
        let tensor = if dtype == DType::Text {
            let text =
                |_| Text { bytes: self.pick(&["", "1", "2.5", "a", "\u{89}PNG"]).as_bytes().into(), encoding: 1 };
            Tensor::from_slice(shape, &Vec::from_iter((0..count).map(text)))
        } else if dtype.is_float() {
            let float = |_| if odd && self.percent(30) { self.odd_float() } else { self.between(-4, 6) as f64 / 2.0 };
            Tensor::from_slice(shape, &Vec::from_iter((0..count).map(float)))
        } else {
            let integer = |_| if odd && self.percent(30) { self.odd_integer() } else { self.between(-1, 4) };
            Tensor::from_slice(shape, &Vec::from_iter((0..count).map(integer)))
        };
        tensor.and_then(|tensor| tensor.cast(dtype)).unwrap()
    }
}
