//! Short ways to write plans.

use firesteel_plan::operator::Kind;
use firesteel_plan::{
    Call, EvalMode, Expr, Field, Input, Operator, Project, Sort, SortKey, TypeKind, expr, literal,
};

use super::Table;

pub fn fields(types: &[TypeKind]) -> Vec<Field> {
    types.iter().map(|&kind| Field::new("", kind)).collect()
}

pub fn operator(kind: Kind, inputs: Vec<Operator>, output: &[TypeKind]) -> Operator {
    Operator { kind: Some(kind), inputs, output: fields(output), id: 0 }
}

/// Reads the table that a query has at position `slot`.
pub fn input(slot: u32, table: &Table) -> Operator {
    operator(Kind::Input(Input { slot, ..Input::default() }), Vec::new(), &table.types)
}

pub fn project(input: Operator, columns: Vec<Expr>) -> Operator {
    let types: Vec<_> = columns.iter().map(|column| column.r#type.as_ref().unwrap().kind()).collect();
    operator(Kind::Project(Project { columns, ..Project::default() }), vec![input], &types)
}

pub fn sort(input: Operator, keys: Vec<SortKey>, count: Option<u64>) -> Operator {
    let types: Vec<_> = input.output.iter().map(Field::kind).collect();
    operator(Kind::Sort(Sort { keys, count, is_for_round_robin: false }), vec![input], &types)
}

pub fn ascending(value: Expr) -> SortKey {
    SortKey { value: Some(value), is_descending: false, nulls_first: true }
}

fn typed(kind: expr::Kind, result: TypeKind) -> Expr {
    Expr { kind: Some(kind), r#type: Some(Field::new("", result)) }
}

/// One of the columns of an input that has these `types`.
pub fn column(types: &[TypeKind], position: usize) -> Expr {
    typed(expr::Kind::Column(position as u32), types[position])
}

pub fn long(value: i64) -> Expr {
    typed(expr::Kind::Literal(literal::Value::Integer(value).into()), TypeKind::Long)
}

pub fn less(left: Expr, right: Expr) -> Expr {
    call("less", vec![left, right], TypeKind::Boolean)
}

/// An ANSI addition of BIGINTs, which fails if it overflows.
pub fn add(left: Expr, right: Expr) -> Expr {
    call("add", vec![left, right], TypeKind::Long)
}

fn call(function: &str, arguments: Vec<Expr>, result: TypeKind) -> Expr {
    let call = Call { function: function.into(), arguments, mode: EvalMode::Ansi.into(), ..Call::default() };
    typed(expr::Kind::Call(call), result)
}
