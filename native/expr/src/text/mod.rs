//! Typed values from JSON and CSV text, for functions and for scans.
//!
//! Only text of which there is one reading is taken. For any other, a method gives `None` and the caller
//! hands the whole record to Spark.

mod builder;
mod fields;
pub mod json;
mod json_rows;
#[cfg(test)]
mod json_tests;
pub(crate) mod json_text;
pub(crate) mod times;

pub use builder::Builder;
pub use fields::FieldReader;
pub use json_rows::JsonRows;

/// The JVM's decoders replace invalid bytes, each in its own way.
#[inline]
pub fn as_utf8(bytes: &[u8]) -> Option<&str> {
    simdutf8::basic::from_utf8(bytes).ok()
}
