//! The sorted runs on disk, and how many of them are merged at once.

use std::sync::Arc;

use arrow_schema::DataType;
use firesteel_columns::Batch;
use firesteel_plan::Result;

use super::merge::Merge;
use crate::context::{Context, MIN_COLUMN_BYTES};
use crate::spill::SpillFile;

/// A merge holds one block of each run, so blocks are small.
const MAX_BLOCK_BYTES: usize = 128 << 10;
const MAX_MERGED_RUNS: usize = 32;
/// The blocks of a merge take about as much as this many batches.
const BATCHES_PER_MERGE: usize = 4;
/// Each run holds a file descriptor.
pub const MAX_OPEN_RUNS: usize = 128;

/// In the order of the input, which equal rows keep.
pub struct Runs {
    files: Vec<SpillFile>,
    block_bytes: usize,
    /// One row may be larger than `block_bytes`.
    largest_block: usize,
    types: Arc<[DataType]>,
    context: Arc<Context>,
}

impl Runs {
    pub fn new(types: Arc<[DataType]>, context: &Arc<Context>) -> Self {
        let block_bytes = (BATCHES_PER_MERGE * context.batch_bytes / MAX_MERGED_RUNS)
            .min(MAX_BLOCK_BYTES)
            .max(MIN_COLUMN_BYTES * types.len());
        Self { files: Vec::new(), block_bytes, largest_block: 1, types, context: Arc::clone(context) }
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// Adds a run of about `max_rows` at most. `next` gives its rows, up to so many bytes at a time.
    pub fn add(&mut self, max_rows: usize, next: impl FnMut(usize) -> Result<Option<Batch>>) -> Result<()> {
        let run = self.write(max_rows, next)?;
        self.files.push(run);
        Ok(())
    }

    pub fn limit_open_files(&mut self) -> Result<()> {
        while self.files.len() > MAX_OPEN_RUNS {
            self.merge_shortest(self.fan_in())?;
        }
        Ok(())
    }

    /// Takes all runs.
    pub fn merge(&mut self) -> Result<Merge> {
        while self.files.len() > self.fan_in() {
            self.merge_shortest(self.fan_in().min(self.files.len() + 1 - self.fan_in()))?;
        }
        Merge::new(self.files.drain(..), self.block_bytes, &self.context)
    }

    fn fan_in(&self) -> usize {
        (BATCHES_PER_MERGE * self.context.batch_bytes / self.largest_block).clamp(2, MAX_MERGED_RUNS)
    }

    /// Makes one run of the `count` neighbours that have the fewest rows.
    fn merge_shortest(&mut self, count: usize) -> Result<()> {
        let rows =
            |&first: &usize| self.files[first..first + count].iter().map(SpillFile::rows).sum::<usize>();
        let first = (0..=self.files.len() - count).min_by_key(rows).unwrap_or(0);
        let mut merge = Merge::new(self.files.drain(first..first + count), self.block_bytes, &self.context)?;
        let width = self.types.len();
        let run = self.write(usize::MAX, |max_bytes| merge.next(max_bytes, width))?;
        self.files.insert(first, run);
        Ok(())
    }

    fn write(
        &mut self,
        max_rows: usize,
        mut next: impl FnMut(usize) -> Result<Option<Batch>>,
    ) -> Result<SpillFile> {
        let mut run = SpillFile::new(&self.types, &self.context);
        while run.rows() < max_rows
            && let Some(batch) = next(self.block_bytes)?
        {
            self.largest_block = self.largest_block.max(batch.bytes());
            run.write(&batch)?;
        }
        Ok(run)
    }
}
