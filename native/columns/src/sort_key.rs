//! Sort keys as bytes that compare as Spark compares the values.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array, ArrayRef, BooleanArray, ListArray, StructArray};
use arrow_buffer::BooleanBuffer;
use arrow_row::{RowConverter, Rows, SortField};
use arrow_schema::{DataType, SortOptions};
use firesteel_plan::{FailureKind, Result, SortKey};

use crate::{flatten, normalize_f32, normalize_f64};

/// Encodes the values of some sort keys. Only rows from one encoder can be compared.
pub struct SortKeyEncoder {
    converter: RowConverter,
    keys: Vec<Key>,
}

struct Key {
    /// Inside a nested value Spark always holds NULL to be least, but Arrow follows the key's own
    /// rule. Where the two differ, a boolean before the value places the key's NULLs.
    has_null_marker: bool,
}

/// The Arrow type of the values of `key`.
pub fn key_type(key: &SortKey) -> Result<DataType> {
    let field = key.value.as_ref().and_then(|value| value.r#type.as_ref());
    field.ok_or_else(|| FailureKind::Internal.because("a sort key has no type"))?.arrow_type()
}

impl SortKeyEncoder {
    /// An encoder for these keys, the most significant first.
    pub fn new(keys: &[SortKey]) -> Result<Self> {
        let (mut fields, mut described) = (Vec::new(), Vec::new());
        for key in keys {
            let data_type = key_type(key)?;
            let mut options = SortOptions::new(key.is_descending, key.nulls_first);
            let has_null_marker = data_type.is_nested() && key.nulls_first == key.is_descending;
            if has_null_marker {
                fields.push(SortField::new_with_options(DataType::Boolean, options));
                options.nulls_first = !key.is_descending;
            }
            fields.push(SortField::new_with_options(data_type, options));
            described.push(Key { has_null_marker });
        }
        Ok(Self { converter: RowConverter::new(fields)?, keys: described })
    }

    /// Takes one column for each key.
    pub fn encode(&mut self, columns: &[ArrayRef]) -> Result<Rows> {
        let mut fields: Vec<ArrayRef> = Vec::with_capacity(columns.len());
        for (column, key) in columns.iter().zip(&self.keys) {
            if key.has_null_marker {
                let marker = BooleanArray::new(BooleanBuffer::new_set(column.len()), column.nulls().cloned());
                fields.push(Arc::new(marker));
            }
            fields.push(normalize_floats(&flatten(column)?)?);
        }
        Ok(self.converter.convert_columns(&fields)?)
    }
}

/// Makes all NaNs one value above infinity, and turns -0.0 into 0.0.
pub fn normalize_floats(array: &ArrayRef) -> Result<ArrayRef> {
    Ok(match array.data_type() {
        DataType::Float32 => {
            Arc::new(array.as_primitive::<Float32Type>().unary::<_, Float32Type>(normalize_f32))
        }
        DataType::Float64 => {
            Arc::new(array.as_primitive::<Float64Type>().unary::<_, Float64Type>(normalize_f64))
        }
        DataType::List(_) => {
            let (item, offsets, items, nulls) = array.as_list::<i32>().clone().into_parts();
            Arc::new(ListArray::try_new(item, offsets, normalize_floats(&items)?, nulls)?)
        }
        DataType::Struct(_) => {
            let (fields, columns, nulls) = array.as_struct().clone().into_parts();
            let columns = columns.iter().map(normalize_floats).collect::<Result<_>>()?;
            Arc::new(StructArray::try_new_with_length(fields, columns, nulls, array.len())?)
        }
        _ => Arc::clone(array),
    })
}
