//! bit_and, bit_or and bit_xor.

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;
use firesteel_plan::{AggregateKind, Result};

use super::{Accumulator, Groups, Signature, integers, primitive_array, without_nulls};
use crate::registry::Aggregate;

pub const FUNCTIONS: &[Aggregate] = &[
    Aggregate::infallible(AggregateKind::BitAnd, |signature| new(signature, |left, right| left & right)),
    Aggregate::infallible(AggregateKind::BitOr, |signature| new(signature, |left, right| left | right)),
    Aggregate::infallible(AggregateKind::BitXor, |signature| new(signature, |left, right| left ^ right)),
];

fn new(
    signature: &Signature,
    combine: impl Fn(i64, i64) -> i64 + Send + 'static,
) -> Result<Box<dyn Accumulator>> {
    Ok(Box::new(Bits { combine, data_type: signature.value_type.clone(), states: Vec::new() }))
}

struct Bits<F> {
    combine: F,
    data_type: DataType,
    states: Vec<Option<i64>>,
}

impl<F: Fn(i64, i64) -> i64 + Send> Accumulator for Bits<F> {
    fn update(
        &mut self,
        groups: &Groups,
        arguments: &[ArrayRef],
        selected: Option<&BooleanBuffer>,
    ) -> Result<()> {
        let selected = without_nulls(arguments, selected);
        groups.fold(&mut self.states, &integers(&arguments[0])?, selected.as_ref(), |state, value| {
            *state = Some(state.map_or(value, |bits| (self.combine)(bits, value)));
        });
        Ok(())
    }

    fn merge(&mut self, groups: &Groups, buffers: &[ArrayRef]) -> Result<()> {
        self.update(groups, buffers, None)
    }

    fn buffers(&self, groups: Range<usize>) -> Result<Vec<ArrayRef>> {
        let (states, data_type) = (self.states[groups].iter().copied(), &self.data_type);
        Ok(vec![match data_type {
            DataType::Int8 => primitive_array(states.map(|bits| Some(bits? as i8)), data_type)?,
            DataType::Int16 => primitive_array(states.map(|bits| Some(bits? as i16)), data_type)?,
            DataType::Int32 => primitive_array(states.map(|bits| Some(bits? as i32)), data_type)?,
            _ => primitive_array(states, data_type)?,
        }])
    }

    fn bytes(&self) -> usize {
        size_of_val(self.states.as_slice())
    }

    fn clear(&mut self) {
        self.states = Vec::new();
    }

    fn can_run(&self) -> bool {
        true
    }
}
