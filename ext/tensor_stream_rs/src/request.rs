//! A run's fetches and feeds, as the engine takes them. It yields for whatever only Ruby can tell.

use magnus::{RArray, RHash, RObject, Ruby, Value, prelude::*};
use smallvec::SmallVec;
use tensor_stream_core::context::{Datum, Numerics};
use tensor_stream_core::graph::NodeId;
use tensor_stream_core::ir::Passes;
use tensor_stream_core::plan::{Feed, Request};
use tensor_stream_core::tensor::{DType, Tensor};

use crate::convert;
use crate::errors::{Failure, Outcome};
use crate::graph_class::RubyGraph;

/// What `Session#run` was given.
#[derive(Clone, Copy)]
pub struct Arguments {
    /// By identity, the ids of the tensors that are exported.
    pub ids: RHash,
    pub fetches: RArray,
    /// The keys and values of `feed_dict`, in turn.
    pub feeds: Option<RArray>,
}

impl Arguments {
    pub fn read(
        self,
        ruby: &Ruby,
        graph: &RubyGraph,
        numerics: Numerics,
        passes: Passes,
    ) -> Outcome<(Request, SmallVec<[Datum; 4]>)> {
        let mut request =
            Request { fetches: SmallVec::new(), feeds: SmallVec::new(), numerics, passes, observe: false };
        for at in 0..self.fetches.len() {
            request.fetches.push(self.id(ruby, self.fetches.entry(at as isize)?)?);
        }
        let mut values = SmallVec::new();
        let Some(feeds) = self.feeds else { return Ok((request, values)) };
        for at in (0..feeds.len() as isize).step_by(2) {
            let (key, value): (Value, Value) = (feeds.entry(at)?, feeds.entry(at + 1)?);
            let id = self.id(ruby, key)?;
            if let Some(other) = substitute(ruby, id, value)? {
                request.feeds.push((id, Feed::Node(other)));
                values.push(Datum::Nil);
            } else if !value.is_nil() {
                let tensor = fed(ruby, graph, id, value, numerics)?;
                let is_flag = tensor.dtype() == DType::Bool && tensor.shape().is_empty() && passes.fold;
                let feed = if is_flag {
                    Feed::Flag(tensor.buffer().bytes()[0] != 0)
                } else {
                    Feed::Tensor(tensor.tensor_type())
                };
                request.feeds.push((id, feed));
                values.push(Datum::Tensor(tensor));
            }
        }
        Ok((request, values))
    }

    fn id(self, ruby: &Ruby, tensor: Value) -> Outcome<NodeId> {
        Ok(match self.ids.get(tensor) {
            Some(id) => NodeId::try_convert(id)?,
            None => ruby.yield_values((ruby.to_symbol("find"), ruby.qnil(), tensor))?,
        })
    }
}

/// The node that stands in for another, if the fed value is a tensor of the graph. Those are plain objects.
fn substitute(ruby: &Ruby, id: NodeId, value: Value) -> Outcome<Option<NodeId>> {
    if RObject::from_value(value).is_none() {
        return Ok(None);
    }
    Ok(ruby.yield_values((ruby.to_symbol("substitute"), id, value))?)
}

fn fed(ruby: &Ruby, graph: &RubyGraph, id: NodeId, value: Value, numerics: Numerics) -> Outcome<Tensor> {
    let node = graph.0.node(id)?;
    let tensor = match convert::from_ruby(ruby, value, node.feed_dtype(numerics)) {
        Ok(tensor) => node.accept(tensor, numerics),
        Err(Failure::Engine(error)) => Err(error),
        Err(raised) => return Err(raised),
    };
    Ok(tensor.map_err(|error| error.with_note("in feed_dict").at_node(id))?)
}
