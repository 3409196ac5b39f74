//! Runs a graph with the optimiser's passes on and off.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use tensor_stream_core::context::{Callback, Context, Numerics, Purpose, RuntimeValue, Workers, random};
use tensor_stream_core::error::{ErrorKind, Result};
use tensor_stream_core::graph::NodeId;
use tensor_stream_core::ir::Passes;
use tensor_stream_core::plan::{Feed, Request};
use tensor_stream_core::tensor::{DType, Tensor};

use crate::generator::Case;

/// Gives back its first argument, and notes the nodes whose results it sees to be empty.
#[derive(Default)]
struct Echo {
    empty_nodes: Mutex<BTreeSet<NodeId>>,
}

impl Callback for Echo {
    fn call(&self, purpose: Purpose, node: NodeId, arguments: Vec<RuntimeValue>) -> Result<RuntimeValue> {
        let first = arguments.into_iter().next().unwrap_or_default();
        if purpose == Purpose::Observe && matches!(&first, RuntimeValue::Tensor(result) if result.is_empty()) {
            self.empty_nodes.lock().unwrap().insert(node);
        }
        Ok(first)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Plain,
    Optimised,
    /// As `Plain`, but the callback is shown each node that the run needs.
    Observed,
}

/// The fetches and the variables after each of two runs, as the second reuses what the first left behind.
fn run(case: &Case, mode: Mode, echo: &Echo, cancelled: &Arc<AtomicBool>) -> Result<Vec<RuntimeValue>> {
    let passes = if mode == Mode::Optimised { Passes::ALL } else { Passes::NONE };
    // In some graphs without variables, the optimised run takes every other feed for a decoder's cache.
    let grows = |at: usize| passes.fold && case.variables.is_empty() && case.threads == 1 && at.is_multiple_of(2);
    case.variables.iter().for_each(|(variable, start)| variable.set(start.clone()));
    let feed = |(at, (node, tensor)): (usize, &(_, Tensor))| (*node, Feed::of(tensor, grows(at).then_some(0), passes));
    let substitutes = case.substitutes.iter().map(|&(node, other)| (node, Feed::Node(other)));
    let feeds = case.feeds.iter().enumerate().map(feed).chain(substitutes).collect();
    let mut request = Request {
        fetches: case.fetches[..].into(),
        feeds,
        numerics: case.numerics,
        passes,
        observe: mode == Mode::Observed,
    };
    request.drop_common_length();
    let (streams, mut results) = (random::Streams::default(), Vec::new());
    for _ in 0..2 {
        let context = Context {
            workers: Workers::cancellable(case.threads, cancelled.clone()),
            random: random::Sources::new(Some(&streams)),
            callback: Some(echo),
            loop_limit: 20,
            ..Context::detached(case.numerics)
        };
        let prepared = case.graph.cached(&request).map_or_else(|| case.graph.plan(&request, case.threads), Ok)?;
        let feeds = case.feeds.iter().map(|(_, tensor)| RuntimeValue::Tensor(tensor.clone()));
        results.extend(prepared.run(
            prepared.plan().claims.try_turn(None).expect("nothing else runs"),
            feeds,
            &context,
            None,
        )?);
        results.extend(
            case.variables.iter().map(|(variable, _)| variable.get().map_or(RuntimeValue::Nil, RuntimeValue::Tensor)),
        );
    }
    Ok(results)
}

/// A fused step may round differently. A `sparse` one also adds in another order, so its error goes by the largest term.
fn agree(a: &RuntimeValue, b: &RuntimeValue, sparse: bool, case: &Case) -> bool {
    match (a, b) {
        _ if a == b => true,
        (RuntimeValue::Tuple(a), RuntimeValue::Tuple(b)) => {
            a.len() == b.len() && a.iter().zip(&**b).all(|(a, b)| agree(a, b, sparse, case))
        }
        // Ruby's numerics may widen an integer's storage, as where it could have come from another branch.
        (RuntimeValue::Tensor(a), RuntimeValue::Tensor(b)) if a.dtype().is_integer() && b.dtype().is_integer() => {
            let same_values = || b.cast_checked(a.dtype()).is_ok_and(|b| *a == b);
            case.numerics == Numerics::Ruby && same_values()
        }
        (RuntimeValue::Tensor(a), RuntimeValue::Tensor(b)) if a.dtype().is_float() && a.has_type(&b.tensor_type()) => {
            let tolerance = if a.dtype() == DType::F16 { 1e-2 } else { 1e-4 };
            let scale = floats(a).filter(|x| sparse && x.is_finite()).fold(1.0, |largest, x| x.abs().max(largest));
            let close = |(a, b): (f64, f64)| {
                let gap = (a - b).abs() - 4.0 * f64::from(f32::EPSILON) * case.term_size;
                a == b || (a.is_nan() && b.is_nan()) || gap / (scale + a.abs().max(b.abs())) <= tolerance
            };
            floats(a).zip(floats(b)).all(close)
        }
        _ => false,
    }
}

/// One at a time, as a converted copy could be above the memory limit.
fn floats(tensor: &Tensor) -> impl Iterator<Item = f64> {
    (0..tensor.len()).map(|at| match tensor.dtype() {
        DType::F16 => tensor.slice::<tensor_stream_core::tensor::f16>()[at].into(),
        DType::F32 => tensor.slice::<f32>()[at].into(),
        _ => tensor.slice()[at],
    })
}

fn describe(runtime_value: &RuntimeValue) -> String {
    let RuntimeValue::Tensor(tensor) = runtime_value else { return runtime_value.to_string() };
    let values = tensor.to_vec::<f64>().unwrap_or_default();
    format!("{runtime_value} {:?}", &values[..values.len().min(12)])
}

/// A plain run may know such a node's result without computing it, and so miss a bad index that folding finds.
fn is_needed_but_empty(case: &Case, node: NodeId, cancelled: &Arc<AtomicBool>) -> bool {
    let echo = Echo::default();
    run(case, Mode::Observed, &echo, cancelled).is_ok() && echo.empty_nodes.lock().unwrap().contains(&node)
}

/// Whether the graph could be computed. With the passes on, a node that would fail may never run.
pub fn compare_passes(case: &Case, cancelled: &Arc<AtomicBool>) -> bool {
    let echo = Echo::default();
    match (run(case, Mode::Plain, &echo, cancelled), run(case, Mode::Optimised, &echo, cancelled)) {
        (Ok(plain), Ok(optimized)) => {
            let sparse = ["apply_gradient_descent", "gather_grad"].iter().all(|op| case.ops.contains(op));
            for (at, (a, b)) in plain.iter().zip(&optimized).enumerate().filter(|_| case.repeats) {
                assert!(
                    agree(a, b, sparse, case),
                    "result {at} is {}, but optimised it is {}",
                    describe(a),
                    describe(b)
                );
            }
            true
        }
        (Ok(_), Err(error)) if case.repeats && !matches!(error.kind(), ErrorKind::Limit | ErrorKind::Interrupted) => {
            let is_excused = error.node().is_some_and(|node| is_needed_but_empty(case, node, cancelled));
            assert!(is_excused, "it fails only when optimised, at node {:?}: {error}", error.node());
            false
        }
        _ => false,
    }
}
