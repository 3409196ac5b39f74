//! Reading and writing tensor files, in the background.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use magnus::{Error, Exception, RArray, RHash, RModule, Ruby, Value, function, prelude::*};
use tensor_stream_core::context::Workers;
use tensor_stream_core::error;
use tensor_stream_core::formats::{self, Named, Selection, checksum, npy, npz, raw, safetensors};
use tensor_stream_core::tensor::Tensor;

use crate::background;
use crate::c_api::without_gvl;
use crate::convert::from_ruby;
use crate::errors::{Failure, Outcome, boundary};
use crate::stoppable::Stoppable;
use crate::tensor_class::{Accounting, wrap, wrap_bfloat16, wrap_with};

/// More threads would only wait for the disk.
const MOST_READERS: usize = 8;

fn read_tensor(ruby: &Ruby, path: PathBuf) -> Result<Value, Error> {
    boundary(ruby, || Ok(wrap(ruby, read(ruby, &path, formats::read_single)??)))
}

/// The tensors, or those of the names in `only`, and the metadata.
fn read_tensors(ruby: &Ruby, path: PathBuf, only: Option<Vec<String>>) -> Result<(RHash, RHash), Error> {
    boundary(ruby, || {
        let selection = only.map_or(Selection::All, |names| Selection::Only(names.into_iter().collect()));
        let named = read(ruby, &path, move |file| formats::read_named(file, &selection))??;
        let (tensors, bfloat16) = (ruby.hash_new(), HashSet::<String>::from_iter(named.bfloat16));
        for (name, tensor) in named.tensors {
            let wrap = if bfloat16.contains(&name) { wrap_bfloat16 } else { wrap };
            tensors.aset(name, wrap(ruby, tensor))?;
        }
        Ok((tensors, ruby.hash_from_iter(named.metadata)))
    })
}

fn write_npy(ruby: &Ruby, path: PathBuf, tensor: Value) -> Result<(), Error> {
    boundary(ruby, || {
        let tensor = plain(ruby, tensor)?;
        write(ruby, &path, move |file| npy::write(&tensor, file))
    })
}

fn write_npz(ruby: &Ruby, path: PathBuf, pairs: RArray) -> Result<(), Error> {
    boundary(ruby, || {
        let tensors = named(ruby, pairs)?;
        write(ruby, &path, move |file| npz::write(&tensors, file))
    })
}

fn write_safetensors(ruby: &Ruby, path: PathBuf, pairs: RArray, metadata: Vec<(String, String)>) -> Result<(), Error> {
    boundary(ruby, || {
        let named = Named { tensors: named(ruby, pairs)?, metadata, ..Named::default() };
        write(ruby, &path, move |file| safetensors::write(&named, file))
    })
}

fn crc32(ruby: &Ruby, pairs: RArray, metadata: Vec<(String, String)>) -> Result<u32, Error> {
    boundary(ruby, || {
        let named = Named { tensors: named(ruby, pairs)?, metadata, ..Named::default() };
        background::detached(ruby, move || checksum::crc32(named))
    })
}

fn named(ruby: &Ruby, pairs: RArray) -> Outcome<Vec<(String, Tensor)>> {
    let convert = |pair| {
        let (name, tensor) = <(String, Value)>::try_convert(pair)?;
        Ok((name, plain(ruby, tensor)?))
    };
    pairs.into_iter().map(convert).collect()
}

fn plain(ruby: &Ruby, value: Value) -> Outcome<Tensor> {
    let tensor = from_ruby(ruby, value, None)?;
    raw::check_plain(tensor.dtype())?;
    Ok(tensor)
}

/// Parts of a file, each given by its offset and its length, as vectors of uint8. Threads share them, as most of the
/// time goes on fresh pages.
fn read_spans(ruby: &Ruby, path: PathBuf, spans: Vec<(u64, usize)>, threads: usize) -> Result<RArray, Error> {
    boundary(ruby, || {
        let accounting = Accounting::for_weights(spans.iter().fold(0, |total, span| span.1.saturating_add(total)));
        let open = || without_gvl(ruby, || File::open(&path))?.map_err(|cause| refused(ruby, &path, &cause));
        let files = (0..threads.clamp(1, MOST_READERS)).map(|_| open()).collect::<Outcome<Vec<_>>>()?;
        let tensors = background::stoppable(ruby, move |cancelled| {
            let readers = files.into_iter().map(|file| Stoppable::new(file, cancelled.clone()));
            read_together(readers.collect(), &spans, &Workers::new(threads))
        })??;
        let all = ruby.ary_new();
        tensors.into_iter().try_for_each(|tensor| all.push(wrap_with(ruby, tensor, accounting)))?;
        Ok(all)
    })
}

/// Each reader takes the next span that is left.
fn read_together(readers: Vec<Stoppable>, spans: &[(u64, usize)], workers: &Workers) -> error::Result<Vec<Tensor>> {
    let tensors = Vec::from_iter(spans.iter().map(|_| OnceLock::new()));
    let next = AtomicUsize::new(0);
    workers.for_parts(readers, &|_, mut reader| {
        let mut indices =
            std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&index| index < spans.len());
        indices.try_for_each(|index| {
            let (offset, len) = spans[index];
            let tensor = raw::read_span(&mut reader, offset, len)?;
            tensors[index].get_or_init(|| tensor);
            Ok(())
        })
    })?;
    Ok(tensors.into_iter().filter_map(OnceLock::into_inner).collect())
}

pub fn read<T: Send + 'static>(
    ruby: &Ruby,
    path: &Path,
    parse: impl FnOnce(BufReader<Stoppable>) -> T + Send + 'static,
) -> Outcome<T> {
    with_file(ruby, path, without_gvl(ruby, || File::open(path))?, move |file| Ok(parse(BufReader::new(file))))
}

fn write(
    ruby: &Ruby,
    path: &Path,
    fill: impl FnOnce(&mut BufWriter<Stoppable>) -> io::Result<()> + Send + 'static,
) -> Outcome<()> {
    with_file(ruby, path, without_gvl(ruby, || File::create(path))?, |file| {
        let mut file = BufWriter::new(file);
        fill(&mut file)?;
        file.flush()
    })
}

/// The file is opened first, so that work which outlives an interrupt cannot make it again.
fn with_file<T: Send + 'static>(
    ruby: &Ruby,
    path: &Path,
    file: io::Result<File>,
    work: impl FnOnce(Stoppable) -> io::Result<T> + Send + 'static,
) -> Outcome<T> {
    let file = file.map_err(|cause| refused(ruby, path, &cause))?;
    background::stoppable(ruby, |cancelled| work(Stoppable::new(file, cancelled)))?
        .map_err(|cause| refused(ruby, path, &cause))
}

/// What Ruby's own `File` would raise.
fn refused(ruby: &Ruby, path: &Path, cause: &io::Error) -> Failure {
    let exception: Result<Exception, Error> = match cause.raw_os_error().filter(|_| cfg!(unix)) {
        Some(errno) => ruby.exception_system_call_error().new_instance((path.display().to_string(), errno)),
        None => ruby.exception_io_error().new_instance((format!("{cause} - {}", path.display()),)),
    };
    exception.map_or_else(|error| error, Error::from).into()
}

pub fn define(native: RModule) -> Result<(), Error> {
    native.define_singleton_method("read_spans", function!(read_spans, 3))?;
    native.define_singleton_method("read_tensor", function!(read_tensor, 1))?;
    native.define_singleton_method("read_tensors", function!(read_tensors, 2))?;
    native.define_singleton_method("crc32", function!(crc32, 2))?;
    native.define_singleton_method("write_npy", function!(write_npy, 2))?;
    native.define_singleton_method("write_npz", function!(write_npz, 2))?;
    native.define_singleton_method("write_safetensors", function!(write_safetensors, 3))
}
