//! Inputs that suit an op, by the letters of its signature.

use tensor_stream_core::cpu::classic::trees::{self, Comparison, Trees, Votes};
use tensor_stream_core::formats::image;
use tensor_stream_core::tensor::{DType, Tensor, TensorType, Text, shape};

use crate::generator::{Generator, Sample};

impl Generator {
    /// `first` is the type of the op's first tensor, if it has one yet.
    pub fn argument(&mut self, letter: char, first: Option<&TensorType>) -> Sample {
        let (dtype, like) =
            first.map_or_else(|| (self.dice.dtype(), self.dice.shape()), |it| (it.dtype, it.shape.to_vec()));
        let (rank, last, batch) =
            (like.len(), like.last().copied().unwrap_or(1), &like[..like.len().saturating_sub(1)]);
        match letter {
            'x' => self.any(None),
            '1'..='4' => self.any(letter.to_digit(10).map(|rank| rank as usize)),
            '=' => self.typed(dtype, &like),
            '~' => {
                let skipped = if self.dice.percent(50) { 0 } else { self.dice.below(rank + 1) };
                let shape: Vec<_> =
                    like[skipped..].iter().map(|&size| if self.dice.percent(15) { 1 } else { size }).collect();
                let dtype = if self.dice.percent(15) || dtype == DType::Bool { self.dice.dtype() } else { dtype };
                self.typed(dtype, &shape)
            }
            'b' | 'B' => self.typed(DType::Bool, &like),
            'c' => self.typed(dtype, &[]),
            'f' => {
                let rate = self.source(Tensor::scalar(0.5f32).unwrap());
                self.finite_rates.push(rate.id);
                rate
            }
            'l' => self.typed(dtype, &[last]),
            // A mean over every axis, and for attention, a mask and the statistics of each query.
            'M' => self.typed(dtype, &vec![1; rank]),
            'Q' => {
                let dtype = self.dice.pick(&[DType::Bool, dtype]);
                self.typed(dtype, &[batch.last().copied().unwrap_or(1); 2])
            }
            'T' => self.typed(dtype, &[batch, &[2]].concat()),
            // A right operand, and a filter.
            'm' => {
                let columns = self.dice.size();
                self.typed(dtype, &[last, columns])
            }
            // A quantized operand, a right one for it, and that one's zero point.
            '8' => {
                let rank = 2 + self.dice.below(2);
                let (dtype, shape) = (self.dice.pick(&[DType::I8, DType::U8]), self.dice.shape_of_rank(rank));
                self.typed(dtype, &shape)
            }
            'q' => {
                let columns = self.dice.size();
                self.typed(DType::I8, &[last, columns])
            }
            'Z' => self.typed(DType::I8, &[]),
            // Quantized images, a filter for them, 4-bit weights in blocks of eight, and a cache for some queries.
            '9' => {
                let (dtype, shape) = (self.dice.pick(&[DType::I8, DType::U8]), self.dice.shape_of_rank(4));
                self.typed(dtype, &shape)
            }
            'K' => {
                let shape = [1 + self.dice.below(3), 1 + self.dice.below(3), last, self.dice.size()];
                self.typed(DType::I8, &shape)
            }
            'N' => {
                let columns = self.dice.size();
                self.typed(DType::U8, &[columns, last.div_ceil(8), 4])
            }
            'H' => self.typed(dtype, &[3, like.first().copied().unwrap_or(1), 1, last]),
            'k' => {
                let shape = [1 + self.dice.below(3), 1 + self.dice.below(3), last, self.dice.size()];
                self.typed(dtype, &shape)
            }
            // Complex signals; two regions, and the image of each; five boxes, and their scores for two classes.
            'C' => {
                let shape = [self.dice.size(), self.dice.size(), 2];
                self.typed(dtype, &shape)
            }
            'R' => self.typed(dtype, &[2, 4]),
            'O' => self.integers(&[2], 0, 0),
            'D' => self.typed(dtype, &[1, 5, 4]),
            'E' => self.typed(dtype, &[1, 2, 5]),
            // A count, the first axis, any axis, some axes, and an order of them all.
            'n' => self.integers(&[], 0, 4),
            'z' => self.integers(&[], 0, 0),
            'a' => self.integers(&[], -(rank as i64), rank as i64 - 1),
            'A' | 'p' => {
                let kept = if letter == 'p' { rank } else { self.dice.below(rank + 1) };
                let order = self.dice.order(rank);
                self.listed(&[kept], order[..kept].to_vec())
            }
            // Any shape, the first tensor's, and another of the same size.
            's' => {
                let shape = self.dice.shape();
                self.sizes(&shape)
            }
            'S' => self.sizes(&like),
            'r' if self.dice.percent(50) => self.listed(&[2], vec![-1, last as i64]),
            'r' => self.sizes(&Vec::from_iter(like.iter().rev().copied().chain([1]))),
            // For each axis: a start, a size, any position, and two paddings.
            '0' => self.integers(&[rank], 0, 1),
            'v' => self.integers(&[rank], 1, 2),
            'w' => self.integers(&[rank], -3, 4),
            'P' => self.integers(&[rank, 2], 0, 2),
            // Indices: of any shape, one for each element, and one for each row.
            'i' => {
                let rank = self.dice.below(3);
                let (shape, highest) = (self.dice.shape_of_rank(rank), self.dice.between(0, 2));
                self.integers(&shape, 0, highest)
            }
            'I' => self.integers(&like, 0, 1),
            'L' => self.integers(batch, 0, last.min(3) as i64 - 1),
            // Packed trees, and a square for each row.
            '^' => self.source(lone_leaf()),
            '#' => {
                let rows = self.dice.size();
                self.typed(dtype, &[rows, 2, 2])
            }
            'g' | 'G' => self.picture(letter == 'G'),
            _ => unreachable!("{letter} is not in any signature"),
        }
    }

    pub fn sizes(&mut self, shape: &[usize]) -> Sample {
        self.listed(&[shape.len()], shape.iter().map(|&size| size as i64).collect())
    }

    pub fn integers(&mut self, shape: &[usize], low: i64, high: i64) -> Sample {
        let shape = if shape::len(shape) <= 20_000 { shape } else { &[] };
        let ints = (0..shape::len(shape)).map(|_| self.dice.between(low, high)).collect();
        self.listed(shape, ints)
    }

    fn listed(&mut self, shape: &[usize], mut ints: Vec<i64>) -> Sample {
        while !ints.is_empty() && self.errs(25) {
            let at = self.dice.below(ints.len());
            ints[at] = self.dice.odd_integer();
        }
        self.source(Tensor::from_slice(shape, &ints).unwrap())
    }

    fn picture(&mut self, encoded: bool) -> Sample {
        let shape = [1 + self.dice.below(5), 1 + self.dice.below(5), self.dice.pick(&[1, 3, 4])];
        let pixels = self.dice.tensor(DType::U8, &shape);
        if !encoded {
            return self.source(pixels);
        }
        let jpeg = include_bytes!("../../spec/fixtures/images/baseline.jpg");
        let mut bytes = if self.dice.percent(50) { jpeg.to_vec() } else { image::encode_png(&pixels).unwrap() };
        if self.errs(50) {
            let at = self.dice.below(bytes.len());
            bytes[at] = self.dice.below(256) as u8;
        }
        self.source(Tensor::scalar(Text { bytes: bytes.into(), encoding: 0 }).unwrap())
    }
}

/// The smallest forest. The kernel's own tests draw larger ones.
fn lone_leaf() -> Tensor {
    let trees = Trees {
        trees: vec![0],
        ids: vec![0],
        comparisons: vec![Comparison::Leaf],
        features: vec![0],
        thresholds: vec![0.0],
        if_true: vec![0],
        if_false: vec![0],
        missing_is_true: vec![false],
        ..Trees::default()
    };
    let votes = Votes { trees: vec![0], ids: vec![0], targets: vec![0], weights: vec![0.5], target_count: 1 };
    trees::pack(&trees, &votes).unwrap()
}
