//! Binds attention's primitives.

use super::Operands;
use super::backward::backward;
use super::dropout::Dropout;
use super::forward::forward;
use crate::cpu::KernelFn;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::ir::Attention;
use crate::tensor::{Buffer, TensorType};
use crate::with_float;

pub fn attention(it: Attention, drops: bool) -> (KernelFn, usize) {
    let cycles = it.multiplies() / 8;
    let run: KernelFn = Box::new(move |x, outputs, context| {
        let [out, statistics] = outputs else { unreachable!("it has two outputs") };
        with_float!(out.dtype(), T => {
            forward::<T>(&operands(&it, drops, x)?, out.slice_mut(), statistics.slice_mut(), &context.workers)
        })
    });
    (run, cycles)
}

pub fn attention_gradient(it: Attention, drops: bool) -> (KernelFn, usize) {
    let cycles = it.multiplies() / 3;
    let run: KernelFn = Box::new(move |x, outputs, context| {
        let ([queries, keys, values], Some(saved)) = (outputs, x.last_chunk::<3>()) else {
            unreachable!("it has three outputs")
        };
        with_float!(queries.dtype(), T => {
            let grads = [queries, keys, values].map(Buffer::slice_mut::<T>);
            backward(&operands(&it, drops, x)?, saved.map(Buffer::slice), grads, &context.workers)
        })
    });
    (run, cycles)
}

pub fn dropout_factors(output: &TensorType) -> (KernelFn, usize) {
    let (&[queries, keys], cycles) = (output.shape.last_chunk().expect("weights are matrices"), 8 * output.count());
    let run: KernelFn = Box::new(move |x, outputs, context| {
        let dropout = dropout(x)?;
        with_float!(outputs[0].dtype(), T => context.workers.for_rows(outputs[0].slice_mut::<T>(), keys, cycles, |first, rows| {
            for (at, row) in (first..).zip(rows.chunks_mut(keys)) {
                match dropout {
                    Some(dropout) => dropout.fill(at / queries, at % queries, row),
                    None => row.fill(1.0),
                }
            }
            Ok(())
        }))
    });
    (run, cycles)
}

fn operands<'a, T: Float>(it: &'a Attention, drops: bool, x: &[&'a Buffer]) -> Result<Operands<'a, T>> {
    let (mask, rest) = if it.mask.is_some() { (x[3].slice(), &x[4..]) } else { (&[][..], &x[3..]) };
    let dropout = if drops { dropout(rest)? } else { None };
    Ok(Operands { it, queries: x[0].slice(), keys: x[1].slice(), values: x[2].slice(), mask, dropout, positions: None })
}

fn dropout(x: &[&Buffer]) -> Result<Option<Dropout>> {
    Dropout::new(x[0].slice()[0], x[1].slice()[0])
}
