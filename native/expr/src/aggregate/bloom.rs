//! Builds the Bloom filters that Spark puts below a join.

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;
use firesteel_plan::{AggregateKind, Result, literal};

use super::{Accumulator, Groups, Signature, integers, serialized, without_nulls};
use crate::arrays::malformed;
use crate::kernel::{self, Function};
use crate::registry::Aggregate;
use crate::rows::Row;
use crate::scalar::bloom::Header;

pub const FUNCTIONS: &[Aggregate] = &[Aggregate::infallible(AggregateKind::BloomFilter, new)];

fn new(signature: &Signature) -> Result<Box<dyn Accumulator>> {
    match signature.call.constant.as_ref().and_then(|constant| constant.value.as_ref()) {
        Some(literal::Value::Bytes(start)) => {
            let header = Header::parse(start).ok_or_else(serialized::damaged)?;
            Ok(Box::new(Filters { header, start: start.to_vec(), filters: Vec::new() }))
        }
        _ => Err(malformed("a Bloom filter has no header")),
    }
}

struct Filters {
    header: Header,
    /// The serialized header. Followed by zeros, it is an empty filter.
    start: Vec<u8>,
    /// Serialized.
    filters: Vec<Vec<u8>>,
}

impl Filters {
    fn open(&mut self, groups: &Groups) {
        self.filters.resize_with(groups.count, || {
            let mut filter = self.start.clone();
            filter.resize(self.header.word_bytes().end, 0);
            filter
        });
    }
}

impl Accumulator for Filters {
    fn update(
        &mut self,
        groups: &Groups,
        arguments: &[ArrayRef],
        selected: Option<&BooleanBuffer>,
    ) -> Result<()> {
        self.open(groups);
        let items = integers(&arguments[0])?;
        groups.for_each(without_nulls(arguments, selected).as_ref(), |group, row| {
            let filter = &mut self.filters[group as usize];
            self.header.bits_of(items[row]).for_each(|(byte, mask)| filter[byte] |= mask);
        });
        Ok(())
    }

    fn merge(&mut self, groups: &Groups, buffers: &[ArrayRef]) -> Result<()> {
        self.open(groups);
        serialized::read_each(groups, &buffers[0], |group, other| {
            let (filter, header) = (&mut self.filters[group as usize], ..self.header.word_bytes().start);
            (filter.len() == other.len() && filter[header] == other[header])
                .then(|| filter.iter_mut().zip(other).for_each(|(byte, more)| *byte |= more))
        })
    }

    fn buffers(&self, groups: Range<usize>) -> Result<Vec<ArrayRef>> {
        serialized::write_each(groups, |group, out| out.extend_from_slice(&self.filters[group]))
    }

    fn bytes(&self) -> usize {
        self.filters.len() * self.header.word_bytes().end
    }

    fn clear(&mut self) {
        self.filters = Vec::new();
    }
}

/// The filter, or NULL if it is empty.
pub fn final_value(_: &kernel::Signature) -> Result<Function> {
    Ok(Function::with_nulls(|args| {
        let filters = args.values[0].strings()?;
        args.write_each_row(|row, out| {
            let filter = filters.get(row);
            let words = Header::parse(filter).and_then(|header| filter.get(header.word_bytes()));
            if words.unwrap_or_default().iter().all(|&byte| byte == 0) {
                return Row::Null;
            }
            out.extend_from_slice(filter);
            Row::Value(())
        })
    }))
}
