//! GELU of float32 by a piecewise polynomial. AVX-512 looks a coefficient up in one instruction, which makes this take
//! about a third less time than [`super::gelu`]. It keeps the same bound.

use std::f64::consts::PI;
use std::sync::LazyLock;

use bytemuck::cast;
use pulp::Simd;
use pulp::x86::V4;

use super::{exp, normal_tail_ratio, rounder};
use crate::cpu::movement::target::Target;
use crate::cpu::simd::lanes::Lanes;
use crate::cpu::simd::number::Float;

const LANES: usize = 16;

/// A coefficient of every piece fills two vectors. Piece `n` is centred on `n * WIDTH`.
const PIECES: usize = 2 * LANES;
const WIDTH: f32 = 3.0 / 16.0;
const TERMS: usize = 7;

/// The largest magnitude that the pieces cover. Above it GELU rounds to its argument.
const REACH: f32 = 5.9;

type Vector = <V4 as Simd>::f32s;

/// `P(Z > a)` for a standard normal `Z`, in powers of the distance from each piece's centre, the lowest first.
static TAIL: LazyLock<[[f32; PIECES]; TERMS]> = LazyLock::new(|| {
    let tail = |a: f64| normal_tail_ratio::<pulp::Scalar, f64>(a) * exp::<pulp::Scalar, f64>(-a * a / 2.0);
    let mut table = [[0.0; PIECES]; TERMS];
    for piece in 0..PIECES {
        let centre = piece as f64 * f64::from(WIDTH);
        let coefficients = interpolate(|distance| tail(centre + distance), f64::from(WIDTH) / 2.0);
        for (row, coefficient) in table.iter_mut().zip(coefficients) {
            row[piece] = coefficient as f32;
        }
    }
    table
});

/// `T` must be float32.
#[inline(always)]
pub fn gelu_in_place<T: Float>(simd: V4, mut rows: Target<T>) {
    let lanes = Lanes::<V4, f32>::new(simd);
    let table: [[Vector; 2]; TERMS] = cast(*TAIL);
    for row in rows.rows() {
        let (vectors, rest) = bytemuck::cast_slice_mut::<T, f32>(row).as_chunks_mut::<LANES>();
        for vector in vectors {
            *vector = cast(gelu(simd, &table, cast(*vector)));
        }
        if !rest.is_empty() {
            lanes.store_some(rest, gelu(simd, &table, lanes.load_some(rest)));
        }
    }
}

#[inline(always)]
fn gelu(simd: V4, table: &[[Vector; 2]; TERMS], x: Vector) -> Vector {
    let lanes = Lanes::<V4, f32>::new(simd);
    let magnitude = lanes.lower(simd.abs_f32s(x), lanes.splat(REACH));
    // The low bits of this sum are the number of the piece.
    let piece = lanes.mul_add(magnitude, lanes.splat(1.0 / WIDTH), lanes.splat(rounder(0)));
    let distance = lanes.mul_add(lanes.sub(piece, lanes.splat(rounder(0))), lanes.splat(-WIDTH), magnitude);

    let mut tail = look_up(simd, table[TERMS - 1], piece);
    for &coefficients in table[..TERMS - 1].iter().rev() {
        tail = lanes.mul_add(tail, distance, look_up(simd, coefficients, piece));
    }
    let result = lanes.mul_add(simd.neg_f32s(magnitude), tail, lanes.relu(x));

    // In MiniLM, this is so for about one vector in a hundred or fewer.
    let is_beyond = simd.less_than_f32s(x, lanes.splat(-REACH));
    if is_beyond.0 == 0 { result } else { simd.select_f32s(is_beyond, general_gelu(x), result) }
}

#[inline(always)]
fn look_up(simd: V4, [low, high]: [Vector; 2], indices: Vector) -> Vector {
    cast(simd.avx512f._mm512_permutex2var_ps(cast(low), cast(indices), cast(high)))
}

#[inline(always)]
fn general_gelu(x: Vector) -> Vector {
    let mut values: [f32; LANES] = cast(x);
    for value in &mut values {
        *value = super::gelu::<V4, f32>(*value);
    }
    cast(values)
}

/// The coefficients of the polynomial that equals `function` at the Chebyshev nodes within `radius` of zero.
fn interpolate(function: impl Fn(f64) -> f64, radius: f64) -> [f64; TERMS] {
    let nodes: [f64; TERMS] = std::array::from_fn(|node| radius * (PI * (node as f64 + 0.5) / TERMS as f64).cos());
    let mut coefficients = nodes.map(function);
    // Newton's divided differences.
    for order in 1..TERMS {
        for at in (order..TERMS).rev() {
            coefficients[at] = (coefficients[at] - coefficients[at - 1]) / (nodes[at] - nodes[at - order]);
        }
    }
    // Newton's form, multiplied out.
    for order in (0..TERMS - 1).rev() {
        for at in order..TERMS - 1 {
            coefficients[at] -= nodes[order] * coefficients[at + 1];
        }
    }
    coefficients
}
