//! What the native crates share with the JVM: the protobuf messages, their Arrow meaning, and the
//! traits through which native code sees its host.

mod batch;
pub mod bits;
pub mod cpu;
mod failure;
mod floats;
pub mod host;
mod key_set;
pub mod memory;
pub mod murmur3;
pub mod primitive;
mod types;
mod values;

#[expect(missing_docs, reason = "generated from the proto folder")]
mod messages {
    include!(concat!(env!("OUT_DIR"), "/firesteel.rs"));
}

pub use batch::{Batch, array_bytes, flatten, is_same_dictionary};
pub use failure::{Error, Result};
pub use floats::{normalize_f32, normalize_f64};
pub use key_set::KeySet;
pub use messages::*;
pub use primitive::{integer_values, non_null_integers, raw_values};
pub use types::{MAX_DECIMAL64_DIGITS, child_field};
pub use values::decimal_from_be_bytes;
