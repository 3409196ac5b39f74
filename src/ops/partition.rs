//! Ops that regroup rows by lists of positions. For most, the result's shape depends on those lists.

use rustc_hash::{FxHashMap, FxHashSet};

use super::lowering::Call;
use super::{Family, Role};
use crate::builder::common_dtype;
use crate::cpu::{check_positions, position};
use crate::error::Result;
use crate::ir::Value;
use crate::tensor::shape::spliced;
use crate::tensor::{DType, Tensor, TensorType, Text, memory, shape};
use crate::{ensure, with_element};

pub const OPS: Family = (
    Role::Pure,
    &[
        ("dynamic_stitch flow_dynamic_stitch", dynamic_stitch),
        ("dynamic_partition", dynamic_partition),
        ("setdiff1d", setdiff1d),
        ("unique", unique),
        ("invert_permutation", invert_permutation),
    ],
);

/// Later rows overwrite earlier ones, and rows that nobody names are zeros.
fn dynamic_stitch(call: &mut Call) -> Result<Value> {
    let lists = call.inputs.len() / 2;
    ensure!(lists > 0 && call.inputs.len() == 2 * lists, Value, "it needs as many index lists as values");
    let parts = call.all(lists)?;
    let parts = call.promoted(&parts)?;
    let (mut targets, mut row_shape) = (Vec::new(), None);
    for (at, part) in parts.iter().enumerate() {
        let (indices, listed) = (call.input(at)?, call.ints(at)?);
        let rest = part.shape.strip_prefix(&indices.shape[..]);
        let agrees = rest.is_some_and(|rest| listed.is_empty() || *row_shape.get_or_insert(rest) == rest);
        ensure!(agrees, Execution, "value {at} does not match its indices and the other values");
        check_positions(&listed, i64::MAX as usize)?;
        targets.push(listed);
    }
    let row_shape = row_shape.unwrap_or(&parts[0].shape[call.input(0)?.rank()..]);
    let rows = targets.iter().flatten().max().map_or(0, |&last| last as usize + 1);
    let (shape, row) = (spliced(row_shape, 0..0, &[rows]), shape::len(row_shape));
    let (cycles, output) = (shape::checked_len(&shape)?, TensorType::new(parts[0].dtype, &shape));
    let stitched =
        call.custom("dynamic_stitch", &parts.iter().collect::<Vec<_>>(), output, cycles, move |parts, out, _| {
            with_element!(out.dtype(), T => {
                let out = out.slice_mut::<T>();
                out.fill(T::default());
                for (part, targets) in parts.iter().zip(&targets) {
                    for (values, &target) in part.slice::<T>().chunks_exact(row.max(1)).zip(targets) {
                        out[target as usize * row..][..row].clone_from_slice(values);
                    }
                }
            });
            Ok(())
        });
    Ok(stitched?.into())
}

fn dynamic_partition(call: &mut Call) -> Result<Value> {
    let (x, keys, listed) = (call.input(0)?, call.input(1)?, call.ints(1)?);
    ensure!(x.shape.starts_with(&keys.shape), Execution, "the data's shape must start with that of the partitions");
    let count = call.options.count("num_partitions")?;
    memory::check(count, 1 << 10)?;
    let mut members = vec![Vec::new(); count];
    for (row, &key) in listed.iter().enumerate() {
        members[position(key, count)?].push(row);
    }
    let rows = x.reshaped(&spliced(&x.shape, 0..keys.rank(), &[listed.len()]))?;
    let part = |members: Vec<usize>| {
        let indices = call.sizes_constant(&[members.len()], members, DType::I64)?;
        call.gather(&rows, &indices, 0)
    };
    Ok(Value::tuple(members.into_iter().map(part).collect::<Result<Vec<_>>>()?))
}

/// Each element as bytes that are equal when the values are; NaN has none.
fn keys(tensor: &Tensor, dtype: DType) -> Result<Vec<Option<Vec<u8>>>> {
    Ok(match dtype {
        _ if tensor.is_empty() => Vec::new(),
        DType::Text => tensor.slice::<Text>().iter().map(|text| Some(text.bytes.to_vec())).collect(),
        _ if dtype.is_float() => {
            tensor.to_vec::<f64>()?.iter().map(|x| (!x.is_nan()).then(|| (x + 0.0).to_ne_bytes().into())).collect()
        }
        _ => tensor.to_integers()?.iter().map(|x| Some(x.to_ne_bytes().into())).collect(),
    })
}

fn setdiff1d(call: &mut Call) -> Result<Value> {
    let (x, unwanted) = (call.input(0)?, call.input(1)?);
    ensure!(x.rank() == 1 && unwanted.rank() <= 1, Execution, "both inputs must be vectors");
    let dtype = common_dtype(&[&x, &unwanted])?;
    let unwanted: FxHashSet<_> = keys(&call.tensor(1)?, dtype)?.into_iter().flatten().collect();
    let stays = |(at, key): (usize, Option<Vec<u8>>)| key.is_none_or(|key| !unwanted.contains(&key)).then_some(at);
    let kept: Vec<usize> = keys(&call.tensor(0)?, dtype)?.into_iter().enumerate().filter_map(stays).collect();
    let (indices, index_dtype) =
        (call.sizes_constant(&[kept.len()], kept, DType::I64)?, call.index_dtype("index_dtype")?);
    Ok(Value::tuple([call.gather(&x, &indices, 0)?, call.convert(&indices, index_dtype)?]))
}

/// Where each distinct value first occurs, and which of them each element is. Every NaN is distinct.
fn unique(call: &mut Call) -> Result<Value> {
    ensure!(call.input(0)?.rank() == 1, Execution, "the input must be a vector");
    let x = call.tensor(0)?;
    let (mut known, mut firsts, mut numbers) = (FxHashMap::default(), Vec::new(), memory::vec_with_capacity(x.len())?);
    for (at, key) in keys(&x, x.dtype())?.into_iter().enumerate() {
        let number = key.map_or(firsts.len(), |key| *known.entry(key).or_insert(firsts.len()));
        if number == firsts.len() {
            firsts.push(at);
        }
        numbers.push(number);
    }
    let firsts = call.sizes_constant(&[firsts.len()], firsts, DType::I64)?;
    Ok(Value::tuple([firsts, call.sizes_constant(&[x.len()], numbers, DType::I64)?]))
}

fn invert_permutation(call: &mut Call) -> Result<Value> {
    let (dtype, order) = (call.input(0)?.dtype, call.indices(0)?);
    ensure!(order.rank() == 1, Execution, "a permutation must be a vector");
    let inverse =
        call.custom("invert_permutation", &[&order], order.tensor_type(), order.count() * 4, |inputs, out, _| {
            let out = out.slice_mut::<i64>();
            out.fill(-1);
            for (at, &index) in inputs[0].slice::<i64>().iter().enumerate() {
                let earlier = std::mem::replace(&mut out[position(index, out.len())?], at as i64);
                ensure!(earlier < 0, Execution, "{index} is repeated, so this is not a permutation");
            }
            Ok(())
        })?;
    call.narrowed(&inverse, dtype)
}
