//! Decides, from metadata alone, which row groups and pages of a split must be read.

use std::collections::HashMap;
use std::ops::Range;

use firesteel_plan::{Result, Split};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::page_index::index_reader::decode_column_index;

use crate::column::{Origin, Projection};
use crate::context::Context;
use crate::file::chunk::{self, Chunk};
use crate::file::footer::damaged;
use crate::filter::bounds::Statistician;
use crate::filter::{Filter, bloom};
use crate::limits::MAX_INDEX_BYTES;
use crate::rows::Rows;

/// A row group that may hold wanted rows.
pub struct RowGroupPlan {
    /// Its position among the file's row groups.
    pub index: usize,
    /// Its rows' positions in the file.
    pub file_rows: Range<u64>,
    pub wanted: Rows,
    /// What is left of the filter, given the statistics.
    pub filter: Filter,
    /// The columns to read before filtering, in order.
    pub early_columns: Vec<usize>,
    /// One for each leaf of the projection.
    pub chunks: Vec<Chunk>,
}

impl RowGroupPlan {
    pub fn rows(&self) -> u64 {
        self.file_rows.end - self.file_rows.start
    }
}

pub struct Pruner<'a> {
    pub metadata: &'a ParquetMetaData,
    pub projection: &'a Projection,
    pub context: &'a mut Context,
}

/// The non-empty row groups that belong to `split`, each with its rows' positions in the file.
pub fn row_groups_of(split: &Split, metadata: &ParquetMetaData) -> Result<Vec<(usize, Range<u64>)>> {
    let (mut owned, mut next_row) = (Vec::new(), 0);
    for (index, group) in metadata.row_groups().iter().enumerate() {
        let rows = group.num_rows();
        // Every row has a value or a null in every column.
        if rows < 0
            || rows > i64::MAX - next_row
            || group.columns().first().is_some_and(|first| first.num_values() < rows)
        {
            return Err(damaged(format_args!("row group {index} claims {rows} rows")));
        }
        let midpoint = midpoint(group).clamp(0, i128::from(split.file_size) - 1) as u64;
        if rows > 0 && midpoint >= split.start && midpoint - split.start < split.length {
            owned.push((index, next_row as u64..(next_row + rows) as u64));
        }
        next_row += rows;
    }
    Ok(owned)
}

fn midpoint(group: &RowGroupMetaData) -> i128 {
    let start = group.columns().first().map_or(0, chunk::first_byte);
    i128::from(start)
        + group.columns().iter().map(|column| i128::from(column.compressed_size())).sum::<i128>() / 2
}

impl Pruner<'_> {
    pub fn prune(&mut self, groups: Vec<(usize, Range<u64>)>, filter: &Filter) -> Result<Vec<RowGroupPlan>> {
        let mut plans = Vec::new();
        for (index, file_rows) in groups {
            self.context.host.check_cancelled()?;
            plans.extend(self.plan_row_group(index, file_rows, filter)?);
        }
        self.apply_page_indexes(&mut plans)?;
        plans.retain(|plan| plan.wanted.first().is_some());
        Ok(plans)
    }

    fn statistician(&self, leaf: usize) -> Statistician<'_> {
        Statistician {
            leaf: &self.projection.leaves[leaf],
            file: self.metadata.file_metadata(),
            calendar: &*self.context.host,
        }
    }

    fn plan_row_group(
        &mut self,
        index: usize,
        file_rows: Range<u64>,
        filter: &Filter,
    ) -> Result<Option<RowGroupPlan>> {
        let (group, leaves) = (self.metadata.row_group(index), &self.projection.leaves);
        let chunk_of = |leaf: usize| group.column(leaves[leaf].file_column);
        let bounds = |leaf: usize| self.statistician(leaf).of_chunk(chunk_of(leaf));

        // Spark converts every value before it filters, so a filter must not hide one that fails.
        let (mut early_columns, mut will_fail) = (Vec::new(), false);
        for (column, origin) in self.projection.columns.iter().enumerate().filter(|_| !filter.is_true()) {
            let Origin::File { leaves: range, .. } = origin else { continue };
            for leaf in
                range.clone().filter(|&leaf| leaves[leaf].conversion.as_ref().is_some_and(|it| it.can_fail()))
            {
                match bounds(leaf).conversion_fails() {
                    Some(fails) => will_fail |= fails,
                    None => early_columns.push(column),
                }
            }
        }
        let filter = if will_fail {
            Filter::TRUE
        } else {
            filter.settle(&mut |test| Ok(bounds(test.leaf).settle(&test.condition)))?
        };
        if filter.is_false() {
            self.context.metrics.row_groups_skipped_by_statistics += 1;
            return Ok(None);
        }
        let filter = filter.settle(&mut |test| {
            let is_ruled_out = bloom::rules_out(
                &test.condition,
                &leaves[test.leaf],
                chunk_of(test.leaf),
                &mut self.context.source,
            )?;
            Ok(is_ruled_out.then_some(false))
        })?;
        if filter.is_false() {
            self.context.metrics.row_groups_skipped_by_bloom_filter += 1;
            return Ok(None);
        }

        early_columns.extend(filter.tests().iter().map(|test| test.column()));
        early_columns.sort_unstable();
        early_columns.dedup();
        if filter.is_true() {
            early_columns = (0..self.projection.columns.len()).collect();
        }
        let (writer, size) = (self.metadata.file_metadata().created_by(), self.context.source.size());
        let chunk = |leaf: usize| {
            Chunk::new(chunk_of(leaf), writer, size).map_err(|error| error.in_column(leaves[leaf].path()))
        };
        let chunks = (0..leaves.len()).map(chunk).collect::<Result<_>>()?;
        Ok(Some(RowGroupPlan {
            index,
            wanted: Rows::all(file_rows.end - file_rows.start),
            file_rows,
            filter,
            early_columns,
            chunks,
        }))
    }

    /// Offset indexes let every column jump over pages. Column indexes tell which pages to jump.
    fn apply_page_indexes(&mut self, plans: &mut [RowGroupPlan]) -> Result<()> {
        let (mut ranges, mut owners) = (Vec::new(), Vec::new());
        for (position, plan) in plans.iter().enumerate().filter(|(_, plan)| !plan.filter.is_true()) {
            let tests = plan.filter.tests();
            for (leaf, details) in self.projection.leaves.iter().enumerate() {
                let chunk = self.metadata.row_group(plan.index).column(details.file_column);
                let is_tested = tests.iter().any(|test| test.leaf == leaf);
                let offsets = self.index_range(chunk.offset_index_offset(), chunk.offset_index_length());
                let bounds = self
                    .index_range(chunk.column_index_offset(), chunk.column_index_length())
                    .filter(|_| is_tested);
                for (range, has_bounds) in [(offsets, false), (bounds, true)] {
                    owners.extend(range.is_some().then_some((position, leaf, has_bounds)));
                    ranges.extend(range);
                }
            }
        }
        // Decoded, an index is several times larger.
        let mut memory = self.context.pool.reservation();
        memory.grow_to(ranges.iter().map(|range| 8 * (range.end - range.start) as usize).sum())?;
        let mut column_indexes = HashMap::new();
        self.context.source.read_ranges(&ranges, |range, bytes| {
            let (position, leaf, has_bounds) = owners[range];
            if !has_bounds {
                let rows = plans[position].rows();
                plans[position].chunks[leaf].set_offset_index(bytes, rows);
            } else if let Ok(index) =
                decode_column_index(bytes, self.projection.leaves[leaf].descriptor.physical_type())
            {
                column_indexes.insert((position, leaf), index);
            }
            Ok(())
        })?;
        for (position, plan) in plans.iter_mut().enumerate() {
            plan.wanted = plan.filter.candidates(plan.rows(), &|test| {
                let (pages, statistician) = (&plan.chunks[test.leaf].pages, self.statistician(test.leaf));
                let index = column_indexes.get(&(position, test.leaf));
                let Some(index) =
                    index.filter(|index| !pages.is_empty() && index.num_pages() == pages.len() as u64)
                else {
                    return Rows::all(plan.rows());
                };
                let may_pass = |page: usize, rows: &Range<u64>| {
                    statistician.of_page(index, page, rows.end - rows.start).settle(&test.condition)
                        != Some(false)
                };
                pages
                    .iter()
                    .enumerate()
                    .filter(|(page, at)| may_pass(*page, &at.rows))
                    .map(|(_, at)| at.rows.clone())
                    .collect()
            });
            self.context.metrics.rows_skipped_by_page_index += plan.rows() - plan.wanted.count();
        }
        Ok(())
    }

    fn index_range(&self, offset: Option<i64>, length: Option<i32>) -> Option<Range<u64>> {
        let (start, length) = (u64::try_from(offset?).ok()?, u64::try_from(length?).ok()?);
        ((1..=MAX_INDEX_BYTES).contains(&length) && start + length <= self.context.source.size())
            .then_some(start..start + length)
    }
}
