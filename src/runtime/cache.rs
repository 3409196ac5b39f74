//! A growing graph, and the plans that were made for it.

use std::sync::Arc;

use super::Prepared;
use crate::error::Result;
use crate::graph::{Graph, Node, NodeId};
use crate::ops::{Attributes, Op};
use crate::plan::Request;
use crate::system::fork::Lock;
use crate::tensor::memory;

/// How many plans are always kept: enough for training and evaluation at many batch sizes.
const PLANS: usize = 64;

/// More are kept while they have no more than this many steps in all, as for a text model at every length.
const STEPS: usize = 1 << 16;
const MOST_PLANS: usize = 1024;

/// When a plan is made, all but so many of the latest give up their buffers, which are most of their memory.
const PLANS_WITH_BUFFERS: usize = 16;

/// A chat's prompts are seldom of one length twice, so few of their plans are kept.
const PROMPT_PLANS: usize = 8;

/// Only plans with at most this working set count as small, since a larger one stays allocated between runs.
const MODEST_BYTES: usize = memory::IDLE_ALLOWANCE / 2;

/// Boxed, as a hit moves it to the end of the list.
type Cached = Box<(Request, Arc<Prepared>)>;

#[derive(Default)]
pub struct Executable {
    /// Planning works on a snapshot, so nodes may be added meanwhile.
    graph: Lock<Arc<Graph>>,
    /// The most recently used last.
    plans: Lock<Vec<Cached>>,
}

impl Executable {
    pub fn add(&self, op: Option<Op>, inputs: Vec<Option<NodeId>>, attributes: Attributes) -> Result<NodeId> {
        self.graph.with(|graph| Arc::make_mut(graph).add(op, inputs, attributes))
    }

    pub fn node(&self, id: NodeId) -> Result<Arc<Node>> {
        self.graph.with(|graph| graph.check(id).map(|()| graph.node(id).clone()))
    }

    pub fn cached(&self, request: &Request) -> Option<Arc<Prepared>> {
        self.plans.with(|plans| {
            let position = plans.iter().rposition(|entry| entry.0 == *request)?;
            plans[position..].rotate_left(1);
            plans.last().map(|entry| entry.1.clone()).filter(|prepared| prepared.plan().is_current())
        })
    }

    pub fn plan(&self, request: &Request, threads: usize) -> Result<Arc<Prepared>> {
        let graph = self.graph.with(|graph| graph.clone());
        let prepared = Arc::new(Prepared::new(&graph, request, threads)?);
        self.plans.with(|plans| {
            plans.retain(|entry| entry.0 != *request && entry.1.plan().is_current());
            if is_prompt(&graph, request) {
                drop_old_prompts(&graph, plans);
            }
            let mut steps = 0;
            let small = plans.iter().rev().take_while(|entry| {
                steps += entry.1.plan().steps.len();
                steps <= STEPS && entry.1.plan().peak_bytes <= MODEST_BYTES
            });
            let kept = small.count().clamp(PLANS - 1, MOST_PLANS - 1);
            plans.drain(..plans.len().saturating_sub(kept));
            plans.iter().rev().skip(PLANS_WITH_BUFFERS).for_each(|entry| entry.1.forget_states());
            plans.push(Box::new((request.clone(), prepared.clone())));
        });
        Ok(prepared)
    }

    pub fn forget_plans(&self) {
        drop(self.plans.with(std::mem::take));
    }
}

/// Whether it is a decoder's first run, with empty caches.
fn is_prompt(graph: &Graph, request: &Request) -> bool {
    !request.grows()
        && request.feeds.iter().any(|&(node, _)| graph.check(node).is_ok() && graph.node(node).growing_axis.is_some())
}

fn drop_old_prompts(graph: &Graph, plans: &mut Vec<Cached>) {
    let mut left = plans.iter().filter(|entry| is_prompt(graph, &entry.0)).count();
    plans.retain(|entry| {
        let is_old = left >= PROMPT_PLANS && is_prompt(graph, &entry.0);
        left -= usize::from(is_old);
        !is_old
    });
}
