//! Joins the strings of arrays.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, BinaryArray};
use arrow_buffer::BooleanBuffer;
use firesteel_plan::Result;

use super::build::{MAX_GROWN_BYTES, unless_null};
use crate::arrays::malformed;
use crate::kernel::{Arguments, Function, Output};
use crate::registry::Scalar;
use crate::rows::Row;
use crate::scalar::nested::{Collections, reader};
use crate::value::Value;

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::infallible("array_join", |_| {
        Ok(reader(|args| join(args, &args.values[1], &args.values[..1], args.values.get(2))).costly())
    })
    .with_fallback(),
    Scalar::infallible("concat_ws_arrays", |_| {
        let kernel = |args: &Arguments| {
            let (separator, parts) = args.values.split_at(1);
            let args = unless_null(args, separator);
            join(&args, &separator[0], parts, None)?.nulling(args.wanted.as_ref().map(|rows| !rows.inner()))
        };
        Ok(Function::with_nulls(kernel).costly().taking_references())
    })
    .with_fallback(),
];

/// An argument that is a string, or an array of them.
struct Part<'a> {
    value: &'a Value,
    arrays: Option<Collections<'a>>,
    strings: BinaryArray,
    is_present: BooleanBuffer,
}

impl<'a> Part<'a> {
    fn of(value: &'a Value, rows: usize) -> Result<Self> {
        let is_array = value.entries().array.data_type().is_nested();
        let arrays = is_array.then(|| Collections::of(value)).transpose()?;
        let strings = arrays.as_ref().map_or(&value.array, |arrays| &arrays.items);
        let strings = strings.as_binary_opt().ok_or_else(|| malformed("a string was expected"))?.clone();
        Ok(Self { value, arrays, strings, is_present: value.valid_rows(rows) })
    }

    #[inline]
    fn span(&self, row: usize) -> Range<usize> {
        match &self.arrays {
            _ if !self.is_present.value(row) => 0..0,
            Some(arrays) => arrays.span(row),
            None => self.value.index(row)..self.value.index(row) + 1,
        }
    }
}

/// NULL parts are skipped, and so are NULL items unless they have a `replacement`.
fn join(args: &Arguments, separator: &Value, parts: &[Value], replacement: Option<&Value>) -> Result<Output> {
    let parts = parts.iter().map(|part| Part::of(part, args.rows)).collect::<Result<Vec<_>>>()?;
    let (separators, replacements) = (separator.strings()?, replacement.map(Value::strings).transpose()?);
    args.write_each_row(|row, out| {
        let (separator, replacement) = (separators.get(row), replacements.map(|strings| strings.get(row)));
        let added_to_each = separator.len() + replacement.map_or(0, <[u8]>::len);
        let mut is_first = true;
        for part in &parts {
            let span = part.span(row);
            if span.len() * added_to_each > MAX_GROWN_BYTES {
                return Row::Fallback;
            }
            let texts = span
                .map(|at| if part.strings.is_valid(at) { Some(part.strings.value(at)) } else { replacement });
            for text in texts.flatten() {
                if !std::mem::take(&mut is_first) {
                    out.extend_from_slice(separator);
                }
                out.extend_from_slice(text);
            }
        }
        Row::Value(())
    })
}
