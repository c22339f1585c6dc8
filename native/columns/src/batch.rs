//! What flows between operators.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{
    Array, ArrayRef, BooleanArray, DictionaryArray, Int32Array, NullArray, UInt32Array, new_null_array,
};
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;
use arrow_select::filter::FilterBuilder;
use arrow_select::interleave::interleave;
use arrow_select::take::take;
use firesteel_plan::Result;

use crate::{RowSizes, array_bytes};

/// Some rows, column by column.
///
/// A column has its field's [`arrow_type`](firesteel_plan::Field::arrow_type), with these exceptions:
///
/// - A string column may be dictionary-encoded in any batch.
/// - So may an array, map or struct, where large values repeat: see [`crate::references`].
/// - A column that no later operator reads may be of the null type, in every batch.
///
/// The value under a NULL is arbitrary.
#[derive(Clone, Debug)]
pub struct Batch {
    /// Possibly none.
    pub columns: Vec<ArrayRef>,
    /// The length of each column.
    pub rows: usize,
}

/// The array without its dictionary encoding, if it has one.
pub fn flatten(array: &ArrayRef) -> Result<ArrayRef> {
    match array.as_dictionary_opt::<Int32Type>() {
        Some(dictionary) if dictionary.values().data_type().is_nested() => copy_entries(dictionary),
        Some(dictionary) => Ok(take(dictionary.values(), dictionary.keys(), None)?),
        None => Ok(Arc::clone(array)),
    }
}

/// Arrow's `take` makes room for entries of the average size, however small the chosen ones are.
fn copy_entries(dictionary: &DictionaryArray<Int32Type>) -> Result<ArrayRef> {
    let (keys, entries) = (dictionary.keys(), dictionary.values());
    if array_bytes(entries) / entries.len().max(1) * keys.len() <= 4 * Batch::TARGET_BYTES {
        return Ok(take(entries, keys, None)?);
    }
    let picks: Vec<_> = keys.iter().map(|key| key.map_or((1, 0), |key| (0, key as usize))).collect();
    Ok(interleave(&[entries, &new_null_array(entries.data_type(), 1)], &picks)?)
}

/// Whether the entries of two dictionaries are the same memory.
pub fn is_same_dictionary(one: &dyn Array, other: &dyn Array) -> bool {
    let (one, other) = (one.as_binary::<i32>(), other.as_binary::<i32>());
    one.offsets().ptr_eq(other.offsets()) && one.values().ptr_eq(other.values())
}

impl Batch {
    /// Operators make batches of at most about this many rows.
    pub const TARGET_ROWS: usize = 8192;
    /// Operators make batches of at most about this many bytes, unless one row is larger. Fewer
    /// if memory is short.
    pub const TARGET_BYTES: usize = 8 << 20;

    /// The sum of [`array_bytes`].
    pub fn bytes(&self) -> usize {
        self.columns.iter().map(|column| array_bytes(column)).sum()
    }

    /// `rows` rows from `start` on, without a copy.
    pub fn slice(&self, start: usize, rows: usize) -> Self {
        Self { columns: self.columns.iter().map(|column| column.slice(start, rows)).collect(), rows }
    }

    /// Slices that take about `max_bytes` each when flat, or have one row.
    pub fn pieces(self, max_bytes: usize) -> impl Iterator<Item = Self> {
        let (sizes, mut start) = (RowSizes::bounding(&self), 0);
        std::iter::from_fn(move || {
            let (rows, _) = sizes.first_that_fit(start..self.rows.min(start + Self::TARGET_ROWS), max_bytes);
            start += rows;
            (rows > 0).then(|| self.slice(start - rows, rows))
        })
    }

    /// The rows whose bit is set.
    pub fn filter(&self, mask: &BooleanBuffer) -> Result<Self> {
        let rows = mask.count_set_bits();
        if rows == self.rows {
            return Ok(self.clone());
        }
        let filter = FilterBuilder::new(&BooleanArray::new(mask.clone(), None));
        let filter = if self.columns.len() > 1 { filter.optimize() } else { filter }.build();
        self.map_columns(rows, |column| Ok(filter.filter(column)?))
    }

    /// The rows at `positions`. A NULL position gives a row of NULLs.
    pub fn take(&self, positions: &UInt32Array) -> Result<Self> {
        self.map_columns(positions.len(), |column| Ok(take(column, positions, None)?))
    }

    /// The same rows without dictionaries.
    pub fn flatten(&self) -> Result<Self> {
        self.map_columns(self.rows, flatten)
    }

    /// The rows of all `batches`, without dictionaries. Callers keep the total well under 2 GiB.
    pub fn concat(batches: &[Self]) -> Result<Self> {
        let rows = batches.iter().map(|batch| batch.rows).sum();
        let join = |column: usize| {
            let parts =
                batches.iter().map(|batch| flatten(&batch.columns[column])).collect::<Result<Vec<_>>>()?;
            Ok(arrow_select::concat::concat(&parts.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
        };
        let width = batches.first().map_or(0, |first| first.columns.len());
        Ok(Self { columns: (0..width).map(join).collect::<Result<_>>()?, rows })
    }

    /// Replaces the columns that are not `needed` with ones that cost nothing.
    pub fn keep_only(&self, needed: &[bool]) -> Self {
        let unread: ArrayRef = Arc::new(NullArray::new(self.rows));
        let keep = |(column, &is_needed)| Arc::clone(if is_needed { column } else { &unread });
        Self { columns: self.columns.iter().zip(needed).map(keep).collect(), rows: self.rows }
    }

    fn map_columns(&self, rows: usize, change: impl Fn(&ArrayRef) -> Result<ArrayRef>) -> Result<Self> {
        let change = |column: &ArrayRef| match column.data_type() {
            DataType::Null => Ok(Arc::new(NullArray::new(rows)) as ArrayRef),
            _ => change(column),
        };
        Ok(Self { columns: self.columns.iter().map(change).collect::<Result<_>>()?, rows })
    }
}

/// The one row of `value`, `count` times. A string is not copied.
pub fn repeat(value: &ArrayRef, count: usize) -> Result<ArrayRef> {
    let keys = Int32Array::from_value(0, count);
    if value.logical_null_count() > 0 || *value.data_type() != DataType::Binary {
        return Ok(take(value, &keys, None)?);
    }
    Ok(Arc::new(DictionaryArray::try_new(keys, Arc::clone(value))?))
}
