//! Reads one split, from its footer to its last row group.

use std::collections::VecDeque;
use std::sync::Arc;

use firesteel_columns::Batch;
use firesteel_plan::{Column, ReadOptions, Result, Skipping, Split};
use firesteel_runtime::memory::Reservation;

use crate::parquet::read::column::Projection;
use crate::parquet::read::column::iceberg::IcebergRules;
use crate::parquet::read::context::Context;
use crate::parquet::read::file::Span;
use crate::parquet::read::file::chunk::Chunk;
use crate::parquet::read::file::footer::Footer;
use crate::parquet::read::filter::Filter;
use crate::parquet::read::prune::{Pruner, RowGroupPlan, row_groups_of};
use crate::parquet::read::row_group::{BatchLimits, RowGroupReader, reader_ids};

/// What is asked of every split.
pub struct Query {
    pub columns: Vec<Column>,
    pub filter: Filter,
    pub options: ReadOptions,
    pub limits: BatchLimits,
    pub iceberg: Option<IcebergRules>,
}

impl Query {
    pub fn skipping(&self) -> Skipping {
        self.options.skipping.unwrap_or_default()
    }
}

pub struct SplitReader {
    projection: Arc<Projection>,
    plans: VecDeque<RowGroupPlan>,
    current: Option<RowGroupReader>,
    _plan_memory: Reservation,
}

impl SplitReader {
    pub fn open(split: &Split, query: &Query, context: &mut Context) -> Result<Self> {
        let footer = Footer::read(context)?;
        let constants = split.table.as_ref().map_or(&[][..], |table| &table.constants);
        let mut projection = Projection::new(query, &footer.schema, constants)?;
        // Iceberg knows only one calendar.
        if query.iceberg.is_none() {
            projection.set_calendar(&footer, &query.options);
        }
        let skipping = query.skipping();
        let filter = query.filter.bind(&projection, &skipping)?;
        let mut footer_memory = context.pool.reservation();
        let columns = projection.leaves.iter().map(|leaf| leaf.file_column);
        let row_groups = footer.row_groups(columns, &mut footer_memory)?;

        let owned = row_groups_of(split, &row_groups)?;
        if let Some(mismatch) = projection.type_mismatch.take().filter(|_| !owned.is_empty()) {
            return Err(mismatch);
        }
        let mut pruner = Pruner {
            footer: &footer,
            row_groups: &row_groups,
            projection: &projection,
            skipping,
            is_local: split.is_local,
            context,
        };
        let plans = pruner.prune(owned, &filter)?;
        let mut plan_memory = context.pool.reservation();
        let chunks = plans.iter().flat_map(|plan| &plan.chunks);
        plan_memory
            .grow_to(chunks.map(|chunk| size_of_val(chunk) + size_of_val(chunk.pages.as_slice())).sum())?;
        context.source.start_slowly(plans.first().map_or(0, |plan| plan.file_rows.end));
        context.source.plan(
            plans.iter().flat_map(|plan| spans(plan, &projection)).collect(),
            projection.leaves.len(),
        )?;
        Ok(Self {
            projection: Arc::new(projection),
            plans: plans.into(),
            current: None,
            _plan_memory: plan_memory,
        })
    }

    pub fn next(&mut self, limits: BatchLimits, context: &mut Context) -> Result<Option<Batch>> {
        loop {
            if let Some(reader) = &mut self.current
                && let Some(batch) = reader.next(context)?
            {
                context.pool.set_aside(0)?;
                return Ok(Some(batch));
            }
            self.current = None;
            let Some(plan) = self.plans.pop_front() else { return context.pool.set_aside(0).map(|()| None) };
            context.pool.set_aside(bytes_to_read(&plan, limits, context) as usize)?;
            self.current = Some(RowGroupReader::open(plan, &self.projection, limits, context)?);
        }
    }
}

/// A guess at the memory for reading a row group.
fn bytes_to_read(plan: &RowGroupPlan, limits: BatchLimits, context: &Context) -> u64 {
    let costs = context.source.costs(plan.chunks.len());
    let sum = |of: &dyn Fn(&Chunk) -> u64| plan.chunks.iter().map(of).fold(0, u64::saturating_add);
    let pieces = sum(&|chunk| costs.bytes_held(chunk.bytes.end - chunk.bytes.start));
    let batch = sum(&|chunk| chunk.uncompressed_size).min(limits.bytes as u64);
    sum(&Chunk::bytes_to_read).saturating_add(pieces + batch)
}

fn spans(plan: &RowGroupPlan, projection: &Projection) -> Vec<Span> {
    let mut is_late = vec![true; projection.leaves.len()];
    projection.leaves_of(&plan.early_columns).for_each(|leaf| is_late[leaf] = false);
    let mut spans = Vec::new();
    for ((chunk, reader), is_late) in plan.chunks.iter().zip(reader_ids(plan.index, projection)).zip(is_late)
    {
        spans.extend(chunk.spans(&plan.wanted, plan.rows()).into_iter().map(|(bytes, rows)| {
            let rows = plan.file_rows.start + rows.start..plan.file_rows.start + rows.end;
            let starts_with_dictionary = chunk.has_dictionary && bytes.start == chunk.bytes.start;
            Span { reader, bytes, rows, is_late, starts_with_dictionary }
        }));
    }
    spans
}
