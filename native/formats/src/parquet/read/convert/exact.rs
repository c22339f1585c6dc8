//! Conversions between numbers that hold only for some values. Any other value is an error.

use std::fmt;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type};
use arrow_buffer::{ArrowNativeType, Buffer};
use arrow_schema::DataType;
use firesteel_columns::decimal_from_be_bytes;
use firesteel_plan::{FailureKind, Result};
use half::f16;

use crate::parquet::read::context::corrupt;

/// What a column's stored integers or bytes mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stored {
    /// Integers, or decimals with this scale.
    Signed {
        scale: u32,
    },
    Unsigned,
    /// FLOAT16, FLOAT or DOUBLE, by their width.
    Real,
}

#[derive(Clone, Copy)]
enum Number {
    Decimal { unscaled: i128, scale: u32 },
    Real(f64),
}

impl Number {
    /// The same value times 10 to the power of `wanted`, if that is an integer.
    fn unscaled(self, wanted: u32) -> Option<i128> {
        match self {
            Self::Decimal { unscaled, scale } if scale <= wanted => {
                unscaled.checked_mul(10i128.pow(wanted - scale))
            }
            Self::Decimal { unscaled, scale } => divide_exactly(unscaled, 10i128.pow(scale - wanted)),
            // Doubling is exact in floating point, which leaves the fives to integers.
            Self::Real(value) => whole(value * 2f64.powi(wanted as i32))?.checked_mul(5i128.pow(wanted)),
        }
    }

    fn double(self) -> Option<f64> {
        match self {
            Self::Real(value) => Some(value),
            Self::Decimal { unscaled, scale } => {
                let halves = divide_exactly(unscaled, 5i128.pow(scale))?;
                (whole(halves as f64)? == halves).then(|| halves as f64 / 2f64.powi(scale as i32))
            }
        }
    }

    /// A DOUBLE is rounded, as embeddings need, unless it is beyond the range.
    fn float(self) -> Option<f32> {
        let double = self.double()?;
        let float = double as f32;
        match self {
            Self::Real(_) => (float.is_finite() == double.is_finite()).then_some(float),
            Self::Decimal { .. } => (f64::from(float) == double).then_some(float),
        }
    }

    fn decimal(self, precision: u8, scale: i8) -> Option<i128> {
        self.unscaled(scale as u32).filter(|unscaled| unscaled.unsigned_abs() < 10u128.pow(precision.into()))
    }

    fn integer<T: TryFrom<i128>>(self) -> Option<T> {
        self.unscaled(0)?.try_into().ok()
    }
}

fn whole(value: f64) -> Option<i128> {
    (value.fract() == 0.0 && value.abs() < i128::MAX as f64).then_some(value as i128)
}

fn divide_exactly(value: i128, divisor: i128) -> Option<i128> {
    if divisor == 1 { Some(value) } else { (value % divisor == 0).then(|| value / divisor) }
}

impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Decimal { unscaled, scale: 0 } => write!(out, "{unscaled}"),
            Self::Decimal { unscaled, scale } => write!(out, "{unscaled}e-{scale}"),
            Self::Real(value) => write!(out, "{value:?}"),
        }
    }
}

pub fn convert(array: &ArrayRef, stored: Stored, target: &DataType) -> Result<Buffer> {
    let ints = || array.as_primitive::<Int32Type>().values().iter().copied();
    let longs = || array.as_primitive::<Int64Type>().values().iter().copied();
    let bytes = || array.as_binary::<i32>().iter().map(Option::unwrap_or_default);
    let decimal = |unscaled: i128, scale| Number::Decimal { unscaled, scale };
    match (array.data_type(), stored) {
        (DataType::Int32, Stored::Signed { scale }) => to(ints().map(|it| decimal(it.into(), scale)), target),
        (DataType::Int64, Stored::Signed { scale }) => {
            to(longs().map(|it| decimal(it.into(), scale)), target)
        }
        (DataType::Int32, Stored::Unsigned) => to(ints().map(|it| decimal((it as u32).into(), 0)), target),
        (DataType::Int64, Stored::Unsigned) => to(longs().map(|it| decimal((it as u64).into(), 0)), target),
        (DataType::Int32, Stored::Real) => {
            to(ints().map(|it| Number::Real(f32::from_bits(it as u32).into())), target)
        }
        (DataType::Int64, Stored::Real) => {
            to(longs().map(|it| Number::Real(f64::from_bits(it as u64))), target)
        }
        (_, Stored::Signed { scale }) => {
            let unscaled: Option<Vec<_>> = bytes().map(decimal_from_be_bytes).collect();
            let unscaled =
                unscaled.ok_or_else(|| corrupt("a decimal has more digits than its type allows"))?;
            to(unscaled.into_iter().map(|it| decimal(it, scale)), target)
        }
        _ => {
            let half = |bytes: &[u8]| f16::from_le_bytes(bytes.first_chunk().copied().unwrap_or_default());
            to(bytes().map(|it| Number::Real(half(it).to_f64())), target)
        }
    }
}

fn to(numbers: impl Iterator<Item = Number>, target: &DataType) -> Result<Buffer> {
    match *target {
        DataType::Int8 => collect::<i8>(numbers, "TINYINT", Number::integer),
        DataType::Int16 => collect::<i16>(numbers, "SMALLINT", Number::integer),
        DataType::Int32 => collect::<i32>(numbers, "INT", Number::integer),
        DataType::Int64 => collect::<i64>(numbers, "BIGINT", Number::integer),
        DataType::Float32 => collect(numbers, "FLOAT", Number::float),
        DataType::Float64 => collect(numbers, "DOUBLE", Number::double),
        DataType::Decimal64(precision, scale) => {
            collect(numbers, &format!("DECIMAL({precision},{scale})"), |it| {
                Some(it.decimal(precision, scale)? as i64)
            })
        }
        DataType::Decimal128(precision, scale) => {
            collect(numbers, &format!("DECIMAL({precision},{scale})"), |it| it.decimal(precision, scale))
        }
        _ => Err(FailureKind::Internal.because(format!("no number converts to {target}"))),
    }
}

fn collect<T: ArrowNativeType>(
    numbers: impl Iterator<Item = Number>,
    type_name: &str,
    convert: impl Fn(Number) -> Option<T>,
) -> Result<Buffer> {
    let mut inexact = None;
    let values = numbers.map(|number| {
        convert(number).unwrap_or_else(|| {
            inexact.get_or_insert(number);
            T::default()
        })
    });
    let buffer = Buffer::from_vec(values.collect());
    inexact.map_or(Ok(buffer), |number| {
        Err(FailureKind::InexactValue
            .because(format!("it holds {number}, which {type_name} cannot hold exactly")))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn integer(unscaled: i128) -> Number {
        Number::Decimal { unscaled, scale: 0 }
    }

    #[test]
    fn an_integer_is_a_float_only_if_no_digit_is_lost() {
        assert_eq!(integer(1 << 53).double(), Some(9_007_199_254_740_992.0));
        assert_eq!(integer((1 << 53) + 1).double(), None);
        assert_eq!(integer(i64::MAX.into()).double(), None);
        assert_eq!(integer(i64::MIN.into()).float(), Some(i64::MIN as f32));
        assert_eq!(integer((1 << 24) + 1).float(), None);
    }

    #[test]
    fn only_binary_fractions_pass_between_floats_and_decimals() {
        assert_eq!(Number::Real(-1.25).decimal(3, 2), Some(-125));
        assert_eq!(Number::Real(1.25).decimal(3, 1), None);
        assert_eq!(Number::Real(0.1).decimal(38, 30), None);
        assert_eq!(Number::Real(10.0).decimal(3, 2), None);
        assert_eq!(Number::Decimal { unscaled: 1250, scale: 3 }.double(), Some(1.25));
        assert_eq!(Number::Decimal { unscaled: 1, scale: 1 }.double(), None);
    }

    #[test]
    fn a_double_rounds_to_a_float_but_not_to_an_integer_or_to_infinity() {
        assert_eq!(Number::Real(0.1).float(), Some(0.1));
        assert_eq!(Number::Real(1e300).float(), None);
        assert_eq!(Number::Real(f64::INFINITY).float(), Some(f32::INFINITY));
        for value in [0.5, f64::NAN, f64::INFINITY, 2f64.powi(63)] {
            assert_eq!(Number::Real(value).integer::<i64>(), None);
        }
    }
}
