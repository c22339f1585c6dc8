//! The wrapper that the builder puts around every operator.

use std::sync::Arc;
use std::time::Instant;

use firesteel_columns::{Batch, own_bytes};
use firesteel_plan::Result;
use firesteel_plan::operator_metrics::Entry;
use firesteel_runtime::memory::Reservation;

use crate::context::Context;
use crate::operator::{BoxedOperator, LazyKeySet, Operator};

/// Counts an operator's rows and time, accounts its output, and frees it at its end.
pub struct Metered {
    inner: Option<BoxedOperator>,
    entry: usize,
    /// For the last batch, and so for the next while that is made.
    output: Reservation,
    max_output_bytes: usize,
    context: Arc<Context>,
}

impl Metered {
    /// Without `makes_output`, the operator accounts its batches itself, or passes on those of its input.
    pub fn new(inner: BoxedOperator, id: u32, makes_output: bool, context: &Arc<Context>) -> Self {
        // Only a single row can be larger. Spark sets no limit on that, so it must not fail here.
        let max_output_bytes = if makes_output { context.pool.limits().share_bytes as usize / 4 } else { 0 };
        let entries = &mut context.totals().operators.operators;
        entries.push(Entry { id, ..Entry::default() });
        Self {
            inner: Some(inner),
            entry: entries.len() - 1,
            output: context.pool.reservation(),
            max_output_bytes,
            context: Arc::clone(context),
        }
    }
}

impl Operator for Metered {
    fn next(&mut self) -> Result<Option<Batch>> {
        let Some(inner) = &mut self.inner else { return Ok(None) };
        let (start, claimed) = (Instant::now(), self.context.totals().nanoseconds);
        let batch = inner.next()?;
        if batch.is_none() {
            self.inner = None;
        }
        let columns = batch.iter().flat_map(|batch| &batch.columns);
        let bytes = columns.map(|column| own_bytes(column)).sum::<usize>().min(self.max_output_bytes);
        self.output.shrink_to(bytes);
        self.output.grow_to(bytes)?;
        let mut totals = self.context.totals();
        let own = (start.elapsed().as_nanos() as u64).saturating_sub(totals.nanoseconds - claimed);
        totals.nanoseconds += own;
        let entry = &mut totals.operators.operators[self.entry];
        entry.nanoseconds += own;
        entry.output_rows += batch.as_ref().map_or(0, |batch| batch.rows as u64);
        Ok(batch)
    }

    fn push_runtime_filter(&mut self, column: usize, key_set: LazyKeySet) {
        self.inner.iter_mut().for_each(|inner| inner.push_runtime_filter(column, key_set));
    }
}
