//! Decodes the records that the host supplies: blocks or `UnsafeRow`s.

use std::sync::Arc;

use arrow_schema::DataType;
use firesteel_columns::{Batch, decode_rows};
use firesteel_plan::{self as plan, FailureKind, Result};
use firesteel_runtime::host::MAX_RECORD_CHUNK_BYTES;
use firesteel_runtime::memory::make_room;
use firesteel_shuffle::BlockDecoder;

use crate::context::Context;
use crate::operator::Operator;

pub struct Input {
    plan: plan::Input,
    types: Vec<DataType>,
    blocks: BlockDecoder,
    records: Vec<u8>,
    /// How much of `records` has been decoded.
    consumed: usize,
    has_ended: bool,
    context: Arc<Context>,
}

/// The record at `position`, which it moves past.
fn next_record<'a>(records: &'a [u8], position: &mut usize) -> Result<&'a [u8]> {
    let prefixed = records[*position..].split_first_chunk();
    let record = prefixed.and_then(|(length, rest)| rest.get(..u32::from_le_bytes(*length) as usize));
    let record = record.ok_or_else(|| FailureKind::Internal.because("the host cut a record short"))?;
    *position += 4 + record.len();
    Ok(record)
}

impl Input {
    pub fn new(plan: &plan::Input, types: Vec<DataType>, context: &Arc<Context>) -> Self {
        let blocks = BlockDecoder::new(types.clone());
        Self {
            plan: *plan,
            types,
            blocks,
            records: Vec::new(),
            consumed: 0,
            has_ended: false,
            context: Arc::clone(context),
        }
    }

    fn has_record(&mut self) -> Result<bool> {
        while self.consumed == self.records.len() && !self.has_ended {
            self.context.host.check_cancelled()?;
            self.records.clear();
            make_room(&mut self.records, self.context.batch_bytes.min(MAX_RECORD_CHUNK_BYTES))?;
            self.has_ended = !self.context.host.next_records(self.plan.slot, &mut self.records)?;
            self.consumed = if self.has_ended { self.records.len() } else { 0 };
        }
        Ok(!self.has_ended)
    }
}

impl Operator for Input {
    fn next(&mut self) -> Result<Option<Batch>> {
        while self.has_record()? {
            if self.plan.is_rows {
                let mut rows = Vec::new();
                while self.consumed < self.records.len() && rows.len() < Batch::TARGET_ROWS {
                    rows.push(next_record(&self.records, &mut self.consumed)?);
                }
                return decode_rows(&rows, &self.types).map(Some);
            }
            self.blocks.push(next_record(&self.records, &mut self.consumed)?)?;
            // Asking for more could run into an error that a LIMIT above would have hidden.
            let ends_chunk = self.consumed == self.records.len() && self.blocks.rows() > 0;
            if ends_chunk || self.blocks.has_full_batch(self.context.batch_bytes) {
                break;
            }
        }
        (self.blocks.rows() > 0).then(|| self.blocks.finish()).transpose()
    }
}
