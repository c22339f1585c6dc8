//! `exists` and `forall`, which stop at the first element that decides.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BooleanArray};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use firesteel_plan::Result;

use super::body::{Body, Chunk};
use super::elements::{Rows, Source, Span, with_positions};
use super::{higher_order, rows_of, take_stragglers};
use crate::kernel::{Arguments, Function, Output, Signature};
use crate::scalar::nested::Collections;
use crate::value::Value;

/// The first round tests this many elements of each row, and each later one twice as many as the last.
const FIRST_ROUND: usize = 16;

/// What the elements of a row have shown so far.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Finding {
    Nothing,
    Null,
    Decided,
}

/// An answer that is `decisive` settles a row's result.
pub fn search(call: &Signature, decisive: bool) -> Result<Function> {
    let (mut body, allows_fallback) = (Body::of(call, 0)?, call.allows_fallback);
    Ok(higher_order(move |args| {
        let arrays = Collections::of(&args.values[0])?;
        let rows = Rows::of(args, 1, |row| arrays.span(row).len());
        let mut search = Search {
            args,
            arrays: &arrays,
            decisive,
            findings: vec![Finding::Nothing; args.rows],
            is_stuck: vec![false; args.rows],
            stuck: Vec::new(),
        };
        search.run(&mut body, rows.spans, true)?;
        let mut in_spark = std::mem::take(&mut search.stuck);
        if !args.is_speculative && !in_spark.is_empty() {
            let mut stepped = in_spark;
            in_spark = take_stragglers(&mut stepped, allows_fallback);
            search.is_stuck.fill(false);
            search.run(&mut body, stepped, false)?;
        }
        let findings = search.findings;
        let answers =
            BooleanBuffer::collect_bool(args.rows, |row| (findings[row] == Finding::Decided) == decisive);
        let known = BooleanBuffer::collect_bool(args.rows, |row| findings[row] != Finding::Null);
        let nulls = NullBuffer::union(rows.nulls.as_ref(), Some(&NullBuffer::new(known)));
        let answers: ArrayRef = Arc::new(BooleanArray::new(answers, nulls));
        Ok(Output::from(answers).with_fallback(rows_of(&in_spark, args.rows)))
    }))
}

struct Search<'a> {
    args: &'a Arguments<'a>,
    arrays: &'a Collections<'a>,
    decisive: bool,
    findings: Vec<Finding>,
    /// For each row, whether it has come to an element that needs Spark.
    is_stuck: Vec<bool>,
    /// What is left of those rows.
    stuck: Vec<Span>,
}

impl Search<'_> {
    /// Tests the `open` elements in growing rounds if it speculates, and otherwise in steps.
    fn run(&mut self, body: &mut Body, mut open: Vec<Span>, is_speculative: bool) -> Result<()> {
        let mut count = if is_speculative { FIRST_ROUND } else { 1 };
        while !open.is_empty() {
            let round: Vec<_> = open.iter().map(|span| span.first(count)).collect();
            body.visit(self.args, &[Source::Items(self.arrays)], &round, is_speculative, |chunk| {
                self.note(&chunk);
                Ok(())
            })?;
            open.retain_mut(|span| {
                *span = span.after(count);
                span.length > 0 && self.is_open(span.row())
            });
            count *= if is_speculative { 2 } else { 1 };
        }
        Ok(())
    }

    fn is_open(&self, row: usize) -> bool {
        self.findings[row] != Finding::Decided && !self.is_stuck[row]
    }

    fn note(&mut self, chunk: &Chunk) {
        let (answers, count) = (Value::column(Arc::clone(&chunk.values)), chunk.values.len());
        // Most elements give the other answer, and need one test.
        let mut notable = !&answers.rows_that_are(!self.decisive, count);
        if let Some(pending) = &chunk.pending {
            notable = &notable | pending;
        }
        let nulls = answers.nulls(count);
        let mut spans = with_positions(chunk.spans).peekable();
        for position in notable.set_indices() {
            while spans.next_if(|(_, positions)| positions.end <= position).is_some() {}
            let Some((span, positions)) = spans.peek().filter(|(span, _)| self.is_open(span.row())) else {
                continue;
            };
            let row = span.row();
            if chunk.is_pending(position..position + 1) {
                let whole = Span { start: 0, length: self.arrays.span(row).len() as u32, ..*span };
                self.stuck.push(whole.after(span.start as usize + position - positions.start));
                self.is_stuck[row] = true;
            } else if nulls.as_ref().is_some_and(|nulls| nulls.is_null(position)) {
                self.findings[row] = Finding::Null;
            } else {
                self.findings[row] = Finding::Decided;
            }
        }
    }
}
