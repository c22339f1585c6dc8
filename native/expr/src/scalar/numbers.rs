//! Arguments and results of any numeric width, so that one kernel serves them all.

use std::borrow::Cow;

use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use firesteel_plan::Result;

use crate::arrays::{from_native, native};
use crate::kernel::{Arguments, Output};
use crate::loops;
use crate::rows::Row;
use crate::value::{Value, can_be_narrow, narrow_type};

/// The values of a boolean, or of anything that is stored as an integer of at most 64 bits.
pub fn longs(value: &Value) -> Result<Cow<'_, [i64]>> {
    let array = &value.array;
    Ok(Cow::Owned(match array.data_type().primitive_width() {
        Some(1) => loops::map(native::<i8>(array)?, i64::from),
        Some(2) => loops::map(native::<i16>(array)?, i64::from),
        Some(4) => loops::map(native::<i32>(array)?, i64::from),
        _ => match array.as_boolean_opt() {
            Some(flags) => flags.values().iter().map(i64::from).collect(),
            None => return native(array).map(Cow::Borrowed),
        },
    }))
}

/// The values of a float or a double.
pub fn doubles(value: &Value) -> Result<Cow<'_, [f64]>> {
    match value.array.data_type() {
        DataType::Float32 => Ok(Cow::Owned(loops::map(native::<f32>(&value.array)?, f64::from))),
        _ => native(&value.array).map(Cow::Borrowed),
    }
}

/// The unscaled values of a boolean, an integer or a decimal.
pub enum Unscaled<'a> {
    Narrow(Cow<'a, [i64]>),
    Wide(&'a [i128]),
}

impl<'a> Unscaled<'a> {
    pub fn of(value: &'a Value) -> Result<Self> {
        match value.array.data_type() {
            DataType::Decimal128(..) => native(&value.array).map(Self::Wide),
            _ => longs(value).map(Self::Narrow),
        }
    }

    #[inline]
    pub fn get(&self, row: usize) -> i128 {
        match self {
            Self::Narrow(values) => values[row].into(),
            Self::Wide(values) => values[row],
        }
    }
}

/// Whether `value` is within the range of an integer type.
#[inline]
pub fn is_in_range(value: i128, data_type: &DataType) -> bool {
    let bits = 8 * data_type.primitive_width().unwrap_or(8).min(8);
    matches!(value >> (bits - 1), -1 | 0)
}

impl Arguments<'_> {
    /// An integer or decimal result. It keeps the low bits of each value.
    pub fn output_longs(&self, values: Vec<i64>) -> Result<Output> {
        match self.data_type.primitive_width() {
            Some(1) => self.output(loops::map(&values, |value| value as i8)),
            Some(2) => self.output(loops::map(&values, |value| value as i16)),
            Some(4) => self.output(loops::map(&values, |value| value as i32)),
            Some(8) => self.output(values),
            _ if can_be_narrow(self.data_type) => {
                Ok(from_native(values, &narrow_type(self.data_type))?.into())
            }
            _ => self.output(loops::map(&values, i128::from)),
        }
    }

    /// [`Self::each_row`] for an integer or decimal result. It keeps the low bits of each value.
    pub fn each_unscaled(&self, f: impl Fn(usize) -> Row<i128>) -> Result<Output> {
        // The rare widths call `f` through a pointer, so that it is not inlined once for each.
        let rarely: &dyn Fn(usize) -> Row<i128> = &f;
        match self.data_type.primitive_width() {
            Some(1) => self.each_row(|row| rarely(row).map(|value| value as i8)),
            Some(2) => self.each_row(|row| rarely(row).map(|value| value as i16)),
            Some(4) => self.each_row(|row| rarely(row).map(|value| value as i32)),
            Some(8) => self.each_row(|row| f(row).map(|value| value as i64)),
            _ => self.each_row(f),
        }
    }
}
