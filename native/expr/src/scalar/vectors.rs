//! Similarities and distances between arrays of floats.

use std::ops::{Add, Mul, Range};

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

/// Spark 4.2 computes in single precision, and later releases in double.
pub const FUNCTIONS: &[Scalar] = &[
    Scalar::fallible("vector_inner_product", |_| Ok(kernel(inner_product))),
    Scalar::fallible("vector_cosine_similarity", |_| Ok(kernel(cosine_similarity))),
    Scalar::fallible("vector_l2_distance", |_| Ok(kernel(l2_distance))),
    Scalar::fallible("vector_inner_product_single", |_| Ok(kernel(inner_product_single))),
    Scalar::fallible("vector_cosine_similarity_single", |_| Ok(kernel(cosine_similarity_single))),
    Scalar::fallible("vector_l2_distance_single", |_| Ok(kernel(l2_distance_single))),
];

fn kernel(measure: impl Fn(&[f32], &[f32]) -> Option<f32> + Copy + Send + 'static) -> Function {
    Function::strict(move |args| compare(args, measure)).costly().taking_references()
}

#[inline(always)]
fn inner_product(left: &[f32], right: &[f32]) -> Option<f32> {
    Some(dot::<f64>(left, right) as f32)
}

#[inline(always)]
fn inner_product_single(left: &[f32], right: &[f32]) -> Option<f32> {
    Some(dot(left, right))
}

#[inline(always)]
fn cosine_similarity(left: &[f32], right: &[f32]) -> Option<f32> {
    let norms = (dot::<f64>(left, left) * dot::<f64>(right, right)).sqrt();
    if norms == 0.0 { None } else { Some((dot::<f64>(left, right) / norms) as f32) }
}

#[inline(always)]
fn cosine_similarity_single(left: &[f32], right: &[f32]) -> Option<f32> {
    let norms = (dot::<f32>(left, left) * dot::<f32>(right, right)).sqrt();
    if norms < f32::MIN_POSITIVE { None } else { Some(dot::<f32>(left, right) / norms) }
}

#[inline(always)]
fn l2_distance(left: &[f32], right: &[f32]) -> Option<f32> {
    Some(sum(left, right, |a: f64, b| (a - b) * (a - b)).sqrt() as f32)
}

#[inline(always)]
fn l2_distance_single(left: &[f32], right: &[f32]) -> Option<f32> {
    Some(sum(left, right, |a: f32, b| (a - b) * (a - b)).sqrt())
}

#[inline(always)]
fn dot<T: Copy + From<f32> + Add<Output = T> + Mul<Output = T>>(left: &[f32], right: &[f32]) -> T {
    sum(left, right, T::mul)
}

#[inline(always)]
fn sum<T: Copy + From<f32> + Add<Output = T>>(left: &[f32], right: &[f32], term: impl Fn(T, T) -> T) -> T {
    let term = |(&a, &b): (&f32, &f32)| term(a.into(), b.into());
    // Adding to -0.0 changes no value, not even a zero's sign.
    let empty_group = T::from(-0.0);
    let ((left_groups, left_rest), (right_groups, right_rest)) =
        (left.as_chunks::<GROUP>(), right.as_chunks::<GROUP>());
    let ((left_blocks, left_groups), (right_blocks, right_groups)) =
        (left_groups.as_chunks::<LANES>(), right_groups.as_chunks::<LANES>());
    let mut total = T::from(0.0);
    for (a, b) in left_blocks.iter().zip(right_blocks) {
        let mut groups = [empty_group; LANES];
        for position in 0..GROUP {
            for lane in 0..LANES {
                groups[lane] = groups[lane] + term((&a[lane][position], &b[lane][position]));
            }
        }
        total = groups.into_iter().fold(total, T::add);
    }
    for (a, b) in left_groups.iter().zip(right_groups) {
        total = total + a.iter().zip(b).map(term).fold(empty_group, T::add);
    }
    left_rest.iter().zip(right_rest).map(term).fold(total, T::add)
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

fn compare(args: &Arguments, measure: impl Fn(&[f32], &[f32]) -> Option<f32>) -> Result<Output> {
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
        result.map_or(Row::Null, Row::Value)
    })
}
