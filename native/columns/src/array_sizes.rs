//! How much memory a column takes.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, DictionaryArray};
use arrow_schema::DataType;

/// What an array takes besides its values.
pub const ARRAY_OVERHEAD: usize = 256;
/// A dictionary of up to this size bounds its rows' sizes closely enough.
const TINY_DICTIONARY_BYTES: usize = 256;

/// About how large a flat copy of the array's rows would be. It may share larger buffers.
pub fn array_bytes(array: &dyn Array) -> usize {
    range_bytes(array, 0..array.len())
}

/// At least [`array_bytes`], and for most dictionaries without a look at each row.
pub fn flat_bytes_bound(array: &dyn Array) -> usize {
    match array.as_dictionary_opt::<Int32Type>().map(|dictionary| array_bytes(dictionary.values())) {
        Some(entries @ ..=TINY_DICTIONARY_BYTES) => array.len() * (entries + 4),
        _ => array_bytes(array),
    }
}

/// As [`array_bytes`], but without the entries of a dictionary, which belong to whatever made it.
pub fn own_bytes(array: &dyn Array) -> usize {
    if matches!(array.data_type(), DataType::Dictionary(..)) { 4 * array.len() } else { array_bytes(array) }
}

/// The [`array_bytes`] of some rows.
pub fn range_bytes(array: &dyn Array, rows: Range<usize>) -> usize {
    let spanned = |offsets: &[i32]| offsets[rows.start] as usize..offsets[rows.end] as usize;
    let values = match array.data_type() {
        DataType::Null => return 0,
        DataType::Binary => spanned(array.as_binary::<i32>().value_offsets()).len(),
        DataType::Dictionary(..) => entry_bytes(array.as_dictionary(), rows.clone()),
        DataType::List(_) => {
            let lists = array.as_list::<i32>();
            range_bytes(lists.values(), spanned(lists.value_offsets()))
        }
        DataType::Map(..) => range_bytes(array.as_map().entries(), spanned(array.as_map().value_offsets())),
        DataType::Struct(_) => {
            return array.as_struct().columns().iter().map(|field| range_bytes(field, rows.clone())).sum();
        }
        other => return rows.len() * other.primitive_width().unwrap_or(1),
    };
    values + 4 * rows.len()
}

/// The sizes of the entries that `rows` use, each as often as it is used.
fn entry_bytes(dictionary: &DictionaryArray<Int32Type>, rows: Range<usize>) -> usize {
    let (keys, entries) = (dictionary.keys(), dictionary.values());
    let Some(strings) = entries.as_binary_opt::<i32>() else {
        let used = rows.filter(|&row| keys.is_valid(row)).map(|row| keys.value(row) as usize);
        return used.map(|entry| range_bytes(entries, entry..entry + 1)).sum();
    };
    let (offsets, used) = (strings.value_offsets(), &keys.values()[rows.clone()]);
    let length = |&key: &i32| (offsets[key as usize + 1] - offsets[key as usize]) as usize;
    let lengths = |(start, end): (usize, usize)| used[start..end].iter().map(length).sum::<usize>();
    match keys.nulls() {
        None => lengths((0, used.len())),
        Some(nulls) => nulls.inner().slice(rows.start, rows.len()).set_slices().map(lengths).sum(),
    }
}
