//! Turns generated values into Arrow columns of TPC-H's types.

use std::fmt::{Display, Write};
use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::{ArrayRef, Date32Array, Decimal128Array, Int32Array, Int64Array};
use arrow_schema::DataType;
use tpchgen::dates::TPCHDate;
use tpchgen::decimal::TPCHDecimal;

pub fn key<'a>(values: impl Iterator<Item = &'a i64>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(values.copied()))
}

pub fn integer<'a>(values: impl Iterator<Item = &'a i32>) -> ArrayRef {
    Arc::new(Int32Array::from_iter_values(values.copied()))
}

pub fn date<'a>(values: impl Iterator<Item = &'a TPCHDate>) -> ArrayRef {
    Arc::new(Date32Array::from_iter_values(values.map(TPCHDate::to_unix_epoch)))
}

pub fn decimal<'a>(values: impl Iterator<Item = &'a TPCHDecimal>) -> ArrayRef {
    hundredths(values.map(|value| value.0))
}

/// A decimal column for which the generator gives whole numbers.
pub fn whole_decimal<'a>(values: impl Iterator<Item = &'a i64>) -> ArrayRef {
    hundredths(values.map(|value| value * 100))
}

pub fn text(values: impl Iterator<Item = impl Display>) -> ArrayRef {
    let mut builder = StringBuilder::new();
    for value in values {
        // Writing to memory cannot fail. The empty append ends the value written so far.
        let _ = write!(builder, "{value}");
        builder.append_value("");
    }
    Arc::new(builder.finish())
}

fn hundredths(values: impl Iterator<Item = i64>) -> ArrayRef {
    let array = Decimal128Array::from_iter_values(values.map(i128::from));
    Arc::new(array.with_data_type(DataType::Decimal128(15, 2)))
}
