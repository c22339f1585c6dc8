//! What the operators' tests share. They run a plan over plain rows, and compare with a reference.

pub mod plans;
mod query;
mod rows;

pub use query::{Outcome, Query, host};
pub use rows::{Row, Table, Value, nullable, text};
