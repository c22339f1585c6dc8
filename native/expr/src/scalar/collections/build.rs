//! Builds arrays and maps from the items of others. A kernel notes which items it wants, and they are
//! copied once their size is known to fit the room.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{
    Array, ArrayRef, DictionaryArray, Int32Array, ListArray, MapArray, StructArray, make_array,
    new_empty_array, new_null_array,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_data::transform::MutableArrayData;
use arrow_schema::DataType;
use firesteel_columns::{array_bytes, flatten, range_bytes};
use firesteel_plan::Result;

use crate::arrays::{check_offset, malformed, relabel};
use crate::kernel::{Arguments, Output};
use crate::room::Room;
use crate::rows::{Exceptions, Row};
use crate::scalar::nested::Collections;
use crate::value::Value;

/// A single row has no limit on its room. One that would grow beyond this is left to Spark, where a
/// lack of memory is an ordinary error.
pub const MAX_GROWN_BYTES: usize = 256 << 20;

/// The type of an array's elements, or of a map's entries.
pub fn item_type(collection: &DataType) -> Result<&DataType> {
    match collection {
        DataType::List(item) | DataType::Map(item, _) => Ok(item.data_type()),
        other => Err(malformed(format_args!("{other} has no items"))),
    }
}

/// The arguments, with only those rows wanted in which none of `values` is NULL.
pub fn unless_null<'a>(args: &Arguments<'a>, values: &[Value]) -> Arguments<'a> {
    let narrow = |wanted: Option<NullBuffer>, value: &Value| {
        NullBuffer::union(wanted.as_ref(), value.nulls(args.rows).as_ref())
    };
    Arguments { wanted: values.iter().fold(args.wanted.clone(), narrow), ..*args }
}

/// A result of arrays or maps, but for their items.
pub struct Shape {
    offsets: Vec<i32>,
    exceptions: Exceptions,
}

impl Shape {
    /// `length` gives the number of items of each wanted row. It must note no items for a row without a value.
    pub fn of(args: &Arguments, mut length: impl FnMut(usize) -> Row<usize>) -> Result<Self> {
        let (mut offsets, mut total) = (Vec::with_capacity(args.rows + 1), 0_usize);
        let exceptions = args.visit(|row| {
            offsets.resize(row + 1, total as i32);
            length(row).map(|length| total += length)
        });
        offsets.resize(args.rows + 1, check_offset(total)?);
        Ok(Self { offsets, exceptions })
    }

    /// The number of items of each row.
    pub fn lengths(&self) -> impl Iterator<Item = usize> {
        self.offsets.windows(2).map(|ends| (ends[1] - ends[0]) as usize)
    }

    /// The result, in which the unwanted rows are NULL.
    pub fn fill(self, args: &Arguments, items: &ArrayRef) -> Result<Output> {
        let offsets = OffsetBuffer::new(self.offsets.into());
        self.exceptions.apply(assemble(args.data_type, offsets, items, args.wanted.clone())?.into())
    }

    /// [`Self::fill`] for items that are structs, or a map's entries.
    pub fn fill_with_fields(self, args: &Arguments, columns: Vec<ArrayRef>) -> Result<Output> {
        self.fill(args, &structs(item_type(args.data_type)?, columns)?)
    }
}

/// Structs of `data_type`, which has at least one field. None is NULL.
pub fn structs(data_type: &DataType, columns: Vec<ArrayRef>) -> Result<ArrayRef> {
    let DataType::Struct(fields) = data_type else { return Err(malformed(data_type)) };
    let columns = columns.iter().zip(fields).map(|(column, field)| relabel(column, field.data_type()));
    Ok(Arc::new(StructArray::try_new(fields.clone(), columns.collect::<Result<_>>()?, None)?))
}

/// Arrays or maps of `data_type`.
pub fn assemble(
    data_type: &DataType,
    offsets: OffsetBuffer<i32>,
    items: &ArrayRef,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let items = relabel(items, item_type(data_type)?)?;
    Ok(match (data_type, items.as_any().downcast_ref::<StructArray>()) {
        (DataType::Map(entry, _), Some(entries)) => {
            Arc::new(MapArray::try_new(Arc::clone(entry), offsets, entries.clone(), nulls, false)?)
        }
        (DataType::List(element), _) => {
            Arc::new(ListArray::try_new(Arc::clone(element), offsets, items, nulls)?)
        }
        _ => return Err(malformed(data_type)),
    })
}

/// The `items` at `positions`.
pub fn gather(items: &ArrayRef, positions: Vec<i32>) -> Result<ArrayRef> {
    flatten(
        &(Arc::new(DictionaryArray::try_new(Int32Array::from(positions), Arc::clone(items))?) as ArrayRef),
    )
}

/// Arrays of the items of `arrays`, the first argument, whose positions `choose` appends for each row.
/// It may choose an item once in each row.
pub fn rearrange(
    args: &Arguments,
    arrays: &Collections,
    mut choose: impl FnMut(usize, &mut Vec<i32>) -> Row<()>,
) -> Result<Output> {
    let source = &args.values[0];
    if source.entries().are_shared() {
        args.room.after(array_bytes(&source.array) * if source.is_scalar { args.rows } else { 1 })?;
    }
    let most = args.room.bytes() / size_of::<i32>();
    let mut positions = Vec::new();
    let shape = Shape::of(args, |row| match positions.len() {
        start if start > most => Row::Null,
        start => choose(row, &mut positions).map(|()| positions.len() - start),
    })?;
    args.room.after(size_of_val(positions.as_slice()))?;
    shape.fill(args, &gather(&arrays.items, positions)?)
}

/// Neighbouring items of one source, or as many NULLs.
struct Run {
    source: Option<usize>,
    span: Range<usize>,
}

/// Items that are copied a run at a time.
pub struct Runs {
    sources: Vec<ArrayRef>,
    runs: Vec<Run>,
    /// The size of one NULL.
    pub null_bytes: usize,
}

impl Runs {
    /// There is at least one source. All hold values of `data_type`, perhaps with other field names.
    pub fn new<'a>(sources: impl IntoIterator<Item = &'a ArrayRef>, data_type: &DataType) -> Result<Self> {
        let sources = sources.into_iter().map(|source| relabel(source, data_type)).collect::<Result<_>>()?;
        Ok(Self { sources, runs: Vec::new(), null_bytes: array_bytes(&new_null_array(data_type, 1)).max(1) })
    }

    /// For items of one source.
    pub fn of(source: &ArrayRef) -> Result<Self> {
        Self::new([source], source.data_type())
    }

    /// Gives the number of items.
    #[inline]
    pub fn push(&mut self, source: usize, span: Range<usize>) -> usize {
        let length = span.len();
        match self.runs.last_mut() {
            _ if length == 0 => {}
            Some(last) if last.source == Some(source) && last.span.end == span.start => {
                last.span.end = span.end
            }
            _ => self.runs.push(Run { source: Some(source), span }),
        }
        length
    }

    /// Gives `count`.
    #[inline]
    pub fn push_nulls(&mut self, count: usize) -> usize {
        if count > 0 {
            self.runs.push(Run { source: None, span: 0..count });
        }
        count
    }

    /// The items, whose size is taken from the `room`.
    pub fn copy(self, room: &mut Room) -> Result<ArrayRef> {
        match self.runs.as_slice() {
            [] => return Ok(new_empty_array(self.sources[0].data_type())),
            [Run { source: Some(source), span }] => {
                return Ok(self.sources[*source].slice(span.start, span.len()));
            }
            _ => {}
        }
        let bytes = |run: &Run| match run.source {
            Some(source) => range_bytes(&self.sources[source], run.span.clone()),
            None => self.null_bytes * run.span.len(),
        };
        *room = room.after(self.runs.iter().map(bytes).sum())?;
        let sources: Vec<_> = self.sources.iter().map(Array::to_data).collect();
        let adds_nulls = self.runs.iter().any(|run| run.source.is_none());
        let length = self.runs.iter().map(|run| run.span.len()).sum();
        let mut items = MutableArrayData::try_new(sources.iter().collect(), adds_nulls, length)?;
        for Run { source, span } in self.runs {
            match source {
                Some(source) => items.try_extend(source, span.start, span.end)?,
                None => items.try_extend_nulls(span.len())?,
            }
        }
        Ok(make_array(items.freeze()))
    }

    /// The result of a kernel whose only items these are.
    pub fn finish(self, args: &Arguments, shape: Shape) -> Result<Output> {
        let mut room = args.room;
        shape.fill(args, &self.copy(&mut room)?)
    }
}
