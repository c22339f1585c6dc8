//! The limit on what expressions make of one batch.

use arrow_array::ArrayRef;
use firesteel_columns::{flat_bytes_bound, flatten};
use firesteel_plan::{FailureKind, Result};

/// The bytes that may still be allocated. Going beyond them is an error, on which the operator tries
/// again with fewer rows. A single row has no limit.
#[derive(Clone, Copy)]
pub struct Room(usize);

impl Room {
    pub const UNLIMITED: Self = Self(usize::MAX);

    pub fn new(bytes: usize) -> Self {
        Self(bytes)
    }

    pub fn for_rows(self, rows: usize) -> Self {
        if rows > 1 { self } else { Self::UNLIMITED }
    }

    pub fn at_most(self, bytes: usize) -> Self {
        Self(self.0.min(bytes))
    }

    pub fn bytes(self) -> usize {
        self.0
    }

    /// What is left beside `bytes`. Call it before allocating them, where their size is known.
    pub fn after(self, bytes: usize) -> Result<Self> {
        let too_many = || FailureKind::OutOfMemory.because("expressions make too much of this many rows");
        self.0.checked_sub(bytes).map(Self).ok_or_else(too_many)
    }

    /// The array without a dictionary, whose size is taken from the room.
    pub fn flatten(&mut self, array: &ArrayRef) -> Result<ArrayRef> {
        if matches!(array.data_type(), arrow_schema::DataType::Dictionary(..)) {
            *self = self.after(flat_bytes_bound(array))?;
        }
        flatten(array)
    }
}
