//! The scalar functions, one file for each family. Each file lists its own in `FUNCTIONS`.

mod arithmetic;
mod bitwise;
pub(crate) mod bloom;
pub(crate) mod cast;
pub(crate) mod collections;
mod compare;
mod conditional;
mod decimal;
mod digests;
pub(crate) mod digits;
mod fdlibm;
mod floats;
pub(crate) mod hashing;
mod in_spark;
mod item_search;
pub(crate) mod json;
mod lambdas;
mod logic;
mod maths;
mod membership;
mod nested;
mod numbers;
mod radix;
mod regex;
mod rounding;
mod strings;
pub(crate) mod time;
mod vectors;

use crate::registry::Scalar;
pub use compare::comparator;

pub const FAMILIES: &[&[Scalar]] = &[
    crate::aggregate::FINAL_VALUES,
    arithmetic::FUNCTIONS,
    bitwise::FUNCTIONS,
    bloom::FUNCTIONS,
    cast::FUNCTIONS,
    collections::generate::FUNCTIONS,
    collections::join::FUNCTIONS,
    collections::maps::FUNCTIONS,
    collections::reshape::FUNCTIONS,
    collections::search::FUNCTIONS,
    collections::sets::FUNCTIONS,
    collections::sort::FUNCTIONS,
    collections::splice::FUNCTIONS,
    compare::FUNCTIONS,
    conditional::FUNCTIONS,
    decimal::FUNCTIONS,
    digests::FUNCTIONS,
    floats::FUNCTIONS,
    hashing::FUNCTIONS,
    in_spark::FUNCTIONS,
    json::FUNCTIONS,
    lambdas::FUNCTIONS,
    logic::FUNCTIONS,
    maths::FUNCTIONS,
    membership::FUNCTIONS,
    nested::FUNCTIONS,
    radix::FUNCTIONS,
    regex::FUNCTIONS,
    rounding::FUNCTIONS,
    strings::case::FUNCTIONS,
    strings::edit::FUNCTIONS,
    strings::encodings::FUNCTIONS,
    strings::format::FUNCTIONS,
    strings::grow::FUNCTIONS,
    strings::like::FUNCTIONS,
    strings::search::FUNCTIONS,
    strings::slice::FUNCTIONS,
    strings::split::FUNCTIONS,
    strings::url::FUNCTIONS,
    time::dates::FUNCTIONS,
    time::intervals::FUNCTIONS,
    time::pattern::FUNCTIONS,
    time::timestamps::FUNCTIONS,
    time::units::FUNCTIONS,
    vectors::FUNCTIONS,
];
