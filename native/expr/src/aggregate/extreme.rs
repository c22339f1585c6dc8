//! min_by and max_by, and min and max of nested values: each keeps the row that has the best key.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, UInt32Array};
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;
use arrow_select::take::take;
use firesteel_columns::SortKeyEncoder;
use firesteel_plan::{AggregateKind, Field, Result};

use super::kept::{self, Factory, Kept, Slot};
use super::{Accumulator, Groups, Signature, choose, sort_key, without_nulls};
use crate::registry::Aggregate;

pub const FUNCTIONS: &[Aggregate] =
    &[Aggregate::infallible(AggregateKind::MinBy, new), Aggregate::infallible(AggregateKind::MaxBy, new)];

/// The arguments are the columns of the buffer, and the last is the key.
pub fn new(&Signature { call, .. }: &Signature) -> Result<Box<dyn Accumulator>> {
    let key = &call.buffer[call.buffer.len() - 1];
    let column = |field: &Field| choose::last(&field.arrow_type()?, false);
    let (key_type, encoder) = match key.arrow_type()? {
        flat if kept::is_flat(&flat) => (flat, None),
        _ => (DataType::Binary, Some(SortKeyEncoder::new(&[sort_key(key, false, true)])?)),
    };
    let is_min = matches!(call.kind(), AggregateKind::Min | AggregateKind::MinBy);
    let best_rows = BestRows {
        better: if is_min { Ordering::Less } else { Ordering::Greater },
        later_row_wins_tie: matches!(call.kind(), AggregateKind::MinBy | AggregateKind::MaxBy),
        encoder,
        columns: call.buffer.iter().map(column).collect::<Result<_>>()?,
    };
    kept::for_type(&key_type, best_rows)
}

struct BestRows {
    better: Ordering,
    later_row_wins_tie: bool,
    /// Makes strings of nested keys.
    encoder: Option<SortKeyEncoder>,
    columns: Vec<Box<dyn Accumulator>>,
}

impl Factory for BestRows {
    fn keeping<T: Kept>(self) -> Box<dyn Accumulator> {
        Box::new(Extreme::<T> { best: self, leaders: Vec::new(), heap_bytes: 0 })
    }
}

struct Extreme<T> {
    best: BestRows,
    leaders: Vec<Leader<T>>,
    heap_bytes: usize,
}

#[derive(Clone, Default)]
struct Leader<T> {
    key: Slot<T>,
    /// Its place among the winners of the batch that it came from.
    place: u32,
}

impl<T: Kept> Accumulator for Extreme<T> {
    fn update(
        &mut self,
        groups: &Groups,
        arguments: &[ArrayRef],
        selected: Option<&BooleanBuffer>,
    ) -> Result<()> {
        let Self { best, leaders, heap_bytes } = self;
        let key = &arguments[arguments.len() - 1..];
        let selected = without_nulls(key, selected);
        let keys: ArrayRef = match &mut best.encoder {
            Some(encoder) => Arc::new(encoder.encode(key)?.try_into_binary()?),
            None => Arc::clone(&key[0]),
        };
        // Only each group's last winner is copied, since ascending keys make every row one.
        let (mut ids, mut rows) = (Vec::new(), Vec::new());
        T::with_items(&keys, |keys| {
            groups.fold_rows(leaders, selected.as_ref(), |Leader { key, place }, row| {
                let order = key.value.compare(keys[row]);
                if !key.is_valid || order == best.better || (order.is_eq() && best.later_row_wins_tie) {
                    *heap_bytes += key.value.assign(keys[row]);
                    key.is_valid = true;
                    if ids.get(*place as usize) == Some(&groups.ids[row]) {
                        rows[*place as usize] = row as u32;
                    } else {
                        *place = ids.len() as u32;
                        ids.push(groups.ids[row]);
                        rows.push(row as u32);
                    }
                }
            });
        })?;
        let (winners, rows) = (Groups::new(&ids, groups.count), UInt32Array::from(rows));
        for (column, values) in best.columns.iter_mut().zip(arguments) {
            column.update(&winners, &[take(values, &rows, None)?], None)?;
        }
        Ok(())
    }

    fn merge(&mut self, groups: &Groups, buffers: &[ArrayRef]) -> Result<()> {
        self.update(groups, buffers, None)
    }

    fn buffers(&self, groups: Range<usize>) -> Result<Vec<ArrayRef>> {
        self.best.columns.iter().map(|column| Ok(column.buffers(groups.clone())?.swap_remove(0))).collect()
    }

    fn group_bytes(&self, group: usize) -> Option<usize> {
        self.best.columns.iter().filter_map(|column| column.group_bytes(group)).reduce(|sum, more| sum + more)
    }

    fn bytes(&self) -> usize {
        let columns: usize = self.best.columns.iter().map(|column| column.bytes()).sum();
        size_of_val(self.leaders.as_slice()) + self.heap_bytes + columns
    }

    fn clear(&mut self) {
        (self.leaders, self.heap_bytes) = (Vec::new(), 0);
        self.best.columns.iter_mut().for_each(|column| column.clear());
    }
}
