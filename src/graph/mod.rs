//! TensorStream's graph, as a flat list in which every node comes after its inputs.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::context::Numerics;
use crate::error::Result;
use crate::ops::{self, Attribute, Attributes, Op, Options, Role};
use crate::system::processor::prefetch_start;
use crate::tensor::{DType, Shape, Tensor};
use crate::{bail, ensure};

/// More would not stay in the second-level cache.
const PREFETCHED_NODES: usize = 2048;

pub type NodeId = u32;

/// Names the loop that a node was built in.
pub type Frame = u32;

pub struct Node {
    /// `None` if Ruby runs it.
    pub op: Option<Op>,
    pub inputs: Vec<Option<NodeId>>,
    pub attributes: Attributes,
    pub frame: Option<Frame>,
    /// For a loop, the frame of its inner nodes.
    pub inner_frame: Option<Frame>,
    /// Whether it depends on constants alone, and so not even on the shape of a feed.
    pub is_constant: bool,
    /// The axis along which what it is fed grows from run to run, as a decoder's cache does.
    pub growing_axis: Option<usize>,
    declared: Option<DType>,
    /// The shape that a feed must have, with -1 for any size.
    feed_shape: Option<Vec<i64>>,
}

impl Node {
    pub fn role(&self) -> Option<Role> {
        self.op.map(|op| op.role)
    }

    pub fn options(&self) -> Options<'_> {
        self.attributes.options()
    }

    /// The type that a feed is converted to, if it fits.
    pub fn feed_dtype(&self, numerics: Numerics) -> Option<DType> {
        self.declared.map(|dtype| numerics.storage(dtype))
    }

    /// A value as this node takes it, if the shape suits.
    pub fn accept(&self, mut feed: Tensor, numerics: Numerics) -> Result<Tensor> {
        if let Some(wanted) = &self.feed_shape {
            // An empty Array cannot show the sizes of its inner axes.
            if feed.shape().last() == Some(&0) && feed.shape().len() < wanted.len() {
                let inner = wanted[feed.shape().len()..].iter().map(|&size| size.max(0) as usize);
                feed = feed.reshape(&feed.shape().iter().copied().chain(inner).collect::<Shape>())?;
            }
            let shape = feed.shape();
            let suits = shape.len() == wanted.len()
                && shape.iter().zip(wanted).all(|(&size, &want)| want < 0 || want == size as i64);
            ensure!(
                suits,
                Value,
                "expected a value of shape {}, not {shape:?}",
                format!("{wanted:?}").replace("-1", "nil")
            );
        }
        match self.feed_dtype(numerics).unwrap_or(numerics.storage(feed.dtype())) {
            dtype if dtype == feed.dtype() => Ok(feed),
            dtype if dtype.is_integer() && !feed.is_finite() => {
                bail!(Value, "expected {dtype} values, not NaN or infinity")
            }
            dtype if numerics == Numerics::Ruby => feed.cast_or_widen(dtype),
            dtype => feed.cast_checked(dtype),
        }
    }

    /// A result as the caller gets it. Its integers have their declared type if they all fit it, and 64 bits otherwise.
    pub fn present(&self, result: &Tensor) -> Result<Tensor> {
        match self.declared {
            Some(declared) if declared.is_integer() => result.cast_or_widen(declared),
            _ => Ok(result.clone()),
        }
    }

    pub fn writes_variables(&self) -> bool {
        matches!(self.role(), Some(Role::Assigns | Role::Updates | Role::Optimizes))
    }
}

#[derive(Clone, Default)]
pub struct Graph {
    nodes: Vec<Arc<Node>>,
    frames: FxHashMap<String, Frame>,
}

impl Graph {
    pub fn add(&mut self, op: Option<Op>, inputs: Vec<Option<NodeId>>, mut attributes: Attributes) -> Result<NodeId> {
        ops::respell(&mut attributes);
        let options = attributes.options();
        inputs.iter().flatten().try_for_each(|&input| self.check(input))?;
        let [frame, inner_frame] = ["frame", "loop"].map(|option| {
            let fresh = self.frames.len() as Frame;
            Some(*self.frames.entry(options.text(option)?.into()).or_insert(fresh))
        });
        let (declared, feed_shape) = (options.declared(), options.ints("feed_shape")?);
        let growing_axis = options.get("growing_axis").map(|_| options.count("growing_axis")).transpose()?;
        let is_pure = op.is_some_and(|op| matches!(op.role, Role::Pure | Role::Identity));
        let is_constant = is_pure && inputs.iter().flatten().all(|&input| self.node(input).is_constant);
        self.nodes.push(Arc::new(Node {
            op,
            inputs,
            attributes,
            frame,
            inner_frame,
            is_constant,
            growing_axis,
            declared,
            feed_shape,
        }));
        Ok(self.nodes.len() as NodeId - 1)
    }

    /// Brings the latest nodes into the caches, many misses at a time. A run of a large model pushes them out, and a
    /// walk would wait for each in turn. Each loop follows the pointers that the one before has fetched.
    pub fn prefetch(&self) {
        let latest = &self.nodes[self.nodes.len().saturating_sub(PREFETCHED_NODES)..];
        latest.iter().for_each(|node| prefetch_start(&**node));
        for node in latest {
            prefetch_start(&*node.inputs);
            prefetch_start(&*node.attributes.0);
        }
        for (name, value) in latest.iter().flat_map(|node| &node.attributes.0) {
            prefetch_start(name.as_str());
            match value {
                Attribute::Literal(literal) => prefetch_start(&**literal),
                Attribute::Text(text) => prefetch_start(text.as_str()),
                _ => {}
            }
        }
    }

    pub fn check(&self, id: NodeId) -> Result<()> {
        ensure!((id as usize) < self.nodes.len(), Value, "there is no node {id}");
        Ok(())
    }

    pub fn node(&self, id: NodeId) -> &Arc<Node> {
        &self.nodes[id as usize]
    }
}
