//! `format_string`, for a pattern that the planner has taken apart.

use arrow_buffer::BooleanBuffer;
use firesteel_plan::{Result, StringFormat, TypeKind, string_format};
use prost::Message;

use crate::kernel::{Function, Signature};
use crate::registry::Scalar;
use crate::rows::Row;
use crate::scalar::cast::to_text::write_decimal;
use crate::scalar::digits::{self, Rounding};
use crate::scalar::numbers::{doubles, longs};
use crate::text::as_utf8;
use crate::value::{Numbers, Value};

pub const FUNCTIONS: &[Scalar] = &[Scalar::fallible("format_string", build)];

type Write<'a> = Box<dyn Fn(usize, &mut Vec<u8>) -> Option<()> + 'a>;

/// The arguments are the pattern's text, a value for each specifier, and the [`StringFormat`].
fn build(call: &Signature) -> Result<Function> {
    let message = call.bytes(call.arguments.len().saturating_sub(1));
    let format = message.and_then(|bytes| StringFormat::decode(bytes).ok());
    let format = format.filter(|format| format.specifiers.len() + 2 == call.arguments.len());
    let format = format.ok_or_else(|| call.unsupported())?;
    let kinds = (1..call.arguments.len()).map(|at| Ok(call.field(at)?.kind())).collect::<Result<Vec<_>>>()?;
    let function = Function::with_nulls(move |args| {
        let mut slots = Vec::new();
        for ((specifier, value), &kind) in format.specifiers.iter().zip(&args.values[1..]).zip(&kinds) {
            let write = writer(value, kind, specifier.precision as i32)?;
            slots.push(Slot { specifier, valid: value.valid_rows(args.rows), write });
        }
        args.write_each_row(|row, out| {
            let written = slots.iter().try_for_each(|slot| slot.write(row, out));
            Row::or_fallback(written.map(|()| out.extend_from_slice(format.tail.as_bytes())))
        })
    });
    Ok(function.costly())
}

fn writer(value: &Value, kind: TypeKind, precision: i32) -> Result<Write<'_>> {
    Ok(match kind {
        TypeKind::String => {
            let texts = value.strings()?;
            Box::new(move |row, out| {
                as_utf8(texts.get(row)).map(|text| out.extend_from_slice(text.as_bytes()))
            })
        }
        TypeKind::Float | TypeKind::Double => {
            let numbers = doubles(value)?;
            Box::new(move |row, out| {
                let number = Some(Numbers::new(&numbers).get(row)).filter(|number| number.is_finite())?;
                // The sign stays even if the number rounds to zero.
                out.extend(number.is_sign_negative().then_some(b'-'));
                write_decimal(
                    digits::from_double(number.abs(), precision, Rounding::HalfUp)?,
                    precision,
                    true,
                    out,
                )
            })
        }
        _ => {
            let numbers = longs(value)?;
            Box::new(move |row, out| write_decimal(Numbers::new(&numbers).get(row).into(), 0, true, out))
        }
    })
}

struct Slot<'a> {
    specifier: &'a string_format::Specifier,
    valid: BooleanBuffer,
    write: Write<'a>,
}

impl Slot<'_> {
    fn write(&self, row: usize, out: &mut Vec<u8>) -> Option<()> {
        let (specifier, is_valid) = (self.specifier, self.valid.value(row));
        out.extend_from_slice(specifier.text_before.as_bytes());
        let start = out.len();
        match is_valid {
            true => (self.write)(row, out)?,
            // A precision cuts the word short.
            false if specifier.is_real => return None,
            false => out.extend_from_slice(b"null"),
        }
        if specifier.width > 0 {
            let missing =
                (specifier.width as usize).saturating_sub(as_utf8(&out[start..])?.encode_utf16().count());
            let (at, filler) = match specifier {
                _ if specifier.is_left_aligned => (out.len(), b' '),
                _ if specifier.has_zeros && is_valid => (start + usize::from(out[start] == b'-'), b'0'),
                _ => (start, b' '),
            };
            out.splice(at..at, std::iter::repeat_n(filler, missing));
        }
        Some(())
    }
}
