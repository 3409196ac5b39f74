//! Gives each primitive its kernel, and an estimate of its work.

use super::elementwise::{Program, quantizing};
use super::linear::epilogue::Epilogue;
use super::linear::matmul::{matmul, matmul_integers};
use super::linear::packed::{self, Multiplication, gather as gather_packed};
use super::linear::{blocks, quantized};
use super::movement::append::Append;
use super::movement::strided::Strided;
use super::movement::{concat, gather, scatter};
use super::reduce::combine::Reduction;
use super::reduce::index::IndexReduction;
use super::reduce::{narrow, normalize, scan, softmax, sort};
use super::window::conv::{self, Filter};
use super::window::{depthwise, pool};
use super::{attention, checked_totals, rotate};
use crate::context::{Context, Workers};
use crate::error::Result;
use crate::formats::raw;
use crate::ir::geometry::{Region, Window};
use crate::ir::{Convolution, ElementFormat, ExpandedDepthwise, Expression, Pooling, Primitive, Requirement};
use crate::tensor::axes::Matrices;
use crate::tensor::{Buffer, DType, Number, TensorType, shape};
use crate::{dispatch, ensure, with_arithmetic, with_element, with_float, with_format, with_number};

/// Fills the outputs that it is handed. It knows its shapes already, and depends on its inputs alone.
pub type KernelFn = Box<dyn Fn(&[&Buffer], &mut [Buffer], &Context) -> Result<()> + Send + Sync>;

/// The kernel for a primitive, and the cycles of one core that it takes, roughly.
pub fn bind(primitive: &Primitive, inputs: &[TensorType], outputs: &[TensorType]) -> Result<(KernelFn, usize)> {
    let (output, count) = (&outputs[0], outputs[0].count());
    // An `Iota` has no input.
    let input = inputs.first().unwrap_or(output);
    let (row, read) = (input.shape.last().copied().unwrap_or(1), input.count());
    let product_cycles = |multiplies: usize| (multiplies / 8).saturating_add((read + inputs[1].count() + count) / 2);
    Ok(match primitive.clone() {
        Primitive::Map(function) => elementwise(Expression::of(function, inputs, &output.shape)?),
        Primitive::Fused(expression) => elementwise(expression),
        Primitive::MatMul { product, batch, epilogue } if output.dtype.is_float() => {
            kernel(product_cycles(count.saturating_mul(product.k)), move |x, out, workers| {
                with_float!(out.dtype(), T => {
                    matmul::<T>(&product, batch, x[0].slice(), x[1].slice(), Epilogue::bind(epilogue, x), out.slice_mut(), workers)
                })
            })
        }
        Primitive::MatMul { product, batch, .. } => kernel(count.saturating_mul(product.k), move |x, out, workers| {
            // Wrapping multiplication gives the same bits for signed and unsigned integers, so one kernel serves both.
            dispatch!(out.dtype(), T => matmul_integers::<T>(&product, batch, x[0].slice(), x[1].slice(), out.slice_mut(), workers);
                I64 | U64 => i64; unreachable!("ops widen their operands first"))
        }),
        Primitive::Pack(layout) => kernel(
            count,
            move |x, out, workers| with_float!(out.dtype(), T => packed::pack::<T>(&layout, x[0].slice(), out.slice_mut(), workers)),
        ),
        Primitive::PackedMatMul { product, layout, epilogue, accumulates } => {
            kernel(product_cycles(count.saturating_mul(product.k)), move |x, out, workers| {
                with_format!(layout.format, W => {
                    let (a, weights, epilogue) = (x[0].slice(), x[1].slice::<W>(), Epilogue::bind(epilogue, x));
                    Multiplication { product, layout: &layout, a, weights, accumulates, epilogue }.run(out.slice_mut(), workers)
                })
            })
        }
        Primitive::QuantizedMatMul(it) => {
            kernel(product_cycles(count.saturating_mul(it.product.k)), move |x, out, workers| {
                quantized::matmul(&it, x, out, workers)
            })
        }
        Primitive::BlockMatMul(it) => kernel(product_cycles(count.saturating_mul(it.k)), move |x, out, workers| {
            blocks::multiply(&it, x, out.slice_mut(), workers)
        }),
        Primitive::QuantizedSum(it) => kernel(count, move |x, out, workers| {
            quantizing::add(it, [x[0].bytes(), x[1].bytes()], out.bytes_mut(), workers)
        }),
        Primitive::QuantizedDepthwise(it) => kernel(it.cycles(), move |x, out, workers| {
            let stage = (x[1].slice(), Epilogue::bind(it.epilogue, x));
            depthwise::quantized(&it, x[0].bytes(), stage, out.bytes_mut(), workers)
        }),
        Primitive::Quantize => (Box::new(quantize), read),
        Primitive::WidenBFloat16 => kernel(count, |x, out, _| {
            raw::widen_bfloat16(x[0].slice(), out.slice_mut());
            Ok(())
        }),
        Primitive::PackedGather(layout) if layout.format == ElementFormat::Words => {
            kernel(count * 4, move |x, out, _| blocks::gather(&layout, x[0].bytes(), x[1].slice(), out.bytes_mut()))
        }
        Primitive::PackedGather(layout) => kernel(
            count.saturating_mul(gather_packed::CYCLES_PER_ELEMENT),
            move |x, out, workers| with_format!(layout.format, W => gather_packed::gather::<W>(&layout, x[0].slice(), x[1].slice(), out.slice_mut(), workers)),
        ),
        Primitive::Attention { geometry, dropout } => attention::attention(geometry, dropout),
        Primitive::AttentionGradient { geometry, dropout } => attention::attention_gradient(geometry, dropout),
        Primitive::CachedAttention { geometry, cache } => attention::cached_attention(geometry, cache),
        Primitive::Append => {
            let append = Append::new(inputs, output);
            kernel(inputs[1].count(), move |x, out, _| {
                *out = append.run(x[0], x[1], x.get(2).map(|starts| starts.slice()))?;
                Ok(())
            })
        }
        Primitive::AttentionDropout => attention::dropout_factors(output),
        Primitive::Convolution { geometry: it, epilogue } => {
            kernel(product_cycles(it.multiplies()), move |x, out, workers| {
                with_float!(out.dtype(), T => {
                    let run = if it.depthwise { depthwise::forward::<T> } else { conv::forward::<T> };
                    run(&it, x[0].slice(), x[1].slice(), Epilogue::bind(epilogue, x), out.slice_mut(), workers)
                })
            })
        }
        Primitive::PackedConvolution { geometry: it, epilogue, .. } => {
            kernel(product_cycles(it.multiplies()), move |x, out, workers| {
                with_float!(out.dtype(), T => {
                    let filter = Filter::Packed(x[1].slice());
                    conv::forward_with::<T>(&it, x[0].slice(), filter, Epilogue::bind(epilogue, x), out.slice_mut(), workers)
                })
            })
        }
        Primitive::ExpandedDepthwise(it) => expanded_depthwise(it, product_cycles(it.multiplies())),
        Primitive::ConvolutionInputGradient(it) => convolution_gradient(it, true, count),
        Primitive::ConvolutionFilterGradient(it) => convolution_gradient(it, false, count),
        Primitive::Pool { window, .. } if output.dtype.is_integer() => kernel(read, move |x, out, workers| {
            pool::max_of_bytes(&window, x[0].bytes(), x[0].dtype() == DType::I8, out.bytes_mut(), workers)
        }),
        Primitive::Pool { window, pooling } => pooled(window, pooling),
        Primitive::Reduce { reducer, reduced } => {
            let reduction = Reduction::new(&input.shape, &reduced);
            kernel(
                read / 2,
                move |x, out, workers| with_arithmetic!(out.dtype(), T => reduction.run::<T>(reducer, x[0].slice(), out.slice_mut(), workers)),
            )
        }
        Primitive::IndexReduce { search, reduced } => {
            let reduction = IndexReduction::new(&input.shape, &reduced);
            kernel(
                read / 2,
                move |x, out, workers| with_arithmetic!(x[0].dtype(), T => reduction.run::<T>(search, x[0].slice(), out.slice_mut(), workers)),
            )
        }
        Primitive::NarrowReduce { fold, reduced } => {
            let layout = Matrices::new(&input.shape, &reduced);
            kernel(read, move |x, out, workers| narrow::reduce(fold, &layout, x[0], out, workers))
        }
        Primitive::Scan { reducer, axis, exclusive, reverse } => {
            let around = shape::around(&input.shape, axis);
            kernel(read * 4, move |x, out, workers| {
                // Wrapping totals have the same bits for signed and unsigned integers, so one kernel serves both.
                dispatch!(out.dtype(), T => scan::scan::<T>(reducer, around, exclusive, reverse, x[0].slice(), out.slice_mut(), workers);
                    F32 => f32, F64 => f64, I64 | U64 => u64, I32 | U32 => u32, I16 | U16 => u16, I8 | U8 => u8;
                    unreachable!("ops widen their operands first"))
            })
        }
        Primitive::CheckedTotals(totals) => checked_totals::bind(totals, input, output),
        Primitive::Softmax { log } => kernel(read * 3, move |x, out, workers| {
            with_float!(out.dtype(), T => {
                let run = if log { softmax::log_softmax::<T> } else { softmax::softmax::<T> };
                run(row, x[0].slice(), out.slice_mut(), workers)
            })
        }),
        Primitive::CrossEntropy { sparse } => (cross_entropy(row, sparse), read * 4),
        Primitive::LayerNorm { epsilon } => kernel(read * 2, move |x, out, workers| {
            with_float!(out.dtype(), T => {
                normalize::layer_norm::<T>(x[0].slice(), x[1].slice(), x[2].slice(), epsilon.convert(), out.slice_mut(), workers)
            })
        }),
        Primitive::LayerNormGradient { epsilon } => (layer_norm_gradient(epsilon), read * 3),
        Primitive::RmsNorm { width, epsilon } => kernel(read, move |x, out, workers| {
            let scale = x.get(1).map(|scale| scale.slice());
            normalize::rms_norm(x[0].slice(), width, scale, epsilon, out.slice_mut(), workers)
        }),
        Primitive::Rotate(rotation) => kernel(read, move |x, out, workers| {
            rotate::rotate(&rotation, [0, 1, 2].map(|at| x[at].slice()), out.slice_mut(), workers)
        }),
        Primitive::Sort { count, descending } => {
            let cycles = read.saturating_mul(10 + 8 * count.max(1).ilog2() as usize);
            kernel(cycles, move |x, out, workers| {
                workers.for_rows(out.slice_mut(), count, cycles, |first, out| {
                    with_arithmetic!(x[0].dtype(), T => sort::sort_rows::<T>(&x[0].slice()[first * row..], row, out, count, descending))
                })
            })
        }
        Primitive::Copy(region) => {
            let strided = strided(&region);
            kernel(count, move |x, out, workers| copy(&strided, x[0], out, workers))
        }
        Primitive::DynamicSlice { counts } => {
            let shape = input.shape.clone();
            kernel(count, move |x, out, workers| {
                copy(&strided(&Region::block(&shape, x[1].slice(), &counts)?), x[0], out, workers)
            })
        }
        Primitive::Pad(region) => {
            let strided = strided(&region);
            kernel(count, move |x, out, _| {
                with_element!(out.dtype(), T => {
                    out.slice_mut::<T>().fill(T::default());
                    strided.scatter::<T>(x[0].slice(), out.slice_mut());
                });
                Ok(())
            })
        }
        Primitive::Concat { axis } => {
            let runs: Vec<usize> = inputs.iter().map(|part| shape::len(&part.shape[axis..])).collect();
            kernel(
                count / 2,
                move |parts, out, workers| with_element!(out.dtype(), T => concat::concat::<T>(parts, &runs, out.slice_mut(), workers)),
            )
        }
        Primitive::Gather { axis } => {
            let (_, size, row) = shape::around(&input.shape, axis);
            let cycles = count / row.max(1) * (row / 2 + 8);
            kernel(
                cycles,
                move |x, out, workers| with_element!(out.dtype(), T => gather::gather::<T>(x[0].slice(), (size, row), x[1].slice(), out.slice_mut(), cycles, workers)),
            )
        }
        Primitive::Scatter { axis, shape, accumulates } => {
            let (_, size, row) = shape::around(&shape, axis);
            kernel(count / 2 + read + 10 * inputs[1].count(), move |x, out, _| {
                if !accumulates {
                    out.bytes_mut().fill(0);
                }
                with_arithmetic!(out.dtype(), T => scatter::scatter::<T>(x[0].slice(), (size, row), x[1].slice(), out.slice_mut()))
            })
        }
        Primitive::Positions(kind) => {
            let given = input.shape.clone();
            kernel(read * 10, move |x, out, _| gather::positions(&kind, x[0].slice(), &given, out.slice_mut()))
        }
        Primitive::Iota { start, step } => kernel(count, move |_, out, workers| {
            workers.for_rows(out.slice_mut::<i64>(), 1, count, |first, part| {
                part.iter_mut()
                    .zip(first as i64..)
                    .for_each(|(out, at)| *out = start.wrapping_add(at.wrapping_mul(step)));
                Ok(())
            })
        }),
        Primitive::Check(requirement) => kernel(count, move |x, out, _| check(requirement, x[0], out)),
        Primitive::Custom(it) => {
            (Box::new(move |x, outputs, context| (it.run)(x, &mut outputs[0], context)), it.cycles)
        }
    })
}

/// Runs a primitive with a single output once, outside any plan.
pub fn evaluate(
    primitive: &Primitive,
    inputs: &[&Buffer],
    input_types: &[TensorType],
    output: &TensorType,
    context: &Context,
) -> Result<Buffer> {
    let (run, _) = bind(primitive, input_types, std::slice::from_ref(output))?;
    let mut result = Buffer::for_overwrite(output.dtype, output.count())?;
    run(inputs, std::slice::from_mut(&mut result), context)?;
    Ok(result)
}

/// Wraps a kernel that has a single output.
pub(super) fn kernel(
    cycles: usize,
    run: impl Fn(&[&Buffer], &mut Buffer, &Workers) -> Result<()> + Send + Sync + 'static,
) -> (KernelFn, usize) {
    (Box::new(move |inputs, outputs, context| run(inputs, &mut outputs[0], &context.workers)), cycles)
}

fn elementwise(expression: Expression) -> (KernelFn, usize) {
    let program = Program::new(expression);
    let cycles = program.cycles;
    (Box::new(move |inputs, outputs, context| program.run(inputs, outputs, &context.workers)), cycles)
}

fn expanded_depthwise(it: ExpandedDepthwise, cycles: usize) -> (KernelFn, usize) {
    let [first, second] = it.epilogues;
    kernel(cycles, move |x, out, workers| {
        // From here on, the filter is the second input again.
        let rest = &x[1 + usize::from(first.scale) + usize::from(first.bias)..];
        with_float!(out.dtype(), T => {
            let pointwise = (x[1].slice(), Epilogue::bind(first, x));
            let depthwise = (rest[1].slice(), Epilogue::bind(second, rest));
            depthwise::expanded::<T>(&it, x[0].slice(), [pointwise, depthwise], out.slice_mut(), workers)
        })
    })
}

fn convolution_gradient(it: Convolution, of_input: bool, count: usize) -> (KernelFn, usize) {
    kernel((it.multiplies() / 8).saturating_add(count), move |x, out, workers| {
        with_float!(out.dtype(), T => {
            let run = match (it.depthwise, of_input) {
                (false, true) => conv::input_gradient::<T>,
                (false, false) => conv::filter_gradient::<T>,
                (true, true) => depthwise::input_gradient::<T>,
                (true, false) => depthwise::filter_gradient::<T>,
            };
            run(&it, x[0].slice(), x[1].slice(), out.slice_mut(), workers)
        })
    })
}

fn pooled(window: Window, pooling: Pooling) -> (KernelFn, usize) {
    let pixels = window.covered().saturating_add(window.batch * window.input_pixels());
    kernel(pixels.saturating_mul(window.channels), move |x, out, workers| {
        with_float!(out.dtype(), T => {
            let (a, b, out) = (x[0].slice::<T>(), x[1].slice::<T>(), out.slice_mut::<T>());
            match pooling {
                Pooling::Max => pool::max(&window, a, out, workers),
                Pooling::MaxGradient => pool::max_gradient(&window, a, b, out, workers),
                Pooling::MaxSelect => pool::max_select(&window, a, b, out, workers),
                Pooling::Average => pool::average(&window, a, out, workers),
                Pooling::AverageGradient => pool::average_gradient(&window, a, out, workers),
            }
        })
    })
}

fn cross_entropy(classes: usize, sparse: bool) -> KernelFn {
    Box::new(move |x, outputs, context| {
        let [loss, backprop] = outputs else { unreachable!("it has two outputs") };
        with_float!(loss.dtype(), T => {
            let (logits, loss, backprop) = (x[0].slice::<T>(), loss.slice_mut(), backprop.slice_mut());
            if sparse {
                softmax::sparse_cross_entropy(classes, logits, x[1].slice(), loss, backprop, &context.workers)
            } else {
                softmax::cross_entropy(classes, logits, x[1].slice(), loss, backprop, &context.workers)
            }
        })
    })
}

fn quantize(x: &[&Buffer], outputs: &mut [Buffer], context: &Context) -> Result<()> {
    let [bytes, scale, zero] = outputs else { unreachable!("it has three outputs") };
    (scale.slice_mut()[0], zero.slice_mut()[0]) =
        quantized::dynamic::quantize(x[0].slice(), bytes.slice_mut(), &context.workers)?;
    Ok(())
}

fn layer_norm_gradient(epsilon: f64) -> KernelFn {
    Box::new(move |x, outputs, context| {
        let [x_grad, scale_grad] = outputs else { unreachable!("it has two outputs") };
        with_float!(x_grad.dtype(), T => {
            let inputs = [0, 1, 2].map(|at| x[at].slice::<T>());
            normalize::layer_norm_gradient(inputs, epsilon.convert(), x_grad.slice_mut(), scale_grad, &context.workers)
        })
    })
}

fn strided(region: &Region) -> Strided {
    Strided::new(&region.shape, &region.strides, if region.shape.contains(&0) { 0 } else { region.offset })
}

fn copy(strided: &Strided, source: &Buffer, out: &mut Buffer, workers: &Workers) -> Result<()> {
    with_element!(out.dtype(), T => strided.gather::<T>(source.slice(), out.slice_mut(), workers))
}

fn check(requirement: Requirement, x: &Buffer, out: &mut Buffer) -> Result<()> {
    let (holds, problem): (fn(f64) -> bool, _) = match requirement {
        Requirement::NonZeroDivisor => (|divisor| divisor != 0.0, "integer division by zero"),
        Requirement::NonNegativeExponent => (|exponent| exponent >= 0.0, "an integer to a negative integer power"),
        Requirement::FiniteIndex => (f64::is_finite, "an index is NaN or infinite"),
        Requirement::WholeNumber => (|x| x.fract() == 0.0, "a variable of integers cannot hold a fraction"),
    };
    ensure!(
        with_number!(x.dtype(), T => x.slice::<T>().iter().all(|x| holds(x.convert())), else true),
        Execution,
        "{problem}"
    );
    out.bytes_mut().copy_from_slice(x.bytes());
    Ok(())
}
