//! The wrapper that the builder puts around every operator.

use std::sync::Arc;
use std::time::Instant;

use firesteel_columns::Batch;
use firesteel_plan::Result;
use firesteel_plan::operator_metrics::Entry;

use crate::context::Context;
use crate::operator::{BoxedOperator, LazyKeySet, Operator};

/// Counts an operator's rows and time, accounts its output, and frees it at its end.
pub struct Metered {
    inner: Option<BoxedOperator>,
    entry: usize,
    makes_output: bool,
    output_bytes: usize,
    context: Arc<Context>,
}

impl Metered {
    /// Without `makes_output`, the operator accounts its batches itself, or passes on those of its input.
    pub fn new(inner: BoxedOperator, id: u32, makes_output: bool, context: &Arc<Context>) -> Self {
        let entries = &mut context.totals().operators.operators;
        entries.push(Entry { id, ..Entry::default() });
        Self {
            inner: Some(inner),
            entry: entries.len() - 1,
            makes_output,
            output_bytes: 0,
            context: Arc::clone(context),
        }
    }

    fn account(&mut self, batch: Option<&Batch>) -> Result<()> {
        let mut outputs = self.context.outputs();
        let made = outputs.finish(batch);
        let bytes = if self.makes_output { made } else { 0 };
        outputs.replace(std::mem::replace(&mut self.output_bytes, bytes), bytes)
    }
}

impl Drop for Metered {
    fn drop(&mut self) {
        // Only growth can fail.
        let _ = self.context.outputs().replace(self.output_bytes, 0);
    }
}

impl Operator for Metered {
    fn next(&mut self) -> Result<Option<Batch>> {
        let Some(inner) = &mut self.inner else { return Ok(None) };
        let (start, claimed) = (Instant::now(), self.context.totals().nanoseconds);
        self.context.outputs().start();
        let batch = inner.next()?;
        if batch.is_none() {
            self.inner = None;
        }
        self.account(batch.as_ref())?;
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
