//! Sort and top-k.
//!
//! Each row gets a last column of bytes that order as its keys do. Rows are sorted in memory, and
//! when that runs out, written as sorted runs that are merged at the end.
//!
//! The bytes are Arrow's row format. Arrow's sort kernels are not used, because they take one array
//! for each key, do not keep ties in order, and cannot be cancelled.

mod buffer;
mod merge;
mod order;
mod rows;
mod runs;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use arrow_array::Array;
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;
use firesteel_columns::unsafe_row::round_robin_sort_keys;
use firesteel_columns::{Batch, SortKeyEncoder};
use firesteel_expr::Projection;
use firesteel_plan::{self as plan, Result};
use firesteel_runtime::memory::{Holder, Reservation, Spillable};

use crate::context::Context;
use crate::evaluated::Evaluated;
use crate::operator::{BoxedOperator, LazyKeySet, Operator};
use crate::peekable::Peekable;
use crate::plan_columns::sort_exprs;
use buffer::SortBuffer;
use merge::Merge;
use rows::encoded_keys;
use runs::Runs;

/// A merge keeps the blocks of its output's rows alive beside those that it accounts.
const MAX_MERGED_BYTES: usize = 1 << 20;
/// A top-k drops its surplus when it holds twice its count, or twice this if that is more.
const MIN_TOP_K_ROWS: usize = 1024;

pub struct Sort {
    input: Option<BoxedOperator>,
    key_projection: Projection,
    /// `None` for the order of round-robin partitioning.
    encoder: Option<SortKeyEncoder>,
    needed: Vec<bool>,
    to_return: usize,
    state: Arc<Holder<State>>,
    merge: Option<Merge>,
}

struct State {
    buffer: SortBuffer,
    runs: Runs,
    /// How many of the first rows are wanted.
    count: usize,
    /// Enough rows at or before this key have been seen.
    cutoff: Option<Vec<u8>>,
    memory: Reservation,
    /// With the encoded key.
    width: usize,
    context: Arc<Context>,
}

impl Sort {
    pub fn new(
        plan: &plan::Sort,
        input: BoxedOperator,
        mut types: Vec<DataType>,
        needed: Vec<bool>,
        context: &Arc<Context>,
    ) -> Result<Self> {
        let count = plan.count.map_or(usize::MAX, |count| count as usize);
        types.push(DataType::Binary);
        let state = State {
            width: types.len(),
            buffer: SortBuffer::default(),
            runs: Runs::new(types.into(), context),
            count,
            cutoff: None,
            memory: context.pool.reservation(),
            context: Arc::clone(context),
        };
        let state = Holder::new(state, &context.pool);
        let key_projection =
            Projection::compile(&sort_exprs(&plan.keys), context.spark())?.within(context.expression_bytes());
        let encoder = (!plan.is_for_round_robin).then(|| SortKeyEncoder::new(&plan.keys)).transpose()?;
        Ok(Self { input: Some(input), key_projection, encoder, needed, to_return: count, state, merge: None })
    }

    fn take_in(&mut self, mut source: Evaluated) -> Result<()> {
        while let Some((batch, keys)) = source.next(|batch| self.key_projection.evaluate(batch))? {
            let encoded = match &mut self.encoder {
                Some(encoder) => encoder.encode(&keys)?.try_into_binary()?,
                None => round_robin_sort_keys(&Batch { columns: keys, rows: batch.rows })?,
            };
            let mut batch = batch.keep_only(&self.needed);
            batch.columns.push(Arc::new(encoded));
            self.state.lock()?.add(batch)?;
        }
        Ok(())
    }
}

impl Operator for Sort {
    fn next(&mut self) -> Result<Option<Batch>> {
        if self.to_return == 0 {
            return Ok(None);
        }
        if let Some(input) = self.input.take() {
            let mut input = Peekable::new(input);
            // Spark's top-k computes keys only to compare rows, so the key of a lone row cannot fail.
            if self.to_return != usize::MAX && !input.has_rows(2)? {
                return Ok(input.next()?.map(|row| row.keep_only(&self.needed)));
            }
            self.take_in(Evaluated::new(Box::new(input)))?;
        }
        let mut state = self.state.lock()?;
        if !state.runs.is_empty() {
            state.spill()?;
            self.merge = Some(state.runs.merge()?);
        }
        let State { buffer, context, .. } = &mut *state;
        let batch = match &mut self.merge {
            Some(merge) => merge.next(context.batch_bytes.min(MAX_MERGED_BYTES), self.needed.len())?,
            None => buffer.next(context.batch_bytes, self.needed.len(), &*context.host)?,
        };
        Ok(batch.map(|batch| {
            let rows = batch.rows.min(self.to_return);
            self.to_return -= rows;
            batch.slice(0, rows)
        }))
    }

    fn push_runtime_filter(&mut self, column: usize, key_set: LazyKeySet) {
        if let (Some(input), usize::MAX) = (&mut self.input, self.to_return) {
            input.push_runtime_filter(column, key_set);
        }
    }
}

impl State {
    fn add(&mut self, mut batch: Batch) -> Result<()> {
        self.runs.limit_open_files()?;
        if let Some(cutoff) = &self.cutoff {
            let keys = encoded_keys(&batch);
            batch = batch.filter(&BooleanBuffer::collect_bool(keys.len(), |row| {
                keys.value(row) < cutoff.as_slice()
            }))?;
        }
        self.buffer.push(batch.flatten()?);
        if self.buffer.rows() / 2 >= self.count.max(MIN_TOP_K_ROWS) {
            self.keep_first_rows()?;
        }
        if self.buffer.bytes() < self.context.min_spill_bytes {
            self.memory.grow_to(self.buffer.bytes())
        } else if self.memory.try_grow_to(self.buffer.bytes())? {
            Ok(())
        } else {
            self.spill()
        }
    }

    fn keep_first_rows(&mut self) -> Result<()> {
        let mut all = std::mem::take(&mut self.buffer);
        while let Some(wanted) = self.count.checked_sub(self.buffer.rows()).filter(|&wanted| wanted > 0)
            && let Some(batch) =
                all.next_rows(wanted, self.context.batch_bytes, self.width, &*self.context.host)?
        {
            self.cutoff = Some(encoded_keys(&batch).value(batch.rows - 1).to_vec());
            self.buffer.push(batch);
        }
        self.memory.shrink_to(self.buffer.bytes());
        Ok(())
    }
}

impl Spillable for State {
    fn spillable_bytes(&self) -> usize {
        self.memory.bytes()
    }

    /// Also while rows are being returned: the rest then become the only run.
    fn spill(&mut self) -> Result<()> {
        let mut buffer = std::mem::take(&mut self.buffer);
        self.runs.add(self.count, |max_bytes| buffer.next(max_bytes, self.width, &*self.context.host))?;
        self.memory.shrink_to(0);
        Ok(())
    }
}
