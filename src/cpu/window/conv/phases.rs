//! The gradient of a convolution's input. Inputs that are a stride apart are reached by the same taps, so each such
//! phase is an ordinary correlation of the output's gradient with those taps, reversed.

use super::bands::Axis;
use super::correlate::Correlation;
use crate::context::Workers;
use crate::cpu::linear::epilogue::Epilogue;
use crate::cpu::movement::target::Target;
use crate::cpu::movement::transpose::transpose;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::ir::Convolution;
use crate::ir::geometry::Span;
use crate::tensor::Scratch;

/// One phase of a strided convolution's input gradient: the inputs `first`, `first + stride` and so on.
struct Phase {
    first: usize,
    /// The taps that reach them, last first.
    taps: Vec<usize>,
    axis: Axis,
}

fn phases(span: &Span) -> Vec<Phase> {
    let phase = |first: usize| {
        let distance = |tap: usize| (first + span.pad_before) as isize - (tap * span.dilation) as isize;
        let output = |tap: usize| distance(tap) / span.stride as isize;
        let taps: Vec<_> = (0..span.size).rev().filter(|&tap| distance(tap) % span.stride as isize == 0).collect();
        let axis = Axis {
            input: span.output,
            output: (span.input - first).div_ceil(span.stride),
            taps: taps.len(),
            stride: 1,
            dilation: if let [a, b, ..] = taps[..] { (output(b) - output(a)) as usize } else { 1 },
            origin: taps.first().map_or(0, |&tap| output(tap)),
        };
        Phase { first, taps, axis }
    };
    (0..span.stride.min(span.input)).map(phase).collect()
}

pub fn input_gradient<T: Float>(
    it: &Convolution,
    filter: &[T],
    grad: &[T],
    out: &mut [T],
    workers: &Workers,
) -> Result<()> {
    let (w, filters) = (&it.window, it.filters);
    let (channels, per_tap) = (w.channels, w.channels * filters);
    let line = w.columns.input;
    let steps = (w.rows.stride.min(w.rows.input), w.columns.stride.min(w.columns.input));
    let (row_phases, column_phases) = (phases(&w.rows), phases(&w.columns));
    let is_reached = |phase: &&Phase| !phase.taps.is_empty();
    if !row_phases.iter().chain(&column_phases).all(|phase| is_reached(&phase)) {
        workers.for_rows(out, channels, out.len() / 4, |_, pixels| {
            pixels.fill(T::ZERO);
            Ok(())
        })?;
    }
    for rows in row_phases.iter().filter(is_reached) {
        for columns in column_phases.iter().filter(is_reached) {
            let mut reversed = Scratch::new(rows.taps.len() * columns.taps.len() * per_tap)?;
            let cycles = reversed.len() / 2;
            workers.for_rows(&mut reversed, per_tap, cycles, |first, taps| {
                for (index, to) in (first..).zip(taps.chunks_exact_mut(per_tap)) {
                    let (row, column) =
                        (rows.taps[index / columns.taps.len()], columns.taps[index % columns.taps.len()]);
                    transpose(&filter[(row * w.columns.size + column) * per_tap..], filters, Target::new(to, channels));
                }
                Ok(())
            })?;
            let correlation = Correlation {
                batch: w.batch,
                rows: rows.axis,
                columns: columns.axis,
                channels: filters,
                filters: channels,
                x: grad,
                filter: super::Filter::Plain(&reversed),
                epilogue: Epilogue::NONE,
                out_pitches: [w.rows.input * line, steps.0 * line, steps.1],
            };
            correlation.write(
                it.winograd && steps == (1, 1),
                &mut out[(rows.first * line + columns.first) * channels..],
                workers,
            )?;
        }
    }
    Ok(())
}
