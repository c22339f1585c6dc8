//! What a join holds in memory, and how that goes to disk when somebody else needs the room.

use std::sync::Arc;

use arrow_schema::DataType;
use firesteel_columns::Batch;
use firesteel_plan::Result;
use firesteel_runtime::memory::{Reservation, Spillable};

use super::probe::{Prober, Unfinished};
use crate::chain::replay_holding;
use crate::context::Context;
use crate::operator::BoxedOperator;
use crate::spill::SpillFile;

pub struct State {
    /// The build rows of the next table.
    pub loaded: Vec<Batch>,
    pub prober: Option<Prober>,
    /// How many batches were loaded. A single one stays in memory, so that the join always gets on.
    pub batches: usize,
    /// For `loaded` or the prober's table. A shared table is the executor's, and cannot be spilled.
    pub memory: Reservation,
    /// Of the build rows, as they would be spilled now.
    pub types: Arc<[DataType]>,
    pub spilled: Option<Spilled>,
    context: Arc<Context>,
}

pub struct Spilled {
    pub build_rows: SpillFile,
    /// What they took in memory.
    pub bytes: usize,
    /// If they were being probed.
    pub unfinished: Option<Unfinished>,
}

impl State {
    pub fn new(types: &Arc<[DataType]>, context: &Arc<Context>) -> Self {
        Self {
            loaded: Vec::new(),
            prober: None,
            batches: 0,
            memory: context.pool.reservation(),
            types: Arc::clone(types),
            spilled: None,
            context: Arc::clone(context),
        }
    }

    /// The loaded rows, which hold on to their memory until they have all been read.
    pub fn take_loaded(&mut self) -> BoxedOperator {
        self.batches = 0;
        let memory = std::mem::replace(&mut self.memory, self.context.pool.reservation());
        replay_holding(self.loaded.drain(..), Some(memory))
    }

    /// Frees the prober and its table.
    pub fn stop_probing(&mut self) -> Option<Unfinished> {
        let unfinished = self.prober.take().map(Prober::stop);
        self.memory.shrink_to(0);
        self.batches = 0;
        unfinished
    }
}

impl Spillable for State {
    fn spillable_bytes(&self) -> usize {
        let is_worth_it = self.batches > 1 && self.memory.bytes() >= self.context.min_spill_bytes;
        if is_worth_it && self.prober.as_ref().is_none_or(Prober::can_stop) { self.memory.bytes() } else { 0 }
    }

    fn spill(&mut self) -> Result<()> {
        let mut build_rows = SpillFile::new(&self.types, &self.context);
        for batch in self.loaded.drain(..).chain(self.prober.iter().flat_map(Prober::build_rows)) {
            build_rows.write(&batch)?;
        }
        let bytes = self.memory.bytes();
        self.spilled = Some(Spilled { build_rows, bytes, unfinished: self.stop_probing() });
        Ok(())
    }
}
