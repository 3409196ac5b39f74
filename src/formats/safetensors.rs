//! safetensors: the length of a JSON header, the header, then little-endian tensors with no gaps.
//!
//! The format's own crate parses only a file that is wholly in memory, which would double what a load takes.

use std::cmp::Reverse;
use std::io::{self, Read, Seek, SeekFrom, Write};

use serde_json::{Map, Value, json};

use super::raw::{self, ByteOrder};
use super::source::{Source, byte_count, unreadable};
use super::{Named, Selection};
use crate::error::Result;
use crate::tensor::{DType, Shape, Tensor};
use crate::{bail, ensure, error};

const METADATA: &str = "__metadata__";

const BFLOAT16: &str = "BF16";

const LONGEST_HEADER: u64 = 100_000_000;

/// A tensor's record in the header.
struct Entry<'a> {
    name: &'a str,
    type_code: &'a str,
    shape: Shape,
    span: (u64, u64),
}

pub(super) fn read(mut file: impl Read + Seek, len: u64, selection: &Selection) -> Result<Named> {
    let mut source = Source::new(&mut file, len);
    let header_len = u64::from_le_bytes(source.array()?);
    let mut header: Map<String, Value> = serde_json::from_slice(&source.header(header_len, LONGEST_HEADER)?)
        .map_err(|cause| error!(Format, "the header is damaged: {cause}"))?;
    let metadata: Option<std::collections::BTreeMap<String, String>> =
        serde_json::from_value(header.remove(METADATA).unwrap_or_default())
            .map_err(|cause| error!(Format, "the metadata is damaged: {cause}"))?;

    let mut entries = header.iter().map(|(name, record)| Entry::parse(name, record)).collect::<Result<Vec<_>>>()?;
    entries.sort_by_key(|entry| entry.span);
    let mut end = 0;
    for Entry { name, span, .. } in &entries {
        ensure!(span.0 == end, Format, "{name} starts at byte {}, but the data before it ends at {end}", span.0);
        end = span.1;
    }
    source.check_holds("its data", end)?;
    ensure!(source.left() == end, Format, "there are bytes after the end of the data");

    let mut named = Named { metadata: metadata.into_iter().flatten().collect(), ..Named::default() };
    for entry in entries.iter().filter(|entry| selection.includes(entry.name)) {
        file.seek(SeekFrom::Start(len - end + entry.span.0)).map_err(unreadable)?;
        let tensor = entry.read(&mut file).map_err(|cause| cause.with_note(format!("in {}", entry.name)))?;
        named.tensors.push((entry.name.into(), tensor));
        named.bfloat16.extend((entry.type_code == BFLOAT16).then(|| entry.name.into()));
    }
    Ok(named)
}

impl<'a> Entry<'a> {
    fn parse(name: &'a str, record: &'a Value) -> Result<Self> {
        let numbers = |key: &str| -> Option<Vec<u64>> { record[key].as_array()?.iter().map(Value::as_u64).collect() };
        let shape: Option<Shape> =
            numbers("shape").and_then(|all| all.into_iter().map(|n| n.try_into().ok()).collect());
        match (record["dtype"].as_str(), shape, numbers("data_offsets").as_deref()) {
            (Some(type_code), Some(shape), Some(&[start, end])) if start <= end => {
                Ok(Self { name, type_code, shape, span: (start, end) })
            }
            _ => bail!(Format, "the header lacks a valid dtype, shape or data_offsets (in {name})"),
        }
    }

    fn read(&self, file: &mut dyn Read) -> Result<Tensor> {
        let &Self { type_code, ref shape, span: (start, end), .. } = self;
        let is_bfloat16 = type_code == BFLOAT16;
        let known = DType::ALL.into_iter().find(|&dtype| dtype != DType::Text && code(dtype) == type_code);
        let Some(dtype) = known.or(is_bfloat16.then_some(DType::U16)) else {
            bail!(UnsupportedType, "the type {type_code:.40} is not supported");
        };
        ensure!(
            end - start == byte_count(dtype, shape)?,
            Format,
            "shape {shape:?} does not fill bytes {start} to {end}"
        );
        Source::new(file, end - start).tensor(dtype, shape, ByteOrder::Little)
    }
}

fn code(dtype: DType) -> String {
    let bits = dtype.width() * 8;
    match dtype {
        DType::Bool => "BOOL".into(),
        _ if dtype.is_float() => format!("F{bits}"),
        _ if dtype.is_unsigned() => format!("U{bits}"),
        _ => format!("I{bits}"),
    }
}

pub fn write(named: &Named, file: &mut dyn Write) -> io::Result<()> {
    // The widest go first, so that a reader which maps the file finds every tensor aligned.
    let mut tensors: Vec<_> = named.tensors.iter().collect();
    tensors.sort_by_key(|(_, tensor)| Reverse(tensor.dtype().width()));

    let (mut header, mut start) = (Map::new(), 0);
    if !named.metadata.is_empty() {
        header.insert(METADATA.into(), named.metadata.iter().cloned().collect());
    }
    for (name, tensor) in &tensors {
        let end = start + tensor.tensor_type().bytes();
        let record = json!({ "dtype": code(tensor.dtype()), "shape": tensor.shape(), "data_offsets": [start, end] });
        header.insert(name.clone(), record);
        start = end;
    }
    let mut header = serde_json::to_vec(&header)?;
    header.resize(header.len().next_multiple_of(size_of::<u64>()), b' ');

    file.write_all(&(header.len() as u64).to_le_bytes())?;
    file.write_all(&header)?;
    tensors.iter().try_for_each(|(_, tensor)| file.write_all(&raw::to_bytes(tensor)))
}
