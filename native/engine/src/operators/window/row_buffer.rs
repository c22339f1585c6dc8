//! The input rows that a window's functions can reach, in memory or on disk.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::DataType;
use firesteel_columns::{ARRAY_OVERHEAD, Batch};
use firesteel_plan::{self as plan, Error, FailureKind, Result};
use firesteel_runtime::memory::{Holder, Reservation, Spillable};

use super::chunk::{Chunk, Level, Runs};
use crate::context::Context;
use crate::key_changes::KeyChanges;
use crate::operator::BoxedOperator;
use crate::plan_columns::{bare_column, malformed};
use crate::spill::SpillFile;

/// Functions read at the current row and at both ends of a frame, each of which may be between two chunks.
const MAX_LOADED_CHUNKS: usize = 4;

pub struct RowBuffer {
    input: Option<BoxedOperator>,
    /// What ended the input.
    failure: Option<Error>,
    partition_keys: KeyChanges,
    order_keys: KeyChanges,
    rows_read: usize,
    /// By [`Level`]: the first start in each chunk that has one.
    first_starts: [VecDeque<usize>; 2],
    /// By [`Level`].
    last_starts: [usize; 2],
    chunks: Arc<Holder<Chunks>>,
    /// Read back from disk, the latest first.
    loaded: VecDeque<Arc<Chunk>>,
}

struct Chunks {
    /// Those on disk come first.
    slots: VecDeque<Slot>,
    file: Option<SpillFile>,
    bytes: usize,
    memory: Reservation,
    types: Arc<[DataType]>,
    context: Arc<Context>,
}

enum Slot {
    InMemory { chunk: Arc<Chunk>, bytes: usize },
    OnDisk { rows: Range<usize>, runs: [Runs; 2], blocks: Range<usize> },
}

impl Slot {
    fn rows(&self) -> Range<usize> {
        match self {
            Self::InMemory { chunk, .. } => chunk.rows.clone(),
            Self::OnDisk { rows, .. } => rows.clone(),
        }
    }
}

impl RowBuffer {
    pub fn new(
        plan: &plan::Window,
        input: BoxedOperator,
        types: Vec<DataType>,
        context: &Arc<Context>,
    ) -> Result<Self> {
        let order = plan.order.iter().map(|key| key.value.as_ref().and_then(bare_column));
        let order = order.collect::<Option<Vec<_>>>().ok_or_else(|| malformed("window order"))?;
        let chunks = Chunks {
            slots: VecDeque::new(),
            file: None,
            bytes: 0,
            memory: context.pool.reservation(),
            types: types.into(),
            context: Arc::clone(context),
        };
        Ok(Self {
            input: Some(input),
            failure: None,
            partition_keys: KeyChanges::new(plan.partition_columns.iter().map(|&column| column as usize)),
            order_keys: KeyChanges::new(order.into_iter()),
            rows_read: 0,
            first_starts: Default::default(),
            last_starts: [0; 2],
            chunks: Holder::new(chunks, &context.pool),
            loaded: VecDeque::new(),
        })
    }

    /// Reads up to `row`, and tells whether the input has it.
    pub fn has_row(&mut self, row: usize) -> Result<bool> {
        while row >= self.rows_read && self.read()? {}
        Ok(row < self.rows_read)
    }

    /// The chunk that holds a row which has been read, and not released.
    pub fn chunk(&mut self, row: usize) -> Result<Arc<Chunk>> {
        if let Some(chunk) = self.loaded.iter().find(|chunk| chunk.rows.contains(&row)) {
            return Ok(Arc::clone(chunk));
        }
        let chunks = self.chunks.lock()?;
        let slot = chunks.slots.get(chunks.position(row)).filter(|slot| slot.rows().contains(&row));
        match (slot, &chunks.file) {
            (Some(Slot::InMemory { chunk, .. }), _) => Ok(Arc::clone(chunk)),
            (Some(Slot::OnDisk { rows, runs, blocks }), Some(file)) => {
                let batch = file.read_blocks(blocks.clone())?;
                let chunk = Arc::new(Chunk { rows: rows.clone(), batch, runs: runs.clone() });
                self.loaded.truncate(MAX_LOADED_CHUNKS - 1);
                self.loaded.push_front(Arc::clone(&chunk));
                Ok(chunk)
            }
            _ => Err(FailureKind::Internal.because("a window function asked for a row that is not held")),
        }
    }

    /// The rows of each chunk that lies wholly in `rows`.
    pub fn chunks_within(&self, rows: Range<usize>) -> Result<Vec<Range<usize>>> {
        let chunks = self.chunks.lock()?;
        let later = chunks.slots.range(chunks.position(rows.start)..).map(Slot::rows);
        Ok(later
            .filter(|chunk| chunk.start >= rows.start)
            .take_while(|chunk| chunk.end <= rows.end)
            .collect())
    }

    /// For each row of `chunk`, the row after its run, but at most `reach` rows after the chunk.
    pub fn run_ends(&mut self, chunk: &Chunk, level: Level, reach: usize) -> Result<Vec<usize>> {
        let limit = chunk.rows.end.saturating_add(reach);
        let last_end = loop {
            let starts = &self.first_starts[level as usize];
            if let Some(&start) = starts.get(starts.partition_point(|&start| start < chunk.rows.end)) {
                break start;
            }
            if self.rows_read >= limit || !self.read()? {
                break self.rows_read;
            }
        };
        Ok(chunk.run_ends(level, last_end.min(limit)))
    }

    /// How many rows from `row` on may be output. Once the input has failed, those are the rows of the
    /// partitions that it completed, which Spark gives before the error.
    pub fn sound_rows_from(&self, row: usize) -> Result<usize> {
        match (&self.failure, self.last_starts[Level::Partition as usize].saturating_sub(row)) {
            (None, _) => Ok(usize::MAX),
            (Some(failure), 0) => Err(failure.clone()),
            (Some(_), rows) => Ok(rows),
        }
    }

    /// Forgets the chunks before `row`.
    pub fn release(&mut self, row: usize) -> Result<()> {
        self.loaded.retain(|chunk| chunk.rows.end > row);
        for starts in &mut self.first_starts {
            starts.drain(..starts.partition_point(|&start| start < row));
        }
        self.chunks.lock()?.release(row);
        Ok(())
    }

    /// Reads a batch, unless the input has ended.
    fn read(&mut self) -> Result<bool> {
        let next = self.input.as_mut().map_or(Ok(None), |input| input.next());
        let Ok(Some(batch)) = next else {
            self.failure = self.failure.take().or(next.err());
            self.input = None;
            return Ok(false);
        };
        let chunk = self.next_chunk(batch)?;
        self.chunks.lock()?.add(chunk)?;
        Ok(true)
    }

    fn next_chunk(&mut self, batch: Batch) -> Result<Chunk> {
        let rows = self.rows_read..self.rows_read + batch.rows;
        self.rows_read = rows.end;
        let partitions = self.partition_keys.next(&batch)?;
        let peers = &partitions | &self.order_keys.next(&batch)?;
        let runs = [(Level::Partition, partitions), (Level::Peers, peers)].map(|(level, starts)| {
            let (first, last) = (starts.set_indices().next(), starts.set_indices().last());
            let earlier_start = self.last_starts[level as usize];
            self.first_starts[level as usize].extend(first.map(|first| rows.start + first));
            self.last_starts[level as usize] = last.map_or(earlier_start, |last| rows.start + last);
            Runs { starts, earlier_start }
        });
        Ok(Chunk { rows, batch, runs })
    }
}

impl Chunks {
    /// The first slot that does not end before `row`.
    fn position(&self, row: usize) -> usize {
        self.slots.partition_point(|slot| slot.rows().end <= row)
    }

    fn add(&mut self, chunk: Chunk) -> Result<()> {
        let bytes = chunk.batch.bytes() + ARRAY_OVERHEAD * chunk.batch.columns.len();
        self.bytes += bytes;
        self.slots.push_back(Slot::InMemory { chunk: Arc::new(chunk), bytes });
        if self.bytes < self.context.min_spill_bytes {
            self.memory.grow_to(self.bytes)
        } else if self.memory.try_grow_to(self.bytes)? {
            Ok(())
        } else {
            self.spill()
        }
    }

    fn release(&mut self, row: usize) {
        for slot in self.slots.drain(..self.position(row)) {
            if let Slot::InMemory { bytes, .. } = slot {
                self.bytes -= bytes;
            }
        }
        if !matches!(self.slots.front(), Some(Slot::OnDisk { .. })) {
            self.file = None;
        }
        self.memory.shrink_to(self.bytes);
    }
}

impl Spillable for Chunks {
    fn spillable_bytes(&self) -> usize {
        self.memory.bytes()
    }

    fn spill(&mut self) -> Result<()> {
        let file = self.file.get_or_insert_with(|| SpillFile::new(&self.types, &self.context));
        let first = self.slots.partition_point(|slot| matches!(slot, Slot::OnDisk { .. }));
        for slot in self.slots.range_mut(first..) {
            if let Slot::InMemory { chunk, .. } = slot {
                let first_block = file.block_count();
                file.write(&chunk.batch)?;
                let blocks = first_block..file.block_count();
                *slot = Slot::OnDisk { rows: chunk.rows.clone(), runs: chunk.runs.clone(), blocks };
            }
        }
        self.bytes = 0;
        self.memory.shrink_to(0);
        Ok(())
    }
}
