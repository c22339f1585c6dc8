//! Which elements a lambda is applied to, and what its parameters are for them.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, Int32Array, UInt32Array, new_null_array};
use arrow_buffer::{NullBuffer, NullBufferBuilder};
use arrow_select::take::take;
use firesteel_columns::references::take_by_reference;
use firesteel_plan::Result;

use crate::kernel::Arguments;
use crate::scalar::collections::build::unless_null;
use crate::scalar::nested::Collections;
use crate::value::Value;

/// Consecutive elements of one row.
#[derive(Clone, Copy)]
pub struct Span {
    pub row: u32,
    /// The index of the first.
    pub start: u32,
    pub length: u32,
}

impl Span {
    pub fn row(&self) -> usize {
        self.row as usize
    }

    pub fn len(&self) -> usize {
        self.length as usize
    }

    pub fn indexes(&self) -> Range<u32> {
        self.start..self.start + self.length
    }

    /// At most its first `count` elements.
    pub fn first(self, count: usize) -> Self {
        Self { length: self.len().min(count) as u32, ..self }
    }

    /// What follows those.
    pub fn after(self, count: usize) -> Self {
        let skipped = self.first(count).length;
        Self { start: self.start + skipped, length: self.length - skipped, ..self }
    }
}

pub fn count_elements(spans: &[Span]) -> usize {
    spans.iter().map(Span::len).sum()
}

/// Each span, with the positions of its elements among those of all.
pub fn with_positions(spans: &[Span]) -> impl Iterator<Item = (Span, Range<usize>)> {
    spans.iter().scan(0, |end, &span| {
        *end += span.len();
        Some((span, *end - span.len()..*end))
    })
}

/// The rows that have a result: those that are wanted, and in which no array or map is NULL.
pub struct Rows {
    /// One for each such row, with all its elements.
    pub spans: Vec<Span>,
    pub nulls: Option<NullBuffer>,
}

impl Rows {
    /// For a call whose first `collections` arguments are arrays or maps.
    pub fn of(args: &Arguments, collections: usize, length: impl Fn(usize) -> usize) -> Self {
        let nulls = unless_null(args, &args.values[..collections]).wanted;
        let whole = |row: usize| Span { row: row as u32, start: 0, length: length(row) as u32 };
        let spans = match &nulls {
            Some(nulls) => nulls.valid_indices().map(whole).collect(),
            None => (0..args.rows).map(whole).collect(),
        };
        Self { spans, nulls }
    }
}

/// Where a column of a lambda's body comes from.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// The same value for all elements of a row.
    Row(&'a Value),
    /// An array's elements, or NULL past its end.
    Items(&'a Collections<'a>),
    /// One field of a map's entries.
    EntryField(&'a Collections<'a>, usize),
    /// Counts from 0 in each row.
    Index,
    /// A value for each element that the lambda is applied to, in turn.
    Listed(&'a ArrayRef),
}

impl Source<'_> {
    /// The values for the elements of `spans`, which are at `positions` among all that are evaluated.
    /// Large values that elements share are not copied.
    pub fn column(self, spans: &[Span], positions: Range<usize>) -> Result<ArrayRef> {
        match self {
            Self::Row(value) => {
                let mut rows = Vec::with_capacity(positions.len());
                for span in spans {
                    rows.resize(rows.len() + span.len(), value.index(span.row()) as u32);
                }
                take_by_reference(&value.array, &rows.into())
            }
            Self::Items(arrays) => items_of(arrays, &arrays.items, spans),
            Self::EntryField(maps, field) => items_of(maps, maps.items.as_struct().column(field), spans),
            Self::Index => {
                let mut indexes = Vec::with_capacity(positions.len());
                spans.iter().for_each(|span| indexes.extend(span.indexes().map(|index| index as i32)));
                Ok(Arc::new(Int32Array::from(indexes)))
            }
            Self::Listed(values) => Ok(values.slice(positions.start, positions.len())),
        }
    }
}

fn items_of(collections: &Collections, items: &ArrayRef, spans: &[Span]) -> Result<ArrayRef> {
    if let Some(range) = one_range(collections, spans) {
        return Ok(items.slice(range.start, range.len()));
    }
    let count = count_elements(spans);
    let (mut positions, mut nulls) = (Vec::with_capacity(count), NullBufferBuilder::new(count));
    for span in spans {
        let present = present_items(collections, span);
        nulls.append_n_non_nulls(present.len());
        positions.extend(present.start as u32..present.end as u32);
        if present.len() < span.len() {
            nulls.append_n_nulls(span.len() - present.len());
            positions.resize(positions.len() + span.len() - present.len(), 0);
        }
    }
    pick(items, &UInt32Array::new(positions.into(), nulls.finish()), collections.entries.are_shared())
}

/// The items that `span` covers, which are fewer if the row's array ends first.
fn present_items(collections: &Collections, span: &Span) -> Range<usize> {
    let all = collections.span(span.row());
    let start = all.end.min(all.start + span.start as usize);
    start..all.end.min(start + span.len())
}

/// The items of all `spans`, if they follow each other and none is missing.
fn one_range(collections: &Collections, spans: &[Span]) -> Option<Range<usize>> {
    let start = present_items(collections, spans.first()?).start;
    let end = spans.iter().try_fold(start, |end, span| {
        let present = present_items(collections, span);
        (present.start == end && present.len() == span.len()).then_some(present.end)
    })?;
    Some(start..end)
}

/// The `items` at `positions`, by reference if those may repeat. A NULL position gives NULL.
pub fn pick(items: &ArrayRef, positions: &UInt32Array, may_repeat: bool) -> Result<ArrayRef> {
    if positions.null_count() == positions.len() {
        return Ok(new_null_array(items.data_type(), positions.len()));
    }
    if may_repeat { take_by_reference(items, positions) } else { Ok(take(items, positions, None)?) }
}
