//! The rows of one row group, until they go to the file.
//!
//! The first page's rows are held as they came, since they decide which columns get a dictionary. Then
//! every column gets an encoder, if there is memory for all of them. Otherwise rows go on being held, and
//! are encoded a column at a time in the end. So a wide table or a small file needs only one encoder.

use std::sync::Arc;

use arrow_array::ArrayRef;
use firesteel_columns::Batch;
use firesteel_plan::Result;
use parquet::file::writer::SerializedRowGroupWriter;

use super::Settings;
use super::column::ColumnEncoder;
use super::pieces::Pieces;

/// Wide rows fill this before they fill a page of each column.
const MAX_SAMPLE_BYTES: usize = 32 << 20;
/// The crate has two levels and a position for each value that it is encoding, of at least 4 bytes.
const WORKING_FACTOR: usize = 4;

pub struct RowGroup {
    settings: Arc<Settings>,
    /// For each column. Empty once there are encoders.
    held: Vec<Vec<ArrayRef>>,
    encoders: Vec<ColumnEncoder>,
    rows: usize,
    plain_bytes: usize,
}

impl RowGroup {
    pub fn new(settings: &Arc<Settings>) -> Self {
        let held = vec![Vec::new(); settings.column_count()];
        Self { settings: Arc::clone(settings), held, encoders: Vec::new(), rows: 0, plain_bytes: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    /// The size of its rows before they were encoded.
    pub fn plain_bytes(&self) -> usize {
        self.plain_bytes
    }

    /// How many more rows it takes, and how many more bytes.
    pub fn room(&self) -> (usize, usize) {
        let encoded = self.encoders.iter().map(ColumnEncoder::encoded_bytes).sum();
        let bytes = if self.is_encoding() { encoded } else { self.plain_bytes };
        let plan = &self.settings.plan;
        (plan.row_group_rows as usize - self.rows, (plan.row_group_bytes as usize).saturating_sub(bytes))
    }

    pub fn is_full(&self) -> bool {
        matches!(self.room(), (0, _) | (_, 0))
    }

    /// The most that it takes from adding `part` up to being written.
    pub fn memory_with(&self, part: &Batch) -> usize {
        let settings = &self.settings;
        let state = if self.is_encoding() {
            let sizes = || self.encoders.iter().map(ColumnEncoder::memory_bytes);
            // One column at a time is copied to the file.
            let copy = sizes().max().unwrap_or(0);
            sizes().sum::<usize>() + copy + settings.schema.num_columns() * settings.compressor_bytes()
        } else {
            let encoder = settings.leaves.iter().map(|leaves| settings.encoder_bytes(leaves.clone())).max();
            2 * self.plain_bytes + encoder.unwrap_or(0)
        };
        let largest_column = part.columns.iter().map(|column| firesteel_columns::array_bytes(column)).max();
        state + 2 * part.bytes() + WORKING_FACTOR * largest_column.unwrap_or(0)
    }

    pub fn add(&mut self, part: Batch) -> Result<()> {
        self.rows += part.rows;
        self.plain_bytes += part.bytes();
        if self.is_encoding() {
            return self.encoders.iter_mut().zip(&part.columns).try_for_each(|(to, values)| to.write(values));
        }
        self.held.iter_mut().zip(part.columns).for_each(|(held, values)| held.push(values));
        Ok(())
    }

    /// What [`Self::start_encoding`] takes, if it is time for that.
    pub fn memory_to_start_encoding(&self) -> Option<usize> {
        let has_sample =
            self.rows >= self.settings.plan.page_rows as usize || self.plain_bytes >= MAX_SAMPLE_BYTES;
        (!self.is_encoding() && (has_sample || self.is_full())).then(|| {
            2 * self.plain_bytes + self.settings.encoder_bytes(0..self.settings.schema.num_columns())
        })
    }

    pub fn start_encoding(&mut self) -> Result<()> {
        let held = std::mem::take(&mut self.held).into_iter().enumerate();
        self.encoders =
            held.map(|(column, parts)| encode(&self.settings, column, parts)).collect::<Result<_>>()?;
        Ok(())
    }

    /// It must not be empty.
    pub fn write_to(self, writer: &mut SerializedRowGroupWriter<Pieces>) -> Result<()> {
        let Self { settings, held, encoders, .. } = self;
        let held = held.into_iter().enumerate().map(|(column, parts)| encode(&settings, column, parts));
        encoders.into_iter().map(Ok).chain(held).try_for_each(|encoder| encoder?.write_to(writer, &settings))
    }

    fn is_encoding(&self) -> bool {
        !self.encoders.is_empty()
    }
}

fn encode(settings: &Settings, column: usize, parts: Vec<ArrayRef>) -> Result<ColumnEncoder> {
    let mut encoder = ColumnEncoder::new(settings, column, &parts)?;
    parts.into_iter().try_for_each(|part| encoder.write(&part))?;
    Ok(encoder)
}
