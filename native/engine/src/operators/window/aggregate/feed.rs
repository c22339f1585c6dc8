//! Gives an accumulator the rows of some ranges.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, UInt32Array, new_empty_array};
use firesteel_columns::{Batch, RowSizes, non_null_integers};
use firesteel_expr::aggregate::{Accumulator, Groups, Scope, accumulator};
use firesteel_plan::{AggregateCall, Result};
use firesteel_runtime::memory::Reservation;

use crate::context::Context;
use crate::operators::window::chunk::Chunk;
use crate::operators::window::row_buffer::RowBuffer;
use crate::plan_columns::{bare_column, malformed};

pub struct Feed {
    call: AggregateCall,
    columns: Vec<usize>,
    no_arguments: Vec<ArrayRef>,
    pub can_run: bool,
    /// Of the chunks that frames can still reach.
    surveys: VecDeque<Survey>,
    surveyed_rows: usize,
    context: Arc<Context>,
}

/// The extremes of one chunk's arguments.
struct Survey {
    end: usize,
    largest_row: usize,
    largest_magnitude: u64,
}

/// An accumulator with a fixed number of groups.
pub struct FrameGroups {
    accumulator: Box<dyn Accumulator>,
    count: usize,
    memory: Reservation,
}

/// Which row of a batch each of these groups takes in, in this order.
#[derive(Default)]
pub struct Assignment {
    pub groups: Vec<u32>,
    pub rows: Vec<u32>,
}

impl Assignment {
    pub fn push(&mut self, group: usize, rows: Range<usize>) {
        self.rows.extend(rows.start as u32..rows.end as u32);
        self.groups.resize(self.rows.len(), group as u32);
    }
}

impl Feed {
    pub fn new(call: &AggregateCall, context: &Arc<Context>) -> Result<Self> {
        let columns = call.arguments.iter().map(bare_column).collect::<Option<_>>();
        let types = call.arguments.iter().filter_map(|argument| argument.r#type.as_ref());
        let mut feed = Self {
            // Spark never merges in a window, so a merge into an empty state must change nothing.
            call: AggregateCall { skips_empty_buffers: true, ..call.clone() },
            columns: columns.ok_or_else(|| malformed("window aggregate"))?,
            no_arguments: types
                .map(|field| Ok(new_empty_array(&field.arrow_type()?)))
                .collect::<Result<_>>()?,
            can_run: false,
            surveys: VecDeque::new(),
            surveyed_rows: 0,
            context: Arc::clone(context),
        };
        feed.can_run = feed.accumulator()?.can_run();
        Ok(feed)
    }

    pub fn accumulator(&self) -> Result<Box<dyn Accumulator>> {
        // Spark keeps a frame's state in variables, as it does that of a table's total.
        accumulator(&self.call, Scope::Total, &self.context.spark())
    }

    /// So many groups without rows.
    pub fn groups(&self, count: usize) -> Result<FrameGroups> {
        let mut accumulator = self.accumulator()?;
        accumulator.update(&Groups::new(&[], count), &self.no_arguments, None)?;
        Ok(FrameGroups { accumulator, count, memory: self.context.pool.reservation() })
    }

    pub fn arguments(&self, chunk: &Chunk) -> Batch {
        let columns = self.columns.iter().map(|&column| Arc::clone(&chunk.batch.columns[column]));
        Batch { columns: columns.collect(), rows: chunk.batch.rows }
    }

    /// Gives each group the rows of its range. Neither end of the ranges moves back.
    pub fn add_rows(
        &self,
        groups: &mut FrameGroups,
        ranges: &[Range<usize>],
        buffer: &mut RowBuffer,
    ) -> Result<()> {
        let (mut first, mut done) = (0, 0);
        while let Some(skipped) = ranges[first..].iter().position(|range| range.end > range.start.max(done)) {
            first += skipped;
            let chunk = buffer.chunk(ranges[first].start.max(done))?;
            let (Range { start, end }, arguments) = (chunk.rows.clone(), self.arguments(&chunk));
            let max_rows =
                self.context.rows_per_batch(self.largest_row().max(arguments.bytes() / arguments.rows));
            let mut part = Assignment::default();
            for (group, range) in
                ranges.iter().enumerate().skip(first).take_while(|(_, range)| range.start < end)
            {
                part.push(group, range.start.max(start) - start..range.end.clamp(start, end) - start);
                if part.rows.len() >= max_rows {
                    self.context.host.check_cancelled()?;
                    groups.update(&arguments, std::mem::take(&mut part))?;
                }
            }
            groups.update(&arguments, part)?;
            done = end;
        }
        Ok(())
    }

    /// Notes the extremes of the rows before `end`.
    pub fn survey(&mut self, end: usize, buffer: &mut RowBuffer) -> Result<()> {
        while self.surveyed_rows < end {
            let chunk = buffer.chunk(self.surveyed_rows)?;
            let arguments = self.arguments(&chunk);
            let sizes = RowSizes::bounding(&arguments);
            let integers = arguments.columns.first().and_then(non_null_integers);
            self.surveys.push_back(Survey {
                end: chunk.rows.end,
                largest_row: (0..arguments.rows).map(|row| sizes.of(row)).max().unwrap_or(0),
                largest_magnitude: integers
                    .iter()
                    .flatten()
                    .map(|value| value.unsigned_abs())
                    .max()
                    .unwrap_or(0),
            });
            self.surveyed_rows = chunk.rows.end;
        }
        Ok(())
    }

    pub fn forget_before(&mut self, row: usize) {
        while self.surveys.pop_front_if(|survey| survey.end <= row).is_some() {}
    }

    pub fn largest_row(&self) -> usize {
        self.surveys.iter().map(|survey| survey.largest_row).max().unwrap_or(0)
    }

    /// Of a first argument that is an integer.
    pub fn largest_magnitude(&self) -> u64 {
        self.surveys.iter().map(|survey| survey.largest_magnitude).max().unwrap_or(0)
    }
}

impl FrameGroups {
    fn update(&mut self, arguments: &Batch, part: Assignment) -> Result<()> {
        if part.rows.is_empty() {
            return Ok(());
        }
        let arguments = arguments.take(&UInt32Array::from(part.rows))?;
        self.accumulator.update(&Groups::new(&part.groups, self.count), &arguments.columns, None)?;
        self.memory.grow_to(self.accumulator.bytes())
    }

    pub fn merge(&mut self, buffers: &Batch, part: Assignment) -> Result<()> {
        if part.rows.is_empty() {
            return Ok(());
        }
        let buffers = buffers.take(&UInt32Array::from(part.rows))?;
        self.accumulator.merge(&Groups::new(&part.groups, self.count), &buffers.columns)?;
        self.memory.grow_to(self.accumulator.bytes())
    }

    pub fn buffers(&self) -> Result<Batch> {
        Ok(Batch { columns: self.accumulator.buffers(0..self.count)?, rows: self.count })
    }
}
