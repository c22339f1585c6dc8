//! The hash aggregate.
//!
//! When memory runs out, a partial aggregate hands on the groups it has. A final one partitions them
//! into files by key, and later merges each file on its own, partitioning again if need be.
//!
//! A final one also partitions its rows when its table has outgrown the CPU's caches and goes on growing.
//! Those partitions stay in memory if they can, where they take far less room than the table would.

mod arguments;
#[cfg(test)]
mod collection_tests;
mod table;
#[cfg(test)]
mod tests;
mod trial;

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_array::{ArrayRef, new_empty_array};
use arrow_schema::DataType;
use firesteel_columns::Batch;
use firesteel_plan::{self as plan, AggregateCall, AggregateKind, Result};
use firesteel_runtime::memory::{Holder, Reservation, Spillable};

use crate::context::Context;
use crate::evaluated::Evaluated;
use crate::operator::{BoxedOperator, LazyKeySet, Operator};
use crate::plan_columns::{bare_column, malformed};
use crate::spill::{PartitionedSpill, SpillFile, SpillReader};
use arguments::Arguments;
use table::{GroupTable, Rows};
use trial::Trial;

/// How often a group may be partitioned. After that, memory is found for it or the task fails.
const MAX_SPILL_DEPTH: u32 = 5;
/// A smaller batch says too little about the input to judge the table by.
const MIN_TELLING_ROWS: usize = 256;
/// From this many groups on, a final aggregate whose rows mostly bring new ones partitions them first.
const LARGE_GROUPS: usize = 512 << 10;
/// About what a group takes for each key and each column of a buffer.
const BUFFER_BYTES: usize = 8;

pub struct Aggregate {
    source: Source,
    arguments: Arguments,
    /// For each key that is a bare input column, that column.
    key_columns: Vec<Option<usize>>,
    state: Arc<Holder<State>>,
}

/// One partition of a final aggregate's groups.
struct SpilledGroups {
    file: SpillFile,
    /// How often they have been partitioned.
    depth: u32,
}

enum Source {
    Input(Evaluated),
    Spill(SpillReader),
    Ended,
}

struct State {
    table: GroupTable,
    is_partial: bool,
    /// Present if it may hand on its groups, or rows, when the table does not pay.
    trial: Option<Trial>,
    /// The table is being output, and takes no rows until it is empty.
    is_draining: bool,
    /// Finished output that had to make room.
    spilled_output: VecDeque<SpillReader>,
    partitions: Option<PartitionedSpill>,
    /// Its rows are buffers already, so a partition can take them as they come.
    only_merges: bool,
    /// Rows go straight to `partitions`.
    is_partitioning: bool,
    /// Still to be merged, the next one last.
    spilled: Vec<SpilledGroups>,
    /// For the partitions that are in memory, but for the one that is being merged.
    held_memory: Reservation,
    merging_memory: Reservation,
    /// How often the rows of the current source have been partitioned.
    depth: u32,
    memory: Reservation,
    types: Arc<[DataType]>,
    context: Arc<Context>,
}

impl Aggregate {
    pub fn new(
        plan: &plan::Aggregate,
        input: BoxedOperator,
        types: Vec<DataType>,
        context: &Arc<Context>,
    ) -> Result<Self> {
        let key_types = types.get(..plan.keys.len()).ok_or_else(|| malformed("aggregate"))?;
        let arguments = Arguments::new(plan, context)?;
        let mut table = GroupTable::new(plan, key_types, context)?;
        if plan.keys.is_empty() {
            // Makes the one group, which is output even if no row comes.
            let no_rows = Batch { columns: types.iter().map(new_empty_array).collect(), rows: 0 };
            table.add(&arguments.of_output(&no_rows))?;
        }
        // Which groups a partial aggregate hands on early depends on the order of its rows, and on memory.
        let is_partial = plan.is_partial && !context.is_checksummed;
        let state = State {
            table,
            is_partial,
            trial: (is_partial && !plan.functions.iter().any(depends_on_parts)).then(Trial::new),
            is_draining: false,
            spilled_output: VecDeque::new(),
            partitions: None,
            only_merges: !is_partial && plan.functions.iter().all(|call| call.is_merge),
            is_partitioning: false,
            spilled: Vec::new(),
            held_memory: context.pool.reservation(),
            merging_memory: context.pool.reservation(),
            depth: 0,
            memory: context.pool.reservation(),
            types: types.as_slice().into(),
            context: Arc::clone(context),
        };
        // Each row may start a group, and the table's growth is accounted only afterwards.
        let max_rows = if plan.keys.is_empty() {
            usize::MAX
        } else {
            (context.batch_bytes / (BUFFER_BYTES * types.len())).max(1)
        };
        let key_columns = plan.keys.iter().map(bare_column).collect();
        Ok(Self {
            source: Source::Input(Evaluated::in_parts(input, max_rows)),
            arguments,
            key_columns,
            state: Holder::new(state, &context.pool),
        })
    }
}

/// Whether it shows into how many buffers a group was split. A sketch would also be merged once for each row.
fn depends_on_parts(call: &AggregateCall) -> bool {
    matches!(call.kind(), AggregateKind::ApproxPercentile | AggregateKind::CollectSet)
}

impl Operator for Aggregate {
    fn next(&mut self) -> Result<Option<Batch>> {
        loop {
            if let Some(batch) = self.state.lock()?.output()? {
                return Ok(Some(batch));
            }
            let rows = match &mut self.source {
                Source::Input(input) => {
                    input.next(|batch| self.arguments.evaluate(batch))?.map(|(_, rows)| rows)
                }
                Source::Spill(file) => file.next()?.map(|batch| self.arguments.of_output(&batch)),
                Source::Ended => {
                    let Some(file) = self.state.lock()?.next_partition()? else { return Ok(None) };
                    self.source = Source::Spill(file.read());
                    continue;
                }
            };
            match rows {
                Some(rows) => self.state.lock()?.add(&rows)?,
                None => {
                    self.source = Source::Ended;
                    self.state.lock()?.finish()?;
                }
            }
        }
    }

    fn push_runtime_filter(&mut self, column: usize, key_set: LazyKeySet) {
        if let (Source::Input(source), Some(&Some(column))) = (&mut self.source, self.key_columns.get(column))
        {
            source.input.push_runtime_filter(column, key_set);
        }
    }
}

impl State {
    fn add(&mut self, rows: &Rows) -> Result<()> {
        if self.trial.as_mut().is_some_and(|trial| trial.bypasses(rows.keys.rows)) {
            self.is_draining = true;
            return self.table.add_ungrouped(rows);
        }
        if self.is_partitioning {
            self.table.add_ungrouped(rows)?;
            return self.hold_groups();
        }
        let earlier_groups = self.table.count();
        let ids = self.table.add(rows)?;
        let groups = self.table.count();
        if self.trial.as_mut().is_some_and(|trial| !trial.pays(&ids, earlier_groups, groups)) {
            self.is_draining = true;
            self.table.expect(trial::FIRST_GROUPS + ids.len());
        }
        if self.has_outgrown_caches(earlier_groups, ids.len()) {
            self.is_partitioning = true;
            return self.hold_groups();
        }
        let bytes = self.table.bytes();
        if bytes < self.context.min_spill_bytes || !self.can_spill() {
            self.memory.grow_to(bytes)
        } else if self.is_partial {
            self.is_draining |= !self.memory.try_grow_without_spilling(bytes)?;
            Ok(())
        } else if self.memory.try_grow_to(bytes)? {
            Ok(())
        } else {
            self.spill()
        }
    }

    fn can_spill(&self) -> bool {
        self.table.key_count() > 0 && self.depth < MAX_SPILL_DEPTH
    }

    fn has_outgrown_caches(&self, earlier_groups: usize, rows: usize) -> bool {
        let mostly_new = rows >= MIN_TELLING_ROWS && 2 * (self.table.count() - earlier_groups) > rows;
        self.only_merges
            && self.depth == 0
            && earlier_groups >= LARGE_GROUPS
            && mostly_new
            && self.table.has_fixed_size_buffers()
    }

    /// Empties the table into partitions in memory.
    fn hold_groups(&mut self) -> Result<()> {
        self.partition_groups(PartitionedSpill::hold)?;
        let bytes = self.files().map(|file| file.held_bytes()).sum();
        if self.held_memory.try_grow_without_spilling(bytes)? { Ok(()) } else { self.flush_partitions() }
    }

    fn partition_groups(
        &mut self,
        add: fn(&mut PartitionedSpill, &Batch, &[ArrayRef]) -> Result<()>,
    ) -> Result<()> {
        let mut partitions = self
            .partitions
            .take()
            .unwrap_or_else(|| PartitionedSpill::new(self.depth, &self.types, &self.context));
        while let Some(batch) = self.drain()? {
            add(&mut partitions, &batch, &batch.columns[..self.table.key_count()])?;
        }
        self.partitions = Some(partitions);
        Ok(())
    }

    fn files(&mut self) -> impl Iterator<Item = &mut SpillFile> {
        let filling = self.partitions.iter_mut().flat_map(|partitions| &mut partitions.files);
        filling.chain(self.spilled.iter_mut().map(|groups| &mut groups.file))
    }

    fn flush_partitions(&mut self) -> Result<()> {
        self.files().try_for_each(SpillFile::flush)?;
        self.held_memory.shrink_to(0);
        Ok(())
    }

    /// Ends a source. If its groups were partitioned, those partitions are merged next.
    fn finish(&mut self) -> Result<()> {
        if self.partitions.is_some() {
            self.partition_groups(PartitionedSpill::write)?;
        }
        (self.is_draining, self.is_partitioning) = (true, false);
        self.merging_memory.shrink_to(0);
        let files = self.partitions.take().into_iter().flat_map(|partitions| partitions.files);
        self.spilled.extend(files.map(|file| SpilledGroups { file, depth: self.depth + 1 }));
        Ok(())
    }

    fn next_partition(&mut self) -> Result<Option<SpillFile>> {
        let Some(SpilledGroups { mut file, depth }) = self.spilled.pop() else { return Ok(None) };
        self.depth = depth;
        self.held_memory.shrink_to(self.held_memory.bytes().saturating_sub(file.held_bytes()));
        // Nobody can spill it while it is read, so a large one goes to disk first.
        let is_small = file.held_bytes() <= 2 * self.context.batch_bytes;
        if !(is_small && self.merging_memory.try_grow_without_spilling(file.held_bytes())?) {
            file.flush()?;
        } else if file.held_bytes() > 0 {
            self.table.expect(file.rows().min(LARGE_GROUPS));
        }
        Ok(Some(file))
    }

    fn output(&mut self) -> Result<Option<Batch>> {
        while let Some(file) = self.spilled_output.front_mut() {
            match file.next()? {
                None => self.spilled_output.pop_front(),
                batch => return Ok(batch),
            };
        }
        if !self.is_draining {
            return Ok(None);
        }
        self.context.host.check_cancelled()?;
        self.drain()
    }

    fn drain(&mut self) -> Result<Option<Batch>> {
        let groups = self.table.count();
        let batch = self.table.drain(&self.context)?;
        self.memory.shrink_to(if batch.is_some() { self.table.bytes() } else { 0 });
        if batch.is_none() {
            self.is_draining = false;
            self.trial.iter_mut().for_each(|trial| trial.emptied(groups));
        }
        Ok(batch)
    }
}

impl Spillable for State {
    fn spillable_bytes(&self) -> usize {
        self.held_memory.bytes() + if self.can_spill() { self.memory.bytes() } else { 0 }
    }

    fn spill(&mut self) -> Result<()> {
        self.flush_partitions()?;
        if !self.can_spill() || self.table.count() == 0 {
            return Ok(());
        }
        if self.is_draining || self.is_partial {
            let mut file = SpillFile::new(&self.types, &self.context);
            while let Some(batch) = self.drain()? {
                file.write(&batch)?;
            }
            self.spilled_output.push_back(file.read());
            return Ok(());
        }
        self.partition_groups(PartitionedSpill::write)
    }
}
