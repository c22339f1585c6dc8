//! Requested columns: where they are in a file, and how they are read from it.

mod assemble;
mod decoded;
pub mod group;
pub mod iceberg;
mod reader;
mod resolve;

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_schema::DataType;
use firesteel_plan::Error;
use parquet::schema::types::ColumnDescPtr;

use crate::parquet::read::convert::Conversion;
use crate::parquet::read::encoding::values::Layout;

/// The requested columns, matched to one file's schema.
pub struct Projection {
    pub columns: Vec<Origin>,
    pub leaves: Vec<Leaf>,
    /// Spark reports a type that it cannot convert only once it has a row to read.
    pub type_mismatch: Option<Error>,
}

/// Where a requested column's values come from.
pub enum Origin {
    File {
        node: Node,
        leaves: Range<usize>,
    },
    /// An array of one row.
    Default(ArrayRef),
    RowIndex,
}

/// A primitive column of the file that is read.
pub struct Leaf {
    /// Its position among the file's primitive columns.
    pub file_column: usize,
    pub descriptor: ColumnDescPtr,
    pub layout: Layout,
    pub max_definition: u8,
    pub max_repetition: u8,
    /// `None` when only its levels are needed, to tell where its parents are null.
    pub conversion: Option<Conversion>,
}

/// A requested type, or a part of one.
pub struct Node {
    pub data_type: DataType,
    /// The definition level from which it is not null.
    pub definition: u8,
    pub shape: Shape,
}

pub enum Shape {
    /// The file lacks it.
    Missing,
    /// The file gives it the null type.
    Null,
    /// The file lacks it, and it has the value in this array of one row.
    Default(ArrayRef),
    Leaf(usize),
    /// A struct, list or map, whose own shape is read off the levels of the leaf `levels`.
    Group {
        children: Vec<Node>,
        levels: usize,
    },
}

impl Leaf {
    pub fn path(&self) -> &[String] {
        self.descriptor.path().parts()
    }

    /// The decoded bytes of one row, if all rows are alike.
    pub fn row_bytes(&self) -> Option<usize> {
        self.layout.width().filter(|_| self.max_repetition == 0).map(|width| width + 1)
    }
}
