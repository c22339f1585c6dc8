//! Applies a [`Conversion`] to an array. Null slots hold zero or no bytes, which every step accepts.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef, BinaryArray};
use arrow_buffer::{ArrowNativeType, Buffer, ScalarBuffer};
use arrow_schema::DataType;
use firesteel_columns::{decimal_from_be_bytes, primitive};
use firesteel_plan::{FailureKind, Result};
use firesteel_runtime::host::Calendar;

use super::{Conversion, Step, exact};
use crate::parquet::read::context::corrupt;

const MICROS_PER_DAY: i64 = 86_400_000_000;
const JULIAN_DAY_OF_EPOCH: i32 = 2_440_588;

impl Conversion {
    /// Converts booleans, bytes, or 32 or 64-bit integers that may be the bits of floats.
    pub fn apply(&self, stored: &ArrayRef, calendar: &dyn Calendar) -> Result<ArrayRef> {
        if let Step::Exact(kind) = self.step {
            let values = exact::convert(stored, kind, &self.target)?;
            return primitive::array(&self.target, values, stored.nulls().cloned());
        }
        let values = match stored.data_type() {
            DataType::Int32 => self.convert_ints(stored.as_primitive::<Int32Type>().values(), calendar)?,
            DataType::Int64 => self.convert_longs(stored.as_primitive::<Int64Type>().values(), calendar)?,
            _ if self.step == Step::Same => return Ok(Arc::clone(stored)),
            _ => self.convert_bytes(stored.as_binary(), calendar)?,
        };
        primitive::array(&self.target, values, stored.nulls().cloned())
    }

    fn convert_ints(&self, ints: &ScalarBuffer<i32>, calendar: &dyn Calendar) -> Result<Buffer> {
        let rebased = self.rebase.as_ref().map_or(Ok(None), |rebase| rebase.days(ints, calendar))?;
        let ints = rebased.map_or_else(|| ints.clone(), ScalarBuffer::from);
        Ok(match self.step {
            Step::Narrow if self.target == DataType::Int8 => map(&ints, |value| value as i8),
            Step::Narrow => map(&ints, |value| value as i16),
            Step::IntToLong { is_unsigned: true } => map(&ints, |value| i64::from(value as u32)),
            Step::IntToLong { .. } => map(&ints, i64::from),
            Step::IntToDouble => map(&ints, f64::from),
            Step::FloatToDouble => map(&ints, |bits| f64::from(f32::from_bits(bits as u32))),
            Step::ToDecimal { is_unsigned: true, factor } => {
                self.decimals(ints.iter().map(|&value| Some((value as u32).into())), factor)?
            }
            Step::ToDecimal { factor: 1, .. } if self.is_decimal64() => map(&ints, i64::from),
            Step::ToDecimal { factor, .. } => {
                self.decimals(ints.iter().map(|&value| Some(value.into())), factor)?
            }
            Step::DaysToMicros => multiply(&ints, MICROS_PER_DAY)?.into_inner(),
            _ => ints.into_inner(),
        })
    }

    fn convert_longs(&self, longs: &ScalarBuffer<i64>, calendar: &dyn Calendar) -> Result<Buffer> {
        match self.step {
            Step::ToDecimal { factor: 1, .. } if self.is_decimal64() => Ok(longs.inner().clone()),
            Step::ToDecimal { is_unsigned: true, factor } => {
                self.decimals(longs.iter().map(|&value| Some((value as u64).into())), factor)
            }
            Step::ToDecimal { factor, .. } => {
                self.decimals(longs.iter().map(|&value| Some(value.into())), factor)
            }
            Step::ToFinerUnit => self.rebase_micros(multiply(longs, 1000)?, calendar),
            Step::ToCoarserUnit { divisor, truncates } => self.divide(longs, divisor, truncates),
            _ => self.rebase_micros(longs.clone(), calendar),
        }
    }

    /// No writer of these units uses the Julian calendar.
    fn divide(&self, times: &[i64], divisor: i64, truncates: bool) -> Result<Buffer> {
        let inexact = |cause: &str| Err(FailureKind::InexactValue.because(cause));
        if self.target != DataType::Date32 {
            if !truncates && times.iter().any(|time| time % divisor != 0) {
                return inexact(
                    "it holds a timestamp with nanoseconds, and Spark has only microseconds. The option truncateNanos drops them",
                );
            }
            return Ok(map(times, |time| time.div_euclid(divisor)));
        }
        if times.iter().any(|time| time % divisor != 0 || i32::try_from(time / divisor).is_err()) {
            return inexact("it holds a time of day, which DATE cannot hold");
        }
        Ok(map(times, |time| (time / divisor) as i32))
    }

    fn convert_bytes(&self, strings: &BinaryArray, calendar: &dyn Calendar) -> Result<Buffer> {
        let values = (0..strings.len()).map(|row| strings.value(row));
        match self.step {
            Step::ToDecimal { factor, .. } => self.decimals(values.map(short_or_long_decimal), factor),
            _ => self.rebase_micros(values.map(int96_micros).collect(), calendar),
        }
    }

    fn rebase_micros(&self, micros: ScalarBuffer<i64>, calendar: &dyn Calendar) -> Result<Buffer> {
        let rebased = self.rebase.as_ref().map_or(Ok(None), |rebase| rebase.micros(&micros, calendar))?;
        Ok(rebased.map_or_else(|| micros.into_inner(), Buffer::from_vec))
    }

    fn is_decimal64(&self) -> bool {
        matches!(self.target, DataType::Decimal64(..))
    }

    fn decimals(&self, unscaled: impl Iterator<Item = Option<i128>>, factor: i128) -> Result<Buffer> {
        fn collect<T: ArrowNativeType + TryFrom<i128>>(
            values: impl Iterator<Item = Option<i128>>,
        ) -> Result<Buffer> {
            let mut all_fit = true;
            let narrow = |value: Option<i128>| {
                let narrowed = value.and_then(|value| T::try_from(value).ok());
                all_fit &= narrowed.is_some();
                narrowed.unwrap_or_default()
            };
            let buffer = Buffer::from_vec(values.map(narrow).collect());
            if all_fit { Ok(buffer) } else { Err(corrupt("a decimal has more digits than its type allows")) }
        }
        let scaled = unscaled.map(|value| if factor == 1 { value } else { value?.checked_mul(factor) });
        if self.is_decimal64() { collect::<i64>(scaled) } else { collect::<i128>(scaled) }
    }
}

fn map<T: Copy, U: ArrowNativeType>(values: &[T], convert: impl Fn(T) -> U) -> Buffer {
    Buffer::from_vec(values.iter().map(|&value| convert(value)).collect())
}

fn multiply<T: Copy + Into<i64>>(values: &[T], factor: i64) -> Result<ScalarBuffer<i64>> {
    match values.iter().map(|&value| value.into()).find(|value| value.checked_mul(factor).is_none()) {
        Some(value) => Err(FailureKind::LongOverflow
            .because(format!("long overflow: {value} is out of range for the requested type"))),
        None => Ok(values.iter().map(|&value| value.into() * factor).collect()),
    }
}

#[inline]
fn short_or_long_decimal(bytes: &[u8]) -> Option<i128> {
    match bytes {
        [first, rest @ ..] if rest.len() < 8 => Some(
            rest.iter().fold(i64::from(*first as i8), |value, &byte| value << 8 | i64::from(byte)).into(),
        ),
        _ => decimal_from_be_bytes(bytes),
    }
}

/// Wraps as Spark does. Spark's writer wraps too, so its extreme values come back exactly.
fn int96_micros(bytes: &[u8]) -> i64 {
    let (Some(nanos), Some(day)) = (bytes.first_chunk(), bytes.last_chunk()) else { return 0 };
    let days = i32::from_le_bytes(*day).wrapping_sub(JULIAN_DAY_OF_EPOCH);
    i64::from(days).wrapping_mul(MICROS_PER_DAY).wrapping_add(i64::from_le_bytes(*nanos) / 1000)
}
