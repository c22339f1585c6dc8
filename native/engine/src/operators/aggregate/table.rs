//! The groups of an aggregate, with their accumulators.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_array::{ArrayRef, UInt32Array};
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;
use firesteel_columns::{ARRAY_OVERHEAD, Batch};
use firesteel_expr::aggregate::{Accumulator, Groups, Scope, accumulator};
use firesteel_plan::{self as plan, Result};

use crate::context::Context;
use crate::key_table::{KeyTable, Scratch};

/// A batch, ready to be added.
pub struct Rows {
    pub keys: Batch,
    /// One for each function.
    pub calls: Vec<CallInput>,
}

pub enum CallInput {
    Values { arguments: Vec<ArrayRef>, selected: Option<BooleanBuffer> },
    Buffers(Vec<ArrayRef>),
}

pub struct GroupTable {
    key_types: Arc<[DataType]>,
    ids: KeyTable,
    scratch: Scratch,
    /// The keys of the groups not yet drained, in the order of their ids.
    keys: VecDeque<Batch>,
    key_bytes: usize,
    accumulators: Vec<Box<dyn Accumulator>>,
    count: usize,
    drained: usize,
    expected_groups: usize,
}

impl GroupTable {
    pub fn new(plan: &plan::Aggregate, key_types: &[DataType], context: &Context) -> Result<Self> {
        let scope = match (plan.keys.is_empty(), plan.is_partial) {
            (false, _) => Scope::Groups,
            (true, true) => Scope::PartOfTotal,
            (true, false) => Scope::Total,
        };
        let accumulators = plan.functions.iter().map(|call| accumulator(call, scope, &context.spark()));
        Ok(Self {
            key_types: key_types.into(),
            ids: KeyTable::new(key_types, 0)?,
            scratch: Scratch::default(),
            keys: VecDeque::new(),
            key_bytes: 0,
            accumulators: accumulators.collect::<Result<_>>()?,
            count: 0,
            drained: 0,
            expected_groups: 0,
        })
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn key_count(&self) -> usize {
        self.key_types.len()
    }

    pub fn bytes(&self) -> usize {
        self.ids.bytes() + self.key_bytes + self.accumulator_bytes()
    }

    /// There must be a group.
    pub fn has_fixed_size_buffers(&self) -> bool {
        self.accumulators.iter().all(|accumulator| accumulator.group_bytes(0).is_none())
    }

    fn accumulator_bytes(&self) -> usize {
        self.accumulators.iter().map(|accumulator| accumulator.bytes()).sum()
    }

    /// The next time that it is filled, it starts with room for this many.
    pub fn expect(&mut self, groups: usize) {
        self.expected_groups = groups;
    }

    /// Adds rows, and returns the group of each. Without keys there is one group, even for no rows.
    pub fn add(&mut self, rows: &Rows) -> Result<Vec<u32>> {
        let (ids, new_keys) = if self.key_types.is_empty() {
            (vec![0; rows.keys.rows], Batch { columns: Vec::new(), rows: 1 - self.count })
        } else {
            if self.count == 0 && self.expected_groups > 0 {
                self.ids = KeyTable::new(&self.key_types, std::mem::take(&mut self.expected_groups))?;
            }
            let (ids, new_rows) = self.ids.insert(&rows.keys.columns, &mut self.scratch)?;
            (ids, rows.keys.take(&UInt32Array::from(new_rows))?.flatten()?)
        };
        self.accumulate(rows, &ids, new_keys)?;
        Ok(ids)
    }

    /// Makes each row a group of its own, without looking at its key. The table must be empty, and
    /// be drained next.
    pub fn add_ungrouped(&mut self, rows: &Rows) -> Result<()> {
        self.accumulate(rows, &(0..rows.keys.rows as u32).collect::<Vec<_>>(), rows.keys.clone())
    }

    fn accumulate(&mut self, rows: &Rows, ids: &[u32], new_keys: Batch) -> Result<()> {
        if new_keys.rows > 0 {
            self.count += new_keys.rows;
            self.key_bytes += new_keys.bytes() + ARRAY_OVERHEAD * new_keys.columns.len();
            self.keys.push_back(new_keys);
        }
        let groups = Groups::new(ids, self.count);
        self.accumulators.iter_mut().zip(&rows.calls).try_for_each(|(accumulator, input)| match input {
            CallInput::Values { arguments, selected } => {
                accumulator.update(&groups, arguments, selected.as_ref())
            }
            CallInput::Buffers(buffers) => accumulator.merge(&groups, buffers),
        })
    }

    /// The keys and buffers of the next groups. After the last, the table is empty and can be reused.
    pub fn drain(&mut self, context: &Context) -> Result<Option<Batch>> {
        if self.drained == 0 {
            (self.ids, self.scratch) = (KeyTable::new(&self.key_types, 0)?, Scratch::default());
        }
        let most = context.rows_per_batch((self.key_bytes + self.accumulator_bytes()) / self.count.max(1));
        let (mut parts, mut rows, mut bytes) = (Vec::new(), 0, 0);
        while let Some(part) = self
            .keys
            .pop_front_if(|part| rows == 0 || (rows + part.rows <= most && bytes < context.batch_bytes))
        {
            (rows, bytes) = (rows + part.rows, bytes + part.bytes());
            parts.push(part);
        }
        let mut batch = match parts.as_slice() {
            [] => {
                self.accumulators.iter_mut().for_each(|accumulator| accumulator.clear());
                (self.count, self.drained, self.key_bytes) = (0, 0, 0);
                return Ok(None);
            }
            [only] => only.clone(),
            _ => Batch::concat(&parts)?,
        };
        let rows = self.groups_that_fit(rows, context.batch_bytes);
        if rows < batch.rows {
            self.keys.push_front(batch.slice(rows, batch.rows - rows));
            batch = batch.slice(0, rows);
        }
        for accumulator in &self.accumulators {
            batch.columns.extend(accumulator.buffers(self.drained..self.drained + rows)?);
        }
        self.drained += rows;
        Ok(Some(batch))
    }

    /// How many of the next `count` groups have buffers that fit `max_bytes`, but at least one.
    fn groups_that_fit(&self, count: usize, max_bytes: usize) -> usize {
        let varying: Vec<_> = self
            .accumulators
            .iter()
            .filter(|accumulator| accumulator.group_bytes(self.drained).is_some())
            .collect();
        if varying.is_empty() {
            return count;
        }
        let mut bytes = 0;
        let fitting = (self.drained..self.drained + count).take_while(|&group| {
            bytes += varying.iter().filter_map(|accumulator| accumulator.group_bytes(group)).sum::<usize>();
            bytes <= max_bytes
        });
        fitting.count().max(1)
    }
}
