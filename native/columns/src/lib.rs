//! Batches, and what operators share to hash, order, size and convert their rows.

mod array_sizes;
mod batch;
pub mod bits;
mod floats;
mod key_set;
mod literal;
pub mod murmur3;
mod plain_columns;
pub mod primitive;
pub mod references;
mod row_sizes;
pub mod sort_key;
#[cfg(test)]
mod test_data;
#[cfg(test)]
mod tests;
pub mod unsafe_row;
mod xorshift;

pub use array_sizes::{ARRAY_OVERHEAD, array_bytes, flat_bytes_bound, own_bytes, range_bytes};
pub use batch::{Batch, flatten, is_same_dictionary, repeat};
pub use floats::{NAN_RANK, SqlOrd, float_of_rank, float_rank, normalize_f32, normalize_f64};
pub use key_set::KeySet;
pub use literal::{decimal_from_be_bytes, literal_array};
pub use plain_columns::decode_plain_columns;
pub use primitive::{integer_values, non_null_integers, raw_values};
pub use row_sizes::RowSizes;
pub use sort_key::SortKeyEncoder;
pub use unsafe_row::decode_rows;
pub use xorshift::XorShift;
