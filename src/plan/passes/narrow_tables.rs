//! Keeps tables of 16 bits from being held as float32. Rows are looked up before they are widened, and a product
//! widens the scales of its blocks in registers.

use smallvec::smallvec;

use crate::builder::ValueInfo;
use crate::ir::{Action, BlockProduct, Function, Instruction, Primitive};
use crate::plan::Listing;
use crate::tensor::DType;

pub fn keep_tables_narrow(listing: &mut Listing) {
    for position in (0..listing.instructions.len()).rev() {
        read_narrow_scales(listing, position);
        if let Some(widening) = gather_narrow(listing, position) {
            listing.instructions.insert(position + 1, widening);
        }
    }
}

fn read_narrow_scales(listing: &mut Listing, position: usize) -> Option<()> {
    let instruction = &listing.instructions[position];
    let &Primitive::BlockMatMul(product) = instruction.primitive()? else { return None };
    let given = Some(&instruction.inputs[2]).filter(|_| product.has_scales && product.blocks.is_multiple_of(2))?;
    let bfloat16 = listing.constant(given)?.before_widening().filter(|narrow| narrow.dtype() == DType::U16)?;
    let shape = given.as_static()?.shape.clone();
    let scales = listing.add_value(bfloat16.into(), &shape);

    let instruction = &mut listing.instructions[position];
    instruction.inputs[2] = scales;
    instruction.action = Action::Compute(Primitive::BlockMatMul(BlockProduct { has_narrow_scales: true, ..product }));
    Some(())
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
