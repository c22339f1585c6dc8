//! Large values that many rows share, such as a constant or the one row of a join's other side.
//!
//! Such a column is a dictionary, whose keys refer to the values where they already are. Strings may be
//! so encoded anywhere. A dictionary of arrays, maps or structs is a column of *references*. Operators that
//! only select rows pass it on, and some kernels read it in place. All others flatten it first, a few rows
//! at a time, because its flat size has no bound.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef, BinaryArray, DictionaryArray, Int32Array, UInt32Array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;
use arrow_select::take::take;
use firesteel_plan::Result;

use crate::{Batch, array_bytes, flat_bytes_bound, flatten};

/// A full batch has room for rows of up to this size.
pub const LARGE_BYTES: usize = Batch::TARGET_BYTES / Batch::TARGET_ROWS;
/// Values of up to this average size are copied, so that what follows has plain columns.
pub const COPIED_BYTES: usize = 64;

/// The array, if it is a dictionary of anything but strings.
pub fn as_references(array: &dyn Array) -> Option<&DictionaryArray<Int32Type>> {
    array.as_dictionary_opt().filter(|dictionary| *dictionary.values().data_type() != DataType::Binary)
}

/// Whether it is a dictionary of strings that are, on average, too large to copy for each row.
pub fn has_long_strings(array: &dyn Array) -> bool {
    let is_strings =
        array.as_any_dictionary_opt().is_some_and(|it| *it.values().data_type() == DataType::Binary);
    is_strings && flat_bytes_bound(array) > array.len() * LARGE_BYTES
}

/// The array without references. Strings keep their dictionary.
pub fn resolve(array: &ArrayRef) -> Result<ArrayRef> {
    if as_references(array).is_some() { flatten(array) } else { Ok(Arc::clone(array)) }
}

/// The `values` at `positions`, as a dictionary unless they are small. A NULL position gives NULL.
pub fn take_by_reference(values: &ArrayRef, positions: &UInt32Array) -> Result<ArrayRef> {
    if *values.data_type() != DataType::Binary && !values.data_type().is_nested()
        || values.as_any_dictionary_opt().is_some()
    {
        return Ok(take(values, positions, None)?);
    }
    let dictionary = refer_to(values, positions)?;
    let is_small = array_bytes(&dictionary) <= COPIED_BYTES * positions.len();
    if is_small { flatten(&dictionary) } else { Ok(dictionary) }
}

/// The `values` at `positions`, as a dictionary of them all. A NULL position gives NULL.
pub fn refer_to(values: &ArrayRef, positions: &UInt32Array) -> Result<ArrayRef> {
    // A dictionary's NULLs are those of its keys.
    let null_values = values.nulls().map(|nulls| {
        let at = positions.values();
        let is_valid = |row: usize| (at[row] as usize) < nulls.len() && nulls.is_valid(at[row] as usize);
        NullBuffer::new(BooleanBuffer::collect_bool(at.len(), is_valid))
    });
    let nulls = NullBuffer::union(positions.nulls(), null_values.as_ref());
    let entries = match values.as_binary_opt::<i32>() {
        Some(strings) if strings.nulls().is_some() => {
            Arc::new(BinaryArray::try_new(strings.offsets().clone(), strings.values().clone(), None)?)
        }
        _ => Arc::clone(values),
    };
    let keys = Int32Array::try_new(positions.values().inner().clone().into(), nulls)?;
    Ok(Arc::new(DictionaryArray::try_new(keys, entries)?))
}

/// The keys of a dictionary, as positions among its entries.
pub fn positions_of(dictionary: &DictionaryArray<Int32Type>) -> UInt32Array {
    let keys = dictionary.keys();
    UInt32Array::new(keys.values().inner().clone().into(), keys.nulls().cloned())
}
