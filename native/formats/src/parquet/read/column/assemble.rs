//! Builds Arrow arrays from the levels and values of leaves.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef, DictionaryArray, ListArray, MapArray, StructArray, new_null_array};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow_schema::DataType;
use arrow_select::take::take;
use firesteel_columns::{flatten, repeat};
use firesteel_plan::{Error, FailureKind, Result};

use super::decoded::Decoded;
use super::reader::LeafReader;
use super::{Leaf, Node, Shape};
use crate::parquet::read::context::{Context, corrupt};
use crate::parquet::read::encoding::values::Values;

/// Builds one column. The three slices run in parallel, from the leaf numbered `first_leaf`.
pub struct Assembler<'a> {
    pub first_leaf: usize,
    pub leaves: &'a [Leaf],
    pub readers: &'a mut [LeafReader],
    pub decoded: &'a mut [Decoded],
    pub context: &'a Context,
}

/// The slots of an array: the rows, or the elements of the innermost list around it. A pair of
/// levels starts a slot if it repeats no deeper than `repetition` and is defined up to `definition`.
#[derive(Clone, Copy)]
struct Slots {
    repetition: u8,
    definition: u8,
    count: usize,
}

#[cold]
fn inconsistent() -> Error {
    corrupt("its levels contradict each other or its values")
}

impl Assembler<'_> {
    pub fn column(&mut self, node: &Node, rows: usize) -> Result<ArrayRef> {
        self.build(node, Slots { repetition: 0, definition: 0, count: rows })
    }

    fn build(&mut self, node: &Node, slots: Slots) -> Result<ArrayRef> {
        let (leaf, built) = match &node.shape {
            Shape::Missing | Shape::Null => return Ok(new_null_array(&node.data_type, slots.count)),
            Shape::Default(value) => return flatten(&repeat(value, slots.count)?),
            &Shape::Leaf(leaf) => (leaf, self.primitive(leaf - self.first_leaf, node, slots)),
            Shape::Group { children, levels } => {
                (*levels, self.group(levels - self.first_leaf, node, children, slots))
            }
        };
        built.map_err(|error| error.in_column(self.leaves[leaf - self.first_leaf].path()))
    }

    fn primitive(&mut self, index: usize, node: &Node, slots: Slots) -> Result<ArrayRef> {
        let (leaf, reader, decoded) =
            (&self.leaves[index], &mut self.readers[index], &mut self.decoded[index]);
        let conversion = leaf.conversion.as_ref().ok_or_else(inconsistent)?;
        let nulls =
            if decoded.values.len() == slots.count { None } else { nulls(decoded, node.definition, slots)? };
        if decoded.values.len() != slots.count - nulls.as_ref().map_or(0, NullBuffer::null_count) {
            return Err(inconsistent());
        }
        let values = std::mem::replace(&mut decoded.values, Values::Booleans(Vec::new()));
        let (Values::Indices(indices), Some(dictionary)) = (&values, reader.dictionary.clone()) else {
            return conversion.apply(&values.into_array(nulls)?, &*self.context.host);
        };
        let is_column = leaf.path().len() == 1 && slots.repetition == 0;
        match reader.converted_dictionary(leaf, self.context)? {
            Some(entries) if is_column && node.data_type == DataType::Binary && !entries.is_empty() => {
                let indices = values.into_array(nulls)?.as_primitive::<Int32Type>().clone();
                // SAFETY: the decoder checked each index against these entries. Null slots hold index 0,
                // and there is at least one entry.
                Ok(Arc::new(unsafe { DictionaryArray::new_unchecked(indices, entries) }))
            }
            Some(entries) => Ok(take(&entries, &values.into_array(nulls)?, None)?),
            None => conversion
                .apply(&Values::Bytes(dictionary.expand(indices)?).into_array(nulls)?, &*self.context.host),
        }
    }

    fn group(&mut self, index: usize, node: &Node, children: &[Node], slots: Slots) -> Result<ArrayRef> {
        if let DataType::Struct(fields) = &node.data_type {
            let nulls = nulls(&self.decoded[index], node.definition, slots)?;
            return Ok(Arc::new(self.structure(fields, children, nulls, slots)?));
        }
        let is_only_list = self.leaves[index].max_repetition == 1;
        let (offsets, nulls) = list_layout(&self.decoded[index], node.definition, slots, is_only_list)?;
        let count = offsets[slots.count] as usize;
        let elements = Slots { repetition: slots.repetition + 1, definition: node.definition + 1, count };
        match (&node.data_type, children) {
            (DataType::List(field), [element]) => {
                let values = self.build(element, elements)?;
                Ok(Arc::new(ListArray::try_new(Arc::clone(field), offsets, values, nulls)?))
            }
            (DataType::Map(field, _), _) => {
                let DataType::Struct(sides) = field.data_type() else { return Err(inconsistent()) };
                let entries = self.structure(sides, children, None, elements)?;
                Ok(Arc::new(MapArray::try_new(Arc::clone(field), offsets, entries, nulls, false)?))
            }
            _ => Err(inconsistent()),
        }
    }

    fn structure(
        &mut self,
        fields: &arrow_schema::Fields,
        children: &[Node],
        nulls: Option<NullBuffer>,
        slots: Slots,
    ) -> Result<StructArray> {
        let columns = children.iter().map(|child| self.build(child, slots)).collect::<Result<Vec<_>>>()?;
        if fields
            .iter()
            .zip(&columns)
            .any(|(field, column)| !field.is_nullable() && column.logical_null_count() > 0)
        {
            return Err(FailureKind::BadData.because("a map has a NULL key"));
        }
        Ok(StructArray::try_new_with_length(fields.clone(), columns, nulls, slots.count)?)
    }
}

/// Which slots are defined up to `definition`.
fn nulls(levels: &Decoded, definition: u8, slots: Slots) -> Result<Option<NullBuffer>> {
    let Decoded { repetitions, definitions, .. } = levels;
    let valid = if definition == slots.definition {
        return Ok(None);
    } else if repetitions.is_empty() {
        BooleanBuffer::collect_bool(definitions.len(), |slot| definitions[slot] >= definition)
    } else {
        let pairs = repetitions.iter().zip(definitions);
        let starts = pairs
            .filter(|&(&repeated, &defined)| repeated <= slots.repetition && defined >= slots.definition);
        starts.map(|(_, &defined)| defined >= definition).collect()
    };
    into_nulls(valid, slots)
}

fn into_nulls(valid: BooleanBuffer, slots: Slots) -> Result<Option<NullBuffer>> {
    if valid.len() != slots.count {
        return Err(inconsistent());
    }
    Ok(Some(NullBuffer::new(valid)).filter(|nulls| nulls.null_count() > 0))
}

/// The offsets and nulls of lists that exist from `definition` on, and have elements above it.
fn list_layout(
    levels: &Decoded,
    definition: u8,
    slots: Slots,
    is_only_list: bool,
) -> Result<(OffsetBuffer<i32>, Option<NullBuffer>)> {
    let Decoded { repetitions, definitions, .. } = levels;
    let (mut offsets, mut valid) = (Vec::with_capacity(slots.count + 1), Vec::with_capacity(slots.count));
    let mut elements = 0;
    if is_only_list {
        // Each level is one element, or else a whole empty list. So only the starts of rows matter,
        // and a long embedding costs no more than finding its end.
        let mut empty_lists = 0;
        for start in memchr::memchr_iter(0, repetitions) {
            offsets.push((start - empty_lists) as i32);
            valid.push(definitions[start] >= definition);
            empty_lists += usize::from(definitions[start] <= definition);
        }
        elements = repetitions.len() - empty_lists;
    } else {
        for (&repeated, &defined) in repetitions.iter().zip(definitions) {
            if repeated <= slots.repetition && defined >= slots.definition {
                offsets.push(elements as i32);
                valid.push(defined >= definition);
            }
            elements += usize::from(repeated <= slots.repetition + 1 && defined > definition);
        }
    }
    offsets.push(elements as i32);
    let nulls = into_nulls(BooleanBuffer::collect_bool(valid.len(), |slot| valid[slot]), slots)?;
    Ok((OffsetBuffer::new(offsets.into()), nulls))
}
