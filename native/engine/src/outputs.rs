//! Accounts the batches that are on their way between a fragment's operators.

use std::sync::Arc;

use arrow_array::ArrayRef;
use firesteel_columns::{Batch, own_bytes};
use firesteel_plan::Result;
use firesteel_runtime::memory::{Pool, Reservation};

pub struct Outputs {
    /// Of the last batch of each operator, and so of its next while that is made.
    bytes: usize,
    memory: Reservation,
    /// Only single rows can take more. Spark sets no limit on those, so they must not fail here.
    max_bytes: usize,
    /// The addresses of the columns that the running operator got last, in order.
    received: Vec<usize>,
}

fn address(column: &ArrayRef) -> usize {
    Arc::as_ptr(column).addr()
}

impl Outputs {
    pub fn new(pool: &Arc<Pool>) -> Self {
        let max_bytes = pool.limits().share_bytes as usize / 2;
        Self { bytes: 0, memory: pool.reservation(), max_bytes, received: Vec::new() }
    }

    /// An operator starts on its next batch.
    pub fn start(&mut self) {
        self.received.clear();
    }

    /// It returns `batch`. Gives the size of the columns that it did not just pass on.
    pub fn finish(&mut self, batch: Option<&Batch>) -> usize {
        let columns = batch.map_or(&[][..], |batch| &batch.columns);
        let is_new = |column: &&ArrayRef| self.received.binary_search(&address(column)).is_err();
        let bytes = columns.iter().filter(is_new).map(|column| own_bytes(column)).sum();
        self.received.clear();
        self.received.extend(columns.iter().map(address));
        self.received.sort_unstable();
        bytes
    }

    /// Counts an operator's batch of `new` bytes in place of its last, of `old`.
    pub fn replace(&mut self, old: usize, new: usize) -> Result<()> {
        self.bytes = self.bytes + new - old;
        let bytes = self.bytes.min(self.max_bytes);
        self.memory.shrink_to(bytes);
        if new > old { self.memory.grow_to(bytes) } else { Ok(()) }
    }
}
