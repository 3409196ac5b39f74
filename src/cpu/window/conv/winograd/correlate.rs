//! The convolution itself, which is also the gradient of its input.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::filter::Panel;
use super::outputs::Outputs;
use super::products::Products;
use super::tiling::Tiling;
use crate::context::Workers;
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::linear::tile::share;
use crate::cpu::movement::target::Target;
use crate::cpu::simd::lanes::Lanes;
use crate::cpu::simd::number::Float;
use crate::cpu::window::conv::Filter;
use crate::error::Result;
use crate::ir::Activation;
use crate::tensor::Scratch;
use crate::vectorized;

/// The tiles that are multiplied together. More would leave the cache, and fewer would transform the filter too often.
const TILES: usize = 56;

/// Tells whether all the results were finite.
pub fn correlate<T: Float>(
    tiling: &Tiling,
    x: &[T],
    filter: Filter<T>,
    epilogue: Epilogue<T>,
    out: &mut [T],
    workers: &Workers,
) -> Result<bool> {
    let panels = Panel::all(tiling, filter);
    let all = Correlation { tiling, x, panels: &panels, epilogue };
    let threads = workers.threads().min(workers.tasks_for(tiling.cycles::<T>()));
    let across = threads.min(panels.len());
    // Sharing the tiles transforms the filter once more for each thread, and sharing the filters does so to the tiles.
    if across > 1 && tiling.count() < tiling.filters.min(across * TILES) {
        all.share_filters((threads / across).min(tiling.lines()), across, out, workers)
    } else {
        all.share_lines(out, workers)
    }
}

struct Correlation<'a, T> {
    tiling: &'a Tiling,
    x: &'a [T],
    panels: &'a [Panel<'a, T>],
    epilogue: Epilogue<'a, T>,
}

impl<T: Float> Correlation<'_, T> {
    /// Any threads that are left over share the lines of tiles as well.
    fn share_filters(&self, down: usize, across: usize, out: &mut [T], workers: &Workers) -> Result<bool> {
        let own_lines = |index| share(self.tiling.lines(), 1, down, index);
        let own_panels = |index| &self.panels[share(self.panels.len(), 1, across, index)];
        let first_filter = |index| own_panels(index)[0].filters.start;
        let first_pixels = (0..down).map(|index| self.tiling.first_pixel(own_lines(index).start));
        let cells = Target::new(out, self.tiling.filters).grid(first_pixels, (0..across).map(first_filter));
        let finite = AtomicBool::new(true);
        workers.for_parts(cells, &|cell, mut out| {
            let ((pixels, filters), first) = (out.size(), first_filter(cell % across));
            let own = Correlation {
                tiling: &Tiling { filters, ..*self.tiling },
                x: self.x,
                panels: &Vec::from_iter(own_panels(cell % across).iter().map(|panel| panel.after(first))),
                epilogue: self.epilogue.of_columns(first..first + filters),
            };
            let mut results = Scratch::new(pixels * filters)?;
            finite.fetch_and(own.write(own_lines(cell / across), &mut results, workers)?, Relaxed);
            out.rows().zip(results.chunks(filters)).for_each(|(to, from)| to.copy_from_slice(from));
            Ok(())
        })?;
        Ok(finite.into_inner())
    }

    fn share_lines(&self, mut out: &mut [T], workers: &Workers) -> Result<bool> {
        let (tiling, threads) = (self.tiling, workers.threads());
        let full_blocks = tiling.count().div_ceil(TILES * threads) * threads;
        let tasks = workers.tasks_for(tiling.cycles::<T>()).min(tiling.lines()).min(full_blocks);
        let parts = (0..tasks).map(|task| {
            let lines = share(tiling.lines(), 1, tasks, task);
            let len = (tiling.first_pixel(lines.end) - tiling.first_pixel(lines.start)) * tiling.filters;
            (lines, out.split_off_mut(..len).expect("the tiles cover the output"))
        });
        let finite = AtomicBool::new(true);
        workers.for_parts(parts, &|_, (lines, out)| {
            finite.fetch_and(self.write(lines, out, workers)?, Relaxed);
            Ok(())
        })?;
        Ok(finite.into_inner())
    }

    /// Computes some lines of tiles, on this thread.
    fn write(&self, lines: Range<usize>, out: &mut [T], workers: &Workers) -> Result<bool> {
        let Self { tiling, epilogue, .. } = *self;
        let (first, count) = (lines.start * tiling.across, lines.len() * tiling.across);
        let block_count = count.div_ceil(TILES);
        let own_tiles = |block| share(count, 2, block_count, block);
        let skipped = tiling.first_pixel(lines.start) * tiling.filters;
        let mut products = Products::new(tiling, self.panels, own_tiles(0).len(), block_count > 1)?;
        let mut finite = true;
        for tiles in (0..block_count).map(own_tiles).map(|it| first + it.start..first + it.end) {
            products.transform_inputs(self.x, tiles.clone());
            for (index, panel) in self.panels.iter().enumerate() {
                workers.check()?;
                let products = products.with_panel(index);
                let outputs =
                    Outputs { tiling, tiles: tiles.clone(), filters: panel.filters.clone(), epilogue, skipped };
                finite &= vectorized!(simd => outputs.write(Lanes::new(simd), products, out));
            }
        }
        if epilogue.activation != Some(Activation::Relu) {
            Epilogue { activation: epilogue.activation, ..Epilogue::NONE }.apply(out);
        }
        Ok(finite)
    }
}
