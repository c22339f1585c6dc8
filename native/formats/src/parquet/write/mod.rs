//! Arrow batches in, the bytes of a Parquet file out, with the schema and the values that Spark writes.
//!
//! `stored` gives each column its form in the file, the `parquet` crate encodes it (`column`), and
//! `row_group` decides how much is held at once. `compatible` keeps the metadata to what parquet-java writes.

mod column;
mod compatible;
mod dictionary;
mod pieces;
mod row_group;
mod settings;
mod stored;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use firesteel_columns::Batch;
use firesteel_plan::{Error, FailureKind, Result};
use firesteel_runtime::memory::Reservation;
use parquet::errors::ParquetError;
use parquet::file::writer::SerializedFileWriter;

use pieces::Pieces;
use row_group::RowGroup;
pub use settings::Settings;

/// The footer and the page indexes keep about this much of each column chunk.
const CHUNK_METADATA_BYTES: usize = 1 << 10;
/// Spark's writer first measures a row group after this many rows.
const MIN_ROW_GROUP_ROWS: usize = 100;

/// Writes one file. Take all its bytes after each call, since only then is their memory free again.
pub struct FileWriter {
    settings: Arc<Settings>,
    file: SerializedFileWriter<Pieces>,
    row_group: RowGroup,
    memory: Reservation,
    /// A row group with less data is not ended for lack of memory.
    min_row_group_bytes: usize,
}

impl FileWriter {
    /// The first bytes are ready at once.
    pub fn new(settings: &Arc<Settings>, memory: Reservation, min_row_group_bytes: usize) -> Result<Self> {
        let (schema, properties) = (settings.schema.root_schema_ptr(), Arc::clone(&settings.of_file));
        let mut file = SerializedFileWriter::new(Pieces::default(), schema, properties).map_err(failed)?;
        file.flush().map_err(|cause| failed(cause.into()))?;
        let (settings, row_group) = (Arc::clone(settings), RowGroup::new(settings));
        Ok(Self { settings, file, row_group, memory, min_row_group_bytes })
    }

    /// Takes the first rows of `batch`, and returns how many. That may be none, if bytes are ready.
    pub fn write(&mut self, batch: &Batch) -> Result<usize> {
        let part = self.settings.store(&batch.slice(0, self.rows_that_fit(batch)))?;
        let needed = self.footer_bytes() + self.row_group.memory_with(&part);
        self.memory.shrink_to(needed);
        if !self.memory.try_grow_to(needed)? {
            if self.row_group.plain_bytes() >= self.min_row_group_bytes {
                return self.end_row_group().map(|()| 0);
            }
            self.memory.grow_to(needed)?;
        }
        let rows = part.rows;
        self.row_group.add(part)?;
        if let Some(bytes) = self.row_group.memory_to_start_encoding()
            && self.memory.try_grow_to(self.footer_bytes() + bytes)?
        {
            self.row_group.start_encoding()?;
        }
        if self.row_group.is_full() {
            self.end_row_group()?;
        }
        Ok(rows)
    }

    /// Makes the rest of the file ready.
    pub fn finish(&mut self) -> Result<()> {
        self.end_row_group()?;
        self.file.finish().map_err(failed)?;
        compatible::use_type_order(self.file.inner_mut(), self.settings.schema.num_columns())
    }

    /// The file's next bytes, if any are ready.
    pub fn take_bytes(&mut self) -> Option<Vec<u8>> {
        self.file.inner_mut().take()
    }

    /// Whether any are ready.
    pub fn has_bytes(&self) -> bool {
        !self.file.inner().is_empty()
    }

    /// No more than fill the row group if they do not compress.
    fn rows_that_fit(&self, batch: &Batch) -> usize {
        let (rows, bytes) = self.row_group.room();
        let row_bytes = batch.bytes().div_ceil(batch.rows).max(1);
        let least = MIN_ROW_GROUP_ROWS.min(self.min_row_group_bytes / row_bytes).max(1);
        (bytes / row_bytes).max(least).min(rows).min(batch.rows)
    }

    fn footer_bytes(&self) -> usize {
        (self.file.flushed_row_groups().len() + 1) * self.settings.schema.num_columns() * CHUNK_METADATA_BYTES
    }

    fn end_row_group(&mut self) -> Result<()> {
        let ended = std::mem::replace(&mut self.row_group, RowGroup::new(&self.settings));
        if !ended.is_empty() {
            let mut writer = self.file.next_row_group().map_err(failed)?;
            ended.write_to(&mut writer)?;
            writer.close().map_err(failed)?;
        }
        Ok(())
    }
}

fn failed(cause: ParquetError) -> Error {
    FailureKind::Internal.because(format!("Parquet could not be encoded: {cause}"))
}
