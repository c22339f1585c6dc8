//! Functions that apply a lambda to every element, and give an array or a map.

use arrow_array::ArrayRef;
use arrow_schema::DataType;
use firesteel_plan::Result;

use super::body::Body;
use super::elements::{Rows, Source, Span, count_elements, pick, with_positions};
use super::{higher_order, rows_of};
use crate::kernel::{Arguments, Function, Output, Signature};
use crate::rows::Row;
use crate::scalar::collections::build::{Shape, item_type, structs};
use crate::scalar::nested::Collections;
use crate::value::Value;

pub fn transform(call: &Signature) -> Result<Function> {
    let mut body = Body::of(call, 0)?;
    Ok(higher_order(move |args| {
        let (arrays, mut pending) = (Collections::of(&args.values[0])?, Vec::new());
        let rows = Rows::of(args, 1, |row| arrays.span(row).len());
        let items =
            body.evaluate(args, &[Source::Items(&arrays), Source::Index], &rows.spans, &mut pending)?;
        collections(args, rows, items, &pending)
    }))
}

pub fn zip_with(call: &Signature) -> Result<Function> {
    let mut body = Body::of(call, 0)?;
    Ok(higher_order(move |args| {
        let (left, right) = (Collections::of(&args.values[0])?, Collections::of(&args.values[1])?);
        let rows = Rows::of(args, 2, |row| left.span(row).len().max(right.span(row).len()));
        let (parameters, mut pending) = ([Source::Items(&left), Source::Items(&right)], Vec::new());
        let items = body.evaluate(args, &parameters, &rows.spans, &mut pending)?;
        collections(args, rows, items, &pending)
    }))
}

pub fn transform_values(call: &Signature) -> Result<Function> {
    let mut body = Body::of(call, 0)?;
    Ok(higher_order(move |args| {
        let (maps, mut pending) = (Collections::of(&args.values[0])?, Vec::new());
        let rows = Rows::of(args, 1, |row| maps.span(row).len());
        let parameters = [Source::EntryField(&maps, 0), Source::EntryField(&maps, 1)];
        let values = body.evaluate(args, &parameters, &rows.spans, &mut pending)?;
        let keys = parameters[0].column(&rows.spans, 0..values.len())?;
        collections(args, rows, entries(args, &keys, values)?, &pending)
    }))
}

/// Of arrays or of maps.
pub fn filter(call: &Signature) -> Result<Function> {
    let mut body = Body::of(call, 0)?;
    Ok(higher_order(move |args| {
        let (input, mut pending) = (Collections::of(&args.values[0])?, Vec::new());
        let mut rows = Rows::of(args, 1, |row| input.span(row).len());
        let parameters = match args.data_type {
            DataType::Map(..) => [Source::EntryField(&input, 0), Source::EntryField(&input, 1)],
            _ => [Source::Items(&input), Source::Index],
        };
        let answers = body.evaluate(args, &parameters, &rows.spans, &mut pending)?;
        let passes = Value::column(answers).rows_that_are(true, count_elements(&rows.spans));
        let kept = passes.count_set_bits();
        let mut room = args.room.after(kept * size_of::<u32>())?;
        // Each item is written, and stays only if it passes: a branch would be hard to predict.
        let (mut positions, mut end) = (vec![0; kept + 1], 0);
        let shortened = with_positions(&rows.spans).map(|(span, places)| {
            let start = end;
            for (item, place) in input.span(span.row()).zip(places) {
                positions[end] = item as u32;
                end += usize::from(passes.value(place));
            }
            span.first(end - start)
        });
        rows.spans = shortened.collect();
        positions.truncate(kept);
        let items = room.flatten(&pick(&input.items, &positions.into(), input.entries.are_shared())?)?;
        collections(args, rows, items, &pending)
    }))
}

/// The entries of the result, which is a map.
pub fn entries(args: &Arguments, keys: &ArrayRef, values: ArrayRef) -> Result<ArrayRef> {
    let mut room = args.room;
    structs(item_type(args.data_type)?, vec![room.flatten(keys)?, values])
}

/// The result, whose `rows` hold the `items` in turn. Those of `pending` are left to Spark.
pub fn collections(args: &Arguments, rows: Rows, items: ArrayRef, pending: &[Span]) -> Result<Output> {
    let args = Arguments { wanted: rows.nulls, ..*args };
    let mut lengths = rows.spans.iter().map(Span::len);
    let shape = Shape::of(&args, |_| Row::Value(lengths.next().unwrap_or(0)))?;
    Ok(shape.fill(&args, &items)?.with_fallback(rows_of(pending, args.rows)))
}
