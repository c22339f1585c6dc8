//! Finding one string in another.

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use memchr::memmem::{self, Finder};

use super::characters;
use crate::kernel::{Function, Signature};
use crate::registry::Scalar;
use crate::rows::Row;
use crate::value::Strings;

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::infallible("starts_with", |_| Ok(test(starts_with))),
    Scalar::infallible("ends_with", |_| Ok(test(ends_with))),
    Scalar::infallible("contains", |call| Ok(contains(call))),
    Scalar::infallible("instr", |_| Ok(position(0, 1, 1))).with_fallback(),
    Scalar::infallible("locate", |call| Ok(position(1, 0, call.required_integer(2)?))).with_fallback(),
];

fn contains(call: &Signature) -> Function {
    match call.bytes(1) {
        Some(needle @ [_, ..]) => {
            let finder = Finder::new(needle).into_owned();
            Function::strict(move |args| Ok(rows_containing(args.values[0].strings()?, &finder).into()))
                .taking_long_strings()
        }
        _ => test(|text, needle| memmem::find(text, needle).is_some()),
    }
}

/// Most rows differ in the first byte, which saves a call of `memcmp`.
#[inline]
pub fn starts_with(text: &[u8], prefix: &[u8]) -> bool {
    prefix.is_empty() || (text.first() == prefix.first() && text.starts_with(prefix))
}

#[inline]
pub fn ends_with(text: &[u8], suffix: &[u8]) -> bool {
    suffix.is_empty() || (text.last() == suffix.last() && text.ends_with(suffix))
}

fn test(holds: impl Fn(&[u8], &[u8]) -> bool + Send + 'static) -> Function {
    Function::strict(move |args| {
        let (texts, needles) = (args.values[0].strings()?, args.values[1].strings()?);
        Ok(BooleanBuffer::collect_bool(args.rows, |row| holds(texts.get(row), needles.get(row))).into())
    })
    .taking_long_strings()
}

/// Searches all rows' bytes at once, since one row is too short for vector instructions. The needle
/// is not empty.
pub fn rows_containing(texts: Strings, finder: &Finder) -> BooleanBuffer {
    if let Some(keys) = texts.keys {
        return BooleanBuffer::collect_bool(keys.len(), |row| finder.find(texts.get(row)).is_some());
    }
    let rows = texts.offsets.len() - 1;
    let start = |row: usize| texts.offsets[row] as usize;
    let mut found = BooleanBufferBuilder::new(rows);
    found.append_n(rows, false);
    let mut row = 0;
    while let Some(at) = finder.find(&texts.bytes[start(row)..start(rows)]) {
        let at = start(row) + at;
        while start(row + 1) <= at {
            row += 1;
        }
        found.set_bit(row, at + finder.needle().len() <= start(row + 1));
        row += 1;
    }
    found.finish()
}

/// Positions count characters from 1, and 0 is none.
fn position(text: usize, needle: usize, first: i64) -> Function {
    Function::strict(move |args| {
        let (texts, needles) = (args.values[text].strings()?, args.values[needle].strings()?);
        args.each_row(|row| Row::or_fallback(locate(texts.get(row), needles.get(row), first)))
    })
    .costly()
    .taking_long_strings()
}

fn locate(text: &[u8], needle: &[u8], first: i64) -> Option<i32> {
    if first < 1 || needle.is_empty() {
        return Some((first >= 1).into());
    }
    let (_, rest) = characters::split(text, first as usize - 1)?;
    let Some(at) = memmem::find(rest, needle) else { return Some(0) };
    // In invalid text, the match may start inside what Spark takes for one character.
    let skipped = characters::count(&rest[..at]);
    characters::split(&rest[..at], skipped).map(|_| (first + skipped as i64) as i32)
}
