//! The Spark type of each column in a file. A null-typed column is VOID, so that it fits any other.

use firesteel_plan::{Error, FailureKind, Field, Result, Survey, TypeKind};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor, SchemaDescriptor, Type};

use crate::parquet::read::convert::{Annotation, describe};
use crate::parquet::read::file::schema::{
    children, count_columns, is_list, is_map, is_middle_level, is_repeated, only_repeated_child,
};
use crate::parquet::read::limits;

/// Of a type in a plan, which the root of the schema is not part of.
const MAX_DEPTH: usize = 64;

/// A struct of the file's columns.
pub fn infer(schema: &SchemaDescriptor, options: &Survey) -> Result<Field> {
    let mut inference = Inference { columns: schema.columns().iter(), options, path: Vec::new() };
    Ok(Field::nested("", TypeKind::Struct, inference.fields(schema.root_schema(), 1)?))
}

struct Inference<'a> {
    /// The primitive columns still to come. Nodes are visited in the file's order.
    columns: std::slice::Iter<'a, ColumnDescPtr>,
    options: &'a Survey,
    path: Vec<String>,
}

impl Inference<'_> {
    fn fields(&mut self, group: &Type, depth: usize) -> Result<Vec<Field>> {
        children(group).iter().map(|child| self.field(child, child.name(), depth)).collect()
    }

    /// A field that is repeated is a list of itself.
    fn field(&mut self, node: &Type, name: &str, depth: usize) -> Result<Field> {
        self.path.push(node.name().to_owned());
        let field = if is_repeated(node) {
            let element = self.value(node, "element", depth + 1);
            element.map(|element| Field::nested(name, TypeKind::Array, vec![element]))
        } else {
            self.value(node, name, depth)
        };
        let field = field.map_err(|error| error.in_column(&self.path));
        self.path.pop();
        field
    }

    fn value(&mut self, node: &Type, name: &str, depth: usize) -> Result<Field> {
        if depth > MAX_DEPTH {
            return Err(limits::exceeded("its depth of nesting", depth, MAX_DEPTH));
        }
        if node.is_primitive() {
            let column = self.columns.next().ok_or_else(|| invalid("column"))?;
            return primitive(column, name, self.options);
        }
        let (kind, parts) = match node.get_basic_info().logical_type_ref() {
            _ if is_list(node) => (TypeKind::Array, vec![self.list_element(node, depth + 1)?]),
            _ if is_map(node) => {
                let Some([key, value]) = only_repeated_child(node).map(children) else {
                    return Err(invalid("map"));
                };
                (
                    TypeKind::Map,
                    vec![self.field(key, "key", depth + 1)?, self.field(value, "value", depth + 1)?],
                )
            }
            Some(LogicalType::Variant(_)) => {
                self.columns.by_ref().take(count_columns(node)).for_each(drop);
                (TypeKind::Variant, Vec::new())
            }
            _ => (TypeKind::Struct, self.fields(node, depth + 1)?),
        };
        Ok(Field::nested(name, kind, parts))
    }

    fn list_element(&mut self, list: &Type, depth: usize) -> Result<Field> {
        let repeated = only_repeated_child(list).ok_or_else(|| invalid("list"))?;
        match children(repeated) {
            [element] if is_middle_level(repeated, list) => self.field(element, "element", depth),
            _ => self.value(repeated, "element", depth),
        }
    }
}

fn invalid(shape: &str) -> Error {
    FailureKind::Unsupported.because(format!("its schema is not that of a {shape} that Spark reads"))
}

fn primitive(column: &ColumnDescriptor, name: &str, options: &Survey) -> Result<Field> {
    let converted = column.converted_type();
    let kind = match (column.physical_type(), Annotation::of(column)) {
        (_, Annotation::Null) => TypeKind::Null,
        (_, Annotation::Decimal { precision: precision @ 1..=38, scale })
            if (0..=precision).contains(&scale) =>
        {
            return Ok(Field::decimal(name, precision as u32, scale as u32));
        }
        (Physical::BOOLEAN, _) => TypeKind::Boolean,
        (Physical::FLOAT, _) => TypeKind::Float,
        _ if column.logical_type_ref() == Some(&LogicalType::Float16) => TypeKind::Float,
        (Physical::DOUBLE, _) => TypeKind::Double,
        (Physical::INT96, _) => TypeKind::Timestamp,
        (Physical::INT32, Annotation::Signed) if converted == ConvertedType::INT_8 => TypeKind::Byte,
        (Physical::INT32, Annotation::Signed) if converted == ConvertedType::INT_16 => TypeKind::Short,
        (Physical::INT32, Annotation::Unsigned { bits: 8 }) => TypeKind::Short,
        (Physical::INT32, Annotation::None | Annotation::Signed | Annotation::Unsigned { bits: 16 }) => {
            TypeKind::Int
        }
        (Physical::INT32, Annotation::Unsigned { .. }) => TypeKind::Long,
        (Physical::INT32, Annotation::Date) => TypeKind::Date,
        (Physical::INT64, Annotation::None | Annotation::Signed) => TypeKind::Long,
        (Physical::INT64, Annotation::Unsigned { .. }) => return Ok(Field::decimal(name, 20, 0)),
        (Physical::INT64, Annotation::Timestamp { unit: TimeUnit::NANOS, .. }) if options.nanos_as_long => {
            TypeKind::Long
        }
        (Physical::INT64, Annotation::Timestamp { is_utc, .. }) => {
            if is_utc || options.all_timestamps_are_instants {
                TypeKind::Timestamp
            } else {
                TypeKind::TimestampNtz
            }
        }
        (Physical::INT64, _) if is_local_time_in_micros(column) => TypeKind::Time,
        (Physical::BYTE_ARRAY, Annotation::Text) if converted == ConvertedType::BSON => TypeKind::Binary,
        (Physical::BYTE_ARRAY, Annotation::Text) => TypeKind::String,
        (Physical::BYTE_ARRAY, Annotation::None) if options.binary_as_string => TypeKind::String,
        (Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY, Annotation::None) => TypeKind::Binary,
        _ => return Err(unreadable(column)),
    };
    Ok(Field::new(name, kind))
}

fn is_local_time_in_micros(column: &ColumnDescriptor) -> bool {
    matches!(
        column.logical_type_ref(),
        Some(LogicalType::Time(time)) if time.unit == TimeUnit::MICROS && !time.is_adjusted_to_u_t_c
    )
}

fn unreadable(column: &ColumnDescriptor) -> Error {
    let stored = match (column.logical_type_ref(), Annotation::of(column), column.converted_type()) {
        (Some(logical), Annotation::Other | Annotation::Text, ConvertedType::NONE) => {
            format!("{} ({logical:?})", column.physical_type())
        }
        _ => describe(column),
    };
    FailureKind::Unsupported.because(format!("it is stored as {stored}, for which Spark has no type"))
}
