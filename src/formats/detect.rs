//! Telling the formats apart by their content.

use std::io::{Read, Seek, SeekFrom};

use flate2::read::MultiGzDecoder;

use super::archive::Archive;
use super::pytorch::Wanted;
use super::selection::with_advice;
use super::source::{BEST_COMPRESSION, Source, unreadable};
use super::{HOLDS_NAMED, HOLDS_ONE, Named, Selection, idx, npy, npz, pytorch, safetensors};
use crate::bail;
use crate::error::Result;
use crate::tensor::Tensor;

enum Format {
    Gzip,
    Npy,
    Idx,
    Zip,
    LegacyPyTorch,
    Safetensors,
}

/// Reads .npy or IDX, gzipped or not, or a lone tensor that PyTorch saved.
pub fn read_single(mut file: impl Read + Seek) -> Result<Tensor> {
    let len = measure(&mut file)?;
    let (format, _) = sniff(&mut file)?;
    file.rewind().map_err(unreadable)?;
    match format {
        Some(Format::Gzip) => {
            let (format, mut inflated) = sniff(MultiGzDecoder::new(file))?;
            single(format, Source::new(&mut inflated, len.saturating_mul(BEST_COMPRESSION)))
        }
        Some(Format::LegacyPyTorch) => pytorch::lone(pytorch::read_legacy(Source::new(&mut file, len), Wanted::Lone)?),
        Some(Format::Zip) => {
            let archive = Archive::open(file, len)?;
            let Some(folder) = pytorch::folder(&archive) else { bail!(Format, "{HOLDS_NAMED}") };
            pytorch::lone(pytorch::read(archive, &folder, Wanted::Lone)?)
        }
        _ => single(format, Source::new(&mut file, len)),
    }
}

fn single(format: Option<Format>, source: Source) -> Result<Tensor> {
    match format {
        Some(Format::Npy) => npy::read(source),
        Some(Format::Idx) => idx::read(source),
        Some(Format::Zip | Format::Safetensors | Format::LegacyPyTorch) => bail!(Format, "{HOLDS_NAMED}"),
        _ => bail!(Format, "it is neither .npy nor IDX"),
    }
}

/// Reads .safetensors, .npz or a state dict of PyTorch's.
pub fn read_named(mut file: impl Read + Seek, selection: &Selection) -> Result<Named> {
    let len = measure(&mut file)?;
    let (format, _) = sniff(&mut file)?;
    file.rewind().map_err(unreadable)?;
    let named = match format {
        Some(Format::Safetensors) => safetensors::read(file, len, selection),
        Some(Format::LegacyPyTorch) => pytorch::read_legacy(Source::new(&mut file, len), Wanted::Named(selection)),
        Some(Format::Zip) => {
            let archive = Archive::open(file, len)?;
            match pytorch::folder(&archive) {
                Some(folder) => pytorch::read(archive, &folder, Wanted::Named(selection)),
                None => npz::read(archive, selection),
            }
        }
        Some(Format::Npy | Format::Idx) => bail!(Format, "{HOLDS_ONE}"),
        _ => bail!(Format, "it is neither .safetensors nor .npz, nor a file of PyTorch's"),
    };
    named.map_err(with_advice)
}

fn measure(file: &mut impl Seek) -> Result<u64> {
    let len = file.seek(SeekFrom::End(0)).map_err(unreadable)?;
    file.rewind().map_err(unreadable)?;
    Ok(len)
}

/// The format, and a stream that starts again from the first byte.
fn sniff(mut stream: impl Read) -> Result<(Option<Format>, impl Read)> {
    let mut start = Vec::new();
    stream.by_ref().take(9).read_to_end(&mut start).map_err(unreadable)?;
    let format = match start[..] {
        [] => bail!(Format, "the file is empty"),
        _ if start.starts_with(npy::MAGIC) => Some(Format::Npy),
        // It has no magic number: a length of under 4 GiB is followed by a JSON object.
        [_, _, _, _, 0, 0, 0, 0, b'{'] => Some(Format::Safetensors),
        [0x1f, 0x8b, ..] => Some(Format::Gzip),
        [0, 0, 8..=14, ..] => Some(Format::Idx),
        [b'P', b'K', ..] => Some(Format::Zip),
        _ if pytorch::is_legacy(&start) => Some(Format::LegacyPyTorch),
        _ if start.starts_with(b"version h") => bail!(Format, "it is a Git LFS pointer; git lfs pull fetches the data"),
        _ => None,
    };
    Ok((format, std::io::Cursor::new(start).chain(stream)))
}
