//! min, max, first and last: each keeps one of its group's values.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, new_null_array};
use arrow_buffer::BooleanBuffer;
use arrow_row::{OwnedRow, RowConverter, SortField};
use arrow_schema::DataType;
use firesteel_plan::{AggregateKind, Result};

use super::kept::{self, Factory, Kept, Slot};
use super::{Accumulator, Groups, Signature, extreme, without_nulls};
use crate::arrays::with_nulls;
use crate::registry::Aggregate;

pub const FUNCTIONS: &[Aggregate] = &[
    Aggregate::infallible(AggregateKind::Min, min_or_max),
    Aggregate::infallible(AggregateKind::Max, min_or_max),
    Aggregate::infallible(AggregateKind::First, first_or_last),
    Aggregate::infallible(AggregateKind::Last, first_or_last),
];

fn min_or_max(signature: &Signature) -> Result<Box<dyn Accumulator>> {
    if kept::is_flat(signature.value_type) {
        new(signature.call.kind(), signature.value_type, true)
    } else {
        extreme::new(signature)
    }
}

fn first_or_last(&Signature { call, value_type, .. }: &Signature) -> Result<Box<dyn Accumulator>> {
    new(call.kind(), value_type, call.ignores_nulls)
}

/// An accumulator that holds the latest value that each group was given.
pub fn last(data_type: &DataType, ignores_nulls: bool) -> Result<Box<dyn Accumulator>> {
    new(AggregateKind::Last, data_type, ignores_nulls)
}

fn new(kind: AggregateKind, data_type: &DataType, ignores_nulls: bool) -> Result<Box<dyn Accumulator>> {
    if kept::is_flat(data_type) {
        return kept::for_type(data_type, Settings { kind, data_type: data_type.clone(), ignores_nulls });
    }
    let converter = RowConverter::new(vec![SortField::new(data_type.clone())])?;
    let null = converter.convert_columns(&[new_null_array(data_type, 1)])?.row(0).owned();
    Ok(Box::new(Encoded { strings: new(kind, &DataType::Binary, ignores_nulls)?, converter, null }))
}

struct Settings {
    kind: AggregateKind,
    data_type: DataType,
    ignores_nulls: bool,
}

impl Factory for Settings {
    fn keeping<T: Kept>(self) -> Box<dyn Accumulator> {
        let Self { kind, data_type, ignores_nulls } = self;
        Box::new(Choice::<T> { kind, data_type, ignores_nulls, slots: Vec::new(), heap_bytes: 0 })
    }
}

struct Choice<T> {
    kind: AggregateKind,
    data_type: DataType,
    ignores_nulls: bool,
    slots: Vec<Slot<T>>,
    heap_bytes: usize,
}

impl<T: Kept> Accumulator for Choice<T> {
    fn update(
        &mut self,
        groups: &Groups,
        arguments: &[ArrayRef],
        selected: Option<&BooleanBuffer>,
    ) -> Result<()> {
        let (Self { kind, slots, heap_bytes, ignores_nulls, .. }, values) = (self, &arguments[0]);
        let selected =
            if *ignores_nulls { without_nulls(&arguments[..1], selected) } else { selected.cloned() };
        let better = if *kind == AggregateKind::Min { Ordering::Less } else { Ordering::Greater };
        let nulls = values.logical_nulls();
        T::with_items(values, |items| match kind {
            AggregateKind::Min | AggregateKind::Max => {
                groups.fold(slots, items, selected.as_ref(), |slot, item| {
                    if !slot.is_valid || slot.value.compare(item) == better {
                        *heap_bytes += slot.value.assign(item);
                        slot.is_valid = true;
                    }
                })
            }
            _ => groups.fold_rows(slots, selected.as_ref(), |slot, row| {
                if !slot.is_set || *kind == AggregateKind::Last {
                    *heap_bytes += slot.value.assign(items[row]);
                    (slot.is_valid, slot.is_set) =
                        (nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)), true);
                }
            }),
        })
    }

    fn merge(&mut self, groups: &Groups, buffers: &[ArrayRef]) -> Result<()> {
        self.update(groups, buffers, buffers.get(1).map(|is_set| is_set.as_boolean().values()))
    }

    fn buffers(&self, groups: Range<usize>) -> Result<Vec<ArrayRef>> {
        let slots = &self.slots[groups];
        let mut buffers = vec![T::to_array(slots, &self.data_type)?];
        if matches!(self.kind, AggregateKind::First | AggregateKind::Last) {
            buffers.push(Arc::new(BooleanArray::new(slots.iter().map(|slot| slot.is_set).collect(), None)));
        }
        Ok(buffers)
    }

    fn group_bytes(&self, group: usize) -> Option<usize> {
        self.slots[group].value.length()
    }

    fn bytes(&self) -> usize {
        size_of_val(self.slots.as_slice()) + self.heap_bytes
    }

    fn clear(&mut self) {
        (self.slots, self.heap_bytes) = (Vec::new(), 0);
    }

    fn can_run(&self) -> bool {
        true
    }
}

/// The first or last nested value, kept as a string in Arrow's row format.
struct Encoded {
    strings: Box<dyn Accumulator>,
    converter: RowConverter,
    null: OwnedRow,
}

impl Accumulator for Encoded {
    fn update(
        &mut self,
        groups: &Groups,
        arguments: &[ArrayRef],
        selected: Option<&BooleanBuffer>,
    ) -> Result<()> {
        let strings = self.converter.convert_columns(&arguments[..1])?.try_into_binary()?;
        let strings = with_nulls(Arc::new(strings), arguments[0].logical_nulls().as_ref())?;
        self.strings.update(groups, &[strings], selected)
    }

    fn merge(&mut self, groups: &Groups, buffers: &[ArrayRef]) -> Result<()> {
        self.update(groups, buffers, Some(buffers[1].as_boolean().values()))
    }

    fn buffers(&self, groups: Range<usize>) -> Result<Vec<ArrayRef>> {
        let (mut buffers, parser) = (self.strings.buffers(groups)?, self.converter.parser());
        let strings = buffers[0].as_binary::<i32>().iter();
        let rows = strings.map(|bytes| bytes.map_or(self.null.row(), |bytes| parser.parse(bytes)));
        buffers[0] = self.converter.convert_rows(rows)?.swap_remove(0);
        Ok(buffers)
    }

    fn group_bytes(&self, group: usize) -> Option<usize> {
        self.strings.group_bytes(group)
    }

    fn bytes(&self) -> usize {
        self.strings.bytes()
    }

    fn clear(&mut self) {
        self.strings.clear();
    }

    fn can_run(&self) -> bool {
        true
    }
}
