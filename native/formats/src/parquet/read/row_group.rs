//! Reads one row group: first the columns that the filter needs, then the others for the rows that pass.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;
use firesteel_columns::Batch;
use firesteel_plan::Result;

use crate::parquet::read::column::Projection;
use crate::parquet::read::column::group::Readers;
use crate::parquet::read::context::Context;
use crate::parquet::read::encoding::values::Layout;
use crate::parquet::read::file::source::ReaderId;
use crate::parquet::read::filter::Filter;
use crate::parquet::read::page::stream::PageStream;
use crate::parquet::read::prune::RowGroupPlan;
use crate::parquet::read::rows::Rows;

/// Filtering a batch costs more than it saves if more of its rows than this pass.
const MAX_PASSING_PERCENT: usize = 75;
/// After such a batch, this many batches go unfiltered.
const UNFILTERED_BATCHES: u32 = 15;
/// Skipping to a run of rows costs about as much as decoding this many strings, or numbers.
const STRINGS_PER_SKIP: usize = 48;
const NUMBERS_PER_SKIP: usize = 256;

/// The most that one batch holds.
#[derive(Clone, Copy)]
pub struct BatchLimits {
    pub rows: u64,
    /// How many rows are read at once while the filter leaves no more than `rows` of them.
    pub rows_if_few_pass: u64,
    pub bytes: usize,
}

pub struct RowGroupReader {
    readers: Readers,
    reader_ids: std::ops::Range<ReaderId>,
    first_row: u64,
    limits: BatchLimits,
    batch_rows: u64,
    wanted: Rows,
    filter: Filter,
    early_columns: Vec<usize>,
    late_columns: Vec<usize>,
    /// Lists are worth skipping however short the gap.
    has_late_lists: bool,
    rows_per_skip: usize,
    unfiltered_batches: u32,
    pending: Pending,
}

/// Rows whose early columns are read, and whose late columns are not.
#[derive(Default)]
struct Pending {
    /// The rows to decode.
    rows: Rows,
    /// Which of those passed, if not all.
    passed: Option<BooleanBuffer>,
    /// The early columns of the rows that passed.
    early: Vec<ArrayRef>,
}

/// The readers of the row group at `index`, one for each leaf.
pub fn reader_ids(index: usize, projection: &Projection) -> std::ops::Range<ReaderId> {
    index * projection.leaves.len()..(index + 1) * projection.leaves.len()
}

impl RowGroupReader {
    pub fn open(
        plan: RowGroupPlan,
        projection: &Arc<Projection>,
        limits: BatchLimits,
        context: &mut Context,
    ) -> Result<Self> {
        let RowGroupPlan { index, file_rows, mut wanted, filter, early_columns, chunks } = plan;
        let reader_ids = reader_ids(index, projection);
        let pages = chunks
            .into_iter()
            .zip(reader_ids.clone())
            .map(|(chunk, id)| PageStream::new(chunk, id, context))
            .collect();
        let mut readers = Readers::new(Arc::clone(projection), pages, file_rows.start, limits.bytes, context);
        let filter = filter.settle(&mut |test| {
            let values =
                if test.condition.accepts_null() { None } else { readers.all_values(test.leaf, context)? };
            Ok(values
                .is_some_and(|values| test.condition.evaluate_values(&values).count_set_bits() == 0)
                .then_some(false))
        })?;
        if filter.is_false() {
            context.metrics.row_groups_skipped_by_dictionary += 1;
            wanted = Rows::default();
        } else {
            context.metrics.row_groups_read += 1;
        }
        let filter = filter.for_rows()?;
        let late_columns: Vec<_> = (0..projection.columns.len())
            .filter(|column| early_columns.binary_search(column).is_err())
            .collect();
        let has_late_lists =
            projection.leaves_of(&late_columns).any(|leaf| projection.leaves[leaf].max_repetition > 0);
        let has_late_strings = projection
            .leaves_of(&late_columns)
            .any(|leaf| matches!(projection.leaves[leaf].layout, Layout::Fixed(_) | Layout::Variable));
        Ok(Self {
            readers,
            reader_ids,
            first_row: file_rows.start,
            limits,
            batch_rows: limits.rows,
            wanted,
            filter,
            early_columns,
            late_columns,
            has_late_lists,
            rows_per_skip: if has_late_strings { STRINGS_PER_SKIP } else { NUMBERS_PER_SKIP },
            unfiltered_batches: 0,
            pending: Pending::default(),
        })
    }

    /// The next rows, never none, or `None` at the end.
    pub fn next(&mut self, context: &mut Context) -> Result<Option<Batch>> {
        loop {
            context.host.check_cancelled()?;
            if self.pending.rows.first().is_some() {
                let batch = self.read_late_columns(context)?;
                if batch.rows > 0 {
                    return Ok(Some(batch));
                }
            } else if let Some(first) = self.wanted.first() {
                self.read_early_columns(first, context)?;
            } else {
                // A false filter means that a dictionary ruled out the whole row group.
                if !self.filter.is_false() {
                    context.metrics.pages_skipped += self.readers.skipped_pages();
                }
                return self.reader_ids.try_for_each(|reader| context.source.finish(reader)).map(|()| None);
            }
        }
    }

    fn read_early_columns(&mut self, first: u64, context: &mut Context) -> Result<()> {
        context.source.start_batch(self.first_row + first)?;
        // Batches end where Spark's do, so that a LIMIT stops short of the same bad values.
        let mut batch = self.wanted.before((first / self.batch_rows + 1) * self.batch_rows);
        let (rows, early) = self.readers.read(&self.early_columns, &mut batch, context)?;
        let count = rows.count() as usize;
        self.wanted.take_first(count as u64);
        self.pending = Pending { rows, passed: None, early };
        if self.filter.is_true() || self.unfiltered_batches > 0 {
            self.unfiltered_batches = self.unfiltered_batches.saturating_sub(1);
            return Ok(());
        }

        let passed = self.filter.evaluate(&self.early_columns, &self.pending.early, count)?;
        let passing = passed.count_set_bits();
        context.source.note_filtered_batch(passing > 0);
        let few_pass = passing as u64 * self.limits.rows_if_few_pass <= count as u64 * self.limits.rows;
        self.batch_rows = if few_pass { self.limits.rows_if_few_pass } else { self.limits.rows };
        if 100 * passing > MAX_PASSING_PERCENT * count {
            self.unfiltered_batches = UNFILTERED_BATCHES;
            return Ok(());
        }
        context.metrics.rows_skipped_by_filter += (count - passing) as u64;
        let Pending { rows, early, .. } = std::mem::take(&mut self.pending);
        if passing > 0 {
            let early = Batch { columns: early, rows: count }.filter(&passed)?.columns;
            let is_scattered = passed.set_slices().nth(count / self.rows_per_skip).is_some();
            self.pending = if is_scattered && !self.has_late_lists {
                Pending { rows, passed: Some(passed), early }
            } else {
                Pending { rows: rows.select(&passed), passed: None, early }
            };
        }
        Ok(())
    }

    fn read_late_columns(&mut self, context: &mut Context) -> Result<Batch> {
        let (decoded, mut late) = self.readers.read(&self.late_columns, &mut self.pending.rows, context)?;
        let mut rows = decoded.count() as usize;
        if let Some(passed) = &mut self.pending.passed {
            let now = passed.slice(0, rows);
            *passed = passed.slice(rows, passed.len() - rows);
            Batch { columns: late, rows } = Batch { columns: late, rows }.filter(&now)?;
        }
        let early = if self.pending.rows.first().is_none() {
            std::mem::take(&mut self.pending.early)
        } else {
            let split = |array: &mut ArrayRef| {
                std::mem::replace(array, array.slice(rows, array.len() - rows)).slice(0, rows)
            };
            self.pending.early.iter_mut().map(split).collect::<Vec<_>>()
        };
        let mut numbered: Vec<_> =
            self.early_columns.iter().zip(early).chain(self.late_columns.iter().zip(late)).collect();
        numbered.sort_by_key(|(column, _)| **column);
        Ok(Batch { columns: numbered.into_iter().map(|(_, array)| array).collect(), rows })
    }
}
