//! Flushing subnormal numbers to zero, as TensorFlow does. Many processors take a hundred cycles over each.

/// Sets this thread's mode, and puts the old one back when dropped.
pub struct FloatMode {
    restore: Option<u64>,
}

impl FloatMode {
    pub fn flushing(flush: bool) -> Self {
        let old = register::get();
        let new = if flush { old | register::FLUSH } else { old & !register::FLUSH };
        if new != old {
            register::set(new);
        }
        Self { restore: (new != old).then_some(old) }
    }

    pub fn is_flushing() -> bool {
        register::get() & register::FLUSH != 0
    }
}

impl Drop for FloatMode {
    fn drop(&mut self) {
        if let Some(old) = self.restore {
            register::set(old);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    /// MXCSR's flush-to-zero and denormals-are-zero bits.
    pub const FLUSH: u64 = 0x8040;

    pub fn get() -> u64 {
        let mut mode = 0u32;
        // SAFETY: writes four bytes to `mode`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &mut mode, options(nostack, preserves_flags)) };
        mode.into()
    }

    pub fn set(mode: u64) {
        // SAFETY: the value came from `get`, with only the flush bits changed. They affect no address or length.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &(mode as u32), options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    /// FPCR's flush-to-zero bit.
    pub const FLUSH: u64 = 1 << 24;

    pub fn get() -> u64 {
        let mode;
        // SAFETY: reads a register that user code may read.
        unsafe { asm!("mrs {}, fpcr", out(reg) mode, options(nostack, preserves_flags)) };
        mode
    }

    pub fn set(mode: u64) {
        // SAFETY: the value came from `get`, with only the flush bit changed. It affects no address or length.
        unsafe { asm!("msr fpcr, {}", in(reg) mode, options(nostack)) };
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub const FLUSH: u64 = 0;

    pub fn get() -> u64 {
        0
    }

    pub fn set(_mode: u64) {}
}

#[cfg(all(test, any(target_arch = "x86_64", target_arch = "aarch64")))]
mod tests {
    use std::hint::black_box;

    use super::*;

    #[test]
    fn flushes_only_while_it_lives() {
        let halved = || black_box(black_box(f32::MIN_POSITIVE) * black_box(0.5)).to_bits();
        let mode = FloatMode::flushing(true);
        assert_eq!(halved(), 0);
        drop(mode);
        assert_ne!(halved(), 0);
    }
}
