//! One file or folder for each operator. None imports another, or the builder.

pub mod aggregate;
pub mod arrow_stream;
pub mod cache_blocks;
pub mod expand;
pub mod filter;
pub mod generate;
pub mod group_limit;
pub mod input;
pub mod join;
pub mod key_filter;
pub mod limit;
pub mod partition;
pub mod positional;
pub mod project;
pub mod range;
pub mod sample;
pub mod scan;
pub mod sort;
pub mod spark_project;
pub mod survey;
pub mod window;
pub mod write_parquet;
pub mod zip;
