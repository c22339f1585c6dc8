//! Casts. The second argument is the time zone, if the cast needs one.

mod from_text;
mod nested;
mod number;
mod time;
pub mod to_text;

use firesteel_plan::{Result, TypeKind};

use crate::arrays::relabel;
use crate::kernel::{Function, Signature};
use crate::registry::Scalar;

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::fallible("cast", cast),
    Scalar::infallible("reinterpret", |_| {
        Ok(Function::strict(|args| Ok(relabel(&args.values[0].array, args.data_type)?.into())))
    }),
];

fn cast(call: &Signature) -> Result<Function> {
    use TypeKind::{Array, Date, Map, String, Struct, Timestamp, TimestampNtz};
    Ok(match (call.field(0)?.kind(), call.result.kind()) {
        (Array | Map | Struct, _) => nested::build(call)?,
        (String, _) => from_text::build(call)?.costly(),
        (_, String) => to_text::build(call)?.costly(),
        (Date | Timestamp | TimestampNtz, _) | (_, Timestamp) => time::build(call)?,
        _ => number::build(call)?.taking_narrow(),
    })
}
