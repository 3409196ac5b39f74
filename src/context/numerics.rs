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

    /// Whether a wrong formula of the Ruby evaluator applies. If so, it is noted for a warning.
    pub fn keeps(self, departure: Departure) -> bool {
        if self == Self::Ruby {
            KEPT.fetch_or(1 << departure as u32, Relaxed);
        }
        self == Self::Ruby
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Departure {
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

static KEPT: AtomicU32 = AtomicU32::new(0);

impl Departure {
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

    /// The names of those kept since the last call.
    pub fn take_kept() -> impl Iterator<Item = &'static str> {
        let kept = if KEPT.load(Relaxed) == 0 { 0 } else { KEPT.swap(0, Relaxed) };
        Self::NAMES.into_iter().enumerate().filter(move |(bit, _)| kept >> bit & 1 == 1).map(|(_, name)| name)
    }
}
