//! Higher-order functions.
//!
//! A lambda's body is a program of its own, whose rows are the elements of many arrays at once. A call's
//! arguments are its arrays or maps, perhaps a start value, and then the columns that its lambdas capture.
//!
//! Where Spark may stop before an array's end, the body first runs *speculatively*: without Spark, and so
//! without errors. A row that turns out to depend on an element that needs Spark then goes in *steps* of
//! one element, as Spark would take it.

mod body;
mod elements;
mod fold;
mod mapping;
mod quantifiers;
mod zip_maps;

use arrow_buffer::BooleanBuffer;
use firesteel_plan::Result;

use self::elements::Span;
use crate::kernel::{Arguments, Function, Order, Output, not_null};
use crate::registry::Scalar;

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::infallible("transform", mapping::transform).with_fallback(),
    Scalar::infallible("transform_values", mapping::transform_values).with_fallback(),
    Scalar::infallible("zip_with", mapping::zip_with).with_fallback(),
    Scalar::infallible("filter", mapping::filter).with_fallback(),
    Scalar::infallible("map_zip_with", zip_maps::map_zip_with).with_fallback(),
    Scalar::infallible("exists", |call| quantifiers::search(call, true)).with_fallback(),
    Scalar::infallible("for_all", |call| quantifiers::search(call, false)).with_fallback(),
    Scalar::infallible("aggregate", fold::aggregate).with_fallback(),
];

/// A step costs about as much as Spark's evaluation of this many elements.
const ROWS_THAT_PAY_FOR_A_STEP: usize = 32;
/// This many steps cost little beside the rest of a batch's work.
const CHEAP_STEPS: usize = 256;

/// Not strict, because a captured column may be NULL.
fn higher_order(kernel: impl FnMut(&Arguments) -> Result<Output> + Send + 'static) -> Function {
    Function::with_nulls(kernel).in_order(Order::While(not_null)).costly().taking_dictionaries()
}

/// Orders `spans` from the longest, and takes out those that would go through many steps almost alone.
fn take_stragglers(spans: &mut Vec<Span>, allows_fallback: bool) -> Vec<Span> {
    spans.sort_by_key(|span| std::cmp::Reverse(span.length));
    let common_steps = spans.get(ROWS_THAT_PAY_FOR_A_STEP - 1).map_or(0, Span::len);
    let most_steps = if allows_fallback { CHEAP_STEPS.max(2 * common_steps) } else { usize::MAX };
    let count = spans.partition_point(|span| span.len() > most_steps);
    spans.drain(..count).collect()
}

/// The rows of `spans` among all `rows`, if there are any.
fn rows_of(spans: &[Span], rows: usize) -> Option<BooleanBuffer> {
    (!spans.is_empty()).then(|| {
        let mut is_listed = vec![false; rows];
        spans.iter().for_each(|span| is_listed[span.row()] = true);
        is_listed.into()
    })
}
