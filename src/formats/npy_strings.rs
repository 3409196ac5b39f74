//! NumPy's strings of fixed width: bytes, or UTF-32, padded with zeros.

use super::npy_header::Header;
use super::source::Source;
use crate::error::Result;
use crate::tensor::{DType, Element, Tensor, Text, shape};
use crate::{ensure, error};

/// `header.dtype` is that of a character, and each string has `width` of them.
pub fn read(source: &mut Source, header: &Header, width: usize) -> Result<Tensor> {
    // Strings of no width take nothing in the file, which therefore would not limit their number.
    ensure!(width > 0 || header.shape.contains(&0), Format, "its strings have no width");
    let count = shape::checked_len(&header.shape).map_err(|cause| error!(Format, "{cause}"))?;
    let characters = source.tensor(header.dtype, &[count, width], header.order)?;
    let mut strings = Tensor::zeros(DType::Text, &header.shape)?;
    for (row, string) in strings.buffer_mut()?.slice_mut::<Text>().iter_mut().enumerate() {
        *string = if header.dtype == DType::U8 {
            Text { bytes: unpadded::<u8>(&characters, row).into(), encoding: Text::BINARY }
        } else {
            let text: Option<String> = unpadded(&characters, row).iter().map(|&code| char::from_u32(code)).collect();
            let text = text.ok_or_else(|| error!(Format, "string {row} is not valid Unicode"))?;
            Text { bytes: text.as_bytes().into(), encoding: Text::UTF_8 }
        };
    }
    Ok(strings)
}

fn unpadded<T: Element>(characters: &Tensor, row: usize) -> &[T] {
    let width = characters.shape()[1];
    let padded = &characters.slice::<T>()[row * width..][..width];
    &padded[..padded.iter().rposition(|character| *character != T::default()).map_or(0, |last| last + 1)]
}
