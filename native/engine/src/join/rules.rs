//! Reads a join's plan in terms of its build and probe sides.

use std::sync::Arc;

use arrow_schema::DataType;
use firesteel_expr::Conditions;
use firesteel_plan::{self as plan, JoinKind, Result};

use crate::build::{malformed, output_types, with_columns_of};
use crate::operator::Context;

/// What a join does with one side's rows, beside pairing them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    None,
    /// Outer: a row without a match is paired with NULLs.
    PadUnmatched,
    KeepMatched,
    KeepUnmatched,
    /// Every row is kept, with a column that tells whether it matched.
    Flag,
}

pub struct Side {
    pub verdict: Verdict,
    pub types: Arc<[DataType]>,
    /// The columns that are output.
    pub output: Vec<bool>,
    /// The columns that the condition reads.
    pub tested: Vec<bool>,
}

/// What stays the same for the whole join.
pub struct Rules {
    pub build: Side,
    pub probe: Side,
    pub builds_left: bool,
    pub outputs_pairs: bool,
    pub condition: Option<Conditions>,
}

impl Rules {
    /// `needed` tells which output columns are read.
    pub fn new(
        plan: &plan::Join,
        inputs: &[plan::Operator],
        mut needed: Vec<bool>,
        context: &Context,
    ) -> Result<Self> {
        let [left, right] = inputs else { return Err(malformed("join")) };
        let (left_types, right_types) = (output_types(left)?, output_types(right)?);
        let (left_verdict, right_verdict) = match plan.kind() {
            JoinKind::Inner => (Verdict::None, Verdict::None),
            JoinKind::LeftOuter => (Verdict::PadUnmatched, Verdict::None),
            JoinKind::RightOuter => (Verdict::None, Verdict::PadUnmatched),
            JoinKind::FullOuter => (Verdict::PadUnmatched, Verdict::PadUnmatched),
            JoinKind::LeftSemi => (Verdict::KeepMatched, Verdict::None),
            JoinKind::LeftAnti | JoinKind::NullAwareAnti => (Verdict::KeepUnmatched, Verdict::None),
            JoinKind::Existence => (Verdict::Flag, Verdict::None),
        };
        let outputs_pairs = matches!(left_verdict, Verdict::None | Verdict::PadUnmatched);
        let (split, width) = (left_types.len(), left_types.len() + right_types.len());
        needed.truncate(if outputs_pairs { width } else { split });
        needed.resize(width, false);
        let tested = with_columns_of(vec![false; width], &plan.condition)?;
        let side = |verdict, types: Vec<_>, columns: std::ops::Range<usize>| Side {
            verdict,
            types: Arc::from(types),
            output: needed[columns.clone()].to_vec(),
            tested: tested[columns].to_vec(),
        };
        let (left, right) =
            (side(left_verdict, left_types, 0..split), side(right_verdict, right_types, split..width));
        let (build, probe) = if plan.builds_left { (left, right) } else { (right, left) };
        let condition = plan
            .condition
            .as_ref()
            .map(|condition| Conditions::compile(std::slice::from_ref(condition), context.spark()));
        Ok(Self {
            build,
            probe,
            builds_left: plan.builds_left,
            outputs_pairs,
            condition: condition.transpose()?,
        })
    }
}

impl Side {
    /// Whether a row of this side can reach the output without a match.
    pub fn keeps_unmatched(&self) -> bool {
        !matches!(self.verdict, Verdict::None | Verdict::KeepMatched)
    }
}
