//! Window functions, over an input that is sorted by partition and order.
//!
//! Rows are numbered through the whole input, so that one loop serves many small partitions as well as
//! one large one. The functions work on one chunk of rows at a time, and look before and after it in a
//! [`RowBuffer`]. That reads only as far ahead as they ask, and forgets what they no longer need.

mod aggregate;
mod chunk;
mod frames;
mod pick;
mod range_bound;
mod ranking;
mod row_buffer;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use firesteel_columns::Batch;
use firesteel_plan::window_function::Kind;
use firesteel_plan::{self as plan, Result};

use crate::context::Context;
use crate::operator::{BoxedOperator, Operator};
use crate::plan_columns::malformed;
use aggregate::WindowAggregate;
use chunk::Chunk;
use pick::Pick;
use ranking::Ranking;
use row_buffer::RowBuffer;

trait WindowFunction: Send {
    /// Moves on to the next chunk.
    fn start(&mut self, chunk: &Chunk, buffer: &mut RowBuffer) -> Result<()>;

    /// The results for one or more of the chunk's next rows. An error comes after the rows before it.
    fn next(&mut self, buffer: &mut RowBuffer) -> Result<ArrayRef>;

    /// The first row that it may read for a later chunk.
    fn first_needed(&self) -> usize;
}

pub struct Window {
    buffer: RowBuffer,
    functions: Vec<Box<dyn WindowFunction>>,
    /// For each function, what it has given beyond `next_row`.
    results: Vec<Option<ArrayRef>>,
    chunk: Option<Arc<Chunk>>,
    next_row: usize,
}

impl Window {
    /// `types` are those of the input.
    pub fn new(
        plan: &plan::Window,
        input: BoxedOperator,
        types: Vec<DataType>,
        context: &Arc<Context>,
    ) -> Result<Self> {
        let function = |function: &plan::WindowFunction| -> Result<Box<dyn WindowFunction>> {
            Ok(match function.kind.as_ref().ok_or_else(|| malformed("window function"))? {
                Kind::Ranking(ranking) => Box::new(Ranking::new(ranking)),
                Kind::Pick(pick) => Box::new(Pick::new(pick, plan, &types, context)?),
                Kind::Aggregate(aggregate) => Box::new(WindowAggregate::new(aggregate, plan, context)?),
            })
        };
        let functions = plan.functions.iter().map(function).collect::<Result<Vec<_>>>()?;
        Ok(Self {
            buffer: RowBuffer::new(plan, input, types, context)?,
            results: vec![None; functions.len()],
            functions,
            chunk: None,
            next_row: 0,
        })
    }

    /// The chunk that holds `next_row`, which the functions have started.
    fn current_chunk(&mut self) -> Result<Option<Arc<Chunk>>> {
        if self.chunk.take_if(|chunk| chunk.rows.end == self.next_row).is_some() {
            let needed = self.functions.iter().map(|function| function.first_needed());
            self.buffer.release(needed.fold(self.next_row, usize::min))?;
        }
        if self.chunk.is_none() && self.buffer.has_row(self.next_row)? {
            let chunk = self.buffer.chunk(self.next_row)?;
            self.functions.iter_mut().try_for_each(|function| function.start(&chunk, &mut self.buffer))?;
            self.chunk = Some(chunk);
        }
        Ok(self.chunk.clone())
    }
}

impl Operator for Window {
    fn next(&mut self) -> Result<Option<Batch>> {
        let chunk = self.current_chunk()?;
        let sound_rows = self.buffer.sound_rows_from(self.next_row)?;
        let Some(chunk) = chunk else { return Ok(None) };
        let mut results = Vec::new();
        for (function, earlier) in self.functions.iter_mut().zip(&mut self.results) {
            results.push(earlier.take().map_or_else(|| function.next(&mut self.buffer), Ok)?);
        }
        let most = sound_rows.min(chunk.rows.end - self.next_row);
        let rows = results.iter().map(|result| result.len()).fold(most, usize::min);
        let mut batch = chunk.batch.slice(self.next_row - chunk.rows.start, rows);
        for (result, rest) in results.into_iter().zip(&mut self.results) {
            batch.columns.push(result.slice(0, rows));
            *rest = (rows < result.len()).then(|| result.slice(rows, result.len() - rows));
        }
        self.next_row += rows;
        Ok(Some(batch))
    }
}
