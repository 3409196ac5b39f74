//! The tensors that a pickle of PyTorch's describes, and the allow-list of what it may name.

use super::pickle::{Id, Object, Pickle};
use crate::error::{Error, Result};
use crate::formats::Selection;
use crate::tensor::{DType, Shape};
use crate::{bail, ensure, error};

const DEEPEST: usize = 32;
/// Containers that are shared could otherwise be walked an exponential number of times.
const MOST_NAME_BYTES: usize = 1 << 26;

const FUNCTIONS: [&str; 9] = [
    "collections.OrderedDict",
    "torch.Size",
    "torch.device",
    "torch.storage.UntypedStorage",
    "torch._utils._rebuild_parameter",
    "torch._utils._rebuild_parameter_with_state",
    "torch._utils._rebuild_tensor",
    "torch._utils._rebuild_tensor_v2",
    "torch._utils._rebuild_tensor_v3",
];

/// How elements are stored. bfloat16 is read as uint16.
#[derive(Clone, Copy, PartialEq)]
pub struct Stored {
    pub dtype: DType,
    pub is_bfloat16: bool,
}

/// A tensor, as a view of the storage that `key` names.
pub struct Record<'a> {
    pub name: String,
    pub key: &'a str,
    pub stored: Stored,
    pub offset: usize,
    pub shape: Shape,
    pub strides: Shape,
}

pub fn check_global(name: &str) -> Result<()> {
    ensure!(
        FUNCTIONS.contains(&name) || stored(name).is_some() || is_unsupported_type(name),
        Format,
        "it names {name:?}, but only tensors of real numbers in dicts and lists are read; save a model's state_dict()"
    );
    Ok(())
}

fn is_unsupported_type(name: &str) -> bool {
    ["torch.float8_", "torch.float4_", "torch.complex", "torch.Complex"].iter().any(|start| name.starts_with(start))
}

/// From a class of storage, or a dtype.
fn stored(name: &str) -> Option<Stored> {
    let name = name.strip_prefix("torch.")?;
    let is_bfloat16 = matches!(name, "BFloat16Storage" | "bfloat16");
    let dtype = match name {
        _ if is_bfloat16 => DType::U16,
        "BoolStorage" | "bool" => DType::Bool,
        "ByteStorage" => DType::U8,
        "CharStorage" => DType::I8,
        "ShortStorage" => DType::I16,
        "IntStorage" => DType::I32,
        "LongStorage" => DType::I64,
        "HalfStorage" => DType::F16,
        "FloatStorage" => DType::F32,
        "DoubleStorage" => DType::F64,
        _ => DType::ALL.into_iter().find(|&dtype| dtype != DType::Text && dtype.name() == name)?,
    };
    Some(Stored { dtype, is_bfloat16 })
}

impl Pickle {
    /// The selected tensors, in order. One in nested containers is named by its path, with dots between.
    pub fn records(&self, selection: &Selection) -> Result<Vec<Record<'_>>> {
        ensure!(self.items(self.root).is_some(), Format, "it holds no dict or list of tensors");
        let (mut records, mut pending, mut name_bytes) = (Vec::new(), vec![(String::new(), self.root, 0)], 0);
        while let Some((name, id, depth)) = pending.pop() {
            ensure!(depth <= DEEPEST, Limit, "its containers are nested more than {DEEPEST} deep");
            let Some(items) = self.items(id) else {
                if selection.includes(&name) {
                    records.extend(self.record(id, &name).map_err(|cause| cause.with_note(format!("in {name}")))?);
                }
                continue;
            };
            for (key, item) in items.into_iter().rev() {
                let path = if depth == 0 { key } else { format!("{name}.{key}") };
                name_bytes += path.len() + size_of::<Record>();
                ensure!(name_bytes <= MOST_NAME_BYTES, Limit, "it has too many entries");
                pending.push((path, item, depth + 1));
            }
        }
        Ok(records)
    }

    /// The keys and values of a container.
    fn items(&self, id: Id) -> Option<Vec<(String, Id)>> {
        let pairs = match &self.objects[id] {
            Object::Sequence(items) => {
                return Some((0..).zip(items).map(|(i, &item)| (format!("{i}"), item)).collect());
            }
            Object::Dict(items) => items,
            Object::Call { function, items, .. } if self.global(*function) == Some("collections.OrderedDict") => items,
            _ => return None,
        };
        let key = |id: Id| match &self.objects[id] {
            Object::Text(text) => format!("{text:.1000}"),
            Object::Integer(number) => number.to_string(),
            _ => "?".into(),
        };
        Some(pairs.chunks_exact(2).map(|pair| (key(pair[0]), pair[1])).collect())
    }

    /// `None` for what is not a tensor, such as an epoch's number.
    fn record(&self, mut id: Id, name: &str) -> Result<Option<Record<'_>>> {
        if let Some(("_rebuild_parameter" | "_rebuild_parameter_with_state", [tensor, ..])) = self.rebuilding(id) {
            id = *tensor;
        }
        let Some((function, arguments)) = self.rebuilding(id) else { return Ok(None) };
        let [storage, offset, shape, strides, ref rest @ ..] = *arguments else { return Err(damaged()) };
        let Object::Persistent(storage) = self.objects[storage] else { return Err(damaged()) };
        let [_, class, key, ..] = *self.sequence(storage)? else { return Err(damaged()) };
        let (element, flags) = match function {
            "_rebuild_tensor_v3" => (*rest.get(2).ok_or_else(damaged)?, rest.get(3)),
            _ => (class, rest.get(2)),
        };
        if flags.and_then(|&flags| self.items(flags)).is_some_and(|flags| !flags.is_empty()) {
            bail!(Format, "a lazily negated view is not supported; save its resolve_neg()");
        }
        let element = self.global(element).ok_or_else(damaged)?;
        ensure!(!is_unsupported_type(element), UnsupportedType, "the type {element:.40} is not supported");
        let sizes = |id| self.sequence(id)?.iter().map(|&size| self.size(size)).collect::<Result<Shape>>();
        Ok(Some(Record {
            name: name.into(),
            key: self.text(key)?,
            stored: stored(element).ok_or_else(damaged)?,
            offset: self.size(offset)?,
            shape: sizes(shape)?,
            strides: sizes(strides)?,
        }))
    }

    /// The name and the arguments of a call to one of PyTorch's functions that make tensors.
    fn rebuilding(&self, id: Id) -> Option<(&str, &[Id])> {
        let Object::Call { function, arguments, .. } = self.objects[id] else { return None };
        Some((self.global(function)?.strip_prefix("torch._utils.")?, self.sequence(arguments).unwrap_or_default()))
    }

    fn global(&self, id: Id) -> Option<&str> {
        if let Object::Global(name) = &self.objects[id] { Some(name) } else { None }
    }

    fn size(&self, id: Id) -> Result<usize> {
        if let Object::Integer(size) = self.objects[id] {
            size.try_into().map_err(|_| damaged())
        } else {
            Err(damaged())
        }
    }

    pub fn text(&self, id: Id) -> Result<&str> {
        if let Object::Text(text) = &self.objects[id] { Ok(text) } else { Err(damaged()) }
    }

    pub fn sequence(&self, id: Id) -> Result<&[Id]> {
        if let Object::Sequence(items) = &self.objects[id] { Ok(items) } else { Err(damaged()) }
    }
}

fn damaged() -> Error {
    error!(Format, "a tensor's record is damaged")
}
