//! Has a relu's gradient look at the relu's result, which is positive just where its input is. The input can then be
//! forgotten, and a product can absorb the relu. An input that fusion can compute again is left alone.

use rustc_hash::FxHashMap;

use super::members::recompute_costs;
use crate::ir::{Function, Phase, Primitive, ScalarOp, StaticTensor};
use crate::plan::Listing;

pub fn compare_results(listing: &mut Listing) {
    let (recompute_cost, Listing { instructions, values, .. }) = (recompute_costs(listing), listing);
    let mut results = FxHashMap::default();
    for instruction in instructions {
        let Some(&Primitive::Map(Function { op: op @ (ScalarOp::Max | ScalarOp::Greater), .. })) =
            instruction.primitive()
        else {
            continue;
        };
        let (Some(x), Some(bound)) = (instruction.inputs[0].as_static(), instruction.inputs[1].as_static()) else {
            continue;
        };
        let is_zero = values[bound.id as usize].is_zero();
        let key = (x.id, instruction.place.level);
        match op {
            ScalarOp::Max if is_zero && instruction.place.phase == Phase::Body => {
                results.extend(instruction.outputs[0].id().map(|id| (key, id)))
            }
            ScalarOp::Greater if is_zero && recompute_cost[x.id as usize] < 2 => {
                if let Some(&id) = results.get(&key) {
                    instruction.inputs[0] = StaticTensor { id, ..x.clone() }.into();
                }
            }
            _ => {}
        }
    }
}
