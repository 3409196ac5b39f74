//! Tensors as bytes: the file and image formats.

pub mod image;
