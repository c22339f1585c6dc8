//! Any aggregate function, over frames.
//!
//! Each distinct frame is a group of the function's ordinary accumulator, which gets its rows in one of
//! these ways:
//!
//! | Frames | Method | Cost of a row |
//! |---|---|---|
//! | from the partition's start | [`Running`]: each goes on from the one before | 1 |
//! | the same, with a large state | [`Method::Handover`] or [`Growing`] | the state's size |
//! | narrow ones, and whole partitions | [`Feed::add_rows`]: each takes in its rows | the width, or 1 |
//! | wide ones | [`SegmentTree`]: each merges the buffers of its parts | the width's logarithm |
//!
//! All but the last add in Spark's order. None takes a value out again, which would spoil a floating-point
//! sum.

mod feed;
mod growing;
mod running;
mod segment_tree;

use std::sync::Arc;

use arrow_array::{ArrayRef, UInt32Array};
use arrow_schema::DataType;
use firesteel_columns::Batch;
use firesteel_columns::references::take_by_reference;
use firesteel_expr::Projection;
use firesteel_plan::{self as plan, AggregateKind, EvalMode, Field, Result};

use super::WindowFunction;
use super::chunk::Chunk;
use super::frames::{Frame, Frames};
use super::row_buffer::RowBuffer;
use crate::context::Context;
use crate::plan_columns::malformed;
use feed::{Assignment, Feed};
use growing::Growing;
use running::Running;
use segment_tree::SegmentTree;

/// Frames of up to this average width take in their own rows.
const NARROW_ROWS: usize = 16;
/// The same for floating-point results, whose last bits are then Spark's.
const NARROW_ROWS_OF_FLOATS: usize = 256;
/// A large state is handed on after this many rows, since each frame until then takes them in again.
const ROWS_BEFORE_HANDOVER: usize = 64;

pub struct WindowAggregate {
    frames: Frames,
    feed: Feed,
    method: Method,
    result: Projection,
    narrow_rows: usize,
    /// The size of a buffer, unless it varies.
    buffer_bytes: Option<usize>,
    /// A sum of BIGINTs must notice each overflow that Spark's order of additions has, and no other.
    checks_overflow: bool,
    /// The chunk's distinct frames, and the position of each row's among them.
    distinct: Vec<Frame>,
    frame_of_row: Vec<u32>,
    rows_done: usize,
    last: Option<Last>,
    batch_bytes: usize,
}

enum Method {
    Running(Running),
    /// Running frames of a function whose state is too large to copy for each row.
    Handover,
    /// The same, where a state that was handed on would give its values in another order.
    Growing(Growing),
    Direct,
    Tree(SegmentTree),
}

/// The frame that was computed last.
struct Last {
    frame: Frame,
    buffers: Batch,
    result: ArrayRef,
}

impl WindowAggregate {
    pub fn new(plan: &plan::WindowAggregate, window: &plan::Window, context: &Arc<Context>) -> Result<Self> {
        let (Some(call), Some(frame), Some(result)) = (&plan.call, &plan.frame, &plan.result) else {
            return Err(malformed("window aggregate"));
        };
        let (frames, feed) = (Frames::new(frame, window, context)?, Feed::new(call, context)?);
        let types = call.buffer.iter().map(Field::arrow_type).collect::<Result<Vec<_>>>()?;
        let width = |it: &DataType| if *it == DataType::Boolean { Some(1) } else { it.primitive_width() };
        let buffer_bytes: Option<usize> = types.iter().map(width).sum();
        let method = match (frames.start_with_partition(), feed.can_run) {
            _ if frames.are_partitions() => Method::Direct,
            (true, true) => Method::Running(Running::new(&feed)?),
            (true, false) if matches!(call.kind(), AggregateKind::CollectSet | AggregateKind::Mode) => {
                Method::Growing(Growing::default())
            }
            (true, false) => Method::Handover,
            (false, can_run) if can_run || buffer_bytes.is_some() => Method::Tree(SegmentTree::default()),
            (false, _) => Method::Direct,
        };
        let only_chooses = matches!(
            call.kind(),
            AggregateKind::Min | AggregateKind::Max | AggregateKind::First | AggregateKind::Last
        );
        let rounds = types.contains(&DataType::Float64) && !only_chooses;
        Ok(Self {
            frames,
            feed,
            method,
            result: Projection::compile(std::slice::from_ref(result), context.spark())?
                .within(context.expression_bytes()),
            narrow_rows: if rounds { NARROW_ROWS_OF_FLOATS } else { NARROW_ROWS },
            buffer_bytes,
            checks_overflow: call.kind() == AggregateKind::Sum
                && call.mode() != EvalMode::Legacy
                && types.first() == Some(&DataType::Int64),
            distinct: Vec::new(),
            frame_of_row: Vec::new(),
            rows_done: 0,
            last: None,
            batch_bytes: context.batch_bytes,
        })
    }

    /// The last frame, if `frame` can start from its buffers.
    fn handed_over(&self, frame: &Frame) -> Option<&Last> {
        self.last
            .as_ref()
            .filter(|last| matches!(self.method, Method::Handover) && last.frame.start == frame.start)
    }

    /// The rows that `frame` takes in itself.
    fn own_rows(&self, frame: &Frame) -> Frame {
        self.handed_over(frame).map_or(frame.start, |last| last.frame.end)..frame.end
    }

    /// Whether `frame` is computed by [`Growing`]. Shorter ones take in their own rows, many at once.
    fn grows(&self, frame: &Frame) -> bool {
        matches!(self.method, Method::Growing(_)) && frame.len() > ROWS_BEFORE_HANDOVER
    }

    /// How many of the first of `frames` to compute at once.
    fn step(&self, frames: &[Frame]) -> usize {
        if self.grows(&frames[0]) {
            return frames.len();
        }
        let value_bytes = self.feed.largest_row();
        let last_bytes = self.last.as_ref().map_or(0, |last| last.buffers.bytes());
        let mut bytes = 0;
        let fits = |frame: &&Frame| {
            let rows = self.own_rows(frame).len();
            bytes += self.buffer_bytes.unwrap_or(match self.handed_over(frame) {
                _ if self.feed.can_run => value_bytes.max(last_bytes),
                Some(_) => last_bytes + rows * value_bytes,
                None => rows * value_bytes,
            });
            bytes <= self.batch_bytes
                && (rows <= ROWS_BEFORE_HANDOVER
                    || !matches!(self.method, Method::Handover | Method::Growing(_)))
        };
        frames.iter().take_while(fits).count().max(1)
    }

    /// The buffers of one or more of the first of `frames`.
    fn buffers(&mut self, frames: &[Frame], buffer: &mut RowBuffer) -> Result<Batch> {
        let span = frames[frames.len() - 1].end - frames[0].start;
        let own_rows: usize = frames.iter().map(Frame::len).sum();
        let may_overflow = self.checks_overflow
            && self.feed.largest_magnitude().saturating_mul(span as u64) > i64::MAX as u64;
        let is_wide = own_rows > self.narrow_rows * frames.len();
        let grows = self.grows(&frames[0]);
        match &mut self.method {
            Method::Growing(growing) if grows => {
                growing.buffers(frames, self.batch_bytes, &self.feed, buffer)
            }
            Method::Running(running) => running.buffers(frames, self.last.as_ref(), &self.feed, buffer),
            Method::Tree(tree) if is_wide && !may_overflow => tree.buffers(frames, &self.feed, buffer),
            _ => {
                let mut groups = self.feed.groups(frames.len())?;
                let heirs =
                    frames.iter().take_while(|frame| self.handed_over(frame).is_some()).count() as u32;
                if let Some(last) = &self.last {
                    groups.merge(
                        &last.buffers,
                        Assignment { groups: (0..heirs).collect(), rows: vec![0; heirs as usize] },
                    )?;
                }
                let rows: Vec<_> = frames.iter().map(|frame| self.own_rows(frame)).collect();
                self.feed.add_rows(&mut groups, &rows, buffer)?;
                groups.buffers()
            }
        }
    }

    /// The results of one or more of the chunk's frames, from the one at `first` on.
    fn compute(&mut self, first: usize, buffer: &mut RowBuffer) -> Result<ArrayRef> {
        let distinct = std::mem::take(&mut self.distinct);
        let mut count = self.step(&distinct[first..]);
        let (buffers, results) = loop {
            let buffers = self.buffers(&distinct[first..first + count], buffer);
            match buffers.and_then(|buffers| Ok((self.result.evaluate(&buffers)?.remove(0), buffers))) {
                Ok((results, buffers)) => break (buffers, results),
                Err(error) if count == 1 || self.grows(&distinct[first]) => return Err(error),
                // The frames before the one that fails come first.
                Err(_) => count /= 2,
            }
        };
        let last = buffers.rows - 1;
        let frame = distinct[first + last].clone();
        self.last = Some(Last { frame, buffers: buffers.slice(last, 1), result: results.slice(last, 1) });
        self.distinct = distinct;
        Ok(results)
    }
}

impl WindowFunction for WindowAggregate {
    fn start(&mut self, chunk: &Chunk, buffer: &mut RowBuffer) -> Result<()> {
        self.feed.forget_before(self.first_needed());
        self.distinct.clear();
        self.frame_of_row.clear();
        self.rows_done = 0;
        for frame in self.frames.next(chunk, buffer)? {
            if self.distinct.last() != Some(&frame) {
                self.distinct.push(frame);
            }
            self.frame_of_row.push(self.distinct.len() as u32 - 1);
        }
        let needs_survey =
            self.buffer_bytes.is_none() || (self.checks_overflow && matches!(self.method, Method::Tree(_)));
        match self.distinct.last() {
            Some(last) if needs_survey => self.feed.survey(last.end, buffer),
            _ => Ok(()),
        }
    }

    fn next(&mut self, buffer: &mut RowBuffer) -> Result<ArrayRef> {
        let Some(&first) = self.frame_of_row.get(self.rows_done) else {
            self.frames.check()?;
            return Err(malformed("window frame"));
        };
        let results = match &self.last {
            Some(last) if last.frame == self.distinct[first as usize] => Arc::clone(&last.result),
            _ => self.compute(first as usize, buffer)?,
        };
        let positions = self.frame_of_row[self.rows_done..].iter().map(|frame| frame - first);
        let positions: Vec<_> =
            positions.take_while(|&position| (position as usize) < results.len()).collect();
        self.rows_done += positions.len();
        if positions.len() == results.len() {
            Ok(results)
        } else {
            take_by_reference(&results, &UInt32Array::from(positions))
        }
    }

    fn first_needed(&self) -> usize {
        let goes_on = |frame: &Frame| match self.method {
            Method::Growing(_) => self.grows(frame),
            _ => self.frames.start_with_partition(),
        };
        let own = self.last.as_ref().map(|last| &last.frame);
        let own = own.map_or(0, |frame| if goes_on(frame) { frame.end } else { frame.start });
        own.min(self.frames.first_needed())
    }
}
