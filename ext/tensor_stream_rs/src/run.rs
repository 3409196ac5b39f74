//! `Native::Graph#run`: the one native call of a `Session#run`. Whatever else it needs of Ruby, it calls back for.

use std::sync::Arc;

use magnus::{RArray, Ruby};
use smallvec::SmallVec;
use tensor_stream_core::context::{Callback, Context, Datum, Workers, random};
use tensor_stream_core::error::Result;
use tensor_stream_core::ir::Passes;
use tensor_stream_core::plan::{Plan, Request, Step};
use tensor_stream_core::runtime::{Executable, Prepared, Profile};
use tensor_stream_core::tensor::memory;

use crate::c_api::without_gvl;
use crate::callbacks::Callbacks;
use crate::errors::Outcome;
use crate::inbox::has_scheduler;
use crate::request::Arguments;
use crate::settings_class::{RunOptions, Settings};
use crate::{background, data};

/// Up to this many cycles, a run costs less than giving up the GVL may.
const TINY: usize = 150_000;

/// From this many cycles, a run must be interruptible.
const LONG: usize = 60_000_000;

/// From this many cycles, a run under a Fiber scheduler lets other fibers go on.
const LONG_FOR_A_FIBER: usize = 3_000_000;

type Results = (Result<SmallVec<[Datum; 4]>>, Option<Profile>);

/// In the background, as even a small graph can take long: one `unstack` may have a million outputs.
fn plan(ruby: &Ruby, graph: &Arc<Executable>, request: Request) -> Outcome<Arc<Prepared>> {
    let graph = graph.clone();
    Ok(background::detached(ruby, move || graph.plan(&request))??)
}

fn execute(
    ruby: &Ruby,
    prepared: &Arc<Prepared>,
    feeds: SmallVec<[Datum; 4]>,
    settings: Settings,
    options: &RunOptions,
    callbacks: Callbacks,
) -> Outcome<Results> {
    fn context<'a>(
        settings: &Settings,
        workers: Workers,
        streams: &'a random::Streams,
        callback: Option<&'a dyn Callback>,
    ) -> Context<'a> {
        Context {
            workers,
            numerics: settings.numerics,
            random: random::Sources::new(Some(streams)),
            callback,
            loop_limit: settings.loop_limit,
        }
    }
    let (cycles, mut profile) = (prepared.plan().cycles, options.timed.then(Profile::default));
    let mut feeds = Some(feeds);
    if cycles < LONG_FOR_A_FIBER || (cycles < LONG && !has_scheduler(ruby)?) {
        // The turn is taken and given up without the GVL, or its holder could be kept waiting by a thread that wants it.
        let mut attempt = || {
            let (turn, context) =
                (prepared.try_turn()?, context(&settings, Workers::new(settings.threads), &options.streams, None));
            Some(prepared.run(turn, feeds.take()?, &context, profile.as_mut()))
        };
        if let Some(results) = if cycles < TINY { attempt() } else { without_gvl(ruby, attempt)? } {
            return Ok((results, profile));
        }
    }
    let (prepared, streams) = (prepared.clone(), options.streams.clone());
    let work = move |callback: &dyn Callback, cancelled| {
        let context = context(&settings, Workers::cancellable(settings.threads, cancelled), &streams, Some(callback));
        let run = |turn| prepared.run(turn, feeds.unwrap_or_default(), &context, profile.as_mut());
        (prepared.wait_for_turn(&context).and_then(run), profile)
    };
    background::run(ruby, work, |purpose, node, arguments| callbacks.serve(ruby, purpose, node, &arguments))
}

pub fn run(ruby: &Ruby, arguments: Arguments, settings: Settings, options: &RunOptions) -> Outcome<RArray> {
    let Arguments { graph, callbacks, .. } = arguments;
    let passes = if options.optimized { settings.passes } else { Passes::NONE };
    let (mut request, feeds) = arguments.read(ruby, settings.numerics, passes)?;
    request.observe = options.observed;
    let (prepared, live_before) = match graph.cached(&request) {
        Some(prepared) => (prepared, None),
        None => (plan(ruby, graph, request)?, Some(memory::live_bytes())),
    };
    let (results, profile) = execute(ruby, &prepared, feeds, settings, options, callbacks)?;
    if let Some(before) = live_before {
        // Variables are filled by a plan's first run. The collector should know, or dropped graphs pile up.
        ruby.gc_adjust_memory_usage(memory::live_bytes().saturating_sub(before) as isize);
    }
    if let Some(profile) = profile {
        callbacks.add_timings(timings(ruby, prepared.plan(), &profile)?)?;
    }
    data::list_to_ruby(ruby, &results?, options.as_tensors)
}

fn describe(step: &Step) -> (u32, String, String, String, usize, String) {
    let it = step.describe();
    (it.node, it.name, it.inputs, it.outputs, it.bytes, it.note)
}

/// The steps that ran, each with its position, description, count and nanoseconds; and the events of the trace.
fn timings(ruby: &Ruby, plan: &Plan, profile: &Profile) -> Outcome<(RArray, RArray)> {
    let works = |step: u32| plan.steps[step as usize].does_work();
    let totals = profile.totals.iter().filter(|total| works(*total.0));
    let totals = totals
        .map(|(&step, (count, time))| (step, describe(&plan.steps[step as usize]), *count, time.as_nanos() as u64));
    let events = profile.events.iter().filter(|event| works(event.0));
    let events = events.map(|(step, start, lasted)| (*step, start.as_nanos() as u64, lasted.as_nanos() as u64));
    Ok((ruby.ary_from_iter(totals), ruby.ary_from_iter(events)))
}

/// The plan's steps, the peak bytes of their results, and the bytes of its variables.
pub fn explain(ruby: &Ruby, arguments: Arguments, settings: &Settings) -> Outcome<(RArray, usize, usize)> {
    let (request, _) = arguments.read(ruby, settings.numerics, settings.passes)?;
    let prepared = plan(ruby, arguments.graph, request)?;
    let plan = prepared.plan();
    let steps = ruby.ary_from_iter(plan.steps.iter().filter(|step| step.does_work()).map(describe));
    Ok((steps, plan.peak_bytes, plan.variable_bytes))
}
