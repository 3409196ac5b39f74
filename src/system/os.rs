//! Calls to the operating system that the standard library lacks. Where one is missing, nothing is done.

#[cfg(unix)]
pub fn on_fork(before: extern "C" fn(), in_parent: extern "C" fn(), in_child: extern "C" fn()) {
    // SAFETY: these are safe functions, and last as long as the process, as Ruby never unloads an extension.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

#[cfg(not(unix))]
pub fn on_fork(_: extern "C" fn(), _: extern "C" fn(), _: extern "C" fn()) {}

#[cfg(unix)]
pub fn physical_memory() -> Option<usize> {
    setting(libc::_SC_PHYS_PAGES)?.checked_mul(page_size()?)
}

#[cfg(not(unix))]
pub fn physical_memory() -> Option<usize> {
    None
}

#[cfg(unix)]
pub fn page_size() -> Option<usize> {
    setting(libc::_SC_PAGESIZE)
}

/// The bytes in one core's.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn second_level_cache() -> Option<usize> {
    setting(libc::_SC_LEVEL2_CACHE_SIZE).filter(|&bytes| bytes > 0)
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn second_level_cache() -> Option<usize> {
    None
}

#[cfg(unix)]
fn setting(name: libc::c_int) -> Option<usize> {
    // SAFETY: `sysconf` takes no pointers.
    usize::try_from(unsafe { libc::sysconf(name) }).ok()
}
