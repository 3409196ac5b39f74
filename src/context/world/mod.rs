//! The ranks of an MPI job. One thread makes every MPI call, in the order in which runs ask, so a run computes on
//! while its tensors travel, and can stop waiting for a call that never returns.

mod collective;
mod reduction;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

pub use self::collective::{Collective, Kind};
use super::Workers;
use crate::error::Result;
use crate::system::fork::Lock;
use crate::system::mpi::Mpi;
use crate::tensor::Tensor;
use crate::{bail, ensure, error};

/// Set by Open MPI's `mpirun`, and by Slurm's `srun` and other MPIs' launchers.
const LAUNCHER_VARIABLES: [&str; 3] = ["OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK"];
const BETWEEN_CHECKS: Duration = Duration::from_millis(20);

static WORLD: OnceLock<Result<World>> = OnceLock::new();
static TIMEOUT_MILLISECONDS: AtomicU64 = AtomicU64::new(u64::MAX);

enum Job {
    Run(Collective, Tensor, Sender<Result<Tensor>>),
    Finish(Sender<Result<()>>),
}

pub struct World {
    pub rank: usize,
    pub size: usize,
    process: u32,
    jobs: Sender<Job>,
    next_ticket: AtomicI64,
    pending: Lock<FxHashMap<i64, Receiver<Result<Tensor>>>>,
    /// Set once the ranks are out of step. The job can then only end.
    failure: OnceLock<String>,
}

pub fn is_launched() -> bool {
    LAUNCHER_VARIABLES.iter().any(|name| std::env::var_os(name).is_some())
}

/// Joins the job, with the libmpi at `path`.
pub fn join(path: &str) -> Result<&'static World> {
    WORLD.get_or_init(|| World::start(path.into())).as_ref().map_err(Clone::clone)
}

/// `None` if this process is alone.
pub fn current() -> Result<Option<&'static World>> {
    let Some(Ok(world)) = WORLD.get() else {
        ensure!(
            !is_launched(),
            Value,
            "this process has not joined its MPI job; call TensorStreamRs::Distributed.rank first"
        );
        return Ok(None);
    };
    ensure!(world.process == std::process::id(), Value, "a process that a rank has forked is no rank");
    Ok(Some(world).filter(|world| world.size > 1))
}

/// There is no timeout, as another rank may have much left to do alone.
pub fn leave(workers: &Workers) -> Result<()> {
    let Some(Ok(world)) = WORLD.get() else { return Ok(()) };
    let (reply, result) = channel();
    world.submit(Job::Finish(reply))?;
    world.receive(&result, Duration::MAX, workers)
}

/// Whether this rank has given up waiting, or found the ranks out of step.
pub fn has_failed() -> bool {
    matches!(WORLD.get(), Some(Ok(world)) if world.failure.get().is_some())
}

pub fn set_timeout(timeout: Duration) {
    TIMEOUT_MILLISECONDS.store(timeout.as_millis().try_into().unwrap_or(u64::MAX), Relaxed);
}

impl World {
    fn start(path: String) -> Result<Self> {
        let ((jobs, queue), (started, outcome)) = (channel(), channel());
        let serve = move || match Mpi::start(&path) {
            Ok(mpi) => {
                let _ = started.send(Ok((mpi.rank, mpi.size)));
                serve(mpi, &queue);
            }
            Err(error) => drop(started.send(Err(error))),
        };
        std::thread::Builder::new().name("mpi".into()).spawn(serve).map_err(|cause| error!(Limit, "{cause}"))?;
        let (rank, size) = outcome.recv().map_err(|_| error!(Internal, "MPI did not start"))??;
        let (process, next_ticket, pending) = (std::process::id(), AtomicI64::new(0), Lock::default());
        Ok(Self { rank, size, process, jobs, next_ticket, pending, failure: OnceLock::new() })
    }

    /// Returns at once, with a ticket for [`Self::wait`].
    pub fn send(&self, collective: Collective, tensor: Tensor) -> Result<i64> {
        let ((reply, result), ticket) = (channel(), self.next_ticket.fetch_add(1, Relaxed));
        self.submit(Job::Run(collective, tensor, reply))?;
        self.pending.with(|pending| pending.insert(ticket, result));
        Ok(ticket)
    }

    pub fn wait(&self, ticket: i64, workers: &Workers) -> Result<Tensor> {
        let result = self.pending.with(|pending| pending.remove(&ticket));
        let result = result.ok_or_else(|| error!(Value, "no collective has the ticket {ticket}"))?;
        self.receive(&result, Duration::from_millis(TIMEOUT_MILLISECONDS.load(Relaxed)), workers)
    }

    fn submit(&self, job: Job) -> Result<()> {
        if let Some(failure) = self.failure.get() {
            bail!(Value, "the MPI job has failed: {failure}");
        }
        self.jobs.send(job).map_err(|_| error!(Value, "this rank has left its MPI job"))
    }

    fn receive<T>(&self, result: &Receiver<Result<T>>, timeout: Duration, workers: &Workers) -> Result<T> {
        let (start, rank) = (Instant::now(), self.rank);
        let outcome = loop {
            match result.recv_timeout(BETWEEN_CHECKS) {
                Ok(outcome) => break outcome,
                Err(RecvTimeoutError::Timeout) if start.elapsed() < timeout => workers.check()?,
                Err(RecvTimeoutError::Timeout) => {
                    break Err(error!(
                        Limit,
                        "rank {rank} has waited {timeout:?} for the others; one is cut off, or slower than Distributed.timeout"
                    ));
                }
                Err(RecvTimeoutError::Disconnected) => break Err(error!(Internal, "the MPI thread has stopped")),
            }
        };
        outcome.inspect_err(|error| drop(self.failure.set(error.to_string())))
    }
}

/// After a failure it calls MPI no more, as the other ranks may be in the middle of a collective.
fn serve(mpi: Mpi, queue: &Receiver<Job>) {
    let mut healthy = Ok(());
    for job in queue {
        match job {
            Job::Run(collective, tensor, reply) => {
                let result = healthy.clone().and_then(|()| collective.run(&mpi, &tensor));
                healthy = result.as_ref().map(drop).map_err(Clone::clone);
                // The run may reuse its buffer as soon as it has the result.
                drop(tensor);
                let _ = reply.send(result);
            }
            Job::Finish(reply) => {
                let agreed = healthy.and_then(|()| collective::agree(&mpi, "the end of its program", 0));
                return drop(reply.send(agreed.map(|_| mpi.finish())));
            }
        }
    }
}
