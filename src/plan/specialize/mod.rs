//! Lowers the nodes that a request needs to instructions, for the types and shapes of its feeds.

mod captures;
mod loops;
mod lower;
mod recall;
mod state;
mod steady;
mod walk;

pub use loops::check_carried;
use state::Specializer;

use super::{Listing, Request};
use crate::builder::{Builder, Tracked};
use crate::context::Context;
use crate::error::Result;
use crate::graph::{Graph, NodeId};
use crate::ir::{Place, Value};

/// Gives the listing, and the variables that its instructions use.
pub fn specialize<'a>(
    graph: &'a Graph,
    request: &'a Request,
    context: &'a Context<'a>,
) -> Result<(Listing, Vec<Tracked>)> {
    graph.prefetch();
    let mut it = Specializer::new(graph, request, context, steady::steady_types(graph, request, context));
    let (feeds, fetches) = it.lower_request()?;
    it.hand_over_tapes();
    let Builder { values, instructions, variables, .. } = it.builder;
    Ok((Listing { values, instructions, levels: it.loops.len(), feeds, fetches }, variables))
}

impl Specializer<'_> {
    /// Gives the values of the feeds, and those of the fetches.
    fn lower_request(&mut self) -> Result<(Vec<Value>, Vec<Value>)> {
        let Self { graph, request, .. } = *self;
        let feeds = request.feeds.iter().map(|(node, feed)| self.feed(*node, feed)).collect::<Result<_>>()?;
        let fetch = |&node: &NodeId| graph.check(node).and_then(|()| self.visit(node, Place::default()));
        let fetches: Vec<Value> = request.fetches.iter().map(fetch).collect::<Result<_>>()?;
        self.join_at(Place::default(), fetches.iter().cloned().collect());
        Ok((feeds, fetches))
    }
}
