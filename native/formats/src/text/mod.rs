//! Files of one record on each line: CSV, JSON Lines and plain text.
//!
//! A line that is well formed and has the types that are asked for becomes a row here. Any other goes to
//! Spark's own parser, whose rows take its place.

mod csv;
mod lines;
mod odd_lines;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use firesteel_columns::{Batch, KeySet};
use firesteel_expr::text::{Builder, JsonRows, as_utf8};
use firesteel_plan::{Error, Field, Metrics, Result, Scan, Split, TextScan, TypeKind, text_scan};
use firesteel_runtime::host::Host;
use firesteel_runtime::memory::{Pool, Reservation};

pub use self::csv::CsvRows;
use self::lines::Lines;
use self::odd_lines::{Merge, OddLines, Place};
use crate::FormatReader;

/// Reads the splits of one scan.
pub struct TextReader {
    host: Arc<dyn Host>,
    format: Format,
    odd_lines: OddLines,
    pool: Arc<Pool>,
    batch_memory: Reservation,
    max_bytes: usize,
    has_header: bool,
    current: Option<OpenSplit>,
    totals: Metrics,
}

struct OpenSplit {
    lines: Lines,
    /// That of the next line which is not skipped.
    place: Place,
    ready: VecDeque<Batch>,
    /// The rows that come after those.
    merge: Option<Merge>,
    /// What follows all of them.
    end: Option<Result<(), Error>>,
}

enum Format {
    Plain(Box<Builder>),
    Json(Box<JsonRows>),
    Csv(Box<CsvRows>),
}

impl Format {
    fn skips(&self, line: &[u8]) -> bool {
        match self {
            Self::Plain(_) => false,
            Self::Json(_) => line.iter().all(|byte| matches!(byte, b' ' | b'\t')),
            Self::Csv(rows) => rows.skips(line),
        }
    }

    /// Adds the row of `line` and gives about its size, or leaves it to Spark.
    #[inline]
    fn push(&mut self, line: &[u8]) -> Option<usize> {
        match self {
            Self::Plain(rows) => {
                rows.fields().iter_mut().for_each(|value| value.push_text(line));
                rows.end_struct();
                Some(line.len())
            }
            Self::Json(rows) => rows.push(as_utf8(line)?.as_bytes()),
            Self::Csv(rows) => rows.push(line),
        }
    }

    fn rows(&mut self) -> &mut Builder {
        match self {
            Self::Plain(rows) => rows,
            Self::Json(rows) => &mut rows.column,
            Self::Csv(rows) => &mut rows.column,
        }
    }
}

impl TextReader {
    /// Its batches have about `max_bytes`, unless one line is longer.
    pub fn new(
        plan: &Scan,
        text: &TextScan,
        host: Arc<dyn Host>,
        pool: Arc<Pool>,
        max_bytes: usize,
    ) -> Result<Self> {
        let fields = plan.columns.iter().filter_map(|column| column.field.clone()).collect();
        let row = Field::nested("", TypeKind::Struct, fields);
        let format = match &text.format {
            None => Format::Plain(Box::new(Builder::new(&row)?)),
            Some(text_scan::Format::Json(values)) => Format::Json(Box::new(JsonRows::new(&row, values)?)),
            Some(text_scan::Format::Csv(csv)) => Format::Csv(Box::new(CsvRows::new(&row, csv)?)),
        };
        Ok(Self {
            odd_lines: OddLines::new(host.clone(), text.parser_host_id, row),
            host,
            format,
            batch_memory: pool.reservation(),
            pool,
            max_bytes,
            has_header: matches!(&text.format, Some(text_scan::Format::Csv(csv)) if csv.has_header),
            current: None,
            totals: Metrics::default(),
        })
    }

    fn open(&self, split: &Split) -> OpenSplit {
        OpenSplit {
            lines: Lines::new(Arc::clone(&self.host), split, self.pool.reservation(), self.max_bytes),
            place: if self.has_header && split.start == 0 { Place::Header } else { Place::First },
            ready: VecDeque::new(),
            merge: None,
            end: None,
        }
    }

    /// Parses a batch's worth of lines. A failure comes after the rows before it, as in Spark.
    fn advance(&mut self, split: &mut OpenSplit) -> Result<()> {
        self.host.check_cancelled()?;
        let (mut count, mut bytes) = (0, 0);
        while count < Batch::TARGET_ROWS && bytes < self.max_bytes {
            let line = match split.lines.next() {
                Ok(Some(line)) => line,
                end => {
                    split.end = Some(end.map(drop));
                    break;
                }
            };
            count += 1;
            if self.format.skips(line) {
                continue;
            }
            // The line is about to be copied.
            self.batch_memory.grow_to(bytes + line.len())?;
            let size = if split.place == Place::Header { None } else { self.format.push(line) };
            if size.is_none() {
                self.odd_lines.push(line, split.place, self.format.rows().rows());
            }
            bytes += size.unwrap_or(line.len() + self.format.rows().least_bytes());
            split.place = if split.place == Place::Header { Place::AfterHeader } else { Place::Later };
        }
        let parsed = self.format.rows().finish()?;
        let parsed = Batch { columns: parsed.as_struct().columns().to_vec(), rows: parsed.len() };
        split.merge = Some(self.odd_lines.merge_into(parsed)?);
        Ok(())
    }

    /// Makes the next rows of the lines that were parsed ready.
    fn merge(&mut self, split: &mut OpenSplit, mut merge: Merge) -> Result<()> {
        let Some(batch) = merge.next()? else { return Ok(()) };
        let bytes = merge.bytes() + batch.bytes();
        self.batch_memory.grow_to(bytes)?;
        self.batch_memory.shrink_to(bytes.max(self.max_bytes));
        split.merge = Some(merge);
        // One line can give many rows.
        let piece = |start| batch.slice(start, Batch::TARGET_ROWS.min(batch.rows - start));
        split.ready.extend((0..batch.rows).step_by(Batch::TARGET_ROWS).map(piece));
        Ok(())
    }
}

impl FormatReader for TextReader {
    fn next_batch(&mut self, split: &Split) -> Result<Option<Batch>> {
        let mut open = self.current.take().unwrap_or_else(|| self.open(split));
        while open.ready.is_empty() {
            match open.merge.take() {
                Some(merge) => self.merge(&mut open, merge)?,
                None if open.end.is_some() => break,
                None => self.advance(&mut open)?,
            }
            open.lines.count_reads(&mut self.totals);
        }
        let Some(batch) = open.ready.pop_front() else { return open.end.transpose().map(|_| None) };
        self.current = Some(open);
        Ok(Some(batch))
    }

    fn close_split(&mut self) {
        self.current = None;
        self.format.rows().truncate(0);
        self.odd_lines.clear();
        self.batch_memory.shrink_to(0);
    }

    /// Every line is parsed, so there is nothing to skip.
    fn push_runtime_filter(&mut self, _: usize, _: Arc<KeySet>) {}

    fn metrics(&self) -> Metrics {
        self.totals
    }
}
