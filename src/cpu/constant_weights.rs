//! Kernels for products and convolutions whose weights are constants. Those are packed or transformed once, and the
//! copy is shared by all the plans of a graph.

use super::bind::{KernelFn, bind_epilogue, kernel};
use super::linear::matmul::constant;
use super::linear::tile::Panels;
use super::window::conv::{self, Prepared};
use crate::context::Workers;
use crate::error::Result;
use crate::ir::geometry::Product;
use crate::ir::{Epilogue, Primitive};
use crate::system::fork::Lock;
use crate::tensor::{Buffer, DType};

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Matrix { rows: usize, transposed: bool },
    Filter { filters: usize, form: conv::Form },
}

/// The weights, a layout, and their copy in it.
#[derive(Default)]
pub struct ConstantWeights(Lock<Vec<(Buffer, Layout, Buffer)>>);

impl ConstantWeights {
    /// A quicker kernel than [`bind`](super::bind) gives, if there is one, for a primitive whose input 1 is `weights`.
    pub fn bind(&self, primitive: &Primitive, weights: &Buffer) -> Result<Option<KernelFn>> {
        match *primitive {
            _ if weights.dtype() != DType::F32 => Ok(None),
            Primitive::MatMul { product, batch: 1, epilogue } => self.product(product, epilogue, weights),
            Primitive::Convolution { geometry: it, epilogue } if !it.depthwise && it.multiplies() > 0 => {
                if let Some(product) = conv::as_product(&it) {
                    return self.product(product, epilogue, weights);
                }
                let (form, len) = conv::form_for::<f32>(&it);
                let copy = self.copy(weights, Layout::Filter { filters: it.filters, form }, len, |out| {
                    conv::prepare(&it, form, weights.slice(), out, &Workers::new(1))
                })?;
                let (run, _) = kernel(0, move |x, out, workers| {
                    let prepared = Some(Prepared { form, values: copy.slice::<f32>() });
                    conv::forward_with(
                        &it,
                        x[0].slice(),
                        (x[1].slice(), prepared),
                        bind_epilogue(epilogue, x),
                        out.slice_mut(),
                        workers,
                    )
                });
                Ok(Some(run))
            }
            _ => Ok(None),
        }
    }

    pub fn clear(&self) {
        drop(self.0.with(std::mem::take));
    }

    fn product(&self, product: Product, epilogue: Epilogue, weights: &Buffer) -> Result<Option<KernelFn>> {
        if !constant::is_profitable(&product) {
            return Ok(None);
        }
        let layout = Layout::Matrix { rows: product.k, transposed: product.transpose_b };
        let copy = self.copy(weights, layout, Panels::<f32>::packed_len(product.k, product.n), |out| {
            constant::pack(&product, weights.slice(), out);
            Ok(())
        })?;
        let (run, _) = kernel(0, move |x, out, workers| {
            constant::multiply::<f32>(
                &product,
                x[0].slice(),
                copy.slice(),
                bind_epilogue(epilogue, x),
                out.slice_mut(),
                workers,
            )
        });
        Ok(Some(run))
    }

    /// Holding the weights keeps them shared, so that nothing changes them in place.
    fn copy(
        &self,
        weights: &Buffer,
        layout: Layout,
        len: usize,
        fill: impl FnOnce(&mut [f32]) -> Result<()>,
    ) -> Result<Buffer> {
        let is_wanted = |(own, own_layout, _): &&(Buffer, Layout, Buffer)| {
            own.shares_storage_with(weights) && *own_layout == layout
        };
        if let Some(copy) = self.0.with(|copies| copies.iter().find(is_wanted).map(|entry| entry.2.clone())) {
            return Ok(copy);
        }
        let mut copy = Buffer::for_overwrite(DType::F32, len)?;
        fill(copy.slice_mut())?;
        self.0.with(|copies| {
            // A copy that no plan uses any more is dropped.
            copies.retain(|(.., copy)| !copy.is_unique());
            copies.push((weights.clone(), layout, copy.clone()));
        });
        Ok(copy)
    }
}
