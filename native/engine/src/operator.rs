//! What all operators have in common.

use std::sync::Arc;

use firesteel_columns::{Batch, KeySet};
use firesteel_plan::Result;

pub trait Operator: Send {
    /// The next batch, never an empty one, or `None` at the end and from then on.
    fn next(&mut self) -> Result<Option<Batch>>;

    /// Allows it to leave out rows whose `column` is not in `key_set`, because a join above would drop
    /// them. Called before the first [`Self::next`].
    fn push_runtime_filter(&mut self, _column: usize, _key_set: LazyKeySet) {}
}

pub type BoxedOperator = Box<dyn Operator>;

/// Gives the keys of a join's build side, if they are integers. The set is made only if a scan asks.
pub type LazyKeySet<'a> = &'a dyn Fn() -> Option<Arc<KeySet>>;
