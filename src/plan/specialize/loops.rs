//! Lowers a `while_loop`. Its inner nodes join the same instruction list, at a level of their own.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::captures::Captures;
use super::state::{Entry, Key, LoopInfo, Specializer, Task};
use crate::error::Result;
use crate::graph::NodeId;
use crate::ir::{Action, Level, Loop, Phase, Place, Purity, StaticTensor, Value};
use crate::ops::Role;
use crate::tensor::{Bool, DType, Tensor, TensorType};
use crate::{ensure, error};

/// Planning and running recurse once for each loop within a loop.
const DEEPEST: usize = 16;

/// Fails unless a loop variable can take a value of this type without losing a fraction, or changing between number,
/// boolean and string.
pub fn check_carried(position: usize, variable: DType, result: DType) -> Result<()> {
    let fits = variable == result
        || (variable.is_float() && result.is_float())
        || (result.is_integer() && variable != DType::Text && variable != DType::Bool);
    ensure!(fits, Value, "loop variable {position} is {variable}, but the body gives it {result}");
    Ok(())
}

impl Specializer<'_> {
    /// This level and the levels of the loops around it, without level 0.
    pub(super) fn enclosing(&self, level: Level) -> impl Iterator<Item = Level> {
        std::iter::successors(Some(level), |&level| Some(self.loops[level as usize].parent))
            .take_while(|&level| level > 0)
    }

    pub(super) fn key(&self, id: NodeId, level: Level) -> Key {
        let node = self.graph.node(id);
        let read = (level > 0 && node.role() == Some(Role::ReadsVariable)).then(|| node.options().variables().next());
        let Some((variable, _)) = read.flatten() else { return (0, id) };
        let assigns = |&level: &Level| self.loops[level as usize].assigned.contains(variable);
        let owner = |level: Level| {
            let mirrored = self.loops[level as usize].mirrors.filter(|&forward| self.memo.contains_key(&(forward, id)));
            Some(level).filter(assigns).or(mirrored)
        };
        (self.enclosing(level).find_map(owner).unwrap_or(0), id)
    }

    /// The outer nodes that a loop uses are lowered before it, lazily: their effects run first, and their stateless
    /// work runs when an iteration needs it.
    pub(super) fn start_loop(&mut self, key: Key, place: Place) -> Result<Task> {
        ensure!(self.enclosing(place.level).count() < DEEPEST, Limit, "loops may nest {DEEPEST} deep at most");
        let node = self.graph.node(key.1);
        let mut captures = Captures::parse(node)?;
        let outer_frames: Vec<_> = self.enclosing(place.level).map(|level| self.loops[level as usize].frame).collect();
        let (mut inner_frames, mut seen, mut outer) = (vec![node.inner_frame], FxHashSet::default(), Vec::new());
        let mut pending: Vec<NodeId> = captures.condition.iter().chain(&captures.ends).rev().copied().collect();
        while let Some(id) = pending.pop() {
            let node = self.graph.node(id);
            if !seen.insert(id) {
                continue;
            } else if node.frame.is_some() && inner_frames.contains(&node.frame) {
                inner_frames.extend(node.inner_frame.map(Some));
                captures
                    .assigned
                    .extend(node.options().variables().filter(|_| node.writes_variables()).map(|it| it.0.clone()));
                pending.extend(node.inputs.iter().rev().flatten());
            } else if node.frame.is_none() || outer_frames.contains(&node.frame) {
                outer.push(id);
            }
        }
        let read_afresh = |&id: &NodeId| {
            let node = self.graph.node(id);
            node.role() == Some(Role::ReadsVariable)
                && node.options().variables().any(|it| captures.assigned.contains(it.0))
        };
        outer.retain(|id| !read_afresh(id));
        let given = captures.variables + captures.sequences + usize::from(captures.limit.is_some());
        let certain = node.inputs[..given].iter().flatten().chain(&captures.forward).map(|&id| (id, place));
        let inputs = certain.chain(outer.into_iter().map(|id| (id, Place { phase: Phase::Lazy, ..place })));
        let mut pending: Vec<_> = inputs.enumerate().map(|(position, (id, place))| (position, id, place)).collect();
        // The forward loop comes first, so that it is the one to decide which of the nodes that both use are lazy.
        pending[..given + usize::from(captures.forward.is_some())]
            .rotate_right(usize::from(captures.forward.is_some()));
        pending.reverse();
        let count = pending.len();
        let mut task = Task::new(key, place, pending, count);
        task.captures = Some(Box::new(captures));
        Ok(task)
    }

    /// Finds a fixed point: assumes that each variable keeps its type and shape, and lowers the body again whenever one
    /// does not.
    pub(super) fn lower_loop(&mut self, task: &Task, captures: &Captures) -> Result<Value> {
        let (origin, starts) = (self.builder.origin.clone(), &task.inputs[..captures.variables]);
        let sequences = &task.inputs[captures.variables..][..captures.sequences];
        let mirrors = captures.forward.map(|forward| self.level_of_loop(forward)).transpose()?;
        let widens = self.builder.widens_integers() && !self.graph.node(task.key.1).options().flag("wraps");
        let carried = |start: &StaticTensor| match widens && start.dtype.is_integer() {
            true => TensorType::new(self.builder.numerics().lasting_storage(start.dtype), &start.shape),
            false => start.tensor_type(),
        };
        let mut types: Vec<_> = starts.iter().map(|start| start.value.as_static().map(carried)).collect();
        let rows = sequences.iter().map(|sequence| {
            let sequence = sequence.value.as_static()?;
            Some(TensorType::new(sequence.dtype, sequence.shape.get(1..)?))
        });
        types.extend(rows);
        let mark = (self.builder.values.len(), self.builder.instructions.len(), self.log.len(), self.loops.len());
        let (starts, body) = loop {
            (self.builder.place, self.builder.origin) = (task.place, origin.clone());
            let starts = self.cast_starts(starts, &types)?;
            let unknown = |it: &Self| it.builder.variables.iter().filter(|variable| variable.unknown).count();
            let before = (types.clone(), unknown(self));
            let frame = self.graph.node(task.key.1).inner_frame;
            let assigned = captures.assigned.clone();
            self.loops.push(LoopInfo {
                node: task.key.1,
                parent: task.place.level,
                frame,
                assigned,
                mirrors,
                ..LoopInfo::default()
            });
            let body = self.lower_body(captures, &mut types, widens)?;
            if before == (types.clone(), unknown(self)) {
                break (starts, body);
            }
            self.builder.truncate(mark.0, mark.1);
            self.log.drain(mark.2..).for_each(|key| drop(self.memo.remove(&key)));
            self.loops.truncate(mark.3);
            self.merged.clear();
        };

        let iterations = match mirrors {
            Some(forward) => self.loops[forward as usize].iterations,
            None if captures.condition.is_some() || captures.limit.is_some() => None,
            None => sequences.first().and_then(|sequence| sequence.value.as_static()?.shape.first().copied()),
        };
        let stacked = body.stacked.iter().map(|value| {
            let (row, iterations) = value.as_static().zip(iterations)?;
            let shape: Vec<usize> = [iterations].into_iter().chain(row.shape.iter().copied()).collect();
            crate::tensor::shape::checked_len(&shape).ok().map(|_| TensorType::new(row.dtype, &shape))
        });
        let iterated = mirrors.map(|_| Some(TensorType::new(DType::Bool, &[])));
        let outputs: Vec<_> =
            types[..captures.variables].iter().cloned().chain(stacked).chain(iterated).chain([None]).collect();
        let mut inputs: SmallVec<[Value; 2]> =
            starts.into_iter().chain(sequences.iter().map(|input| input.value.clone())).collect();
        inputs.push(captures.limit.map(|position| task.inputs[position].value.clone()).unwrap_or_default());
        inputs.push(mirrors.map(|forward| self.tape_of(forward, task.place)).transpose()?.unwrap_or_default());
        let level = body.level;
        (self.builder.place, self.builder.origin) = (task.place, origin);
        let mut outputs =
            self.builder.push(("while_loop", Purity::Acts), Action::Loop(Box::new(body)), inputs, &outputs);
        let info = &mut self.loops[level as usize];
        (info.tape, info.instruction, info.iterations) =
            (outputs.pop().unwrap_or_default(), self.builder.instructions.len() - 1, iterations);
        // If the trip count is known, "did it iterate" becomes a constant, so the branches that it guards are resolved
        // while planning.
        if let (Some(_), Some(iterations), Some(iterated)) = (mirrors, iterations, outputs.last_mut()) {
            *iterated = self.builder.constant(Tensor::scalar(Bool::from(iterations > 0))?).into();
        }
        Ok(Value::tuple(outputs))
    }

    fn cast_starts(&mut self, starts: &[Entry], types: &[Option<TensorType>]) -> Result<Vec<Value>> {
        let cast = |(start, carried): (&Entry, &Option<TensorType>)| match (start.value.as_static(), carried) {
            (Some(val), Some(carried)) => self.builder.narrowed(val, carried.dtype),
            _ => Ok(start.value.clone()),
        };
        starts.iter().zip(types).map(cast).collect()
    }

    /// Clears the type of each variable that the body does not give back in the same shape. If it `widens`, a variable
    /// of integers takes a type that also has those of the body's result.
    fn lower_body(&mut self, captures: &Captures, types: &mut [Option<TensorType>], widens: bool) -> Result<Loop> {
        let level = self.loops.len() as Level - 1;
        let mut variables = Vec::new();
        for (&parameter, tensor_type) in captures.parameters.iter().zip(&*types) {
            variables.push(self.builder.declare(tensor_type.as_ref(), level));
            self.remember((0, parameter), Entry { value: variables[variables.len() - 1].clone(), ..Entry::default() });
        }
        let rows = variables.split_off(captures.variables);
        let recalled = if captures.forward.is_some() { self.builder.declare(None, level) } else { Value::Nil };
        self.loops[level as usize].recalled = recalled.clone();

        let (testing, running) = (Place { level, phase: Phase::Condition }, Place { level, phase: Phase::Body });
        let condition = captures.condition.map(|node| self.visit(node, testing)).transpose()?;
        ensure!(condition != Some(Value::Nil), Value, "the loop's condition has no value");
        self.join_at(testing, condition.iter().cloned().collect());
        let mut results = captures.ends.iter().map(|&node| self.visit(node, running)).collect::<Result<Vec<_>>>()?;
        self.builder.place = running;
        for (position, (result, tensor_type)) in results.iter_mut().zip(&mut types[..captures.variables]).enumerate() {
            match (result.as_static(), &*tensor_type) {
                (Some(val), Some(it))
                    if val.shape == it.shape && check_carried(position, it.dtype, val.dtype).is_ok() =>
                {
                    if widens && it.dtype.is_integer() && !it.dtype.includes(val.dtype) {
                        *tensor_type = it.dtype.union(val.dtype).map(|dtype| TensorType::new(dtype, &it.shape));
                    } else {
                        *result = self.builder.cast(val, it.dtype)?.into();
                    }
                }
                _ => *tensor_type = None,
            }
        }
        self.join_at(running, results.iter().cloned().collect());
        let stacked = results.split_off(captures.variables);
        let declared = |&node: &NodeId| self.graph.node(node).options().declared().unwrap_or(DType::F32);
        let stacked_types = captures.ends[captures.variables..].iter().map(declared).collect();
        Ok(Loop {
            level,
            variables,
            rows,
            recalled,
            condition: condition.unwrap_or_default(),
            results,
            stacked,
            stacked_types,
            ..Loop::default()
        })
    }

    fn level_of_loop(&self, mut id: NodeId) -> Result<Level> {
        while let (Some(Role::Identity), Some(&Some(inner))) =
            (self.graph.node(id).role(), self.graph.node(id).inputs.first())
        {
            id = inner;
        }
        let level = self.loops.iter().rposition(|info| info.node == id && info.tape != Value::Nil);
        level.map(|level| level as Level).ok_or_else(|| error!(Value, "its forward loop did not run, as it was fed"))
    }
}
