//! Integers as text in other bases than ten.

use firesteel_plan::Result;

use crate::kernel::{Arguments, Function, Output};
use crate::registry::Scalar;
use crate::rows::Row;

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::infallible("binary_digits", |_| Ok(Function::strict(binary_digits).costly())),
    Scalar::fallible("convert_base", |_| Ok(Function::strict(convert_base).costly())),
];

const DIGITS: &[u8; 36] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";

fn binary_digits(args: &Arguments) -> Result<Output> {
    let numbers = args.values[0].numbers::<i64>()?;
    args.write_each_row(|row, out| {
        write_digits(numbers.get(row) as u64, 2, out);
        Row::Value(())
    })
}

/// Reads up to the first character that is no digit. A negative target base asks for a signed result.
fn convert_base(args: &Arguments) -> Result<Output> {
    let texts = args.values[0].strings()?;
    let (sources, targets) = (args.values[1].numbers::<i32>()?, args.values[2].numbers::<i32>()?);
    args.write_each_row(|row, out| {
        let (source, target) = (sources.get(row) as u32, targets.get(row));
        let start = texts.get(row).iter().position(|&byte| byte != b' ');
        let are_bases = [source, target.unsigned_abs()].iter().all(|base| (2..=36).contains(base));
        let Some(text) = start.filter(|_| are_bases).map(|start| &texts.get(row)[start..]) else {
            return Row::Null;
        };
        let (has_minus, text) = text.strip_prefix(b"-").map_or((false, text), |rest| (true, rest));
        let mut digits = text.iter().map_while(|&byte| char::from(byte).to_digit(source));
        let size =
            digits.try_fold(0_u64, |size, digit| size.checked_mul(source.into())?.checked_add(digit.into()));
        // Spark has rules of its own for what does not fit 64 bits with its sign.
        let size = size.filter(|&size| size < 1 << 63 || (size > 1 << 63 && !has_minus));
        Row::or_fallback(size).map(|size| {
            if target < 0 && (has_minus || size > 1 << 63) {
                out.push(b'-');
            }
            let is_negated = if target < 0 { size > 1 << 63 } else { has_minus };
            write_digits(
                if is_negated { size.wrapping_neg() } else { size },
                target.unsigned_abs().into(),
                out,
            );
        })
    })
}

#[inline]
fn write_digits(mut number: u64, base: u64, out: &mut Vec<u8>) {
    let start = out.len();
    while number > 0 || out.len() == start {
        out.push(DIGITS[(number % base) as usize]);
        number /= base;
    }
    out[start..].reverse();
}
