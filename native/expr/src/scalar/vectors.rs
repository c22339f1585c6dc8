//! Similarities and distances between arrays of floats.

use std::ops::Range;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::Float32Type;
use arrow_buffer::NullBuffer;
use firesteel_plan::Result;
use firesteel_runtime::cpu;

use crate::arrays::malformed;
use crate::kernel::{Arguments, Function, Output};
use crate::registry::Scalar;
use crate::rows::Row;
use crate::value::{Entries, Value};

/// Spark adds up this many terms before it adds them to the total. Rounding depends on that order.
const GROUP: usize = 8;
/// How many groups are summed side by side, one in each lane of a vector register.
const LANES: usize = 4;

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::fallible("vector_inner_product", |_| {
        Ok(Function::strict(|args| compare(args, inner_product)).costly().taking_references())
    }),
    Scalar::fallible("vector_cosine_similarity", |_| {
        Ok(Function::strict(|args| compare(args, cosine_similarity)).costly().taking_references())
    }),
    Scalar::fallible("vector_l2_distance", |_| {
        Ok(Function::strict(|args| compare(args, l2_distance)).costly().taking_references())
    }),
];

#[inline(always)]
fn inner_product(left: &[f32], right: &[f32]) -> Option<f64> {
    Some(sum(left, right, |a, b| a * b))
}

#[inline(always)]
fn cosine_similarity(left: &[f32], right: &[f32]) -> Option<f64> {
    let norms = (inner_product(left, left)? * inner_product(right, right)?).sqrt();
    (norms != 0.0).then_some(inner_product(left, right)? / norms)
}

#[inline(always)]
fn l2_distance(left: &[f32], right: &[f32]) -> Option<f64> {
    Some(sum(left, right, |a, b| (a - b) * (a - b)).sqrt())
}

#[inline(always)]
fn sum(left: &[f32], right: &[f32], term: impl Fn(f64, f64) -> f64) -> f64 {
    let term = |(&a, &b): (&f32, &f32)| term(a.into(), b.into());
    let ((left_groups, left_rest), (right_groups, right_rest)) =
        (left.as_chunks::<GROUP>(), right.as_chunks::<GROUP>());
    let ((left_blocks, left_groups), (right_blocks, right_groups)) =
        (left_groups.as_chunks::<LANES>(), right_groups.as_chunks::<LANES>());
    let mut total = 0.0;
    for (a, b) in left_blocks.iter().zip(right_blocks) {
        let mut groups = [-0.0; LANES];
        for position in 0..GROUP {
            for lane in 0..LANES {
                groups[lane] += term((&a[lane][position], &b[lane][position]));
            }
        }
        total = groups.iter().fold(total, |total, group| total + group);
    }
    for (a, b) in left_groups.iter().zip(right_groups) {
        total += a.iter().zip(b).map(term).sum::<f64>();
    }
    left_rest.iter().zip(right_rest).map(term).fold(total, |total, term| total + term)
}

struct Vectors<'a> {
    entries: Entries<'a>,
    offsets: &'a [i32],
    items: &'a [f32],
    null_items: Option<&'a NullBuffer>,
}

impl<'a> Vectors<'a> {
    fn of(value: &'a Value) -> Result<Self> {
        let entries = value.entries();
        let lists = entries.array.as_list_opt::<i32>();
        let items = lists.and_then(|lists| lists.values().as_primitive_opt::<Float32Type>());
        let (lists, items) = lists.zip(items).ok_or_else(|| malformed("an array of floats was expected"))?;
        let null_items = items.nulls().filter(|nulls| nulls.null_count() > 0);
        Ok(Self { entries, offsets: lists.value_offsets(), items: items.values(), null_items })
    }

    fn span(&self, row: usize) -> Range<usize> {
        let row = self.entries.index(row);
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }

    fn has_null_in(&self, span: &Range<usize>) -> bool {
        self.null_items.is_some_and(|nulls| nulls.slice(span.start, span.len()).null_count() > 0)
    }
}

fn compare(args: &Arguments, measure: impl Fn(&[f32], &[f32]) -> Option<f64>) -> Result<Output> {
    let (left, right) = (Vectors::of(&args.values[0])?, Vectors::of(&args.values[1])?);
    args.each_row(|row| {
        let (left_span, right_span) = (left.span(row), right.span(row));
        if left_span.len() != right_span.len() {
            return Row::Fallback;
        }
        if left.has_null_in(&left_span) || right.has_null_in(&right_span) {
            return Row::Null;
        }
        let (a, b) = (&left.items[left_span], &right.items[right_span]);
        let result = cpu::vectorized(
            #[inline(always)]
            || measure(a, b),
        );
        result.map_or(Row::Null, |result| Row::Value(result as f32))
    })
}
