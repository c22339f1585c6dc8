//! Iceberg's rules for finding a field in a file, and for a field that the file lacks.

use std::collections::HashMap;

use firesteel_columns::literal_array;
use firesteel_plan::{FailureKind, Field, IcebergField, IcebergSchema, Result};

use super::Shape;

pub struct IcebergRules {
    fields: HashMap<i32, IcebergField>,
    has_name_mapping: bool,
}

/// How to find a field among the members of a group, in a file without ids.
pub enum Lookup<'a> {
    Names(&'a [String]),
    Position(usize),
}

impl IcebergRules {
    pub fn new(schema: &IcebergSchema) -> Self {
        let fields = schema.fields.iter().map(|field| (field.id, field.clone())).collect();
        Self { fields, has_name_mapping: schema.has_name_mapping }
    }

    pub fn lookup<'a>(&'a self, requested: &'a Field, is_column: bool) -> Lookup<'a> {
        if self.has_name_mapping {
            Lookup::Names(self.facts(requested).map_or(&[], |field| &field.mapped_names))
        } else if is_column {
            // Columns are numbered from 1.
            Lookup::Position((requested.field_id() as usize).wrapping_sub(1))
        } else {
            Lookup::Names(std::slice::from_ref(&requested.name))
        }
    }

    pub fn absent(&self, requested: &Field) -> Result<Shape> {
        match self.facts(requested) {
            Some(IcebergField { initial_default: Some(value), .. }) => {
                Ok(Shape::Default(literal_array(value, &requested.arrow_type()?)?))
            }
            Some(IcebergField { is_required: true, .. }) => {
                Err(FailureKind::BadFooter
                    .because(format!("it lacks the required field `{}`", requested.name)))
            }
            _ => Ok(Shape::Missing),
        }
    }

    fn facts(&self, requested: &Field) -> Option<&IcebergField> {
        self.fields.get(&requested.field_id?)
    }
}
