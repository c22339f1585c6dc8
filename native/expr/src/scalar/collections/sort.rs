//! Puts the items of each array in another order.

use firesteel_plan::Result;

use super::build::rearrange;
use super::keys::{Items, Key, OddFloats, by_key, comparing};
use crate::kernel::{Arguments, Output};
use crate::registry::Scalar;
use crate::rows::Row;
use crate::scalar::nested::{Collections, reader};

pub const FUNCTIONS: &[Scalar] = &[
    // The arguments after the array say whether the order is ascending, and whether NULLs come first.
    Scalar::infallible("array_sort", |call| {
        let order = Order { is_ascending: call.is_true(1), nulls_first: call.is_true(2), is_stable: true };
        comparing(call.result, move |args| sort(args, order))
    }),
    // The last argument says whether Spark may sort plain Java floats, among which -0.0 comes before 0.0.
    Scalar::infallible("sort_array", |call| {
        let is_ascending = call.is_true(1);
        let order = Order { is_ascending, nulls_first: is_ascending, is_stable: !call.is_true(2) };
        comparing(call.result, move |args| sort(args, order))
    })
    .with_fallback(),
    Scalar::infallible("array_reverse", |_| Ok(reader(reverse).costly())),
];

#[derive(Clone, Copy)]
struct Order {
    is_ascending: bool,
    nulls_first: bool,
    /// Spark surely keeps equal items in their order. Otherwise it gets the rows in which that could show.
    is_stable: bool,
}

fn sort(args: &Arguments, order: Order) -> Result<Output> {
    let arrays = Collections::of(&args.values[0])?;
    let items = Items::of(&arrays, args.room)?;
    by_key!(items, sort_by(args, &arrays, &items, order))
}

fn sort_by<'a, K: Key<'a>>(
    args: &Arguments,
    arrays: &Collections,
    items: &'a Items,
    order: Order,
) -> Result<Output> {
    let (keys, odd_floats) = (items.keys::<K>()?, OddFloats::of(&arrays.items));
    let mut sorted: Vec<(K, i32)> = Vec::new();
    rearrange(args, arrays, |row, chosen| {
        let span = arrays.span(row);
        if !order.is_stable && odd_floats.are_in(span.clone()) {
            return Row::Fallback;
        }
        let start = chosen.len();
        sorted.clear();
        for position in span {
            match keys.get(position) {
                Some(key) => sorted.push((key, position as i32)),
                None => chosen.push(position as i32),
            }
        }
        let nulls = chosen.len() - start;
        // Reversed before and after, equal items end in their first order.
        if !order.is_ascending {
            sorted.reverse();
        }
        sorted.sort_by(|one, other| one.0.order(other.0));
        if !order.is_ascending {
            sorted.reverse();
        }
        chosen.extend(sorted.iter().map(|&(_, position)| position));
        if nulls > 0 && !order.nulls_first {
            chosen[start..].rotate_left(nulls);
        }
        Row::Value(())
    })
}

fn reverse(args: &Arguments) -> Result<Output> {
    let arrays = Collections::of(&args.values[0])?;
    rearrange(args, &arrays, |row, chosen| {
        chosen.extend(arrays.span(row).rev().map(|position| position as i32));
        Row::Value(())
    })
}
