//! Builds a column of any type a value at a time, and can take values back.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, BooleanArray, NullArray, StructArray};
use arrow_buffer::{ArrowNativeType, BooleanBufferBuilder, Buffer, MutableBuffer, NullBuffer, OffsetBuffer};
use arrow_schema::DataType;
use firesteel_columns::primitive;
use firesteel_plan::{Field, Result, TypeKind};
use foldhash::fast::RandomState;

use crate::arrays::malformed;
use crate::scalar::collections::build::assemble;

/// The values of one column so far. The caller keeps their bytes under 2 GiB.
pub struct Builder {
    pub(super) kind: TypeKind,
    pub(super) precision: u32,
    pub(super) scale: i32,
    pub(super) name: Vec<u8>,
    /// What a value takes at least, with its fields.
    pub(super) least_bytes: usize,
    /// A struct's fields. An array has its element here, and a map the struct of its entries.
    pub(super) children: Vec<Builder>,
    /// The positions of a struct's fields.
    pub(super) positions: HashMap<Vec<u8>, usize, RandomState>,
    /// The bytes of strings.
    pub(super) text: Vec<u8>,
    data_type: DataType,
    /// Bytes cost less than bits to add and to count.
    valid: Vec<bool>,
    flags: BooleanBufferBuilder,
    numbers: MutableBuffer,
    /// Of a number, or else 0.
    width: usize,
    /// Empty unless the type has them.
    offsets: Vec<i32>,
}

impl Builder {
    /// An empty column.
    pub fn new(field: &Field) -> Result<Self> {
        let (kind, data_type) = (field.kind(), field.arrow_type()?);
        let children = match kind {
            TypeKind::Map => vec![Self::new(&Field::nested("", TypeKind::Struct, field.children.clone()))?],
            _ => field.children.iter().map(Self::new).collect::<Result<_>>()?,
        };
        let has_offsets = matches!(data_type, DataType::Binary | DataType::List(_) | DataType::Map(..));
        let width = data_type.primitive_width().unwrap_or(0);
        Ok(Self {
            kind,
            precision: field.precision,
            scale: field.scale as i32,
            name: field.name.clone().into_bytes(),
            least_bytes: match kind {
                TypeKind::Struct => 1 + children.iter().map(|child| child.least_bytes).sum::<usize>(),
                _ => width.max(size_of::<i32>()),
            },
            positions: children.iter().enumerate().map(|(at, child)| (child.name.clone(), at)).collect(),
            children,
            text: Vec::new(),
            data_type,
            valid: Vec::new(),
            flags: BooleanBufferBuilder::new(0),
            numbers: MutableBuffer::new(0),
            width,
            offsets: if has_offsets { vec![0] } else { Vec::new() },
        })
    }

    /// The number of values.
    #[inline]
    pub fn rows(&self) -> usize {
        self.valid.len()
    }

    /// What a value takes at least, with its fields.
    pub fn least_bytes(&self) -> usize {
        self.least_bytes
    }

    /// A struct's fields. [`Self::end_struct`] follows once each has its value.
    pub fn fields(&mut self) -> &mut [Self] {
        &mut self.children
    }

    /// Adds a NULL.
    pub fn push_null(&mut self) {
        self.valid.push(false);
        match self.kind {
            TypeKind::Boolean => self.flags.append(false),
            TypeKind::Struct => self.children.iter_mut().for_each(Self::push_null),
            _ if self.offsets.is_empty() => self.numbers.extend_zeros(self.width),
            _ => self.push_offset(),
        }
    }

    /// Adds a string.
    #[inline]
    pub fn push_text(&mut self, text: &[u8]) {
        self.text.extend_from_slice(text);
        self.end_value();
    }

    /// Whether it is a FLOAT or a DOUBLE.
    #[inline]
    pub fn holds_reals(&self) -> bool {
        matches!(self.kind, TypeKind::Float | TypeKind::Double)
    }

    /// Adds a value to a column that [holds reals](Self::holds_reals).
    pub fn push_real(&mut self, value: f64) {
        if self.kind == TypeKind::Float { self.push_number(value as f32) } else { self.push_number(value) }
    }

    /// Adds the struct of its fields' last values. A field that got none is NULL.
    #[inline]
    pub fn end_struct(&mut self) {
        let row = self.rows();
        self.children.iter_mut().filter(|field| field.rows() == row).for_each(Self::push_null);
        self.valid.push(true);
    }

    /// Adds the string, array or map of the bytes or items that came since the last one.
    #[inline]
    pub(super) fn end_value(&mut self) {
        self.push_offset();
        self.valid.push(true);
    }

    #[inline]
    pub(super) fn push_flag(&mut self, flag: bool) {
        self.flags.append(flag);
        self.valid.push(true);
    }

    /// `T` must be as wide as the column's storage.
    #[inline]
    pub(super) fn push_number<T: ArrowNativeType>(&mut self, number: T) {
        self.numbers.push(number);
        self.valid.push(true);
    }

    #[inline]
    fn push_offset(&mut self) {
        let end = self.children.first().map_or(self.text.len(), Self::rows);
        self.offsets.push(end as i32);
    }

    /// Drops the values after the first `rows`, and the parts of one that was not ended.
    pub fn truncate(&mut self, rows: usize) {
        self.valid.truncate(rows);
        self.flags.truncate(rows);
        self.numbers.truncate(rows * self.width);
        self.offsets.truncate(rows + 1);
        let items = self.offsets.last().map_or(rows, |&end| end as usize);
        self.text.truncate(items);
        self.children.iter_mut().for_each(|child| child.truncate(items));
    }

    /// Takes the values.
    pub fn finish(&mut self) -> Result<ArrayRef> {
        let (rows, nulls) =
            (self.rows(), self.valid.contains(&false).then(|| NullBuffer::from(&self.valid[..])));
        self.valid.clear();
        let children = self.children.iter_mut().map(Self::finish).collect::<Result<Vec<_>>>()?;
        let mut offsets = || OffsetBuffer::new(std::mem::replace(&mut self.offsets, vec![0]).into());
        Ok(match &self.data_type {
            DataType::Null => Arc::new(NullArray::new(rows)),
            DataType::Boolean => Arc::new(BooleanArray::new(self.flags.finish(), nulls)),
            DataType::Binary => {
                let text = Buffer::from_vec(std::mem::take(&mut self.text));
                Arc::new(BinaryArray::try_new(offsets(), text, nulls)?)
            }
            DataType::Struct(fields) => {
                Arc::new(StructArray::try_new_with_length(fields.clone(), children, nulls, rows)?)
            }
            DataType::List(_) | DataType::Map(..) => {
                let items = children.first().ok_or_else(|| malformed("a collection has no items"))?;
                assemble(&self.data_type, offsets(), items, nulls)?
            }
            other => {
                let numbers = std::mem::replace(&mut self.numbers, MutableBuffer::new(0));
                primitive::array(other, numbers.into(), nulls)?
            }
        })
    }
}
