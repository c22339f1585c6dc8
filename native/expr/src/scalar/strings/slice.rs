//! Functions that measure a string, or give one that is no longer.

use firesteel_plan::Result;
use memchr::memmem;

use super::characters;
use crate::kernel::{Arguments, Function, Output};
use crate::registry::Scalar;
use crate::rows::Row;

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::infallible("length", |_| Ok(measure(|text| Some(characters::count(text))))),
    Scalar::infallible("octet_length", |_| Ok(measure(|text| Some(text.len())))),
    Scalar::fallible("bit_length", |_| Ok(measure(|text| text.len().checked_mul(8)))),
    Scalar::fallible("ascii", |_| Ok(measure(first_code_point))),
    Scalar::fallible("reverse", |_| Ok(rewrite(reverse))),
    Scalar::infallible("trim", |_| Ok(trimming(true, true))).with_fallback(),
    Scalar::infallible("trim_left", |_| Ok(trimming(true, false))).with_fallback(),
    Scalar::infallible("trim_right", |_| Ok(trimming(false, true))).with_fallback(),
    Scalar::infallible("substring", |_| Ok(Function::strict(substrings).costly().taking_long_strings()))
        .with_fallback(),
    Scalar::fallible("substring_index", |_| {
        Ok(Function::strict(delimited_substrings).costly().taking_long_strings())
    }),
];

fn measure(f: impl Fn(&[u8]) -> Option<usize> + Send + 'static) -> Function {
    Function::strict(move |args| {
        let texts = args.values[0].strings()?;
        args.each_row(|row| Row::or_fallback(f(texts.get(row)).and_then(|size| i32::try_from(size).ok())))
    })
    .costly()
    .taking_long_strings()
}

fn first_code_point(text: &[u8]) -> Option<usize> {
    let first = str::from_utf8(characters::split(text, 1)?.0).ok()?;
    Some(first.chars().next().map_or(0, |first| first as usize))
}

/// A string made of the first argument alone. `f` gives `None` to leave a row to Spark.
pub fn rewrite(f: impl Fn(&[u8], &mut Vec<u8>) -> Option<()> + Send + 'static) -> Function {
    Function::strict(move |args| {
        let texts = args.values[0].strings()?;
        args.write_each_row(|row, out| Row::or_fallback(f(texts.get(row), out)))
    })
    .costly()
    .taking_long_strings()
}

/// A part of each string.
fn cut(args: &Arguments, part: impl Fn(&[u8], usize) -> Option<&[u8]>) -> Result<Output> {
    let texts = args.values[0].strings()?;
    args.write_each_row(|row, out| {
        Row::or_fallback(part(texts.get(row), row).map(|part| out.extend_from_slice(part)))
    })
}

fn reverse(mut text: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let start = out.len();
    while let Some(&first) = text.first() {
        out.extend(text.split_off(..characters::width(first))?.iter().rev());
    }
    out[start..].reverse();
    Some(())
}

fn trimming(left: bool, right: bool) -> Function {
    Function::strict(move |args| trim(args, left, right)).costly().taking_long_strings()
}

fn trim(args: &Arguments, left: bool, right: bool) -> Result<Output> {
    let sets = args.values.get(1).map(|sets| sets.strings()).transpose()?;
    cut(args, |text, row| {
        let Some(sets) = sets else {
            let spaces =
                |bytes: &mut dyn Iterator<Item = &u8>| bytes.take_while(|&&byte| byte == b' ').count();
            let text = &text[if left { spaces(&mut text.iter()) } else { 0 }..];
            return Some(&text[..text.len() - if right { spaces(&mut text.iter().rev()) } else { 0 }]);
        };
        let (text, set) = (str::from_utf8(text).ok()?, str::from_utf8(sets.get(row)).ok()?);
        let text = if left { text.trim_start_matches(|character| set.contains(character)) } else { text };
        Some(if right { text.trim_end_matches(|character| set.contains(character)) } else { text }.as_bytes())
    })
}

fn substrings(args: &Arguments) -> Result<Output> {
    let (starts, lengths) = (args.values[1].numbers()?, args.values[2].numbers()?);
    cut(args, |text, row| substring(text, starts.get(row), lengths.get(row)))
}

#[inline]
fn substring(text: &[u8], position: i32, length: i32) -> Option<&[u8]> {
    let start = match i64::from(position) {
        position @ ..0 => characters::count(text) as i64 + position,
        position => (position - 1).max(0),
    };
    let length = i64::from(length) + start.min(0);
    if length <= 0 {
        return Some(&[]);
    }
    let (_, rest) = characters::split(text, start.max(0) as usize)?;
    Some(characters::split(rest, length as usize)?.0)
}

fn delimited_substrings(args: &Arguments) -> Result<Output> {
    let (delimiters, counts) = (args.values[1].strings()?, args.values[2].numbers()?);
    cut(args, |text, row| substring_index(text, delimiters.get(row), counts.get(row)))
}

/// Delimiters may overlap.
fn substring_index<'a>(text: &'a [u8], delimiter: &[u8], count: i32) -> Option<&'a [u8]> {
    if delimiter.is_empty() || count == 0 {
        return Some(&[]);
    }
    if count > 0 {
        let after =
            (0..count).try_fold(0, |from, _| Some(from + memmem::find(&text[from..], delimiter)? + 1));
        return Some(after.map_or(text, |after| &text[..after - 1]));
    }
    let earlier = |end: usize, _| Some(memmem::rfind(&text[..end], delimiter)? + delimiter.len() - 1);
    let last_byte = (0..count.checked_neg()?).try_fold(text.len(), earlier);
    Some(last_byte.map_or(text, |last_byte| &text[last_byte + 1..]))
}
