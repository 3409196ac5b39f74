//! What classic models need beyond array arithmetic: trees, vocabularies, and the probabilities of an SVM.

pub mod coupling;
pub mod trees;
pub mod vocabulary;

/// The key of every NaN, above that of infinity. No value has the key 0.
const NAN_KEY: u64 = u64::MAX;

/// An integer that is ordered as `value` is. Both zeros have the same one.
#[inline]
fn float_key(value: f64) -> u64 {
    const SIGN: u64 = 1 << 63;
    match value.to_bits() {
        _ if value.is_nan() => NAN_KEY,
        bits if bits > SIGN => !bits,
        bits => bits | SIGN,
    }
}
