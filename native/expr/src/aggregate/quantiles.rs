//! What exact and approximate percentiles share.

use std::sync::Arc;

use arrow_array::{ArrayRef, ListArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::DataType;
use firesteel_plan::{Literal, Result, literal};

use super::serialized;
use crate::arrays::{from_native, with_nulls};
use crate::kernel::{Arguments, Output, Signature};
use crate::rows::Row;
use crate::scalar::digits::{self, Rounding};

/// An integer in the order of `value`, in which -0.0 is less than 0.0, and NaN is one value and the greatest.
#[inline]
pub fn key_of_double(value: f64) -> i64 {
    let bits = if value.is_nan() { 0x7ff8 << 48 } else { value.to_bits() as i64 };
    bits ^ (bits >> 63 & i64::MAX)
}

#[inline]
pub fn double_of_key(key: i64) -> f64 {
    f64::from_bits((key ^ (key >> 63 & i64::MAX)) as u64)
}

/// The elements of an argument that is a constant array of doubles.
pub fn fractions(call: &Signature, position: usize) -> Result<Vec<f64>> {
    let Some(literal::Value::Items(list)) = call.literal(position) else { return Err(call.unsupported()) };
    let fraction = |item: &Literal| match item.value {
        Some(literal::Value::Real(fraction)) if (0.0..=1.0).contains(&fraction) => Ok(fraction),
        _ => Err(call.unsupported()),
    };
    list.items.iter().map(fraction).collect()
}

/// The percentiles of each buffer in the first argument, as one value or an array of `count`. `compute` sets
/// them as doubles, and gives `None` for a damaged buffer.
pub fn for_each_buffer(
    args: &Arguments,
    count: usize,
    mut compute: impl FnMut(&[u8], &mut [f64]) -> Option<Row<()>>,
) -> Result<Output> {
    args.room.after(args.rows * count * size_of::<i128>())?;
    let (buffers, mut doubles) = (args.values[0].strings()?, vec![0.0; args.rows * count]);
    let (mut is_valid, mut falls_back) = (vec![false; args.rows], vec![false; args.rows]);
    for (row, results) in doubles.chunks_mut(count.max(1)).enumerate() {
        match compute(buffers.get(row), results).ok_or_else(serialized::damaged)? {
            Row::Value(()) => is_valid[row] = true,
            Row::Null => {}
            Row::Fallback => falls_back[row] = true,
        }
    }
    let nulls = NullBuffer::from(is_valid);
    let array = match args.data_type {
        DataType::List(item) => {
            let items = from_doubles(&doubles, item.data_type(), |at| falls_back[at / count] = true)?;
            let offsets = OffsetBuffer::from_repeated_length(count, args.rows);
            Arc::new(ListArray::try_new(Arc::clone(item), offsets, items, Some(nulls))?)
        }
        single => with_nulls(from_doubles(&doubles, single, |row| falls_back[row] = true)?, Some(&nulls))?,
    };
    Ok(Output::from(array).with_fallback(falls_back.contains(&true).then(|| falls_back.into())))
}

/// Converts as Java does, and calls `give_up` with the positions that Spark has to convert.
fn from_doubles(doubles: &[f64], data_type: &DataType, mut give_up: impl FnMut(usize)) -> Result<ArrayRef> {
    let values = doubles.iter().copied();
    match (data_type, data_type.primitive_width()) {
        (&(DataType::Decimal64(precision, scale) | DataType::Decimal128(precision, scale)), width) => {
            let unscaled = values.enumerate().map(|(at, value)| {
                let unscaled = digits::from_double(value, scale.into(), Rounding::HalfUp);
                unscaled.filter(|&unscaled| digits::fits(unscaled, precision.into())).unwrap_or_else(|| {
                    give_up(at);
                    0
                })
            });
            match width {
                Some(8) => from_native(unscaled.map(|value| value as i64).collect(), data_type),
                _ => from_native(unscaled.collect(), data_type),
            }
        }
        (DataType::Float32, _) => from_native(values.map(|value| value as f32).collect(), data_type),
        (DataType::Float64, _) => from_native(values.collect(), data_type),
        (_, Some(1)) => from_native(values.map(|value| value as i8).collect(), data_type),
        (_, Some(2)) => from_native(values.map(|value| value as i16).collect(), data_type),
        (_, Some(4)) => from_native(values.map(|value| value as i32).collect(), data_type),
        _ => from_native(values.map(|value| value as i64).collect(), data_type),
    }
}
