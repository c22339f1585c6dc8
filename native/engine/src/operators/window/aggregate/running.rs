//! Frames that start with their partition. Each takes in only the rows that the one before it lacks.

use std::ops::Range;

use arrow_array::UInt32Array;
use arrow_buffer::BooleanBuffer;
use firesteel_columns::Batch;
use firesteel_expr::aggregate::{Accumulator, Groups};
use firesteel_plan::Result;

use super::Last;
use super::feed::{Assignment, Feed};
use crate::operators::window::chunk::Chunk;
use crate::operators::window::frames::Frame;
use crate::operators::window::row_buffer::RowBuffer;

pub struct Running {
    accumulator: Box<dyn Accumulator>,
    /// The rows of its last group.
    state: Option<Frame>,
}

impl Running {
    pub fn new(feed: &Feed) -> Result<Self> {
        Ok(Self { accumulator: feed.accumulator()?, state: None })
    }

    /// The buffers of those of the first of `frames` that end in one chunk. They follow the `last` frame.
    pub fn buffers(
        &mut self,
        frames: &[Frame],
        last: Option<&Last>,
        feed: &Feed,
        buffer: &mut RowBuffer,
    ) -> Result<Batch> {
        if self.state.as_ref() != last.map(|last| &last.frame) {
            self.restore(last)?;
        }
        let first = &frames[0];
        let chunk = loop {
            let chunk = buffer.chunk(self.new_rows(first).start)?;
            if first.end <= chunk.rows.end {
                break chunk;
            }
            self.add(std::slice::from_ref(&(first.start..chunk.rows.end)), &chunk, feed)?;
        };
        let count = frames.partition_point(|frame| frame.end <= chunk.rows.end);
        self.add(&frames[..count], &chunk, feed)?;
        Ok(Batch { columns: self.accumulator.buffers(0..count)?, rows: count })
    }

    fn continues(&self, frame: &Frame) -> Option<&Frame> {
        self.state.as_ref().filter(|state| state.start == frame.start && !state.is_empty())
    }

    fn new_rows(&self, frame: &Frame) -> Range<usize> {
        self.continues(frame).map_or(frame.start, |state| state.end)..frame.end
    }

    /// The new rows of all `frames` are in `chunk`.
    fn add(&mut self, frames: &[Frame], chunk: &Chunk, feed: &Feed) -> Result<()> {
        let mut part = Assignment::default();
        let restarts = BooleanBuffer::collect_bool(frames.len(), |group| {
            let (frame, offset) = (&frames[group], chunk.rows.start);
            let (rows, restarts) = (self.new_rows(frame), self.continues(frame).is_none());
            part.push(group, rows.start - offset..rows.end - offset);
            self.state = Some(frame.clone());
            restarts
        });
        let arguments = feed.arguments(chunk).take(&UInt32Array::from(part.rows))?;
        self.accumulator.update(&Groups::running(&part.groups, &restarts), &arguments.columns, None)
    }

    /// Goes back to the last frame that did not fail.
    fn restore(&mut self, last: Option<&Last>) -> Result<()> {
        self.accumulator.clear();
        self.state = last.map(|last| last.frame.clone());
        last.map_or(Ok(()), |last| self.accumulator.merge(&Groups::new(&[0], 1), &last.buffers.columns))
    }
}
