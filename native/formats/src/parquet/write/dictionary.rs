//! Decides which leaves get a dictionary.
//!
//! parquet-java drops a dictionary that does not shrink the first page. The crate keeps one until it is
//! full, which makes a column of unique values larger and slower.

use std::collections::HashSet;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;

/// Appends the primitive arrays in a stored `array`, in the schema's order.
pub fn collect_leaves(array: &ArrayRef, leaves: &mut Vec<ArrayRef>) {
    match array.data_type() {
        DataType::Struct(_) => array.as_struct().columns().iter().for_each(|it| collect_leaves(it, leaves)),
        DataType::List(_) => collect_leaves(array.as_list::<i32>().values(), leaves),
        _ => leaves.push(array.clone()),
    }
}

/// Whether a dictionary shrinks the first page of a leaf whose first values are `parts`.
pub fn pays<'a>(parts: impl Iterator<Item = &'a ArrayRef>, page_bytes: usize) -> bool {
    let parts: Vec<_> = parts.map(|part| (part, part.to_data())).collect();
    let values: usize = parts.iter().map(|(part, _)| part.len()).sum();
    let mut distinct =
        HashSet::with_capacity_and_hasher(values.min(1 << 15), foldhash::fast::RandomState::default());
    let (mut count, mut plain_bytes, mut dictionary_bytes) = (0, 0, 0);
    for (part, data) in &parts {
        for row in (0..part.len()).filter(|&row| data.is_valid(row)) {
            if plain_bytes >= page_bytes {
                break;
            }
            let (value, length_bytes) = match (part.as_binary_opt::<i32>(), part.data_type()) {
                (Some(strings), _) => (strings.value(row), 4),
                (_, DataType::FixedSizeBinary(_)) => (part.as_fixed_size_binary().value(row), 0),
                (_, other) => {
                    let Some(width) = other.primitive_width() else { return false };
                    (&data.buffers()[0][(data.offset() + row) * width..][..width], 0)
                }
            };
            (count, plain_bytes) = (count + 1, plain_bytes + value.len() + length_bytes);
            if distinct.insert(value) {
                dictionary_bytes += value.len() + length_bytes;
            }
        }
    }
    let key_bits = distinct.len().next_power_of_two().ilog2() as usize;
    // With no value so far, the dictionary's own limit decides.
    count == 0 || dictionary_bytes + (count * key_bits).div_ceil(8) < plain_bytes
}
