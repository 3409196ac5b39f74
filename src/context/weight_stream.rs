//! Keeps memory busy between a token's products. While the caller runs small steps or Ruby, an idle helper prefetches
//! the weights that come next. Only addresses are kept, so a stream holds no weight alive, and a stale one does no harm.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::system::CACHE_LINE;
use crate::system::processor::prefetch_bytes;

/// The bytes that a group of AMD's cores shares. Each thread may be in a group of its own.
pub const LAST_LEVEL_CACHE: usize = 32 << 20;

/// What is fetched earlier than this may have left the caches again when it is needed.
const LONGEST_LEAD: usize = LAST_LEVEL_CACHE / 4;

/// The helper looks for a job after each piece of so many bytes.
const PIECE: usize = 2048;
const PIECES_BETWEEN_YIELDS: usize = 256;

/// The weights that a plan multiplies by single rows, in the order of its steps. After the last, the next run starts
/// with the first, so positions in the stream wrap around.
pub struct WeightStream {
    weights: Box<[Weight]>,
    len: usize,
    current_step: AtomicU32,
}

struct Weight {
    step: u32,
    address: usize,
    /// Its first position in the stream.
    start: usize,
    len: usize,
}

impl WeightStream {
    /// Each weight comes with the step that reads it. `None` if they would all stay in the caches. Scalars are left out.
    pub fn new<'a>(weights: impl IntoIterator<Item = (u32, &'a [u8])>) -> Option<Arc<Self>> {
        let (mut all, mut len) = (Vec::new(), 0);
        for (step, bytes) in weights.into_iter().filter(|(_, bytes)| bytes.len() > CACHE_LINE) {
            all.push(Weight { step, address: bytes.as_ptr().addr(), start: len, len: bytes.len() });
            len += bytes.len();
        }
        (len > LAST_LEVEL_CACHE).then(|| Arc::new(Self { weights: all.into(), len, current_step: AtomicU32::new(0) }))
    }

    pub fn bytes(&self) -> usize {
        self.len
    }

    /// Tells the helper that a step starts, and will fetch its own weights.
    pub fn reach(&self, step: u32) {
        self.current_step.store(step, Relaxed);
    }

    /// The first position after the weights of a step.
    fn position_after(&self, step: u32) -> usize {
        let next = self.weights.partition_point(|weight| weight.step <= step);
        self.weights.get(next).map_or(0, |weight| weight.start)
    }

    fn weight_at(&self, position: usize) -> &Weight {
        &self.weights[self.weights.partition_point(|weight| weight.start <= position) - 1]
    }
}

/// A helper's place in a stream.
pub(super) struct ReadAhead {
    stream: Arc<WeightStream>,
    position: usize,
}

impl ReadAhead {
    pub fn new(stream: &Arc<WeightStream>) -> Self {
        Self { stream: stream.clone(), position: 0 }
    }

    pub fn follows(&self, stream: &Arc<WeightStream>) -> bool {
        Arc::ptr_eq(&self.stream, stream)
    }

    /// It yields now and then, in case there are more threads than cores.
    pub fn fetch_until(&mut self, has_work: impl Fn() -> bool) {
        loop {
            for _ in 0..PIECES_BETWEEN_YIELDS {
                if has_work() {
                    return;
                }
                let Some(piece) = self.next_piece() else { return };
                prefetch_bytes(std::ptr::without_provenance::<u8>(piece), PIECE);
            }
            std::thread::yield_now();
        }
    }

    /// The address to fetch next, unless it is far enough ahead.
    fn next_piece(&mut self) -> Option<usize> {
        let stream = &*self.stream;
        let needed = stream.position_after(stream.current_step.load(Relaxed));
        let lead = (self.position + stream.len - needed) % stream.len;
        if lead >= LONGEST_LEAD + PIECE {
            // The run has overtaken it.
            self.position = needed;
        } else if lead >= LONGEST_LEAD {
            return None;
        }
        let weight = stream.weight_at(self.position);
        let done = (self.position - weight.start + PIECE).min(weight.len);
        self.position = (weight.start + done) % stream.len;
        // Helpers take a product's last tasks, so its last weights are the ones to have in this core's cache.
        Some(weight.address + weight.len - done)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Three weights, each larger than the lead, which the steps 10, 20 and 30 read.
    fn three_weights() -> ([Vec<u8>; 3], Arc<WeightStream>) {
        let weights = std::array::from_fn(|_| vec![0; LAST_LEVEL_CACHE / 2]);
        let stream = WeightStream::new([10, 20, 30].into_iter().zip(weights.iter().map(Vec::as_slice))).unwrap();
        (weights, stream)
    }

    fn last_piece(weights: &[u8]) -> Option<usize> {
        Some(weights.as_ptr_range().end.addr() - PIECE)
    }

    #[test]
    fn it_follows_the_run_and_wraps_around() {
        let (weights, stream) = three_weights();
        let mut read_ahead = ReadAhead::new(&stream);
        for (step, next) in [(10, 1), (20, 2), (30, 0), (10, 1)] {
            stream.reach(step);
            assert_eq!(read_ahead.next_piece(), last_piece(&weights[next]));
        }
    }

    #[test]
    fn it_stops_at_its_longest_lead() {
        let (_weights, stream) = three_weights();
        let mut read_ahead = ReadAhead::new(&stream);
        assert_eq!(std::iter::from_fn(|| read_ahead.next_piece()).count() * PIECE, LONGEST_LEAD);
    }

    #[test]
    fn weights_that_fit_in_the_caches_make_no_stream() {
        assert!(WeightStream::new([(0, &vec![0; LAST_LEVEL_CACHE][..])]).is_none());
    }
}
