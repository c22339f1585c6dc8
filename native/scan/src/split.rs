//! Reads one split, from its footer to its last row group.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_schema::DataType;
use firesteel_plan::memory::Reservation;
use firesteel_plan::{Batch, Column, ReadOptions, Result, Split};

use crate::column::Projection;
use crate::context::Context;
use crate::file::Span;
use crate::file::footer::Footer;
use crate::filter::Filter;
use crate::prune::{Pruner, RowGroupPlan, row_groups_of};
use crate::row_group::{BatchLimits, RowGroupReader, reader_ids};

/// What is asked of every split.
pub struct Query {
    pub columns: Vec<Column>,
    pub filter: Filter,
    pub options: ReadOptions,
    pub limits: BatchLimits,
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
        let mut projection = Projection::new(&query.columns, &footer.schema, &query.options)?;
        let filter = query.filter.bind(&projection)?;
        let filtered_leaves = projection.leaves.iter().filter(|_| !filter.is_true());
        let filtered_columns: Vec<_> = filtered_leaves.map(|leaf| leaf.file_column).collect();
        let (metadata, _footer_memory) =
            footer.parse(&columns_with_useful_statistics(&projection, &filter), &filtered_columns)?;
        projection.set_calendar(metadata.file_metadata(), &query.options);

        let groups = row_groups_of(split, &metadata)?;
        if let Some(mismatch) = projection.type_mismatch.take().filter(|_| !groups.is_empty()) {
            return Err(mismatch);
        }
        let plans =
            Pruner { metadata: &metadata, projection: &projection, context }.prune(groups, &filter)?;
        let mut plan_memory = context.pool.reservation();
        let chunks = plans.iter().flat_map(|plan| &plan.chunks);
        plan_memory
            .grow_to(chunks.map(|chunk| size_of_val(chunk) + size_of_val(chunk.pages.as_slice())).sum())?;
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
                return Ok(Some(batch));
            }
            self.current = None;
            let Some(plan) = self.plans.pop_front() else { return Ok(None) };
            self.current = Some(RowGroupReader::open(plan, &self.projection, limits, context)?);
        }
    }
}

/// Those that are tested, and those whose conversion may turn out to be one that can fail.
fn columns_with_useful_statistics(projection: &Projection, filter: &Filter) -> Vec<usize> {
    let is_temporal = |target: &DataType| !filter.is_true() && target.is_temporal();
    let temporal = projection
        .leaves
        .iter()
        .filter(|leaf| leaf.conversion.as_ref().is_some_and(|it| is_temporal(&it.target)));
    let tested = filter.tests().into_iter().map(|test| &projection.leaves[test.leaf]);
    temporal.chain(tested).map(|leaf| leaf.file_column).collect()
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
