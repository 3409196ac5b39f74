//! Rows too short to fill vectors. Each lane takes a row of its own.

use super::{Wanted, weighted};
use crate::cpu::simd::Simd;
use crate::cpu::simd::fold::{LANES, lanes};
use crate::cpu::simd::math::{exp_of_negative, log};
use crate::cpu::simd::number::Float;

pub const MOST_CLASSES: usize = 31;

/// One class of each row, from where the rows start.
#[inline(always)]
fn read<T: Float>(x: &[T], starts: &[usize; LANES], class: usize) -> [T; LANES] {
    lanes(
        #[inline(always)]
        |lane| x[starts[lane] + class],
    )
}

#[inline(always)]
pub fn rows<S: Simd, T: Float>(_: S, classes: usize, x: &[T], wanted: Wanted<T>, loss: &mut [T], out: &mut [T]) {
    let count = x.len() / classes;
    let mut columns = [[T::ZERO; LANES]; 2 * MOST_CLASSES];
    let (logits, powers) = columns[..2 * classes].split_at_mut(classes);
    for first in (0..count).step_by(LANES) {
        // Spare lanes repeat the last row.
        let starts = lanes(|lane| (first + lane).min(count - 1) * classes);
        let rows = first..count.min(first + LANES);
        for (class, column) in logits.iter_mut().enumerate() {
            *column = read(x, &starts, class);
        }
        let mut largest = [T::LOWEST; LANES];
        for column in logits.iter() {
            largest = lanes(|lane| if column[lane] > largest[lane] { column[lane] } else { largest[lane] });
        }
        for column in logits.iter_mut() {
            *column = lanes(|lane| column[lane] - largest[lane]);
        }
        for (power, &logit) in powers.as_flattened_mut().iter_mut().zip(logits.as_flattened()) {
            *power = exp_of_negative::<S, T>(logit);
        }
        let sums = powers.iter().fold([T::ZERO; LANES], |sums, column| lanes(|lane| sums[lane] + column[lane]));
        let scale = lanes(|lane| sums[lane].recip());
        let log_sums = match wanted {
            Wanted::Probabilities => sums,
            _ => lanes(
                #[inline(always)]
                |lane| log::<S, T>(sums[lane]),
            ),
        };

        if let Wanted::Logarithms = wanted {
            for (power, column) in powers.iter_mut().zip(&*logits) {
                *power = lanes(|lane| column[lane] - log_sums[lane]);
            }
        } else {
            powers.iter_mut().for_each(|column| *column = lanes(|lane| column[lane] * scale[lane]));
        }
        match wanted {
            Wanted::Probabilities | Wanted::Logarithms => {}
            Wanted::Loss(labels) => {
                let mut total = [T::ZERO; LANES];
                for (class, (column, logit)) in powers.iter_mut().zip(&*logits).enumerate() {
                    let label = read(labels, &starts, class);
                    total = lanes(|lane| total[lane] + weighted(label[lane], log_sums[lane] - logit[lane]));
                    *column = lanes(|lane| column[lane] - label[lane]);
                }
                loss[rows.clone()].copy_from_slice(&total[..rows.len()]);
            }
            Wanted::SparseLoss(labels) => {
                for (lane, row) in (0..LANES).zip(rows.clone()) {
                    let class = labels[row] as usize;
                    loss[row] = log_sums[lane] - logits[class][lane];
                    powers[class][lane] -= T::ONE;
                }
            }
        }
        for (class, column) in powers.iter().enumerate() {
            for (start, &value) in starts.iter().zip(column).take(rows.len()) {
                out[start + class] = value;
            }
        }
    }
}
