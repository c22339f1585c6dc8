//! Functions that read and write JSON. They leave to Spark any document that is not strict JSON.

mod from_json;
mod parsed;
mod path;
mod to_json;

use firesteel_plan::{Result, TextValues};
pub use parsed::ParsedDocuments;
use prost::Message;

use crate::kernel::Signature;
use crate::registry::Scalar;

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::fallible("json_path", path::at_path),
    Scalar::fallible("json_fields", path::fields),
    Scalar::fallible("from_json", from_json::build),
    Scalar::fallible("to_json", to_json::build),
];

/// They are the second argument, as a message.
fn options(call: &Signature) -> Result<TextValues> {
    call.bytes(1).and_then(|bytes| TextValues::decode(bytes).ok()).ok_or_else(|| call.unsupported())
}
