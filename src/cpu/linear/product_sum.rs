//! Adds many shallow products to a total, a deep one at a time.

use super::epilogue::Epilogue;
use super::matmul::matmul;
use crate::context::Workers;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::ir::geometry::Product;
use crate::system::CACHE_LINE;
use crate::tensor::{Buffer, Scratch};
use crate::with_float;

/// From this depth on, a product runs at full speed and adding it costs little.
const DEPTH: usize = 512;

/// The rows of the transposed left operands, and of the right ones, that wait to be multiplied.
pub struct PendingProducts {
    product: Product,
    rows: [Scratch<u8>; 2],
    /// How many products there is room for, and how many are there.
    capacity: usize,
    count: usize,
}

impl PendingProducts {
    /// For up to `most` products, of elements of `width` bytes.
    pub fn new(product: Product, width: usize, most: usize) -> Result<Self> {
        let capacity = DEPTH.div_ceil(product.k).min(most);
        let rows = |len: usize| Scratch::new(capacity * product.k * len * width);
        Ok(Self { product, rows: [rows(product.m)?, rows(product.n)?], capacity, count: 0 })
    }

    /// Queues one product's operands, and tells whether the queue is now full.
    pub fn push(&mut self, factors: [&Buffer; 2], workers: &Workers) -> Result<bool> {
        for (rows, factor) in self.rows.iter_mut().zip(factors.map(Buffer::bytes)) {
            let place = &mut rows[self.count * factor.len()..][..factor.len()];
            workers.for_rows(place, CACHE_LINE, factor.len() / 2, |first, part| {
                part.copy_from_slice(&factor[first * CACHE_LINE..][..part.len()]);
                Ok(())
            })?;
        }
        self.count += 1;
        Ok(self.count == self.capacity)
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn add_to(&mut self, total: &mut Buffer, workers: &Workers) -> Result<()> {
        let product = Product { k: std::mem::take(&mut self.count) * self.product.k, ..self.product };
        with_float!(total.dtype(), T => {
            let [a, b] = self.rows.each_ref().map(|rows| bytemuck::cast_slice::<_, T>(rows));
            add_product(&product, &a[..product.k * product.m], &b[..product.k * product.n], total.slice_mut(), workers)
        })
    }
}

fn add_product<T: Float>(product: &Product, a: &[T], b: &[T], total: &mut [T], workers: &Workers) -> Result<()> {
    let terms = &mut Scratch::new(total.len())?[..];
    matmul(product, 1, a, b, Epilogue::NONE, terms, workers)?;
    workers.for_rows(total, 1, terms.len() / 2, |first, total| {
        total.iter_mut().zip(&terms[first..]).for_each(|(total, &term)| *total += term);
        Ok(())
    })
}
