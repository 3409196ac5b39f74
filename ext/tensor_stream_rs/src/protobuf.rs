//! Protocol buffers, as Hashes whose bulk data are tensors.

use std::path::PathBuf;

use magnus::{Error, RArray, RHash, RModule, Ruby, StaticSymbol, Symbol, Value, function, prelude::*};
use tensor_stream_core::error;
use tensor_stream_core::formats::protobuf::{self, Kind, Message, Schema};
use tensor_stream_core::tensor::DType;

use crate::background;
use crate::convert::from_ruby;
use crate::errors::{Outcome, boundary};
use crate::files::read;
use crate::tensor_class::{Accounting, RubyTensor, element_type, wrap_with};

/// For each field of each message, its key in the Hash, and whether its values are collected in an Array.
type Keys = Vec<Vec<(StaticSymbol, bool)>>;

/// Ruby gives each field as `[number, key, kind, repeated]`, where a kind is a Symbol or a message's position.
fn schema(messages: RArray) -> Outcome<(Schema, Keys)> {
    let field = |field: Value| -> Outcome<_> {
        let (number, key, kind, is_repeated) = <(u32, Symbol, Value, bool)>::try_convert(field)?;
        let kind = match Symbol::from_value(kind).map(Symbol::name).transpose()?.as_deref() {
            None => Kind::Message(usize::try_convert(kind)?),
            Some("integer") => Kind::Integer,
            Some("float") => Kind::Float,
            Some("string") => Kind::Bytes,
            Some("blob") => Kind::Blob,
            Some("integers") => Kind::Vector(DType::I64),
            Some("floats") => Kind::Vector(DType::F32),
            Some("doubles") => Kind::Vector(DType::F64),
            Some(other) => return Err(error!(Value, "unknown kind of field {other}").into()),
        };
        Ok(((number, kind), (key.to_static(), is_repeated)))
    };
    let message =
        |fields| -> Outcome<(Vec<_>, Vec<_>)> { RArray::try_convert(fields)?.into_iter().map(field).collect() };
    messages.into_iter().map(message).collect()
}

fn to_hash(
    ruby: &Ruby,
    message: Message,
    which: usize,
    schema: &(Schema, Keys),
    accounting: Accounting,
) -> Outcome<RHash> {
    ruby.thread_check_ints()?;
    let hash = ruby.hash_new();
    for (position, value) in message {
        let value = match (value, schema.0[which][position].1) {
            (protobuf::Value::Integer(integer), _) => ruby.into_value(integer),
            (protobuf::Value::Float(float), _) => ruby.into_value(f64::from(float)),
            (protobuf::Value::Bytes(bytes), _) => ruby.enc_str_new(bytes, ruby.utf8_encoding()).as_value(),
            (protobuf::Value::Tensor(tensor), _) => wrap_with(ruby, tensor, accounting),
            (protobuf::Value::Message(inner), Kind::Message(which)) => {
                to_hash(ruby, inner, which, schema, accounting)?.as_value()
            }
            (protobuf::Value::Message(_), _) => unreachable!("a message is read for a field of that kind"),
        };
        match schema.1[which][position] {
            (key, false) => hash.aset(key, value)?,
            (key, true) => match hash.lookup::<_, Option<RArray>>(key)? {
                Some(values) => values.push(value)?,
                None => hash.aset(key, ruby.ary_new_from_values(&[value]))?,
            },
        }
    }
    Ok(hash)
}

fn read_file(ruby: &Ruby, path: PathBuf, len: usize, messages: RArray) -> Result<RHash, Error> {
    boundary(ruby, || {
        let schema = schema(messages)?;
        let fields = schema.0.clone();
        let message = read(ruby, &path, move |mut file| protobuf::read(&mut file, len, &fields))??;
        to_hash(ruby, message, 0, &schema, Accounting::for_weights(len))
    })
}

fn read_bytes(ruby: &Ruby, bytes: Value, messages: RArray) -> Result<RHash, Error> {
    boundary(ruby, || {
        let (schema, bytes) = (schema(messages)?, from_ruby(ruby, bytes, None)?.into_buffer());
        let fields = schema.0.clone();
        let decode = move |_| protobuf::read(&mut bytes.bytes(), bytes.bytes().len(), &fields);
        to_hash(ruby, background::stoppable(ruby, decode)??, 0, &schema, Accounting::Reported)
    })
}

/// Empties `bytes`, so that its memory can be the result's.
fn reinterpret(ruby: &Ruby, bytes: &RubyTensor, dtype: Symbol, shape: Vec<usize>) -> Result<Value, Error> {
    boundary(ruby, || {
        let accounting = bytes.accounting();
        let tensor = protobuf::reinterpret(bytes.take()?, element_type(dtype)?, &shape)?;
        Ok(wrap_with(ruby, tensor, accounting))
    })
}

pub fn define(native: RModule) -> Result<(), Error> {
    native.define_singleton_method("read_protobuf", function!(read_file, 3))?;
    native.define_singleton_method("decode_protobuf", function!(read_bytes, 2))?;
    native.define_singleton_method("reinterpret", function!(reinterpret, 3))
}
