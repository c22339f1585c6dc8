//! What SQL cannot see: which rows reach Spark, and how results are held.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal64Type, Decimal128Type, Int32Type, Int64Type};
use arrow_array::{
    Array, ArrayRef, BinaryArray, Decimal64Array, DictionaryArray, Int32Array, Int64Array, ListArray,
};
use arrow_buffer::OffsetBuffer;
use firesteel_columns::{Batch, integer_values};
use firesteel_plan::literal::Value;
use firesteel_plan::{
    AggregateCall, AggregateKind, Call, EvalMode, Expr, Field, LazyColumn, Result, TypeKind, child_field,
    expr,
};
use firesteel_runtime::host::Evaluator;

use crate::aggregate::{Groups, Scope, accumulator};
use crate::{Conditions, LazyProjection, Projection};

/// Answers -1, and records the first argument of each row.
#[derive(Default)]
struct Spark(Mutex<Vec<Value>>, AtomicUsize);

impl Evaluator for Spark {
    fn start_evaluation(&self, _: u32, arguments: &[ArrayRef], rows: usize) -> Result<()> {
        let first = integer_values(&arguments[0]).unwrap();
        self.0.lock().unwrap().extend(first.iter().copied().map(Value::Integer));
        self.1.store(rows, Relaxed);
        Ok(())
    }

    fn next_results(&self, _: u32, records: &mut Vec<u8>) -> Result<bool> {
        *records = [&16_u32.to_le_bytes()[..], &[0; 8], &[0xff; 8]].concat().repeat(self.1.swap(0, Relaxed));
        Ok(!records.is_empty())
    }
}

fn of(kind: TypeKind) -> Field {
    Field::new("", kind)
}

fn column(position: u32, field: Field) -> Expr {
    Expr { r#type: Some(field), kind: Some(expr::Kind::Column(position)) }
}

fn literal(value: Value, kind: TypeKind) -> Expr {
    Expr { r#type: Some(of(kind)), kind: Some(expr::Kind::Literal(value.into())) }
}

fn call(function: &str, field: Field, arguments: &[&Expr]) -> Expr {
    let arguments = arguments.iter().copied().cloned().collect();
    let call = Call { function: function.into(), arguments, mode: EvalMode::Ansi.into(), ..Call::default() };
    Expr { r#type: Some(field), kind: Some(expr::Kind::Call(call)) }
}

fn batch(columns: Vec<ArrayRef>) -> Batch {
    Batch { rows: columns[0].len(), columns }
}

/// `a > 1`, `a div b`, and rows of which the first and the third divide by zero.
fn divisions() -> (Expr, Expr, Batch) {
    let (a, b) = (column(0, of(TypeKind::Long)), column(1, of(TypeKind::Long)));
    let is_large = call("greater", of(TypeKind::Boolean), &[&a, &literal(Value::Integer(1), TypeKind::Long)]);
    let rows =
        batch(vec![Arc::new(Int64Array::from(vec![1, 6, 7])), Arc::new(Int64Array::from(vec![0, 2, 0]))]);
    (is_large, call("quotient", of(TypeKind::Long), &[&a, &b]), rows)
}

#[test]
fn a_shared_expression_falls_back_once() {
    let (spark, (_, quotient, rows)) = (Arc::new(Spark::default()), divisions());
    let negated = call("negate", of(TypeKind::Long), &[&quotient]);
    let results = Projection::compile(&[quotient, negated], spark.clone()).unwrap().evaluate(&rows).unwrap();
    assert_eq!(results[1].as_primitive::<Int64Type>().values(), &[1, -3, 1]);
    assert_eq!(*spark.0.lock().unwrap(), [1, 7].map(Value::Integer));
}

#[test]
fn a_rejected_row_does_not_fall_back() {
    let (spark, (is_large, quotient, rows)) = (Arc::new(Spark::default()), divisions());
    let is_three =
        call("equal", of(TypeKind::Boolean), &[&quotient, &literal(Value::Integer(3), TypeKind::Long)]);
    let kept = Conditions::compile(&[is_large, is_three], spark.clone()).unwrap().evaluate(&rows).unwrap();
    assert_eq!(kept.set_indices().collect::<Vec<_>>(), [1]);
    assert_eq!(*spark.0.lock().unwrap(), [Value::Integer(7)]);
}

/// `definition` as a lazy column over `rows`: the expression that reads it, and its two columns.
fn lazily(definition: &Expr, rows: &Batch, spark: &Arc<Spark>) -> (Expr, Batch) {
    let mut projection = LazyProjection::compile(std::slice::from_ref(definition), spark.clone()).unwrap();
    let lazy = LazyColumn { values: 0, marks: 1, definition: Some(Box::new(definition.clone())) };
    let read = Expr { r#type: definition.r#type.clone(), kind: Some(expr::Kind::Lazy(Box::new(lazy))) };
    (read, batch(projection.evaluate(rows).unwrap()))
}

#[test]
fn a_pending_row_reaches_spark_only_where_it_is_used() {
    let (spark, (_, quotient, rows)) = (Arc::new(Spark::default()), divisions());
    let (read, rows) = lazily(&quotient, &rows, &spark);
    let (read, rows) = lazily(&call("negate", of(TypeKind::Long), &[&read]), &rows, &spark);
    assert_eq!(*spark.0.lock().unwrap(), []);

    let results = Projection::compile(&[read], spark.clone()).unwrap().evaluate(&rows.slice(1, 2)).unwrap();
    assert_eq!(results[0].as_primitive::<Int64Type>(), &Int64Array::from(vec![-3, 1]));
    assert_eq!(*spark.0.lock().unwrap(), [Value::Integer(7)]);
}

#[test]
fn a_constant_that_fails_leaves_every_row_pending() {
    let (spark, (_, _, rows)) = (Arc::new(Spark::default()), divisions());
    let [one, zero] = [1, 0].map(|value| literal(Value::Integer(value), TypeKind::Long));
    let (read, rows) = lazily(&call("quotient", of(TypeKind::Long), &[&one, &zero]), &rows, &spark);
    assert_eq!(rows.columns[1].null_count(), 0);
    let results = Projection::compile(&[read], spark).unwrap().evaluate(&rows).unwrap();
    assert_eq!(results[0].as_primitive::<Int64Type>(), &Int64Array::from(vec![-1; 3]));
}

fn long_array() -> Field {
    Field::nested("", TypeKind::Array, vec![of(TypeKind::Long)])
}

fn arrays_of(items: Vec<i64>, lengths: &[usize], is_valid: Option<Vec<bool>>) -> ArrayRef {
    let items = Arc::new(Int64Array::from(items));
    let offsets = OffsetBuffer::from_lengths(lengths.iter().copied());
    Arc::new(ListArray::new(
        child_field("element", items.data_type().clone()),
        offsets,
        items,
        is_valid.map(Into::into),
    ))
}

fn with_lambda(function: &str, field: Field, arguments: &[&Expr], body: Expr) -> Expr {
    let mut whole = call(function, field, arguments);
    if let Some(expr::Kind::Call(call)) = &mut whole.kind {
        call.lambdas.push(body);
    }
    whole
}

#[test]
fn an_element_under_a_null_array_does_not_fall_back() {
    let (spark, item) = (Arc::new(Spark::default()), column(1, of(TypeKind::Long)));
    let negated = call("negate", of(TypeKind::Long), &[&item]);
    let all = with_lambda("transform", long_array(), &[&column(0, long_array())], negated);
    let rows = batch(vec![arrays_of(vec![1, i64::MIN, 2], &[1, 1, 1], Some(vec![true, false, true]))]);
    let results = Projection::compile(&[all], spark.clone()).unwrap().evaluate(&rows).unwrap();
    assert_eq!(&results[0], &arrays_of(vec![-1, -2], &[1, 0, 1], Some(vec![true, false, true])));
    assert_eq!(*spark.0.lock().unwrap(), []);
}

#[test]
fn a_captured_pending_row_reaches_spark_only_through_an_element() {
    let (spark, (_, quotient, rows)) = (Arc::new(Spark::default()), divisions());
    let (read, mut rows) = lazily(&quotient, &rows, &spark);
    // The lambda's columns are the call's arguments, so the lazy column moves behind the array.
    rows.columns.insert(0, arrays_of(vec![5, 5], &[0, 1, 1], None));
    let Some(expr::Kind::Lazy(lazy)) = read.kind else { panic!() };
    let lazy = expr::Kind::Lazy(Box::new(LazyColumn { values: 1, marks: 2, ..*lazy }));
    let arguments = [column(0, long_array()), column(1, of(TypeKind::Long)), column(2, of(TypeKind::Binary))];
    let all =
        with_lambda("transform", long_array(), &arguments.each_ref(), Expr { kind: Some(lazy), ..read });
    let results = Projection::compile(&[all], spark.clone()).unwrap().evaluate(&rows).unwrap();
    assert_eq!(&results[0], &arrays_of(vec![3, -1], &[0, 1, 1], None));
    assert_eq!(*spark.0.lock().unwrap(), [Value::Integer(7)]);
}

#[test]
fn a_lambda_takes_fewer_elements_at_a_time_if_they_make_too_much() {
    let [array, item] = [column(0, long_array()), column(1, of(TypeKind::Long))];
    let copies = call("make_array", long_array(), &[&item; 50]);
    let sizes = Field::nested("", TypeKind::Array, vec![of(TypeKind::Int)]);
    let all = with_lambda("transform", sizes, &[&array], call("size", of(TypeKind::Int), &[&copies]));
    let mut projection = Projection::compile(&[all], Arc::new(Spark::default())).unwrap().within(100_000);
    let mut sizes_for = |lengths: &[usize]| {
        projection.evaluate(&batch(vec![arrays_of(vec![0; lengths.iter().sum()], lengths, None)]))
    };
    let results = sizes_for(&[3000, 7000]).unwrap();
    assert_eq!(results[0].as_list::<i32>().values().as_primitive::<Int32Type>().values(), &[50; 10_000]);
    assert_eq!(sizes_for(&[30_000, 1]).unwrap_err().kind(), firesteel_plan::FailureKind::OutOfMemory);
    assert!(sizes_for(&[30_000]).is_ok());
}

#[test]
fn a_product_is_narrow_while_its_values_fit() {
    let factor = column(0, Field::decimal("", 18, 0));
    let square = call("multiply", Field::decimal("", 37, 0), &[&factor, &factor]);
    let mut projection = Projection::compile(&[square], Arc::new(Spark::default())).unwrap();
    let mut square_of = |value: i64| {
        let values = Decimal64Array::from(vec![value, 2]).with_precision_and_scale(18, 0).unwrap();
        projection.evaluate_narrow(&batch(vec![Arc::new(values)])).unwrap().remove(0)
    };
    assert_eq!(square_of(1 << 31).as_primitive::<Decimal64Type>().values(), &[1 << 62, 4]);
    assert_eq!(square_of(1 << 32).as_primitive::<Decimal128Type>().values(), &[1 << 64, 4]);
}

fn dictionary_batch(keys: Vec<Option<i32>>, entries: &ArrayRef) -> Batch {
    batch(vec![Arc::new(DictionaryArray::new(Int32Array::from(keys), Arc::clone(entries)))])
}

#[test]
fn a_dictionary_is_evaluated_once_and_not_confused_with_the_next() {
    let text = column(0, of(TypeKind::String));
    let greatest = call(
        "greatest",
        of(TypeKind::String),
        &[&text, &literal(Value::Bytes("b".into()), TypeKind::String)],
    );
    let mut projection = Projection::compile(&[greatest], Arc::new(Spark::default())).unwrap();
    let mut entries_for = |entries: &ArrayRef| {
        let result =
            projection.evaluate(&dictionary_batch(vec![Some(1), Some(0)], entries)).unwrap().remove(0);
        Arc::clone(result.as_dictionary::<Int32Type>().values())
    };
    let [first, second] =
        [["a", "c"], ["d", "a"]].map(|all| Arc::new(BinaryArray::from_iter_values(all)) as ArrayRef);
    assert!(Arc::ptr_eq(&entries_for(&first), &entries_for(&first)));
    assert_eq!(entries_for(&second).as_binary::<i32>(), &BinaryArray::from_iter_values(["d", "b"]));
}

#[test]
fn an_unused_entry_does_not_fall_back() {
    let spark = Arc::new(Spark::default());
    let number = call("cast", of(TypeKind::Long), &[&column(0, of(TypeKind::String))]);
    let entries: ArrayRef = Arc::new(BinaryArray::from_iter_values(["bad", "12"]));
    let rows = dictionary_batch(vec![Some(1), None, Some(1)], &entries);
    let results = Projection::compile(&[number], spark.clone()).unwrap().evaluate(&rows).unwrap();
    assert_eq!(results[0].as_primitive::<Int64Type>(), &Int64Array::from(vec![Some(12), None, Some(12)]));
    assert_eq!(*spark.0.lock().unwrap(), []);
}

#[test]
fn the_self_test_passes() {
    crate::self_test().unwrap();
}

#[test]
fn an_unknown_function_is_refused() {
    let unknown = call("no_such_function", of(TypeKind::Long), &[&column(0, of(TypeKind::Long))]);
    let error = Projection::compile(&[unknown], Arc::new(Spark::default())).err().unwrap();
    assert!(error.to_string().contains("there is no no_such_function("), "{error}");
}

#[test]
fn a_sum_gives_spark_the_addition_that_overflows() {
    let spark = Arc::new(Spark::default());
    let sum = AggregateCall {
        kind: AggregateKind::Sum.into(),
        mode: EvalMode::Ansi.into(),
        buffer: vec![of(TypeKind::Long)],
        ..AggregateCall::default()
    };
    let mut sums = accumulator(&sum, Scope::Groups, &(spark.clone() as Arc<dyn Evaluator>)).unwrap();
    let mut add = |groups: &[u32], values: Vec<i64>| {
        sums.update(&Groups::new(groups, 2), &[Arc::new(Int64Array::from(values))], None)
    };
    add(&[0, 1, 1], vec![i64::MAX, i64::MIN, 3]).unwrap();
    assert_eq!(*spark.0.lock().unwrap(), []);
    add(&[0, 1, 1], vec![-1, -4, 9]).unwrap_err();
    assert_eq!(*spark.0.lock().unwrap(), [Value::Integer(i64::MIN + 3)]);
}
