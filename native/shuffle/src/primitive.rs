//! Arrays of fixed-width values as plain memory, so that one kernel serves all types of a width.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, PrimitiveArray, downcast_primitive, downcast_primitive_array};
use arrow_buffer::{Buffer, NullBuffer};
use arrow_schema::DataType;
use firesteel_plan::{Error, FailureKind, Result};

pub fn unsupported(data_type: &DataType) -> Error {
    FailureKind::Internal.because(format!("{data_type} is not the type of any Spark column"))
}

pub fn values(array: &dyn Array) -> Result<&Buffer> {
    downcast_primitive_array!(array => Ok(array.values().inner()), other => Err(unsupported(other)))
}

/// `values` must be aligned for the type.
pub fn array(data_type: &DataType, values: Buffer, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    macro_rules! build {
        ($type:ty) => {
            Arc::new(
                PrimitiveArray::<$type>::try_new(values.into(), nulls)?.with_data_type(data_type.clone()),
            )
        };
    }
    Ok(downcast_primitive!(data_type => (build), other => return Err(unsupported(other))))
}
