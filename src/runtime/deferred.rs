//! Runs an op whose shapes were not known while planning. Its kernels are kept for as long as it meets the same shapes,
//! so a decoding loop lowers again only the ops that touch its growing axis.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::builder::Builder;
use crate::context::{Context, RuntimeValue};
use crate::cpu::{self, KernelFn};
use crate::error::Result;
use crate::graph::Node;
use crate::ir::{Passes, Value};
use crate::ops::{Op, Role};
use crate::tensor::{Buffer, DType, Tensor, TensorType};

/// An integer tensor of up to this many elements may be a shape, axes or paddings, whose values a lowering reads.
const SHAPE_LEN: usize = 16;

/// A lowering with larger constants is not cached, as they would outlive the run that needed them.
const KEPT_BYTES: usize = 64 << 10;

/// What a lowering may depend on in one input. It is the key of the cached kernels.
enum Signature {
    Nil,
    Typed(TensorType),
    Known(Tensor),
    Tuple(Vec<Signature>),
}

impl Signature {
    fn of(runtime_value: &RuntimeValue) -> Self {
        match runtime_value {
            RuntimeValue::Nil => Self::Nil,
            RuntimeValue::Tensor(it) if it.dtype().is_integer() && it.len() <= SHAPE_LEN => Self::Known(it.clone()),
            RuntimeValue::Tensor(it) => Self::Typed(it.tensor_type()),
            RuntimeValue::Tuple(items) => Self::Tuple(items.iter().map(Self::of).collect()),
        }
    }

    fn all_match(signatures: &[Self], data: &[RuntimeValue]) -> bool {
        let matches = |pair: (&Self, &RuntimeValue)| match pair {
            (Self::Nil, RuntimeValue::Nil) => true,
            (Self::Typed(own), RuntimeValue::Tensor(it)) => it.has_type(own),
            (Self::Known(own), RuntimeValue::Tensor(it)) => {
                (own.dtype(), own.shape(), own.buffer().bytes()).eq(&(it.dtype(), it.shape(), it.buffer().bytes()))
            }
            (Self::Tuple(own), RuntimeValue::Tuple(items)) => Self::all_match(own, items),
            _ => false,
        };
        signatures.len() == data.len() && signatures.iter().zip(data).all(matches)
    }

    fn declare(&self, builder: &mut Builder) -> Value {
        match self {
            Self::Nil => Value::Nil,
            Self::Typed(it) => builder.declare(Some(it), 0),
            Self::Known(it) => builder.constant(it.clone()).into(),
            Self::Tuple(items) => Value::tuple(items.iter().map(|item| item.declare(builder))),
        }
    }
}

/// A kernel with the numbers of the values that it reads and writes.
struct Bound {
    run: KernelFn,
    inputs: SmallVec<[usize; 3]>,
    /// Each with the type of the buffer that the kernel is handed.
    outputs: SmallVec<[(usize, TensorType); 1]>,
}

/// An op's kernels for one signature. Its first values are the tensors among its inputs, in order.
struct Routine {
    constants: Vec<Option<Buffer>>,
    kernels: Vec<Bound>,
    result: Value,
}

impl Routine {
    /// `None` if the op needs to see more of its inputs, or fails. It is then run eagerly, which also gives its error.
    fn new(op: Op, node: &Node, signatures: &[Signature], context: &Context) -> Option<Self> {
        let mut builder = Builder::planning(context, Passes { fold: true, ..Passes::NONE });
        let inputs: SmallVec<[Value; 3]> = signatures.iter().map(|input| input.declare(&mut builder)).collect();
        let result = op.lower(&mut builder, &inputs, &node.attributes).ok()?;
        let number = |value: &Value| value.id().map(|id| id as usize);
        let mut kernels = Vec::with_capacity(builder.instructions.len());
        for instruction in &builder.instructions {
            let (primitive, [inputs, mut outputs]) = (instruction.primitive()?, instruction.types());
            let run = cpu::bind(primitive, &inputs, &outputs).ok()?.0;
            if primitive.replaces_its_output() {
                outputs[0] = TensorType::new(outputs[0].dtype, &[0]);
            }
            kernels.push(Bound {
                run,
                inputs: instruction.inputs.iter().filter_map(number).collect(),
                outputs: instruction.outputs.iter().filter_map(number).zip(outputs).collect(),
            });
        }
        let is_small = |(dtype, count): (DType, usize)| dtype.width() * count <= KEPT_BYTES;
        let keeps_little = builder.values.iter().all(|it| it.constant.is_none() || it.storage.is_some_and(is_small));
        keeps_little.then(|| Self {
            constants: builder.values.iter().map(|it| it.plain_constant().cloned()).collect(),
            kernels,
            result,
        })
    }

    fn run(&self, inputs: &[RuntimeValue], context: &Context) -> Result<RuntimeValue> {
        let mut values = SmallVec::<[Option<Buffer>; 8]>::new();
        push_buffers(inputs, &mut values);
        values.extend(self.constants[values.len()..].iter().cloned());
        for Bound { run, inputs, outputs } in &self.kernels {
            let results = outputs.iter().map(|(_, it)| Buffer::for_overwrite(it.dtype, it.count()));
            let mut results = results.collect::<Result<SmallVec<[_; 2]>>>()?;
            run(&SmallVec::<[_; 4]>::from_iter(inputs.iter().map(|&at| computed(&values, at))), &mut results, context)?;
            outputs.iter().zip(results).for_each(|(&(at, _), result)| values[at] = Some(result));
        }
        runtime_value_of(&self.result, &values)
    }
}

fn push_buffers(data: &[RuntimeValue], values: &mut SmallVec<[Option<Buffer>; 8]>) {
    for runtime_value in data {
        match runtime_value {
            RuntimeValue::Nil => {}
            RuntimeValue::Tensor(tensor) => values.push(Some(tensor.buffer().clone())),
            RuntimeValue::Tuple(items) => push_buffers(items, values),
        }
    }
}

fn computed(values: &[Option<Buffer>], number: usize) -> &Buffer {
    values[number].as_ref().expect("inputs are computed before their users")
}

fn runtime_value_of(value: &Value, values: &[Option<Buffer>]) -> Result<RuntimeValue> {
    Ok(match value {
        Value::Nil => RuntimeValue::Nil,
        Value::Static(val) => RuntimeValue::Tensor(Tensor::new(&val.shape, computed(values, val.id as usize).clone())?),
        Value::Tuple(items) => {
            RuntimeValue::Tuple(items.iter().map(|item| runtime_value_of(item, values)).collect::<Result<_>>()?)
        }
        Value::Dynamic(_) => unreachable!("primitives have static results"),
    })
}

/// What a node's op came to for one signature.
struct Lowering {
    node: Arc<Node>,
    signatures: Vec<Signature>,
    routine: Option<Routine>,
}

/// The latest lowering of each deferred step, and of each op. The layers of a decoder meet a new length one after
/// another, and so share that.
#[derive(Default)]
pub(super) struct Lowerings {
    by_step: FxHashMap<u32, Arc<Lowering>>,
    by_op: FxHashMap<&'static str, Arc<Lowering>>,
}

impl Lowerings {
    pub fn run(
        &mut self,
        step: u32,
        node: &Arc<Node>,
        inputs: Vec<RuntimeValue>,
        context: &Context,
    ) -> Result<RuntimeValue> {
        let op = node.op.expect("only an op is deferred");
        if op.role != Role::Pure {
            return op.run(inputs, &node.attributes, context);
        }
        let fits = |it: &&Arc<Lowering>| Signature::all_match(&it.signatures, &inputs);
        let lowering = match self.by_step.get(&step).filter(fits) {
            Some(own) => own,
            None => {
                let shared = self.by_op.get(op.name).filter(fits).filter(|it| Arc::ptr_eq(&it.node, node));
                let lowering = shared.cloned().unwrap_or_else(|| {
                    let signatures = Vec::from_iter(inputs.iter().map(Signature::of));
                    let routine = Routine::new(op, node, &signatures, context);
                    Arc::new(Lowering { node: node.clone(), signatures, routine })
                });
                self.by_op.insert(op.name, lowering.clone());
                self.by_step.entry(step).insert_entry(lowering).into_mut()
            }
        };
        match &lowering.routine {
            Some(routine) => routine.run(&inputs, context),
            None => op.run(inputs, &node.attributes, context),
        }
    }
}
