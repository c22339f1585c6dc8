//! Lazy columns, in which a failure travels with its value.
//!
//! Spark's generated code computes a column only where it is used. A lazy column is computed for all
//! rows at once, except those that a kernel leaves to Spark, which may fail. Such a row stays
//! *pending*: its value is arbitrary, and a second column holds its *mark*, the inputs to compute it from.
//! Operators move both as ordinary columns. An expression that uses the value computes the pending
//! rows that reach it, and so raises their errors. A pending row that is dropped never costs more.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray, NullArray, new_null_array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_row::{RowConverter, SortField};
use arrow_schema::DataType;
use arrow_select::interleave::interleave;
use firesteel_columns::{Batch, flatten};
use firesteel_plan::{Expr, LazyColumn, Result, expr};
use firesteel_runtime::host::Evaluator;
use once_cell::unsync::OnceCell;

use crate::Projection;
use crate::arrays::malformed;
use crate::program::{NodeId, Program};
use crate::room::Room;

/// Computes lazy columns.
pub struct LazyProjection {
    program: Program,
    columns: Vec<(NodeId, MarkFormat)>,
}

impl LazyProjection {
    /// `spark` is never called here, but by whatever uses the columns.
    pub fn compile(exprs: &[Expr], spark: Arc<dyn Evaluator>) -> Result<Self> {
        let (program, roots) = Program::compile(exprs, spark)?;
        let formats = exprs.iter().map(MarkFormat::of).collect::<Result<Vec<_>>>()?;
        Ok(Self { program, columns: roots.into_iter().zip(formats).collect() })
    }

    /// See [`Projection::within`].
    pub fn within(mut self, bytes: usize) -> Self {
        self.program.room = Room::new(bytes);
        self
    }

    /// The values and the marks of each column, in turn.
    pub fn evaluate(&mut self, batch: &Batch) -> Result<Vec<ArrayRef>> {
        let mut run = self.program.run(batch);
        let mut arrays = Vec::new();
        for (root, format) in &self.columns {
            let (value, pending) = run.evaluate_lazily(*root)?;
            let value = value.widen(run.data_type(*root));
            run.room = run.room.after(value.bytes_as_column(batch.rows))?;
            arrays.push(value.into_column_by_reference(batch.rows)?);
            arrays.push(match pending {
                Some(pending) => format.encode(batch, &pending, &mut run.room)?,
                None => new_null_array(&DataType::Binary, batch.rows),
            });
        }
        Ok(arrays)
    }
}

/// Computes the pending rows of one lazy column.
pub struct PendingRows {
    definition: Expr,
    /// Made for the first pending row, which most queries never have.
    compiled: OnceCell<(RefCell<Projection>, MarkFormat)>,
}

impl PendingRows {
    pub fn new(column: &LazyColumn) -> Result<Self> {
        let definition =
            column.definition.as_deref().ok_or_else(|| malformed("a lazy column has no definition"))?;
        Ok(Self { definition: definition.clone(), compiled: OnceCell::new() })
    }

    /// The flat `values`, with the `wanted` rows computed from their `marks`.
    pub fn compute(
        &self,
        values: &ArrayRef,
        marks: &ArrayRef,
        wanted: &BooleanBuffer,
        spark: &Arc<dyn Evaluator>,
        mut room: Room,
    ) -> Result<ArrayRef> {
        let (projection, format) = self.compiled.get_or_try_init(|| -> Result<_> {
            let projection = Projection::compile(std::slice::from_ref(&self.definition), Arc::clone(spark))?;
            Ok((RefCell::new(projection), MarkFormat::of(&self.definition)?))
        })?;
        let inputs = format.decode(room.flatten(marks)?.as_binary(), wanted)?;
        projection.borrow_mut().program.room = room;
        let computed = flatten(&projection.borrow_mut().evaluate(&inputs)?[0])?;
        let mut picks: Vec<_> = (0..values.len()).map(|row| (0, row)).collect();
        for (position, row) in wanted.set_indices().enumerate() {
            picks[row] = (1, position);
        }
        Ok(interleave(&[values, &computed], &picks)?)
    }
}

/// A mark is one row of the input columns that an expression reads, in Arrow's row format.
struct MarkFormat {
    positions: Vec<usize>,
    converter: RowConverter,
}

impl MarkFormat {
    fn of(expr: &Expr) -> Result<Self> {
        let mut types = BTreeMap::new();
        let mut to_visit = vec![expr];
        while let Some(expr) = to_visit.pop() {
            let data_type = || expr.r#type.as_ref().ok_or_else(|| malformed("it has no type"))?.arrow_type();
            match &expr.kind {
                Some(expr::Kind::Column(position)) => types.extend([(*position as usize, data_type()?)]),
                Some(expr::Kind::Lazy(lazy)) => types
                    .extend([(lazy.values as usize, data_type()?), (lazy.marks as usize, DataType::Binary)]),
                Some(expr::Kind::Call(call)) => to_visit.extend(&call.arguments),
                Some(expr::Kind::Literal(_)) | None => {}
            }
        }
        let positions = types.keys().copied().collect();
        Ok(Self {
            positions,
            converter: RowConverter::new(types.into_values().map(SortField::new).collect())?,
        })
    }

    fn encode(&self, batch: &Batch, pending: &BooleanBuffer, room: &mut Room) -> Result<ArrayRef> {
        if self.positions.is_empty() {
            return Ok(Arc::new(
                pending.iter().map(|is_pending| is_pending.then_some(b"")).collect::<BinaryArray>(),
            ));
        }
        let columns = self.positions.iter().map(|&position| Arc::clone(&batch.columns[position])).collect();
        let inputs = Batch { columns, rows: batch.rows }.filter(pending)?;
        *room = room.after(inputs.bytes())?;
        let inputs = inputs.flatten()?;
        let rows = self.converter.convert_columns(&inputs.columns)?.try_into_binary()?;
        let mut lengths = rows.offsets().lengths();
        let spread =
            pending.iter().map(|is_pending| if is_pending { lengths.next().unwrap_or(0) } else { 0 });
        let offsets = arrow_buffer::OffsetBuffer::from_lengths(spread);
        Ok(Arc::new(BinaryArray::try_new(
            offsets,
            rows.values().clone(),
            Some(NullBuffer::new(pending.clone())),
        )?))
    }

    /// The `wanted` rows, with each column in the position that it was read from.
    fn decode(&self, marks: &BinaryArray, wanted: &BooleanBuffer) -> Result<Batch> {
        let rows = wanted.count_set_bits();
        let width = self.positions.last().map_or(0, |last| last + 1);
        let mut columns = vec![Arc::new(NullArray::new(rows)) as ArrayRef; width];
        let parser = self.converter.parser();
        let decoded =
            self.converter.convert_rows(wanted.set_indices().map(|row| parser.parse(marks.value(row))))?;
        for (&position, column) in self.positions.iter().zip(decoded) {
            columns[position] = column;
        }
        Ok(Batch { columns, rows })
    }
}
