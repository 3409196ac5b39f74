//! Where values are computed and last read, for the passes that overwrite them.

use smallvec::SmallVec;

use crate::ir::StaticTensor;
use crate::plan::Listing;

pub struct Lifetimes {
    users: Vec<SmallVec<[u32; 2]>>,
    producers: Vec<Option<u32>>,
}

impl Lifetimes {
    pub fn new(listing: &Listing) -> Self {
        Self { users: listing.users(), producers: listing.producers() }
    }

    pub fn producer(&self, value: &StaticTensor) -> Option<usize> {
        self.producers[value.id as usize].map(|position| position as usize)
    }

    pub fn has_one_user(&self, value: &StaticTensor) -> bool {
        self.users[value.id as usize].len() == 1
    }

    /// Whether a kernel computes the value just for the instructions up to `position`, which all run in their turn.
    pub fn ends_at(&self, listing: &Listing, value: &StaticTensor, position: usize) -> bool {
        let place = listing.instructions[position].place;
        let is_in_turn = |&at: &u32| at as usize <= position && listing.instructions[at as usize].place == place;
        let is_computed = |at: &u32| is_in_turn(at) && listing.instructions[*at as usize].primitive().is_some();
        self.producers[value.id as usize].as_ref().is_some_and(is_computed)
            && self.users[value.id as usize].iter().all(is_in_turn)
    }
}
