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
    // SAFETY: `sysconf` takes no pointers.
    let (pages, page_size) = unsafe { (libc::sysconf(libc::_SC_PHYS_PAGES), libc::sysconf(libc::_SC_PAGESIZE)) };
    usize::try_from(pages).ok()?.checked_mul(usize::try_from(page_size).ok()?)
}

#[cfg(not(unix))]
pub fn physical_memory() -> Option<usize> {
    None
}

#[cfg(target_os = "linux")]
pub fn prefer_huge_pages(bytes: &mut [u8]) {
    // SAFETY: the range is ours, and this advice does not change its contents.
    unsafe { libc::madvise(bytes.as_mut_ptr().cast(), bytes.len(), libc::MADV_HUGEPAGE) };
}

#[cfg(not(target_os = "linux"))]
pub fn prefer_huge_pages(_: &mut [u8]) {}
