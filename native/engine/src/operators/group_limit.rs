//! Drops rows that are not among the first of their window partition, without sorting them.
//!
//! It judges the rows that it holds at once, so others that would not rank may pass too.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_array::BinaryArray;
use arrow_buffer::BooleanBufferBuilder;
use arrow_schema::DataType;
use firesteel_columns::{Batch, SortKeyEncoder};
use firesteel_expr::Projection;
use firesteel_plan::{self as plan, RankingKind, Result};
use firesteel_runtime::memory::{Holder, Reservation, Spillable};

use crate::context::Context;
use crate::evaluated::Evaluated;
use crate::key_table::{KeyTable, Scratch};
use crate::operator::{BoxedOperator, Operator};
use crate::plan_columns::{expr_type, sort_exprs};
use crate::spill::{SpillFile, SpillReader};

/// This many rows are judged without a check for cancellation.
const MAX_HELD_ROWS: usize = 4 << 20;

pub struct GroupLimit {
    input: Evaluated,
    /// The partition keys, then the order.
    keys: Projection,
    encoder: SortKeyEncoder,
    needed: Vec<bool>,
    state: Arc<Holder<State>>,
}

struct State {
    kind: RankingKind,
    limit: usize,
    key_types: Vec<DataType>,
    partitions: KeyTable,
    scratch: Scratch,
    held: Vec<Held>,
    held_rows: usize,
    held_bytes: usize,
    /// The rows that have passed. Those on disk are the earlier ones.
    spilled: VecDeque<SpillReader>,
    passed: VecDeque<Batch>,
    memory: Reservation,
    types: Arc<[DataType]>,
    context: Arc<Context>,
}

struct Held {
    batch: Batch,
    partitions: Vec<u32>,
    sort_keys: BinaryArray,
}

/// A batch and a row in it. Their order is that of the input.
type Place = (u32, u32);

impl GroupLimit {
    pub fn new(
        plan: &plan::GroupLimit,
        input: BoxedOperator,
        types: Vec<DataType>,
        needed: Vec<bool>,
        context: &Arc<Context>,
    ) -> Result<Self> {
        let key_types = plan.partition_keys.iter().map(expr_type).collect::<Result<Vec<_>>>()?;
        let state = State {
            kind: plan.kind(),
            limit: (plan.limit as usize).max(1),
            partitions: KeyTable::new(&key_types, 0)?,
            key_types,
            scratch: Scratch::default(),
            held: Vec::new(),
            held_rows: 0,
            held_bytes: 0,
            spilled: VecDeque::new(),
            passed: VecDeque::new(),
            memory: context.pool.reservation(),
            types: types.into(),
            context: Arc::clone(context),
        };
        let keys = [plan.partition_keys.clone(), sort_exprs(&plan.order)].concat();
        Ok(Self {
            input: Evaluated::new(input),
            keys: Projection::compile(&keys, context.spark())?.within(context.expression_bytes()),
            encoder: SortKeyEncoder::new(&plan.order)?,
            needed,
            state: Holder::new(state, &context.pool),
        })
    }
}

impl Operator for GroupLimit {
    fn next(&mut self) -> Result<Option<Batch>> {
        loop {
            if let Some(batch) = self.state.lock()?.output()? {
                return Ok(Some(batch));
            }
            let next = self.input.next(|batch| self.keys.evaluate(batch))?;
            let mut state = self.state.lock()?;
            let Some((batch, mut keys)) = next else {
                state.judge()?;
                return state.output();
            };
            let sort_keys = self.encoder.encode(&keys.split_off(state.key_types.len()))?.try_into_binary()?;
            let State { partitions, scratch, .. } = &mut *state;
            let partitions =
                if keys.is_empty() { vec![0; batch.rows] } else { partitions.insert(&keys, scratch)?.0 };
            state.add(Held { batch: batch.keep_only(&self.needed), partitions, sort_keys })?;
        }
    }
}

impl State {
    fn add(&mut self, held: Held) -> Result<()> {
        // A row has an id, a key's offset and a place, and may start a partition.
        const ROW_BYTES: usize = 24;
        self.held_rows += held.batch.rows;
        self.held_bytes += held.batch.bytes() + held.sort_keys.values().len() + ROW_BYTES * held.batch.rows;
        self.held.push(held);
        let bytes = self.held_bytes + self.partitions.bytes();
        let has_room = self.held_rows < MAX_HELD_ROWS && self.memory.try_grow_without_spilling(bytes)?;
        if has_room { Ok(()) } else { self.judge() }
    }

    /// Passes on the first rows of each partition, and forgets the others.
    fn judge(&mut self) -> Result<()> {
        let held = std::mem::take(&mut self.held);
        let (mut places, ends) = by_partition(&held, self.partitions.count().max(1));
        (self.partitions, self.held_rows, self.held_bytes) = (KeyTable::new(&self.key_types, 0)?, 0, 0);
        self.scratch = Scratch::default();
        let mut masks: Vec<_> = held.iter().map(|held| BooleanBufferBuilder::new(held.batch.rows)).collect();
        masks.iter_mut().zip(&held).for_each(|(mask, held)| mask.append_n(held.batch.rows, false));
        let mut start = 0;
        for end in ends {
            let rows = &mut places[std::mem::replace(&mut start, end as usize)..end as usize];
            let key = |&(batch, row): &Place| held[batch as usize].sort_keys.value(row as usize);
            self.for_each_first(rows, key, |(batch, row)| masks[batch as usize].set_bit(row as usize, true));
        }
        for (held, mut mask) in held.into_iter().zip(masks) {
            self.passed.extend(Some(held.batch.filter(&mask.finish())?).filter(|batch| batch.rows > 0));
        }
        Ok(())
    }

    /// Visits the `rows` of one partition whose rank is within the limit.
    fn for_each_first<'a>(
        &self,
        rows: &mut [Place],
        key: impl Fn(&Place) -> &'a [u8],
        visit: impl FnMut(Place),
    ) {
        if rows.len() <= self.limit {
            return rows.iter().copied().for_each(visit);
        }
        let order = |one: &Place, other: &Place| key(one).cmp(key(other)).then(one.cmp(other));
        let last = if self.kind == RankingKind::DenseRank {
            rows.sort_unstable_by(order);
            let peer_groups = rows.chunk_by(|one, other| key(one) == key(other));
            peer_groups.take(self.limit).map(<[_]>::len).sum::<usize>() - 1
        } else {
            rows.select_nth_unstable_by(self.limit - 1, order);
            self.limit - 1
        };
        let (first, others) = rows.split_at(last + 1);
        let ties = others
            .iter()
            .take_while(|_| self.kind == RankingKind::Rank)
            .filter(|it| key(it) == key(&rows[last]));
        first.iter().chain(ties).copied().for_each(visit);
    }

    fn output(&mut self) -> Result<Option<Batch>> {
        while let Some(file) = self.spilled.front_mut() {
            match file.next()? {
                None => self.spilled.pop_front(),
                batch => return Ok(batch),
            };
        }
        let batch = self.passed.pop_front();
        if self.passed.is_empty() && self.held.is_empty() {
            self.memory.shrink_to(0);
        }
        Ok(batch)
    }
}

/// All rows, partition by partition, and where each partition ends.
fn by_partition(held: &[Held], count: usize) -> (Vec<Place>, Vec<u32>) {
    let mut next = vec![0_u32; count];
    held.iter().flat_map(|held| &held.partitions).for_each(|&partition| next[partition as usize] += 1);
    let mut rows = 0;
    next.iter_mut().for_each(|size| (*size, rows) = (rows, rows + *size));
    let mut places = vec![(0, 0); rows as usize];
    for (batch, held) in (0..).zip(held) {
        for (row, &partition) in (0..).zip(&held.partitions) {
            places[next[partition as usize] as usize] = (batch, row);
            next[partition as usize] += 1;
        }
    }
    (places, next)
}

impl Spillable for State {
    fn spillable_bytes(&self) -> usize {
        self.memory.bytes()
    }

    fn spill(&mut self) -> Result<()> {
        self.judge()?;
        let mut file = SpillFile::new(&self.types, &self.context);
        self.passed.drain(..).try_for_each(|batch| file.write(&batch))?;
        self.spilled.push_back(file.read());
        self.memory.shrink_to(0);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use firesteel_plan::RankingKind::{self, DenseRank, Rank, RowNumber};
    use firesteel_plan::TypeKind::{self, Long, String};
    use firesteel_plan::operator::Kind;
    use firesteel_plan::{self as plan};

    use crate::testing::plans::{ascending, column, input, operator};
    use crate::testing::{Query, Row, Table, Value, host, nullable, text};

    const TYPES: [TypeKind; 3] = [String, Long, Long];
    const LIMIT: usize = 3;

    /// A partition key, an order, and the row's number.
    fn table(rows: i64) -> Table {
        let rng = &mut Rng::with_seed(0);
        let row = |number| {
            let key = nullable(rng, |rng| text(rng.u8(..60).to_string()));
            vec![key, Value::Integer(rng.i64(0..rows / 100)), Value::Integer(number)]
        };
        Table::new(&TYPES, (0..rows).map(row))
    }

    fn query(table: &Table, kind: RankingKind) -> Query {
        let limit = plan::GroupLimit {
            partition_keys: vec![column(&TYPES, 0)],
            order: vec![ascending(column(&TYPES, 1))],
            kind: kind.into(),
            limit: LIMIT as u32,
        };
        Query::ordered(operator(Kind::GroupLimit(limit), vec![input(0, table)], &TYPES), &[table])
    }

    fn first_rows(rows: &[Row], kind: RankingKind) -> Vec<Row> {
        let mut sorted = rows.to_vec();
        sorted.sort();
        let mut first = Vec::new();
        for partition in sorted.chunk_by(|one, other| one[0] == other[0]) {
            let mut before = 0;
            for (group, peers) in partition.chunk_by(|one, other| one[1] == other[1]).enumerate() {
                let kept = match kind {
                    RowNumber => LIMIT.saturating_sub(before),
                    Rank if before < LIMIT => usize::MAX,
                    DenseRank if group < LIMIT => usize::MAX,
                    _ => 0,
                };
                first.extend(peers.iter().take(kept).cloned());
                before += peers.len();
            }
        }
        first.sort_by_key(|row| row[2].clone());
        first
    }

    #[test]
    fn with_enough_memory_just_the_first_rows_pass() {
        let table = table(20_000);
        for kind in [RowNumber, Rank, DenseRank] {
            query(&table, kind).check(&first_rows(&table.rows, kind), kind.as_str_name());
        }
    }

    #[test]
    fn without_memory_the_first_rows_still_pass_in_order() {
        let table = table(20_000);
        for kind in [RowNumber, Rank, DenseRank] {
            for host in [host(u64::MAX).refusing(1..usize::MAX), host(u64::MAX).spilling(0..usize::MAX)] {
                let (outcome, first) = (query(&table, kind).run_on(host), first_rows(&table.rows, kind));
                assert_eq!(outcome.error, None);
                assert!(outcome.rows.len() > first.len());
                assert!(outcome.rows.is_sorted_by_key(|row| row[2].clone()));
                assert_eq!(first_rows(&outcome.rows, kind), first);
            }
        }
    }
}
