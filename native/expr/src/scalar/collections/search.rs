//! Looks for one value in each array. NULL items never match.

use firesteel_plan::Result;

use super::build::rearrange;
use super::keys::{Items, Key, by_key, comparing};
use crate::kernel::{Arguments, Output};
use crate::registry::Scalar;
use crate::rows::Row;
use crate::scalar::compare::comparator;
use crate::scalar::item_search::ItemSearch;
use crate::scalar::nested::{Collections, pick};

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::infallible("array_min", |call| comparing(call.field(0)?, |args| extreme(args, false))),
    Scalar::infallible("array_max", |call| comparing(call.field(0)?, |args| extreme(args, true))),
    Scalar::infallible("array_position", |call| {
        let mut search = ItemSearch::default();
        comparing(call.field(0)?, move |args| match args.values[0].is_scalar {
            true => position_in_constant(args, &mut search),
            false => position(args),
        })
    }),
    Scalar::infallible("array_remove", |call| comparing(call.field(0)?, remove)),
];

/// The first of equal items.
fn extreme(args: &Arguments, is_greatest: bool) -> Result<Output> {
    let arrays = Collections::of(&args.values[0])?;
    let items = Items::of(&arrays, args.room)?;
    by_key!(items, extreme_by(args, &arrays, &items, is_greatest))
}

fn extreme_by<'a, K: Key<'a>>(
    args: &Arguments,
    arrays: &Collections,
    items: &'a Items,
    is_greatest: bool,
) -> Result<Output> {
    let keys = items.keys::<K>()?;
    pick(args, &arrays.items, |row| {
        let best = match is_greatest {
            true => keys.best(arrays.span(row), |key, best| best.is_less(key)),
            false => keys.best(arrays.span(row), K::is_less),
        };
        best.map_or(Row::Null, |position| Row::Value(position as u32))
    })
}

/// The arrays, their items, and the values to look for.
fn operands<'a>(args: &Arguments<'a>) -> Result<(Collections<'a>, Items, Items)> {
    let (arrays, sought) = (Collections::of(&args.values[0])?, &args.values[1].array);
    let items = Items::of(&arrays, args.room)?;
    Ok((arrays, items, Items::new(sought, 0..sought.len(), args.room)?))
}

/// Counts from 1, and is 0 if there is no such item.
fn position(args: &Arguments) -> Result<Output> {
    let (arrays, items, sought) = operands(args)?;
    by_key!(items, position_by(args, &arrays, &items, &sought))
}

fn position_by<'a, K: Key<'a>>(
    args: &Arguments,
    arrays: &Collections,
    items: &'a Items,
    sought: &'a Items,
) -> Result<Output> {
    let (keys, sought) = (items.keys::<K>()?, sought.keys::<K>()?);
    args.each_row(|row| {
        let (span, sought) = (arrays.span(row), sought.get(args.values[1].index(row)));
        let found = sought.and_then(|sought| keys.find(span.clone(), |key| key.equals(sought)));
        Row::Value(found.map_or(0, |position| (position - span.start) as i64 + 1))
    })
}

fn position_in_constant(args: &Arguments, search: &mut ItemSearch) -> Result<Output> {
    let (arrays, sought) = (Collections::of(&args.values[0])?, args.values[1].entries());
    let (order, span) = (comparator(&arrays.items, sought.array)?, arrays.span(0));
    search.prepare(&args.values[0], &arrays.items, || span.clone())?;
    args.each_row(|row| {
        let found = search.find(span.clone(), &order, sought.index(row));
        Row::Value(found.map_or(0, |position| (position - span.start) as i64 + 1))
    })
}

fn remove(args: &Arguments) -> Result<Output> {
    let (arrays, items, sought) = operands(args)?;
    by_key!(items, remove_by(args, &arrays, &items, &sought))
}

fn remove_by<'a, K: Key<'a>>(
    args: &Arguments,
    arrays: &Collections,
    items: &'a Items,
    sought: &'a Items,
) -> Result<Output> {
    let (keys, sought) = (items.keys::<K>()?, sought.keys::<K>()?);
    rearrange(args, arrays, |row, chosen| {
        let sought = sought.get(args.values[1].index(row));
        let is_kept = |&at: &usize| !keys.get(at).zip(sought).is_some_and(|(key, sought)| key.equals(sought));
        chosen.extend(arrays.span(row).filter(is_kept).map(|at| at as i32));
        Row::Value(())
    })
}
