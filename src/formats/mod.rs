//! Tensors as bytes: the file and image formats.

mod archive;
pub mod checksum;
mod detect;
mod idx;
pub mod image;
pub mod npy;
mod npy_header;
mod npy_strings;
pub mod npz;
pub mod protobuf;
mod pytorch;
pub mod raw;
pub mod safetensors;
mod selection;
mod source;
pub mod yaml_list;

#[cfg(test)]
mod fuzz;

pub use detect::{read_named, read_single};
pub use selection::Selection;

use crate::tensor::Tensor;

const HOLDS_NAMED: &str = "it holds named tensors, which load_tensors reads";
const HOLDS_ONE: &str = "it holds one tensor with no name, which Tensor.load reads";

/// What a file of several tensors holds, in the file's order.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Named {
    pub tensors: Vec<(String, Tensor)>,
    /// The names of those that are bfloat16. They are given as their bits, in uint16.
    pub bfloat16: Vec<String>,
    /// Only safetensors files have these.
    pub metadata: Vec<(String, String)>,
}
