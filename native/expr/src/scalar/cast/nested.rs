//! Casts of arrays, maps and structs. Each part is cast as one column, by the kernel for its types. A row is
//! left to Spark if one of its parts is.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray, StructArray, new_null_array};
use arrow_buffer::{BooleanBuffer, OffsetBuffer};
use arrow_schema::DataType;
use firesteel_columns::array_bytes;
use firesteel_plan::{Expr, Field, Result, TypeKind};

use crate::arrays::{malformed, relabel, with_nulls};
use crate::kernel::{Arguments, Function, Output, Signature};
use crate::room::Room;
use crate::rows::Row;
use crate::scalar::collections::build::{assemble, item_type, structs};
use crate::scalar::nested::offsets_and_items;
use crate::value::Value;

pub fn build(call: &Signature) -> Result<Function> {
    let (from, to) = (call.field(0)?, call.result);
    if to.kind() == TypeKind::String {
        let parts = from.children.iter().map(|part| PartCast::new(call, part, to));
        let mut casts = parts.collect::<Result<Vec<_>>>()?;
        return Ok(Function::strict(move |args| to_text(args, Parts::cast(args, &mut casts)?)).costly());
    }
    if from.kind() != to.kind() || from.children.len() != to.children.len() {
        return Err(call.unsupported());
    }
    let parts = from.children.iter().zip(&to.children).map(|(from, to)| PartCast::new(call, from, to));
    let mut casts = parts.collect::<Result<Vec<_>>>()?;
    Ok(Function::strict(move |args| to_nested(args, Parts::cast(args, &mut casts)?)))
}

/// The cast of an array's elements, of a map's keys or values, or of a field.
struct PartCast {
    /// `None` if the values stay as they are.
    function: Option<Function>,
    data_type: DataType,
}

impl PartCast {
    fn new(call: &Signature, from: &Field, to: &Field) -> Result<Self> {
        let data_type = to.arrow_type()?;
        if from.kind() == TypeKind::Null || from.arrow_type()? == data_type {
            return Ok(Self { function: None, data_type });
        }
        let mut arguments = vec![Expr { r#type: Some(from.clone()), kind: None }];
        // A kernel uses the time zone if it is given one, so a timestamp without a zone must not get it.
        if !from.children.is_empty() || [from.kind(), to.kind()].contains(&TypeKind::Timestamp) {
            arguments.extend_from_slice(&call.arguments[1..]);
        }
        let function = super::cast(&Signature { result: to, arguments: &arguments, ..*call })?;
        Ok(Self { function: Some(function), data_type })
    }

    fn apply(&mut self, part: &ArrayRef, room: Room) -> Result<Output> {
        let (rows, data_type) = (part.len(), &self.data_type);
        let Some(function) = &mut self.function else { return Ok(relabel(part, data_type)?.into()) };
        room.after(rows * data_type.primitive_width().unwrap_or(0))?;
        if part.null_count() == rows {
            return Ok(new_null_array(data_type, rows).into());
        }
        let (values, nulls) = ([Value::column(Arc::clone(part))], part.nulls());
        let args = Arguments {
            values: &values,
            rows,
            wanted: nulls.cloned(),
            data_type,
            room,
            is_speculative: false,
        };
        let Output { array, fallback } = (function.kernel)(&args)?;
        let array = with_nulls(Value::column(array).widen(data_type).array, nulls)?;
        let fallback = fallback.map(|rows| nulls.map_or_else(|| rows.clone(), |nulls| nulls.inner() & &rows));
        Ok(Output { array, fallback })
    }
}

/// The parts of the argument after their casts.
struct Parts {
    columns: Vec<ArrayRef>,
    /// Where each row's items are in the columns. `None` for structs.
    offsets: Option<OffsetBuffer<i32>>,
    /// The rows that have a part for Spark.
    fallback: Option<BooleanBuffer>,
}

impl Parts {
    fn cast(args: &Arguments, casts: &mut [PartCast]) -> Result<Self> {
        let whole = &args.values[0].array;
        let (columns, offsets) = match whole.as_struct_opt() {
            Some(structs) => (structs.columns().to_vec(), None),
            None => {
                let (offsets, items) = offsets_and_items(whole)?;
                let items =
                    items.slice(offsets.first() as usize, (offsets.last() - offsets.first()) as usize);
                let is_map = whole.as_map_opt().is_some();
                let columns = if is_map { items.as_struct().columns().to_vec() } else { vec![items] };
                (columns, Some(offsets.clone().subtract(offsets.first())))
            }
        };
        let (mut parts, mut room) = (Self { columns: Vec::new(), offsets, fallback: None }, args.room);
        for (column, cast) in columns.iter().zip(casts) {
            let output = cast.apply(column, room)?.with_fallback(parts.fallback);
            room = room.after(array_bytes(&output.array))?;
            parts.columns.push(output.array);
            parts.fallback = output.fallback;
        }
        if let Some(items) = parts.fallback.take().filter(|items| items.count_set_bits() > 0) {
            let has_one = |row| parts.span(row).any(|item| items.value(item));
            parts.fallback = Some(BooleanBuffer::collect_bool(args.rows, has_one));
        }
        Ok(parts)
    }

    #[inline]
    fn span(&self, row: usize) -> Range<usize> {
        self.offsets.as_ref().map_or(row..row + 1, |offsets| offsets[row] as usize..offsets[row + 1] as usize)
    }
}

fn to_nested(args: &Arguments, Parts { columns, offsets, fallback }: Parts) -> Result<Output> {
    let array = match (args.data_type, offsets) {
        (DataType::Struct(fields), None) => {
            Arc::new(StructArray::try_new_with_length(fields.clone(), columns, None, args.rows)?)
        }
        (list @ DataType::List(_), Some(offsets)) => assemble(list, offsets, &columns[0], None)?,
        (map, Some(offsets)) => assemble(map, offsets, &structs(item_type(map)?, columns)?, None)?,
        (other, None) => return Err(malformed(other)),
    };
    Ok(Output { array, fallback })
}

/// As in `[1, null]`, `{a -> 1, b -> 2}` and `{1, b}`.
fn to_text(args: &Arguments, parts: Parts) -> Result<Output> {
    let columns: Vec<&BinaryArray> = parts.columns.iter().map(AsArray::as_binary).collect();
    let (open, between_columns, close): (u8, &[u8], u8) = match args.values[0].array.data_type() {
        DataType::List(_) => (b'[', b"", b']'),
        DataType::Map(..) => (b'{', b" -> ", b'}'),
        _ => (b'{', b", ", b'}'),
    };
    let written = args.write_each_row(|row, out| {
        out.push(open);
        for (nth_item, item) in parts.span(row).enumerate() {
            out.extend_from_slice(if nth_item > 0 { b", " } else { b"" });
            for (nth_column, column) in columns.iter().enumerate() {
                out.extend_from_slice(if nth_column > 0 { between_columns } else { b"" });
                out.extend_from_slice(if column.is_valid(item) { column.value(item) } else { b"null" });
            }
        }
        out.push(close);
        Row::Value(())
    })?;
    Ok(written.with_fallback(parts.fallback))
}
