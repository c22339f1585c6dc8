//! Files' bytes in, Arrow batches with Spark's semantics out.

pub mod parquet;
mod scan;
mod table;
pub mod text;

pub use scan::{FileScan, FormatReader, scan_to_end};
