//! Spark's expressions and aggregate functions.

pub mod aggregate;
