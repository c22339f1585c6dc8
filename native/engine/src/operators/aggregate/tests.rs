//! The aggregate, against a `BTreeMap`.

use std::collections::BTreeMap;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use fastrand::Rng;
use firesteel_columns::Batch;
use firesteel_plan::TypeKind::{Boolean, Int, Long, String};
use firesteel_plan::operator::Kind;
use firesteel_plan::{self as plan, AggregateCall, AggregateKind, TypeKind};

use super::LARGE_GROUPS;
use super::trial::FIRST_GROUPS;
use crate::testing::plans::{column, fields, input, less, long, operator};
use crate::testing::{Query, Row, Table, Value, host, nullable, text};

/// The columns after the keys.
const ARGUMENTS: [TypeKind; 2] = [Long, String];
/// count(number), sum(number), min(name), and max(number) FILTER (WHERE number < 0).
const FUNCTIONS: [(AggregateKind, TypeKind); 4] = [
    (AggregateKind::Count, Long),
    (AggregateKind::Sum, Long),
    (AggregateKind::Min, String),
    (AggregateKind::Max, Long),
];

fn table(rng: &mut Rng, key_types: &[TypeKind], keys: Vec<Row>) -> Table {
    let row = |mut key: Row| {
        key.push(nullable(rng, |rng| Value::Integer(rng.i64(-1000..1000))));
        key.push(nullable(rng, |rng| text(rng.u16(..).to_string())));
        key
    };
    Table::new(&[key_types, &ARGUMENTS].concat(), keys.into_iter().map(row))
}

/// Each key column has NULLs, and up to `values` other values.
fn random_table(seed: u64, key_types: &[TypeKind], values: i64, rows: usize) -> Table {
    let rng = &mut Rng::with_seed(seed);
    let value = |rng: &mut Rng, kind| match kind {
        Boolean => Value::Boolean(rng.bool()),
        String => text("x".repeat(rng.usize(..values as usize))),
        _ => Value::Integer(rng.i64(0..values) - 1),
    };
    let key = |_| key_types.iter().map(|&kind| nullable(rng, |rng| value(rng, kind))).collect();
    let keys = (0..rows).map(key).collect();
    table(rng, key_types, keys)
}

fn integer_table(keys: impl Iterator<Item = usize>) -> Table {
    let keys = keys.map(|key| vec![Value::Integer(key as i64)]).collect();
    table(&mut Rng::with_seed(0), &[Long], keys)
}

fn key_count(table: &Table) -> usize {
    table.types.len() - ARGUMENTS.len()
}

fn output_types(table: &Table) -> Vec<TypeKind> {
    [&table.types[..key_count(table)], &FUNCTIONS.map(|(_, buffer)| buffer)].concat()
}

fn call(function: usize, argument: plan::Expr) -> AggregateCall {
    let (kind, buffer) = FUNCTIONS[function];
    AggregateCall {
        kind: kind.into(),
        arguments: vec![argument],
        buffer: fields(&[buffer]),
        ..AggregateCall::default()
    }
}

fn aggregate(
    table: &Table,
    source: plan::Operator,
    functions: Vec<AggregateCall>,
    is_partial: bool,
) -> plan::Operator {
    let keys = (0..key_count(table)).map(|key| column(&table.types, key)).collect();
    operator(
        Kind::Aggregate(plan::Aggregate { keys, functions, is_partial }),
        vec![source],
        &output_types(table),
    )
}

/// Aggregates the table's values.
fn update(table: &Table, is_partial: bool) -> plan::Operator {
    let [number, name] = [0, 1].map(|argument| column(&table.types, key_count(table) + argument));
    let filtered = AggregateCall { filter: Some(less(number.clone(), long(0))), ..call(3, number.clone()) };
    let functions = vec![call(0, number.clone()), call(1, number), call(2, name), filtered];
    aggregate(table, input(0, table), functions, is_partial)
}

fn partial_then_final(table: &Table) -> plan::Operator {
    let buffer = |function| column(&output_types(table), key_count(table) + function);
    let merge = |function| AggregateCall { is_merge: true, ..call(function, buffer(function)) };
    aggregate(table, update(table, true), (0..FUNCTIONS.len()).map(merge).collect(), false)
}

fn reference(table: &Table) -> Vec<Row> {
    let mut groups: BTreeMap<&[Value], Vec<&[Value]>> = BTreeMap::new();
    if key_count(table) == 0 {
        groups.insert(&[], Vec::new());
    }
    for row in &table.rows {
        let (key, arguments) = row.split_at(key_count(table));
        groups.entry(key).or_default().push(arguments);
    }
    let result = |(key, rows): (&[Value], Vec<&[Value]>)| {
        let numbers = || rows.iter().filter_map(|row| row[0].integer());
        let buffers = [
            Some(Value::Integer(numbers().count() as i64)),
            numbers().reduce(|sum, number| sum + number).map(Value::Integer),
            rows.iter().map(|row| &row[1]).filter(|&name| *name != Value::Null).min().cloned(),
            numbers().filter(|&number| number < 0).max().map(Value::Integer),
        ];
        [key, &buffers.map(|buffer| buffer.unwrap_or(Value::Null))].concat()
    };
    groups.into_iter().map(result).collect()
}

#[test]
fn keys_of_every_width_group_as_in_a_map() {
    let shapes: [&[TypeKind]; 7] =
        [&[Boolean], &[Long], &[String], &[Int, String], &[Boolean, Long, Int], &[Long; 3], &[Long; 4]];
    for (seed, key_types) in (0..).zip(shapes) {
        for values in [3, 200] {
            let table = random_table(seed, key_types, values, 1000);
            for plan in [update(&table, false), partial_then_final(&table)] {
                Query::new(plan, &[&table]).check(&reference(&table), &format!("{key_types:?}"));
            }
        }
    }
}

#[test]
fn without_keys_there_is_one_row_even_for_no_input_and_nothing_spills() {
    for rows in [0, 100] {
        let table = random_table(1, &[], 1, rows);
        for plan in [update(&table, false), partial_then_final(&table)] {
            let query = Query::new(plan, &[&table]);
            assert_eq!(query.check_at_every_spill_point(&reference(&table), "no keys"), 0);
        }
    }
}

#[test]
fn with_keys_no_input_gives_no_rows() {
    let table = random_table(2, &[Long], 1, 0);
    Query::new(partial_then_final(&table), &[&table]).check(&[], "no input");
}

#[test]
fn a_final_aggregate_spills_at_any_point() {
    let shapes: [(&[TypeKind], i64); 3] = [(&[Long], 30), (&[String], 30), (&[Int, String, Boolean], 3)];
    for (key_types, values) in shapes {
        let table = random_table(3, key_types, values, 80);
        for plan in [update(&table, false), partial_then_final(&table)] {
            let case = format!("{key_types:?}");
            assert!(Query::new(plan, &[&table]).check_at_every_spill_point(&reference(&table), &case) >= 4);
        }
    }
}

#[test]
fn a_partial_aggregate_without_memory_hands_on_its_groups() {
    let table = integer_table((0..40).map(|row| row % 5));
    let outcome = Query::new(update(&table, true), &[&table]).run_on(host(u64::MAX).refusing(0..usize::MAX));
    assert_eq!((outcome.error, outcome.spilled_bytes), (None, 0));
    assert_eq!(outcome.rows.len(), 5 * table.batches().len());
}

#[test]
fn a_partial_aggregate_is_bypassed_only_if_it_does_not_reduce() {
    let groups = FIRST_GROUPS + Batch::TARGET_ROWS;
    // The last rows have one key, so they stay many only if they bypass the table.
    const LAST_ROWS: usize = 100;
    for (rows_per_group, last_groups) in [(1, LAST_ROWS), (2, 1)] {
        let keys = (0..groups * rows_per_group).map(|row| row / rows_per_group);
        let table = integer_table(keys.chain([groups; LAST_ROWS]));
        assert_eq!(Query::new(update(&table, true), &[&table]).run().rows.len(), groups + last_groups);
        Query::new(partial_then_final(&table), &[&table]).check(&reference(&table), "bypass");
    }
}

#[test]
fn a_large_final_aggregate_partitions_its_rows_in_memory_or_on_disk() {
    let groups = LARGE_GROUPS + 4 * Batch::TARGET_ROWS;
    let table = Table::of_integers((0..groups as i64).chain(0..50_000));
    let key = || column(&[Long], 0);
    let functions = vec![AggregateCall { is_merge: true, ..call(1, key()) }];
    let sums = Kind::Aggregate(plan::Aggregate { keys: vec![key()], functions, is_partial: false });
    let query = Query::new(operator(sums, vec![input(0, &table)], &[Long, Long]), &[&table]);
    let row = |key| vec![Value::Integer(key), Value::Integer(if key < 50_000 { 2 * key } else { key })];
    let expected: Vec<_> = (0..groups as i64).map(row).collect();

    let in_memory = query.check(&expected, "in memory");
    let first_keys = in_memory.batches[0].columns[0].as_primitive::<Int64Type>();
    assert!(first_keys.value(100) > 1000, "the rows were not partitioned");
    let last_request = in_memory.refusable_requests - 1;
    let hosts = [
        host(u64::MAX).refusing(last_request..usize::MAX),
        host(u64::MAX).spilling(in_memory.idle_calls * 2 / 3..usize::MAX),
    ];
    for host in hosts {
        assert!(query.check_on(host, &expected, "on disk").spilled_bytes > 0);
    }
}
