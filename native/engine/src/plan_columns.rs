//! Reads from a plan which columns an operator outputs, and which its expressions use.

use arrow_schema::DataType;
use firesteel_plan::operator::Kind;
use firesteel_plan::{self as plan, Error, Expr, FailureKind, Field, Result, SortKey, expr, window_function};

pub fn malformed(what: &str) -> Error {
    FailureKind::Internal.because(format!("the plan has a malformed {what}"))
}

pub fn output_fields(plan: &plan::Operator) -> Vec<Field> {
    match &plan.kind {
        Some(Kind::Scan(scan)) => scan
            .columns
            .iter()
            .filter_map(|column| column.field.as_ref())
            .chain(&scan.split_columns)
            .cloned()
            .collect(),
        _ => plan.output.clone(),
    }
}

pub fn output_types(plan: &plan::Operator) -> Result<Vec<DataType>> {
    output_fields(plan).iter().map(Field::arrow_type).collect()
}

pub fn expr_type(expr: &Expr) -> Result<DataType> {
    expr.r#type.as_ref().ok_or_else(|| malformed("expression"))?.arrow_type()
}

/// The input column that `expr` is, if it is nothing else.
pub fn bare_column(expr: &Expr) -> Option<usize> {
    if let Some(expr::Kind::Column(column)) = expr.kind { Some(column as usize) } else { None }
}

/// `needed`, and the columns that `exprs` read.
pub fn with_columns_of<'a>(
    mut needed: Vec<bool>,
    exprs: impl IntoIterator<Item = &'a Expr>,
) -> Result<Vec<bool>> {
    let mut to_visit: Vec<_> = exprs.into_iter().collect();
    while let Some(expr) = to_visit.pop() {
        match &expr.kind {
            &Some(expr::Kind::Column(column)) => {
                *needed.get_mut(column as usize).ok_or_else(|| malformed("column"))? = true
            }
            Some(expr::Kind::Lazy(lazy)) => {
                for column in [lazy.values, lazy.marks] {
                    *needed.get_mut(column as usize).ok_or_else(|| malformed("column"))? = true
                }
            }
            Some(expr::Kind::Call(call)) => to_visit.extend(&call.arguments),
            _ => {}
        }
    }
    Ok(needed)
}

/// `needed`, and the columns that `window` reads. A frame's bounds read only that of the order.
pub fn with_window_columns(mut needed: Vec<bool>, window: &plan::Window) -> Result<Vec<bool>> {
    let (mut columns, mut exprs) = (window.partition_columns.clone(), sort_exprs(&window.order));
    for function in &window.functions {
        match &function.kind {
            Some(window_function::Kind::Pick(pick)) => columns.push(pick.column),
            Some(window_function::Kind::Aggregate(aggregate)) => {
                exprs.extend(aggregate.call.iter().flat_map(|call| call.arguments.clone()))
            }
            Some(window_function::Kind::Ranking(_)) | None => {}
        }
    }
    for column in columns {
        *needed.get_mut(column as usize).ok_or_else(|| malformed("column"))? = true;
    }
    with_columns_of(needed, &exprs)
}

pub fn sort_exprs(keys: &[SortKey]) -> Vec<Expr> {
    keys.iter().filter_map(|key| key.value.clone()).collect()
}
