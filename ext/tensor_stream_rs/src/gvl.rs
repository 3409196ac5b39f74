//! Letting other Ruby threads run.

use std::ffi::c_void;
use std::panic::{self, AssertUnwindSafe};

use magnus::Ruby;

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
