//! The hashes that the JVM gives to Spark's values, on which the order of its hash tables depends.

use arrow_schema::DataType;
use firesteel_columns::{decimal_from_be_bytes, murmur3};

use super::serialized::Cell;
use crate::scalar::digits;

/// Java's `hashCode`.
pub fn hash_code(cell: Cell, data_type: &DataType) -> u32 {
    match (cell, data_type) {
        (Cell::Bytes(bytes), &DataType::Decimal128(_, scale)) => {
            of_decimal(decimal_from_be_bytes(bytes).unwrap_or_default(), scale.into())
        }
        (Cell::Bytes(bytes), _) => murmur3::hash_bytes(bytes, murmur3::SEED),
        (Cell::Inline(word), &DataType::Decimal64(_, scale)) => {
            of_decimal((word as i64).into(), scale.into())
        }
        (Cell::Inline(0), DataType::Boolean) => 1237,
        (Cell::Inline(_), DataType::Boolean) => 1231,
        (Cell::Inline(word), DataType::Int8) => word as i8 as u32,
        (Cell::Inline(word), DataType::Int16) => word as i16 as u32,
        (Cell::Inline(word), _) => folded(word),
    }
}

/// Scala's `##`, in which equal numbers of different types agree.
pub fn scala_hash(cell: Cell, data_type: &DataType) -> u32 {
    match (cell, data_type) {
        (Cell::Inline(word), DataType::Float32) => of_double(f32::from_bits(word as u32).into(), word),
        (Cell::Inline(word), DataType::Float64) => of_double(f64::from_bits(word), word),
        (_, DataType::Decimal64(..)) => hash_code(cell, data_type),
        (Cell::Inline(word), _) if data_type.primitive_width() == Some(8) => of_long(word as i64),
        _ => hash_code(cell, data_type),
    }
}

fn folded(word: u64) -> u32 {
    (word ^ word >> 32) as u32
}

fn of_long(value: i64) -> u32 {
    i32::try_from(value).map_or_else(|_| folded(value as u64), |small| small as u32)
}

/// `bits` are those of the value in its own width.
fn of_double(value: f64, bits: u64) -> u32 {
    if value as i64 as f64 == value {
        of_long(value as i64)
    } else if f64::from(value as f32) == value {
        (value as f32).to_bits()
    } else {
        folded(bits)
    }
}

fn of_big_integer(value: i128) -> u32 {
    let magnitude = value.unsigned_abs();
    let hash = [96, 64, 32, 0]
        .iter()
        .fold(0_u32, |hash, shift| hash.wrapping_mul(31).wrapping_add((magnitude >> shift) as u32));
    if value < 0 { hash.wrapping_neg() } else { hash }
}

/// Scala's `BigDecimal` hashes as an integer or a double if it equals one.
fn of_decimal(mut unscaled: i128, mut scale: i32) -> u32 {
    while scale > 0
        && let (shorter, 0) = digits::divide(unscaled, 10)
    {
        (unscaled, scale) = (shorter, scale - 1);
    }
    if scale == 0 {
        return i64::try_from(unscaled).map_or_else(|_| of_big_integer(unscaled), of_long);
    }
    let double = digits::to_double(unscaled, scale).unwrap_or_default();
    if digits::fits(unscaled, f64::DIGITS)
        || digits::double_digits(double.abs()) == Some((unscaled.abs(), scale))
    {
        return of_double(double, double.to_bits());
    }
    // The last step of MurmurHash3.
    of_big_integer(unscaled)
        ^ (scale as u32).wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593)
}
