//! What an expression gives for a batch.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal64Type, Decimal128Type, Int32Type};
use arrow_array::{Array, ArrayRef, Decimal64Array, Decimal128Array, UInt32Array, new_null_array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;
use arrow_select::take::take;
use firesteel_columns::array_bytes;
use firesteel_columns::references::{COPIED_BYTES, take_by_reference};
use firesteel_plan::Result;

use crate::arrays::{Native, malformed, native};
use crate::loops;

/// A column, or one value that stands for all rows.
///
/// A decimal of over 18 digits may be *narrow*: held as `Decimal64(18, scale)`, with any i64.
#[derive(Clone, Debug)]
pub struct Value {
    /// Of one row, for a scalar.
    pub array: ArrayRef,
    pub is_scalar: bool,
}

/// The values of a string argument.
#[derive(Clone, Copy)]
pub struct Strings<'a> {
    pub offsets: &'a [i32],
    pub bytes: &'a [u8],
    /// Each row's place in `offsets`, for long strings that have kept their dictionary.
    pub keys: Option<&'a [i32]>,
    row_mask: usize,
}

impl<'a> Strings<'a> {
    #[inline]
    pub fn get(&self, row: usize) -> &'a [u8] {
        // The key under a NULL is arbitrary.
        let at =
            self.keys.map_or(row & self.row_mask, |keys| (keys[row] as usize).min(self.offsets.len() - 2));
        &self.bytes[self.offsets[at] as usize..self.offsets[at + 1] as usize]
    }
}

/// The values of a fixed-width argument.
#[derive(Clone, Copy)]
pub struct Numbers<'a, T> {
    /// One, for a scalar.
    pub values: &'a [T],
    row_mask: usize,
}

impl<'a, T: Copy> Numbers<'a, T> {
    /// A single value stands for all rows.
    pub fn new(values: &'a [T]) -> Self {
        Self { values, row_mask: if values.len() == 1 { 0 } else { usize::MAX } }
    }

    #[inline]
    pub fn get(&self, row: usize) -> T {
        self.values[row & self.row_mask]
    }
}

/// The values of an argument that may be a scalar, or hold references.
#[derive(Clone, Copy)]
pub struct Entries<'a> {
    pub array: &'a ArrayRef,
    keys: Option<&'a [i32]>,
    row_mask: usize,
}

impl Entries<'_> {
    /// The position in `array` of a row that is not NULL.
    #[inline]
    pub fn index(&self, row: usize) -> usize {
        self.keys.map_or(row & self.row_mask, |keys| keys[row] as usize)
    }

    /// Whether several rows can have the same entry.
    pub fn are_shared(&self) -> bool {
        self.keys.is_some() || self.row_mask == 0
    }
}

/// The type in which a wide decimal is held while its values fit 64 bits.
pub fn narrow_type(data_type: &DataType) -> DataType {
    match *data_type {
        DataType::Decimal128(_, scale) => DataType::Decimal64(18, scale.min(18)),
        ref other => other.clone(),
    }
}

/// Arrow refuses a scale above the precision, so decimals of a larger scale are never narrow
/// outside a kernel.
pub fn can_be_narrow(data_type: &DataType) -> bool {
    matches!(*data_type, DataType::Decimal128(_, scale) if scale <= 18)
}

/// Values of one Spark type, all in one Arrow type: narrow if no column is wide.
pub fn in_one_width(values: &[&Value]) -> Vec<Value> {
    let has_narrow = values.iter().any(|value| matches!(value.array.data_type(), DataType::Decimal64(..)));
    let narrowed =
        |value: &&Value| if has_narrow && value.is_scalar { value.narrow() } else { Value::clone(value) };
    let values: Vec<_> = values.iter().map(narrowed).collect();
    let mut types = values.iter().map(|value| value.array.data_type());
    match types.find(|data_type| matches!(data_type, DataType::Decimal128(..))).cloned() {
        Some(wide) => values.into_iter().map(|value| value.widen(&wide)).collect(),
        None => values,
    }
}

impl Value {
    pub fn column(array: ArrayRef) -> Self {
        Self { array, is_scalar: false }
    }

    pub fn scalar(array: ArrayRef) -> Self {
        Self { array, is_scalar: true }
    }

    pub fn null(data_type: &DataType) -> Self {
        Self::scalar(new_null_array(data_type, 1))
    }

    /// The position of `row` in `array`.
    #[inline]
    pub fn index(&self, row: usize) -> usize {
        if self.is_scalar { 0 } else { row }
    }

    pub fn entries(&self) -> Entries<'_> {
        let row_mask = if self.is_scalar { 0 } else { usize::MAX };
        match self.array.as_dictionary_opt::<Int32Type>() {
            Some(column) => Entries { array: column.values(), keys: Some(column.keys().values()), row_mask },
            None => Entries { array: &self.array, keys: None, row_mask },
        }
    }

    pub fn numbers<T: Native>(&self) -> Result<Numbers<'_, T>> {
        native(&self.array).map(Numbers::new)
    }

    pub fn strings(&self) -> Result<Strings<'_>> {
        let Entries { array, keys, row_mask } = self.entries();
        let text = array.as_binary_opt::<i32>().ok_or_else(|| malformed("a string was expected"))?;
        Ok(Strings { offsets: text.value_offsets(), bytes: text.value_data(), keys, row_mask })
    }

    pub fn is_all_null(&self) -> bool {
        self.array.logical_null_count() == self.array.len()
    }

    /// `None` if no row is NULL.
    pub fn nulls(&self, rows: usize) -> Option<NullBuffer> {
        let nulls = self.array.logical_nulls().filter(|nulls| nulls.null_count() > 0)?;
        Some(if self.is_scalar { NullBuffer::new_null(rows) } else { nulls })
    }

    /// The rows that are not NULL.
    pub fn valid_rows(&self, rows: usize) -> BooleanBuffer {
        self.nulls(rows).map_or_else(|| BooleanBuffer::new_set(rows), NullBuffer::into_inner)
    }

    /// The rows of a boolean that are `wanted`, and so not NULL.
    pub fn rows_that_are(&self, wanted: bool, rows: usize) -> BooleanBuffer {
        let Some(flags) = self.array.as_boolean_opt() else { return BooleanBuffer::new_unset(rows) };
        if self.is_scalar {
            let is_wanted = flags.is_valid(0) && flags.value(0) == wanted;
            return if is_wanted { BooleanBuffer::new_set(rows) } else { BooleanBuffer::new_unset(rows) };
        }
        let equal = if wanted { flags.values().clone() } else { !flags.values() };
        match flags.nulls() {
            Some(nulls) => &equal & nulls.inner(),
            None => equal,
        }
    }

    /// An array of `rows` rows, which repeats a scalar.
    pub fn into_column(self, rows: usize) -> Result<ArrayRef> {
        if !self.is_scalar || rows == 1 {
            return Ok(self.array);
        }
        if self.is_all_null() {
            return Ok(new_null_array(self.array.data_type(), rows));
        }
        Ok(take(&self.array, &UInt32Array::from(vec![0; rows]), None)?)
    }

    /// The same, but a large scalar is not copied.
    pub fn into_column_by_reference(self, rows: usize) -> Result<ArrayRef> {
        if self.is_scalar && rows > 1 && array_bytes(&self.array) > COPIED_BYTES {
            return take_by_reference(&self.array, &UInt32Array::from(vec![0; rows]));
        }
        self.into_column(rows)
    }

    /// What [`Self::into_column_by_reference`] allocates, at most.
    pub fn bytes_as_column(&self, rows: usize) -> usize {
        if self.is_scalar { rows * array_bytes(&self.array).min(COPIED_BYTES) } else { 0 }
    }

    /// Undoes narrowing, for a value of `data_type`.
    pub fn widen(self, data_type: &DataType) -> Self {
        match (self.array.as_primitive_opt::<Decimal64Type>(), data_type) {
            (Some(narrow), DataType::Decimal128(..)) => {
                let wide = loops::map(narrow.values(), i128::from);
                let wide = Decimal128Array::new(wide.into(), narrow.nulls().cloned());
                Self { array: Arc::new(wide.with_data_type(data_type.clone())), ..self }
            }
            _ => self,
        }
    }

    /// Narrows a wide decimal if all its values fit. The result's Arrow scale means nothing unless
    /// the type [`can_be_narrow`].
    pub fn narrow(&self) -> Self {
        let Some(wide) = self.array.as_primitive_opt::<Decimal128Type>() else { return self.clone() };
        let narrowed =
            loops::try_map(wide.values(), |value| (value as i64, i128::from(value as i64) != value));
        if narrowed.flags_any_of(wide.nulls()) {
            return self.clone();
        }
        let narrow = Decimal64Array::new(narrowed.values.into(), wide.nulls().cloned());
        Self { array: Arc::new(narrow.with_data_type(narrow_type(wide.data_type()))), ..*self }
    }
}
