//! A run's fetches and feeds, as the engine takes them.

use std::sync::Arc;

use magnus::{RArray, Ruby, Value, prelude::*};
use smallvec::SmallVec;
use tensor_stream_core::context::{Numerics, RuntimeValue};
use tensor_stream_core::graph::{Node, NodeId};
use tensor_stream_core::ir::Passes;
use tensor_stream_core::plan::{Feed, Request};
use tensor_stream_core::runtime::{Data, Executable};
use tensor_stream_core::tensor::Tensor;

use crate::callbacks::Callbacks;
use crate::convert;
use crate::errors::{Failure, Outcome};

/// What `Session#run` was given.
#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    pub graph: &'a Arc<Executable>,
    pub callbacks: Callbacks,
    pub fetches: RArray,
    /// The keys and values of `feed_dict`, in turn.
    pub feeds: Option<RArray>,
}

impl Arguments<'_> {
    pub fn read(self, ruby: &Ruby, numerics: Numerics, passes: Passes) -> Outcome<(Request, Data)> {
        let ids = self.callbacks.ids()?;
        let id_of = |tensor: Value| {
            ids.get(tensor).map_or_else(|| self.callbacks.find(tensor), |id| Ok(NodeId::try_convert(id)?))
        };
        let mut request =
            Request { fetches: SmallVec::new(), feeds: SmallVec::new(), numerics, passes, observe: false };
        for at in 0..self.fetches.len() {
            request.fetches.push(id_of(self.fetches.entry(at as isize)?)?);
        }
        let mut values = SmallVec::new();
        let Some(feeds) = self.feeds else { return Ok((request, values)) };
        for at in (0..feeds.len() as isize).step_by(2) {
            let (key, value): (Value, Value) = (feeds.entry(at)?, feeds.entry(at + 1)?);
            let id = id_of(key)?;
            if let Some(other) = self.callbacks.substitute(id, value)? {
                request.feeds.push((id, Feed::Node(other)));
                values.push(RuntimeValue::Nil);
            } else if !value.is_nil() {
                let node = self.graph.node(id)?;
                let tensor = fed(ruby, (id, &node), value, numerics)?;
                request.feeds.push((id, Feed::of(&tensor, node.growing_axis, passes)));
                values.push(RuntimeValue::Tensor(tensor));
            }
        }
        request.drop_common_length();
        Ok((request, values))
    }
}

fn fed(ruby: &Ruby, (id, node): (NodeId, &Node), value: Value, numerics: Numerics) -> Outcome<Tensor> {
    let tensor = match convert::from_ruby(ruby, value, node.feed_dtype(numerics)) {
        Ok(tensor) => node.accept(tensor, numerics),
        Err(Failure::Engine(error)) => Err(error),
        Err(raised) => return Err(raised),
    };
    Ok(tensor.map_err(|error| error.with_note("in feed_dict").at_node(id))?)
}
