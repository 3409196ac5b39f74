//! The engine's one error type.

use std::panic::{AssertUnwindSafe, catch_unwind};

pub type Result<T> = std::result::Result<T, Error>;

/// Decides which Ruby class is raised.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// `TensorStream::ValueError`
    Value,
    /// `TensorStream::InvalidArgumentError`
    InvalidArgument,
    /// `TensorStream::Evaluator::EvaluatorExcecutionException`
    Execution,
    /// `TensorStreamRs::LimitError`
    Limit,
    /// `TensorStreamRs::FormatError`
    Format,
    /// Also a `FormatError`: the file is sound, but a tensor in it has a type that cannot be read.
    UnsupportedType,
    /// `TensorStreamRs::InternalError`: a panic.
    Internal,
    /// An op cannot be lowered until the run gives it a value or a shape. Only the planner sees this.
    DependsOnData,
    /// The caller cancelled the run, and holds the reason.
    Interrupted,
}

/// Boxed, so that a `Result<()>` fits in a register.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{}", .0.message)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    node: Option<u32>,
}

impl Error {
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), node: None }))
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The graph node that failed.
    pub fn node(&self) -> Option<u32> {
        self.0.node
    }

    /// Blames a node, unless one nearer the fault is blamed already.
    pub fn at_node(mut self, node: u32) -> Self {
        self.0.node.get_or_insert(node);
        self
    }

    pub fn with_note(mut self, note: impl std::fmt::Display) -> Self {
        self.0.message = format!("{} ({note})", self.0.message);
        self
    }
}

/// Turns a panic into an error, which Ruby can rescue.
pub fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref().copied());
        Error::new(ErrorKind::Internal, format!("a fault in tensor_stream_rs: {}", text.unwrap_or("unknown panic")))
    })
}

/// `error!(Value, "format {args}")` builds an [`Error`] of that [`ErrorKind`].
#[macro_export]
macro_rules! error {
    ($kind:ident, $($format:tt)+) => {
        $crate::error::Error::new($crate::error::ErrorKind::$kind, format!($($format)+))
    };
}

/// Returns an [`error!`].
#[macro_export]
macro_rules! bail {
    ($($error:tt)+) => {
        return Err($crate::error!($($error)+))
    };
}

/// Returns an [`error!`] unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            $crate::bail!($($error)+);
        }
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_internal_error_with_its_message() {
        let reason = String::from("purpose");
        for error in
            [catch_panic(|| panic!("on purpose")), catch_panic(|| panic!("on {reason}"))].map(Result::<()>::unwrap_err)
        {
            assert_eq!(error.kind(), ErrorKind::Internal);
            assert_eq!(error.to_string(), "a fault in tensor_stream_rs: on purpose");
        }
    }
}
