//! Seeded fuzzing: a damaged file gives an error of the right kind or a sound tensor, and never a panic.
//! `FUZZ_ROUNDS` makes it run for longer.

use std::io::{Cursor, Read, Seek};
use std::path::Path;

use rand_mt::Mt;

use super::image::{Wanted, decode};
use super::{Named, Selection, npy, npz, read_single, safetensors};
use crate::error::{ErrorKind, Result};
use crate::tensor::{DType, Tensor};

/// Pieces of the headers' own grammars, which get further into a parser than random bytes do.
const TOKENS: [&str; 16] = [
    "0",
    "-1",
    "4294967296",
    "18446744073709551615",
    ",",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    "'",
    "\"",
    "True",
    "é",
    "null",
];

fn fixtures(folder: &str, endings: &[&str]) -> Vec<Vec<u8>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("spec/fixtures").join(folder);
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| endings.iter().any(|ending| path.extension().is_some_and(|own| own == *ending)));
    paths.sort();
    assert!(!paths.is_empty());
    paths.iter().map(|path| std::fs::read(path).unwrap()).collect()
}

fn damage(file: &[u8], random: &mut Mt) -> Vec<u8> {
    let mut below = |bound: usize| random.next_u32() as usize % bound;
    let mut file = file.to_vec();
    for _ in 0..=below(3) {
        let at = below(file.len());
        let token = TOKENS[below(TOKENS.len())].bytes();
        match below(6) {
            0 => file[at] ^= 1 << below(8),
            1 => file[at] = [0, 0xff, b'9', below(256) as u8][below(4)],
            2 => file.truncate(at + 1),
            3 => drop(file.splice(at..=at, token)),
            _ => file[at..].iter_mut().zip(token).for_each(|(byte, new)| *byte = new),
        }
    }
    file
}

/// Returns how many damaged files were read, and how many refused.
fn fuzz(files: &[Vec<u8>], refusals: &[ErrorKind], read: impl Fn(&[u8]) -> Result<()>) -> (usize, usize) {
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(3000, |rounds| rounds.parse().unwrap());
    let (mut random, mut refused) = (Mt::new(6), 0);
    for file in files.iter().cycle().take(rounds) {
        let damaged = damage(file, &mut random);
        if let Err(error) = read(&damaged) {
            assert!(refusals.contains(&error.kind()), "{error} for {damaged:?}");
            refused += 1;
        }
    }
    (rounds - refused, refused)
}

fn read_named(file: impl Read + Seek) -> Result<Named> {
    super::read_named(file, &Selection::All)
}

fn npy_bytes(tensor: &Tensor) -> Vec<u8> {
    let mut file = Vec::new();
    npy::write(tensor, &mut file).unwrap();
    file
}

#[test]
fn damaged_single_tensors_are_refused_or_sound() {
    let (read, refused) =
        fuzz(&fixtures("tensors", &["npy", "idx", "gz"]), &[ErrorKind::Format, ErrorKind::UnsupportedType], |file| {
            let tensor = read_single(Cursor::new(file))?;
            match tensor.dtype() {
                DType::Text => assert!(tensor.len() <= file.len()),
                _ => assert_eq!(read_single(Cursor::new(npy_bytes(&tensor))).unwrap(), tensor),
            }
            Ok(())
        });
    assert!(read > 0 && refused > read);
}

#[test]
fn damaged_named_tensors_are_refused_or_sound() {
    let (read, refused) =
        fuzz(&fixtures("tensors", &["npz", "safetensors"]), &[ErrorKind::Format, ErrorKind::UnsupportedType], |file| {
            let size = |tensor: &Tensor| {
                if tensor.dtype() == DType::Text { tensor.len() } else { tensor.tensor_type().bytes() }
            };
            let bytes: usize = read_named(Cursor::new(file))?.tensors.iter().map(|(_, tensor)| size(tensor)).sum();
            assert!(bytes <= 2 * file.len());
            Ok(())
        });
    assert!(read > 0 && refused > read);
}

#[test]
fn damaged_state_dicts_are_refused_or_sound() {
    let (read, refused) = fuzz(
        &fixtures("tensors", &["pt"]),
        &[ErrorKind::Format, ErrorKind::UnsupportedType, ErrorKind::Limit],
        |file| {
            for (_, tensor) in read_named(Cursor::new(file))?.tensors {
                assert_eq!(read_single(Cursor::new(npy_bytes(&tensor))).unwrap(), tensor);
            }
            Ok(())
        },
    );
    assert!(read > 0 && refused > read);
}

#[test]
fn damaged_images_are_refused_or_sound() {
    let (read, refused) =
        fuzz(&fixtures("images", &["png", "jpg"]), &[ErrorKind::Execution, ErrorKind::Limit], |file| {
            let image = decode(file, Wanted { channels: 3, deep: file.len() % 2 == 0 })?;
            assert!(matches!(image.shape(), [_, _, 3]));
            Ok(())
        });
    assert!(read > 0 && refused > read);
}

#[test]
fn a_file_that_is_cut_anywhere_is_refused() {
    let tensor = Tensor::zeros(DType::I16, &[2, 3]).unwrap();
    let named = Named {
        tensors: vec![("a".into(), tensor.clone())],
        metadata: vec![("b".into(), "c".into())],
        ..Named::default()
    };
    let (mut archive, mut flat) = (Cursor::new(Vec::new()), Vec::new());
    npz::write(&named.tensors, &mut archive).unwrap();
    safetensors::write(&named, &mut flat).unwrap();
    assert_eq!(read_named(Cursor::new(&flat)).unwrap(), named);

    for file in [npy_bytes(&tensor), archive.into_inner(), flat].into_iter().chain(fixtures("tensors", &["idx", "gz"]))
    {
        for cut in (0..file.len()).map(|len| Cursor::new(&file[..len])) {
            assert_eq!(read_single(cut.clone()).unwrap_err().kind(), ErrorKind::Format);
            assert_eq!(read_named(cut).unwrap_err().kind(), ErrorKind::Format);
        }
    }
}

#[test]
fn an_archive_that_cannot_be_written_gives_the_first_error() {
    let tensors = ["a", "b"].map(|name| (name.into(), Tensor::zeros(DType::I16, &[20]).unwrap()));
    for room in 0..400 {
        let failure = npz::write(&tensors, Cursor::new(&mut vec![0; room][..])).unwrap_err();
        assert_eq!(failure.kind(), std::io::ErrorKind::WriteZero);
    }
}
