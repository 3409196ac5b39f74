//! Lets a backward loop use the values of the forward loop's iterations, which that loop then records on a tape.

use smallvec::smallvec;

use super::state::Specializer;
use crate::builder::ValueInfo;
use crate::error;
use crate::error::Result;
use crate::graph::Frame;
use crate::ir::{Action, Level, Phase, Place, Purity, StaticTensor, Value, ValueId};

impl Specializer<'_> {
    /// The value to read at `place`: `value` itself or, if it belongs to a forward loop that has ended, its recall from
    /// the tape.
    pub(super) fn reachable(&mut self, value: &Value, place: Place) -> Result<Value> {
        let id = match value {
            Value::Static(StaticTensor { id, .. }) | Value::Dynamic(id) => *id,
            Value::Tuple(items) if self.loops.len() > 1 && items.iter().any(|item| self.has_ended(item, place)) => {
                return items.iter().map(|item| self.reachable(item, place)).collect::<Result<_>>().map(Value::Tuple);
            }
            _ => return Ok(value.clone()),
        };
        if !self.has_ended(value, place) {
            return Ok(value.clone());
        }
        let level = self.builder.values[id as usize].level;
        let backward = self.enclosing(place.level).find(|&around| self.loops[around as usize].mirrors == Some(level));
        let backward =
            backward.ok_or_else(|| error!(Value, "a tensor from inside a loop is used outside it"))? as usize;
        // An inner loop may have been lowered again since, which discards this value, so check that it is still the
        // recall.
        let is_recall = |&known: &u32| {
            let producer = self.builder.values.get(known as usize).and_then(|info| info.producer);
            producer.is_some_and(
                |at| matches!(self.builder.instructions[at].action, Action::Recall { source, .. } if source == id),
            )
        };
        let recalled = match self.loops[backward].recalls.get(&id).copied().filter(is_recall) {
            Some(known) => known,
            None => self.recall(value, id, backward, place),
        };
        self.loops[backward].recalls.insert(id, recalled);
        Ok(value
            .as_static()
            .map_or(Value::Dynamic(recalled), |val| StaticTensor { id: recalled, ..val.clone() }.into()))
    }

    /// Whether a node of a forward loop is first reached from its backward loop. The forward loop skipped the branch
    /// that holds it, so it may be computed here, but must not assign any variable.
    pub(super) fn is_replayed(&self, frame: Option<Frame>, place: Place) -> bool {
        let around = || self.enclosing(place.level).map(|level| &self.loops[level as usize]);
        let is_forward = |frame| {
            around().filter_map(|it| it.mirrors).any(|forward| self.loops[forward as usize].frame == Some(frame))
        };
        frame.into_iter().chain(around().filter_map(|it| self.graph.node(it.node).frame)).any(is_forward)
    }

    fn has_ended(&self, value: &Value, place: Place) -> bool {
        let mut ended = false;
        value.for_each_id(&mut |id| {
            let level = self.builder.values[id as usize].level;
            ended |= level > 0 && !self.enclosing(place.level).any(|around| around == level);
        });
        ended
    }

    fn recall(&mut self, value: &Value, source: ValueId, backward: usize, place: Place) -> ValueId {
        let ValueInfo { level, producer, .. } = self.builder.values[source as usize];
        let recorded = self.loops[level as usize].recorded.get_or_insert_default();
        recorded.push(value.clone());
        let (action, row) =
            (Action::Recall { level, column: recorded.len() - 1, source }, self.loops[backward].recalled.clone());
        // Recalling a lazy value may compute it, which must wait until something needs it.
        let is_lazy = producer.is_some_and(|at| self.builder.instructions[at].place.phase == Phase::Lazy);
        self.builder.place = if is_lazy { Place { phase: Phase::Lazy, ..place } } else { place };
        self.builder.push(
            ("recall", Purity::Pure),
            action,
            smallvec![row],
            &[value.as_static().map(StaticTensor::tensor_type)],
        );
        self.builder.values.len() as u32 - 1
    }

    pub(super) fn tape_of(&mut self, forward: Level, place: Place) -> Result<Value> {
        let info = &mut self.loops[forward as usize];
        info.recorded.get_or_insert_default();
        let tape = info.tape.clone();
        self.reachable(&tape, place)
    }

    /// Tells each forward loop what to record, now that every backward loop is lowered.
    pub(super) fn hand_over_tapes(&mut self) {
        for info in &mut self.loops[1..] {
            if let Action::Loop(it) = &mut self.builder.instructions[info.instruction].action {
                it.recorded = info.recorded.take();
            }
        }
    }
}
