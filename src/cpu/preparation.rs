//! The back end's choice of what to do with weights that are used many times, and of the primitive that then reads them.

use super::linear::{blocks, packed, quantized};
use super::window::conv;
use crate::ir::geometry::Product;
use crate::ir::{BlockProduct, Convolution, Epilogue, PackedLayout, Primitive, QuantizedProduct};
use crate::tensor::DType;

/// A faster primitive, and how its weights must be packed beforehand.
pub struct Prepared {
    pub primitive: Primitive,
    /// The layouts of input 1 and of those after it. Each packed input takes the place of the plain one.
    pub layouts: [Option<PackedLayout>; 3],
}

/// `None` if the primitive has no weights, or gains nothing. `dtype` is the type that they are stored in, which may be
/// narrower than the primitive computes in.
pub fn prepare_weights(primitive: &Primitive, dtype: DType) -> Option<Prepared> {
    match *primitive {
        Primitive::MatMul { product, batch: 1, epilogue } => prepare_product(product, epilogue, dtype),
        Primitive::QuantizedMatMul(it) if it.batch == 1 && !it.is_packed => {
            let layout = quantized::layout_for(&it.product)?;
            Some(packing(Primitive::QuantizedMatMul(QuantizedProduct { is_packed: true, ..it }), layout))
        }
        Primitive::BlockMatMul(it) if !it.is_packed => {
            let primitive = Primitive::BlockMatMul(BlockProduct { is_packed: true, ..it });
            Some(Prepared { primitive, layouts: blocks::layouts(&it) })
        }
        Primitive::Convolution { geometry, epilogue } if !geometry.depthwise => match conv::as_product(&geometry) {
            Some(product) => prepare_product(product, epilogue, dtype),
            None => prepare_convolution(geometry, epilogue, dtype),
        },
        _ => None,
    }
}

fn packing(primitive: Primitive, layout: PackedLayout) -> Prepared {
    Prepared { primitive, layouts: [Some(layout), None, None] }
}

fn prepare_product(product: Product, epilogue: Epilogue, dtype: DType) -> Option<Prepared> {
    let layout = packed::layout_for_product(&product, dtype)?;
    let primitive = Primitive::PackedMatMul { product, layout, epilogue, accumulates: false };
    Some(packing(primitive, layout))
}

fn prepare_convolution(geometry: Convolution, epilogue: Epilogue, dtype: DType) -> Option<Prepared> {
    let rows = geometry.window.taps().saturating_mul(geometry.window.channels);
    let layout = packed::layout_of_one_block(rows, geometry.filters, dtype)?;
    Some(packing(Primitive::PackedConvolution { geometry, layout, epilogue }, layout))
}
