//! Python's pickle, read as data. A call or a class is recorded by its name, and nothing is ever run.
//!
//! The crates for this format drop persistent ids, which are how PyTorch names a tensor's storage.

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::formats::source::Source;
use crate::{bail, ensure, error};

/// A position in [`Pickle::objects`]. Objects may be shared, and may contain themselves.
pub type Id = usize;

/// Far more than the tensors of any model need.
const MOST_OPCODES: usize = 1 << 23;
const LONGEST_TEXT: u64 = 1 << 26;

#[derive(Debug)]
pub enum Object {
    /// `None`, or an integer beyond 64 bits.
    Other,
    Integer(i64),
    Float(f64),
    Text(String),
    /// A tuple, a list or a set.
    Sequence(Vec<Id>),
    /// Keys and values in turn.
    Dict(Vec<Id>),
    Global(String),
    /// `items` are what was set on the result, as in a `Dict`, and `state` is what it was then restored from.
    Call {
        function: Id,
        arguments: Id,
        items: Vec<Id>,
        state: Option<Id>,
    },
    Persistent(Id),
}

pub struct Pickle {
    pub objects: Vec<Object>,
    pub root: Id,
}

impl Pickle {
    pub fn global(&self, id: Id) -> Option<&str> {
        if let Object::Global(name) = &self.objects[id] { Some(name) } else { None }
    }

    /// The function's name and the arguments, if the object is a call.
    pub fn call(&self, id: Id) -> Option<(&str, &[Id])> {
        let Object::Call { function, arguments, .. } = self.objects[id] else { return None };
        Some((self.global(function)?, self.sequence(arguments).unwrap_or_default()))
    }

    pub fn size(&self, id: Id) -> Result<usize> {
        let Object::Integer(size) = self.objects[id] else { return Err(damaged()) };
        size.try_into().map_err(|_| damaged())
    }

    pub fn number(&self, id: Id) -> Result<f64> {
        match self.objects[id] {
            Object::Integer(number) => Ok(number as f64),
            Object::Float(number) => Ok(number),
            _ => Err(damaged()),
        }
    }

    pub fn text(&self, id: Id) -> Result<&str> {
        if let Object::Text(text) = &self.objects[id] { Ok(text) } else { Err(damaged()) }
    }

    pub fn sequence(&self, id: Id) -> Result<&[Id]> {
        if let Object::Sequence(items) = &self.objects[id] { Ok(items) } else { Err(damaged()) }
    }
}

#[derive(Default)]
struct Machine {
    objects: Vec<Object>,
    stack: Vec<Id>,
    marks: Vec<usize>,
    memo: FxHashMap<u64, Id>,
}

/// Reads protocols 2 to 5, up to the end of one pickle. `check_global` sees each dotted name.
pub fn read(source: &mut Source, check_global: fn(&str) -> Result<()>) -> Result<Pickle> {
    let mut machine = Machine::default();
    for _ in 0..MOST_OPCODES {
        match source.array()? {
            [b'.'] => return Ok(Pickle { root: machine.pop()?, objects: machine.objects }),
            [opcode] => machine.step(opcode, source)?,
        }
        if let Some(Object::Global(name)) = machine.objects.last() {
            check_global(name)?;
        }
    }
    bail!(Limit, "the pickle has more than {MOST_OPCODES} opcodes")
}

impl Machine {
    fn step(&mut self, opcode: u8, source: &mut Source) -> Result<()> {
        let object = match opcode {
            b'N' => Object::Other,
            b'G' => Object::Float(f64::from_be_bytes(source.array()?)),
            0x88 | 0x89 => Object::Integer((opcode == 0x88).into()),
            b'K' => Object::Integer(unsigned(source, 1)? as i64),
            b'M' => Object::Integer(unsigned(source, 2)? as i64),
            b'J' => Object::Integer(i32::from_le_bytes(source.array()?).into()),
            0x8a => long(&counted(source, 1)?),
            b'U' | b'C' | 0x8c => text(&counted(source, 1)?),
            b'T' | b'B' | b'X' => text(&counted(source, 4)?),
            0x8d | 0x8e | 0x96 => text(&counted(source, 8)?),
            b')' | b']' | 0x8f => Object::Sequence(Vec::new()),
            b'}' => Object::Dict(Vec::new()),
            b't' | 0x91 => Object::Sequence(self.pop_to_mark()?),
            0x85..=0x87 => Object::Sequence(self.pop_many(usize::from(opcode - 0x84))?),
            b'c' => Object::Global(format!("{}.{}", line(source)?, line(source)?)),
            0x93 => match self.pop_many(2)?.iter().map(|&id| &self.objects[id]).collect::<Vec<_>>()[..] {
                [Object::Text(module), Object::Text(name)] => Object::Global(format!("{module:.200}.{name:.200}")),
                _ => return Err(damaged()),
            },
            b'R' | 0x81 => {
                Object::Call { arguments: self.pop()?, function: self.pop()?, items: Vec::new(), state: None }
            }
            b'Q' => Object::Persistent(self.pop()?),
            _ => return self.rearrange(opcode, source),
        };
        self.stack.push(self.objects.len());
        self.objects.push(object);
        Ok(())
    }

    /// The opcodes that make no object.
    fn rearrange(&mut self, opcode: u8, source: &mut Source) -> Result<()> {
        match opcode {
            // The protocol's number, and a frame's length.
            0x80 => drop(unsigned(source, 1)?),
            0x95 => drop(unsigned(source, 8)?),
            b'(' => self.marks.push(self.stack.len()),
            b'q' => self.remember(unsigned(source, 1)?)?,
            b'r' => self.remember(unsigned(source, 4)?)?,
            0x94 => self.remember(self.memo.len() as u64)?,
            b'h' | b'j' => {
                let key = unsigned(source, if opcode == b'h' { 1 } else { 4 })?;
                self.stack.push(*self.memo.get(&key).ok_or_else(damaged)?);
            }
            b'a' => self.pop_many(1).and_then(|items| self.append(items))?,
            b's' => self.pop_many(2).and_then(|items| self.append(items))?,
            b'e' | b'u' | 0x90 => self.pop_to_mark().and_then(|items| self.append(items))?,
            b'b' => self.pop().map(|state| self.restore(state))?,
            _ => bail!(Format, "the pickle is damaged, or has the opcode {opcode:#x}, which weights do not need"),
        }
        Ok(())
    }

    fn pop(&mut self) -> Result<Id> {
        self.stack.pop().ok_or_else(damaged)
    }

    fn pop_many(&mut self, count: usize) -> Result<Vec<Id>> {
        Ok(self.stack.split_off(self.stack.len().checked_sub(count).ok_or_else(damaged)?))
    }

    fn pop_to_mark(&mut self) -> Result<Vec<Id>> {
        let count = self.marks.pop().and_then(|mark| self.stack.len().checked_sub(mark));
        self.pop_many(count.ok_or_else(damaged)?)
    }

    fn remember(&mut self, key: u64) -> Result<()> {
        ensure!(!self.stack.is_empty(), Format, "{}", damaged());
        self.memo.insert(key, self.stack[self.stack.len() - 1]);
        Ok(())
    }

    fn restore(&mut self, given: Id) {
        if let Some(Object::Call { state, .. }) = self.stack.last().map(|&id| &mut self.objects[id]) {
            *state = Some(given);
        }
    }

    fn append(&mut self, more: Vec<Id>) -> Result<()> {
        match self.stack.last().map(|&id| &mut self.objects[id]) {
            Some(Object::Sequence(items) | Object::Dict(items) | Object::Call { items, .. }) => items.extend(more),
            _ => return Err(damaged()),
        }
        Ok(())
    }
}

pub fn damaged() -> crate::error::Error {
    error!(Format, "the pickle is damaged")
}

fn unsigned(source: &mut Source, width: u32) -> Result<u64> {
    (0..width).try_fold(0, |number, place| Ok(number | u64::from(source.array::<1>()?[0]) << (8 * place)))
}

/// Bytes that follow their count, which is `width` bytes wide.
fn counted(source: &mut Source, width: u32) -> Result<Vec<u8>> {
    let len = unsigned(source, width)?;
    source.header(len, LONGEST_TEXT)
}

fn line(source: &mut Source) -> Result<String> {
    let mut line = String::new();
    while line.len() < 200 {
        match source.array()? {
            [b'\n'] => return Ok(line),
            [byte] => line.push(byte.into()),
        }
    }
    Err(damaged())
}

fn text(bytes: &[u8]) -> Object {
    Object::Text(String::from_utf8_lossy(bytes).into())
}

fn long(bytes: &[u8]) -> Object {
    let mut extended = [if bytes.last().is_some_and(|&byte| byte >= 0x80) { 0xff } else { 0 }; 8];
    extended
        .get_mut(..bytes.len())
        .map(|low| low.copy_from_slice(bytes))
        .map_or(Object::Other, |()| Object::Integer(i64::from_le_bytes(extended)))
}
