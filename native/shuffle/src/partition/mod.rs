//! Turns batches into blocks, each for one partition.
//!
//! An input batch is only routed and kept. Once enough rows wait, they are arranged by partition
//! and cut into blocks, so the work for each partition is done once for many batches.

mod arrange;
mod round_robin;
pub mod route;

use std::collections::VecDeque;
use std::mem;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BinaryArray, Int32Array, Int64Array};
use arrow_buffer::OffsetBuffer;
use firesteel_columns::{ARRAY_OVERHEAD, Batch, RowSizes, array_bytes, flatten, is_same_dictionary};
use firesteel_plan::{FailureKind, Partition, Result};

use self::arrange::Arrangement;
use self::route::Router;
use crate::block::BlockEncoder;
use crate::checksum::row_hashes;

/// Few partitions fill their blocks from a buffer that fits the CPU's cache.
const BUFFER_PER_PARTITION: usize = 256 << 10;
const MIN_BUFFER: usize = 1 << 20;
const MAX_BUFFER: usize = 16 << 20;
/// As `UnsafeRow`s. Only a block of one row is larger.
const MAX_BLOCK_BYTES: usize = 1 << 20;
/// A dictionary that is larger than this, and than the strings it stands for, is not kept alive.
const SMALL_DICTIONARY: usize = 64 << 10;

/// The state of one `Partition` operator.
pub struct Partitioner {
    router: Router,
    /// The waiting rows: their partitions, and for each column its arrays.
    routes: Vec<u32>,
    columns: Vec<Vec<ArrayRef>>,
    waiting_bytes: usize,
    max_waiting_bytes: usize,
    has_checksums: bool,
    /// Batches of blocks, or the error that a flush met.
    ready: VecDeque<Result<Batch>>,
}

impl Partitioner {
    /// A partitioner for the task that computes `task_partition` of the input.
    pub fn new(plan: &Partition, task_partition: u32) -> Result<Self> {
        let router = Router::new(plan, task_partition)?;
        Ok(Self {
            max_waiting_bytes: (router.partitions() * BUFFER_PER_PARTITION).clamp(MIN_BUFFER, MAX_BUFFER),
            router,
            has_checksums: plan.has_checksums,
            routes: Vec::new(),
            columns: Vec::new(),
            waiting_bytes: 0,
            ready: VecDeque::new(),
        })
    }

    /// Lets no more than about `bytes` of rows wait.
    pub fn within(self, bytes: usize) -> Self {
        Self { max_waiting_bytes: self.max_waiting_bytes.min(bytes), ..self }
    }

    /// Adds rows. `keys` are the values of the scheme's expressions.
    pub fn push(&mut self, batch: &Batch, keys: &[ArrayRef]) -> Result<()> {
        if batch.rows == 0 {
            return Ok(());
        }
        self.router.route(keys, batch.rows, &mut self.routes)?;
        self.columns.resize_with(batch.columns.len(), Vec::new);
        self.waiting_bytes += batch.rows * size_of::<u32>();
        for (column, parts) in batch.columns.iter().zip(&mut self.columns) {
            let bytes = array_bytes(column);
            let dictionary_bytes = new_dictionary_bytes(column, parts.last());
            if dictionary_bytes > bytes.max(SMALL_DICTIONARY) {
                parts.push(flatten(column)?);
            } else {
                parts.push(Arc::clone(column));
                self.waiting_bytes += dictionary_bytes;
            }
            self.waiting_bytes += bytes + ARRAY_OVERHEAD;
        }
        if self.waiting_bytes >= self.max_waiting_bytes {
            self.flush();
        }
        Ok(())
    }

    /// The memory held, and what a flush needs on top for its copy of the rows.
    pub fn buffered_bytes(&self) -> usize {
        2 * self.waiting_bytes + self.ready.iter().flatten().map(Batch::bytes).sum::<usize>()
    }

    /// Makes all rows ready.
    pub fn flush(&mut self) {
        if !self.routes.is_empty() {
            let blocks = self.encode_waiting();
            self.ready.push_back(blocks);
        }
    }

    /// Ready blocks, as the columns of `Partition`'s output.
    pub fn next_blocks(&mut self) -> Result<Option<Batch>> {
        self.ready.pop_front().transpose()
    }

    fn encode_waiting(&mut self) -> Result<Batch> {
        let mut out = Vec::with_capacity(mem::take(&mut self.waiting_bytes) / 2);
        let arrangement = Arrangement::new(mem::take(&mut self.routes), self.router.partitions());
        let columns = self.columns.drain(..).map(|parts| arrangement.apply(&parts));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let sizes = RowSizes::new(&columns, arrangement.rows());
        let hashes = self.has_checksums.then(|| row_hashes(&columns, arrangement.rows())).transpose()?;

        let mut checksums = Vec::new();
        let mut encoder = BlockEncoder::default();
        let (mut partitions, mut offsets, mut counts, mut bytes) = (vec![], vec![0], vec![], vec![]);
        for (partition, mut rest) in arrangement.partitions().enumerate() {
            while !rest.is_empty() {
                let (rows, size) = first_block(&sizes, rest.clone());
                encoder.encode(&columns, rest.start..rest.start + rows, &mut out)?;
                if let Some(hashes) = &hashes {
                    checksums.push(
                        hashes[rest.start..][..rows]
                            .iter()
                            .fold(0, |sum, &hash| i64::wrapping_add(sum, hash as i64)),
                    );
                }
                rest.start += rows;
                let too_large = |_| FailureKind::Unsupported.because("cannot shuffle a row of 2 GiB or more");
                offsets.push(i32::try_from(out.len()).map_err(too_large)?);
                partitions.push(partition as i32);
                counts.push(rows as i32);
                bytes.push(size as i64);
            }
        }
        let rows = partitions.len();
        let mut columns: Vec<ArrayRef> = vec![
            Arc::new(Int32Array::from(partitions)),
            Arc::new(BinaryArray::try_new(OffsetBuffer::new(offsets.into()), out.into(), None)?),
            Arc::new(Int32Array::from(counts)),
            Arc::new(Int64Array::from(bytes)),
        ];
        if self.has_checksums {
            columns.push(Arc::new(Int64Array::from(checksums)));
        }
        Ok(Batch { columns, rows })
    }
}

/// The size of the column's dictionary, unless the batch before it has the same one.
fn new_dictionary_bytes(column: &ArrayRef, before: Option<&ArrayRef>) -> usize {
    let Some(entries) = column.as_any_dictionary_opt().map(|dictionary| dictionary.values()) else {
        return 0;
    };
    let before = before.and_then(|before| before.as_any_dictionary_opt());
    if before.is_some_and(|before| is_same_dictionary(before.values(), entries)) {
        0
    } else {
        array_bytes(entries)
    }
}

/// How many of `rows` go into their first block, and the size of those.
fn first_block(sizes: &RowSizes, rows: Range<usize>) -> (usize, usize) {
    let most = (MAX_BLOCK_BYTES / sizes.fixed().max(1)).clamp(1, Batch::TARGET_ROWS);
    // Equal shares leave no tiny block at the end.
    let share = rows.len().div_ceil(rows.len().div_ceil(most));
    sizes.first_that_fit(rows.start..rows.start + share, MAX_BLOCK_BYTES)
}
