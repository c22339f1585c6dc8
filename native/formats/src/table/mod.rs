//! What Delta and Iceberg add to the rows of a Parquet file, by their positions in it.

mod deleted_rows;

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, BooleanArray, Int8Array, Int64Array};
use firesteel_columns::{Batch, KeySet};
use firesteel_plan::{
    Column, Error, FailureKind, Field, Inheritance, Metrics, Result, Scan, Split, TableScan, TableSplit,
    TypeKind,
};
use firesteel_runtime::host::ScanHost;
use firesteel_runtime::memory::{Pool, Reservation};

use crate::FormatReader;
use crate::parquet::read::ParquetReader;
use deleted_rows::DeletedRows;

pub(crate) struct TableReader {
    /// It reads one more column, last, of the rows' positions.
    files: ParquetReader,
    column_count: usize,
    /// With its type.
    deleted_column: Option<(usize, TypeKind)>,
    inheriting_columns: Vec<u32>,
    /// Of the open split.
    deleted: Option<(DeletedRows, Reservation)>,
    rows_deleted: u64,
    pool: Arc<Pool>,
}

impl TableReader {
    pub fn new(
        plan: &Scan,
        table: &TableScan,
        host: Arc<dyn ScanHost>,
        pool: Arc<Pool>,
        batch_bytes: usize,
    ) -> Result<Self> {
        let field = Field { kind: TypeKind::Long.into(), ..Default::default() };
        let positions = Column { field: Some(field), is_row_index: true, default_value: None };
        let mut stored = plan.clone();
        let mut deleted_column = None;
        if let Some(index) = table.deleted_column.map(|index| index as usize) {
            // The file does not have it, so anything cheap can hold its place.
            let column =
                std::mem::replace(stored.columns.get_mut(index).ok_or_else(malformed)?, positions.clone());
            deleted_column = Some((index, column.field.ok_or_else(malformed)?.kind()));
        }
        stored.columns.push(positions);
        Ok(Self {
            files: ParquetReader::new(&stored, host, Arc::clone(&pool), batch_bytes)?,
            column_count: plan.columns.len(),
            deleted_column,
            inheriting_columns: table.inheriting_columns.clone(),
            deleted: None,
            rows_deleted: 0,
            pool,
        })
    }

    fn complete(&mut self, mut batch: Batch, split: &TableSplit) -> Result<Batch> {
        let positions = batch.columns.pop().ok_or_else(malformed)?;
        let positions = positions.as_primitive_opt::<Int64Type>().ok_or_else(malformed)?.values();
        for inheritance in &split.inheritances {
            let column = batch.columns.get_mut(inheritance.column as usize).ok_or_else(malformed)?;
            *column = inherit(column, inheritance, positions)?;
        }
        let (deleted, _) = match &mut self.deleted {
            Some(loaded) => loaded,
            unloaded => {
                let mut memory = self.pool.reservation();
                // As bytes, and as a bitmap.
                memory.grow_to(2 * split.deleted_rows.len())?;
                unloaded.insert((DeletedRows::of(split)?, memory))
            }
        };
        let marks = deleted.among(positions);
        let count = marks.count_set_bits();
        self.rows_deleted += count as u64;
        match self.deleted_column {
            Some((index, TypeKind::Boolean)) => {
                batch.columns[index] = Arc::new(BooleanArray::new(marks, None))
            }
            Some((index, _)) => {
                batch.columns[index] = Arc::new(Int8Array::from_iter_values(marks.iter().map(i8::from)))
            }
            None if count > 0 => batch = batch.filter(&!&marks)?,
            None => {}
        }
        Ok(batch)
    }
}

fn inherit(stored: &ArrayRef, from: &Inheritance, positions: &[i64]) -> Result<ArrayRef> {
    let stored = stored.as_primitive_opt::<Int64Type>().ok_or_else(malformed)?;
    let inherited =
        positions.iter().map(|position| from.base.wrapping_add(from.step.wrapping_mul(*position)));
    let values = stored.iter().zip(inherited).map(|(own, inherited)| own.unwrap_or(inherited));
    Ok(Arc::new(Int64Array::from_iter_values(values)))
}

fn malformed() -> Error {
    FailureKind::Internal.because("a table's columns in the plan do not match the scan's")
}

impl FormatReader for TableReader {
    fn next_batch(&mut self, split: &Split) -> Result<Option<Batch>> {
        let plain = TableSplit::default();
        while let Some(batch) = self.files.next_batch(split)? {
            let batch = self.complete(batch, split.table.as_ref().unwrap_or(&plain))?;
            if batch.rows > 0 {
                return Ok(Some(batch));
            }
        }
        Ok(None)
    }

    fn close_split(&mut self) {
        self.deleted = None;
        self.files.close_split();
    }

    fn push_runtime_filter(&mut self, column: usize, key_set: Arc<KeySet>) {
        if column < self.column_count && !self.inheriting_columns.contains(&(column as u32)) {
            self.files.push_runtime_filter(column, key_set);
        }
    }

    fn metrics(&self) -> Metrics {
        Metrics { rows_deleted: self.rows_deleted, ..self.files.metrics() }
    }
}
