//! Scalars and nested Arrays, read straight into a tensor's buffer.

use magnus::rb_sys::AsRawValue;
use magnus::{Float, RArray, Ruby, Value, prelude::*};
use tensor_stream_core::error::Error;
use tensor_stream_core::tensor::shape::{self, MAX_RANK};
use tensor_stream_core::tensor::{Buffer, DType, Element, Shape, Tensor, memory};
use tensor_stream_core::{error, with_number};

use super::elements::{FromRuby, Numbers, Reading, Texts, guess_type};
use super::pace::{Pace, STRETCH};
use crate::c_api::with_items;
use crate::errors::{Failure, Outcome};
use crate::tensor_class;

/// Converts a scalar or a nested Array to `dtype`, or with `None` to boolean, string, int64, uint64 or float64,
/// as its values need. Integers that `dtype` cannot hold come as int64 or uint64, for the caller to keep or refuse.
/// A `TensorStreamRs::Tensor` or a Numo array keeps its own type, and the first is not copied.
pub fn from_ruby(ruby: &Ruby, value: Value, dtype: Option<DType>) -> Outcome<Tensor> {
    if let Some(tensor) = tensor_class::try_unwrap(ruby, value)? {
        return Ok(tensor);
    }
    let (shape, first_type) = measure(ruby, value)?;
    let (mut trying, guessed) = (dtype.unwrap_or(first_type), dtype.is_none());
    let reader = Reader { ruby, shape: &shape, guessed, pace: Pace::default() };
    let mut tried = Vec::new();
    loop {
        let mut buffer = Buffer::for_overwrite(trying, shape::len(&shape))?;
        let filled = with_number!(trying, T => reader.fill::<Numbers<T>>(value, 0, buffer.slice_mut()),
            else reader.fill::<Texts>(value, 0, buffer.slice_mut()));
        match filled.map_err(|stop| *stop) {
            Ok(()) => return Ok(Tensor::new(&shape, buffer)?),
            Err(Stop::Needs(wider)) if tried.contains(&wider) => {
                return Err(error!(Value, "its integers need more than 64 bits").into());
            }
            Err(Stop::Needs(wider)) => tried.push(std::mem::replace(&mut trying, wider)),
            Err(Stop::Failed(failure)) => return Err(failure),
            Err(Stop::Unexpected { expected, found, path }) => return Err(unexpected(&expected, &found, &path).into()),
        }
    }
}

/// The shape that the first element at each depth implies, and the type that the innermost one suggests.
fn measure(ruby: &Ruby, mut value: Value) -> Outcome<(Shape, DType)> {
    let mut shape = Shape::new();
    let mut outer = value;
    let dtype = loop {
        let Some(array) = RArray::from_value(value) else {
            let row = if shape.is_empty() { None } else { tensor_class::try_unwrap(ruby, value)? };
            shape.extend(row.iter().flat_map(|row| row.shape().iter().copied()));
            break row.map_or_else(|| guess_type(value), |row| widest(row.dtype()));
        };
        if !shape.is_empty() && value.as_raw() == outer.as_raw() {
            return Err(error!(Value, "an Array contains itself").into());
        }
        if shape.len() == MAX_RANK {
            return Err(error!(Limit, "Arrays are nested deeper than the limit of {MAX_RANK}").into());
        }
        shape.push(array.len());
        // Remembering the Array at depths 1, 2, 4, 8 and 16 finds a cycle without a list of Ruby objects.
        if shape.len().is_power_of_two() {
            outer = value;
        }
        if array.is_empty() {
            break DType::F64;
        }
        value = array.entry(0)?;
    };
    if shape::checked_len(&shape)? == 0 {
        // Arrays that are shared can describe more empty rows than could ever be visited, so count those too.
        memory::check(shape.iter().take_while(|&&size| size > 0).product(), size_of::<RArray>())?;
    }
    Ok((shape, dtype))
}

fn widest(dtype: DType) -> DType {
    match dtype {
        DType::Bool | DType::Text | DType::U64 => dtype,
        _ if dtype.is_float() => DType::F64,
        _ => DType::I64,
    }
}

enum Stop {
    /// The conversion must start again, with this wider type.
    Needs(DType),
    /// `path` runs from the innermost index outwards.
    Unexpected {
        expected: String,
        found: String,
        path: Vec<usize>,
    },
    Failed(Failure),
}

type Progress = Result<(), Box<Stop>>;

impl Stop {
    fn unexpected(expected: impl Into<String>, found: impl Into<String>) -> Box<Self> {
        Box::new(Self::Unexpected { expected: expected.into(), found: found.into(), path: Vec::new() })
    }

    fn failed(failure: impl Into<Failure>) -> Box<Self> {
        Box::new(Self::Failed(failure.into()))
    }

    fn at(mut self: Box<Self>, index: usize) -> Box<Self> {
        if let Self::Unexpected { path, .. } = &mut *self {
            path.push(index);
        }
        self
    }
}

struct Reader<'a> {
    ruby: &'a Ruby,
    shape: &'a [usize],
    guessed: bool,
    pace: Pace,
}

impl Reader<'_> {
    fn fill<T: FromRuby>(&self, value: Value, depth: usize, out: &mut [T::Element]) -> Progress {
        let Some(&len) = self.shape.get(depth) else { return self.fill_element::<T>(value, &mut out[0]) };
        let Some(array) = RArray::from_value(value) else {
            out.clone_from_slice(self.native_row(value, depth, T::Element::DTYPE)?.slice());
            return Ok(());
        };
        let (innermost, step) = (depth + 1 == self.shape.len(), out.len().checked_div(len).unwrap_or(0));
        let mut done = 0;
        loop {
            // Ruby code may have run, and changed the Array.
            if array.len() != len {
                return Err(Stop::unexpected(format!("an Array of {len}"), describe(value)));
            }
            let (stretch, guessed) = (done..if innermost { len.min(done + STRETCH) } else { done }, self.guessed);
            let (quick, next) = with_items(array, |items| {
                let quick = fill_quickly::<T>(&items[stretch], &mut out[done * step..], guessed);
                (quick, items.get(done + quick).copied())
            });
            done += quick;
            self.pace.count(self.ruby, quick).map_err(Stop::failed)?;
            let Some(item) = next else { return Ok(()) };
            self.fill::<T>(item, depth + 1, &mut out[done * step..][..step]).map_err(|stop| stop.at(done))?;
            done += 1;
        }
    }

    fn fill_element<T: FromRuby>(&self, value: Value, slot: &mut T::Element) -> Progress {
        let quick = T::quickly(value, self.guessed).map(Reading::Element);
        match quick.map_or_else(|| T::slowly(self.ruby, value, self.guessed), Ok).map_err(Stop::failed)? {
            Reading::Element(element) => *slot = element,
            Reading::Needs(wider) => return Err(Box::new(Stop::Needs(wider))),
            Reading::Unfit => match tensor_class::try_unwrap(self.ruby, value).map_err(Stop::failed)? {
                Some(_) => slot.clone_from(&self.native_row(value, self.shape.len(), T::Element::DTYPE)?.slice()[0]),
                None => return Err(Stop::unexpected(T::EXPECTED, describe(value))),
            },
        }
        Ok(())
    }

    /// A `TensorStreamRs::Tensor` or a Numo array that stands where a nested Array could.
    fn native_row(&self, value: Value, depth: usize, dtype: DType) -> Result<Tensor, Box<Stop>> {
        let shape = &self.shape[depth..];
        let Some(row) = tensor_class::try_unwrap(self.ruby, value).map_err(Stop::failed)? else {
            return Err(Stop::unexpected(format!("an Array of {}", shape[0]), describe(value)));
        };
        if row.shape() != shape {
            return Err(Stop::unexpected(format!("shape {shape:?}"), row.tensor_type().to_string()));
        }
        if self.guessed && widest(row.dtype()) != dtype && !matches!(dtype, DType::F64 | DType::Text) {
            return Err(Box::new(Stop::Needs(DType::F64)));
        }
        let row = row.cast_or_widen(dtype).map_err(Stop::failed)?;
        if row.dtype() == dtype { Ok(row) } else { Err(Box::new(Stop::Needs(row.dtype()))) }
    }
}

/// The fast path. Converts items up to the first that needs a call to Ruby, and returns their number.
#[inline]
fn fill_quickly<T: FromRuby>(items: &[Value], out: &mut [T::Element], guessed: bool) -> usize {
    for (done, (slot, &item)) in out.iter_mut().zip(items).enumerate() {
        let Some(element) = T::quickly(item, guessed) else { return done };
        *slot = element;
    }
    items.len()
}

fn describe(value: Value) -> String {
    match RArray::from_value(value) {
        Some(array) => format!("an Array of {}", array.len()),
        None if value.is_nil() || Float::from_value(value).is_some() => value.inspect(),
        None => format!("a value of class {}", value.class().inspect()),
    }
}

fn unexpected(expected: &str, found: &str, path: &[usize]) -> Error {
    let place: String = path.iter().rev().map(|index| format!("[{index}]")).collect();
    error!(Value, "expected {expected}{}{place}, but found {found}", if path.is_empty() { "" } else { " at " })
}
