//! Merges sorted runs.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use arrow_array::BinaryArray;
use firesteel_columns::Batch;
use firesteel_plan::Result;
use firesteel_runtime::memory::Reservation;

use super::rows::{encoded_keys, gather};
use crate::context::Context;
use crate::operator::Operator;
use crate::spill::{SpillFile, SpillReader};

pub struct Merge {
    readers: Vec<SpillReader>,
    cursors: BinaryHeap<Cursor>,
    /// The blocks that the cursors are in, and those that they left since the last output.
    blocks: Vec<Batch>,
    memory: Reservation,
}

/// The next row of a run.
struct Cursor {
    run: usize,
    block: usize,
    keys: BinaryArray,
    row: usize,
    rows: usize,
    row_bytes: usize,
}

impl Merge {
    /// Equal rows come in the order of their runs.
    pub fn new(runs: impl Iterator<Item = SpillFile>, block_bytes: usize, context: &Context) -> Result<Self> {
        let mut readers: Vec<_> = runs.map(|run| run.read_in_batches_of(block_bytes / 2)).collect();
        let (mut cursors, mut blocks) = (BinaryHeap::new(), Vec::new());
        for (run, reader) in readers.iter_mut().enumerate() {
            cursors.extend(Cursor::at_next_block(run, reader, &mut blocks)?);
        }
        let mut merge = Self { readers, cursors, blocks, memory: context.pool.reservation() };
        merge.memory.grow_to(merge.blocks.iter().map(Batch::bytes).sum())?;
        Ok(merge)
    }

    /// The first `width` columns of the next rows, about `max_bytes` at most.
    pub fn next(&mut self, max_bytes: usize, width: usize) -> Result<Option<Batch>> {
        let (mut rows, mut bytes) = (Vec::new(), 0);
        while rows.len() < Batch::TARGET_ROWS
            && bytes < max_bytes
            && let Some(mut cursor) = self.cursors.peek_mut()
        {
            rows.push((cursor.block, cursor.row));
            bytes += cursor.row_bytes;
            // A cursor never moves past its block, because the heap compares it even if the read fails.
            if cursor.row + 1 < cursor.rows {
                cursor.row += 1;
            } else {
                match Cursor::at_next_block(cursor.run, &mut self.readers[cursor.run], &mut self.blocks)? {
                    Some(next) => *cursor = next,
                    None => drop(PeekMut::pop(cursor)),
                }
            }
        }
        let batch = (!rows.is_empty()).then(|| gather(&self.blocks, &rows, width)).transpose()?;
        let (blocks, mut cursors) =
            (std::mem::take(&mut self.blocks), std::mem::take(&mut self.cursors).into_vec());
        for cursor in &mut cursors {
            self.blocks.push(blocks[std::mem::replace(&mut cursor.block, self.blocks.len())].clone());
        }
        self.cursors = cursors.into();
        Ok(batch)
    }
}

impl Cursor {
    fn at_next_block(run: usize, reader: &mut SpillReader, blocks: &mut Vec<Batch>) -> Result<Option<Self>> {
        let Some(batch) = reader.next()?.map(|batch| batch.flatten()).transpose()? else { return Ok(None) };
        let (keys, rows, row_bytes) = (encoded_keys(&batch).clone(), batch.rows, batch.bytes() / batch.rows);
        blocks.push(batch);
        Ok(Some(Self { run, block: blocks.len() - 1, keys, row: 0, rows, row_bytes }))
    }
}

/// Reversed, because the heap yields its greatest.
impl Ord for Cursor {
    fn cmp(&self, other: &Self) -> Ordering {
        (other.keys.value(other.row), other.run).cmp(&(self.keys.value(self.row), self.run))
    }
}

impl PartialOrd for Cursor {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Cursor {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Cursor {}
