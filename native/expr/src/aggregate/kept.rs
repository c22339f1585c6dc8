//! One value without children, as a group keeps it.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray, BooleanArray};
use arrow_buffer::ArrowNativeType;
use arrow_schema::DataType;
use firesteel_columns::{SqlOrd, flatten, raw_values};
use firesteel_plan::{FailureKind, Result};

use super::{Accumulator, primitive_array, wrong_type};

/// Makes an accumulator for whichever [`Kept`] it is given.
pub trait Factory {
    fn keeping<T: Kept>(self) -> Box<dyn Accumulator>;
}

/// The accumulator that keeps values of `data_type`, which [`is_flat`].
pub fn for_type(data_type: &DataType, factory: impl Factory) -> Result<Box<dyn Accumulator>> {
    Ok(match (data_type, data_type.primitive_width()) {
        (DataType::Boolean, _) => factory.keeping::<bool>(),
        (DataType::Binary, _) => factory.keeping::<Vec<u8>>(),
        (DataType::Float32, _) => factory.keeping::<Number<f32>>(),
        (DataType::Float64, _) => factory.keeping::<Number<f64>>(),
        (_, Some(1)) => factory.keeping::<Number<i8>>(),
        (_, Some(2)) => factory.keeping::<Number<i16>>(),
        (_, Some(4)) => factory.keeping::<Number<i32>>(),
        (_, Some(8)) => factory.keeping::<Number<i64>>(),
        (_, Some(16)) => factory.keeping::<Number<i128>>(),
        _ => return Err(wrong_type(data_type)),
    })
}

/// Other values have to be encoded as bytes.
pub fn is_flat(data_type: &DataType) -> bool {
    !data_type.is_nested() && !data_type.is_null()
}

/// A value as a group keeps it.
pub trait Kept: Clone + Default + Send + 'static {
    type Item<'a>: Copy;

    fn with_items(array: &ArrayRef, visit: impl FnOnce(&[Self::Item<'_>])) -> Result<()>;

    /// How `item` compares to this value, in Spark's order.
    fn compare(&self, item: Self::Item<'_>) -> Ordering;

    /// Returns how many more bytes it now holds on the heap.
    fn assign(&mut self, item: Self::Item<'_>) -> usize;

    /// Its size, if that varies.
    fn length(&self) -> Option<usize> {
        None
    }

    fn to_array(slots: &[Slot<Self>], data_type: &DataType) -> Result<ArrayRef>;
}

#[derive(Clone, Default)]
pub struct Slot<T> {
    pub value: T,
    pub is_valid: bool,
    /// A value was chosen, though perhaps NULL.
    pub is_set: bool,
}

impl<T> Slot<T> {
    fn get(&self) -> Option<&T> {
        self.is_valid.then_some(&self.value)
    }
}

#[derive(Clone, Default)]
pub struct Number<T>(T);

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
        let is_first_allocation = before == 0 && self.capacity() > 0;
        self.capacity() - before + if is_first_allocation { OVERHEAD } else { 0 }
    }

    fn length(&self) -> Option<usize> {
        Some(self.len())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_string_is_not_charged() {
        let mut kept = Vec::<u8>::new();
        assert_eq!(kept.assign(b""), 0);
        assert!(kept.assign(b"abc") > kept.capacity());
        assert_eq!(kept.assign(b"x"), 0);
    }
}
