//! Drops rows before an exchange that a join after it would find no match for.
//!
//! It is only ever a saving: without the memory for the keys, or if most rows pass, it does nothing.

use std::sync::Arc;

use firesteel_columns::{Batch, KeySet, integer_values, non_null_integers};
use firesteel_expr::Projection;
use firesteel_plan::{self as plan, Expr, Result};
use once_cell::unsync::OnceCell;

use crate::context::Context;
use crate::operator::{BoxedOperator, LazyKeySet, Operator};
use crate::plan_columns::{bare_column, malformed};
use crate::shared::{Charge, shared_table};

/// Filtering a batch costs more than it saves if more of its rows than this pass.
const MAX_PASSING_PERCENT: usize = 75;
/// After such a batch, this many batches go untested.
const UNTESTED_BATCHES: u32 = 31;
/// What a key takes while the set is made: its place in a growing list, and its bits.
const BYTES_PER_KEY: usize = 32;

pub struct KeyFilter {
    input: BoxedOperator,
    key: Projection,
    key_column: Option<usize>,
    /// Until the set is made.
    source: Option<Source>,
    /// `None` if there is no memory for it.
    wanted: OnceCell<Option<Arc<KeySet>>>,
    untested_batches: u32,
}

struct Source {
    rows: BoxedOperator,
    key: Vec<Expr>,
    broadcast: u64,
    context: Arc<Context>,
}

impl KeyFilter {
    /// `build` supplies the rows whose keys are wanted.
    pub fn new(
        plan: &plan::KeyFilter,
        input: BoxedOperator,
        build: BoxedOperator,
        context: &Arc<Context>,
    ) -> Result<Self> {
        let (Some(key), Some(wanted_key), Some(broadcast)) = (&plan.key, &plan.wanted_key, plan.broadcast)
        else {
            return Err(malformed("key filter"));
        };
        let source = Source {
            rows: build,
            key: vec![wanted_key.clone()],
            broadcast: broadcast.id,
            context: Arc::clone(context),
        };
        Ok(Self {
            input,
            key: Projection::compile(std::slice::from_ref(key), context.spark())?,
            key_column: bare_column(key),
            source: Some(source),
            wanted: OnceCell::new(),
            untested_batches: 0,
        })
    }
}

impl Source {
    /// The executor's set, if it has room for one.
    fn key_set(mut self) -> Result<Option<Arc<KeySet>>> {
        shared_table(self.broadcast, &self.key, &self.context, || {
            let mut charge = Charge::new(self.broadcast, &self.context);
            let (mut key, mut keys) = (Projection::compile(&self.key, self.context.spark())?, Vec::new());
            while let Some(batch) = self.rows.next()? {
                if !charge.set((keys.len() + batch.rows) * BYTES_PER_KEY)? {
                    return Ok(None);
                }
                keys.extend_from_slice(
                    &non_null_integers(&key.evaluate(&batch)?[0]).ok_or_else(|| malformed("key"))?,
                );
            }
            let set = Arc::new(KeySet::new(&keys));
            Ok(charge.settle(set.bytes())?.then_some(set))
        })
    }
}

impl Operator for KeyFilter {
    fn next(&mut self) -> Result<Option<Batch>> {
        let wanted = self.wanted.get_or_try_init(|| -> Result<_> {
            let Some(source) = self.source.take() else { return Ok(None) };
            let wanted = source.key_set()?;
            if let Some(column) = self.key_column {
                self.input.push_runtime_filter(column, &|| wanted.clone());
            }
            Ok(wanted)
        })?;
        while let Some(batch) = self.input.next()? {
            let (Some(wanted), 0) = (wanted, self.untested_batches) else {
                self.untested_batches = self.untested_batches.saturating_sub(1);
                return Ok(Some(batch));
            };
            let keys = integer_values(&self.key.evaluate(&batch)?[0]).ok_or_else(|| malformed("key"))?;
            let passed = wanted.may_contain(&keys);
            match passed.count_set_bits() {
                0 => {}
                passing if 100 * passing > MAX_PASSING_PERCENT * batch.rows => {
                    self.untested_batches = UNTESTED_BATCHES;
                    return Ok(Some(batch));
                }
                _ => return batch.filter(&passed).map(Some),
            }
        }
        Ok(None)
    }

    fn push_runtime_filter(&mut self, column: usize, key_set: LazyKeySet) {
        self.input.push_runtime_filter(column, key_set);
    }
}

#[cfg(test)]
mod tests {
    use firesteel_plan::TypeKind::Long;
    use firesteel_plan::operator::Kind;
    use firesteel_plan::{self as plan, SharedTable};

    use crate::release_shared_table;
    use crate::testing::plans::{column, input, operator};
    use crate::testing::{Query, Table, host};

    fn query(rows: &Table, wanted: &Table, broadcast: u64) -> Query {
        let key = Some(column(&[Long], 0));
        let filter = plan::KeyFilter {
            key: key.clone(),
            wanted_key: key,
            broadcast: Some(SharedTable { id: broadcast }),
        };
        let inputs = vec![input(0, rows), input(1, wanted)];
        Query::ordered(operator(Kind::KeyFilter(filter), inputs, &[Long]), &[rows, wanted])
    }

    #[test]
    fn it_drops_rows_without_a_match_unless_it_gets_no_memory() {
        let (rows, wanted) = (Table::of_integers(0..100), Table::of_integers((0..50).step_by(3)));
        let query = query(&rows, &wanted, 3);
        query.check(&rows.rows, "without memory");
        query.check_on(host(0).keeping_shared_tables(1 << 20), &wanted.rows, "with memory");
        release_shared_table(3);
    }

    #[test]
    fn it_stops_testing_after_a_batch_of_which_most_rows_pass() {
        let (rows, wanted) = (Table::of_integers(0..100), Table::of_integers(0..20));
        query(&rows, &wanted, 4).check_on(
            host(0).keeping_shared_tables(1 << 20),
            &rows.rows,
            "mostly passing",
        );
        release_shared_table(4);
    }
}
