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
    let (channels, line) = (w.channels, w.columns.input);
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
            let reversed = reversed_taps(it, filter, [rows, columns], workers)?;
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

/// The taps of two phases, each transposed to filters x channels.
fn reversed_taps<T: Float>(
    it: &Convolution,
    filter: &[T],
    [rows, columns]: [&Phase; 2],
    workers: &Workers,
) -> Result<Scratch<T>> {
    let (channels, filters) = (it.window.channels, it.filters);
    let taps =
        rows.taps.iter().flat_map(|row| columns.taps.iter().map(move |column| row * it.window.columns.size + column));
    let taps = Vec::from_iter(taps);
    let mut reversed = Scratch::new(taps.len() * filters * channels)?;
    let cycles = reversed.len() / 2;
    workers.for_rows(&mut reversed, channels, cycles, |mut line, mut lines| {
        while !lines.is_empty() {
            let (tap, first) = (taps[line / filters], line % filters);
            let height = (filters - first).min(lines.len() / channels);
            let to = lines.split_off_mut(..height * channels).expect("it fits");
            transpose(&filter[tap * channels * filters + first..], filters, Target::new(to, channels));
            line += height;
        }
        Ok(())
    })?;
    Ok(reversed)
}
