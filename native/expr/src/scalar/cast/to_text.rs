//! Casts to strings.

use firesteel_plan::{EvalMode, Result, TypeKind};

use crate::kernel::{Function, Signature};
use crate::rows::Row;
use crate::scalar::digits;
use crate::scalar::numbers::{Unscaled, doubles, longs};
use crate::scalar::time::format::{write_date, write_timestamp};
use crate::scalar::time::zone::Zone;

pub fn build(call: &Signature) -> Result<Function> {
    use TypeKind::{Boolean, Byte, Date, Decimal, Double, Float, Int, Long, Short, Timestamp, TimestampNtz};
    let (scale, is_plain) = (call.field(0)?.scale as i32, call.mode != EvalMode::Legacy);
    Ok(match call.field(0)?.kind() {
        Boolean => writing(|flag, out| {
            out.extend_from_slice(if flag == 0 { b"false" } else { b"true" });
            Some(())
        }),
        Byte | Short | Int | Long | Decimal => Function::strict(move |args| {
            let values = Unscaled::of(&args.values[0])?;
            args.write_each_row(|row, out| {
                Row::or_fallback(write_decimal(values.get(row), scale, is_plain, out))
            })
        })
        .taking_narrow(),
        kind @ (Float | Double) => Function::strict(move |args| {
            let values = doubles(&args.values[0])?;
            args.write_each_row(|row, out| Row::or_fallback(write_real(values[row], kind == Float, out)))
        }),
        Date => writing(|days, out| {
            write_date(days, out);
            Some(())
        }),
        Timestamp | TimestampNtz => {
            let zone = Zone::from_argument(call, 1)?;
            writing(move |micros, out| zone.local(micros).map(|local| write_timestamp(local, out)))
        }
        _ => return Err(call.unsupported()),
    })
}

fn writing(write: impl Fn(i64, &mut Vec<u8>) -> Option<()> + Send + 'static) -> Function {
    Function::strict(move |args| {
        let values = longs(&args.values[0])?;
        args.write_each_row(|row, out| Row::or_fallback(write(values[row], out)))
    })
}

/// Unless it `is_plain`, a tiny value gets an exponent, as from `BigDecimal.toString`.
pub fn write_decimal(value: i128, scale: i32, is_plain: bool, out: &mut Vec<u8>) -> Option<()> {
    if value < 0 {
        out.push(b'-');
    }
    digits::formatted(format_args!("{}", value.unsigned_abs()), |text| {
        let exponent = text.len() as i32 - 1 - scale;
        match is_plain || exponent >= -6 {
            true => write_plain(text.as_bytes(), scale, out),
            false => write_scientific(text.as_bytes(), exponent, out),
        }
        Some(())
    })
}

/// As Java does. `None` where its versions differ.
pub fn write_real(value: f64, is_float: bool, out: &mut Vec<u8>) -> Option<()> {
    if value.is_sign_negative() && !value.is_nan() {
        out.push(b'-');
    }
    let size = value.abs();
    if !size.is_finite() {
        out.extend_from_slice(if size.is_nan() { b"NaN" } else { b"Infinity" });
        return Some(());
    }
    let (digits, scale) = match is_float {
        _ if size == 0.0 => (0, 0),
        true => digits::float_digits(size as f32)?,
        false => digits::double_digits(size)?,
    };
    digits::formatted(format_args!("{digits}"), |text| {
        let exponent = text.len() as i32 - 1 - scale;
        match text.as_bytes() {
            text if (-3..7).contains(&exponent) => {
                write_plain(text, scale, out);
                out.extend_from_slice(if scale <= 0 { b".0" } else { b"" });
            }
            &[only] => write_scientific(&[only, b'0'], exponent, out),
            text => write_scientific(text, exponent, out),
        }
        Some(())
    })
}

fn write_plain(digits: &[u8], scale: i32, out: &mut Vec<u8>) {
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale.max(0) as usize));
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    if scale > 0 {
        out.push(b'.');
    }
    out.resize(out.len() + scale.unsigned_abs() as usize - fraction.len(), b'0');
    out.extend_from_slice(fraction);
}

fn write_scientific(digits: &[u8], exponent: i32, out: &mut Vec<u8>) {
    write_plain(digits, digits.len() as i32 - 1, out);
    out.push(b'E');
    out.extend_from_slice(exponent.to_string().as_bytes());
}
