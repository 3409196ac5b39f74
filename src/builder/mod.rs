//! Appends instructions, or runs them at once when their inputs are known.

mod elementwise;
mod integers;
mod movement;
mod promotion;
mod value_info;
mod variables;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use promotion::{arithmetic_dtype, common_dtype};
pub use value_info::ValueInfo;
pub use variables::Tracked;

use crate::constants::Constant;
use crate::context::{Context, Numerics, RuntimeValue};
use crate::cpu;
use crate::error::Result;
use crate::ir::*;
use crate::tensor::{Buffer, DType, Tensor, TensorType, shape};

/// Folding more than this would make planning slow, and plans large.
const FOLD_CYCLES: usize = 200_000;
const FOLD_BYTES: usize = 64 << 10;

/// Constants up to this size are shared by content, so that equal axes and shapes are seen to be equal.
const INTERN_BYTES: usize = 64;

pub struct Builder<'a> {
    pub context: &'a Context<'a>,
    /// Eager mode runs every instruction at once, effects too. It serves ops whose shapes depend on data.
    eager: bool,
    pub passes: Passes,
    pub values: Vec<ValueInfo>,
    pub instructions: Vec<Instruction>,
    pub variables: Vec<Tracked>,
    variable_positions: FxHashMap<usize, usize>,
    variables_unknown: bool,
    /// Where new instructions go, and which node they are for.
    pub place: Place,
    pub origin: Arc<Origin>,
    /// That node's integers keep their declared width under either numerics, as those of an imported model must.
    pub wraps: bool,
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
            wraps: false,
            interned: FxHashMap::default(),
        }
    }

    pub fn eager(context: &'a Context<'a>) -> Self {
        Self { eager: true, ..Self::planning(context, Passes::NONE) }
    }

    pub fn numerics(&self) -> Numerics {
        self.context.numerics
    }

    /// Fails while planning, and so defers the op to the run. For an op whose result's size depends on data.
    pub fn only_when_running(&self) -> Result<()> {
        crate::ensure!(self.eager, DependsOnData, "its size depends on data");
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
        let (id, storage) = (self.values.len() as ValueId, tensor_type.map(|it| (it.dtype, it.count())));
        self.values.push(ValueInfo { storage, constant: None, producer: None, level });
        tensor_type
            .map_or(Value::Dynamic(id), |it| StaticTensor { id, dtype: it.dtype, shape: it.shape.clone() }.into())
    }

    pub fn constant(&mut self, tensor: Tensor) -> StaticTensor {
        let TensorType { dtype, shape } = tensor.tensor_type();
        let (buffer, fresh) = (tensor.into_buffer(), self.values.len() as ValueId);
        let shared = self.passes.merge && dtype != DType::Text && buffer.bytes().len() <= INTERN_BYTES;
        let id = if shared { *self.interned.entry((dtype, buffer.bytes().into())).or_insert(fresh) } else { fresh };
        if id == fresh {
            self.values.push(Constant::Plain(buffer).into());
        }
        StaticTensor { id, dtype, shape }
    }

    /// A constant of the graph, which may be a weight.
    pub fn literal(&mut self, constant: &Constant, shape: &[usize]) -> Result<StaticTensor> {
        if self.eager || constant.weight().is_none() {
            return Ok(self.constant(Tensor::new(shape, constant.read()?)?));
        }
        let id = self.values.len() as ValueId;
        self.values.push(constant.clone().into());
        Ok(StaticTensor { id, dtype: constant.dtype(), shape: shape.into() })
    }

    pub fn scalar(&mut self, value: f64, dtype: DType) -> Result<StaticTensor> {
        Ok(self.constant(Tensor::scalar(value)?.cast(dtype)?))
    }

    pub fn known(&self, val: &StaticTensor) -> Option<Tensor> {
        Tensor::new(&val.shape, self.values[val.id as usize].constant.as_ref()?.read().ok()?).ok()
    }

    /// As [`Self::known`]. While the elements are unknown this fails, and the op runs later.
    pub fn elements(&self, val: &StaticTensor) -> Result<Tensor> {
        self.known(val).ok_or_else(|| crate::error!(DependsOnData, "its result's type or shape depends on data"))
    }

    pub fn producer(&self, val: &StaticTensor) -> Option<&Instruction> {
        self.values[val.id as usize].producer.map(|position| &self.instructions[position])
    }

    /// The primitive that computes `val`, with its inputs and its first output.
    pub fn computed_by(&self, val: &StaticTensor) -> Option<(&Primitive, SmallVec<[&StaticTensor; 3]>, &StaticTensor)> {
        let it = self.producer(val)?;
        Some((it.primitive()?, it.inputs.iter().filter_map(Value::as_static).collect(), it.outputs[0].as_static()?))
    }

    pub fn value_of(&mut self, runtime_value: RuntimeValue) -> Value {
        match runtime_value {
            RuntimeValue::Nil => Value::Nil,
            RuntimeValue::Tensor(tensor) => self.constant(tensor).into(),
            RuntimeValue::Tuple(items) => Value::tuple(items.iter().map(|item| self.value_of(item.clone()))),
        }
    }

    pub fn runtime_value_of(&self, value: &Value) -> Option<RuntimeValue> {
        match value {
            Value::Nil => Some(RuntimeValue::Nil),
            Value::Static(val) => self.known(val).map(RuntimeValue::Tensor),
            Value::Tuple(items) => {
                items.iter().map(|item| self.runtime_value_of(item)).collect::<Option<_>>().map(RuntimeValue::Tuple)
            }
            Value::Dynamic(_) => None,
        }
    }

    /// Appends an instruction. A pure one moves out of every loop that its inputs do not depend on.
    pub fn push(
        &mut self,
        (name, purity): (&'static str, Purity),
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
            origin,
            fused,
        });
        outputs
    }

    /// A primitive with one output.
    pub fn compute(
        &mut self,
        name: &'static str,
        primitive: Primitive,
        inputs: &[&StaticTensor],
        output: TensorType,
    ) -> Result<StaticTensor> {
        Ok(self.compute_all(name, primitive, inputs, &[output])?.remove(0))
    }

    pub fn compute_all(
        &mut self,
        name: &'static str,
        primitive: Primitive,
        inputs: &[&StaticTensor],
        outputs: &[TensorType],
    ) -> Result<SmallVec<[StaticTensor; 2]>> {
        outputs.iter().try_for_each(|output| shape::checked_len(&output.shape).map(drop))?;
        let Some(buffers) = self.fold(&primitive, inputs, outputs)? else {
            return Ok(self.push_primitive(name, primitive, inputs, outputs));
        };
        let tensors = outputs.iter().zip(buffers).map(|(output, buffer)| Tensor::new(&output.shape, buffer));
        tensors.map(|tensor| Ok(self.constant(tensor?))).collect()
    }

    /// See [`Custom`].
    pub fn custom(
        &mut self,
        name: &'static str,
        inputs: &[&StaticTensor],
        output: TensorType,
        cycles: usize,
        run: impl Fn(&[&Buffer], &mut Buffer, &Context) -> Result<()> + Send + Sync + 'static,
    ) -> Result<StaticTensor> {
        self.compute(name, Primitive::Custom(Custom { run: Arc::new(run), cycles }), inputs, output)
    }

    /// Appends an effect. An op must do this last, so that a lowering which fails leaves no effect behind.
    pub fn effect(
        &mut self,
        name: &'static str,
        effect: Effect,
        inputs: &[&StaticTensor],
        output: Option<TensorType>,
    ) -> Result<Value> {
        output.iter().try_for_each(|output| shape::checked_len(&output.shape).map(drop))?;
        if self.eager {
            let (run, _) = cpu::bind_effect(&effect, &types(inputs), output.as_ref());
            let result = run(&self.plain_constants(inputs).expect("an eager builder knows every value"), self.context)?;
            let Some((buffer, output)) = result.zip(output) else { return Ok(Value::Nil) };
            return Ok(self.constant(Tensor::new(&output.shape, buffer)?).into());
        }
        let purity = if matches!(effect, Effect::Read(_)) { Purity::Reads } else { Purity::Acts };
        let inputs = inputs.iter().map(|&input| input.clone().into()).collect();
        // An effect with no result still gets an output: a token, by which a branch can depend on it.
        let result = self.push((name, purity), Action::Effect(effect), inputs, std::slice::from_ref(&output)).remove(0);
        Ok(if output.is_some() { result } else { Value::Nil })
    }

    /// Forces these values to be computed, even if nothing reads them. The result is a token that depends on them all.
    pub fn join(&mut self, values: SmallVec<[Value; 2]>) -> Value {
        if self.eager { Value::Nil } else { self.push(("join", Purity::Acts), Action::Join, values, &[None]).remove(0) }
    }

    fn push_primitive(
        &mut self,
        name: &'static str,
        primitive: Primitive,
        inputs: &[&StaticTensor],
        outputs: &[TensorType],
    ) -> SmallVec<[StaticTensor; 2]> {
        let inputs = inputs.iter().map(|&input| input.clone().into()).collect();
        let outputs: SmallVec<[_; 2]> = outputs.iter().cloned().map(Some).collect();
        let results = self.push((name, Purity::Pure), Action::Compute(primitive), inputs, &outputs);
        results.iter().filter_map(Value::as_static).cloned().collect()
    }

    /// Constant folding: the primitive's results, if its inputs are constants and it is cheap enough.
    fn fold(
        &self,
        primitive: &Primitive,
        inputs: &[&StaticTensor],
        outputs: &[TensorType],
    ) -> Result<Option<SmallVec<[Buffer; 2]>>> {
        let wanted = self.eager || (self.passes.fold && outputs.iter().all(|output| output.bytes() <= FOLD_BYTES));
        let constants = inputs.iter().map(|val| self.values[val.id as usize].constant.as_ref());
        let Some(constants) = constants.collect::<Option<SmallVec<[_; 4]>>>().filter(|_| wanted) else {
            return Ok(None);
        };
        // What is made of a whole weight is left to the pass that shares it between plans.
        let is_part_of = |whole: &Constant| outputs.iter().all(|output| output.count() < whole.count());
        if constants.iter().any(|input| input.weight().is_some() && !is_part_of(input)) {
            return Ok(None);
        }
        let (run, cycles) = cpu::bind(primitive, &types(inputs), outputs)?;
        if cycles > FOLD_CYCLES && !self.eager {
            return Ok(None);
        }
        let known = constants.into_iter().map(Constant::read).collect::<Result<SmallVec<[_; 4]>>>()?;
        let allocate = |output: &TensorType| Buffer::for_overwrite(output.dtype, output.count());
        let mut buffers = outputs.iter().map(allocate).collect::<Result<SmallVec<_>>>()?;
        run(&SmallVec::<[_; 4]>::from_iter(&known), &mut buffers, self.context)?;
        Ok(Some(buffers))
    }

    fn plain_constants(&self, values: &[&StaticTensor]) -> Option<SmallVec<[&Buffer; 4]>> {
        values.iter().map(|val| self.values[val.id as usize].plain_constant()).collect()
    }
}

fn types(values: &[&StaticTensor]) -> SmallVec<[TensorType; 3]> {
    values.iter().map(|val| val.tensor_type()).collect()
}
