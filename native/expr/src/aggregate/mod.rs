//! Aggregate functions, up to Spark's buffers. Spark's own result expressions take it from there.

mod choose;
mod count;
mod groups;
mod moments;
mod sum;

use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer, NullBuffer};
use arrow_schema::DataType;
use firesteel_columns::primitive;
use firesteel_plan::{AggregateCall, Error, FailureKind, Field, Result};
use firesteel_runtime::host::Evaluator;

use crate::arrays::malformed;
use crate::registry::{self, Aggregate};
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

    /// Its size in memory.
    fn bytes(&self) -> usize;

    /// Forgets all groups, and frees their memory.
    fn clear(&mut self);

    /// Whether [`Self::update`] takes [running](Groups::running) groups. It must then be a single fold.
    fn can_run(&self) -> bool {
        false
    }
}

pub(crate) const FAMILIES: &[&[Aggregate]] =
    &[choose::FUNCTIONS, count::FUNCTIONS, moments::FUNCTIONS, sum::FUNCTIONS];

/// What an accumulator is made from.
pub(crate) struct Signature<'a> {
    call: &'a AggregateCall,
    /// The type of the buffer's first column.
    value_type: &'a DataType,
    is_total: bool,
    spark: &'a Arc<dyn Evaluator>,
}

/// An accumulator without groups. `is_total` says that it computes the one row of a whole table.
pub fn accumulator(
    call: &AggregateCall,
    is_total: bool,
    spark: &Arc<dyn Evaluator>,
) -> Result<Box<dyn Accumulator>> {
    let types = call.buffer.iter().map(Field::arrow_type).collect::<Result<Vec<_>>>()?;
    let value_type = types.first().ok_or_else(|| wrong_type(&DataType::Null))?;
    let unknown = || malformed(format_args!("there is no {}", call.kind().as_str_name()));
    let entry = registry::aggregate(call.kind()).ok_or_else(unknown)?;
    (entry.factory)(&Signature { call, value_type, is_total, spark })
}

fn wrong_type(data_type: &DataType) -> Error {
    FailureKind::Internal.because(format!("an aggregate function was given a {data_type}"))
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
