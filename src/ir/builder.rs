//! Appends instructions, or runs them at once when their inputs are known.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::*;
use crate::context::{Context, Datum, Numerics};
use crate::error::Result;
use crate::tensor::{Buffer, DType, Tensor, TensorType, shape};

/// Folding more than this would make planning slow, and plans large.
const FOLD_CYCLES: usize = 200_000;
const FOLD_BYTES: usize = 64 << 10;

/// Constants up to this size are shared by content, so that equal axes and shapes are seen to be equal.
const INTERN_BYTES: usize = 64;

pub struct Builder<'a> {
    pub context: &'a Context<'a>,
    /// Run everything at once, effects too. That is how an op runs when its shapes depend on data.
    pub(super) eager: bool,
    pub passes: Passes,
    pub values: Vec<ValueInfo>,
    pub instructions: Vec<Instruction>,
    pub variables: Vec<Tracked>,
    pub(super) variable_positions: FxHashMap<usize, usize>,
    pub(super) variables_unknown: bool,
    /// Where new instructions go, and which node they are for.
    pub place: Place,
    pub origin: Arc<Origin>,
    interned: FxHashMap<(DType, SmallVec<[u8; 16]>), ValueId>,
}

impl<'a> Builder<'a> {
    pub fn planning(context: &'a Context<'a>, passes: Passes) -> Self {
        Self {
            context,
            eager: false,
            passes,
            values: Vec::new(),
            instructions: Vec::new(),
            variables: Vec::new(),
            variable_positions: FxHashMap::default(),
            variables_unknown: false,
            place: Place::default(),
            origin: Arc::default(),
            interned: FxHashMap::default(),
        }
    }

    pub fn eager(context: &'a Context<'a>) -> Self {
        Self { eager: true, ..Self::planning(context, Passes::NONE) }
    }

    pub fn numerics(&self) -> Numerics {
        self.context.numerics
    }

    /// Fails while planning, for an op whose cost cannot be told beforehand.
    pub fn only_when_running(&self) -> Result<()> {
        crate::ensure!(self.eager, Execution, "it must wait for the run");
        Ok(())
    }

    /// Forgets every value and instruction from these positions on.
    pub fn truncate(&mut self, values: usize, instructions: usize) {
        self.values.truncate(values);
        self.instructions.truncate(instructions);
        self.interned.retain(|_, id| (*id as usize) < values);
    }

    /// A value that no instruction has computed yet: dynamic if it has no type.
    pub fn declare(&mut self, tensor_type: Option<&TensorType>, level: Level) -> Value {
        let (id, layout) = (self.values.len() as ValueId, tensor_type.map(|it| (it.dtype, it.count())));
        self.values.push(ValueInfo { layout, constant: None, producer: None, level });
        tensor_type.map_or(Value::Dynamic(id), |it| Val { id, dtype: it.dtype, shape: it.shape.clone() }.into())
    }

    pub fn constant(&mut self, tensor: Tensor) -> Val {
        let TensorType { dtype, shape } = tensor.tensor_type();
        let (buffer, fresh) = (tensor.into_buffer(), self.values.len() as ValueId);
        let shared = self.passes.merge && dtype != DType::Text && buffer.bytes().len() <= INTERN_BYTES;
        let id = if shared { *self.interned.entry((dtype, buffer.bytes().into())).or_insert(fresh) } else { fresh };
        if id == fresh {
            self.values.push(ValueInfo {
                layout: Some((dtype, buffer.len())),
                constant: Some(buffer),
                producer: None,
                level: 0,
            });
        }
        Val { id, dtype, shape }
    }

    pub fn scalar(&mut self, value: f64, dtype: DType) -> Result<Val> {
        Ok(self.constant(Tensor::scalar(value)?.cast(dtype)?))
    }

    pub fn known(&self, val: &Val) -> Option<Tensor> {
        Tensor::new(&val.shape, self.values[val.id as usize].constant.clone()?).ok()
    }

    pub fn producer(&self, val: &Val) -> Option<&Instruction> {
        self.values[val.id as usize].producer.map(|position| &self.instructions[position])
    }

    pub fn value_of(&mut self, datum: Datum) -> Value {
        match datum {
            Datum::Nil => Value::Nil,
            Datum::Tensor(tensor) => self.constant(tensor).into(),
            Datum::Tuple(items) => Value::tuple(items.iter().map(|item| self.value_of(item.clone()))),
        }
    }

    pub fn datum_of(&self, value: &Value) -> Option<Datum> {
        match value {
            Value::Nil => Some(Datum::Nil),
            Value::Static(val) => self.known(val).map(Datum::Tensor),
            Value::Tuple(items) => {
                items.iter().map(|item| self.datum_of(item)).collect::<Option<_>>().map(Datum::Tuple)
            }
            Value::Dynamic(_) => None,
        }
    }

    /// Appends an instruction. A pure one moves out of every loop that its inputs do not depend on.
    pub fn push(
        &mut self,
        (name, purity, cycles): (&'static str, Purity, usize),
        action: Action,
        inputs: SmallVec<[Value; 2]>,
        outputs: &[Option<TensorType>],
    ) -> SmallVec<[Value; 1]> {
        let mut place = self.place;
        if purity == Purity::Pure && place.level > 0 {
            let mut level = 0;
            inputs
                .iter()
                .for_each(|input| input.for_each_id(&mut |id| level = level.max(self.values[id as usize].level)));
            if level < place.level {
                place = Place { level, phase: Phase::Lazy };
            }
        }
        let first = self.values.len();
        let outputs: SmallVec<_> = outputs.iter().map(|output| self.declare(output.as_ref(), place.level)).collect();
        self.values[first..].iter_mut().for_each(|value| value.producer = Some(self.instructions.len()));
        let (origin, fused) = (self.origin.clone(), Vec::new());
        self.instructions.push(Instruction {
            name,
            action,
            inputs,
            outputs: outputs.clone(),
            purity,
            place,
            cycles,
            origin,
            fused,
        });
        outputs
    }

    /// A kernel with one output.
    pub fn kernel(
        &mut self,
        name: &'static str,
        inputs: &[&Val],
        output: TensorType,
        cycles: usize,
        run: impl Fn(&[&Buffer], &mut Buffer, &Context) -> Result<()> + Send + Sync + 'static,
    ) -> Result<Val> {
        let run: KernelFn = Arc::new(move |inputs, outputs, context| run(inputs, &mut outputs[0], context));
        Ok(self.kernels(name, inputs, &[output], cycles, run)?.remove(0))
    }

    pub fn kernels(
        &mut self,
        name: &'static str,
        inputs: &[&Val],
        outputs: &[TensorType],
        cycles: usize,
        run: KernelFn,
    ) -> Result<SmallVec<[Val; 2]>> {
        outputs.iter().try_for_each(|output| shape::checked_len(&output.shape).map(drop))?;
        let fold = |known: SmallVec<[&Buffer; 4]>| {
            let allocate = |output: &TensorType| Buffer::for_overwrite(output.dtype, output.count());
            let mut buffers = outputs.iter().map(allocate).collect::<Result<SmallVec<[_; 2]>>>()?;
            run(&known, &mut buffers, self.context).map(|()| buffers)
        };
        if let Some(buffers) = self.foldable(inputs, outputs, cycles).map(fold).transpose()? {
            let tensors = outputs.iter().zip(buffers).map(|(output, buffer)| Tensor::new(&output.shape, buffer));
            return tensors.map(|tensor| Ok(self.constant(tensor?))).collect();
        }
        Ok(self.push_static((name, Purity::Pure, cycles), Action::Kernel(run, Form::Opaque), inputs, outputs))
    }

    /// Says what the kernel that computed `val` does, unless it was folded.
    pub fn describe(&mut self, val: &Val, form: Form) {
        if let Some(position) = self.values[val.id as usize].producer
            && let Action::Kernel(_, old) = &mut self.instructions[position].action
        {
            *old = form;
        }
    }

    /// An instruction that is never folded, merged or moved. An op emits it last, so that a lowering which fails has
    /// no effect.
    pub fn effect(
        &mut self,
        about: (&'static str, Purity, usize),
        inputs: &[&Val],
        output: Option<TensorType>,
        run: impl Fn(&[&Buffer], &Context) -> Result<Option<Buffer>> + Send + Sync + 'static,
    ) -> Result<Value> {
        output.iter().try_for_each(|output| shape::checked_len(&output.shape).map(drop))?;
        if self.eager {
            let known = self.foldable(inputs, &[], 0).expect("an eager builder knows every value");
            let result = run(&known, self.context)?.zip(output);
            drop(known);
            return result
                .map_or(Ok(Value::Nil), |(buffer, it)| Ok(self.constant(Tensor::new(&it.shape, buffer)?).into()));
        }
        let inputs = inputs.iter().map(|&input| input.clone().into()).collect();
        // With no result it still needs an output, by which a branch can demand it.
        let result = self.push(about, Action::Effect(Box::new(run)), inputs, std::slice::from_ref(&output)).remove(0);
        Ok(if output.is_some() { result } else { Value::Nil })
    }

    /// Has these values computed, whether or not anything reads them. The result stands for them all.
    pub fn join(&mut self, values: SmallVec<[Value; 2]>) -> Value {
        if self.eager {
            Value::Nil
        } else {
            self.push(("join", Purity::Acts, 0), Action::Join, values, &[None]).remove(0)
        }
    }

    pub(super) fn push_static(
        &mut self,
        about: (&'static str, Purity, usize),
        action: Action,
        inputs: &[&Val],
        outputs: &[TensorType],
    ) -> SmallVec<[Val; 2]> {
        let inputs = inputs.iter().map(|&input| input.clone().into()).collect();
        let outputs: SmallVec<[_; 2]> = outputs.iter().cloned().map(Some).collect();
        self.push(about, action, inputs, &outputs).iter().filter_map(Value::as_static).cloned().collect()
    }

    pub(super) fn foldable(
        &self,
        inputs: &[&Val],
        outputs: &[TensorType],
        cycles: usize,
    ) -> Option<SmallVec<[&Buffer; 4]>> {
        let small = cycles <= FOLD_CYCLES && outputs.iter().all(|output| output.bytes() <= FOLD_BYTES);
        let mut known = smallvec![];
        for input in inputs {
            known.push(self.values[input.id as usize].constant.as_ref()?);
        }
        (self.eager || (self.passes.fold && small)).then_some(known)
    }
}
