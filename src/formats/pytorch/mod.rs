//! What `torch.save` writes: a pickle that describes tensors as views of storages, and those storages.

mod assembly;
mod entries;
mod globals;
mod pickle;
mod records;
mod sparse;

use std::io::{Read, Seek};

use rustc_hash::FxHashMap;

use self::assembly::Storages;
use self::globals::Stored;
use self::pickle::Pickle;
use self::records::Record;
use super::archive::Archive;
use super::raw::ByteOrder;
use super::source::Source;
use super::{HOLDS_NAMED, HOLDS_ONE, Named, Selection};
use crate::error::Result;
use crate::tensor::{DType, Tensor};
use crate::{bail, ensure};

const BYTES: Stored = Stored { dtype: DType::U8, is_bfloat16: false };

/// What the caller expects the file to hold.
#[derive(Clone, Copy)]
pub(super) enum Wanted<'a> {
    Lone,
    Named(&'a Selection),
}

/// A file from before PyTorch 1.6 starts with a pickled number of ten bytes. From protocol 4 on, that is in a frame.
pub(super) fn is_legacy(start: &[u8]) -> bool {
    matches!(start, [0x80, 2 | 3, 0x8a, 10, 0x6c, 0xfc, 0x9c, 0x46, 0xf9] | [0x80, 4 | 5, 0x95, 13, 0, 0, 0, 0, 0])
}

/// The folder that holds everything, if the archive is PyTorch's.
pub(super) fn folder(archive: &Archive<impl Read + Seek>) -> Option<String> {
    archive.names().iter().find_map(|name| Some(name.strip_suffix("/data.pkl")?.into()))
}

pub(super) fn read(mut archive: Archive<impl Read + Seek>, folder: &str, wanted: Wanted) -> Result<Named> {
    let has = |name: &str| archive.names().contains(&format!("{folder}/{name}"));
    ensure!(!has("constants.pkl"), Format, "it is a TorchScript program; save its state_dict(), or export it to ONNX");
    let is_big = has("byteorder") && archive.read(&format!("{folder}/byteorder"), |mut text| text.array())? == *b"big";
    let order = if is_big { ByteOrder::Big } else { ByteOrder::Little };

    let pickle = archive.read(&format!("{folder}/data.pkl"), |mut source| {
        let pickle = pickle::read(&mut source, globals::check)?;
        source.finish().map(|()| pickle)
    })?;
    let records = records(&pickle, wanted)?;
    let mut storages = Storages::default();
    for (key, stored) in needed_storages(&records) {
        if !storages.contains_key(key) {
            let elements = archive.read(&format!("{folder}/data/{key}"), |mut source| {
                let elements = storage(source.left(), stored, order, &mut source)?;
                source.finish().map(|()| elements)
            })?;
            storages.insert(key, (stored, elements));
        }
    }
    assembly::tensors(&records, &storages)
}

/// Five pickles, the fourth of the tensors and the last of the storages' keys, then each storage after its count.
pub(super) fn read_legacy(mut source: Source, wanted: Wanted) -> Result<Named> {
    let mut next = || pickle::read(&mut source, globals::check);
    let [_magic, _version, _system, pickle, keys] = [next()?, next()?, next()?, next()?, next()?];
    let records = records(&pickle, wanted)?;
    let needed: FxHashMap<_, _> = needed_storages(&records).into_iter().collect();
    let classes: FxHashMap<_, _> = pickle.storages()?.into_iter().collect();
    let mut storages = Storages::default();
    for &key in keys.sequence(keys.root)? {
        let key = keys.text(key)?;
        let Some(class) = classes.get(key) else { bail!(Format, "the storage {key:.40} belongs to no tensor") };
        let bytes = u64::from_le_bytes(source.array()?).saturating_mul(globals::storage_width(class) as u64);
        // The storages follow one another, so those that are not needed are read too.
        let elements = storage(bytes, needed.get(key).copied().unwrap_or(BYTES), ByteOrder::Little, &mut source)?;
        if let Some(&stored) = needed.get(key) {
            storages.insert(key, (stored, elements));
        }
    }
    source.finish()?;
    assembly::tensors(&records, &storages)
}

/// The tensor of what was read as [`Wanted::Lone`].
pub(super) fn lone(mut named: Named) -> Result<Tensor> {
    let Some((_, tensor)) = named.tensors.pop() else { bail!(Format, "it holds no tensor") };
    if named.bfloat16.is_empty() { Ok(tensor) } else { assembly::widened(&tensor) }
}

fn records<'a>(pickle: &'a Pickle, wanted: Wanted) -> Result<Vec<(String, Record<'a>)>> {
    let is_container = pickle.items(pickle.root).is_some();
    let Wanted::Named(selection) = wanted else {
        ensure!(!is_container, Format, "{HOLDS_NAMED}");
        return Ok(pickle.record(pickle.root)?.map(|record| ("the tensor".into(), record)).into_iter().collect());
    };
    if !is_container {
        ensure!(pickle.record(pickle.root)?.is_none(), Format, "{HOLDS_ONE}");
        bail!(Format, "it holds no dict or list of tensors");
    }
    let mut records = Vec::new();
    for (name, id) in pickle.entries()? {
        if selection.includes(&name) {
            let record = pickle.record(id).map_err(|cause| cause.with_note(format!("in {name}")))?;
            records.extend(record.map(|record| (name, record)));
        }
    }
    Ok(records)
}

/// Their keys and types, with repeats.
fn needed_storages<'a>(records: &[(String, Record<'a>)]) -> Vec<(&'a str, Stored)> {
    records.iter().flat_map(|(_, record)| record.views()).map(|view| (view.key, view.stored)).collect()
}

fn storage(bytes: u64, stored: Stored, order: ByteOrder, source: &mut Source) -> Result<Tensor> {
    let count = bytes / stored.dtype.width() as u64;
    source.tensor(stored.dtype, &[count.try_into().unwrap_or(usize::MAX)], order)
}
