//! Engine errors and panics, as Ruby exceptions.

use std::panic;
use std::sync::Once;

use magnus::{Exception, RModule, Ruby, prelude::*};
use tensor_stream_core::error::{Error, catch_panic};

/// Why a native call failed.
pub enum Failure {
    Engine(Error),
    /// An exception or a `throw`, which must pass through unchanged.
    Ruby(magnus::Error),
}

pub type Outcome<T> = Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Engine(error)
    }
}

impl From<magnus::Error> for Failure {
    fn from(error: magnus::Error) -> Self {
        Self::Ruby(error)
    }
}

/// Every method that Ruby calls runs inside this, because magnus would make a panic `fatal`.
pub fn boundary<T>(ruby: &Ruby, call: impl FnOnce() -> Outcome<T>) -> Result<T, magnus::Error> {
    match catch_panic(call) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(Failure::Ruby(error))) => Err(error),
        Ok(Err(Failure::Engine(error))) | Err(error) => {
            Err(exception(ruby, &format!("{:?}", error.kind()), &error.to_string()))
        }
    }
}

/// A panic is reported by its exception, so it is printed only when a backtrace was asked for.
pub fn silence_panics() {
    static ONCE: Once = Once::new();
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        ONCE.call_once(|| panic::set_hook(Box::new(|_| {})));
    }
}

fn exception(ruby: &Ruby, kind: &str, message: &str) -> magnus::Error {
    let build = || {
        let errors: RModule = ruby.class_object().const_get::<_, RModule>("TensorStreamRs")?.const_get("Errors")?;
        errors.funcall::<_, _, Exception>("build", (ruby.to_symbol(kind), message))
    };
    build().map_or_else(|error| error, magnus::Error::from)
}
