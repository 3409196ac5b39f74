//! One collective, as the communication thread carries it out.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use super::reduction;
use crate::bail;
use crate::error::Result;
use crate::system::mpi::Mpi;
use crate::tensor::{Tensor, shape};

/// The bytes that ranks exchange first: a hash of the description, the number of rows, and the start of the
/// description.
const HEADER: usize = 256;
const SPIN: Duration = Duration::from_micros(50);
const LONGEST_NAP: Duration = Duration::from_millis(2);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// With MPI's name for the operation.
    Reduce(&'static str),
    /// Joins the ranks' rows, whose numbers may differ.
    Gather,
    Broadcast {
        root: usize,
    },
}

#[derive(Debug, Clone)]
pub struct Collective {
    pub kind: Kind,
    /// What the tensor holds, on which the ranks must agree too.
    pub label: String,
}

impl Collective {
    pub fn run(&self, mpi: &Mpi, own: &Tensor) -> Result<Tensor> {
        let rows = agree(mpi, &self.describe(own), own.shape().first().copied().unwrap_or(1))?;
        match self.kind {
            Kind::Reduce(operation) => reduction::all_reduce(mpi, own, operation),
            Kind::Gather => gather(mpi, own, &rows),
            Kind::Broadcast { root } => broadcast(mpi, own, root),
        }
    }

    fn describe(&self, own: &Tensor) -> String {
        let (whole, label) = (own.tensor_type(), &self.label);
        match self.kind {
            Kind::Reduce(operation) => format!("all_reduce ({operation}) of {whole} {label}"),
            Kind::Gather => format!("all_gather of {} rows of shape {:?} {label}", own.dtype(), &own.shape()[1..]),
            Kind::Broadcast { root } => format!("broadcast from rank {root} of {whole} {label}"),
        }
    }
}

/// Waits for every rank, and fails on all of them unless they give one description. Returns each one's `rows`.
pub fn agree(mpi: &Mpi, description: &str, rows: usize) -> Result<Vec<usize>> {
    let (mut header, mut hasher) = ([b' '; HEADER], DefaultHasher::new());
    description.hash(&mut hasher);
    let fields = hasher.finish().to_le_bytes().into_iter().chain((rows as u64).to_le_bytes());
    header.iter_mut().zip(fields.chain(description.bytes())).for_each(|(place, byte)| *place = byte);
    // Sleep through a long wait, as spinning would take a core from the backward pass.
    let start = Instant::now();
    let headers = mpi.exchange(&header, || match start.elapsed() {
        waited if waited < SPIN => std::thread::yield_now(),
        waited => std::thread::sleep((waited / 16).min(LONGEST_NAP)),
    });
    if let Some(other) = headers.iter().position(|theirs| theirs[..8] != headers[0][..8]) {
        let [first, second] = [0, other].map(|rank| String::from_utf8_lossy(headers[rank][16..].trim_ascii_end()));
        bail!(Value, "the ranks disagree: rank 0 has reached {first}, but rank {other} has reached {second}");
    }
    Ok(headers.iter().map(|theirs| u64::from_le(bytemuck::pod_read_unaligned(&theirs[8..16])) as usize).collect())
}

/// `rows` has each rank's number of them.
fn gather(mpi: &Mpi, own: &Tensor, rows: &[usize]) -> Result<Tensor> {
    let mut all = Tensor::for_overwrite(own.dtype(), &shape::spliced(own.shape(), 0..1, &[rows.iter().sum()]))?;
    let row_bytes = shape::len(&own.shape()[1..]) * own.dtype().width();
    let lengths = Vec::from_iter(rows.iter().map(|count| count * row_bytes));
    mpi.all_gather(own.buffer().bytes(), all.buffer_mut()?.bytes_mut(), &lengths)?;
    Ok(all)
}

fn broadcast(mpi: &Mpi, own: &Tensor, root: usize) -> Result<Tensor> {
    let mut result = if root == mpi.rank { own.clone() } else { Tensor::for_overwrite(own.dtype(), own.shape())? };
    mpi.broadcast(result.buffer_mut()?.bytes_mut(), root);
    Ok(result)
}
