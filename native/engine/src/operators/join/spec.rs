//! Reads a join's plan in terms of its build and probe sides.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{BooleanArray, new_null_array};
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;
use firesteel_columns::Batch;
use firesteel_expr::{Conditions, Projection};
use firesteel_plan::{self as plan, Expr, JoinKind, Result};

use crate::context::Context;
use crate::plan_columns::with_columns_of;

/// A reader keeps the last dictionary alive, unaccounted, after its table has gone. It is at most this many batches' size.
const DICTIONARY_BATCHES: usize = 2;

/// What it means for a row of one side to have a match, or none.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Nothing: its rows only serve as matches for the other side.
    Inner,
    /// A row without a match is padded with NULLs.
    Outer,
    /// A row is output once if it has a match.
    Semi,
    /// A row is output if it has no match.
    Anti,
    /// Every row is output, with a column that tells whether it has a match.
    Existence,
}

pub struct Side {
    pub role: Role,
    pub types: Arc<[DataType]>,
    pub key_exprs: Vec<Expr>,
    pub key_projection: Projection,
    /// The columns that are output.
    pub output: Vec<bool>,
    /// The columns that the condition reads.
    pub tested: Vec<bool>,
    /// The columns that the input must supply: the above, and those that the keys read.
    pub used: Vec<bool>,
}

/// What stays the same for the whole join.
pub struct JoinSpec {
    pub build: Side,
    pub probe: Side,
    pub builds_left: bool,
    /// False if only the left side's rows are output.
    pub outputs_pairs: bool,
    pub condition: Option<Conditions>,
    /// The condition has effects, so a failure is not looked for in fewer pairs.
    pub tests_once: bool,
    pub searches_backwards: bool,
    /// A string column of the table is output as a dictionary, and not copied, up to this size.
    pub dictionary_bytes: usize,
}

impl JoinSpec {
    /// `needed` tells which output columns are read, and `is_grouped` whether an aggregate does that.
    pub fn new(
        plan: &plan::Join,
        left_types: Vec<DataType>,
        right_types: Vec<DataType>,
        mut needed: Vec<bool>,
        is_grouped: bool,
        context: &Context,
    ) -> Result<Self> {
        let (left_role, right_role) = match plan.kind() {
            JoinKind::Inner => (Role::Inner, Role::Inner),
            JoinKind::LeftOuter => (Role::Outer, Role::Inner),
            JoinKind::RightOuter => (Role::Inner, Role::Outer),
            JoinKind::FullOuter => (Role::Outer, Role::Outer),
            JoinKind::LeftSemi => (Role::Semi, Role::Inner),
            JoinKind::LeftAnti | JoinKind::NullAwareAnti => (Role::Anti, Role::Inner),
            JoinKind::Existence => (Role::Existence, Role::Inner),
        };
        let outputs_pairs = matches!(left_role, Role::Inner | Role::Outer);
        let (split, width) = (left_types.len(), left_types.len() + right_types.len());
        needed.truncate(if outputs_pairs { width } else { split });
        needed.resize(width, false);
        let tested = with_columns_of(vec![false; width], &plan.condition)?;
        let side = |role, types: Vec<_>, key_exprs: &[Expr], columns: Range<usize>| -> Result<Side> {
            let output_or_tested = columns.clone().map(|column| needed[column] || tested[column]).collect();
            Ok(Side {
                role,
                types: types.into(),
                used: with_columns_of(output_or_tested, key_exprs)?,
                key_exprs: key_exprs.to_vec(),
                key_projection: Projection::compile(key_exprs, context.spark())?,
                output: needed[columns.clone()].to_vec(),
                tested: tested[columns].to_vec(),
            })
        };
        let left = side(left_role, left_types, &plan.left_keys, 0..split)?;
        let right = side(right_role, right_types, &plan.right_keys, split..width)?;
        let (mut build, mut probe) = if plan.builds_left { (left, right) } else { (right, left) };
        probe.key_projection = probe.key_projection.within(context.expression_bytes());
        if plan.broadcast.is_some() {
            // Another join may share the table, and read other columns.
            build.used.fill(true);
        }
        let room = if plan.tests_once { usize::MAX } else { context.expression_bytes() };
        let condition = plan
            .condition
            .as_ref()
            .map(|condition| Conditions::compile(std::slice::from_ref(condition), context.spark()));
        Ok(Self {
            build,
            probe,
            builds_left: plan.builds_left,
            outputs_pairs,
            condition: condition.transpose()?.map(|condition| condition.within(room)),
            tests_once: plan.tests_once,
            searches_backwards: plan.searches_backwards,
            // An aggregate looks each entry up once and keeps no batch. Other readers would copy the rows anyway.
            dictionary_bytes: if is_grouped { DICTIONARY_BATCHES * context.batch_bytes } else { 0 },
        })
    }

    /// The left columns, then the right ones.
    pub fn combine(&self, probe: Batch, build: Batch) -> Batch {
        let (mut left, right) = if self.builds_left { (build, probe) } else { (probe, build) };
        left.columns.extend(right.columns);
        left
    }
}

impl Side {
    /// The rows that a semi, anti or existence join outputs, or those that an outer join pads.
    pub fn rows_for_role(&self, batch: &Batch, matched: &[bool]) -> Result<Batch> {
        let (mut batch, matched) =
            (batch.keep_only(&self.output), BooleanBuffer::collect_bool(matched.len(), |row| matched[row]));
        match self.role {
            Role::Semi => batch.filter(&matched),
            Role::Existence => {
                batch.columns.push(Arc::new(BooleanArray::new(matched, None)));
                Ok(batch)
            }
            _ => batch.filter(&!&matched),
        }
    }

    pub fn nulls(&self, rows: usize) -> Batch {
        let column = |(data_type, &is_output)| {
            new_null_array(if is_output { data_type } else { &DataType::Null }, rows)
        };
        Batch { columns: self.types.iter().zip(&self.output).map(column).collect(), rows }
    }

    /// Whether a row of this side can reach the output without a match.
    pub fn keeps_unmatched(&self) -> bool {
        !matches!(self.role, Role::Inner | Role::Semi)
    }
}
