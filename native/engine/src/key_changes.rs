//! Finds the rows whose keys differ from those of the row before.

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;
use firesteel_columns::{Batch, flatten};
use firesteel_expr::comparator;
use firesteel_plan::Result;

pub struct KeyChanges {
    columns: Vec<usize>,
    /// The keys of the last batch.
    earlier: Option<Vec<ArrayRef>>,
}

impl KeyChanges {
    pub fn new(columns: impl Iterator<Item = usize>) -> Self {
        Self { columns: columns.collect(), earlier: None }
    }

    /// The very first row is one of them.
    pub fn next(&mut self, batch: &Batch) -> Result<BooleanBuffer> {
        let keys = self.columns.iter().map(|&column| flatten(&batch.columns[column]));
        let keys = keys.collect::<Result<Vec<_>>>()?;
        let mut first_differs = self.earlier.is_none();
        for (earlier, key) in self.earlier.iter().flatten().zip(&keys) {
            first_differs |= comparator(earlier, key)?(earlier.len() - 1, 0).is_ne();
        }
        let mut changes = BooleanBuffer::collect_bool(batch.rows, |row| row == 0 && first_differs);
        for key in &keys {
            let order = comparator(key, key)?;
            changes = &changes
                | &BooleanBuffer::collect_bool(batch.rows, |row| row > 0 && order(row - 1, row).is_ne());
        }
        self.earlier = Some(keys);
        Ok(changes)
    }
}
