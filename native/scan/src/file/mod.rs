//! A Parquet file's bytes and metadata.

pub mod chunk;
pub mod footer;
mod footer_check;
mod read_plan;
pub mod schema;
pub mod source;

pub use read_plan::Span;
