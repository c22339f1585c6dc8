//! Hands lines to Spark's parser, and puts its rows in their places. A line may give none, or several.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_array::builder::BinaryBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, Int32Array};
use arrow_select::interleave::interleave;
use firesteel_columns::Batch;
use firesteel_expr::SparkResults;
use firesteel_plan::{Field, Result, TypeKind};
use firesteel_runtime::host::Evaluator;

/// Where a line stands in its split. Spark's CSV parser reads the first in its own way, and Spark
/// 3.5 has another error for the first row than for later ones.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Header = 0,
    First = 1,
    AfterHeader = 2,
    Later = 3,
}

/// The lines of one batch that are left to Spark.
pub struct OddLines {
    spark: Arc<dyn Evaluator>,
    host_id: u32,
    /// An array of rows.
    result: Field,
    lines: BinaryBuilder,
    places: Vec<i32>,
    /// For each line, the number of rows that were parsed natively before it.
    rows_before: Vec<usize>,
}

impl OddLines {
    pub fn new(spark: Arc<dyn Evaluator>, host_id: u32, row: Field) -> Self {
        let result = Field::nested("", TypeKind::Array, vec![row]);
        Self {
            spark,
            host_id,
            result,
            lines: BinaryBuilder::new(),
            places: Vec::new(),
            rows_before: Vec::new(),
        }
    }

    pub fn push(&mut self, line: &[u8], place: Place, rows_before: usize) {
        self.lines.append_value(line);
        self.places.push(place as i32);
        self.rows_before.push(rows_before);
    }

    pub fn clear(&mut self) {
        self.take();
    }

    fn take(&mut self) -> (Batch, Vec<usize>) {
        let places = Int32Array::from(std::mem::take(&mut self.places));
        let columns: Vec<ArrayRef> = vec![Arc::new(self.lines.finish()), Arc::new(places)];
        (Batch { columns, rows: self.rows_before.len() }, std::mem::take(&mut self.rows_before))
    }

    /// Starts on the lines so far. `parsed` has the rows of the other lines among them.
    pub fn merge_into(&mut self, parsed: Batch) -> Result<Merge> {
        let (lines, rows_before) = self.take();
        let results = (lines.rows > 0).then(|| SparkResults::start(&self.spark, self.host_id, &lines));
        let rows_before = rows_before.into();
        Ok(Merge {
            parsed,
            taken: 0,
            results: results.transpose()?,
            result: self.result.clone(),
            rows_before,
        })
    }
}

/// The rows of a batch of lines, in their order. One line can give many, so they come a part at a time.
pub struct Merge {
    parsed: Batch,
    /// Of its rows.
    taken: usize,
    results: Option<SparkResults>,
    result: Field,
    /// For each line that Spark has yet to parse.
    rows_before: VecDeque<usize>,
}

impl Merge {
    /// The next rows, which may be none. If Spark fails on a line, that comes after the rows before it.
    pub fn next(&mut self) -> Result<Option<Batch>> {
        let end = self.rows_before.front().copied().unwrap_or(self.parsed.rows);
        if self.taken < end {
            let start = std::mem::replace(&mut self.taken, end);
            return Ok(Some(self.parsed.slice(start, end - start)));
        }
        let Some(results) = &mut self.results else { return Ok(None) };
        let Some(part) = results.next(std::slice::from_ref(&self.result), usize::MAX)? else {
            return Ok(None);
        };
        let (arrays, mut picks) = (part.columns[0].as_list::<i32>(), Vec::new());
        for ends in arrays.value_offsets().windows(2) {
            self.rows_before.pop_front();
            let end = self.rows_before.front().copied().unwrap_or(self.parsed.rows);
            picks.extend((ends[0]..ends[1]).map(|row| (1, row as usize)));
            picks.extend((std::mem::replace(&mut self.taken, end)..end).map(|row| (0, row)));
        }
        let columns = self.parsed.columns.iter().zip(arrays.values().as_struct().columns());
        let columns = columns.map(|(own, sparks)| interleave(&[own.as_ref(), sparks.as_ref()], &picks));
        Ok(Some(Batch { columns: columns.collect::<Result<_, _>>()?, rows: picks.len() }))
    }

    pub fn bytes(&self) -> usize {
        self.parsed.bytes()
    }
}
