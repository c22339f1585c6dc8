//! Vets a footer before the parquet crate parses it. The crate recurses as deep as the schema goes
//! and copies each column's whole path, so a small footer could overflow the stack or exhaust memory.

use std::ops::Range;

use firesteel_plan::{FailureKind, Result};

use super::footer::{damaged, encrypted};
use crate::limits::{self, MAX_COLUMNS, MAX_SCHEMA_DEPTH};
use crate::thrift::{Fault, Reader, wire};

/// What the crate keeps for each Thrift struct, on average. A column chunk is about five.
const BYTES_PER_STRUCT: usize = 128;

#[derive(Default)]
struct Survey {
    /// For each open group, the children still to come and the size of its path.
    open_groups: Vec<(usize, usize)>,
    depth: usize,
    columns: usize,
    path_bytes: usize,
    is_encrypted: bool,
    invalid_text: Vec<Range<usize>>,
}

/// Returns about how much memory parsing will take. Blanks out key-value metadata that is not
/// UTF-8, which the crate refuses and Spark ignores.
pub fn check(footer: &mut [u8]) -> Result<usize> {
    let (mut reader, mut survey) = (Reader::new(footer), Survey::default());
    let walk = reader.fields(|reader, id, wire_type| survey.file_field(reader, id, wire_type));
    let structs = reader.structs;
    if survey.depth > MAX_SCHEMA_DEPTH {
        let message =
            format!("the schema is nested deeper than Firesteel's limit of {MAX_SCHEMA_DEPTH} levels");
        return Err(FailureKind::Unsupported.because(message));
    }
    walk.map_err(|fault| {
        damaged(if fault == Fault::Incomplete { "it ends early" } else { "it is not valid Thrift" })
    })?;
    if survey.columns > MAX_COLUMNS {
        return Err(limits::exceeded("the number of columns", survey.columns, MAX_COLUMNS));
    }
    if survey.is_encrypted {
        return Err(encrypted());
    }
    for text in survey.invalid_text {
        footer[text].fill(b'?');
    }
    Ok(structs * BYTES_PER_STRUCT + survey.path_bytes + footer.len())
}

/// The ids are those of parquet.thrift. A known field of another wire type is refused, because the
/// crate goes by the id and would then see a structure that was not vetted.
impl Survey {
    fn file_field(&mut self, reader: &mut Reader, id: i32, wire_type: u8) -> Result<(), Fault> {
        const I64: u8 = 6;
        match (id, wire_type) {
            (2, wire::LIST) => each_struct(reader, |reader| self.schema_element(reader)),
            (5, wire::LIST) => {
                each_struct(reader, |reader| reader.fields(|reader, _, kind| self.text(reader, kind)))
            }
            (6, wire::BINARY) => self.text(reader, wire_type),
            (8, wire::STRUCT) => {
                self.is_encrypted = true;
                reader.skip(wire_type)
            }
            (1, wire::I32) | (3, I64) | (4 | 7, wire::LIST) => reader.skip(wire_type),
            (1..=8, _) => Err(Fault::Malformed),
            _ => reader.skip(wire_type),
        }
    }

    fn text(&mut self, reader: &mut Reader, wire_type: u8) -> Result<(), Fault> {
        if wire_type != wire::BINARY {
            return reader.skip(wire_type);
        }
        let text = reader.binary()?;
        if std::str::from_utf8(text).is_err() {
            self.invalid_text.push(reader.position() - text.len()..reader.position());
        }
        Ok(())
    }

    fn schema_element(&mut self, reader: &mut Reader) -> Result<(), Fault> {
        let (mut children, mut name_length) = (0, 0);
        reader.fields(|reader, id, wire_type| match (id, wire_type) {
            (4, wire::BINARY) => reader.binary().map(|name| name_length = name.len()),
            (5, wire::I32) => reader.size().map(|count| children = count),
            (1..=3 | 6..=9, wire::I32) | (10, wire::STRUCT) => reader.skip(wire_type),
            (1..=10, _) => Err(Fault::Malformed),
            _ => reader.skip(wire_type),
        })?;
        while self.open_groups.pop_if(|(to_come, _)| *to_come == 0).is_some() {}
        let mut path = size_of::<String>() + name_length;
        if let Some((to_come, parent_path)) = self.open_groups.last_mut() {
            *to_come -= 1;
            path += *parent_path;
        }
        self.depth = self.depth.max(self.open_groups.len());
        if self.depth > MAX_SCHEMA_DEPTH {
            return Err(Fault::Malformed);
        }
        if children == 0 {
            self.columns += 1;
            self.path_bytes += path;
        } else {
            self.open_groups.push((children, path));
        }
        Ok(())
    }
}

fn each_struct(
    reader: &mut Reader,
    mut read: impl FnMut(&mut Reader) -> Result<(), Fault>,
) -> Result<(), Fault> {
    match reader.list()? {
        (0, _) => Ok(()),
        (length, wire::STRUCT) => (0..length).try_for_each(|_| read(reader)),
        _ => Err(Fault::Malformed),
    }
}
