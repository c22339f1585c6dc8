//! Parquet bytes in, Arrow batches with Spark's semantics out.
//!
//! For each split, the scan parses the footer (`file`), matches the requested columns to the file's
//! (`column`, `convert`), drops what the filter rules out (`filter`, `prune`), and streams the
//! remaining pages (`page`, `encoding`) into batches (`row_group`).

mod buffer;
mod column;
mod context;
mod convert;
mod encoding;
mod file;
mod filter;
mod limits;
mod page;
mod prune;
mod row_group;
mod rows;
mod self_test;
mod split;
mod survey;
mod thrift;

use std::sync::Arc;

use firesteel_columns::{Batch, KeySet};
use firesteel_plan::{FailureKind, Metrics, ReadOptions, Result, Scan, Split};
use firesteel_runtime::host::ScanHost;
use firesteel_runtime::memory::Pool;

use crate::FormatReader;
use column::iceberg::IcebergRules;
use context::Context;
use filter::Filter;
use row_group::BatchLimits;
pub use self_test::self_test;
use split::{Query, SplitReader};
pub use survey::FileSurveyor;

const DEFAULT_BATCH_ROWS: u64 = 4096;
const MAX_BATCH_ROWS: u64 = 1 << 20;
/// A scan that nothing stops early reads this many of Spark's batches at once.
const BATCHES_AT_ONCE: u64 = 2;
const BATCHES_AT_ONCE_IF_FEW_PASS: u64 = 8;

pub(crate) struct ParquetReader {
    host: Arc<dyn ScanHost>,
    pool: Arc<Pool>,
    query: Query,
    current: Option<OpenSplit>,
    /// Of the splits that are done.
    metrics: Metrics,
}

struct OpenSplit {
    context: Context,
    /// `None` until the footer is read.
    reader: Option<SplitReader>,
}

impl ParquetReader {
    pub fn new(plan: &Scan, host: Arc<dyn ScanHost>, pool: Arc<Pool>, batch_bytes: usize) -> Result<Self> {
        for column in &plan.columns {
            let field = column.field.as_ref();
            field
                .ok_or_else(|| FailureKind::Internal.because("a column in the plan has no type"))?
                .arrow_type()?;
        }
        let options = plan.options.unwrap_or_default();
        let filter = Filter::compile(plan)?;
        let query = Query {
            columns: plan.columns.clone(),
            filter,
            options,
            limits: batch_limits(&options, batch_bytes),
            iceberg: plan.table.as_ref().and_then(|table| table.iceberg.as_ref()).map(IcebergRules::new),
        };
        Ok(Self { host, pool, query, current: None, metrics: Metrics::default() })
    }
}

fn batch_limits(options: &ReadOptions, default_bytes: usize) -> BatchLimits {
    let rows = match options.max_batch_rows {
        0 => DEFAULT_BATCH_ROWS,
        rows => MAX_BATCH_ROWS.min(rows.into()),
    };
    let bytes = match options.max_batch_bytes {
        0 => default_bytes,
        bytes => bytes as usize,
    };
    if options.is_read_to_end {
        BatchLimits {
            rows: BATCHES_AT_ONCE * rows,
            rows_if_few_pass: BATCHES_AT_ONCE_IF_FEW_PASS * rows,
            bytes,
        }
    } else {
        BatchLimits { rows, rows_if_few_pass: rows, bytes }
    }
}

impl FormatReader for ParquetReader {
    fn next_batch(&mut self, split: &Split) -> Result<Option<Batch>> {
        let OpenSplit { context, reader } = self.current.get_or_insert_with(|| {
            let context = Context {
                verify_checksums: self.query.options.verify_page_checksums,
                metrics: self.metrics,
                ..Context::new(&self.host, &self.pool, split)
            };
            OpenSplit { context, reader: None }
        });
        let reader = match reader {
            Some(reader) => reader,
            unopened => unopened.insert(SplitReader::open(split, &self.query, context)?),
        };
        reader.next(self.query.limits, context)
    }

    fn close_split(&mut self) {
        self.metrics = self.metrics();
        self.current = None;
    }

    fn push_runtime_filter(&mut self, column: usize, key_set: Arc<KeySet>) {
        if column < self.query.columns.len() && !self.query.skipping().not_by_join_keys {
            self.query.filter.push_runtime_filter(column, key_set);
        }
    }

    fn metrics(&self) -> Metrics {
        let Some(current) = &self.current else { return self.metrics };
        let mut metrics = current.context.metrics;
        current.context.source.add_metrics(&mut metrics);
        metrics
    }
}
