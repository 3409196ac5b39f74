//! Open MPI, loaded at run time. Its handles are the addresses of symbols, and any failure of a call aborts the job.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use libloading::Library;

use crate::error::Result;
use crate::{ensure, error};

type Handle = *mut c_void;

const THREAD_FUNNELED: c_int = 1;
/// A count is an `int`, so more than this goes in several calls.
const MOST_BYTES: usize = 1 << 30;

/// Calls the function of that name, whose parameters have the types of the arguments.
macro_rules! call {
    ($mpi:expr, $name:literal ($($argument:expr => $type:ty),*)) => {{
        let function = $mpi.library.get::<unsafe extern "C" fn($($type),*) -> c_int>($name.as_bytes());
        function.expect("Open MPI has this function")($($argument),*)
    }};
}

/// The world communicator. It cannot leave the thread that made it, which is all that `MPI_THREAD_FUNNELED` allows.
pub struct Mpi {
    library: &'static Library,
    world: Handle,
    pub rank: usize,
    pub size: usize,
}

impl Mpi {
    /// Returns once every rank has called it. A process may do so only once.
    pub fn start(path: &str) -> Result<Self> {
        let advice = "install Open MPI (Debian's openmpi-bin), or set TENSOR_STREAM_MPI_LIBRARY to its libmpi";
        let unusable = |cause| error!(Value, "this process was started by an MPI launcher, but {cause}; {advice}");
        // SAFETY: loading runs the library's constructors, which we trust as the user does. It is never unloaded.
        let library = &*Box::leak(Box::new(unsafe { Library::new(path) }.map_err(unusable)?));
        let mut mpi = Self { library, world: handle(library, "comm_world").map_err(unusable)?, rank: 0, size: 0 };
        let (mut provided, mut rank, mut size) = (0, 0, 0);
        // SAFETY: the symbol above shows that this is Open MPI, whose ABI these are, and the pointers are to locals.
        unsafe {
            call!(mpi, "MPI_Init_thread"(null_mut() => Handle, null_mut() => Handle, THREAD_FUNNELED => c_int, &mut provided => *mut c_int));
            call!(mpi, "MPI_Comm_rank"(mpi.world => Handle, &mut rank => *mut c_int));
            call!(mpi, "MPI_Comm_size"(mpi.world => Handle, &mut size => *mut c_int));
        }
        (mpi.rank, mpi.size) = (rank as usize, size as usize);
        Ok(mpi)
    }

    fn handle(&self, name: &str) -> Handle {
        handle(self.library, name).expect("Open MPI has this handle")
    }

    /// Every rank's `own`. While others are late it calls `idle`, where a blocking call would spin.
    pub fn exchange<const N: usize>(&self, own: &[u8; N], mut idle: impl FnMut()) -> Vec<[u8; N]> {
        let (mut all, mut request, mut done) = (vec![[0; N]; self.size], null_mut(), 0);
        let (byte, count) = (self.handle("byte"), N as c_int);
        // SAFETY: `all` has `N` bytes for each rank, and both buffers outlive the request, as the loop waits for it.
        unsafe {
            call!(self, "MPI_Iallgather"(own.as_ptr() => *const u8, count => c_int, byte => Handle, all.as_mut_ptr() => *mut [u8; N],
                count => c_int, byte => Handle, self.world => Handle, &mut request => *mut Handle));
            while done == 0 {
                call!(self, "MPI_Test"(&mut request => *mut Handle, &mut done => *mut c_int, null_mut() => Handle));
                (done == 0).then(&mut idle);
            }
        }
        all
    }

    /// `element` and `operation` are Open MPI's names, such as "float" and "sum".
    pub fn all_reduce(&self, own: &[u8], all: &mut [u8], element: &str, operation: &str) {
        let (element, operation, mut width) = (self.handle(element), self.handle(&format!("op_{operation}")), 0);
        assert_eq!(own.len(), all.len());
        // SAFETY: each call covers no more elements than its two chunks hold.
        unsafe {
            call!(self, "MPI_Type_size"(element => Handle, &mut width => *mut c_int));
            for (own, all) in own.chunks(MOST_BYTES).zip(all.chunks_mut(MOST_BYTES)) {
                call!(self, "MPI_Allreduce"(own.as_ptr() => *const u8, all.as_mut_ptr() => *mut u8, own.len() as c_int / width => c_int,
                    element => Handle, operation => Handle, self.world => Handle));
            }
        }
    }

    pub fn broadcast(&self, bytes: &mut [u8], root: usize) {
        for chunk in bytes.chunks_mut(MOST_BYTES) {
            // SAFETY: the count is the chunk's length.
            unsafe {
                call!(self, "MPI_Bcast"(chunk.as_mut_ptr() => *mut u8, chunk.len() as c_int => c_int, self.handle("byte") => Handle,
                    root as c_int => c_int, self.world => Handle))
            };
        }
    }

    /// Joins the ranks' bytes, of these `lengths`.
    pub fn all_gather(&self, own: &[u8], all: &mut [u8], lengths: &[usize]) -> Result<()> {
        ensure!(all.len() <= c_int::MAX as usize, Limit, "all_gather can give 2 GB at most");
        assert!(
            lengths.len() == self.size && lengths[self.rank] == own.len() && lengths.iter().sum::<usize>() == all.len()
        );
        let counts = Vec::from_iter(lengths.iter().map(|&length| length as c_int));
        let starts = Vec::from_iter(counts.iter().scan(0, |next, count| Some(std::mem::replace(next, *next + count))));
        let byte = self.handle("byte");
        // SAFETY: there is a count and a start for each rank, and together they cover `all` exactly.
        unsafe {
            call!(self, "MPI_Allgatherv"(own.as_ptr() => *const u8, counts[self.rank] => c_int, byte => Handle, all.as_mut_ptr() => *mut u8,
                counts.as_ptr() => *const c_int, starts.as_ptr() => *const c_int, byte => Handle, self.world => Handle))
        };
        Ok(())
    }

    pub fn finish(self) {
        // SAFETY: it takes `self`, so no call can follow.
        unsafe { call!(self, "MPI_Finalize"()) };
    }
}

fn handle(library: &Library, name: &str) -> std::result::Result<Handle, libloading::Error> {
    // SAFETY: only the symbol's address is taken.
    unsafe { library.get::<Handle>(format!("ompi_mpi_{name}").as_bytes()).map(|address| *address) }
}
