//! Values that are written as a single word or number.

use std::str::FromStr;

use firesteel_plan::{MAX_DECIMAL64_DIGITS, Result, TextValues, TypeKind};

use super::builder::Builder;
use super::times::TimeFormats;
use crate::scalar::digits::{self, Rounding};

/// Reads a CSV field, or a scalar of JSON.
pub struct FieldReader {
    times: TimeFormats,
}

impl FieldReader {
    /// Checks the options.
    pub fn new(options: &TextValues) -> Result<Self> {
        Ok(Self { times: TimeFormats::new(options)? })
    }

    /// Adds the value that `text` spells in the usual way for the column's type. It is valid UTF-8.
    #[inline]
    pub fn push(&self, text: &[u8], column: &mut Builder) -> Option<()> {
        match column.kind {
            TypeKind::String => column.push_text(text),
            TypeKind::Boolean => column.push_flag(boolean(text)?),
            TypeKind::Byte => column.push_number(i8::try_from(integer(text)?).ok()?),
            TypeKind::Short => column.push_number(i16::try_from(integer(text)?).ok()?),
            TypeKind::Int => column.push_number(i32::try_from(integer(text)?).ok()?),
            TypeKind::Long => column.push_number(integer(text)?),
            TypeKind::Float => column.push_number(real::<f32>(text).filter(|value| value.is_finite())?),
            TypeKind::Double => column.push_number(real::<f64>(text).filter(|value| value.is_finite())?),
            TypeKind::Decimal => match decimal(text, column.precision, column.scale)? {
                value if column.precision <= MAX_DECIMAL64_DIGITS => column.push_number(value as i64),
                value => column.push_number(value),
            },
            TypeKind::Date => column.push_number(self.times.read_date(text)?),
            TypeKind::Timestamp => column.push_number(self.times.read_timestamp(text)?),
            TypeKind::TimestampNtz => column.push_number(self.times.read_local_timestamp(text)?),
            _ => return None,
        }
        Some(())
    }
}

fn boolean(text: &[u8]) -> Option<bool> {
    let is_true = text.eq_ignore_ascii_case(b"true");
    (is_true || text.eq_ignore_ascii_case(b"false")).then_some(is_true)
}

#[inline]
fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

/// At most 19 digits, so that nothing overflows.
#[inline]
fn unsigned(digits: &[u8]) -> Option<u64> {
    if digits.len() > 19 {
        return None;
    }
    digits.iter().try_fold(0, |all, byte| byte.is_ascii_digit().then(|| all * 10 + u64::from(byte - b'0')))
}

#[inline]
pub(super) fn integer(text: &[u8]) -> Option<i64> {
    let (is_negative, digits) = split_sign(text);
    let size = unsigned(digits).filter(|_| !digits.is_empty())?;
    if is_negative { 0_i64.checked_sub_unsigned(size) } else { i64::try_from(size).ok() }
}

#[inline]
pub(super) fn real<T: FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}

/// The unscaled value of a number without an exponent.
#[inline]
fn decimal(text: &[u8], precision: u32, scale: i32) -> Option<i128> {
    let (is_negative, text) = split_sign(text);
    let (whole, fraction) = match text.iter().position(|&byte| byte == b'.') {
        Some(point) => (&text[..point], &text[point + 1..]),
        None => (text, &[][..]),
    };
    if !(1..=38).contains(&(whole.len() + fraction.len())) {
        return None;
    }
    let append = |all: i128, digits: &[u8]| {
        Some(all * digits::power_of_ten(digits.len() as i32)? + i128::from(unsigned(digits)?))
    };
    let size = whole.chunks(19).chain(fraction.chunks(19)).try_fold(0, append)?;
    let size = digits::shift(size, scale - fraction.len() as i32, Rounding::HalfUp)?;
    digits::fits(size, precision).then_some(if is_negative { -size } else { size })
}
