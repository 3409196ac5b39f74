//! `Native::Graph#run`: the one native call of a `Session#run`. Whatever else it needs of Ruby, it calls back for.

use std::sync::Arc;

use magnus::{RArray, Ruby};
use tensor_stream_core::context::{Callback, Context, Family, Numerics, RuntimeValue, Turn, Workers, random};
use tensor_stream_core::error::Result;
use tensor_stream_core::graph::NodeId;
use tensor_stream_core::ir::Passes;
use tensor_stream_core::plan::{Plan, Request, Step};
use tensor_stream_core::runtime::{Data, Executable, Prepared, Profile};
use tensor_stream_core::tensor::memory;

use crate::c_api::without_gvl;
use crate::callbacks::Callbacks;
use crate::errors::Outcome;
use crate::inbox::has_scheduler;
use crate::request::Arguments;
use crate::settings_class::{RunOptions, Settings};
use crate::{background, data, family, tensor_class};

/// A run of fewer cycles keeps the GVL, since releasing it could cost more than the run.
const TINY: usize = 150_000;

/// From this many cycles, a run must be interruptible.
const LONG: usize = 60_000_000;

/// From this many cycles, a run under a Fiber scheduler lets other fibers go on.
const LONG_FOR_A_FIBER: usize = 3_000_000;

enum Attempt {
    Ran(Result<Data>, Option<Box<Profile>>),
    /// Another run changed the type of a variable before this one's turn came. The feeds are handed back.
    Outdated(Data),
}

/// In the background, as even a small graph can take long: one `unstack` may have a million outputs.
fn plan(ruby: &Ruby, graph: &Arc<Executable>, request: Request, threads: usize) -> Outcome<Arc<Prepared>> {
    let graph = graph.clone();
    Ok(background::detached(ruby, move || graph.plan(&request, threads))??)
}

/// One attempt at a run, with all that it needs on any thread.
struct Job {
    prepared: Arc<Prepared>,
    feeds: Data,
    settings: Settings,
    streams: Arc<random::Streams>,
    timed: bool,
}

impl Job {
    fn run(self, turn: Turn, workers: Workers, callback: Option<&dyn Callback>) -> Attempt {
        let plan = self.prepared.plan();
        if !plan.claims.is_empty() && !plan.is_current() {
            return Attempt::Outdated(self.feeds);
        }
        let Settings { numerics, loop_limit, .. } = self.settings;
        let random = random::Sources::new(Some(&self.streams));
        let workers = workers.streaming(plan.stream.clone()).with_working_set(plan.peak_bytes);
        let workers = if self.timed { workers.profiled() } else { workers };
        let context = Context { workers, numerics, random, callback, loop_limit };
        let mut profile = self.timed.then(Box::default);
        Attempt::Ran(self.prepared.run(turn, self.feeds, &context, profile.as_deref_mut()), profile)
    }
}

fn execute(ruby: &Ruby, prepared: &Prepared, job: Job, callbacks: Callbacks) -> Outcome<Attempt> {
    let Plan { cycles, claims, calls_ruby, .. } = prepared.plan();
    if *calls_ruby {
        return family::around(ruby, |family| execute_in_background(ruby, job, Some(family), callbacks));
    }
    let mut waiting = Some(job);
    let is_short = *cycles < LONG || prepared.is_brief_step();
    if *cycles < LONG_FOR_A_FIBER || (is_short && !has_scheduler(ruby)?) {
        // The claims are taken and released without the GVL. Otherwise their holder could wait for a thread that waits
        // for them.
        let mut attempt = || {
            let (turn, job) = (claims.try_turn(None)?, waiting.take()?);
            let workers = Workers::new(job.settings.threads);
            Some(job.run(turn, workers, None))
        };
        if let Some(attempt) = if *cycles < TINY { attempt() } else { without_gvl(ruby, attempt)? } {
            return Ok(attempt);
        }
    }
    execute_in_background(ruby, waiting.expect("it has not run"), family::current(ruby)?, callbacks)
}

fn execute_in_background(ruby: &Ruby, job: Job, family: Option<Family>, callbacks: Callbacks) -> Outcome<Attempt> {
    let work = move |callback: &dyn Callback, cancelled| {
        let (prepared, workers) = (job.prepared.clone(), Workers::cancellable(job.settings.threads, cancelled));
        match prepared.plan().claims.wait_for_turn(family, &workers) {
            Ok(turn) => job.run(turn, workers, Some(callback)),
            Err(error) => Attempt::Ran(Err(error), None),
        }
    };
    background::run(ruby, work, |purpose, node, arguments| callbacks.serve(ruby, purpose, node, &arguments))
}

/// `number` tells it from its session's other runs.
pub fn run(
    ruby: &Ruby,
    arguments: Arguments,
    settings: Settings,
    options: &RunOptions,
    number: u64,
) -> Outcome<RArray> {
    if options.as_tensors {
        tensor_class::collect_early(ruby)?;
    }
    let Arguments { graph, callbacks, .. } = arguments;
    let passes = if options.optimized { settings.passes } else { Passes::NONE };
    let (mut request, mut feeds) = arguments.read(ruby, settings.numerics, passes)?;
    request.observe = options.observed;
    let (mut live_before, fed) = (None, feeds.clone());
    let (prepared, results, profile) = loop {
        let prepared = match graph.cached(&request) {
            Some(prepared) => prepared,
            None => {
                let prepared = plan(ruby, graph, request.clone(), settings.threads)?;
                live_before = Some(memory::live_bytes());
                prepared
            }
        };
        let (streams, timed) = (options.streams.clone(), options.timed);
        let job = Job { prepared: prepared.clone(), feeds, settings, streams, timed };
        match execute(ruby, &prepared, job, callbacks)? {
            Attempt::Ran(results, profile) => break (prepared, results, profile),
            Attempt::Outdated(unused) => feeds = unused,
        }
    };
    if let Some(before) = live_before {
        // A plan's first run allocates variables. Tell Ruby's collector, or unreachable graphs would pile up.
        let returned = results.as_deref().map_or(0, bytes_of);
        ruby.gc_adjust_memory_usage(memory::live_bytes().saturating_sub(before + returned) as isize);
    }
    if let Some(profile) = profile {
        callbacks.add_timings(timings(ruby, prepared.plan(), &profile)?)?;
    }
    let mut results = results?;
    if options.as_tensors && settings.numerics == Numerics::Ruby {
        narrow_integers(graph, &request.fetches, &mut results)?;
    }
    let results = data::list_to_ruby(ruby, &results, options.as_tensors)?;
    options.last_feeds.keep(number, fed);
    Ok(results)
}

/// Those of the tensors, which tell the collector of themselves.
fn bytes_of(results: &[RuntimeValue]) -> usize {
    let bytes = |result: &RuntimeValue| match result {
        RuntimeValue::Tensor(tensor) => tensor.buffer().allocated_bytes(),
        _ => 0,
    };
    results.iter().map(bytes).sum()
}

fn narrow_integers(graph: &Executable, fetches: &[NodeId], results: &mut [RuntimeValue]) -> Result<()> {
    for (&fetch, result) in fetches.iter().zip(results) {
        if let RuntimeValue::Tensor(tensor) = result
            && tensor.dtype().is_integer()
        {
            *tensor = graph.node(fetch)?.present(tensor)?;
        }
    }
    Ok(())
}

fn describe(step: &Step) -> (u32, String, String, String, usize, String) {
    let it = step.describe();
    (it.node, it.name, it.inputs, it.outputs, it.bytes, it.note)
}

/// The steps that ran, and the events of the trace. A step has its position, description, calls, nanoseconds, those of
/// them that were shared, and fewest tasks.
fn timings(ruby: &Ruby, plan: &Plan, profile: &Profile) -> Outcome<(RArray, RArray)> {
    let works = |step: u32| plan.steps[step as usize].does_work();
    let totals = profile.totals.iter().filter(|total| works(*total.0));
    let totals = totals.map(|(&step, total)| {
        let [time, shared] = [total.time, total.sharing.time].map(|time| time.as_nanos() as u64);
        (step, describe(&plan.steps[step as usize]), total.calls, time, shared, total.sharing.fewest_tasks)
    });
    let events = profile.events.iter().filter(|event| works(event.0));
    let events = events.map(|(step, start, lasted)| (*step, start.as_nanos() as u64, lasted.as_nanos() as u64));
    Ok((ruby.ary_from_iter(totals), ruby.ary_from_iter(events)))
}

/// The plan's steps, the peak bytes of their results, and the bytes of its variables.
pub fn explain(ruby: &Ruby, arguments: Arguments, settings: &Settings) -> Outcome<(RArray, usize, usize)> {
    let (request, _) = arguments.read(ruby, settings.numerics, settings.passes)?;
    let prepared = plan(ruby, arguments.graph, request, settings.threads)?;
    let plan = prepared.plan();
    let steps = ruby.ary_from_iter(plan.steps.iter().filter(|step| step.does_work()).map(describe));
    Ok((steps, plan.peak_bytes, plan.variable_bytes))
}
