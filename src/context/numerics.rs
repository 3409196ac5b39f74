//! The choice between the Ruby evaluator's numbers and TensorFlow's.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::tensor::DType;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Numerics {
    Ruby,
    TensorFlow,
}

impl Numerics {
    /// The type in which values of a declared type are held.
    pub fn storage(self, dtype: DType) -> DType {
        if self == Self::Ruby && dtype.is_float() { DType::F64 } else { dtype }
    }
}

/// A case in which the Ruby evaluator's result is not TensorFlow's.
#[derive(Debug, Clone, Copy)]
pub enum Difference {
    Momentum,
    Adagrad,
    CenteredRmsProp,
    RsqrtGradient,
    TruncatedNormal,
    GlorotVector,
    EmptyTile,
    StaleRead,
    ReluSlope,
    SeededStreams,
}

/// The differences that a plan or a run has met, of which the user is warned.
#[derive(Debug, Default)]
pub struct Differences(AtomicU32);

impl Differences {
    const NAMES: [&str; 10] = [
        "momentum",
        "adagrad",
        "centered_rms_prop",
        "rsqrt_gradient",
        "truncated_normal",
        "glorot_vector",
        "empty_tile",
        "stale_read",
        "relu_slope",
        "seeded_streams",
    ];

    pub fn note(&self, difference: Difference) {
        self.0.fetch_or(1 << difference as u32, Relaxed);
    }

    pub fn include(&self, other: &Self) {
        if let met @ 1.. = other.0.load(Relaxed) {
            self.0.fetch_or(met, Relaxed);
        }
    }

    /// The names of those that `reported` lacked, and now has.
    pub fn report_once(&self, reported: &Self) -> impl Iterator<Item = &'static str> + use<> {
        let met = self.0.load(Relaxed);
        let new = if met & !reported.0.load(Relaxed) == 0 { 0 } else { met & !reported.0.fetch_or(met, Relaxed) };
        Self::NAMES.into_iter().enumerate().filter(move |(bit, _)| new >> bit & 1 == 1).map(|(_, name)| name)
    }
}
