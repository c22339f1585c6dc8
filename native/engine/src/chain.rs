//! Puts rows back in front of an input.

use std::collections::VecDeque;

use firesteel_columns::Batch;
use firesteel_plan::Result;
use firesteel_runtime::memory::Reservation;

use crate::operator::{BoxedOperator, Operator};

/// The batches of several inputs, one input after the other.
pub struct Chain(VecDeque<BoxedOperator>);

impl Chain {
    pub fn of(inputs: impl IntoIterator<Item = BoxedOperator>) -> BoxedOperator {
        Box::new(Self(inputs.into_iter().collect()))
    }
}

impl Operator for Chain {
    fn next(&mut self) -> Result<Option<Batch>> {
        while let Some(input) = self.0.front_mut() {
            match input.next()? {
                None => self.0.pop_front(),
                batch => return Ok(batch),
            };
        }
        Ok(None)
    }
}

/// An input of batches that are in memory.
pub fn replay(batches: impl IntoIterator<Item = Batch>) -> BoxedOperator {
    replay_holding(batches, None)
}

/// The same, with the memory that accounts them.
pub fn replay_holding(
    batches: impl IntoIterator<Item = Batch>,
    memory: Option<Reservation>,
) -> BoxedOperator {
    Box::new(Replay { batches: batches.into_iter().collect(), _memory: memory })
}

struct Replay {
    batches: VecDeque<Batch>,
    _memory: Option<Reservation>,
}

impl Operator for Replay {
    fn next(&mut self) -> Result<Option<Batch>> {
        Ok(self.batches.pop_front())
    }
}
