//! Reading and writing tensor files, in the background.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use magnus::{Error, Exception, RArray, RHash, RModule, Ruby, Value, function, prelude::*};
use tensor_stream_core::formats::{self, Named, Selection, checksum, npy, npz, raw, safetensors};
use tensor_stream_core::tensor::Tensor;

use crate::background;
use crate::c_api::without_gvl;
use crate::convert::from_ruby;
use crate::errors::{Failure, Outcome, boundary};
use crate::stoppable::Stoppable;
use crate::tensor_class::{wrap, wrap_bfloat16};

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
    native.define_singleton_method("read_tensor", function!(read_tensor, 1))?;
    native.define_singleton_method("read_tensors", function!(read_tensors, 2))?;
    native.define_singleton_method("crc32", function!(crc32, 2))?;
    native.define_singleton_method("write_npy", function!(write_npy, 2))?;
    native.define_singleton_method("write_npz", function!(write_npz, 2))?;
    native.define_singleton_method("write_safetensors", function!(write_safetensors, 3))
}
