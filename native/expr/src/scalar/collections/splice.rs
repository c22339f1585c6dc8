//! Cuts arrays and puts them together.

use firesteel_plan::Result;

use super::build::{MAX_GROWN_BYTES, Runs, Shape, item_type, unless_null};
use crate::kernel::{Arguments, Function, Order, Output, not_null};
use crate::registry::Scalar;
use crate::rows::Row;
use crate::scalar::nested::{Collections, reader};

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::fallible("slice", |_| Ok(reader(slice).costly())),
    Scalar::infallible("array_concat", |_| Ok(reader(concat).costly())),
    Scalar::infallible("array_append", |_| Ok(inserting(|args| insert(args, 1, |_, length| Some(length))))),
    // The fourth argument says whether -1 means before the last item, and not after it.
    Scalar::fallible("array_insert", |call| {
        let is_legacy = call.is_true(3);
        Ok(inserting(move |args| {
            let indexes = args.values[1].numbers::<i32>()?;
            insert(args, 2, |row, length| match i64::from(indexes.get(row)) {
                0 => None,
                index @ 1.. => Some(index - 1),
                index => Some(length + index + i64::from(!is_legacy)),
            })
        }))
    }),
];

fn slice(args: &Arguments) -> Result<Output> {
    let arrays = Collections::of(&args.values[0])?;
    let (starts, lengths) = (args.values[1].numbers::<i32>()?, args.values[2].numbers::<i32>()?);
    let mut runs = Runs::of(&arrays.items)?;
    let shape = Shape::of(args, |row| {
        let (span, length) = (arrays.span(row), lengths.get(row));
        let first = match i64::from(starts.get(row)) {
            start if start == 0 || length < 0 => return Row::Fallback,
            start @ 1.. => span.start as i64 + start - 1,
            start => span.end as i64 + start,
        };
        Row::Value(match usize::try_from(first).ok().filter(|first| span.contains(first)) {
            Some(first) => runs.push(0, first..span.end.min(first + length as usize)),
            None => 0,
        })
    })?;
    runs.finish(args, shape)
}

/// Also of maps, whose keys it does not check.
pub fn concat(args: &Arguments) -> Result<Output> {
    let parts = args.values.iter().map(Collections::of).collect::<Result<Vec<_>>>()?;
    let mut runs = Runs::new(parts.iter().map(|part| &part.items), item_type(args.data_type)?)?;
    let shape = Shape::of(args, |row| {
        Row::Value(parts.iter().enumerate().map(|(source, part)| runs.push(source, part.span(row))).sum())
    })?;
    runs.finish(args, shape)
}

/// For a kernel whose last child is an item, which may be NULL.
fn inserting(kernel: impl FnMut(&Arguments) -> Result<Output> + Send + 'static) -> Function {
    Function::with_nulls(kernel).in_order(Order::While(not_null)).costly().taking_references()
}

/// Puts the argument at `item` into the first one. Given the row and its length, `place` says how many
/// items go before the new one. NULLs fill the gap to a place beyond either end.
fn insert(args: &Arguments, item: usize, place: impl Fn(usize, i64) -> Option<i64>) -> Result<Output> {
    let args = &unless_null(args, &args.values[..item]);
    let arrays = Collections::of(&args.values[0])?;
    let (items, has_item) = (args.values[item].entries(), args.values[item].valid_rows(args.rows));
    let mut runs = Runs::new([&arrays.items, items.array], item_type(args.data_type)?)?;
    let shape = Shape::of(args, |row| {
        let span = arrays.span(row);
        let Some(place) = place(row, span.len() as i64) else { return Row::Fallback };
        let inside = place.clamp(0, span.len() as i64);
        let (gap, split) = (place.abs_diff(inside) as usize, span.start + inside as usize);
        if gap.saturating_mul(runs.null_bytes) > MAX_GROWN_BYTES {
            return Row::Fallback;
        }
        let (gap_before, gap_after) = if place < 0 { (0, gap) } else { (gap, 0) };
        runs.push(0, span.start..split);
        runs.push_nulls(gap_before);
        match has_item.value(row) {
            true => runs.push(1, items.index(row)..items.index(row) + 1),
            false => runs.push_nulls(1),
        };
        runs.push_nulls(gap_after);
        runs.push(0, split..span.end);
        Row::Value(span.len() + gap + 1)
    })?;
    runs.finish(args, shape)
}
