//! Matches the requested schema to a file's, as Spark's `ParquetReadSupport` does.

use std::collections::HashMap;

use firesteel_columns::literal_array;
use firesteel_plan::{ColumnValue, Error, FailureKind, Field, ReadOptions, Result, TypeKind};
use parquet::basic::{Repetition, Type as Physical};
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor, Type};

use super::iceberg::{IcebergRules, Lookup};
use super::{Leaf, Node, Origin, Projection, Shape};
use crate::parquet::read::convert::calendar::Rebase;
use crate::parquet::read::convert::{self, Annotation, Conversion};
use crate::parquet::read::encoding::values::Layout;
use crate::parquet::read::file::footer::Footer;
use crate::parquet::read::file::schema;
use crate::parquet::read::split::Query;

impl Projection {
    /// `constants` take the place of whatever the file has for their columns.
    pub fn new(query: &Query, schema: &SchemaDescriptor, constants: &[ColumnValue]) -> Result<Self> {
        let Query { columns, options, iceberg, .. } = query;
        let requested = || columns.iter().filter_map(|column| column.field.as_ref());
        let has_ids = has_ids(schema.root_schema());
        if !has_ids && !options.ignore_missing_field_ids && requested().any(asks_for_ids) {
            return Err(
                FailureKind::NoFieldIds.because("columns are matched by field id, and the file has no ids")
            );
        }
        let mut resolver = Resolver {
            schema,
            options,
            iceberg: iceberg.as_ref(),
            has_ids,
            leaves: Vec::new(),
            path: Vec::new(),
            type_mismatch: None,
        };
        let root = Stored {
            node: schema.root_schema(),
            columns: 0..schema.num_columns(),
            definition: 0,
            has_namesake: false,
        };
        let fields = FieldIndex::new(&root, options);
        let origins = columns.iter().zip(requested()).enumerate().map(|(index, (column, field))| {
            let constant = constants.iter().find(|constant| constant.column as usize == index);
            let constant = constant.and_then(|constant| constant.value.as_ref());
            let first_leaf = resolver.leaves.len();
            Ok(match (resolver.find(&fields, field)?, constant, &column.default_value) {
                _ if column.is_row_index => Origin::RowIndex,
                (_, Some(value), _) | (None, _, Some(value)) => {
                    Origin::Default(literal_array(value, &field.arrow_type()?)?)
                }
                (stored, ..) => match resolver.member(stored, field)? {
                    Node { shape: Shape::Default(value), .. } => Origin::Default(value),
                    node => Origin::File { node, leaves: first_leaf..resolver.leaves.len() },
                },
            })
        });
        let columns = origins.collect::<Result<_>>()?;
        Ok(Self { columns, leaves: resolver.leaves, type_mismatch: resolver.type_mismatch })
    }

    /// Completes the conversions with the calendar that the file's footer names.
    pub fn set_calendar(&mut self, file: &Footer, options: &ReadOptions) {
        use arrow_schema::DataType::{Date32, Timestamp};
        let [plain, int96] = [false, true].map(|is_int96| Rebase::for_file(file, options, is_int96));
        for leaf in &mut self.leaves {
            let Some(conversion) = &mut leaf.conversion else { continue };
            conversion.rebase = match (leaf.descriptor.physical_type(), &conversion.target) {
                (Physical::INT96, Timestamp(_, Some(_))) => int96.clone(),
                (Physical::INT64, Timestamp(_, Some(_))) | (Physical::INT32, Date32 | Timestamp(..)) => {
                    plain.clone()
                }
                _ => None,
            };
        }
    }
}

fn asks_for_ids(field: &Field) -> bool {
    field.field_id.is_some() || field.children.iter().any(asks_for_ids)
}

fn has_ids(node: &Type) -> bool {
    node.get_basic_info().has_id() || schema::children(node).iter().any(|child| has_ids(child))
}

/// A node of the file's schema, with its place in it.
struct Stored<'a> {
    node: &'a Type,
    /// The primitive columns under it.
    columns: std::ops::Range<usize>,
    definition: u8,
    /// It or a group above it has the name of an earlier sibling.
    has_namesake: bool,
}

impl<'a> Stored<'a> {
    fn children(&self) -> Vec<Stored<'a>> {
        let mut next = self.columns.start;
        let place = |node: &'a std::sync::Arc<Type>| {
            let columns = next..next + schema::count_columns(node);
            next = columns.end;
            let is_required = node.get_basic_info().repetition() == Repetition::REQUIRED;
            Stored {
                node,
                columns,
                definition: self.definition + u8::from(!is_required),
                has_namesake: self.has_namesake,
            }
        };
        schema::children(self.node).iter().map(place).collect()
    }

    /// What it is, apart from being repeated.
    fn shape(&self) -> &'static str {
        match self.node {
            node if node.is_primitive() => "primitive",
            node if schema::is_list(node) => "list",
            node if schema::is_map(node) => "map",
            _ => "struct",
        }
    }
}

fn requested_shape(field: &Field) -> &'static str {
    match field.kind() {
        TypeKind::Array => "list",
        TypeKind::Map => "map",
        TypeKind::Struct | TypeKind::Variant => "struct",
        _ => "primitive",
    }
}

/// The fields of one stored group, by name and by id.
struct FieldIndex<'a> {
    fields: Vec<Stored<'a>>,
    by_name: HashMap<String, Vec<usize>>,
    by_id: HashMap<i32, Vec<usize>>,
    is_case_sensitive: bool,
}

impl<'a> FieldIndex<'a> {
    fn new(group: &Stored<'a>, options: &ReadOptions) -> Self {
        let (by_name, by_id) = Default::default();
        let mut index =
            Self { fields: group.children(), by_name, by_id, is_case_sensitive: options.case_sensitive };
        for position in 0..index.fields.len() {
            let info = index.fields[position].node.get_basic_info();
            let namesakes = index.by_name.entry(index.key(info.name())).or_default();
            index.fields[position].has_namesake |= !namesakes.is_empty();
            namesakes.push(position);
            if info.has_id() {
                index.by_id.entry(info.id()).or_default().push(position);
            }
        }
        index
    }

    fn key(&self, name: &str) -> String {
        if self.is_case_sensitive { name.to_owned() } else { name.to_lowercase() }
    }

    fn find(&self, field: &Field) -> Result<Option<&Stored<'a>>> {
        let matches = match field.field_id {
            Some(id) => self.by_id.get(&id),
            None => self.by_name.get(&self.key(&field.name)),
        };
        let matches = matches.map(Vec::as_slice).unwrap_or_default();
        if matches.len() < 2 || (field.field_id.is_none() && self.is_case_sensitive) {
            return Ok(matches.last().map(|&position| &self.fields[position]));
        }
        let names: Vec<_> = matches.iter().map(|&position| self.fields[position].node.name()).collect();
        let (kind, wanted) = match field.field_id {
            Some(id) => (FailureKind::AmbiguousFieldId, id.to_string()),
            None => (FailureKind::AmbiguousName, field.name.clone()),
        };
        let error = kind.because(format!(
            "the field `{}` is ambiguous: it matches {}",
            field.name,
            names.join(" and ")
        ));
        Err(error.with_details(std::iter::once(wanted.as_str()).chain(names)))
    }
}

struct Resolver<'a> {
    schema: &'a SchemaDescriptor,
    options: &'a ReadOptions,
    iceberg: Option<&'a IcebergRules>,
    has_ids: bool,
    leaves: Vec<Leaf>,
    path: Vec<String>,
    type_mismatch: Option<Error>,
}

impl Resolver<'_> {
    fn find<'i, 's>(&self, index: &'i FieldIndex<'s>, requested: &Field) -> Result<Option<&'i Stored<'s>>> {
        let Some(iceberg) = self.iceberg.filter(|_| !self.has_ids) else { return index.find(requested) };
        let position = match iceberg.lookup(requested, self.path.is_empty()) {
            Lookup::Names(names) => names.iter().find_map(|name| index.by_name.get(name)?.last().copied()),
            Lookup::Position(position) => Some(position),
        };
        Ok(position.and_then(|position| index.fields.get(position)))
    }

    /// A column, or a field of a struct.
    fn member(&mut self, stored: Option<&Stored>, requested: &Field) -> Result<Node> {
        match (stored, self.iceberg) {
            (None, Some(iceberg)) => node(requested, 0, iceberg.absent(requested)?),
            _ => self.field(stored, requested),
        }
    }

    /// A field of a group. One that is repeated is a list of itself, which is never null.
    fn field(&mut self, stored: Option<&Stored>, requested: &Field) -> Result<Node> {
        let Some(stored) = stored else { return node(requested, 0, Shape::Missing) };
        self.path.push(stored.node.name().to_owned());
        let resolved =
            match (schema::is_repeated(stored.node), requested.kind(), requested.children.as_slice()) {
                (false, ..) => self.value(stored, requested),
                (true, TypeKind::Array, [element]) => {
                    self.group(stored, stored.definition - 1, requested, |this| {
                        Ok(vec![this.value(stored, element)?])
                    })
                }
                (true, ..) => Err(shape_mismatch("list", requested)),
            };
        let resolved = resolved.map_err(|error| error.in_column(&self.path));
        self.path.pop();
        resolved
    }

    fn value(&mut self, stored: &Stored, requested: &Field) -> Result<Node> {
        let definition = stored.definition;
        match (stored.shape(), requested.kind(), requested.children.as_slice()) {
            ("primitive", ..) => self.primitive(stored, requested),
            ("list", TypeKind::Array, [element]) => self
                .group(stored, definition, requested, |this| Ok(vec![this.list_element(stored, element)?])),
            ("map", TypeKind::Map, sides) => self.group(stored, definition, requested, |this| {
                let stored_sides = only_repeated_child(stored)?.children();
                if !(1..=2).contains(&stored_sides.len()) {
                    return Err(malformed("map"));
                }
                sides
                    .iter()
                    .enumerate()
                    .map(|(side, field)| this.field(stored_sides.get(side), field))
                    .collect()
            }),
            ("struct", TypeKind::Struct, fields) => self.group(stored, definition, requested, |this| {
                let index = FieldIndex::new(stored, this.options);
                fields.iter().map(|field| this.member(this.find(&index, field)?, field)).collect()
            }),
            ("struct", TypeKind::Variant, _) if stored.children().len() == 2 && !is_shredded(stored) => {
                self.value(stored, &requested.as_struct())
            }
            ("struct", TypeKind::Variant, _) => Err(FailureKind::Unsupported.because(
                "it is not a plain variant of a value and its metadata. Set spark.firesteel.enabled=false",
            )),
            (shape, ..) => Err(shape_mismatch(shape, requested)),
        }
    }

    fn list_element(&mut self, list: &Stored, requested: &Field) -> Result<Node> {
        let repeated = only_repeated_child(list)?;
        match repeated.children().as_slice() {
            [element] if schema::is_middle_level(repeated.node, list.node) => {
                self.field(Some(element), requested)
            }
            _ => self.value(&repeated, requested),
        }
    }

    fn group(
        &mut self,
        stored: &Stored,
        definition: u8,
        requested: &Field,
        children: impl FnOnce(&mut Self) -> Result<Vec<Node>>,
    ) -> Result<Node> {
        let levels = self.leaves.len();
        let children = children(self)?;
        if self.leaves.len() == levels {
            let counts_as_missing = self.options.null_struct_if_all_fields_missing
                && children.iter().all(|child| matches!(child.shape, Shape::Missing));
            let cost = |&column: &usize| {
                let column = &self.schema.columns()[column];
                (column.max_rep_level(), column.physical_type() == Physical::BYTE_ARRAY)
            };
            match stored.columns.clone().min_by_key(cost) {
                Some(cheapest) if !counts_as_missing => self.add_leaf(cheapest, None),
                _ => return node(requested, 0, Shape::Missing),
            };
        }
        node(requested, definition, Shape::Group { children, levels })
    }

    fn primitive(&mut self, stored: &Stored, requested: &Field) -> Result<Node> {
        let column = self.schema.column(stored.columns.start);
        if let Some(step) = convert::choose(&column, requested, self.options) {
            let conversion = Conversion { step, target: requested.arrow_type()?, rebase: None };
            let file_column = self.column_with_values(stored, requested);
            return node(requested, stored.definition, self.add_leaf(file_column, Some(conversion)));
        }
        if Annotation::of(&column) != Annotation::Null {
            // Spark looks inside these types when it matches the schemas, and so fails earlier.
            let is_complex = |field: &Field| requested_shape(field) != "primitive";
            if requested_shape(requested) == "struct" || requested.children.iter().any(is_complex) {
                return Err(shape_mismatch("primitive", requested));
            }
            let cause =
                format!("stored as {}, requested as {}", convert::describe(&column), requested.sql_name());
            let is_instant = matches!(Annotation::of(&column), Annotation::Timestamp { is_utc: true, .. });
            let zone = is_instant.then(|| "UTC".to_owned());
            let details = std::iter::once(column.physical_type().to_string()).chain(zone);
            let error = FailureKind::TypeMismatch.because(cause).with_details(details);
            self.type_mismatch.get_or_insert(error.in_column(column.path().parts()));
        }
        node(requested, 0, Shape::Null)
    }

    /// Of fields with one name, Spark picks the last. But parquet-java then finds the values by their
    /// path, and so reads the first column that has it. That makes sense only if the two are alike.
    fn column_with_values(&self, stored: &Stored, requested: &Field) -> usize {
        let (columns, own) = (self.schema.columns(), stored.columns.start);
        if !stored.has_namesake || requested.field_id.is_some() {
            return own;
        }
        let form = |column: &ColumnDescriptor| {
            let layout = Layout::of(column.physical_type(), column.type_length());
            let levels = (column.max_def_level(), column.max_rep_level());
            (column.physical_type(), layout, Annotation::of(column), levels)
        };
        let first = columns.iter().position(|column| column.path() == columns[own].path());
        first.filter(|&first| form(&columns[first]) == form(&columns[own])).unwrap_or(own)
    }

    fn add_leaf(&mut self, file_column: usize, conversion: Option<Conversion>) -> Shape {
        let descriptor = self.schema.column(file_column);
        self.leaves.push(Leaf {
            file_column,
            layout: Layout::of(descriptor.physical_type(), descriptor.type_length()),
            // The limit on the schema's depth keeps both within a byte.
            max_definition: descriptor.max_def_level() as u8,
            max_repetition: descriptor.max_rep_level() as u8,
            descriptor,
            conversion,
        });
        Shape::Leaf(self.leaves.len() - 1)
    }
}

fn node(requested: &Field, definition: u8, shape: Shape) -> Result<Node> {
    Ok(Node { data_type: requested.arrow_type()?, definition, shape })
}

fn is_shredded(variant: &Stored) -> bool {
    variant.children().iter().any(|part| !matches!(part.node.name(), "value" | "metadata"))
}

fn only_repeated_child<'a>(group: &Stored<'a>) -> Result<Stored<'a>> {
    let child = schema::only_repeated_child(group.node).and_then(|_| group.children().pop());
    child.ok_or_else(|| malformed(group.shape()))
}

fn malformed(shape: &str) -> Error {
    FailureKind::ShapeMismatch
        .because(format!("its schema is not that of a valid {shape}"))
        .with_details([shape, shape])
}

fn shape_mismatch(stored: &str, requested: &Field) -> Error {
    let cause = format!("stored as a {stored}, requested as {}", requested.sql_name());
    FailureKind::ShapeMismatch.because(cause).with_details([stored, requested_shape(requested)])
}
