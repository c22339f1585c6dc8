//! Divides rows among Parquet files, and gives the bytes of each. The host names and stores them.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BinaryArray, Int32Array, Int64Array, UInt32Array};
use arrow_buffer::{Buffer, OffsetBuffer};
use arrow_schema::DataType;
use firesteel_columns::{Batch, raw_values};
use firesteel_formats::parquet::write::{FileWriter, Settings};
use firesteel_plan::{self as plan, Result};

use crate::context::Context;
use crate::key_changes::KeyChanges;
use crate::operator::{BoxedOperator, Operator};

pub struct WriteParquet {
    input: BoxedOperator,
    settings: Arc<Settings>,
    max_file_rows: usize,
    key_changes: Option<KeyChanges>,
    /// The rest of the last batch.
    runs: VecDeque<Run>,
    file: Option<File>,
    context: Arc<Context>,
}

/// Rows with equal keys.
struct Run {
    rows: Batch,
    has_new_keys: bool,
}

struct File {
    writer: FileWriter,
    keys: Batch,
    rows: usize,
    is_finished: bool,
}

impl WriteParquet {
    pub fn new(plan: &plan::WriteParquet, input: BoxedOperator, context: &Arc<Context>) -> Result<Self> {
        Ok(Self {
            input,
            settings: Arc::new(Settings::new(plan, context.spark())?),
            max_file_rows: if plan.max_file_rows == 0 { usize::MAX } else { plan.max_file_rows as usize },
            key_changes: None,
            runs: VecDeque::new(),
            file: None,
            context: Arc::clone(context),
        })
    }

    fn keys_of(&self, batch: &Batch) -> Batch {
        Batch { columns: batch.columns[self.settings.column_count()..].to_vec(), rows: batch.rows }
    }

    fn read_runs(&mut self) -> Result<()> {
        let Some(batch) = self.input.next()? else { return Ok(()) };
        let columns = self.keys_of(&batch).flatten()?.columns.iter().map(as_bits).collect();
        let keys = Batch { columns, rows: batch.rows };
        let changes =
            self.key_changes.get_or_insert_with(|| KeyChanges::new(0..keys.columns.len())).next(&keys)?;
        let mut start = 0;
        for end in changes.set_indices().filter(|&row| row > 0).chain([batch.rows]) {
            self.runs
                .push_back(Run { rows: batch.slice(start, end - start), has_new_keys: changes.value(start) });
            start = end;
        }
        Ok(())
    }

    fn open(&self, first: &Batch) -> Result<File> {
        let writer =
            FileWriter::new(&self.settings, self.context.pool.reservation(), self.context.batch_bytes)?;
        let keys = self.keys_of(first).take(&UInt32Array::from(vec![0]))?.flatten()?;
        Ok(File { writer, keys, rows: 0, is_finished: false })
    }

    /// Opens, fills or finishes a file. Returns false when there is nothing left to write.
    fn step(&mut self) -> Result<bool> {
        self.context.host.check_cancelled()?;
        if self.runs.is_empty() {
            self.read_runs()?;
        }
        match (&mut self.file, self.runs.pop_front()) {
            (None, None) => return Ok(false),
            (None, Some(run)) => {
                self.file = Some(self.open(&run.rows)?);
                self.runs.push_front(Run { has_new_keys: false, ..run });
            }
            (Some(file), Some(Run { rows, has_new_keys: false })) if file.rows < self.max_file_rows => {
                let written =
                    file.writer.write(&rows.slice(0, rows.rows.min(self.max_file_rows - file.rows)))?;
                file.rows += written;
                if written < rows.rows {
                    self.runs.push_front(Run {
                        rows: rows.slice(written, rows.rows - written),
                        has_new_keys: false,
                    });
                }
            }
            (Some(file), next) => {
                file.writer.finish()?;
                file.is_finished = true;
                next.into_iter().for_each(|run| self.runs.push_front(run));
            }
        }
        Ok(true)
    }
}

/// Spark starts a file where a key's bytes change, so 0.0 and -0.0 differ.
fn as_bits(key: &ArrayRef) -> ArrayRef {
    match key.data_type() {
        DataType::Float32 => Arc::new(Int32Array::new(raw_values(key), key.nulls().cloned())),
        DataType::Float64 => Arc::new(Int64Array::new(raw_values(key), key.nulls().cloned())),
        _ => Arc::clone(key),
    }
}

impl Operator for WriteParquet {
    fn next(&mut self) -> Result<Option<Batch>> {
        loop {
            if let Some(file) = &mut self.file
                && let Some(bytes) = file.writer.take_bytes()
            {
                let is_last = file.is_finished && !file.writer.has_bytes();
                let offsets = OffsetBuffer::from_lengths([bytes.len()]);
                let mut columns: Vec<ArrayRef> = vec![
                    Arc::new(BinaryArray::try_new(offsets, Buffer::from_vec(bytes), None)?),
                    Arc::new(Int64Array::from(vec![is_last.then_some(file.rows as i64)])),
                ];
                columns.extend_from_slice(&file.keys.columns);
                self.file.take_if(|_| is_last);
                return Ok(Some(Batch { columns, rows: 1 }));
            }
            if !self.step()? {
                return Ok(None);
            }
        }
    }
}
