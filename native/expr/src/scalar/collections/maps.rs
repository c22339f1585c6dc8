//! Makes maps. A row with a NULL or repeated key is left to Spark, where a setting decides what happens.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::builder::BinaryBuilder;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::BooleanBuffer;
use firesteel_plan::Result;
use memchr::memmem::Finder;

use super::build::{Runs, Shape};
use super::item_set::ItemSet;
use super::keys::{Items, Key, OddFloats, by_key, comparing};
use super::splice::concat;
use crate::kernel::{Arguments, Function, Output};
use crate::registry::Scalar;
use crate::rows::Row;
use crate::scalar::nested::{Collections, bare_field};
use crate::value::Value;

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::fallible("map_from_arrays", |call| comparing(call.result, from_arrays)),
    Scalar::fallible("map_from_entries", |call| comparing(call.result, from_entries)),
    Scalar::fallible("map_concat", |call| comparing(call.result, |args| check_keys(args, concat(args)?))),
    // After the children come the two delimiters as plain text.
    Scalar::fallible("str_to_map", |call| {
        let finder = |position| match call.bytes(position) {
            Some(delimiter) if !delimiter.is_empty() => Ok(Finder::new(delimiter).into_owned()),
            _ => Err(call.unsupported()),
        };
        let (between_pairs, within_pair) = (finder(3)?, finder(4)?);
        Ok(Function::strict(move |args| from_text(args, &between_pairs, &within_pair)).costly())
    }),
];

/// The wanted rows whose `keys`, the items of `collections` or a field of them, make a map as they are.
fn sound_rows(args: &Arguments, collections: &Collections, keys: &ArrayRef) -> Result<BooleanBuffer> {
    let items = Items::new(keys, collections.used(), args.room)?;
    by_key!(items, sound_rows_by(args, collections, &items, &OddFloats::of(keys)))
}

fn sound_rows_by<'a, K: Key<'a>>(
    args: &Arguments,
    collections: &Collections,
    items: &'a Items,
    odd_floats: &OddFloats,
) -> Result<BooleanBuffer> {
    let (keys, mut seen) = (items.keys::<K>()?, ItemSet::new());
    // Rows often share their keys.
    let mut last: (Range<usize>, bool) = (0..0, true);
    let is_sound = |row| {
        let span = collections.span(row);
        if span != last.0 {
            seen.clear();
            let mut keys = span.clone().map(|at| keys.get(at));
            let is_sound =
                !odd_floats.are_in(span.clone()) && keys.all(|key| key.is_some() && seen.insert(key));
            last = (span, is_sound);
        }
        Row::Value(last.1)
    };
    Ok(Value::column(args.test_each_row(is_sound)?.array).rows_that_are(true, args.rows))
}

/// Leaves to Spark those of the `maps` that have a key twice.
fn check_keys(args: &Arguments, maps: Output) -> Result<Output> {
    let value = Value::column(Arc::clone(&maps.array));
    let entries = Collections::of(&value)?;
    let is_sound = sound_rows(args, &entries, &bare_field(&entries.items, 0)?)?;
    Ok(maps.with_fallback(Some(!&is_sound)))
}

/// Maps of the keys and values at the positions that `spans` gives.
fn pair_up(
    args: &Arguments,
    keys: &ArrayRef,
    values: &ArrayRef,
    spans: impl Fn(usize) -> Row<(Range<usize>, Range<usize>)>,
) -> Result<Output> {
    let (mut keys, mut values) = (Runs::of(keys)?, Runs::of(values)?);
    let shape = Shape::of(args, |row| {
        spans(row).map(|(key_span, value_span)| {
            keys.push(0, key_span);
            values.push(0, value_span)
        })
    })?;
    let mut room = args.room;
    shape.fill_with_fields(args, vec![keys.copy(&mut room)?, values.copy(&mut room)?])
}

fn from_arrays(args: &Arguments) -> Result<Output> {
    let (keys, values) = (Collections::of(&args.values[0])?, Collections::of(&args.values[1])?);
    let is_sound = sound_rows(args, &keys, &keys.items)?;
    pair_up(args, &keys.items, &values.items, |row| {
        let spans = (keys.span(row), values.span(row));
        if is_sound.value(row) && spans.0.len() == spans.1.len() { Row::Value(spans) } else { Row::Fallback }
    })
}

/// NULL if an entry is.
fn from_entries(args: &Arguments) -> Result<Output> {
    let entries = Collections::of(&args.values[0])?;
    let (keys, values) = (bare_field(&entries.items, 0)?, bare_field(&entries.items, 1)?);
    let is_sound = sound_rows(args, &entries, &keys)?;
    let nulls = entries.items.nulls().filter(|nulls| nulls.null_count() > 0);
    pair_up(args, &keys, &values, |row| match entries.span(row) {
        span if nulls.is_some_and(|nulls| span.clone().any(|entry| nulls.is_null(entry))) => Row::Null,
        span if is_sound.value(row) => Row::Value((span.clone(), span)),
        _ => Row::Fallback,
    })
}

/// A pair without its delimiter is a key whose value is NULL.
fn from_text(args: &Arguments, between_pairs: &Finder, within_pair: &Finder) -> Result<Output> {
    let texts = args.values[0].strings()?;
    let (mut keys, mut values) = (BinaryBuilder::new(), BinaryBuilder::new());
    let shape = Shape::of(args, |row| {
        // Spark splits a Java string, in which invalid bytes are replaced.
        if str::from_utf8(texts.get(row)).is_err() {
            return Row::Fallback;
        }
        let (mut rest, mut pairs) = (Some(texts.get(row)), 0);
        while let Some(text) = rest {
            let pair;
            (pair, rest) = split_once(text, between_pairs);
            let (key, value) = split_once(pair, within_pair);
            keys.append_value(key);
            values.append_option(value);
            pairs += 1;
        }
        Row::Value(pairs)
    })?;
    let maps = shape.fill_with_fields(args, vec![Arc::new(keys.finish()), Arc::new(values.finish())])?;
    check_keys(args, maps)
}

/// What comes before the first `delimiter`, and what comes after it if there is one.
#[inline]
fn split_once<'a>(text: &'a [u8], delimiter: &Finder) -> (&'a [u8], Option<&'a [u8]>) {
    match delimiter.find(text) {
        Some(at) => (&text[..at], Some(&text[at + delimiter.needle().len()..])),
        None => (text, None),
    }
}
