//! collect_set and mode, which count each group's distinct values.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, Int8Array, ListArray, UInt32Array};
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;
use arrow_select::take::take;
use firesteel_columns::sort_key::normalize_floats;
use firesteel_columns::unsafe_row::{decode_cells, inline_width};
use firesteel_columns::{SortKeyEncoder, flatten, normalize_f32, normalize_f64};
use firesteel_plan::{AggregateKind, Result};
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::bag::Bag;
use super::cells::Cells;
use super::hash_order::{Chains, Sorter, Table};
use super::serialized::{self, ARRAY_BYTES, COUNT_BYTES, Cell};
use super::{Accumulator, Groups, Signature, java_hash, sort_key, without_nulls};
use crate::kernel::{self, Function};
use crate::registry::Aggregate;

pub const FUNCTIONS: &[Aggregate] = &[
    Aggregate::infallible(AggregateKind::CollectSet, |signature| {
        new(signature, if signature.call.has_chained_sets { Table::Chained } else { Table::Flat })
    }),
    Aggregate::infallible(AggregateKind::Mode, |signature| new(signature, Table::Open)),
];

fn new(signature: &Signature, table: Table) -> Result<Box<dyn Accumulator>> {
    let data_type = signature.element()?.arrow_type()?;
    Ok(Box::new(Distinct {
        table,
        normalizes_floats: signature.call.normalizes_floats,
        cells: Cells::distinct(&data_type),
        data_type,
        values: Bag::default(),
        seen: HashTable::new(),
        hasher: RandomState::default(),
        sets: Vec::new(),
        hashes: Vec::new(),
    }))
}

struct Distinct {
    /// The table that Spark uses. Only a mode has an open one, and counts in its buffer.
    table: Table,
    normalizes_floats: bool,
    /// Of the buffer's values.
    data_type: DataType,
    cells: Cells,
    values: Bag<Counted>,
    seen: HashTable<Seen>,
    hasher: RandomState,
    sets: Vec<Set>,
    /// The JVM's hash of each stored cell.
    hashes: Vec<u32>,
}

/// What is known of one group.
#[derive(Clone, Copy, Default)]
struct Set {
    /// A bit for each key below 64, which need not be [`Seen`]. A column of few strings has no others.
    small_keys: u64,
    chains: Chains,
}

#[derive(Clone, Copy, Default)]
struct Counted {
    word: u64,
    count: i64,
}

struct Seen {
    key: u64,
    group: u32,
    /// In the bag.
    position: u32,
}

impl Distinct {
    /// Returns whether the value is new to the group.
    #[inline]
    fn add(&mut self, group: u32, value: Counted) -> bool {
        let is_new = match self.key(value.word) {
            None => true,
            Some(key @ ..64) if self.table != Table::Open => {
                let keys = &mut self.sets[group as usize].small_keys;
                let is_new = *keys & (1 << key) == 0;
                *keys |= 1 << key;
                is_new
            }
            Some(key) => self.see(group, key, value.count),
        };
        if is_new {
            self.values.push(group, value);
        }
        is_new
    }

    /// Returns true for a new key, whose value must be pushed next. A known one has its count raised.
    #[inline]
    fn see(&mut self, group: u32, key: u64, count: i64) -> bool {
        let entry = self.seen.entry(
            self.hasher.hash_one((key, group)),
            |seen| seen.key == key && seen.group == group,
            |seen| self.hasher.hash_one((seen.key, seen.group)),
        );
        match entry {
            Entry::Occupied(seen) => {
                if self.table == Table::Open {
                    self.values.item_mut(seen.get().position as usize).count += count;
                }
                false
            }
            Entry::Vacant(slot) => {
                slot.insert(Seen { key, group, position: self.values.len() as u32 });
                true
            }
        }
    }

    /// What equal values have in common. `None` for one that equals nothing, as NaN does in Scala's sets.
    #[inline]
    fn key(&self, word: u64) -> Option<u64> {
        let (value, normalized) = match self.data_type {
            DataType::Float32 => {
                let value = f32::from_bits(word as u32);
                (value.into(), normalize_f32(value).to_bits().into())
            }
            DataType::Float64 => (f64::from_bits(word), normalize_f64(f64::from_bits(word)).to_bits()),
            _ => return Some(word),
        };
        match self.table {
            Table::Open if value.is_nan() => Some(normalized),
            _ if value.is_nan() => None,
            // The others hash the two zeros apart.
            Table::Chained => Some(normalized),
            Table::Flat | Table::Open => Some(word),
        }
    }

    fn java_hash(&self, word: u64) -> u32 {
        let hash = if self.table == Table::Chained { java_hash::scala_hash } else { java_hash::hash_code };
        hash(self.cells.get(word), &self.data_type)
    }

    #[inline]
    fn hashed(&self, value: Counted) -> (u32, Counted) {
        let known = self.hashes.get(value.word as usize).copied();
        (known.unwrap_or_else(|| self.java_hash(value.word)), value)
    }

    fn hash_new_cells(&mut self) {
        for word in self.hashes.len()..self.cells.stored() {
            self.hashes.push(self.java_hash(word as u64));
        }
    }

    fn open(&mut self, groups: &Groups) {
        self.values.open(groups);
        self.sets.resize(groups.count, Set::default());
    }

    /// The values as the buffer has them.
    fn stored(&self, values: &ArrayRef) -> Result<ArrayRef> {
        match (&self.data_type, values.data_type()) {
            // A set holds a BINARY as an array of bytes.
            (DataType::List(item), DataType::Binary | DataType::Dictionary(..)) => {
                let (offsets, bytes, nulls) = flatten(values)?.as_binary::<i32>().clone().into_parts();
                let bytes = Arc::new(Int8Array::new(bytes.into(), None));
                Ok(Arc::new(ListArray::try_new(Arc::clone(item), offsets, bytes, nulls)?))
            }
            _ if self.normalizes_floats => normalize_floats(values),
            _ => Ok(Arc::clone(values)),
        }
    }
}

impl Accumulator for Distinct {
    fn update(
        &mut self,
        groups: &Groups,
        arguments: &[ArrayRef],
        selected: Option<&BooleanBuffer>,
    ) -> Result<()> {
        let selected = without_nulls(arguments, selected);
        let words = self.cells.add_all(&self.stored(&arguments[0])?, selected.as_ref())?;
        self.hash_new_cells();
        self.open(groups);
        groups.for_each(selected.as_ref(), |group, row| {
            let is_new = self.add(group, Counted { word: words[row], count: 1 });
            self.sets[group as usize].chains.add(is_new);
        });
        Ok(())
    }

    fn merge(&mut self, groups: &Groups, buffers: &[ArrayRef]) -> Result<()> {
        self.open(groups);
        let (mut part, mut sorter, width) = (Vec::new(), Sorter::new(), self.cells.width);
        serialized::read_each(groups, &buffers[0], |group, buffer| {
            part.clear();
            let mut push = |cell, count| part.push((0, Counted { word: self.cells.add(cell), count }));
            match self.table {
                Table::Open => serialized::read_counts(buffer, width, push)?,
                _ => serialized::read_array(buffer, width, |cell| push(cell, 1))?,
            }
            self.hash_new_cells();
            // Spark reads each buffer into a table of its own. With probing, that table's order shows.
            if self.table != Table::Chained {
                part.iter_mut().for_each(|item| *item = self.hashed(item.1));
                sorter.sort(self.table, Chains::default(), &mut part);
            }
            let new = part.iter().filter(|&&(_, value)| self.add(group, value)).count();
            self.sets[group as usize].chains.add_set(part.len(), new);
            Some(())
        })
    }

    fn buffers(&self, groups: Range<usize>) -> Result<Vec<ArrayRef>> {
        let (mut items, mut sorter) = (Vec::new(), Sorter::new());
        serialized::write_each(groups, |group, out| {
            items.clear();
            items.extend(self.values.of(group).iter().map(|&value| self.hashed(value)));
            sorter.sort(self.table, self.sets[group].chains, &mut items);
            let counts = items.iter().map(|(_, value)| (self.cells.get(value.word), value.count));
            if self.table == Table::Open {
                counts.for_each(|(cell, count)| serialized::write_count(cell, count, out));
                serialized::end_counts(out);
            } else {
                serialized::write_array(counts.map(|(cell, _)| cell), self.cells.width, out);
            }
        })
    }

    fn group_bytes(&self, group: usize) -> Option<usize> {
        let values = self.values.of(group);
        let frames = if self.table == Table::Open { COUNT_BYTES * values.len() } else { ARRAY_BYTES };
        Some(frames + self.cells.serialized_bytes(values.iter().map(|value| value.word)))
    }

    fn bytes(&self) -> usize {
        // The table takes half as much again while it grows.
        let seen = self.seen.allocation_size() * 3 / 2;
        let lists = size_of_val(self.sets.as_slice()) + size_of_val(self.hashes.as_slice());
        self.cells.bytes() + self.values.bytes() + seen + lists
    }

    fn clear(&mut self) {
        self.cells.clear();
        (self.values, self.seen, self.sets, self.hashes) = Default::default();
    }
}

/// Of the most frequent values, the buffer's first. With a second argument the least, or the greatest if
/// that is true.
pub fn final_mode(call: &kernel::Signature) -> Result<Function> {
    let field = call.result.clone();
    let width = inline_width(&field.arrow_type()?);
    let key = call.literal(1).map(|_| sort_key(&field, call.is_true(1), !call.is_true(1)));
    let mut encoder = key.map(|key| SortKeyEncoder::new(&[key])).transpose()?;
    Ok(Function::with_nulls(move |args| {
        let (buffers, mut candidates, mut spans) = (args.values[0].strings()?, Vec::new(), Vec::new());
        for row in 0..args.rows {
            let (start, mut most) = (candidates.len(), 0);
            let consider = |cell, count| {
                if count > most {
                    candidates.truncate(start);
                    most = count;
                }
                if count == most && (candidates.len() == start || encoder.is_some()) {
                    candidates.push(cell);
                }
            };
            serialized::read_counts(buffers.get(row), width, consider).ok_or_else(serialized::damaged)?;
            spans.push(start..candidates.len());
        }
        let cells = candidates.iter().map(|cell| match cell {
            Cell::Inline(word) => bytemuck::bytes_of(word).get(..width?),
            Cell::Bytes(bytes) => Some(*bytes),
        });
        let values = decode_cells(&cells.collect::<Vec<_>>(), &field)?;
        let keys =
            encoder.as_mut().map(|encoder| encoder.encode(std::slice::from_ref(&values))).transpose()?;
        let best = |span: Range<usize>| span.min_by_key(|&at| keys.as_ref().map(|keys| keys.row(at)));
        let positions: UInt32Array = spans.into_iter().map(|span| Some(best(span)? as u32)).collect();
        Ok(take(&values, &positions, None)?.into())
    }))
}
