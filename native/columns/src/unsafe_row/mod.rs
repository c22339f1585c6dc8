//! Spark's `UnsafeRow` format.
//!
//! ```text
//! row, struct = null bits, in words | 8 bytes for each field | variable part
//! array       = count:8 | null bits, in words | elements at their own width | variable part
//! map         = size of the keys:8 | array of keys | array of values
//! ```
//!
//! The slot of a value in the variable part holds its size, then its offset in the row or array.

mod order;
mod read;
mod write;

use arrow_schema::DataType;

pub use order::round_robin_sort_keys;
pub use read::{decode_cells, decode_rows};
pub use write::{append_variable_part, write_row};

/// The size of the null bits of this many fields or elements.
pub fn null_bits_size(count: usize) -> usize {
    count.div_ceil(64) * 8
}

/// The width of a value that is held in its slot.
pub fn inline_width(data_type: &DataType) -> Option<usize> {
    match data_type {
        DataType::Boolean => Some(1),
        other => other.primitive_width().filter(|&width| width <= 8),
    }
}
