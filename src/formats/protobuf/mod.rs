//! Protocol buffers, decoded by a schema that the caller gives. Bulk data goes straight into tensors.

mod stream;

use std::io::Read;

use prost::DecodeError;
use prost::bytes::Buf;
use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};

use self::stream::Stream;
use super::raw::{self, ByteOrder};
use crate::error::{Error, Result};
use crate::tensor::{DType, Tensor, memory};
use crate::{bail, ensure, error};

/// Each field becomes a Ruby object, far larger than its two bytes in the file. A large model has a tenth as many.
const MOST_FIELDS: usize = 4_000_000;
const DEEPEST: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Integer,
    Float,
    Bytes,
    /// Bytes, as a vector of uint8.
    Blob,
    /// A repeated number, packed or not, as a vector of int64, float32 or float64.
    Vector(DType),
    /// A position in the schema.
    Message(usize),
}

/// For each message, the numbers and kinds of its fields. The first is the file's. Other fields are skipped.
pub type Schema = Vec<Vec<(u32, Kind)>>;

/// Values, each with its field's position in the schema.
pub type Message = Vec<(usize, Value)>;

#[derive(Debug, PartialEq)]
pub enum Value {
    Integer(i64),
    Float(f32),
    Bytes(Vec<u8>),
    Tensor(Tensor),
    Message(Message),
}

struct Decoder<'a> {
    stream: Stream<'a>,
    schema: &'a Schema,
    fields: usize,
}

pub fn read(file: &mut dyn Read, len: usize, schema: &Schema) -> Result<Message> {
    let mut decoder = Decoder { stream: Stream::new(file, len), schema, fields: 0 };
    let message = decoder.message(0, 0, 0);
    decoder.stream.check().and(message)
}

impl Decoder<'_> {
    /// Reads until `end` bytes remain.
    fn message(&mut self, which: usize, end: usize, depth: usize) -> Result<Message> {
        ensure!(depth <= DEEPEST, Limit, "its messages are nested more than {DEEPEST} deep");
        let (fields, mut message) = (&self.schema[which], Message::new());
        let mut vectors = vec![Vec::new(); fields.len()];
        while self.stream.remaining() > end {
            let (number, wire) = decode_key(&mut self.stream).map_err(damaged)?;
            let known = fields.iter().position(|field| field.0 == number);
            if let Some((position, Kind::Vector(dtype))) = known.map(|position| (position, fields[position].1)) {
                self.extend(&mut vectors[position], dtype, wire, end)?;
                continue;
            }
            self.fields += 1;
            ensure!(self.fields <= MOST_FIELDS, Limit, "it has more than {MOST_FIELDS} fields");
            match known {
                Some(position) => message.push((position, self.value(fields[position].1, wire, end, depth)?)),
                None => skip_field(wire, number, &mut self.stream, DecodeContext::default()).map_err(damaged)?,
            }
        }
        ensure!(self.stream.remaining() == end, Format, "it is damaged: a field runs past the end of its message");
        for (position, bytes) in vectors.iter().enumerate().filter(|(_, bytes)| !bytes.is_empty()) {
            let Kind::Vector(dtype) = fields[position].1 else { continue };
            message.push((position, Value::Tensor(raw::from_bytes(bytes, dtype, &[bytes.len() / dtype.width()])?)));
        }
        Ok(message)
    }

    fn value(&mut self, kind: Kind, wire: WireType, end: usize, depth: usize) -> Result<Value> {
        Ok(match (kind, wire) {
            (Kind::Integer, WireType::Varint) => Value::Integer(self.varint()? as i64),
            (Kind::Float, WireType::ThirtyTwoBit) => Value::Float(self.stream.try_get_f32_le().map_err(|_| cut())?),
            (Kind::Bytes, WireType::LengthDelimited) => {
                let (len, mut bytes) = (self.length(end)?, Vec::new());
                self.stream.fill(grow(&mut bytes, len)?);
                Value::Bytes(bytes)
            }
            (Kind::Blob, WireType::LengthDelimited) => {
                let mut blob = Tensor::for_overwrite(DType::U8, &[self.length(end)?])?;
                self.stream.fill(blob.buffer_mut()?.bytes_mut());
                Value::Tensor(blob)
            }
            (Kind::Message(which), WireType::LengthDelimited) => {
                let len = self.length(end)?;
                Value::Message(self.message(which, self.stream.remaining() - len, depth + 1)?)
            }
            _ => return Err(mistyped()),
        })
    }

    /// Appends one number, or a packed run of them, as little-endian bytes.
    fn extend(&mut self, bytes: &mut Vec<u8>, dtype: DType, wire: WireType, end: usize) -> Result<()> {
        let len = match (wire, dtype) {
            (WireType::LengthDelimited, _) => self.length(end)?,
            (WireType::Varint, DType::I64) => 1,
            (WireType::ThirtyTwoBit, DType::F32) | (WireType::SixtyFourBit, DType::F64) => dtype.width(),
            _ => return Err(mistyped()),
        };
        let after = self.stream.remaining().checked_sub(len).ok_or_else(cut)?;
        if dtype != DType::I64 {
            ensure!(len % dtype.width() == 0, Format, "it is damaged: {len} bytes are no whole number of {dtype}");
            self.stream.fill(grow(bytes, len)?);
        }
        while self.stream.remaining() > after {
            grow(bytes, size_of::<u64>())?.copy_from_slice(&self.varint()?.to_le_bytes());
        }
        Ok(())
    }

    fn varint(&mut self) -> Result<u64> {
        decode_varint(&mut self.stream).map_err(damaged)
    }

    fn length(&mut self, end: usize) -> Result<usize> {
        let (len, left) = (self.varint()?, self.stream.remaining().saturating_sub(end));
        if len > left as u64 {
            bail!(Format, "it is damaged or cut short: a field needs {len} bytes, but {left} remain");
        }
        Ok(len as usize)
    }
}

/// The elements that little-endian `bytes` stand for, with no copy if nobody else holds them.
pub fn reinterpret(bytes: Tensor, dtype: DType, shape: &[usize]) -> Result<Tensor> {
    raw::check_plain(dtype)?;
    let (needed, given) = (super::source::byte_count(dtype, shape)?, bytes.tensor_type().bytes());
    ensure!(needed == given as u64, Format, "{dtype} of shape {shape:?} takes {needed} bytes, not {given}");
    let mut buffer = bytes.into_buffer().reinterpreted(dtype)?;
    raw::settle(buffer.bytes_mut(), dtype, ByteOrder::Little);
    Tensor::new(shape, buffer)
}

/// Room for `more` bytes at the end.
fn grow(bytes: &mut Vec<u8>, more: usize) -> Result<&mut [u8]> {
    let (start, len) = (bytes.len(), memory::check(bytes.len() + more, 1)?);
    bytes.try_reserve(more).map_err(|_| error!(Limit, "could not allocate {len} bytes"))?;
    bytes.resize(len, 0);
    Ok(&mut bytes[start..])
}

fn damaged(cause: DecodeError) -> Error {
    error!(Format, "it is damaged or cut short: {cause}")
}

fn cut() -> Error {
    error!(Format, "the file is cut short")
}

fn mistyped() -> Error {
    error!(Format, "it is damaged: a field has the wrong wire type")
}
