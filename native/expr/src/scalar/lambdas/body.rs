//! Evaluates the body of a lambda, on a bounded chunk of elements at a time.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, NullArray, new_empty_array, new_null_array};
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;
use arrow_select::concat::concat;
use firesteel_columns::{Batch, array_bytes, flat_bytes_bound, flatten};
use firesteel_plan::{Expr, FailureKind, Result};

use super::elements::{Source, Span, count_elements, with_positions};
use crate::arrays::{check_offset, malformed, relabel};
use crate::kernel::{Arguments, Signature};
use crate::program::{NodeId, Program};
use crate::room::Room;

/// A chunk has this much room even if the call has less, so that it does not shrink to single elements.
const MIN_CHUNK_BYTES: usize = 64 << 10;

pub struct Body {
    program: Program,
    root: NodeId,
    data_type: DataType,
    /// Halved when a chunk is retried, and grows back with each one that succeeds.
    chunk_elements: usize,
}

/// The results for some elements.
pub struct Chunk<'a> {
    pub spans: &'a [Span],
    /// Flat, with one for each element of the spans.
    pub values: ArrayRef,
    /// The elements of a speculative evaluation that need Spark. Their values are arbitrary.
    pub pending: Option<BooleanBuffer>,
}

impl Chunk<'_> {
    pub fn is_pending(&self, mut positions: Range<usize>) -> bool {
        self.pending.as_ref().is_some_and(|pending| positions.any(|position| pending.value(position)))
    }
}

impl Body {
    /// That of the call's lambda at `position`.
    pub fn of(call: &Signature, position: usize) -> Result<Self> {
        Self::compile(call, call.lambdas.get(position).ok_or_else(|| call.unsupported())?)
    }

    pub fn compile(call: &Signature, body: &Expr) -> Result<Self> {
        let (program, roots) = Program::compile(std::slice::from_ref(body), Arc::clone(call.spark))?;
        let data_type = body.r#type.as_ref().ok_or_else(|| call.unsupported())?.arrow_type()?;
        Ok(Self { program, root: roots[0], data_type, chunk_elements: Batch::TARGET_ROWS })
    }

    pub fn reads(&self, column: usize) -> bool {
        self.program.reads(column)
    }

    /// The result for each element of `spans`. Adds to `pending` the spans that are left to Spark.
    pub fn evaluate(
        &mut self,
        args: &Arguments,
        parameters: &[Source],
        spans: &[Span],
        pending: &mut Vec<Span>,
    ) -> Result<ArrayRef> {
        check_offset(count_elements(spans))?;
        let (mut parts, mut bytes) = (Vec::new(), 0);
        self.visit(args, parameters, spans, args.is_speculative, |chunk| {
            if chunk.pending.is_some() {
                let unknown = with_positions(chunk.spans).filter(|(_, at)| chunk.is_pending(at.clone()));
                pending.extend(unknown.map(|(span, _)| span));
            }
            bytes += array_bytes(&chunk.values);
            parts.push(chunk.values);
            args.room.after(bytes).map(drop)
        })?;
        Ok(match parts.as_slice() {
            [] => new_empty_array(&self.data_type),
            [only] => Arc::clone(only),
            _ => concat(&parts.iter().map(AsRef::as_ref).collect::<Vec<_>>())?,
        })
    }

    /// Hands `consume` the results for the elements of `spans`, in order.
    pub fn visit(
        &mut self,
        args: &Arguments,
        parameters: &[Source],
        spans: &[Span],
        is_speculative: bool,
        mut consume: impl FnMut(Chunk) -> Result<()>,
    ) -> Result<()> {
        let sources: Vec<_> = args.values.iter().map(Source::Row).chain(parameters.iter().copied()).collect();
        self.program.room = Room::new(args.room.bytes().clamp(MIN_CHUNK_BYTES, Batch::TARGET_BYTES));
        let (mut cursor, mut chunk) = (Cursor { spans, skipped: 0, position: 0 }, Vec::new());
        loop {
            let next = cursor.advance(self.chunk_elements, &mut chunk);
            let positions = cursor.position..next.position;
            if positions.is_empty() {
                return Ok(());
            }
            let count = positions.len();
            let (values, pending) = match self.run(&sources, &chunk, positions, is_speculative) {
                Ok(results) => results,
                // Fewer elements may fit. And of one row's errors, Spark raises that of the first element.
                Err(error) if count > 1 && (error.kind() == FailureKind::OutOfMemory || args.rows == 1) => {
                    self.chunk_elements = count / 2;
                    continue;
                }
                Err(error) if is_speculative && error.kind() == FailureKind::OutOfMemory => {
                    (new_null_array(&self.data_type, count), Some(BooleanBuffer::new_set(count)))
                }
                Err(error) => return Err(error),
            };
            consume(Chunk { spans: &chunk, values, pending })?;
            self.chunk_elements = (self.chunk_elements + count.div_ceil(8)).min(Batch::TARGET_ROWS);
            cursor = next;
        }
    }

    fn run(
        &mut self,
        sources: &[Source],
        spans: &[Span],
        positions: Range<usize>,
        is_speculative: bool,
    ) -> Result<(ArrayRef, Option<BooleanBuffer>)> {
        let rows = positions.len();
        let unread: ArrayRef = Arc::new(NullArray::new(rows));
        let column = |(column, source): (usize, &Source)| {
            if self.reads(column) { source.column(spans, positions.clone()) } else { Ok(Arc::clone(&unread)) }
        };
        let batch = Batch { columns: sources.iter().enumerate().map(column).collect::<Result<_>>()?, rows };
        let mut run = self.program.run(&batch);
        let (value, pending) = if is_speculative {
            run.evaluate_lazily(self.root)?
        } else {
            (run.evaluate(self.root, None)?, None)
        };
        let value = value.widen(&self.data_type);
        // An array cannot hold references, so what elements share is copied now.
        if value.entries().are_shared() {
            let copies = if value.is_scalar { rows } else { 1 };
            run.room.after(copies * flat_bytes_bound(&value.array))?;
        }
        let values = relabel(&flatten(&value.into_column(rows)?)?, &self.data_type)?;
        if values.len() != rows {
            return Err(malformed("a lambda gave another number of values than it was given"));
        }
        Ok((values, pending))
    }
}

/// A place among the elements of some spans.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    /// Those that are not done with.
    spans: &'a [Span],
    /// How many elements of the first are behind.
    skipped: usize,
    /// How many elements are behind in all.
    position: usize,
}

impl Cursor<'_> {
    /// Puts up to `count` elements into `chunk`, and gives the place after them.
    fn advance(mut self, count: usize, chunk: &mut Vec<Span>) -> Self {
        chunk.clear();
        let end = self.position + count;
        while let Some(span) = self.spans.first().filter(|_| self.position < end) {
            let taken = span.after(self.skipped).first(end - self.position);
            if taken.length > 0 {
                chunk.push(taken);
            }
            self.position += taken.len();
            self.skipped += taken.len();
            if self.skipped == span.len() {
                (self.spans, self.skipped) = (&self.spans[1..], 0);
            }
        }
        self
    }
}
