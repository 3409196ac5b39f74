//! Engine errors and panics, as Ruby exceptions.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use magnus::{Exception, RModule, Ruby, prelude::*};
use tensor_stream_core::error::Error;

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
    match panic::catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(Failure::Ruby(error))) => Err(error),
        Ok(Err(Failure::Engine(error))) => Err(exception(ruby, &format!("{:?}", error.kind()), &error.to_string())),
        Err(payload) => Err(exception(ruby, "Internal", &panic_message(&*payload))),
    }
}

/// A panic is reported by its exception, so it is printed only when a backtrace was asked for.
pub fn silence_panics() {
    static ONCE: Once = Once::new();
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        ONCE.call_once(|| panic::set_hook(Box::new(|_| {})));
    }
}

fn panic_message(payload: &(dyn Any + Send)) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref::<&str>().copied());
    format!("a fault in tensor_stream_rs: {}", text.unwrap_or("unknown panic"))
}

fn exception(ruby: &Ruby, kind: &str, message: &str) -> magnus::Error {
    let build = || {
        let errors: RModule = ruby.class_object().const_get::<_, RModule>("TensorStreamRs")?.const_get("Errors")?;
        errors.funcall::<_, _, Exception>("build", (ruby.to_symbol(kind), message))
    };
    build().map_or_else(|error| error, magnus::Error::from)
}
