//! Adds many shallow products to a total, a deep one at a time.

use std::ops::Range;

use super::epilogue::Epilogue;
use super::packed::{Multiplication, StoredWeight, layout_of_one_block};
use super::tile::{columns_of, panel_columns, panel_count, share};
use crate::context::Workers;
use crate::cpu::movement::target::Target;
use crate::cpu::movement::transpose::transpose;
use crate::cpu::simd::lanes::lane_count;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::ir::geometry::Product;
use crate::tensor::{Buffer, Scratch};
use crate::with_float;

/// At this depth a product runs at full speed, and adding it costs little.
const DEPTH: usize = 384;

/// The total's rows are no shorter than the widest vector.
const FEWEST_COLUMNS: usize = 16;

/// The operands of products that wait to be added. Each left one is transposed.
pub struct PendingProducts {
    product: Product,
    lefts: Vec<Buffer>,
    rights: Vec<Buffer>,
}

impl PendingProducts {
    /// Whether such products gain by waiting.
    pub fn suits(product: &Product) -> bool {
        let is_shallow = (1..=DEPTH / 2).contains(&product.k);
        is_shallow && product.transpose_a && !product.transpose_b && product.n >= FEWEST_COLUMNS
    }

    pub fn new(product: Product) -> Self {
        Self { product, lefts: Vec::new(), rights: Vec::new() }
    }

    pub fn push(&mut self, left: Buffer, right: Buffer) {
        self.lefts.push(left);
        self.rights.push(right);
    }

    pub fn is_empty(&self) -> bool {
        self.lefts.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.depth() + self.product.k > DEPTH
    }

    /// Adds them all, which leaves it empty.
    pub fn add_to(&mut self, total: &mut Buffer, workers: &Workers) -> Result<()> {
        with_float!(total.dtype(), T => self.multiply::<T>(total.slice_mut(), workers))?;
        self.lefts.clear();
        self.rights.clear();
        Ok(())
    }

    fn depth(&self) -> usize {
        self.lefts.len() * self.product.k
    }

    fn multiply<T: Float + StoredWeight<Float = T>>(&self, total: &mut [T], workers: &Workers) -> Result<()> {
        let product = Product { k: self.depth(), transpose_a: false, ..self.product };
        let layout = &layout_of_one_block(product.k, product.n, T::DTYPE).expect("it has enough columns");
        let a = &self.joined_lefts::<T>(workers)?;
        let weights = &self.packed_rights::<T>(workers)?;
        Multiplication { product, layout, a, weights, accumulates: true, epilogue: Epilogue::NONE }.run(total, workers)
    }

    /// The left operands' transposes, side by side.
    fn joined_lefts<T: Float>(&self, workers: &Workers) -> Result<Scratch<T>> {
        let (Product { m, k, .. }, depth) = (self.product, self.depth());
        let mut joined = Scratch::new(m * depth)?;
        let band = lane_count::<T>();
        workers.for_rows(&mut joined, band * depth, m * depth, |first_band, rows| {
            for (left, to) in self.lefts.iter().zip(Target::new(rows, depth).strips(k)) {
                transpose(&left.slice()[first_band * band..], m, to);
            }
            Ok(())
        })?;
        Ok(joined)
    }

    /// The right operands, one below the other, in panels.
    fn packed_rights<T: Float>(&self, workers: &Workers) -> Result<Scratch<T>> {
        let (width, depth) = (self.product.n, self.depth());
        let panels = panel_count::<T>(width);
        let tasks = workers.tasks_for(depth * width / 2).min(panels);
        let mut packed = Scratch::new(depth * width)?;
        let mut rest = &mut packed[..];
        let parts = (0..tasks).map(|task| {
            let columns = columns_of::<T>(share(panels, 1, tasks, task), width);
            (rest.split_off_mut(..depth * columns.len()).expect("there is room"), columns)
        });
        workers.for_parts(parts, &|_, (packed, columns)| {
            self.pack_columns(columns, packed);
            Ok(())
        })?;
        Ok(packed)
    }

    fn pack_columns<T: Float>(&self, columns: Range<usize>, packed: &mut [T]) {
        let (panels, depth) = (Vec::from_iter(panel_columns::<T>(columns.len())), self.depth());
        let rows = self.rights.iter().flat_map(|right| right.slice::<T>().chunks_exact(self.product.n));
        for (index, row) in rows.enumerate() {
            let row = &row[columns.clone()];
            for panel in &panels {
                packed[panel.start * depth + index * panel.len()..][..panel.len()].copy_from_slice(&row[panel.clone()]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, s};
    use proptest::prelude::*;

    use super::*;
    use crate::cpu::testing::vector::cases;

    proptest! {
        #![proptest_config(cases(64))]

        /// Small whole numbers make every sum exact.
        #[test]
        fn adds_every_product_to_the_total(
            m in prop_oneof![1..20usize, 20..300usize], k in 1..40usize, n in FEWEST_COLUMNS..300, count in 1..12usize,
            threads in 1..5usize
        ) {
            let numbers = |rows, columns, period| Array2::from_shape_fn((rows, columns), |(i, j)| ((7 * i + 3 * j) % period) as f32);
            let (lefts, rights, start) = (numbers(count * k, m, 5), numbers(count * k, n, 11), numbers(m, n, 13));
            let part = |all: &Array2<f32>, index: usize| {
                Buffer::from_slice(all.slice(s![index * k..(index + 1) * k, ..]).as_slice().unwrap()).unwrap()
            };
            let mut pending = PendingProducts::new(Product { m, k, n, transpose_a: true, transpose_b: false });
            (0..count).for_each(|index| pending.push(part(&lefts, index), part(&rights, index)));

            let mut total = Buffer::from_slice(start.as_slice().unwrap()).unwrap();
            pending.add_to(&mut total, &Workers::new(threads)).unwrap();
            prop_assert!((start + lefts.t().dot(&rights)).iter().eq(total.slice::<f32>()));
            prop_assert!(pending.is_empty());
        }
    }
}
