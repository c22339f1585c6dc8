//! Functions whose result can be far longer than their arguments. Each is sized before it is written.

use firesteel_plan::{FailureKind, Result, TypeKind};
use memchr::memmem::{self, Finder};

use super::characters;
use crate::kernel::{Arguments, Function, Order, Output};
use crate::registry::Scalar;
use crate::rows::Row;
use crate::scalar::digits::formatted;
use crate::value::Value;

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::fallible("concat", |_| Ok(Function::strict(concat).in_order(Order::Eager).costly())),
    Scalar::fallible("concat_ws", |_| Ok(Function::with_nulls(concat_with_separator).costly())),
    Scalar::fallible("repeat", |_| Ok(Function::strict(repeat).costly())),
    Scalar::fallible("space", |_| Ok(Function::strict(space).costly())),
    Scalar::fallible("pad_left", |_| Ok(Function::strict(|args| pad(args, true)).costly())),
    Scalar::fallible("pad_right", |_| Ok(Function::strict(|args| pad(args, false)).costly())),
    Scalar::fallible("pad_char", |_| Ok(Function::strict(pad_char).costly())),
    Scalar::fallible("replace", |call| {
        let finder = call.bytes(1).map(|search| Finder::new(search).into_owned());
        Ok(Function::strict(move |args| replace(args, finder.as_ref())).costly())
    }),
    Scalar::fallible("hex", |call| match call.field(0)?.kind() {
        TypeKind::Long => Ok(from_long(hex_of_long)),
        _ => Ok(Function::strict(hex_of_bytes).costly()),
    }),
    Scalar::infallible("chr", |_| Ok(from_long(chr))),
];

fn from_long(write: fn(i64, &mut Vec<u8>) -> Option<()>) -> Function {
    Function::strict(move |args| {
        let numbers = args.values[0].numbers()?;
        args.write_each_row(|row, out| Row::or_fallback(write(numbers.get(row), out)))
    })
    .costly()
}

fn chr(code: i64, out: &mut Vec<u8>) -> Option<()> {
    if code >= 0 {
        out.extend_from_slice(char::from(code as u8).encode_utf8(&mut [0; 2]).as_bytes());
    }
    Some(())
}

fn hex_of_long(number: i64, out: &mut Vec<u8>) -> Option<()> {
    formatted(format_args!("{number:X}"), |text| {
        out.extend_from_slice(text.as_bytes());
        Some(())
    })
}

fn hex_of_bytes(args: &Arguments) -> Result<Output> {
    let texts = args.values[0].strings()?;
    let digits = |&byte: &u8| [byte >> 4, byte & 15].map(|digit| b"0123456789ABCDEF"[usize::from(digit)]);
    let write = |row, out: &mut Vec<u8>| out.extend(texts.get(row).iter().flat_map(digits));
    write_sized(args, |row| Some(2 * texts.get(row).len()), write)
}

/// A row without a `size`, or too large for a Java array, is left to Spark.
fn write_sized(
    args: &Arguments,
    size: impl Fn(usize) -> Option<usize>,
    write: impl Fn(usize, &mut Vec<u8>),
) -> Result<Output> {
    const LIMIT: usize = i32::MAX as usize;
    let is_wanted = |row| args.wanted.as_ref().is_none_or(|wanted| wanted.is_valid(row));
    let size = |row| is_wanted(row).then(|| size(row))?.filter(|&size| size <= LIMIT);
    let sizes = (0..args.rows).map(size).collect::<Vec<_>>();
    let total = sizes.iter().flatten().sum::<usize>();
    args.room.after(total)?;
    let mut reserved = Vec::new();
    if total > LIMIT || reserved.try_reserve_exact(total).is_err() {
        let what =
            format!("there is no room for the {total} bytes of strings that an expression makes at once");
        return Err(FailureKind::OutOfMemory.because(what));
    }
    // The output is still empty at the first row, so the reserved buffer can take its place.
    let mut reserved = Some(reserved);
    args.write_each_row(|row, out| {
        if let Some(reserved) = reserved.take() {
            *out = reserved;
        }
        Row::or_fallback(sizes[row].map(|_| write(row, out)))
    })
}

/// Doubles what is written, so that a short `text` is no slower than a long one.
fn append_copies(text: &[u8], copies: usize, out: &mut Vec<u8>) {
    let (start, end) = (out.len(), out.len() + text.len() * copies);
    out.extend_from_slice(if copies > 0 { text } else { &[] });
    while out.len() < end {
        out.extend_from_within(start..start + (out.len() - start).min(end - out.len()));
    }
}

fn concat(args: &Arguments) -> Result<Output> {
    let parts = args.values.iter().map(Value::strings).collect::<Result<Vec<_>>>()?;
    write_sized(
        args,
        |row| Some(parts.iter().map(|part| part.get(row).len()).sum()),
        |row, out| parts.iter().for_each(|part| out.extend_from_slice(part.get(row))),
    )
}

fn concat_with_separator(args: &Arguments) -> Result<Output> {
    let separators = args.values[0].strings()?;
    let parts = args.values[1..].iter().map(|part| Ok((part.strings()?, part.valid_rows(args.rows))));
    let parts = parts.collect::<Result<Vec<_>>>()?;
    let pieces = |row: usize| {
        let present = parts.iter().filter(move |(_, valid)| valid.value(row));
        present.flat_map(move |(part, _)| [separators.get(row), part.get(row)]).skip(1)
    };
    let size = |row| Some(pieces(row).map(<[u8]>::len).sum());
    let joined =
        write_sized(args, size, |row, out| pieces(row).for_each(|piece| out.extend_from_slice(piece)))?;
    joined.nulling(args.values[0].nulls(args.rows).map(|nulls| !nulls.inner()))
}

fn repeat(args: &Arguments) -> Result<Output> {
    let (texts, counts) = (args.values[0].strings()?, args.values[1].numbers::<i32>()?);
    let count = |row| counts.get(row).max(0) as usize;
    let size = |row| texts.get(row).len().checked_mul(count(row));
    write_sized(args, size, |row, out| append_copies(texts.get(row), count(row), out))
}

fn space(args: &Arguments) -> Result<Output> {
    let counts = args.values[0].numbers::<i32>()?;
    let count = |row| counts.get(row).max(0) as usize;
    write_sized(args, |row| Some(count(row)), |row, out| append_copies(b" ", count(row), out))
}

fn pad(args: &Arguments, is_left: bool) -> Result<Output> {
    let (texts, lengths) = (args.values[0].strings()?, args.values[1].numbers::<i32>()?);
    let fillers = args.values[2].strings()?;
    // What is kept of the text, how many whole fillers join it, and the part of one more.
    let layout = |row| {
        let (text, length, filler) = (texts.get(row), lengths.get(row), fillers.get(row));
        let missing = length.checked_sub(characters::count(text) as i32)?;
        if missing <= 0 || filler.is_empty() {
            return Some((characters::split(text, length.max(0) as usize)?.0, 0, &[][..]));
        }
        let each = characters::count(filler);
        Some((text, missing as usize / each, characters::split(filler, missing as usize % each)?.0))
    };
    let size = |row| {
        layout(row).map(|(text, copies, part)| text.len() + copies * fillers.get(row).len() + part.len())
    };
    write_sized(args, size, |row, out| {
        let (text, copies, part) = layout(row).unwrap_or_default();
        let (before, after) = if is_left { (&[][..], text) } else { (text, &[][..]) };
        out.extend_from_slice(before);
        append_copies(fillers.get(row), copies, out);
        out.extend_from_slice(part);
        out.extend_from_slice(after);
    })
}

/// Fills a CHAR column's value with spaces, and never shortens it.
fn pad_char(args: &Arguments) -> Result<Output> {
    let (texts, lengths) = (args.values[0].strings()?, args.values[1].numbers::<i32>()?);
    let missing = |row| (lengths.get(row).max(0) as usize).saturating_sub(characters::count(texts.get(row)));
    write_sized(
        args,
        |row| Some(texts.get(row).len() + missing(row)),
        |row, out| {
            out.extend_from_slice(texts.get(row));
            out.resize(out.len() + missing(row), b' ');
        },
    )
}

fn replace(args: &Arguments, finder: Option<&Finder>) -> Result<Output> {
    let (texts, searches) = (args.values[0].strings()?, args.values[1].strings()?);
    let replacements = args.values[2].strings()?;
    let pieces = |row: usize, take: &mut dyn FnMut(&[u8])| {
        let (mut rest, search) = (texts.get(row), searches.get(row));
        let find = |text| finder.map_or_else(|| memmem::find(text, search), |finder| finder.find(text));
        while let Some(at) = find(rest).filter(|_| !search.is_empty()) {
            take(&rest[..at]);
            take(replacements.get(row));
            rest = &rest[at + search.len()..];
        }
        take(rest);
    };
    let size = |row| {
        let mut size = 0;
        pieces(row, &mut |piece| size += piece.len());
        Some(size)
    };
    write_sized(args, size, |row, out| pieces(row, &mut |piece| out.extend_from_slice(piece)))
}
