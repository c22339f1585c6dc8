//! Partitioning and the block format.
