//! Arrays of the parts of strings.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray};
use arrow_buffer::{Buffer, OffsetBuffer};
use firesteel_plan::Result;

use crate::arrays::malformed;
use crate::kernel::{Arguments, Function, Output};
use crate::registry::Scalar;
use crate::rows::Row;
use crate::scalar::collections::build::Shape;
use crate::scalar::nested::Collections;
use crate::text::as_utf8;

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::fallible("split_at_text", |_| Ok(Function::strict(split_at_text).costly().taking_long_strings())),
    Scalar::fallible("part_or_empty", |_| Ok(Function::strict(part_or_empty).costly())),
];

/// The strings of all rows' arrays.
pub struct Parts {
    offsets: Vec<i32>,
    bytes: Vec<u8>,
}

impl Parts {
    #[inline]
    pub fn push(&mut self, part: &[u8]) {
        self.bytes.extend_from_slice(part);
        self.offsets.push(self.bytes.len() as i32);
    }

    fn size(&self) -> usize {
        self.bytes.len() + size_of_val(self.offsets.as_slice())
    }
}

/// Arrays of the strings that `split` adds for each row. It adds none if it gives `None`, to leave a row to Spark.
pub fn write_lists(
    args: &Arguments,
    mut split: impl FnMut(usize, &mut Parts) -> Option<()>,
) -> Result<Output> {
    let room = args.room.at_most(i32::MAX as usize);
    let mut parts = Parts { offsets: vec![0], bytes: Vec::new() };
    let shape = Shape::of(args, |row| match parts.offsets.len() {
        _ if parts.size() > room.bytes() => Row::Null,
        before => Row::or_fallback(split(row, &mut parts)).map(|()| parts.offsets.len() - before),
    })?;
    room.after(parts.size())?;
    let offsets = OffsetBuffer::new(parts.offsets.into());
    shape.fill(
        args,
        &(Arc::new(BinaryArray::try_new(offsets, Buffer::from_vec(parts.bytes), None)?) as ArrayRef),
    )
}

fn split_at_text(args: &Arguments) -> Result<Output> {
    let (texts, delimiters) = (args.values[0].strings()?, args.values[1].strings()?);
    write_lists(args, |row, parts| {
        let (text, delimiter) = (as_utf8(texts.get(row))?, as_utf8(delimiters.get(row))?);
        match *delimiter.as_bytes() {
            [] => parts.push(text.as_bytes()),
            [byte] => text.split(char::from(byte)).for_each(|part| parts.push(part.as_bytes())),
            _ => text.split(delimiter).for_each(|part| parts.push(part.as_bytes())),
        }
        Some(())
    })
}

/// The string at a position that counts from 1, or back from -1.
fn part_or_empty(args: &Arguments) -> Result<Output> {
    let (arrays, positions) = (Collections::of(&args.values[0])?, args.values[1].numbers::<i32>()?);
    let parts = arrays.items.as_binary_opt::<i32>().ok_or_else(|| malformed("strings were expected"))?;
    args.write_each_row(|row, out| {
        let at = match positions.get(row) {
            0 | i32::MIN => return Row::Fallback,
            position @ 1.. => arrays.span(row).nth(position as usize - 1),
            position => arrays.span(row).nth_back(position.unsigned_abs() as usize - 1),
        };
        match at {
            Some(at) if parts.is_null(at) => Row::Null,
            _ => {
                out.extend_from_slice(at.map_or(&[][..], |at| parts.value(at)));
                Row::Value(())
            }
        }
    })
}
