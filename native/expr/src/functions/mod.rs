//! The kernels, one file for each family. A function's name is the one in its Scala table entry.

mod logic;

use firesteel_plan::Result;

use crate::kernel::{Function, Signature};

/// Gives `None` for a name of another family.
type Family = fn(&Signature) -> Result<Option<Function>>;

const FAMILIES: &[Family] = &[
    logic::build,
];

pub fn build(call: &Signature) -> Result<Function> {
    let found = FAMILIES.iter().find_map(|family| family(call).transpose());
    found.unwrap_or_else(|| Err(call.unsupported()))
}
