//! How large each row is.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;

use crate::Batch;
use crate::array_sizes::range_bytes;
use crate::references::{LARGE_BYTES, as_references};
use crate::unsafe_row::{inline_width, null_bits_size};

/// Sizes as `UnsafeRow`s, which is what the thresholds of adaptive execution are meant for. They are
/// a little above those of flat columns.
pub struct RowSizes {
    fixed: usize,
    /// Empty if all rows count as equally large.
    variable: Vec<usize>,
}

impl RowSizes {
    /// The exact sizes.
    pub fn new(columns: &[ArrayRef], rows: usize) -> Self {
        let mut variable = Vec::new();
        for column in columns.iter().filter(|column| is_variable(column.data_type())) {
            variable.resize(rows, 0);
            add_variable_sizes(column, &mut variable);
        }
        Self { fixed: fixed_size(columns.len()), variable }
    }

    /// For keeping batches small. Unless some row is large, all count as the largest, which takes no memory.
    pub fn bounding(batch: &Batch) -> Self {
        let exact = Self::new(&batch.columns, batch.rows);
        match exact.variable.iter().max() {
            Some(&largest) if largest <= LARGE_BYTES => {
                Self { fixed: exact.fixed + largest, variable: Vec::new() }
            }
            _ => exact,
        }
    }

    /// Whether [`Self::bounding`] would count some row of `column` as large.
    pub fn has_large_value(column: &ArrayRef) -> bool {
        Self::new(std::slice::from_ref(column), column.len()).variable.iter().any(|&size| size > LARGE_BYTES)
    }

    /// What every row takes at least.
    pub fn fixed(&self) -> usize {
        self.fixed
    }

    /// Whether some rows take more than that.
    pub fn vary(&self) -> bool {
        !self.variable.is_empty()
    }

    /// The size of one row.
    #[inline]
    pub fn of(&self, row: usize) -> usize {
        self.fixed + self.variable.get(row).unwrap_or(&0)
    }

    /// How many of the first of `rows` fit `max_bytes`, but at least one, and their size.
    pub fn first_that_fit(&self, rows: Range<usize>, max_bytes: usize) -> (usize, usize) {
        if !self.vary() {
            let count = rows.len().min((max_bytes / self.fixed.max(1)).max(1));
            return (count, count * self.fixed);
        }
        let (mut count, mut total) = (0, 0);
        for size in rows.map(|row| self.of(row)) {
            if count > 0 && total + size > max_bytes {
                break;
            }
            (count, total) = (count + 1, total + size);
        }
        (count, total)
    }
}

/// The size of a row of this many fields, without its variable part.
fn fixed_size(fields: usize) -> usize {
    null_bits_size(fields) + 8 * fields
}

/// Whether values of the type can add to a row's variable part.
fn is_variable(data_type: &DataType) -> bool {
    !data_type.is_null() && inline_width(data_type).is_none()
}

/// Adds what each value takes in the variable part. What lies under a NULL counts too, because
/// blocks carry it.
fn add_variable_sizes(array: &dyn Array, sizes: &mut [usize]) {
    let padded = |ends: &[i32]| ((ends[1] - ends[0]) as usize).next_multiple_of(8);
    if let Some(references) = as_references(array) {
        for (size, key) in sizes.iter_mut().zip(references.keys()) {
            *size += key.map_or(0, |key| range_bytes(references.values(), key as usize..key as usize + 1));
        }
        return;
    }
    match array.data_type() {
        DataType::Decimal128(..) => sizes.iter_mut().for_each(|size| *size += 16),
        DataType::Binary => {
            let offsets = array.as_binary::<i32>().value_offsets();
            sizes.iter_mut().zip(offsets.windows(2)).for_each(|(size, ends)| *size += padded(ends));
        }
        DataType::Dictionary(..) => {
            let dictionary = array.as_dictionary::<Int32Type>();
            let offsets = dictionary.values().as_binary::<i32>().value_offsets();
            for (size, key) in sizes.iter_mut().zip(dictionary.keys()) {
                *size += key.map_or(0, |key| padded(&offsets[key as usize..]));
            }
        }
        DataType::Struct(of) => {
            add_where_valid(array, sizes, |_| fixed_size(of.len()));
            array.as_struct().columns().iter().for_each(|field| add_variable_sizes(field, sizes));
        }
        DataType::List(_) => {
            let lists = array.as_list::<i32>();
            add_array_sizes(array, lists.value_offsets(), lists.values(), sizes);
        }
        DataType::Map(..) => {
            let maps = array.as_map();
            add_where_valid(array, sizes, |_| 8);
            add_array_sizes(array, maps.value_offsets(), maps.keys(), sizes);
            add_array_sizes(array, maps.value_offsets(), maps.values(), sizes);
        }
        _ => {}
    }
}

fn add_where_valid(array: &dyn Array, sizes: &mut [usize], size_of_row: impl Fn(usize) -> usize) {
    for (row, size) in sizes.iter_mut().enumerate().filter(|&(row, _)| array.is_valid(row)) {
        *size += size_of_row(row);
    }
}

fn add_array_sizes(arrays: &dyn Array, offsets: &[i32], items: &dyn Array, sizes: &mut [usize]) {
    let stride = inline_width(items.data_type()).unwrap_or(8);
    add_where_valid(arrays, sizes, |row| {
        let count = (offsets[row + 1] - offsets[row]) as usize;
        8 + null_bits_size(count) + (count * stride).next_multiple_of(8)
    });
    if is_variable(items.data_type()) {
        // A slice of arrays still has all the items.
        let first = offsets[0] as usize;
        let mut item_sizes = vec![0; offsets[offsets.len() - 1] as usize - first];
        add_variable_sizes(&items.slice(first, item_sizes.len()), &mut item_sizes);
        for (size, ends) in sizes.iter_mut().zip(offsets.windows(2)) {
            *size += item_sizes[ends[0] as usize - first..ends[1] as usize - first].iter().sum::<usize>();
        }
    }
}
