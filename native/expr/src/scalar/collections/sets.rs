//! Arrays as sets. A result has the first of equal items, in their order. NULL is an item like any other.

use std::ops::Range;

use firesteel_plan::Result;

use super::build::rearrange;
use super::item_set::ItemSet;
use super::keys::{Items, Key, Keys, OddFloats, by_key, comparing};
use super::splice::concat;
use crate::kernel::{Arguments, Output};
use crate::registry::Scalar;
use crate::rows::Row;
use crate::scalar::nested::Collections;
use crate::value::Value;

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::infallible("array_distinct", |call| comparing(call.result, distinct)).with_fallback(),
    Scalar::infallible("array_union", |call| comparing(call.result, union)).with_fallback(),
    Scalar::infallible("array_intersect", |call| comparing(call.result, |args| restrict(args, true)))
        .with_fallback(),
    Scalar::infallible("array_except", |call| comparing(call.result, |args| restrict(args, false)))
        .with_fallback(),
    Scalar::infallible("arrays_overlap", |call| comparing(call.field(0)?, overlap)).with_fallback(),
];

/// One argument.
struct Operand<'a> {
    arrays: Collections<'a>,
    items: Items,
    odd_floats: OddFloats,
}

impl<'a> Operand<'a> {
    fn of(args: &Arguments<'a>, position: usize) -> Result<Self> {
        let arrays = Collections::of(&args.values[position])?;
        Ok(Self { items: Items::of(&arrays, args.room)?, odd_floats: OddFloats::of(&arrays.items), arrays })
    }

    /// `None` if the row is for Spark.
    #[inline]
    fn span(&self, row: usize) -> Option<Range<usize>> {
        Some(self.arrays.span(row)).filter(|span| !self.odd_floats.are_in(span.clone()))
    }
}

/// The set of an operand's items in one row. It is built once for successive rows that share their array.
struct Lookup<'a, K: Key<'a>> {
    operand: &'a Operand<'a>,
    keys: Keys<'a, K>,
    set: ItemSet<K>,
    span: Range<usize>,
    is_usable: bool,
}

impl<'a, K: Key<'a>> Lookup<'a, K> {
    fn new(operand: &'a Operand<'a>) -> Result<Self> {
        Ok(Self { operand, keys: operand.items.keys()?, set: ItemSet::new(), span: 0..0, is_usable: true })
    }

    /// `None` if the row is for Spark.
    fn of(&mut self, row: usize) -> Option<&ItemSet<K>> {
        let span = self.operand.arrays.span(row);
        if span != self.span {
            self.span = span;
            self.is_usable = !self.operand.odd_floats.are_in(self.span.clone());
            self.set.clear();
            for position in self.span.clone().filter(|_| self.is_usable) {
                self.set.insert(self.keys.get(position));
            }
        }
        self.is_usable.then_some(&self.set)
    }
}

fn distinct(args: &Arguments) -> Result<Output> {
    let operand = Operand::of(args, 0)?;
    by_key!(operand.items, distinct_by(args, &operand))
}

fn distinct_by<'a, K: Key<'a>>(args: &Arguments, operand: &'a Operand) -> Result<Output> {
    let (keys, mut seen) = (operand.items.keys::<K>()?, ItemSet::new());
    rearrange(args, &operand.arrays, |row, chosen| {
        Row::or_fallback(operand.span(row)).map(|span| {
            seen.clear();
            chosen.extend(span.filter(|&at| seen.insert(keys.get(at))).map(|at| at as i32));
        })
    })
}

fn union(args: &Arguments) -> Result<Output> {
    let both = [Value::column(concat(args)?.array)];
    distinct(&Arguments { values: &both, wanted: args.wanted.clone(), ..*args })
}

/// The distinct items of the first argument that are, or are not, in the second.
fn restrict(args: &Arguments, keeps_common: bool) -> Result<Output> {
    let (left, right) = (Operand::of(args, 0)?, Operand::of(args, 1)?);
    by_key!(left.items, restrict_by(args, &left, &right, keeps_common))
}

fn restrict_by<'a, K: Key<'a>>(
    args: &Arguments,
    left: &'a Operand,
    right: &'a Operand,
    keeps_common: bool,
) -> Result<Output> {
    let (keys, mut lookup, mut seen) = (left.items.keys::<K>()?, Lookup::<K>::new(right)?, ItemSet::new());
    rearrange(args, &left.arrays, |row, chosen| {
        Row::or_fallback(left.span(row).zip(lookup.of(row))).map(|(span, others)| {
            seen.clear();
            let mut is_kept = |item| others.contains(item) == keeps_common && seen.insert(item);
            chosen.extend(span.filter(|&at| is_kept(keys.get(at))).map(|at| at as i32));
        })
    })
}

fn overlap(args: &Arguments) -> Result<Output> {
    let hashed = usize::from(!args.values[0].entries().are_shared());
    let (probed, hashed) = (Operand::of(args, 1 - hashed)?, Operand::of(args, hashed)?);
    by_key!(probed.items, overlap_by(args, &probed, &hashed))
}

/// Without a common value the answer is unknown if a NULL could be one.
fn overlap_by<'a, K: Key<'a>>(args: &Arguments, probed: &'a Operand, hashed: &'a Operand) -> Result<Output> {
    let (keys, mut lookup) = (probed.items.keys::<K>()?, Lookup::<K>::new(hashed)?);
    args.test_each_row(|row| {
        Row::or_fallback(probed.span(row).zip(lookup.of(row))).and_then(|(span, others)| {
            if span.is_empty() || hashed.arrays.span(row).is_empty() {
                return Row::Value(false);
            }
            let mut has_null = others.contains(None);
            for item in span.map(|at| keys.get(at)) {
                match item {
                    None => has_null = true,
                    Some(_) if others.contains(item) => return Row::Value(true),
                    Some(_) => {}
                }
            }
            if has_null { Row::Null } else { Row::Value(false) }
        })
    })
}
