//! `to_json`.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use base64::prelude::{BASE64_STANDARD, Engine};
use firesteel_columns::{integer_values, raw_values};
use firesteel_plan::{Field, MAX_DECIMAL64_DIGITS, Result, TypeKind};

use crate::arrays::malformed;
use crate::kernel::{Function, Signature};
use crate::rows::Row;
use crate::scalar::cast::to_text::{write_decimal, write_real};
use crate::scalar::collections::build::MAX_GROWN_BYTES;
use crate::scalar::nested::{bare_field, offsets_and_items};
use crate::text::as_utf8;
use crate::text::json_text::write_string;
use crate::text::times::TimeFormats;

pub fn build(call: &Signature) -> Result<Function> {
    let (field, options) = (call.field(0)?.clone(), super::options(call)?);
    let times = TimeFormats::new(&options)?;
    let function = Function::strict(move |args| {
        let column = Column::new(&field, &args.values[0].array)?;
        args.write_each_row(|row, out| {
            let limit = out.len() + MAX_GROWN_BYTES;
            let mut writer = Writer { times: &times, keeps_nulls: options.writes_null_fields, out, limit };
            Row::or_fallback(writer.value(&column, args.values[0].index(row)))
        })
    });
    Ok(function.costly())
}

/// An array, taken apart once for all its rows.
struct Column {
    nulls: Option<NullBuffer>,
    values: Values,
}

enum Values {
    Nothing,
    Flags(BooleanBuffer),
    /// With their scale.
    Exact(ScalarBuffer<i64>, i32),
    Wide(ScalarBuffer<i128>, i32),
    Floats(ScalarBuffer<f32>),
    Doubles(ScalarBuffer<f64>),
    Times(ScalarBuffer<i64>, TypeKind),
    Strings(BinaryArray),
    Bytes(BinaryArray),
    /// Each with its name, as it is written.
    Fields(Vec<(Vec<u8>, Column)>),
    Arrays(OffsetBuffer<i32>, Box<Column>),
    Maps(OffsetBuffer<i32>, Box<[Column; 2]>),
}

impl Column {
    fn new(field: &Field, array: &ArrayRef) -> Result<Self> {
        use TypeKind::{Byte, Date, Decimal, Int, Long, Short, Timestamp, TimestampNtz};
        let wrong = || malformed(format_args!("{} is no {}", array.data_type(), field.sql_name()));
        let integers = || integer_values(array).ok_or_else(wrong);
        let strings = || array.as_binary_opt().cloned().ok_or_else(wrong);
        let child = |at: usize, array: &ArrayRef| Self::new(field.children.get(at).ok_or_else(wrong)?, array);
        let scale = field.scale as i32;
        let values = match field.kind() {
            TypeKind::Null => Values::Nothing,
            TypeKind::Boolean => Values::Flags(array.as_boolean_opt().ok_or_else(wrong)?.values().clone()),
            Decimal if field.precision > MAX_DECIMAL64_DIGITS => Values::Wide(raw_values(array), scale),
            Decimal => Values::Exact(raw_values(array), scale),
            Byte | Short | Int | Long => Values::Exact(integers()?, 0),
            TypeKind::Float => Values::Floats(raw_values(array)),
            TypeKind::Double => Values::Doubles(raw_values(array)),
            kind @ (Date | Timestamp | TimestampNtz) => Values::Times(integers()?, kind),
            TypeKind::String => Values::Strings(strings()?),
            TypeKind::Binary => Values::Bytes(strings()?),
            TypeKind::Struct => {
                let named = |(at, field): (usize, &Field)| {
                    let mut name = Vec::new();
                    write_string(field.name.as_bytes(), &mut name);
                    name.push(b':');
                    Ok((name, child(at, &bare_field(array, at)?)?))
                };
                Values::Fields(field.children.iter().enumerate().map(named).collect::<Result<_>>()?)
            }
            TypeKind::Array => {
                let (offsets, items) = offsets_and_items(array)?;
                Values::Arrays(offsets.clone(), Box::new(child(0, &items)?))
            }
            TypeKind::Map => {
                let (offsets, entries) = offsets_and_items(array)?;
                let sides = [child(0, &bare_field(&entries, 0)?)?, child(1, &bare_field(&entries, 1)?)?];
                Values::Maps(offsets.clone(), Box::new(sides))
            }
            _ => return Err(wrong()),
        };
        Ok(Self { nulls: array.logical_nulls(), values })
    }

    fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }
}

/// Writes one row. A method gives `None` to leave it to Spark.
struct Writer<'a> {
    times: &'a TimeFormats,
    keeps_nulls: bool,
    out: &'a mut Vec<u8>,
    /// Field names can make a row far larger than its values.
    limit: usize,
}

impl Writer<'_> {
    fn value(&mut self, column: &Column, row: usize) -> Option<()> {
        let span = |offsets: &OffsetBuffer<i32>| offsets[row] as usize..offsets[row + 1] as usize;
        match &column.values {
            _ if column.is_null(row) => self.text(b"null"),
            Values::Nothing => self.text(b"null"),
            Values::Flags(flags) => self.text(if flags.value(row) { b"true" } else { b"false" }),
            Values::Exact(values, scale) => write_decimal(values[row].into(), *scale, false, self.out),
            Values::Wide(values, scale) => write_decimal(values[row], *scale, false, self.out),
            Values::Floats(values) => self.real(values[row].into(), true),
            Values::Doubles(values) => self.real(values[row], false),
            Values::Times(values, kind) => self.quoted(|own| own.times.write(*kind, values[row], own.out)),
            Values::Strings(values) => {
                as_utf8(values.value(row)).map(|text| write_string(text.as_bytes(), self.out))
            }
            Values::Bytes(values) => {
                self.quoted(|own| own.text(BASE64_STANDARD.encode(values.value(row)).as_bytes()))
            }
            Values::Fields(fields) => {
                let keeps_nulls = self.keeps_nulls;
                let written = fields.iter().filter(|(_, field)| keeps_nulls || !field.is_null(row));
                self.list(b"{}", written, |own, (name, field)| {
                    own.text(name)?;
                    own.value(field, row)
                })
            }
            Values::Arrays(offsets, items) => self.list(b"[]", span(offsets), |own, at| own.value(items, at)),
            Values::Maps(offsets, sides) => self.list(b"{}", span(offsets), |own, at| {
                match sides[0].values {
                    Values::Strings(_) => own.value(&sides[0], at)?,
                    _ => own.quoted(|own| own.value(&sides[0], at))?,
                }
                own.text(b":")?;
                own.value(&sides[1], at)
            }),
        }
    }

    fn text(&mut self, text: &[u8]) -> Option<()> {
        self.out.extend_from_slice(text);
        (self.out.len() <= self.limit).then_some(())
    }

    fn quoted(&mut self, write: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        self.text(b"\"")?;
        write(self)?;
        self.text(b"\"")
    }

    fn real(&mut self, value: f64, is_float: bool) -> Option<()> {
        let write = |own: &mut Self| write_real(value, is_float, own.out);
        if value.is_finite() { write(self) } else { self.quoted(write) }
    }

    fn list<T>(
        &mut self,
        brackets: &[u8; 2],
        parts: impl Iterator<Item = T>,
        write: impl Fn(&mut Self, T) -> Option<()>,
    ) -> Option<()> {
        self.text(&brackets[..1])?;
        for (index, part) in parts.enumerate() {
            self.text(if index > 0 { b"," } else { b"" })?;
            write(self, part)?;
        }
        self.text(&brackets[1..])
    }
}
