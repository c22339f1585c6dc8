//! Aggregate functions, up to Spark's buffers.
//!
//! An expression over its buffer gives a function's final value. It is Spark's own where Spark has one,
//! and else one of [`FINAL_VALUES`].

mod approx_percentile;
mod bag;
mod bits;
mod bloom;
mod cells;
mod choose;
mod collect;
mod count;
mod distinct;
mod extreme;
mod groups;
mod hash_order;
mod hyper_log_log;
mod java_hash;
mod kept;
mod moments;
mod percentile;
mod pivot;
mod quantiles;
mod serialized;
mod sum;
mod summary;

use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer, NullBuffer, ScalarBuffer};
use arrow_schema::DataType;
use firesteel_columns::{integer_values, primitive};
use firesteel_plan::{AggregateCall, Error, Expr, FailureKind, Field, Result, SortKey};
use firesteel_runtime::host::Evaluator;

use crate::arrays::malformed;
use crate::registry::{self, Aggregate, Scalar};
pub use groups::Groups;

/// The state of one function, for each group.
pub trait Accumulator: Send {
    /// Takes in the function's arguments, for the `selected` rows or else for all.
    fn update(
        &mut self,
        groups: &Groups,
        arguments: &[ArrayRef],
        selected: Option<&BooleanBuffer>,
    ) -> Result<()>;

    /// Takes in buffers, as [`Self::buffers`] makes them.
    fn merge(&mut self, groups: &Groups, buffers: &[ArrayRef]) -> Result<()>;

    /// The buffers of some groups.
    fn buffers(&self, groups: Range<usize>) -> Result<Vec<ArrayRef>>;

    /// About the size of one group's buffers, if that varies.
    fn group_bytes(&self, _group: usize) -> Option<usize> {
        None
    }

    /// Its size in memory.
    fn bytes(&self) -> usize;

    /// Forgets all groups, and frees their memory.
    fn clear(&mut self);

    /// Whether [`Self::update`] takes [running](Groups::running) groups. It must then be a single fold.
    fn can_run(&self) -> bool {
        false
    }
}

pub(crate) const FAMILIES: &[&[Aggregate]] = &[
    approx_percentile::FUNCTIONS,
    bits::FUNCTIONS,
    bloom::FUNCTIONS,
    choose::FUNCTIONS,
    collect::FUNCTIONS,
    count::FUNCTIONS,
    distinct::FUNCTIONS,
    extreme::FUNCTIONS,
    hyper_log_log::FUNCTIONS,
    moments::FUNCTIONS,
    percentile::FUNCTIONS,
    pivot::FUNCTIONS,
    sum::FUNCTIONS,
];

/// Scalar functions whose first arguments are a buffer, which is never NULL.
pub(crate) const FINAL_VALUES: &[Scalar] = &[
    Scalar::infallible("final_approx_percentile", approx_percentile::final_value).with_fallback(),
    Scalar::infallible("final_bloom_filter", bloom::final_value),
    Scalar::infallible("final_collect", collect::final_array),
    Scalar::infallible("final_hyper_log_log", hyper_log_log::final_value),
    Scalar::infallible("final_listagg", collect::final_text),
    Scalar::infallible("final_mode", distinct::final_mode),
    Scalar::infallible("final_percentile", percentile::final_value).with_fallback(),
];

/// What an accumulator is made from.
pub(crate) struct Signature<'a> {
    call: &'a AggregateCall,
    /// The type of the buffer's first column.
    value_type: &'a DataType,
    scope: Scope,
    spark: &'a Arc<dyn Evaluator>,
}

/// What an accumulator computes. Spark keeps the state of a group in a row, and that of a total in variables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// A value or a buffer for each key.
    Groups,
    /// One task's buffer of a total.
    PartOfTotal,
    /// The one row of a whole table.
    Total,
}

impl Signature<'_> {
    fn element(&self) -> Result<&Field> {
        self.call.element.as_ref().ok_or_else(|| malformed("an aggregate function has no element type"))
    }
}

/// An accumulator without groups.
pub fn accumulator(
    call: &AggregateCall,
    scope: Scope,
    spark: &Arc<dyn Evaluator>,
) -> Result<Box<dyn Accumulator>> {
    let types = call.buffer.iter().map(Field::arrow_type).collect::<Result<Vec<_>>>()?;
    let value_type = types.first().ok_or_else(|| wrong_type(&DataType::Null))?;
    let unknown = || malformed(format_args!("there is no {}", call.kind().as_str_name()));
    let entry = registry::aggregate(call.kind()).ok_or_else(unknown)?;
    (entry.factory)(&Signature { call, value_type, scope, spark })
}

fn wrong_type(data_type: &DataType) -> Error {
    FailureKind::Internal.because(format!("an aggregate function was given a {data_type}"))
}

fn integers(array: &ArrayRef) -> Result<ScalarBuffer<i64>> {
    integer_values(array).ok_or_else(|| wrong_type(array.data_type()))
}

/// Describes values of `field` to a [`SortKeyEncoder`](firesteel_columns::SortKeyEncoder).
fn sort_key(field: &Field, is_descending: bool, nulls_first: bool) -> SortKey {
    SortKey { value: Some(Expr { r#type: Some(field.clone()), kind: None }), is_descending, nulls_first }
}

/// The `selected` rows in which none of `arrays` is NULL. `None` stands for all rows.
fn without_nulls(arrays: &[ArrayRef], selected: Option<&BooleanBuffer>) -> Option<BooleanBuffer> {
    let nulls =
        arrays.iter().filter_map(|array| array.logical_nulls()).filter(|nulls| nulls.null_count() > 0);
    nulls.map(NullBuffer::into_inner).chain(selected.cloned()).reduce(|left, right| &left & &right)
}

/// An array of `data_type`, whose values have the width of `T`.
fn primitive_array<T: ArrowNativeType>(
    values: impl Iterator<Item = Option<T>> + Clone,
    data_type: &DataType,
) -> Result<ArrayRef> {
    let buffer = Buffer::from_vec(values.clone().map(Option::unwrap_or_default).collect());
    let has_nulls = values.clone().any(|value| value.is_none());
    let nulls = has_nulls.then(|| values.map(|value| value.is_some()).collect());
    primitive::array(data_type, buffer, nulls)
}
