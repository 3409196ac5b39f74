//! The header of a .npy file, which is a Python dictionary with three keys.

use super::raw::ByteOrder;
use crate::error::{Error, Result};
use crate::tensor::{DType, Shape, Tensor};
use crate::{bail, ensure, error};

pub struct Header {
    /// Of an element, or of a character of a string.
    pub dtype: DType,
    /// The characters in each element, if they are strings.
    pub string_width: Option<usize>,
    pub order: ByteOrder,
    pub column_major: bool,
    pub shape: Shape,
}

impl Header {
    pub fn parse(text: &str) -> Result<Self> {
        let mut rest = Tokens(text);
        let (mut element, mut column_major, mut shape) = (None, None, None);
        rest.list("{", "}", |rest| {
            let key = rest.string()?;
            rest.expect(":")?;
            let repeated = match key {
                "descr" if rest.skip("[") => bail!(UnsupportedType, "structured arrays are not supported"),
                "descr" => element.replace(element_type(rest.string()?)?).is_some(),
                "fortran_order" => column_major.replace(rest.boolean()?).is_some(),
                "shape" => shape.replace(rest.shape()?).is_some(),
                _ => bail!(Format, "the header has an unknown key {key:.40}"),
            };
            ensure!(!repeated, Format, "the header has {key} twice");
            Ok(())
        })?;
        ensure!(rest.0.trim().is_empty(), Format, "the header goes on after its end");
        match (element, column_major, shape) {
            (Some((dtype, string_width, order)), Some(column_major), Some(shape)) => {
                Ok(Self { dtype, string_width, order, column_major, shape })
            }
            _ => bail!(Format, "the header lacks one of descr, fortran_order and shape"),
        }
    }

    pub fn text_for(tensor: &Tensor) -> String {
        let order = if tensor.dtype().width() == 1 { '|' } else { '<' };
        let sizes: Vec<_> = tensor.shape().iter().map(usize::to_string).collect();
        let shape = sizes.join(", ") + if sizes.len() == 1 { "," } else { "" };
        format!("{{'descr': '{order}{}', 'fortran_order': False, 'shape': ({shape}), }}", code(tensor.dtype()))
    }
}

fn code(dtype: DType) -> String {
    let kind = match dtype {
        DType::Bool => 'b',
        _ if dtype.is_float() => 'f',
        _ if dtype.is_unsigned() => 'u',
        _ => 'i',
    };
    format!("{kind}{}", dtype.width())
}

fn element_type(descr: &str) -> Result<(DType, Option<usize>, ByteOrder)> {
    let order = match descr.as_bytes() {
        [b'<', ..] => ByteOrder::Little,
        [b'>', ..] => ByteOrder::Big,
        _ => ByteOrder::NATIVE,
    };
    let wanted = descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(descr);
    if let Some(dtype) = DType::ALL.into_iter().find(|&dtype| dtype != DType::Text && code(dtype) == wanted) {
        return Ok((dtype, None, order));
    }
    let kind = match wanted.split_at_checked(1).map(|(kind, width)| (kind, width.parse())) {
        Some(("S", Ok(width))) => return Ok((DType::U8, Some(width), order)),
        Some(("U", Ok(width))) => return Ok((DType::U32, Some(width), order)),
        Some(("O", _)) => "object arrays",
        Some(("c", _)) => "complex arrays",
        _ => "arrays of this type",
    };
    bail!(UnsupportedType, "{kind} are not supported (the type is {descr:.40})")
}

/// The text that is still to be read.
struct Tokens<'a>(&'a str);

impl<'a> Tokens<'a> {
    fn skip(&mut self, token: &str) -> bool {
        self.0 = self.0.trim_start();
        self.0.strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.skip(token) { Ok(()) } else { Err(self.expected(token)) }
    }

    fn expected(&self, what: &str) -> Error {
        error!(Format, "the header is damaged: expected {what} at {:?}", format!("{:.20}", self.0.trim_end()))
    }

    /// Items between brackets, where a comma may follow the last.
    fn list(&mut self, open: &str, close: &str, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.expect(open)?;
        while !self.skip(close) {
            item(self)?;
            if !self.skip(",") {
                return self.expect(close);
            }
        }
        Ok(())
    }

    fn string(&mut self) -> Result<&'a str> {
        let quote = ["'", "\""].into_iter().find(|quote| self.skip(quote));
        let (string, rest) =
            quote.and_then(|quote| self.0.split_once(quote)).ok_or_else(|| self.expected("a string"))?;
        self.0 = rest;
        Ok(string)
    }

    fn boolean(&mut self) -> Result<bool> {
        let word = ["True", "False"].into_iter().find(|word| self.skip(word));
        word.map(|word| word == "True").ok_or_else(|| self.expected("True or False"))
    }

    fn shape(&mut self) -> Result<Shape> {
        let mut shape = Shape::new();
        self.list("(", ")", |rest| {
            let (digits, after) = rest.0.split_at(rest.0.bytes().take_while(u8::is_ascii_digit).count());
            shape.push(digits.parse().map_err(|_| rest.expected("a size"))?);
            // Python 2 wrote long integers with this suffix.
            rest.0 = after.strip_prefix('L').unwrap_or(after);
            Ok(())
        })?;
        Ok(shape)
    }
}
