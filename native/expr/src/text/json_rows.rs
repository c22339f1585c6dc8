//! Reads JSON documents as values of one type.

use firesteel_plan::{Field, Result, TextValues, TypeKind};

use super::builder::Builder;
use super::fields::{FieldReader, integer};
use super::json::{self, Kind, Node, Token};
use super::json_text::{reprint, text_of, unescape};
use crate::scalar::time::calendar::SECOND;

/// A short document can make many NULLs of a wide struct. Beyond this, a lack of memory is Spark's to report.
const MAX_VALUE_BYTES: usize = 256 << 20;

/// The values of some documents.
pub struct JsonRows {
    /// One value for each document that was taken.
    pub column: Builder,
    converter: Converter,
    tape: Vec<Token>,
}

struct Converter {
    fields: FieldReader,
    keeps_text: bool,
    scratch: Vec<u8>,
    /// About what the current document's value takes.
    bytes: usize,
}

impl JsonRows {
    /// `field` is a struct, an array or a map.
    pub fn new(field: &Field, options: &TextValues) -> Result<Self> {
        let mut column = Builder::new(field)?;
        if field.kind() == TypeKind::Struct {
            // No key fills it.
            column.positions.remove(options.corrupt_record_column.as_bytes());
        }
        let fields = FieldReader::new(options)?;
        let converter =
            Converter { fields, keeps_text: options.keeps_json_text, scratch: Vec::new(), bytes: 0 };
        Ok(Self { column, converter, tape: Vec::new() })
    }

    /// Adds the value of `document`, which is valid UTF-8, and gives about its size. Adds nothing unless each
    /// part has the type that is asked for.
    pub fn push(&mut self, document: &[u8]) -> Option<usize> {
        self.tape.clear();
        json::parse(document, &mut self.tape)?;
        let root = Some(Node::new(document, &self.tape)).filter(|root| root.kind() != Kind::Null)?;
        let rows = self.column.rows();
        self.converter.bytes = document.len() + self.column.least_bytes;
        if self.converter.push(root, &mut self.column).is_none() {
            self.column.truncate(rows);
            return None;
        }
        Some(self.converter.bytes)
    }
}

impl Converter {
    #[inline(always)]
    fn push(&mut self, value: Node, column: &mut Builder) -> Option<()> {
        use TypeKind::{
            Boolean, Byte, Date, Decimal, Double, Float, Int, Long, Short, Timestamp, TimestampNtz,
        };
        match (column.kind, value.kind()) {
            (_, Kind::Null) => column.push_null(),
            (TypeKind::String, Kind::Plain) => column.push_text(value.contents()),
            (TypeKind::String, _) => self.push_as_text(value, column)?,
            (Byte | Short | Int | Long, Kind::Integer) | (Boolean, Kind::Boolean) => {
                self.fields.push(value.text(), column)?;
            }
            // Jackson's versions differ in the sign of an integer zero.
            (Float | Double | Decimal, Kind::Integer | Kind::Real) if value.text() != b"-0" => {
                self.fields.push(value.text(), column)?;
            }
            (Decimal | Date | Timestamp | TimestampNtz, Kind::Plain | Kind::Escaped) => {
                self.fields.push(text_of(value, &mut self.scratch)?, column)?;
            }
            (Timestamp, Kind::Integer) => column.push_number(integer(value.text())?.checked_mul(SECOND)?),
            (TypeKind::Struct, Kind::Object) => self.push_struct(value, column)?,
            (TypeKind::Array, Kind::Array) => self.push_array(value, column)?,
            (TypeKind::Map, Kind::Object) => self.push_map(value, column)?,
            _ => return None,
        }
        Some(())
    }

    fn push_as_text(&mut self, value: Node, column: &mut Builder) -> Option<()> {
        match value.kind() {
            Kind::Escaped => unescape(value, &mut column.text)?,
            _ if self.keeps_text => column.text.extend_from_slice(value.text()),
            _ => reprint(value, &mut column.text)?,
        }
        column.end_value();
        Some(())
    }

    fn push_struct(&mut self, object: Node, column: &mut Builder) -> Option<()> {
        let row = column.rows();
        for (key, value) in object.members() {
            let Some(&position) = column.positions.get(text_of(key, &mut self.scratch)?) else { continue };
            // It has more rows if the key is repeated.
            let field = Some(&mut column.children[position]).filter(|field| field.rows() == row)?;
            self.push(value, field)?;
        }
        column.end_struct();
        Some(())
    }

    fn push_array(&mut self, array: Node, column: &mut Builder) -> Option<()> {
        let items = &mut column.children[0];
        for element in array.elements() {
            self.count(items)?;
            self.push(element, items)?;
        }
        column.end_value();
        Some(())
    }

    /// Spark keeps repeated keys too.
    fn push_map(&mut self, object: Node, column: &mut Builder) -> Option<()> {
        let entries = &mut column.children[0];
        for (key, value) in object.members() {
            self.count(entries)?;
            self.push(key, &mut entries.children[0])?;
            self.push(value, &mut entries.children[1])?;
            entries.end_struct();
        }
        column.end_value();
        Some(())
    }

    fn count(&mut self, items: &Builder) -> Option<()> {
        self.bytes += items.least_bytes;
        (self.bytes <= MAX_VALUE_BYTES).then_some(())
    }
}
