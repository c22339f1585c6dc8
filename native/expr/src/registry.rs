//! Every function that native code has.
//!
//! An entry stands beside its kernel, in the `FUNCTIONS` of its family's file. The Scala side has an
//! entry too, and `tests/sql/test_registry.py` holds the two lists equal.

use std::collections::HashMap;

use firesteel_plan::{AggregateKind, Expr, Result, expr};
use once_cell::sync::Lazy;

use crate::aggregate::{self, Accumulator};
use crate::kernel::{Function, Signature};
use crate::scalar;

/// What an entry states about its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Facts {
    /// Spark may raise an error for it. It is true where that has not been ruled out.
    pub can_fail: bool,
    /// Some rows are left to Spark. The evaluator refuses them from any other function.
    pub can_fall_back: bool,
    /// Equal arguments give equal results.
    pub is_deterministic: bool,
}

impl Facts {
    const INFALLIBLE: Self = Self { can_fail: false, can_fall_back: false, is_deterministic: true };
    /// Only Spark raises errors, so a row that fails falls back.
    const FALLIBLE: Self = Self { can_fail: true, can_fall_back: true, ..Self::INFALLIBLE };
}

type ScalarFactory = fn(&Signature) -> Result<Function>;

/// The entry of a scalar function.
pub(crate) struct Scalar {
    pub name: &'static str,
    pub facts: Facts,
    pub factory: ScalarFactory,
}

impl Scalar {
    /// A function whose kernel computes every row.
    pub const fn infallible(name: &'static str, factory: ScalarFactory) -> Self {
        Self { name, facts: Facts::INFALLIBLE, factory }
    }

    /// A function that leaves rows to Spark, which may raise an error for them.
    pub const fn fallible(name: &'static str, factory: ScalarFactory) -> Self {
        Self { name, facts: Facts::FALLIBLE, factory }
    }

    /// For an infallible function that leaves unusual rows to Spark.
    pub const fn with_fallback(mut self) -> Self {
        self.facts.can_fall_back = true;
        self
    }
}

type AggregateFactory = fn(&aggregate::Signature) -> Result<Box<dyn Accumulator>>;

/// The entry of an aggregate function, which the plan names by its kind.
pub(crate) struct Aggregate {
    pub kind: AggregateKind,
    pub facts: Facts,
    pub factory: AggregateFactory,
}

impl Aggregate {
    pub const fn infallible(kind: AggregateKind, factory: AggregateFactory) -> Self {
        Self { kind, facts: Facts::INFALLIBLE, factory }
    }

    /// A function that can fail as it takes in a value, or as its result is computed.
    pub const fn fallible(kind: AggregateKind, factory: AggregateFactory) -> Self {
        Self { kind, facts: Facts::FALLIBLE, factory }
    }
}

fn scalars() -> impl Iterator<Item = &'static Scalar> {
    scalar::FAMILIES.iter().copied().flatten()
}

fn aggregates() -> impl Iterator<Item = &'static Aggregate> {
    aggregate::FAMILIES.iter().copied().flatten()
}

pub(crate) fn scalar(name: &str) -> Option<&'static Scalar> {
    static BY_NAME: Lazy<HashMap<&str, &Scalar>> =
        Lazy::new(|| scalars().map(|entry| (entry.name, entry)).collect());
    BY_NAME.get(name).copied()
}

pub(crate) fn aggregate(kind: AggregateKind) -> Option<&'static Aggregate> {
    static BY_KIND: Lazy<HashMap<AggregateKind, &Aggregate>> =
        Lazy::new(|| aggregates().map(|entry| (entry.kind, entry)).collect());
    BY_KIND.get(&kind).copied()
}

/// Whether nothing but time is lost if `expr` is not evaluated.
pub fn cannot_fail(expr: &Expr) -> bool {
    match &expr.kind {
        Some(expr::Kind::Column(_) | expr::Kind::Literal(_)) => true,
        Some(expr::Kind::Call(call)) => {
            scalar(&call.function).is_some_and(|entry| !entry.facts.can_fail)
                && call.arguments.iter().chain(&call.lambdas).all(cannot_fail)
        }
        Some(expr::Kind::Lazy(_)) | None => false,
    }
}

/// The name and the facts of each function. An aggregate's name is that of its kind in the protobuf.
pub fn list() -> impl Iterator<Item = (&'static str, Facts)> {
    let scalars = scalars().map(|entry| (entry.name, entry.facts));
    scalars.chain(aggregates().map(|entry| (entry.kind.as_str_name(), entry.facts)))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::list;

    #[test]
    fn no_name_has_two_entries() {
        let mut names = HashSet::new();
        for (name, _) in list() {
            assert!(names.insert(name), "{name}");
        }
    }

    /// The evaluator runs a kernel once for equal calls, for constants and for a dictionary's entry, and
    /// also on rows that a guard rejects. It must stop that for a function that is not deterministic.
    #[test]
    fn every_function_is_deterministic() {
        for (name, facts) in list() {
            assert!(facts.is_deterministic, "{name}");
        }
    }
}
