//! Apache Parquet.

pub mod read;
pub mod write;
