//! Gives the same items another nesting, mostly without a copy.

use arrow_array::{Array, ArrayRef};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use firesteel_plan::Result;

use super::build::{Runs, Shape, assemble};
use crate::kernel::{Arguments, Output};
use crate::registry::Scalar;
use crate::rows::Row;
use crate::scalar::nested::{Collections, each_entry, offsets_and_items, reader};

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::infallible("flatten", |_| Ok(reader(flatten).costly())),
    Scalar::infallible("arrays_zip", |_| Ok(reader(zip).costly())),
    Scalar::infallible("map_entries", |_| Ok(reader(|args| each_entry(args, |maps| entries(args, maps))))),
];

/// NULL if an inner array is. The items of a row's inner arrays already lie side by side.
fn flatten(args: &Arguments) -> Result<Output> {
    let outer = Collections::of(&args.values[0])?;
    let (inner, items) = offsets_and_items(&outer.items)?;
    let nulls = outer.items.nulls().filter(|nulls| nulls.null_count() > 0);
    let has_null = |nulls: &NullBuffer, row| outer.span(row).any(|array| nulls.is_null(array));
    let mut runs = Runs::of(&items)?;
    let shape = Shape::of(args, |row| {
        if nulls.is_some_and(|nulls| has_null(nulls, row)) {
            return Row::Null;
        }
        let span = outer.span(row);
        Row::Value(runs.push(0, inner[span.start] as usize..inner[span.end] as usize))
    })?;
    runs.finish(args, shape)
}

/// NULLs fill the shorter arrays.
fn zip(args: &Arguments) -> Result<Output> {
    let parts = args.values.iter().map(Collections::of).collect::<Result<Vec<_>>>()?;
    let mut fields = parts.iter().map(|part| Runs::of(&part.items)).collect::<Result<Vec<_>>>()?;
    let shape = Shape::of(args, |row| {
        let longest = parts.iter().map(|part| part.span(row).len()).max().unwrap_or(0);
        for (part, field) in parts.iter().zip(&mut fields) {
            let length = field.push(0, part.span(row));
            field.push_nulls(longest - length);
        }
        Row::Value(longest)
    })?;
    let mut room = args.room;
    let columns = fields.into_iter().map(|field| field.copy(&mut room)).collect::<Result<_>>()?;
    shape.fill_with_fields(args, columns)
}

fn entries(args: &Arguments, maps: &ArrayRef) -> Result<ArrayRef> {
    let (offsets, entries) = offsets_and_items(maps)?;
    assemble(args.data_type, OffsetBuffer::clone(offsets), &entries, None)
}
