//! Plain Ruby data as YAML that Psych reads back exactly.

use std::io::Write;

use magnus::r_hash::ForEach;
use magnus::value::{Qfalse, Qtrue};
use magnus::{Error, Float, Integer, RArray, RHash, RModule, RString, Ruby, Symbol, Value, function, prelude::*};
use tensor_stream_core::error;
use tensor_stream_core::formats::yaml_list;
use tensor_stream_core::tensor::{DType, Text};

use crate::c_api::with_bytes;
use crate::convert::{from_ruby, to_ruby};
use crate::errors::{Outcome, boundary};

/// The deepest nesting to write. The YAML reader accepts a little more.
const DEEPEST: usize = 90;

struct Writer<'a> {
    ruby: &'a Ruby,
    text: Vec<u8>,
}

/// A line for each entry, after a line break and `indent` spaces.
fn yaml_entries(ruby: &Ruby, entries: RHash, indent: usize) -> Result<RString, Error> {
    written(ruby, |writer| {
        writer.each_pair(entries, |writer, key, value| {
            writer.put("\n");
            writer.text.extend(std::iter::repeat_n(b' ', indent));
            writer.block(key)?;
            writer.put(": ");
            writer.block(value)
        })
    })
}

fn yaml_flow(ruby: &Ruby, value: Value) -> Result<RString, Error> {
    written(ruby, |writer| writer.flow(value, 0))
}

fn written(ruby: &Ruby, write: impl FnOnce(&mut Writer) -> Outcome<()>) -> Result<RString, Error> {
    boundary(ruby, || {
        let mut writer = Writer { ruby, text: Vec::with_capacity(256) };
        write(&mut writer)?;
        Ok(ruby.str_from_slice(&writer.text))
    })
}

impl Writer<'_> {
    fn put(&mut self, text: &str) {
        self.text.extend(text.as_bytes());
    }

    fn each_pair(&mut self, hash: RHash, mut write: impl FnMut(&mut Self, Value, Value) -> Outcome<()>) -> Outcome<()> {
        let mut outcome = Ok(());
        hash.foreach(|key, value| {
            outcome = write(self, key, value);
            Ok(if outcome.is_ok() { ForEach::Continue } else { ForEach::Stop })
        })?;
        outcome
    }

    /// Outside brackets, a symbol that is one word needs no tag.
    fn block(&mut self, value: Value) -> Outcome<()> {
        let name = Symbol::from_value(value).and_then(|symbol| symbol.name().ok()).unwrap_or_default();
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            return self.flow(value, 0);
        }
        self.put(":");
        self.put(&name);
        Ok(())
    }

    fn flow(&mut self, value: Value, depth: usize) -> Outcome<()> {
        if depth > DEEPEST {
            return Err(error!(Value, "cannot save a value that is nested more than {DEEPEST} deep").into());
        }
        if let Some(float) = Float::from_value(value) {
            yaml_list::write_float(float.to_f64(), &mut self.text);
        } else if let Some(string) = RString::from_value(value) {
            self.string(string)?;
        } else if let Some(Ok(integer)) = Integer::from_value(value).map(Integer::to_i64) {
            write!(self.text, "{integer}").expect("a Vec takes all that it is given");
        } else if let Some(array) = RArray::from_value(value) {
            self.put("[");
            for (position, item) in array.into_iter().enumerate() {
                self.put(if position == 0 { "" } else { ", " });
                self.flow(item, depth + 1)?;
            }
            self.put("]");
        } else if let Some(hash) = RHash::from_value(value) {
            self.mapping(hash, depth)?;
        } else if Symbol::from_value(value).is_some() {
            self.put("!ruby/symbol ");
            self.string(value.to_r_string()?)?;
        } else if value.is_nil() {
            self.put("null");
        } else if Integer::from_value(value).is_some()
            || Qtrue::from_value(value).is_some()
            || Qfalse::from_value(value).is_some()
        {
            self.put(&value.to_string());
        } else {
            let tensor = from_ruby(self.ruby, value, None)?;
            match tensor.dtype() {
                DType::Text => self.flow(to_ruby(self.ruby, &tensor)?, depth)?,
                _ => self.text.extend(yaml_list::text(&tensor)?),
            }
        }
        Ok(())
    }

    fn mapping(&mut self, hash: RHash, depth: usize) -> Outcome<()> {
        let mut separator = "";
        self.put("{");
        self.each_pair(hash, |writer, key, item| {
            writer.put(std::mem::replace(&mut separator, ", "));
            writer.flow(key, depth + 1)?;
            writer.put(": ");
            writer.flow(item, depth + 1)
        })?;
        self.put("}");
        Ok(())
    }

    fn string(&mut self, string: RString) -> Outcome<()> {
        let is_bare = |byte: &u8| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\');
        let text = &mut self.text;
        if with_bytes(string, |bytes, _| bytes.iter().all(is_bare).then(|| text.extend([b"\"", bytes, b"\""].concat())))
            .is_some()
        {
            return Ok(());
        }
        // What is not text in its own encoding is kept as bytes.
        let is_binary = with_bytes(string, |bytes, encoding| encoding == Text::BINARY && !bytes.is_ascii());
        let Some(text) = string.to_string().ok().filter(|_| !is_binary) else {
            let base64: String = self.ruby.ary_new_from_values(&[string]).funcall("pack", ("m0",))?;
            self.put(&format!("!binary \"{base64}\""));
            return Ok(());
        };
        self.put("\"");
        for character in text.chars() {
            match u8::try_from(character).ok().filter(is_bare) {
                Some(byte) => self.text.push(byte),
                None => self.put(&format!("\\U{:08x}", u32::from(character))),
            }
        }
        self.put("\"");
        Ok(())
    }
}

pub fn define(native: RModule) -> Result<(), Error> {
    native.define_singleton_method("yaml_entries", function!(yaml_entries, 2))?;
    native.define_singleton_method("yaml_flow", function!(yaml_flow, 1))
}
