//! Flushing subnormal numbers to zero, as TensorFlow does. Many processors take a hundred cycles over each.

use super::processor::float_register as register;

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
