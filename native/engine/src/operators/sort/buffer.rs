//! Sorts the rows that are in memory.

use firesteel_columns::{ARRAY_OVERHEAD, Batch, RowSizes};
use firesteel_plan::Result;
use firesteel_runtime::host::Task;
use once_cell::unsync::OnceCell;

use super::order::Order;
use super::rows::{encoded_keys, gather};

#[derive(Default)]
pub struct SortBuffer {
    batches: Vec<Batch>,
    sizes: Vec<RowSizes>,
    rows: usize,
    bytes: usize,
    /// Made when the first row is asked for.
    sorted: OnceCell<Order>,
    returned: usize,
}

impl SortBuffer {
    pub fn push(&mut self, batch: Batch) {
        if batch.rows > 0 {
            let bytes = batch.bytes();
            self.rows += batch.rows;
            self.bytes += bytes + batch.rows * Order::BYTES_PER_ROW + ARRAY_OVERHEAD * batch.columns.len();
            self.sizes.push(RowSizes::bounding(&batch));
            self.batches.push(batch);
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// With what sorting will take.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The first `width` columns of the next rows in order, about `max_bytes` at most.
    pub fn next(&mut self, max_bytes: usize, width: usize, task: &dyn Task) -> Result<Option<Batch>> {
        self.next_rows(usize::MAX, max_bytes, width, task)
    }

    pub fn next_rows(
        &mut self,
        max_rows: usize,
        max_bytes: usize,
        width: usize,
        task: &dyn Task,
    ) -> Result<Option<Batch>> {
        task.check_cancelled()?;
        let sort = || Order::of(&self.batches.iter().map(encoded_keys).collect::<Vec<_>>(), task);
        let mut sorted = self.sorted.get_or_try_init(sort)?.places(self.returned);
        let (mut rows, mut bytes) = (Vec::new(), 0);
        while rows.len() < max_rows.min(Batch::TARGET_ROWS)
            && bytes < max_bytes
            && let Some((batch, row)) = sorted.next()
        {
            rows.push((batch, row));
            bytes += self.sizes[batch].of(row);
        }
        self.returned += rows.len();
        if rows.is_empty() {
            return Ok(None);
        }
        // Gathering costs something for each batch it is given, used or not.
        if self.batches.len() <= rows.len() / 8 {
            return gather(&self.batches, &rows, width).map(Some);
        }
        let mut used: Vec<_> = rows.iter().map(|&(batch, _)| batch).collect();
        used.sort_unstable();
        used.dedup();
        rows.iter_mut().for_each(|(batch, _)| *batch = used.partition_point(|earlier| earlier < batch));
        gather(&used.iter().map(|&batch| self.batches[batch].clone()).collect::<Vec<_>>(), &rows, width)
            .map(Some)
    }
}
