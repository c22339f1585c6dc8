//! Outputs each row once for each element of its array, or each entry of its map.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, Int32Array, UInt32Array};
use arrow_buffer::{NullBuffer, NullBufferBuilder, OffsetBuffer};
use arrow_select::nullif::nullif;
use firesteel_columns::references::{COPIED_BYTES, as_references, positions_of, take_by_reference};
use firesteel_columns::{Batch, array_bytes};
use firesteel_plan::{self as plan, Result};

use crate::context::Context;
use crate::operator::{BoxedOperator, LazyKeySet, Operator};
use crate::plan_columns::malformed;

pub struct Generate {
    input: BoxedOperator,
    plan: plan::Generate,
    needed: Vec<bool>,
    /// How many of the first output columns are those of the input.
    kept_columns: usize,
    current: Option<Collections>,
    context: Arc<Context>,
}

/// One input batch, and how far it has been output.
struct Collections {
    kept: Vec<ArrayRef>,
    /// The output columns that come from the elements.
    items: Vec<ArrayRef>,
    /// The items of each row.
    spans: Vec<Range<u32>>,
    rows_per_batch: usize,
    row: usize,
    position: usize,
}

impl Generate {
    pub fn new(
        plan: &plan::Generate,
        input: BoxedOperator,
        kept_columns: usize,
        needed: Vec<bool>,
        context: &Arc<Context>,
    ) -> Self {
        Self { input, plan: *plan, needed, kept_columns, current: None, context: Arc::clone(context) }
    }

    fn take_apart(&self, mut batch: Batch) -> Result<Collections> {
        let column = batch.columns.pop().ok_or_else(|| malformed("generator"))?;
        let references = as_references(&column);
        let collections = references.map_or(&column, |references| references.values());
        let (offsets, items) = offsets_and_items(collections, self.plan.is_inline)?;
        let (positions, nulls) = (references.map(positions_of), column.logical_nulls());
        let span = |row: usize| {
            if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                return 0..0;
            }
            let at = positions.as_ref().map_or(row, |positions| positions.value(row) as usize);
            offsets[at] as u32..offsets[at + 1] as u32
        };
        let item_count = items.first().map_or(0, |first| first.len());
        let needed_items = &self.needed[self.needed.len() - items.len()..];
        let items = Batch { columns: items, rows: item_count }.keep_only(needed_items);
        let kept = batch.keep_only(&self.needed);
        // Larger values of the input are not copied.
        let copied = kept.columns.iter().map(|column| (array_bytes(column) / kept.rows).min(COPIED_BYTES));
        let row_bytes = copied.sum::<usize>() + items.bytes() / item_count.max(1);
        Ok(Collections {
            spans: (0..kept.rows).map(span).collect(),
            rows_per_batch: self.context.rows_per_batch(row_bytes),
            kept: kept.columns,
            items: items.columns,
            row: 0,
            position: 0,
        })
    }
}

impl Operator for Generate {
    fn next(&mut self) -> Result<Option<Batch>> {
        loop {
            if let Some(batch) = self.current.as_mut().map_or(Ok(None), |current| current.next(&self.plan))? {
                self.context.host.check_cancelled()?;
                return Ok(Some(batch));
            }
            self.current = None;
            let Some(batch) = self.input.next()? else { return Ok(None) };
            self.current = Some(self.take_apart(batch)?);
        }
    }

    fn push_runtime_filter(&mut self, column: usize, key_set: LazyKeySet) {
        if column < self.kept_columns {
            self.input.push_runtime_filter(column, key_set);
        }
    }
}

impl Collections {
    fn next(&mut self, plan: &plan::Generate) -> Result<Option<Batch>> {
        let (mut parents, mut items, mut positions) = (Vec::new(), Vec::new(), Vec::new());
        let mut has_item = NullBufferBuilder::new(self.rows_per_batch);
        while let Some(span) = self.spans.get(self.row).filter(|_| parents.len() < self.rows_per_batch) {
            let count = (span.len() - self.position).min(self.rows_per_batch - parents.len());
            if span.is_empty() && plan.is_outer {
                items.push(0);
                has_item.append_null();
            } else {
                let first = span.start + self.position as u32;
                items.extend(first..first + count as u32);
                has_item.append_n_non_nulls(count);
            }
            parents.resize(items.len(), self.row as u32);
            if plan.has_position {
                positions.extend((self.position as i32..).take(items.len() - positions.len()));
            }
            self.position += count;
            if self.position == span.len() {
                (self.row, self.position) = (self.row + 1, 0);
            }
        }
        let (rows, nulls) = (parents.len(), has_item.finish());
        if rows == 0 {
            return Ok(None);
        }
        let parents = UInt32Array::from(parents);
        let mut columns =
            self.kept.iter().map(|it| take_by_reference(it, &parents)).collect::<Result<Vec<_>>>()?;
        if plan.has_position {
            columns.push(Arc::new(Int32Array::new(positions.into(), nulls.clone())));
        }
        columns.extend(self.pick_items(items, nulls)?);
        Ok(Some(Batch { columns, rows }))
    }

    fn pick_items(&self, items: Vec<u32>, nulls: Option<NullBuffer>) -> Result<Vec<ArrayRef>> {
        if nulls.is_none() && items.windows(2).all(|pair| pair[0] + 1 == pair[1]) {
            return Ok(self
                .items
                .iter()
                .map(|column| column.slice(items[0] as usize, items.len()))
                .collect());
        }
        let items = UInt32Array::new(items.into(), nulls);
        self.items.iter().map(|column| take_by_reference(column, &items)).collect()
    }
}

/// A map has its keys and values as items, and an `inline` array the fields of its structs.
fn offsets_and_items(collections: &ArrayRef, is_inline: bool) -> Result<(&OffsetBuffer<i32>, Vec<ArrayRef>)> {
    if let Some(maps) = collections.as_map_opt() {
        return Ok((maps.offsets(), maps.entries().columns().to_vec()));
    }
    let lists = collections.as_list_opt::<i32>().ok_or_else(|| malformed("generator"))?;
    let Some(structs) = lists.values().as_struct_opt().filter(|_| is_inline) else {
        return Ok((lists.offsets(), vec![Arc::clone(lists.values())]));
    };
    let is_null = structs.nulls().map(|nulls| BooleanArray::new(!nulls.inner(), None));
    let field = |field: &ArrayRef| match &is_null {
        Some(is_null) if !field.data_type().is_null() => Ok(nullif(field, is_null)?),
        _ => Ok(Arc::clone(field)),
    };
    Ok((lists.offsets(), structs.columns().iter().map(field).collect::<Result<_>>()?))
}
