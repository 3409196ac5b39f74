//! `Native::Graph#run`: the one native call of a `Session#run`. Whatever else it needs of Ruby, it yields for.

use std::sync::Arc;

use magnus::{Error, Exception, RArray, RHash, Ruby, Value};
use smallvec::SmallVec;
use tensor_stream_core::context::{Callback, Context, Datum, Departure, Purpose, Workers, random};
use tensor_stream_core::error::{self, Result};
use tensor_stream_core::ir::Passes;
use tensor_stream_core::plan::{Plan, Request, Step};
use tensor_stream_core::runtime::{Prepared, Profile};
use tensor_stream_core::tensor::memory;

use crate::c_api::without_gvl;
use crate::errors::{Failure, Outcome, boundary};
use crate::graph_class::RubyGraph;
use crate::request::Arguments;
use crate::settings_class::{Settings, Streams};
use crate::{background, data};

/// The bits of `mode`, as in `TensorStreamRs::NativeRunner`.
const AS_TENSORS: u8 = 1;
const OBSERVE: u8 = 2;
const TIME: u8 = 4;
const UNOPTIMIZED: u8 = 8;

/// Up to this many cycles, a run costs less than giving up the GVL may.
const TINY: usize = 150_000;

/// From this many cycles, a run must be interruptible.
const LONG: usize = 60_000_000;

type Results = (Result<SmallVec<[Datum; 4]>>, Option<Profile>);

/// In the background, as even a small graph can take long: one `unstack` may have a million outputs.
fn plan(ruby: &Ruby, graph: &RubyGraph, request: Request) -> Outcome<Arc<Prepared>> {
    let graph = graph.0.clone();
    Ok(background::detached(ruby, move || graph.plan(&request))??)
}

fn execute(
    ruby: &Ruby,
    prepared: &Arc<Prepared>,
    feeds: SmallVec<[Datum; 4]>,
    settings: Settings,
    streams: &Streams,
    timed: bool,
) -> Outcome<Results> {
    fn context<'a>(
        settings: &Settings,
        workers: Workers,
        streams: &'a random::Streams,
        host: Option<&'a dyn Callback>,
    ) -> Context<'a> {
        Context {
            workers,
            numerics: settings.numerics,
            random: random::Sources::new(Some(streams)),
            host,
            loop_limit: settings.loop_limit,
        }
    }
    let (cycles, mut profile) = (prepared.plan().cycles, timed.then(Profile::default));
    let mut feeds = Some(feeds);
    if cycles < LONG {
        // The turn is taken and given up without the GVL, or its holder could be kept waiting by a thread that wants it.
        let mut attempt = || {
            let (turn, context) =
                (prepared.try_turn()?, context(&settings, Workers::new(settings.threads), &streams.0, None));
            Some(prepared.run(turn, feeds.take()?, &context, profile.as_mut()))
        };
        if let Some(results) = if cycles < TINY { attempt() } else { without_gvl(ruby, attempt)? } {
            return Ok((results, profile));
        }
    }
    let (prepared, streams) = (prepared.clone(), streams.0.clone());
    let work = move |host: &dyn Callback, cancelled| {
        let context = context(&settings, Workers::cancellable(settings.threads, cancelled), &streams, Some(host));
        let run = |turn| prepared.run(turn, feeds.unwrap_or_default(), &context, profile.as_mut());
        (prepared.wait_for_turn(&context).and_then(run), profile)
    };
    background::run(ruby, work, |purpose, node, arguments| {
        let arguments = data::list_to_ruby(ruby, &arguments, true)?;
        if purpose == Purpose::Observe {
            ruby.yield_values::<_, Value>((ruby.to_symbol("observe"), node, arguments))?;
            return Ok(Datum::Nil);
        }
        let (outputs, several) = ruby.yield_values((ruby.to_symbol("run"), node, arguments))?;
        data::from_ruby(ruby, outputs, several).map_err(|failure| match failure {
            Failure::Engine(error) => error.with_note("in the result that Ruby gave").at_node(node).into(),
            raised => raised,
        })
    })
}

/// Has Ruby build the exception for a node's failure, as only it knows the node's name and line.
fn blaming<T>(ruby: &Ruby, call: impl FnOnce() -> Outcome<T>) -> std::result::Result<T, Error> {
    let build = |error: &error::Error| {
        let details = (ruby.to_symbol(format!("{:?}", error.kind())), error.to_string());
        ruby.yield_values::<_, Exception>((ruby.to_symbol("fail"), error.node(), details))
            .map_or_else(|raised| raised, Error::from)
    };
    boundary(ruby, || match call() {
        Err(Failure::Engine(error)) if error.node().is_some() => Err(build(&error).into()),
        outcome => outcome,
    })
}

#[allow(clippy::too_many_arguments)] // Bundling them would cost Ruby an object for each run.
pub fn run(
    ruby: &Ruby,
    graph: &RubyGraph,
    ids: RHash,
    fetches: RArray,
    feeds: Option<RArray>,
    settings: &Settings,
    streams: &Streams,
    mode: u8,
) -> std::result::Result<RArray, Error> {
    blaming(ruby, || {
        let settings = *settings;
        let passes = if mode & UNOPTIMIZED != 0 { Passes::NONE } else { settings.passes };
        let (mut request, feeds) = Arguments { ids, fetches, feeds }.read(ruby, graph, settings.numerics, passes)?;
        request.observe = mode & OBSERVE != 0;
        let (prepared, live_before) = match graph.0.cached(&request) {
            Some(prepared) => (prepared, None),
            None => (plan(ruby, graph, request)?, Some(memory::live_bytes())),
        };
        let (results, profile) = execute(ruby, &prepared, feeds, settings, streams, mode & TIME != 0)?;
        if let Some(before) = live_before {
            // Variables are filled by a plan's first run. The collector should know, or dropped graphs pile up.
            ruby.gc_adjust_memory_usage(memory::live_bytes().saturating_sub(before) as isize);
        }
        for departure in Departure::take_kept() {
            ruby.yield_values::<_, Value>((ruby.to_symbol("depart"), ruby.qnil(), ruby.to_symbol(departure)))?;
        }
        if let Some(profile) = profile {
            ruby.yield_values::<_, Value>((
                ruby.to_symbol("timed"),
                ruby.qnil(),
                timings(ruby, prepared.plan(), &profile)?,
            ))?;
        }
        data::list_to_ruby(ruby, &results?, mode & AS_TENSORS != 0)
    })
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
pub fn explain(
    ruby: &Ruby,
    graph: &RubyGraph,
    ids: RHash,
    fetches: RArray,
    feeds: Option<RArray>,
    settings: &Settings,
) -> std::result::Result<(RArray, usize, usize), Error> {
    blaming(ruby, || {
        let (request, _) = Arguments { ids, fetches, feeds }.read(ruby, graph, settings.numerics, settings.passes)?;
        let prepared = plan(ruby, graph, request)?;
        let plan = prepared.plan();
        Ok((
            ruby.ary_from_iter(plan.steps.iter().filter(|step| step.does_work()).map(describe)),
            plan.peak_bytes,
            plan.variable_bytes,
        ))
    })
}
