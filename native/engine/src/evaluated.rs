//! Evaluates expressions on an input, on fewer rows at a time if they fail.
//!
//! That puts an error where Spark's row-by-row evaluation has it: after all the rows before the first one
//! that fails. It also bounds memory, since expressions fail if they make too much of a batch.

use firesteel_columns::Batch;
use firesteel_plan::Result;

use crate::operator::{BoxedOperator, Operator};

/// After this many parts in a row have worked, twice as many rows are tried.
const PARTS_BEFORE_GROWTH: u32 = 8;

pub struct Evaluated {
    pub input: BoxedOperator,
    /// What is still to come of the input's last batch.
    rest: Option<Batch>,
    max_rows: usize,
    /// Lowered by each failure.
    part_rows: usize,
    good_parts: u32,
}

impl Evaluated {
    pub fn new(input: BoxedOperator) -> Self {
        Self::in_parts(input, usize::MAX)
    }

    /// Takes at most `max_rows` at a time.
    pub fn in_parts(input: BoxedOperator, max_rows: usize) -> Self {
        Self { input, rest: None, max_rows, part_rows: max_rows, good_parts: 0 }
    }

    /// The next rows, and what `evaluate` makes of them.
    pub fn next<T>(&mut self, mut evaluate: impl FnMut(&Batch) -> Result<T>) -> Result<Option<(Batch, T)>> {
        let Some(batch) = Operator::next(self)? else { return Ok(None) };
        loop {
            let rows = batch.rows.min(self.part_rows);
            let part = (rows < batch.rows).then(|| batch.slice(0, rows));
            match evaluate(part.as_ref().unwrap_or(&batch)) {
                Ok(result) => {
                    self.count_good_part();
                    self.rest = part.is_some().then(|| batch.slice(rows, batch.rows - rows));
                    return Ok(Some((part.unwrap_or(batch), result)));
                }
                Err(error) if rows == 1 => return Err(error),
                Err(_) => (self.part_rows, self.good_parts) = (rows / 2, 0),
            }
        }
    }

    fn count_good_part(&mut self) {
        self.good_parts += 1;
        if self.good_parts == PARTS_BEFORE_GROWTH {
            (self.part_rows, self.good_parts) = (self.part_rows.saturating_mul(2).min(self.max_rows), 0);
        }
    }
}

/// The rows that have not been evaluated.
impl Operator for Evaluated {
    fn next(&mut self) -> Result<Option<Batch>> {
        self.rest.take().map_or_else(|| self.input.next(), |rest| Ok(Some(rest)))
    }
}
