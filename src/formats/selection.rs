//! Which of a file's named tensors are read.

use rustc_hash::FxHashSet;

use crate::error::{Error, ErrorKind};

pub enum Selection {
    All,
    Only(FxHashSet<String>),
}

impl Selection {
    pub fn includes(&self, name: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(names) => names.contains(name),
        }
    }
}

/// Says how to read the rest of a file, if `cause` is about the type of one tensor.
pub(super) fn with_advice(cause: Error) -> Error {
    match cause.kind() {
        ErrorKind::UnsupportedType => cause.with_note("to read the other tensors, name them in only:"),
        _ => cause,
    }
}
