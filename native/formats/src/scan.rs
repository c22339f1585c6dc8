//! The loop over a task's splits, whatever their format.

use std::sync::Arc;

use arrow_array::ArrayRef;
use firesteel_columns::{Batch, KeySet, literal_array, repeat};
use firesteel_plan::{FailureKind, Field, MemoryLimits, Metrics, Result, Scan, Split};
use firesteel_runtime::host::{Host, ScanHost};
use firesteel_runtime::memory::Pool;

use crate::parquet::read::ParquetReader;
use crate::table::TableReader;
use crate::text::TextReader;

/// Reads the requested columns of one file format, a split at a time.
pub trait FormatReader: Send {
    /// The next batch of `split`, never an empty one, or `None` at its end. The first call after
    /// [`Self::close_split`] opens the split.
    fn next_batch(&mut self, split: &Split) -> Result<Option<Batch>>;

    /// Frees what the current split holds, whether it ended or failed.
    fn close_split(&mut self);

    /// From the next split on, rows may be left out whose integer `column` is not in `key_set`.
    fn push_runtime_filter(&mut self, column: usize, key_set: Arc<KeySet>);

    /// The totals so far.
    fn metrics(&self) -> Metrics;
}

/// Reads the splits that a host hands out, and adds their constant columns.
pub struct FileScan {
    host: Arc<dyn ScanHost>,
    reader: Box<dyn FormatReader>,
    split_columns: Vec<Field>,
    current: Option<OpenSplit>,
}

struct OpenSplit {
    split: Split,
    /// One row for each of the split columns.
    constants: Vec<ArrayRef>,
}

impl FileScan {
    /// Checks the plan, which is for Parquet. Nothing is read until [`Self::next_batch`]. The scan must be the only user of
    /// `pool`, and its batches have up to twice the `batch_bytes` of other operators.
    pub fn new(plan: &Scan, host: Arc<dyn ScanHost>, pool: Arc<Pool>, batch_bytes: usize) -> Result<Self> {
        let (files, batch_bytes) = (Arc::clone(&host), 2 * batch_bytes);
        let reader: Box<dyn FormatReader> = match &plan.table {
            Some(table) => Box::new(TableReader::new(plan, table, files, pool, batch_bytes)?),
            None => Box::new(ParquetReader::new(plan, files, pool, batch_bytes)?),
        };
        Self::with_reader(plan, host, reader)
    }

    /// The same for any format. That of text needs the rest of the host, for Spark's parser.
    pub fn of_any_format(
        plan: &Scan,
        host: Arc<dyn Host>,
        pool: Arc<Pool>,
        batch_bytes: usize,
    ) -> Result<Self> {
        let Some(text) = &plan.text else { return Self::new(plan, host, pool, batch_bytes) };
        let reader = Box::new(TextReader::new(plan, text, Arc::clone(&host), pool, batch_bytes)?);
        Self::with_reader(plan, host, reader)
    }

    fn with_reader(plan: &Scan, host: Arc<dyn ScanHost>, reader: Box<dyn FormatReader>) -> Result<Self> {
        for field in &plan.split_columns {
            field.arrow_type()?;
        }
        Ok(Self { host, reader, split_columns: plan.split_columns.clone(), current: None })
    }

    /// The next batch, never an empty one, or `None` after the last split.
    pub fn next_batch(&mut self) -> Result<Option<Batch>> {
        loop {
            let Some(current) = &self.current else {
                let Some(split) = self.host.next_split()? else { return Ok(None) };
                self.current = Some(self.open(split)?);
                continue;
            };
            let failure = match current.next_batch(self.reader.as_mut()) {
                Ok(Some(batch)) => return Ok(Some(batch)),
                Ok(None) => None,
                Err(error) => Some(error.in_file(&current.split.path)),
            };
            self.reader.close_split();
            self.current = None;
            if let Some(error) = failure {
                self.host.split_failed(error)?;
            }
        }
    }

    /// See [`FormatReader::push_runtime_filter`].
    pub fn push_runtime_filter(&mut self, column: usize, key_set: Arc<KeySet>) {
        self.reader.push_runtime_filter(column, key_set);
    }

    /// The totals so far.
    pub fn metrics(&self) -> Metrics {
        self.reader.metrics()
    }

    fn open(&self, split: Split) -> Result<OpenSplit> {
        if split.constants.len() < self.split_columns.len() {
            return Err(
                FailureKind::Internal.because("a split has fewer constants than the scan has such columns")
            );
        }
        let constants = split.constants.iter().zip(&self.split_columns);
        let constants = constants
            .map(|(value, field)| literal_array(value, &field.arrow_type()?))
            .collect::<Result<_>>()?;
        Ok(OpenSplit { split, constants })
    }
}

impl OpenSplit {
    fn next_batch(&self, reader: &mut dyn FormatReader) -> Result<Option<Batch>> {
        let Some(mut batch) = reader.next_batch(&self.split)? else { return Ok(None) };
        for value in &self.constants {
            batch.columns.push(repeat(value, batch.rows)?);
        }
        Ok(Some(batch))
    }
}

/// Runs `plan` alone, handing each batch to `sink`.
pub fn scan_to_end(plan: &Scan, host: Arc<dyn ScanHost>, mut sink: impl FnMut(Batch)) -> Result<Metrics> {
    let pool = Pool::new(host.clone(), MemoryLimits::default());
    let mut scan = FileScan::new(plan, host, Arc::clone(&pool), Batch::TARGET_BYTES)?;
    while let Some(batch) = scan.next_batch()? {
        sink(batch);
    }
    Ok(Metrics { peak_memory_bytes: pool.peak_bytes(), ..scan.metrics() })
}
