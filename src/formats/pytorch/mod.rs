//! What `torch.save` writes: a pickle that describes tensors as views of storages, and those storages.

mod pickle;
mod records;

use std::io::{Read, Seek};

use rustc_hash::{FxHashMap, FxHashSet};

use self::records::{Record, Stored, check_global};
use super::archive::Archive;
use super::raw::ByteOrder;
use super::source::{BEST_COMPRESSION, Source, byte_count};
use super::{Named, Selection};
use crate::error::Result;
use crate::tensor::{Tensor, View};
use crate::{bail, ensure, error};

/// The pickled number that starts a file from before PyTorch 1.6, as far as the first bytes go.
pub const LEGACY_MAGIC: &[u8] = b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9";

type Storages<'a> = FxHashMap<&'a str, (Stored, Tensor)>;

/// The folder that holds everything, if the archive is PyTorch's.
pub(super) fn folder(archive: &Archive<impl Read + Seek>) -> Option<String> {
    archive.names().iter().find_map(|name| Some(name.strip_suffix("/data.pkl")?.into()))
}

pub(super) fn read(mut archive: Archive<impl Read + Seek>, folder: &str, selection: &Selection) -> Result<Named> {
    let has = |name: &str| archive.names().contains(&format!("{folder}/{name}"));
    ensure!(!has("constants.pkl"), Format, "it is a TorchScript program; save its state_dict(), or export it to ONNX");
    let is_big = has("byteorder") && archive.read(&format!("{folder}/byteorder"), |mut text| text.array())? == *b"big";
    let order = if is_big { ByteOrder::Big } else { ByteOrder::Little };

    let pickle = archive.read(&format!("{folder}/data.pkl"), |mut source| {
        let pickle = pickle::read(&mut source, check_global)?;
        source.finish().map(|()| pickle)
    })?;
    let (records, mut storages) = (pickle.records(selection)?, Storages::default());
    for &Record { key, stored, .. } in &records {
        if !storages.contains_key(key) {
            let elements = archive.read(&format!("{folder}/data/{key}"), |mut source| {
                let elements = storage(source.left() / stored.dtype.width() as u64, stored, order, &mut source)?;
                source.finish().map(|()| elements)
            })?;
            storages.insert(key, (stored, elements));
        }
    }
    tensors(&records, &storages)
}

/// Five pickles, the fourth of the tensors and the last of the storages' keys, then each storage after its count.
pub(super) fn read_legacy(mut source: Source, selection: &Selection) -> Result<Named> {
    let mut next = || pickle::read(&mut source, check_global);
    let [_magic, _version, _system, pickle, keys] = [next()?, next()?, next()?, next()?, next()?];
    // The storages follow one another, so finding any of them takes the types of all.
    let (mut records, mut storages) = (pickle.records(&Selection::All)?, Storages::default());
    let types: FxHashMap<_, _> = records.iter().map(|record| (record.key, record.stored)).collect();
    for &key in keys.sequence(keys.root)? {
        let key = keys.text(key)?;
        let Some(&stored) = types.get(key) else { bail!(Format, "the storage {key:.40} belongs to no tensor") };
        let count = u64::from_le_bytes(source.array()?);
        storages.insert(key, (stored, storage(count, stored, ByteOrder::Little, &mut source)?));
    }
    source.finish()?;
    records.retain(|record| selection.includes(&record.name));
    tensors(&records, &storages)
}

fn storage(count: u64, stored: Stored, order: ByteOrder, source: &mut Source) -> Result<Tensor> {
    source.tensor(stored.dtype, &[count.try_into().unwrap_or(usize::MAX)], order)
}

/// A tensor that is all of its storage shares it, so tied weights take no more memory.
fn tensors(records: &[Record], storages: &Storages) -> Result<Named> {
    let stored_bytes: u64 = storages.values().map(|(_, elements)| elements.tensor_type().bytes() as u64).sum();
    let (mut named, mut names, mut bytes) = (Named::default(), FxHashSet::default(), 0u64);
    for Record { name, key, stored, offset, shape, strides } in records {
        let elements = storages.get(key).filter(|(own, _)| own == stored).map(|(_, elements)| elements);
        let elements = elements.ok_or_else(|| error!(Format, "{name} has no storage of its type"))?;
        ensure!(names.insert(name), Format, "two tensors are named {name}");
        bytes = bytes.saturating_add(byte_count(elements.dtype(), shape)?);
        ensure!(bytes <= (stored_bytes + 1024) * BEST_COMPRESSION, Limit, "{name} repeats its storage too many times");
        let tensor = View::strided(elements, *offset, shape, strides)?;
        named.tensors.push((name.clone(), tensor.ok_or_else(|| error!(Format, "{name} lies outside its storage"))?));
        named.bfloat16.extend(stored.is_bfloat16.then(|| name.clone()));
    }
    Ok(named)
}
