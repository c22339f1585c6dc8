//! Functions that make, rearrange and search whole arrays and maps.
//!
//! `build` makes their results, `keys` compares their items, and `item_set` finds equal ones.

pub mod build;
pub mod generate;
mod item_set;
pub mod join;
mod keys;
pub mod maps;
pub mod reshape;
pub mod search;
pub mod sets;
pub mod sort;
pub mod splice;
