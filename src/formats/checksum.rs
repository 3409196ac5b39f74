//! A checksum of named tensors that does not depend on how a file lays them out.

use flate2::Crc;

use super::{Named, raw};

/// The CRC-32 of the tensors and then the metadata, each in the order of their names. Checkpoints store it, so it must
/// never change: a tensor gives its name, type, dimensions and elements, and each field follows its length in bytes.
pub fn crc32(Named { mut tensors, mut metadata, .. }: Named) -> u32 {
    tensors.sort_by(|a, b| a.0.cmp(&b.0));
    metadata.sort();
    let mut crc = Crc::new();
    let mut add = |field: &[u8]| {
        crc.update(&(field.len() as u64).to_le_bytes());
        crc.update(field);
    };
    for (name, tensor) in &tensors {
        let dimensions = Vec::from_iter(tensor.shape().iter().flat_map(|&size| (size as u64).to_le_bytes()));
        for field in [name.as_bytes(), tensor.dtype().name().as_bytes(), &dimensions, &raw::to_bytes(tensor)] {
            add(field);
        }
    }
    metadata.iter().flat_map(|(key, value)| [key, value]).for_each(|text| add(text.as_bytes()));
    crc.sum()
}
