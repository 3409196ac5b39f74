//! Looks up rows of a float16 or bfloat16 table before widening them, so that the table is never held as float32.

use smallvec::smallvec;

use crate::builder::ValueInfo;
use crate::ir::{Action, Function, Instruction, Primitive};
use crate::plan::Listing;
use crate::tensor::DType;

pub fn keep_tables_narrow(listing: &mut Listing) {
    for position in (0..listing.instructions.len()).rev() {
        if let Some(widening) = gather_narrow(listing, position) {
            listing.instructions.insert(position + 1, widening);
        }
    }
}

/// Changes a gather from a widened weight, and gives the instruction that widens its result.
fn gather_narrow(listing: &mut Listing, position: usize) -> Option<Instruction> {
    let gather = &listing.instructions[position];
    let Primitive::Gather { .. } = gather.primitive()? else { return None };
    let narrow = listing.constant(&gather.inputs[0])?.before_widening()?;
    let (table, wide) = (gather.inputs[0].as_static()?.clone(), gather.outputs[0].as_static()?.clone());
    let (dtype, level) = (narrow.dtype(), gather.place.level);
    let table = listing.add_value(narrow.into(), &table.shape);
    let info = ValueInfo { storage: Some((dtype, wide.count())), constant: None, producer: None, level };
    let rows = listing.add_value(info, &wide.shape);

    let gather = &mut listing.instructions[position];
    gather.inputs[0] = table;
    gather.outputs[0] = rows.clone();
    let widen = match dtype {
        DType::F16 => Primitive::Map(Function::cast(dtype, DType::F32)),
        _ => Primitive::WidenBFloat16,
    };
    Some(Instruction {
        name: "cast",
        action: Action::Compute(widen),
        inputs: smallvec![rows],
        outputs: smallvec![wide.into()],
        origin: gather.origin.clone(),
        fused: Vec::new(),
        ..*gather
    })
}
