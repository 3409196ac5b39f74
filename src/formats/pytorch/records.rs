//! The tensors that a pickle of PyTorch's describes.

use super::globals::{self, Stored};
use super::pickle::{Id, Object, Pickle, damaged};
use super::sparse::Layout;
use crate::bail;
use crate::error::Result;
use crate::tensor::Shape;

/// A parameter may wrap a tensor with attributes, which may wrap one of another device.
const MOST_WRAPPERS: usize = 4;
const MOST_AXES: usize = 64;

/// A dense tensor, as a view of the storage that `key` names.
pub struct Strided<'a> {
    pub key: &'a str,
    pub stored: Stored,
    pub offset: usize,
    pub shape: Shape,
    pub strides: Shape,
    pub is_negated: bool,
}

pub enum Numbers<'a> {
    Listed(Vec<f64>),
    Stored(Strided<'a>),
}

/// What a record's values stand for.
pub enum Encoding<'a> {
    Plain,
    /// With no axis, there is one scale and one zero point.
    Quantized {
        scales: Numbers<'a>,
        zero_points: Numbers<'a>,
        axis: Option<usize>,
    },
    Sparse {
        layout: Layout,
        indices: Vec<Strided<'a>>,
        shape: Shape,
    },
}

pub struct Record<'a> {
    pub values: Strided<'a>,
    pub encoding: Encoding<'a>,
}

impl<'a> Record<'a> {
    /// Every view that it is made from.
    pub fn views(&self) -> Vec<&Strided<'a>> {
        let mut views = vec![&self.values];
        match &self.encoding {
            Encoding::Plain => {}
            Encoding::Quantized { scales, zero_points, .. } => {
                for numbers in [scales, zero_points] {
                    if let Numbers::Stored(view) = numbers {
                        views.push(view);
                    }
                }
            }
            Encoding::Sparse { indices, .. } => views.extend(indices),
        }
        views
    }
}

impl Pickle {
    /// `None` for what is not a tensor, such as a device, and for a meta tensor, which has no values.
    pub fn record(&self, id: Id) -> Result<Option<Record<'_>>> {
        let Some((function, arguments)) = self.unwrapped_call(id)? else { return Ok(None) };
        let (values, encoding) = match (function, arguments) {
            ("torch._utils._rebuild_sparse_tensor", &[layout, parts]) => return self.sparse(layout, parts).map(Some),
            ("torch._utils._rebuild_qtensor", &[_, _, _, _, scheme, ..]) => {
                (self.strided(function, arguments)?, self.quantization(scheme)?)
            }
            ("torch._utils._rebuild_meta_tensor_no_storage", _) => return Ok(None),
            _ if function.starts_with("torch._utils.") || globals::is_tensor_class(function) => {
                (self.strided(function, arguments)?, Encoding::Plain)
            }
            _ => return Ok(None),
        };
        Ok(Some(Record { values, encoding }))
    }

    /// The key and the class of each storage that it names.
    pub fn storages(&self) -> Result<Vec<(&str, &str)>> {
        let references = (0..self.objects.len()).filter(|&id| matches!(self.objects[id], Object::Persistent(_)));
        references.map(|id| self.storage(id).map(|(key, class, _)| (key, class))).collect()
    }

    /// The call that makes a tensor's elements, beneath those that only add a class, attributes or a device.
    fn unwrapped_call(&self, id: Id) -> Result<Option<(&str, &[Id])>> {
        let mut call = self.restoring_call(id);
        for _ in 0..=MOST_WRAPPERS {
            let inner = match call {
                Some(("torch._tensor._rebuild_from_type_v2", &[function, _, arguments, ..])) => {
                    self.global(function).zip(self.sequence(arguments).ok())
                }
                Some((
                    "torch._utils._rebuild_parameter"
                    | "torch._utils._rebuild_parameter_with_state"
                    | "torch._utils._rebuild_device_tensor_from_cpu_tensor"
                    | "torch.nn.parameter.Parameter",
                    &[tensor, ..],
                )) => self.restoring_call(tensor),
                _ => return Ok(call),
            };
            call = Some(inner.ok_or_else(damaged)?);
        }
        Err(damaged())
    }

    /// Early versions make an empty tensor or parameter, and give the arguments as its state.
    fn restoring_call(&self, id: Id) -> Option<(&str, &[Id])> {
        let (function, arguments) = self.call(id)?;
        match self.objects[id] {
            Object::Call { state: Some(state), .. } if arguments.is_empty() => {
                Some((function, self.sequence(state).unwrap_or_default()))
            }
            _ => Some((function, arguments)),
        }
    }

    fn strided(&self, function: &str, arguments: &[Id]) -> Result<Strided<'_>> {
        let [storage, offset, shape, strides, ref rest @ ..] = *arguments else {
            bail!(UnsupportedType, "a {function} that is no view of a storage is not supported");
        };
        let (key, class, start) = self.storage(storage)?;
        let (element, flags) = match function {
            "torch._utils._rebuild_tensor_v2" => (Some(class), rest.get(2)),
            "torch._utils._rebuild_tensor_v3" => (rest.get(2).and_then(|&dtype| self.global(dtype)), rest.get(3)),
            _ => (Some(class), None),
        };
        Ok(Strided {
            key,
            stored: globals::stored(element.ok_or_else(damaged)?)?,
            offset: self.size(offset)?.saturating_add(start),
            shape: self.shape(shape)?,
            strides: self.shape(strides)?,
            is_negated: flags.is_some_and(|&flags| self.has_flag(flags, "neg")),
        })
    }

    fn has_flag(&self, flags: Id, name: &str) -> bool {
        let Object::Dict(items) = &self.objects[flags] else { return false };
        items.iter().step_by(2).take(2).any(|&key| self.text(key).is_ok_and(|own| own == name))
    }

    /// Its key, its class, and where it starts: before PyTorch 0.4, a storage could be a part of another.
    fn storage(&self, id: Id) -> Result<(&str, &str, usize)> {
        let Object::Persistent(reference) = self.objects[id] else { return Err(damaged()) };
        let [_, class, key, ref rest @ ..] = *self.sequence(reference)? else { return Err(damaged()) };
        let start = match rest.get(2).map(|&part| self.sequence(part)) {
            Some(Ok(&[_, start, _])) => self.size(start)?,
            _ => 0,
        };
        Ok((self.text(key)?, self.global(class).ok_or_else(damaged)?, start))
    }

    fn shape(&self, id: Id) -> Result<Shape> {
        let id = if let Some(("torch.Size", &[sizes])) = self.call(id) { sizes } else { id };
        let sizes = self.sequence(id)?;
        if sizes.len() > MOST_AXES {
            return Err(damaged());
        }
        sizes.iter().map(|&size| self.size(size)).collect()
    }

    /// A part of a sparse or a quantized tensor.
    fn part(&self, id: Id) -> Result<Strided<'_>> {
        let (function, arguments) = self.unwrapped_call(id)?.ok_or_else(damaged)?;
        self.strided(function, arguments)
    }

    fn quantization(&self, scheme: Id) -> Result<Encoding<'_>> {
        let [_, scales, zero_points, ref axis @ ..] = *self.sequence(scheme)? else { return Err(damaged()) };
        Ok(Encoding::Quantized {
            scales: self.numbers(scales)?,
            zero_points: self.numbers(zero_points)?,
            axis: axis.first().map(|&axis| self.size(axis)).transpose()?,
        })
    }

    fn numbers(&self, id: Id) -> Result<Numbers<'_>> {
        Ok(match &self.objects[id] {
            Object::Call { .. } => Numbers::Stored(self.part(id)?),
            Object::Sequence(items) => {
                Numbers::Listed(items.iter().map(|&item| self.number(item)).collect::<Result<_>>()?)
            }
            _ => Numbers::Listed(vec![self.number(id)?]),
        })
    }

    fn sparse(&self, layout: Id, parts: Id) -> Result<Record<'_>> {
        let Some((_, &[name])) = self.call(layout) else { return Err(damaged()) };
        let layout = Layout::named(self.text(name)?)?;
        let (indices, rest) = self.sequence(parts)?.split_at_checked(layout.index_count()).ok_or_else(damaged)?;
        let [values, shape, ..] = *rest else { return Err(damaged()) };
        let indices = indices.iter().map(|&index| self.part(index)).collect::<Result<_>>()?;
        let encoding = Encoding::Sparse { layout, indices, shape: self.shape(shape)? };
        Ok(Record { values: self.part(values)?, encoding })
    }
}
