//! Rotary position embeddings.

use crate::context::Workers;
use crate::error::Result;
use crate::ir::Rotation;
use crate::vectorized;

pub fn rotate(it: &Rotation, [x, cosines, sines]: [&[f32]; 3], out: &mut [f32], workers: &Workers) -> Result<()> {
    let Rotation { width, half, has_full_tables, .. } = *it;
    // How far apart the angles of two groups are, and those of a group's two halves.
    let (step, gap) = if has_full_tables { (2 * half, half) } else { (half, 0) };
    workers.for_rows(out, width, x.len(), |first, out| {
        vectorized!(memory_bound f32 => for (row, out) in (first..).zip(out.chunks_exact_mut(width)) {
            let start = it.rows.offset(row) as usize;
            let groups = x[row * width..].chunks_exact(2 * half).zip(out.chunks_exact_mut(2 * half));
            for (at, (x, out)) in (start..).step_by(step).zip(groups) {
                let ((a, b), (first, second)) = (x.split_at(half), out.split_at_mut(half));
                combine([a, &cosines[at..]], [b, &sines[at..]], first, |own, other| own - other);
                combine([b, &cosines[at + gap..]], [a, &sines[at + gap..]], second, |own, other| own + other);
            }
        });
        Ok(())
    })
}

/// Joins the products of two pairs of vectors.
#[inline(always)]
fn combine(own: [&[f32]; 2], other: [&[f32]; 2], out: &mut [f32], join: impl Fn(f32, f32) -> f32) {
    let (own, other) = (own[0].iter().zip(own[1]), other[0].iter().zip(other[1]));
    for (out, ((x, cosine), (y, sine))) in out.iter_mut().zip(own.zip(other)) {
        *out = join(x * cosine, y * sine);
    }
}
