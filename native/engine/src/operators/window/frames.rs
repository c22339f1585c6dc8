//! Finds each row's frame. Neither end of a frame ever moves back.

use std::ops::Range;

use firesteel_plan::frame_bound::Kind;
use firesteel_plan::{self as plan, Error, Result};

use super::chunk::{Chunk, Level};
use super::range_bound::RangeBound;
use super::row_buffer::RowBuffer;
use crate::context::Context;

pub type Frame = Range<usize>;

enum Bound {
    Unbounded,
    Rows(isize),
    Peers,
    Value(Box<RangeBound>),
}

pub struct Frames {
    start: Bound,
    end: Bound,
    /// What kept the last chunk's frames from being complete.
    failure: Option<Error>,
}

impl Frames {
    pub fn new(frame: &plan::WindowFrame, window: &plan::Window, context: &Context) -> Result<Self> {
        let bound = |bound: &Option<plan::FrameBound>| -> Result<Bound> {
            Ok(match bound.as_ref().and_then(|bound| bound.kind.as_ref()) {
                None => Bound::Unbounded,
                Some(&Kind::Rows(offset)) => Bound::Rows(offset as isize),
                Some(Kind::Peers(_)) => Bound::Peers,
                Some(Kind::Value(value)) => Bound::Value(Box::new(RangeBound::new(value, window, context)?)),
            })
        };
        Ok(Self { start: bound(&frame.start)?, end: bound(&frame.end)?, failure: None })
    }

    pub fn start_with_partition(&self) -> bool {
        matches!(self.start, Bound::Unbounded)
    }

    pub fn are_partitions(&self) -> bool {
        self.start_with_partition() && matches!(self.end, Bound::Unbounded)
    }

    /// The frames of a chunk's rows, which have all been read. They stop short if a bound fails.
    pub fn next(&mut self, chunk: &Chunk, buffer: &mut RowBuffer) -> Result<Vec<Frame>> {
        let firsts = chunk.run_starts(Level::Partition);
        let shifted = |offset: isize, lasts: &[usize]| -> Vec<usize> {
            let limits = chunk.rows.clone().zip(firsts.iter().zip(lasts));
            limits
                .map(|(row, (&first, &last))| row.saturating_add_signed(offset).clamp(first, last))
                .collect()
        };
        let ends = match &mut self.end {
            Bound::Unbounded => buffer.run_ends(chunk, Level::Partition, usize::MAX)?,
            Bound::Peers => buffer.run_ends(chunk, Level::Peers, usize::MAX)?,
            &mut Bound::Rows(offset) => {
                shifted(offset + 1, &buffer.run_ends(chunk, Level::Partition, offset.max(0) as usize)?)
            }
            Bound::Value(bound) => bound.find(chunk, &firsts, None, buffer, &mut self.failure)?,
        };
        let starts = match &mut self.start {
            Bound::Unbounded => firsts,
            Bound::Peers => chunk.run_starts(Level::Peers),
            &mut Bound::Rows(offset) => shifted(offset, &ends),
            Bound::Value(bound) => bound.find(chunk, &firsts, Some(&ends), buffer, &mut self.failure)?,
        };
        Ok(starts.into_iter().zip(ends).map(|(start, end)| start.min(end)..end).collect())
    }

    /// For the row after the last frame, if they stopped short.
    pub fn check(&self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// The first row that it may read for a later chunk.
    pub fn first_needed(&self) -> usize {
        let position =
            |bound: &Bound| if let Bound::Value(bound) = bound { bound.position } else { usize::MAX };
        position(&self.start).min(position(&self.end))
    }
}
