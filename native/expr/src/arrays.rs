//! Arrow arrays by their storage, so that a date is an `i32` and a timestamp an `i64`.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray, BooleanArray, ListArray, MapArray, StructArray};
use arrow_buffer::{ArrowNativeType, Buffer, NullBuffer};
use arrow_schema::DataType;
use arrow_select::nullif::nullif;
use firesteel_columns::primitive;
use firesteel_plan::{Error, FailureKind, Result};

/// The storage of a fixed-width type.
pub trait Native: ArrowNativeType + bytemuck::Pod {}

impl<T: ArrowNativeType + bytemuck::Pod> Native for T {}

/// The error for a plan that breaks the contract.
pub fn malformed(what: impl std::fmt::Display) -> Error {
    FailureKind::Internal.because(format!("malformed expression in the plan: {what}"))
}

/// The values of a fixed-width array whose storage is as wide as `T`.
pub fn native<T: Native>(array: &dyn Array) -> Result<&[T]> {
    primitive::values(array)
        .filter(|_| array.data_type().primitive_width() == Some(size_of::<T>()))
        .map(Buffer::typed_data)
        .ok_or_else(|| malformed(format_args!("{} is no {}", array.data_type(), std::any::type_name::<T>())))
}

/// An array of `data_type`, whose storage must be as wide as `T`.
pub fn from_native<T: Native>(values: Vec<T>, data_type: &DataType) -> Result<ArrayRef> {
    if data_type.primitive_width() != Some(size_of::<T>()) {
        return Err(malformed(format_args!("{} is no {data_type}", std::any::type_name::<T>())));
    }
    primitive::array(data_type, Buffer::from_vec(values), None)
}

/// Fails unless an array column can hold this many elements.
pub fn check_offset(elements: usize) -> Result<i32> {
    let too_many = |_| FailureKind::OutOfMemory.because("an expression made over 2 billion elements at once");
    i32::try_from(elements).map_err(too_many)
}

/// The array with more NULLs.
pub fn with_nulls(array: ArrayRef, more: Option<&NullBuffer>) -> Result<ArrayRef> {
    let Some(more) = more.filter(|more| more.null_count() > 0) else { return Ok(array) };
    let nulls = || NullBuffer::union(array.nulls(), Some(more));
    if let Some(values) = primitive::values(&array) {
        return primitive::array(array.data_type(), values.clone(), nulls());
    }
    Ok(match array.data_type() {
        DataType::Null => array,
        DataType::Boolean => Arc::new(BooleanArray::new(array.as_boolean().values().clone(), nulls())),
        DataType::Binary => {
            let text = array.as_binary::<i32>();
            Arc::new(BinaryArray::try_new(text.offsets().clone(), text.values().clone(), nulls())?)
        }
        _ => nullif(&array, &BooleanArray::new(!more.inner(), None))?,
    })
}

/// The same storage as another type: a day count as a date, or a struct with other field names.
pub fn relabel(array: &ArrayRef, data_type: &DataType) -> Result<ArrayRef> {
    if array.data_type() == data_type {
        return Ok(Arc::clone(array));
    }
    let nulls = array.nulls().cloned();
    Ok(match (array.data_type(), data_type) {
        (DataType::Null, _) => arrow_array::new_null_array(data_type, array.len()),
        (DataType::Dictionary(..), _) => {
            let dictionary = array.as_any_dictionary();
            dictionary.with_values(relabel(dictionary.values(), data_type)?)
        }
        (DataType::List(_), DataType::List(element)) => {
            let list = array.as_list::<i32>();
            let values = relabel(list.values(), element.data_type())?;
            Arc::new(ListArray::try_new(Arc::clone(element), list.offsets().clone(), values, nulls)?)
        }
        (DataType::Map(..), DataType::Map(entry, _)) => {
            let map = array.as_map();
            let entries = relabel(&(Arc::new(map.entries().clone()) as ArrayRef), entry.data_type())?;
            let entries = entries.as_struct().clone();
            Arc::new(MapArray::try_new(Arc::clone(entry), map.offsets().clone(), entries, nulls, false)?)
        }
        (DataType::Struct(_), DataType::Struct(fields)) => {
            let columns = array.as_struct().columns().iter().zip(fields);
            let columns = columns.map(|(column, field)| relabel(column, field.data_type()));
            let columns = columns.collect::<Result<_>>()?;
            Arc::new(StructArray::try_new_with_length(fields.clone(), columns, nulls, array.len())?)
        }
        (from, to) => {
            match primitive::values(array).filter(|_| from.primitive_width() == to.primitive_width()) {
                Some(values) => primitive::array(to, values.clone(), nulls)?,
                None => return Err(malformed(format_args!("{from} is no {to}"))),
            }
        }
    })
}
