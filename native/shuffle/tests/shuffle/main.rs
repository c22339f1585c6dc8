//! Tests of blocks, partitioning, hashing and sort keys. One binary, because each is slow to link.

#![expect(clippy::unwrap_used, reason = "test helpers")]

mod blocks;
mod partitions;
mod random;
mod spark_values;
