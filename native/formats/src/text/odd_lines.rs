//! Hands lines to Spark's parser, and puts its rows in their places. A line may give none, or several.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::builder::BinaryBuilder;
use arrow_array::{Array, ArrayRef, Int32Array};
use arrow_select::interleave::interleave;
use firesteel_columns::Batch;
use firesteel_expr::SparkResults;
use firesteel_plan::{Error, Field, Result, TypeKind};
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
        Self { spark, host_id, result, lines: BinaryBuilder::new(), places: Vec::new(), rows_before: Vec::new() }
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

    /// The rows of all lines, in their order. If Spark fails on a line, those before it and the failure.
    pub fn merge_into(&mut self, parsed: Batch) -> Result<(Batch, Option<Error>)> {
        if self.rows_before.is_empty() {
            return Ok((parsed, None));
        }
        let (lines, rows_before) = self.take();
        let mut results = SparkResults::start(&self.spark, self.host_id, &lines)?;
        drop(lines);
        let (mut sources, mut picks) = (vec![parsed.columns], Vec::new());
        let (mut line, mut taken) = (0, 0);
        let failure = loop {
            let part = match results.next(std::slice::from_ref(&self.result), usize::MAX) {
                Ok(Some(part)) => part,
                end => break end.err(),
            };
            let arrays = part.columns[0].as_list::<i32>();
            for ends in arrays.value_offsets().windows(2) {
                picks.extend((taken..rows_before[line]).map(|row| (0, row)));
                picks.extend((ends[0]..ends[1]).map(|row| (sources.len(), row as usize)));
                (line, taken) = (line + 1, rows_before[line]);
            }
            sources.push(arrays.values().as_struct().columns().to_vec());
        };
        picks.extend((taken..rows_before.get(line).copied().unwrap_or(parsed.rows)).map(|row| (0, row)));
        let column = |at: usize| {
            let arrays: Vec<&dyn Array> = sources.iter().map(|columns| columns[at].as_ref()).collect();
            Ok(interleave(&arrays, &picks)?)
        };
        let columns = (0..sources[0].len()).map(column).collect::<Result<_>>()?;
        Ok((Batch { columns, rows: picks.len() }, failure))
    }
}
