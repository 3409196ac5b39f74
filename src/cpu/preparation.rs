//! The back end's choice of what to do with weights that are used many times, and of the primitive that then reads them.

use super::linear::{packed, quantized};
use super::window::conv::{self, Preparation};
use crate::ir::geometry::Product;
use crate::ir::{Convolution, Epilogue, PackedLayout, Primitive};
use crate::tensor::{DType, TensorType};

/// A faster primitive, and what it needs done to input 1 beforehand.
pub struct Prepared {
    pub primitive: Primitive,
    pub weights: WeightPreparation,
}

pub enum WeightPreparation {
    /// The packed weights take the place of the plain ones.
    Pack(PackedLayout),
    /// The result of this primitive on the weights is a further input, the last.
    Transform(Primitive, TensorType),
}

/// `None` if the primitive has no weights, or gains nothing. `dtype` is the type that they are stored in, which may be
/// narrower than the primitive computes in.
pub fn prepare_weights(primitive: &Primitive, dtype: DType) -> Option<Prepared> {
    match *primitive {
        Primitive::MatMul { product, batch: 1, epilogue } => prepare_product(product, epilogue, dtype),
        Primitive::QuantizedMatMul { product, batch: 1, layout: None } => prepare_quantized_product(product),
        Primitive::Convolution { geometry, epilogue } if !geometry.depthwise => match conv::as_product(&geometry) {
            Some(product) => prepare_product(product, epilogue, dtype),
            None => prepare_convolution(geometry, epilogue, dtype),
        },
        _ => None,
    }
}

fn prepare_product(product: Product, epilogue: Epilogue, dtype: DType) -> Option<Prepared> {
    let layout = packed::layout_for_product(&product, dtype)?;
    let primitive = Primitive::PackedMatMul { product, layout, epilogue };
    Some(Prepared { primitive, weights: WeightPreparation::Pack(layout) })
}

fn prepare_quantized_product(product: Product) -> Option<Prepared> {
    let layout = quantized::layout_for(&product)?;
    let primitive = Primitive::QuantizedMatMul { product, batch: 1, layout: Some(layout) };
    Some(Prepared { primitive, weights: WeightPreparation::Pack(layout) })
}

fn prepare_convolution(geometry: Convolution, epilogue: Epilogue, dtype: DType) -> Option<Prepared> {
    let (channels, filters) = (geometry.window.channels, geometry.filters);
    match conv::preparation(&geometry, dtype) {
        Preparation::Nothing => None,
        Preparation::Pack => {
            let layout = packed::layout_for_filter(geometry.window.taps().saturating_mul(channels), filters, dtype)?;
            let primitive = Primitive::PackedConvolution { geometry, layout, epilogue };
            Some(Prepared { primitive, weights: WeightPreparation::Pack(layout) })
        }
        Preparation::Transform => {
            let transformed = TensorType::new(dtype, &[conv::transformed_len(channels, filters)]);
            let weights = WeightPreparation::Transform(Primitive::WinogradFilter { channels, filters }, transformed);
            Some(Prepared { primitive: Primitive::WinogradConvolution { geometry, epilogue }, weights })
        }
    }
}
