//! The parts of Ruby's C API for which magnus has no safe form, or no quick one.

use std::ffi::c_void;
use std::panic::{self, AssertUnwindSafe};

use magnus::rb_sys::{AsRawValue, FromRawValue};
use magnus::{RArray, RString, Ruby, Value};

use crate::flonum;

/// Runs `work`, which must not touch Ruby, with the GVL released. An interrupt that is pending beforehand is
/// handled first and may fail the call; one that arrives meanwhile waits for Ruby's next check.
pub fn without_gvl<F: FnOnce() -> T + Send, T>(ruby: &Ruby, work: F) -> Result<T, magnus::Error> {
    struct Call<F, T> {
        work: Option<F>,
        result: Option<std::thread::Result<T>>,
    }

    unsafe extern "C" fn call<F: FnOnce() -> T, T>(data: *mut c_void) -> *mut c_void {
        // SAFETY: `data` is the `Call` below, which outlives this function and is not otherwise in use.
        let call = unsafe { &mut *data.cast::<Call<F, T>>() };
        call.result = call.work.take().map(|work| panic::catch_unwind(AssertUnwindSafe(work)));
        std::ptr::null_mut()
    }

    let mut pending = Call::<F, T> { work: Some(work), result: None };
    loop {
        // SAFETY: the GVL is held, `call` does not unwind, and with this flag Ruby returns instead of raising.
        unsafe {
            let data = (&raw mut pending).cast();
            rb_sys::rb_nogvl(Some(call::<F, T>), data, None, std::ptr::null_mut(), rb_sys::RB_NOGVL_INTR_FAIL as i32);
        }
        match pending.result.take() {
            Some(result) => return Ok(result.unwrap_or_else(|payload| panic::resume_unwind(payload))),
            None => ruby.thread_check_ints()?,
        }
    }
}

/// Lends an Array's items to `read`, which must run no Ruby code and make no object. It cannot capture any, being `Send`.
#[inline(always)]
pub fn with_items<T>(array: RArray, read: impl FnOnce(&[Value]) -> T + Send) -> T {
    // SAFETY: nothing can change or move the Array meanwhile.
    read(unsafe { array.as_slice() })
}

/// Like [`with_items`], for a String's bytes and the index of its encoding.
pub fn with_bytes<T>(string: RString, read: impl FnOnce(&[u8], i32) -> T + Send) -> T {
    // SAFETY: nothing can change or move the String meanwhile.
    unsafe { read(string.as_slice(), rb_sys::rb_enc_get_index(string.as_raw())) }
}

/// Raises by unwinding if no encoding has that index, so call it under `protect`.
pub fn string(ruby: &Ruby, bytes: &[u8], encoding: i32) -> Value {
    // SAFETY: the GVL is held, and the result is the String that was just made.
    unsafe { Value::from_raw(rb_sys::rb_enc_associate_index(ruby.str_from_slice(bytes).as_raw(), encoding)) }
}

#[inline(always)]
pub fn float(_: &Ruby, float: f64) -> Value {
    // SAFETY: the GVL is held, and either way this is a valid Float.
    unsafe { Value::from_raw(flonum::encode(float).unwrap_or_else(|| rb_sys::rb_float_new(float))) }
}
