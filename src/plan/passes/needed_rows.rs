//! Computes only those rows that are read, such as the last position's logits.
//!
//! A slice of whole rows moves up through products, norms and elementwise functions, for as long as every user of a
//! result wants the same rows. In a transformer, that takes it to the last layer's attention.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::builder::ValueInfo;
use crate::ir::geometry::Region;
use crate::ir::{Action, Instruction, Place, Primitive, StaticTensor, Value, ValueId};
use crate::plan::Listing;
use crate::tensor::{DType, shape};

/// An instruction whose result's rows each depend on the same row of some inputs, and on the whole of the others.
struct RowWise {
    result: StaticTensor,
    width: usize,
    /// For each input, the length of its rows if it is read by row.
    row_lens: SmallVec<[Option<usize>; 4]>,
    is_product: bool,
}

/// What some users of a value agree that they read of it.
struct Request {
    elements: Range<usize>,
    place: Place,
    users: usize,
    /// The position of a user that only copies those elements. Its result can hold them instead.
    slice: Option<usize>,
}

/// An instruction that will compute only some of its rows.
struct Narrowing {
    form: RowWise,
    rows: Range<usize>,
    slice: Option<usize>,
}

pub fn compute_needed_rows(listing: &mut Listing) {
    if listing.instructions.iter().any(|it| sliced(listing, it).is_some()) {
        let narrowings = find_narrowings(listing);
        narrow_all(listing, narrowings);
    }
}

/// By the instructions' positions.
fn find_narrowings(listing: &Listing) -> FxHashMap<usize, Narrowing> {
    let users = listing.users();
    let mut requests = FxHashMap::<ValueId, Request>::default();
    let mut narrowings = FxHashMap::default();
    for (position, form) in forms_after_products(listing).into_iter().enumerate().rev() {
        let it = &listing.instructions[position];
        let request = |elements, slice| Request { elements, place: it.place, users: 1, slice };
        if let Some((source, elements)) = sliced(listing, it) {
            add_request(&mut requests, source.id, request(elements, Some(position)));
        } else if let Some(form) = form
            && let Some(asked) = requests.remove(&form.result.id)
            && asked.users == users[form.result.id as usize].len()
            && asked.place == it.place
            && let Some(rows) = form.some_whole_rows(&asked.elements)
        {
            for (input, row_len) in form.read_by_row(it) {
                add_request(&mut requests, input, request(rows.start * row_len..rows.end * row_len, None));
            }
            narrowings.insert(position, Narrowing { form, rows, slice: asked.slice });
        }
    }
    narrowings
}

/// A user that wants something else is not counted, and so the value stays whole.
fn add_request(requests: &mut FxHashMap<ValueId, Request>, value: ValueId, new: Request) {
    let Some(old) = requests.get_mut(&value) else {
        requests.insert(value, new);
        return;
    };
    if old.elements == new.elements && old.place == new.place && old.slice.and(new.slice).is_none() {
        old.users += 1;
        old.slice = old.slice.or(new.slice);
    }
}

/// The form of each instruction that is a product, or follows one through row-wise instructions. Narrowing any other
/// would save less than slicing its inputs costs.
fn forms_after_products(listing: &Listing) -> Vec<Option<RowWise>> {
    let mut follows_product = vec![false; listing.values.len()];
    let form_of = |it: &Instruction| {
        let form = RowWise::of(it)?;
        let pays = form.is_product || form.read_by_row(it).any(|(input, _)| follows_product[input as usize]);
        follows_product[form.result.id as usize] = pays;
        pays.then_some(form)
    };
    listing.instructions.iter().map(form_of).collect()
}

/// If the instruction copies a run of neighbouring elements: the value that it takes them from, and which they are.
fn sliced<'a>(listing: &Listing, instruction: &'a Instruction) -> Option<(&'a StaticTensor, Range<usize>)> {
    let (source, result) = (instruction.inputs.first()?.as_static()?, instruction.outputs.first()?.as_static()?);
    let start = match instruction.primitive()? {
        Primitive::Copy(region) if region.is_all_of(result.count()) => region.offset,
        &Primitive::Gather { axis } if shape::len(&source.shape[..axis]) == 1 => {
            let &[index] = listing.constant(&instruction.inputs[1])?.as_plain()?.slice::<i64>() else { return None };
            usize::try_from(index).ok().filter(|&index| index < source.shape[axis])? * result.count()
        }
        _ => return None,
    };
    (result.count() > 0).then(|| (source, start..start + result.count()))
}

impl RowWise {
    fn of(it: &Instruction) -> Option<Self> {
        let result = it.outputs.first()?.as_static()?;
        let last_len = |tensor: &StaticTensor| tensor.shape.last().copied().unwrap_or(1);
        let by_first_input = |row_len, width, is_product| {
            let row_lens = (0..it.inputs.len()).map(|index| (index == 0).then_some(row_len)).collect();
            (row_len > 0).then(|| Self { result: result.clone(), width, row_lens, is_product })
        };
        match it.primitive()? {
            Primitive::MatMul { product, batch: 1, .. } if !product.transpose_a => {
                by_first_input(product.k, product.n, true)
            }
            Primitive::QuantizedMatMul(quantized)
                if quantized.batch == 1 && quantized.window.is_none() && it.inputs[2].as_static()?.count() == 1 =>
            {
                by_first_input(quantized.product.k, quantized.product.n, true)
            }
            Primitive::BlockMatMul(product) => by_first_input(product.k, product.n, true),
            &Primitive::RmsNorm { width, .. } => by_first_input(width, width, false),
            Primitive::LayerNorm { .. } => by_first_input(last_len(result), last_len(result), false),
            Primitive::Map(function) if !function.checked => {
                let width = last_len(result);
                let row_len = |input: &Value| match input.as_static()? {
                    whole if whole.count() == result.count() => Some(Some(width)),
                    one_row if one_row.count() == last_len(one_row) => Some(None),
                    _ => None,
                };
                let row_lens = it.inputs.iter().map(row_len).collect::<Option<_>>()?;
                Some(Self { result: result.clone(), width, row_lens, is_product: false })
            }
            _ => None,
        }
    }

    /// Those of its instruction's inputs that are read by row, with the length of their rows.
    fn read_by_row(&self, it: &Instruction) -> impl Iterator<Item = (ValueId, usize)> {
        it.inputs.iter().zip(&self.row_lens).filter_map(|(input, &row_len)| input.id().zip(row_len))
    }

    /// The rows that these elements of the result make up, unless they are all of them.
    fn some_whole_rows(&self, elements: &Range<usize>) -> Option<Range<usize>> {
        let is_whole = elements.start.is_multiple_of(self.width) && elements.end.is_multiple_of(self.width);
        let is_fewer = elements.len() < self.result.count();
        (is_whole && is_fewer).then(|| elements.start / self.width..elements.end / self.width)
    }
}

fn narrow_all(listing: &mut Listing, mut narrowings: FxHashMap<usize, Narrowing>) {
    let mut narrowed = FxHashMap::<ValueId, StaticTensor>::default();
    let mut is_dropped = vec![false; listing.instructions.len()];
    for Narrowing { form, rows, slice } in (0..is_dropped.len()).filter_map(|position| narrowings.get(&position)) {
        let result = match *slice {
            Some(position) => {
                is_dropped[position] = true;
                listing.instructions[position].outputs[0].as_static().expect("a slice is static").clone()
            }
            None => new_rows(listing, &form.result, form.result.dtype, [rows.len(), form.width]),
        };
        narrowed.insert(form.result.id, result);
    }
    for (position, mut it) in std::mem::take(&mut listing.instructions).into_iter().enumerate() {
        if let Some(narrowing) = narrowings.remove(&position) {
            narrow(listing, &mut it, narrowing, &narrowed);
        }
        if !is_dropped[position] {
            listing.instructions.push(it);
        }
    }
}

/// Appends the instructions that slice those of its inputs which stay whole.
fn narrow(
    listing: &mut Listing,
    it: &mut Instruction,
    Narrowing { form, rows, .. }: Narrowing,
    narrowed: &FxHashMap<ValueId, StaticTensor>,
) {
    let as_rows = |tensor: &StaticTensor, len| StaticTensor { shape: smallvec![rows.len(), len], ..*tensor };
    for (index, &row_len) in form.row_lens.iter().enumerate() {
        let source = it.inputs[index].as_static().expect("a primitive's inputs are static").clone();
        let input = match (row_len, narrowed.get(&source.id)) {
            (None, _) if form.is_product => source,
            (None, _) => StaticTensor { shape: smallvec![source.count()], ..source },
            (Some(len), Some(own_rows)) => as_rows(own_rows, len),
            (Some(len), None) => {
                let own_rows = new_rows(listing, &form.result, source.dtype, [rows.len(), len]);
                listing.instructions.push(copy(it, source, rows.start * len, own_rows.clone()));
                own_rows
            }
        };
        it.inputs[index] = input.into();
    }
    it.outputs = smallvec![as_rows(&narrowed[&form.result.id], form.width).into()];
    match &mut it.action {
        Action::Compute(Primitive::MatMul { product, .. }) => product.m = rows.len(),
        Action::Compute(Primitive::QuantizedMatMul(it)) => it.product.m = rows.len(),
        Action::Compute(Primitive::BlockMatMul(it)) => it.m = rows.len(),
        _ => {}
    }
}

/// A new matrix, at the level of `beside`.
fn new_rows(listing: &mut Listing, beside: &StaticTensor, dtype: DType, shape: [usize; 2]) -> StaticTensor {
    let level = listing.values[beside.id as usize].level;
    let info = ValueInfo { storage: Some((dtype, shape::len(&shape))), constant: None, producer: None, level };
    listing.add_value(info, &shape).as_static().expect("it was added as static").clone()
}

fn copy(reader: &Instruction, source: StaticTensor, offset: usize, result: StaticTensor) -> Instruction {
    Instruction {
        name: "slice",
        action: Action::Compute(Primitive::Copy(Region { offset, ..Region::whole(&result.shape) })),
        inputs: smallvec![source.into()],
        outputs: smallvec![result.into()],
        origin: reader.origin.clone(),
        fused: Vec::new(),
        ..*reader
    }
}
