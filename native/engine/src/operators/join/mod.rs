//! The hash join, which is also the nested-loop join: that is the case of no keys.
//!
//! If the build side fits in memory, the probe side streams past it. If not, both sides are partitioned
//! into files by key, and each pair of files is joined in the same way. When partitioning cannot help,
//! as with one very heavy key, the build side is taken a table at a time, and the probe side is read
//! once for each table.
//!
//! A table can also be spilled while it is being probed. Its rows and the remaining probe rows are then
//! joined in the same ways.

mod load;
mod marks;
mod pairs;
mod pass;
mod probe;
mod probe_batch;
mod rows;
mod spec;
mod state;
mod table;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBufferBuilder;
use arrow_schema::DataType;
use firesteel_columns::Batch;
use firesteel_plan::{self as plan, FailureKind, JoinKind, Result};
use firesteel_runtime::memory::Holder;

use crate::chain::{Chain, replay};
use crate::context::Context;
use crate::evaluated::Evaluated;
use crate::operator::{BoxedOperator, LazyKeySet, Operator};
use crate::peekable::Peekable;
use crate::plan_columns::bare_column;
use load::{load, load_shared, make_table};
use marks::BuildMarks;
use pass::{Pass, ProbeSource, Turn};
use probe::{History, Prober, Unfinished};
pub use spec::JoinSpec;
use spec::Role;
use state::{Spilled, State};
use table::Table;

pub struct Join {
    spec: JoinSpec,
    broadcast: Option<u64>,
    waits_for_probe_row: bool,
    not_in: Option<NotIn>,
    /// Still to be joined, the next one last.
    passes: Vec<Pass>,
    current: Option<Probing>,
    /// Which probe rows have a match, between two turns.
    probe_matched: Option<BooleanBufferBuilder>,
    state: Arc<Holder<State>>,
    context: Arc<Context>,
}

/// What NOT IN has to know of the whole build side.
#[derive(Default)]
struct NotIn {
    has_rows: bool,
    has_null: bool,
}

/// The probe side of the table that is in the state.
struct Probing {
    /// `None` after its last row.
    source: Option<Evaluated>,
    /// Rows and their keys, which the prober has not been given yet.
    pulled: Option<(Batch, Vec<ArrayRef>)>,
    needs_keys: bool,
    /// The table's pass, without its rows.
    pass: Pass,
}

impl Join {
    /// Each input supplies the columns that its side of `spec` uses, and `build` supplies them flat.
    pub fn new(
        plan: &plan::Join,
        spec: JoinSpec,
        build: BoxedOperator,
        probe: BoxedOperator,
        context: &Arc<Context>,
    ) -> Self {
        Self {
            broadcast: plan.broadcast.map(|shared| shared.id),
            waits_for_probe_row: plan.waits_for_probe_row,
            not_in: (plan.kind() == JoinKind::NullAwareAnti).then(NotIn::default),
            passes: vec![Pass::of_inputs(build, probe, &spec)],
            current: None,
            probe_matched: None,
            state: Holder::new(State::new(&spec.build.types, context), &context.pool),
            context: Arc::clone(context),
            spec,
        }
    }

    /// Starts to probe, or turns the pass into smaller ones.
    fn start(&mut self, mut pass: Pass) -> Result<()> {
        if std::mem::take(&mut self.waits_for_probe_row) {
            let mut probe = Peekable::new(pass.probe.open());
            if !probe.has_rows(1)? {
                return Ok(());
            }
            pass.probe = ProbeSource::Input(Box::new(probe));
        }
        let holder = Arc::clone(&self.state);
        if let Some(id) = self.broadcast.take()
            && let Some(table) = load_shared(id, &mut pass, &mut self.spec.build, &self.context)?
        {
            self.start_probing(table, None, pass, &mut *holder.lock()?);
            return Ok(());
        }
        let is_whole = load(&mut pass, &holder, &self.context)?;
        if !is_whole && !pass.can_partition {
            pass.probe = ProbeSource::File(pass.probe.into_file(&self.spec.probe, &self.context)?);
        }
        let mut state = holder.lock()?;
        if let Some(spilled) = state.spilled.take() {
            drop(state);
            return self.start_again(pass, spilled);
        }
        if !is_whole && pass.can_partition {
            pass.put_back(state.take_loaded());
            drop(state);
            return self.partition(pass);
        }
        if !is_whole && let ProbeSource::File(file) = &pass.probe {
            let turn = pass.turn.unwrap_or(Turn { first_row: 0, is_last: true });
            let (probe, this_turn) = (ProbeSource::File(file.clone()), Turn { is_last: false, ..turn });
            let this_table = Pass { probe, turn: Some(this_turn), ..pass.without_rows() };
            self.passes.push(Pass { turn: Some(turn), ..pass });
            pass = this_table;
        }
        let (table, marks) =
            make_table(std::mem::take(&mut state.loaded), &mut self.spec.build, &self.context)?;
        state.memory.shrink_to(table.bytes());
        self.start_probing(table, marks, pass, &mut state);
        Ok(())
    }

    /// Goes on with a pass whose first build rows were spilled.
    fn start_again(&mut self, mut pass: Pass, spilled: Spilled) -> Result<()> {
        pass.put_back(Box::new(spilled.build_rows.read()));
        if pass.can_partition {
            return self.partition(pass);
        }
        self.passes.push(Pass { max_bytes: spilled.bytes / 2, ..pass });
        Ok(())
    }

    fn partition(&mut self, pass: Pass) -> Result<()> {
        let observe = |keys: &[ArrayRef]| {
            if let Some(not_in) = &mut self.not_in {
                not_in.has_rows = true;
                not_in.has_null |= keys[0].logical_null_count() > 0;
            }
        };
        self.passes.extend(pass.partition(&mut self.spec, &self.context, observe)?);
        Ok(())
    }

    fn start_probing(&mut self, table: Arc<Table>, marks: Option<Vec<bool>>, pass: Pass, state: &mut State) {
        let is_empty = table.row_count() == 0;
        if let Some(not_in) = &mut self.not_in {
            not_in.has_rows |= !is_empty;
            not_in.has_null |= table.has_null_key();
        }
        let (mut spent, mut probe) = (pass.without_rows(), pass.probe.open());
        if spent.turn.is_none() && !self.spec.probe.keeps_unmatched() {
            if is_empty {
                state.stop_probing();
                return;
            }
            for (key, expr) in self.spec.probe.key_exprs.iter().enumerate() {
                if let Some(column) = bare_column(expr) {
                    probe.push_runtime_filter(column, &|| table.key_set(key));
                }
            }
        }
        if self.spec.build.role != Role::Inner {
            spent.build_types = self.spec.build.types.iter().cloned().chain([DataType::Boolean]).collect();
        }
        let history = spent.turn.map(|turn| History {
            matched: self.probe_matched.take().unwrap_or_else(|| BooleanBufferBuilder::new(0)),
            next_row: turn.first_row,
            is_last_table: turn.is_last,
        });
        let marks = BuildMarks::new(&table, &self.spec, marks);
        state.types = Arc::clone(&spent.build_types);
        state.prober = Some(Prober::new(table, marks, history));
        // Spark's anti join computes no key if there is nothing to match, so none can fail.
        let needs_keys = self.spec.probe.role != Role::Anti || !is_empty || self.null_matches();
        self.current =
            Some(Probing { source: Some(Evaluated::new(probe)), pulled: None, needs_keys, pass: spent });
    }

    /// NULL NOT IN (...) is true only of an empty list.
    fn null_matches(&self) -> bool {
        self.not_in.as_ref().is_some_and(|not_in| not_in.has_rows)
    }

    /// Takes one step with the current table. Only some steps have output.
    fn probe(&mut self) -> Result<Option<Batch>> {
        let (holder, null_matches) = (Arc::clone(&self.state), self.null_matches());
        let mut state = holder.lock()?;
        if let Some(spilled) = state.spilled.take() {
            drop(state);
            return self.resume(spilled).map(|()| None);
        }
        let (Some(probing), Some(prober)) = (&mut self.current, &mut state.prober) else {
            return Err(FailureKind::Internal.because("a join has lost its table"));
        };
        if let Some((batch, keys)) = probing.pulled.take() {
            prober.push(batch, &keys, null_matches, &self.spec, &self.context)?;
        }
        if let Some(batch) = prober.next(&mut self.spec, &self.context)? {
            return Ok(Some(batch));
        }
        let Some(source) = &mut probing.source else {
            let batch = prober.next_build_rows(&self.spec, &self.context)?;
            if batch.is_none() {
                let history = state.stop_probing().and_then(|unfinished| unfinished.history);
                self.probe_matched = history.filter(|it| !it.is_last_table).map(|it| it.matched);
                self.current = None;
            }
            return Ok(batch);
        };
        drop(state);
        let keys = &mut self.spec.probe.key_projection;
        probing.pulled =
            source.next(|batch| if probing.needs_keys { keys.evaluate(batch) } else { Ok(Vec::new()) })?;
        if probing.pulled.is_none() {
            probing.source = None;
        }
        Ok(None)
    }

    /// Makes a pass of what was left when the current table was spilled.
    fn resume(&mut self, mut spilled: Spilled) -> Result<()> {
        let (Some(Probing { source, pulled, mut pass, .. }), Some(Unfinished { probe_rows, history })) =
            (self.current.take(), spilled.unfinished.take())
        else {
            return Err(FailureKind::Internal.because("a join has lost its probe side"));
        };
        let at_hand = replay(probe_rows.into_iter().chain(pulled.map(|(batch, _)| batch)));
        let to_come = source.map_or_else(|| replay([]), |source| Box::new(source));
        pass.probe = ProbeSource::Input(Chain::of([at_hand, to_come]));
        if let Some(history) = history {
            pass.turn = Some(Turn { first_row: history.next_row, is_last: history.is_last_table });
            self.probe_matched = Some(history.matched);
        }
        self.start_again(pass, spilled)
    }
}

impl Operator for Join {
    fn next(&mut self) -> Result<Option<Batch>> {
        while !self.not_in.as_ref().is_some_and(|not_in| not_in.has_null) {
            if self.current.is_none() {
                let Some(pass) = self.passes.pop() else { break };
                self.start(pass)?;
            } else if let Some(batch) = self.probe()? {
                return Ok(Some(batch));
            }
        }
        Ok(None)
    }

    fn push_runtime_filter(&mut self, column: usize, key_set: LazyKeySet) {
        let JoinSpec { build, probe, builds_left, outputs_pairs, .. } = &self.spec;
        let [Pass { build: build_input, probe: ProbeSource::Input(probe_input), .. }] =
            self.passes.as_mut_slice()
        else {
            return;
        };
        let left_width = if *builds_left { build } else { probe }.types.len();
        let (is_left, column) =
            if column < left_width { (true, column) } else { (false, column - left_width) };
        // Leaving a row out must not make one of the other side count as unmatched.
        let (input, other) =
            if is_left == *builds_left { (build_input, probe) } else { (probe_input, build) };
        let is_shared = is_left == *builds_left && self.broadcast.is_some();
        if (is_left || *outputs_pairs) && other.role == Role::Inner && !is_shared {
            input.push_runtime_filter(column, key_set);
        }
    }
}
