//! `lead`, `lag` and `nth_value`: each gives the value of one other row.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, UInt32Array, new_null_array};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;
use firesteel_columns::references::take_by_reference;
use firesteel_plan::{self as plan, Result};

use super::WindowFunction;
use super::chunk::{Chunk, Level};
use super::frames::Frames;
use super::row_buffer::RowBuffer;
use crate::context::Context;
use crate::plan_columns::malformed;

pub struct Pick {
    column: usize,
    data_type: DataType,
    offset: isize,
    /// Set for `nth_value`.
    frames: Option<Frames>,
    /// Set if NULLs are ignored.
    valid_rows: Option<ValidRows>,
    /// For the chunk's remaining rows. They ascend.
    picks: VecDeque<Option<usize>>,
    /// The chunk of the last pick.
    source: Option<Arc<Chunk>>,
    first_needed: usize,
}

impl Pick {
    pub fn new(
        plan: &plan::Pick,
        window: &plan::Window,
        types: &[DataType],
        context: &Context,
    ) -> Result<Self> {
        let column = plan.column as usize;
        Ok(Self {
            column,
            data_type: types.get(column).ok_or_else(|| malformed("column"))?.clone(),
            offset: plan.offset as isize,
            frames: plan.frame.as_ref().map(|frame| Frames::new(frame, window, context)).transpose()?,
            valid_rows: (plan.ignores_nulls && plan.offset != 0).then(|| ValidRows::new(column)),
            picks: VecDeque::new(),
            source: None,
            first_needed: 0,
        })
    }

    /// The row at the offset from the current one.
    fn pick_neighbours(&mut self, chunk: &Chunk, buffer: &mut RowBuffer) -> Result<()> {
        let distance = self.offset.unsigned_abs();
        let reach = match self.offset {
            ..=0 => 0,
            _ if self.valid_rows.is_some() => usize::MAX,
            _ => distance,
        };
        let (firsts, ends) =
            (chunk.run_starts(Level::Partition), buffer.run_ends(chunk, Level::Partition, reach)?);
        for (row, (first, end)) in chunk.rows.clone().zip(firsts.into_iter().zip(ends)) {
            self.picks.push_back(match &mut self.valid_rows {
                None => {
                    self.first_needed = row.saturating_add_signed(self.offset).max(first);
                    row.checked_add_signed(self.offset).filter(|pick| (first..end).contains(pick))
                }
                Some(valid) if self.offset > 0 => valid.nth(row + 1..end, distance, buffer)?,
                Some(valid) => valid.nth_from_end(first..row, distance, buffer)?,
            });
        }
        if let Some(valid) = &self.valid_rows {
            self.first_needed = valid.first_needed();
        }
        Ok(())
    }
}

impl WindowFunction for Pick {
    fn start(&mut self, chunk: &Chunk, buffer: &mut RowBuffer) -> Result<()> {
        let Some(frames) = &mut self.frames else { return self.pick_neighbours(chunk, buffer) };
        let count = self.offset.unsigned_abs().max(1);
        for frame in frames.next(chunk, buffer)? {
            let pick = match &mut self.valid_rows {
                None => frame.clone().nth(count - 1),
                Some(valid) => valid.nth(frame.clone(), count, buffer)?,
            };
            // The rest of the partition then has the same pick, whose chunk is held as the source.
            let is_settled = pick.is_some() && frames.start_with_partition();
            self.first_needed = if is_settled { usize::MAX } else { pick.unwrap_or(frame.start) };
            self.picks.push_back(pick);
        }
        self.first_needed = self.first_needed.min(frames.first_needed());
        Ok(())
    }

    /// Takes from one chunk.
    fn next(&mut self, buffer: &mut RowBuffer) -> Result<ArrayRef> {
        if let (Some(frames), true) = (&self.frames, self.picks.is_empty()) {
            frames.check()?;
        }
        let Some(&first) = self.picks.iter().flatten().next() else {
            return Ok(new_null_array(&self.data_type, self.picks.drain(..).len()));
        };
        let held = self.source.take().filter(|chunk| chunk.rows.contains(&first));
        let source = self.source.insert(held.map_or_else(|| buffer.chunk(first), Ok)?);
        let count = self.picks.iter().take_while(|pick| pick.is_none_or(|row| row < source.rows.end)).count();
        let in_source = |pick: Option<usize>| pick.map(|row| (row - source.rows.start) as u32);
        let positions = UInt32Array::from_iter(self.picks.drain(..count).map(in_source));
        take_by_reference(&source.batch.columns[self.column], &positions)
    }

    fn first_needed(&self) -> usize {
        self.first_needed
    }
}

/// Counts the rows in which a column is not NULL, within ranges that never move back.
struct ValidRows {
    column: usize,
    /// Those found in the last range.
    found: VecDeque<usize>,
    scanned: usize,
    /// The rows and the NULLs of the chunk that was scanned last.
    held: (Range<usize>, Option<NullBuffer>),
}

impl ValidRows {
    fn new(column: usize) -> Self {
        Self { column, found: VecDeque::new(), scanned: 0, held: (0..0, None) }
    }

    /// It counts from 1.
    fn nth(&mut self, rows: Range<usize>, count: usize, buffer: &mut RowBuffer) -> Result<Option<usize>> {
        self.scan(rows, count, buffer)?;
        Ok(self.found.get(count - 1).copied())
    }

    fn nth_from_end(
        &mut self,
        rows: Range<usize>,
        count: usize,
        buffer: &mut RowBuffer,
    ) -> Result<Option<usize>> {
        self.scan(rows, usize::MAX, buffer)?;
        self.found.drain(..self.found.len().saturating_sub(count));
        Ok(self.found.front().copied().filter(|_| self.found.len() == count))
    }

    fn scan(&mut self, rows: Range<usize>, wanted: usize, buffer: &mut RowBuffer) -> Result<()> {
        while self.found.pop_front_if(|row| *row < rows.start).is_some() {}
        self.scanned = self.scanned.max(rows.start);
        while self.found.len() < wanted && self.scanned < rows.end {
            if !self.held.0.contains(&self.scanned) {
                let chunk = buffer.chunk(self.scanned)?;
                self.held = (chunk.rows.clone(), chunk.batch.columns[self.column].logical_nulls());
            }
            let (held_rows, nulls) = &self.held;
            if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(self.scanned - held_rows.start)) {
                self.found.push_back(self.scanned);
            }
            self.scanned += 1;
        }
        Ok(())
    }

    fn first_needed(&self) -> usize {
        self.found.front().copied().unwrap_or(self.scanned)
    }
}
