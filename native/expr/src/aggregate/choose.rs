//! min, max, first and last: each keeps one of its group's values.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray, BooleanArray};
use arrow_buffer::{ArrowNativeType, BooleanBuffer};
use arrow_schema::DataType;
use firesteel_columns::{SqlOrd, flatten, raw_values};
use firesteel_plan::{AggregateCall, AggregateKind, FailureKind, Result};

use super::{Accumulator, Groups, Signature, primitive_array, without_nulls, wrong_type};
use crate::registry::Aggregate;

pub const FUNCTIONS: &[Aggregate] = &[
    Aggregate::infallible(AggregateKind::Min, new),
    Aggregate::infallible(AggregateKind::Max, new),
    Aggregate::infallible(AggregateKind::First, new),
    Aggregate::infallible(AggregateKind::Last, new),
];

fn new(&Signature { call, value_type: data_type, .. }: &Signature) -> Result<Box<dyn Accumulator>> {
    fn boxed<T: Kept>(call: &AggregateCall, data_type: &DataType) -> Box<dyn Accumulator> {
        let (kind, data_type) = (call.kind(), data_type.clone());
        let ignores_nulls = call.ignores_nulls || matches!(kind, AggregateKind::Min | AggregateKind::Max);
        Box::new(Choice::<T> { kind, data_type, ignores_nulls, slots: Vec::new(), heap_bytes: 0 })
    }
    Ok(match (data_type, data_type.primitive_width()) {
        (DataType::Boolean, _) => boxed::<bool>(call, data_type),
        (DataType::Binary, _) => boxed::<Vec<u8>>(call, data_type),
        (DataType::Float32, _) => boxed::<Number<f32>>(call, data_type),
        (DataType::Float64, _) => boxed::<Number<f64>>(call, data_type),
        (_, Some(1)) => boxed::<Number<i8>>(call, data_type),
        (_, Some(2)) => boxed::<Number<i16>>(call, data_type),
        (_, Some(4)) => boxed::<Number<i32>>(call, data_type),
        (_, Some(8)) => boxed::<Number<i64>>(call, data_type),
        (_, Some(16)) => boxed::<Number<i128>>(call, data_type),
        _ => return Err(wrong_type(data_type)),
    })
}

/// A value as a group keeps it.
trait Kept: Clone + Default + Send + 'static {
    type Item<'a>: Copy;

    fn with_items(array: &ArrayRef, visit: impl FnOnce(&[Self::Item<'_>])) -> Result<()>;

    /// How `item` compares to this value, in Spark's order.
    fn compare(&self, item: Self::Item<'_>) -> Ordering;

    /// Returns how many more bytes it now holds on the heap.
    fn assign(&mut self, item: Self::Item<'_>) -> usize;

    fn to_array(slots: &[Slot<Self>], data_type: &DataType) -> Result<ArrayRef>;
}

#[derive(Clone, Default)]
struct Slot<T> {
    value: T,
    is_valid: bool,
    /// A value was chosen, though perhaps NULL.
    is_set: bool,
}

impl<T> Slot<T> {
    fn get(&self) -> Option<&T> {
        self.is_valid.then_some(&self.value)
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

#[derive(Clone, Default)]
struct Number<T>(T);

impl<T: ArrowNativeType + SqlOrd> Kept for Number<T> {
    type Item<'a> = T;

    fn with_items(array: &ArrayRef, visit: impl FnOnce(&[T])) -> Result<()> {
        if array.data_type().primitive_width() != Some(size_of::<T>()) {
            return Err(wrong_type(array.data_type()));
        }
        visit(&raw_values(array));
        Ok(())
    }

    #[inline]
    fn compare(&self, item: T) -> Ordering {
        item.sql_cmp(self.0)
    }

    fn assign(&mut self, item: T) -> usize {
        self.0 = item;
        0
    }

    fn to_array(slots: &[Slot<Self>], data_type: &DataType) -> Result<ArrayRef> {
        primitive_array(slots.iter().map(|slot| slot.get().map(|number| number.0)), data_type)
    }
}

impl Kept for bool {
    type Item<'a> = bool;

    fn with_items(array: &ArrayRef, visit: impl FnOnce(&[bool])) -> Result<()> {
        let flags = array.as_boolean_opt().ok_or_else(|| wrong_type(array.data_type()))?;
        visit(&flags.values().iter().collect::<Vec<_>>());
        Ok(())
    }

    fn compare(&self, item: bool) -> Ordering {
        item.cmp(self)
    }

    fn assign(&mut self, item: bool) -> usize {
        *self = item;
        0
    }

    fn to_array(slots: &[Slot<Self>], _: &DataType) -> Result<ArrayRef> {
        Ok(Arc::new(slots.iter().map(|slot| slot.get().copied()).collect::<BooleanArray>()))
    }
}

impl Kept for Vec<u8> {
    type Item<'a> = &'a [u8];

    fn with_items(array: &ArrayRef, visit: impl FnOnce(&[&[u8]])) -> Result<()> {
        let flat = flatten(array)?;
        let strings = flat.as_binary_opt::<i32>().ok_or_else(|| wrong_type(array.data_type()))?;
        visit(&(0..strings.len()).map(|row| strings.value(row)).collect::<Vec<_>>());
        Ok(())
    }

    fn compare(&self, item: &[u8]) -> Ordering {
        item.cmp(self)
    }

    fn assign(&mut self, item: &[u8]) -> usize {
        /// What the allocator adds to an allocation.
        const OVERHEAD: usize = 24;
        let before = self.capacity();
        item.clone_into(self);
        self.capacity() - before + if before == 0 { OVERHEAD } else { 0 }
    }

    fn to_array(slots: &[Slot<Self>], _: &DataType) -> Result<ArrayRef> {
        let bytes: usize = slots.iter().filter_map(Slot::get).map(Vec::len).sum();
        if bytes > i32::MAX as usize {
            let what =
                format!("there is no room for the {bytes} bytes of strings that neighbouring groups keep");
            return Err(FailureKind::OutOfMemory.because(what));
        }
        Ok(Arc::new(slots.iter().map(Slot::get).collect::<BinaryArray>()))
    }
}
