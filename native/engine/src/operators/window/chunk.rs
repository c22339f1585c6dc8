//! One batch of a window's input, and where its partitions and peer groups start.

use std::ops::Range;

use arrow_buffer::BooleanBuffer;
use firesteel_columns::Batch;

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
