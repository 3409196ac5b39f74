//! Lowers the nodes that a request needs to instructions, for the types and shapes of its feeds.

mod captures;
mod loops;
mod lower;
mod recall;
mod state;
mod walk;

use rustc_hash::{FxHashMap, FxHashSet};

pub use loops::check_carried;
use state::{LoopInfo, Specializer};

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
    let mut it = Specializer {
        graph,
        request,
        builder: Builder::planning(context, request.passes),
        memo: FxHashMap::default(),
        log: Vec::new(),
        merged: FxHashMap::default(),
        loops: vec![LoopInfo::default()],
        substitutes: FxHashMap::default(),
        substituting: FxHashSet::default(),
    };
    let feeds = request.feeds.iter().map(|(node, feed)| it.feed(*node, feed)).collect::<Result<_>>()?;
    let fetch = |&node: &NodeId| graph.check(node).and_then(|()| it.visit(node, Place::default()));
    let fetches: Vec<Value> = request.fetches.iter().map(fetch).collect::<Result<_>>()?;
    it.join_at(Place::default(), fetches.iter().cloned().collect());
    it.hand_over_tapes();
    let Builder { values, instructions, variables, .. } = it.builder;
    Ok((Listing { values, instructions, levels: it.loops.len(), feeds, fetches }, variables))
}
