//! The operators, built from a plan.
//!
//! An [`Execution`] pulls batches through a tree of `Operator`s, on the caller's thread.

mod build;
mod chain;
mod context;
mod evaluated;
mod flat;
mod key_changes;
mod key_table;
mod metered;
mod operator;
mod operators;
mod outputs;
mod peekable;
mod plan_columns;
mod shared;
mod spill;
#[cfg(test)]
mod testing;

use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{Schema, SchemaRef};
use firesteel_columns::Batch;
use firesteel_plan::{FailureKind, Field, Fragment, Metrics, OperatorMetrics, Result, child_field};
use firesteel_runtime::host::Host;

use context::Context;
use operator::BoxedOperator;
pub use shared::release_shared_table;

/// Runs every codec and every kernel that has a vector path. Returns each check's name and checksum.
pub fn self_test() -> Result<Vec<(String, u32)>> {
    Ok([
        firesteel_formats::parquet::read::self_test()?,
        firesteel_expr::self_test()?,
        firesteel_shuffle::self_test()?,
    ]
    .concat())
}

/// One task's run of a fragment. All work happens inside [`Self::next_batch`].
pub struct Execution {
    /// Dropped at the end, so that its memory is free for whatever the task does next.
    root: Option<BoxedOperator>,
    context: Arc<Context>,
    fields: Vec<Field>,
    schema: SchemaRef,
}

impl Execution {
    /// Builds the operators. Nothing is read yet.
    pub fn open(plan: &Fragment, host: Arc<dyn Host>) -> Result<Self> {
        let root =
            plan.root.as_ref().ok_or_else(|| FailureKind::Internal.because("the plan has no operator"))?;
        let context = Arc::new(Context::new(plan, host));
        let fields = plan_columns::output_fields(root);
        let root = build::operator(root, vec![true; fields.len()], &context)?;
        Ok(Self { root: Some(root), context, fields, schema: Arc::new(Schema::empty()) })
    }

    /// The next batch, or `None` at the end.
    pub fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let Some(Batch { columns, rows }) = self.root.as_mut().map_or(Ok(None), |root| root.next())? else {
            self.root = None;
            self.context.pool.trim();
            self.context.scan_pool.trim();
            return Ok(None);
        };
        let types = self.schema.fields().iter().map(|field| field.data_type());
        if !types.eq(columns.iter().map(|column| column.data_type())) {
            let fields = self.fields.iter().zip(&columns);
            let fields = fields.map(|(field, column)| child_field(&field.name, column.data_type().clone()));
            self.schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        }
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        Ok(Some(RecordBatch::try_new_with_options(Arc::clone(&self.schema), columns, &options)?))
    }

    /// The scan's totals so far, and the peak memory of all operators.
    pub fn metrics(&self) -> Metrics {
        let peak_memory_bytes = self.context.pool.peak_bytes() + self.context.scan_pool.peak_bytes();
        Metrics { peak_memory_bytes, ..self.context.totals().scan }
    }

    /// Each operator's totals so far.
    pub fn operator_metrics(&self) -> OperatorMetrics {
        self.context.totals().operators.clone()
    }
}
