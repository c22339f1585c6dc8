//! One batch of a window's input, and where its partitions and peer groups start.

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;
use firesteel_columns::{Batch, flatten};
use firesteel_expr::comparator;
use firesteel_plan::Result;

pub struct Chunk {
    /// Their numbers in the whole input.
    pub rows: Range<usize>,
    pub batch: Batch,
    /// By [`Level`].
    pub runs: [Runs; 2],
}

/// What makes neighbouring rows one run.
#[derive(Clone, Copy)]
pub enum Level {
    Partition,
    /// Rows of one partition that tie in its order.
    Peers,
}

#[derive(Clone)]
pub struct Runs {
    /// The rows that start one.
    pub starts: BooleanBuffer,
    /// The start of the last run of the earlier chunks.
    pub earlier_start: usize,
}

impl Chunk {
    pub fn starts(&self, level: Level) -> &BooleanBuffer {
        &self.runs[level as usize].starts
    }

    /// For each row, the first row of its run.
    pub fn run_starts(&self, level: Level) -> Vec<usize> {
        let mut start = self.runs[level as usize].earlier_start;
        let start_of = |(row, is_start)| {
            start = if is_start { row } else { start };
            start
        };
        self.rows.clone().zip(self.starts(level)).map(start_of).collect()
    }

    /// For each row, the row after its run. The last run ends at `last_end`.
    pub fn run_ends(&self, level: Level, last_end: usize) -> Vec<usize> {
        let mut ends = Vec::with_capacity(self.rows.len());
        for start in self.starts(level).set_indices() {
            ends.resize(start, self.rows.start + start);
        }
        ends.resize(self.rows.len(), last_end);
        ends
    }
}

/// Finds the rows whose keys differ from those of the row before.
pub struct KeyChanges {
    columns: Vec<usize>,
    /// The keys of the last batch.
    earlier: Option<Vec<ArrayRef>>,
}

impl KeyChanges {
    pub fn new(columns: impl Iterator<Item = usize>) -> Self {
        Self { columns: columns.collect(), earlier: None }
    }

    /// The very first row is one of them.
    pub fn next(&mut self, batch: &Batch) -> Result<BooleanBuffer> {
        let keys = self.columns.iter().map(|&column| flatten(&batch.columns[column]));
        let keys = keys.collect::<Result<Vec<_>>>()?;
        let mut first_differs = self.earlier.is_none();
        for (earlier, key) in self.earlier.iter().flatten().zip(&keys) {
            first_differs |= comparator(earlier, key)?(earlier.len() - 1, 0).is_ne();
        }
        let mut changes = BooleanBuffer::collect_bool(batch.rows, |row| row == 0 && first_differs);
        for key in &keys {
            let order = comparator(key, key)?;
            changes = &changes
                | &BooleanBuffer::collect_bool(batch.rows, |row| row > 0 && order(row - 1, row).is_ne());
        }
        self.earlier = Some(keys);
        Ok(changes)
    }
}
