//! Sort and top-k, against the standard library's stable sort.

use std::cmp::Ordering;

use fastrand::Rng;
use firesteel_plan::TypeKind::{Boolean, Double, Int, Long, String};
use firesteel_plan::{FailureKind, SortKey, TypeKind};

use super::MIN_TOP_K_ROWS;
use super::runs::MAX_OPEN_RUNS;
use crate::testing::plans::{add, ascending, column, input, long, project, sort};
use crate::testing::{Query, Row, Table, Value, host, nullable, text};

/// The last column numbers the rows, so that a test sees the order of ties.
const TYPES: [TypeKind; 6] = [Long, Double, String, Boolean, Int, Long];

#[derive(Clone, Copy, Debug)]
struct Key {
    column: usize,
    is_descending: bool,
    nulls_first: bool,
}

fn key(column: usize, is_descending: bool, nulls_first: bool) -> Key {
    Key { column, is_descending, nulls_first }
}

fn random_table(seed: u64, rows: i64) -> Table {
    let rng = &mut Rng::with_seed(seed);
    let doubles = [f64::NAN, -f64::NAN, 0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, 1.5, -1.5, 5e-324];
    let string = |rng: &mut Rng| {
        // Some strings differ only beyond the prefix that the sort compares first.
        let mut bytes = vec![b'a'; rng.choice([0, 20]).unwrap()];
        bytes.extend((0..rng.u8(..3)).map(|_| rng.choice([0, b'a', 0xff]).unwrap()));
        text(bytes)
    };
    let row = |number| {
        vec![
            nullable(rng, |rng| Value::Integer(rng.choice([i64::MIN, -1, 0, 1, 256, i64::MAX]).unwrap())),
            nullable(rng, |rng| Value::Double(rng.choice(doubles).unwrap().to_bits())),
            nullable(rng, string),
            nullable(rng, |rng| Value::Boolean(rng.bool())),
            nullable(rng, |rng| Value::Integer(rng.i64(-500..500))),
            Value::Integer(number),
        ]
    };
    Table::new(&TYPES, (0..rows).map(row))
}

fn compare(key: Key, left: &Value, right: &Value) -> Ordering {
    let is_null = |value: &Value| *value == Value::Null;
    if is_null(left) || is_null(right) {
        let nulls_last = is_null(left).cmp(&is_null(right));
        return if key.nulls_first { nulls_last.reverse() } else { nulls_last };
    }
    let ascending = match left.double().zip(right.double()) {
        Some((left, right)) => left.partial_cmp(&right).unwrap_or(left.is_nan().cmp(&right.is_nan())),
        None => left.cmp(right),
    };
    if key.is_descending { ascending.reverse() } else { ascending }
}

fn reference(table: &Table, keys: &[Key], count: Option<u64>) -> Vec<Row> {
    let mut rows = table.rows.clone();
    rows.sort_by(|left, right| {
        let by_key = keys.iter().map(|&key| compare(key, &left[key.column], &right[key.column]));
        by_key.fold(Ordering::Equal, Ordering::then)
    });
    rows.truncate(count.map_or(usize::MAX, |count| count as usize));
    rows
}

fn sort_keys(keys: &[Key]) -> Vec<SortKey> {
    let sort_key = |key: &Key| SortKey {
        value: Some(column(&TYPES, key.column)),
        is_descending: key.is_descending,
        nulls_first: key.nulls_first,
    };
    keys.iter().map(sort_key).collect()
}

fn query(table: &Table, keys: &[Key], count: Option<u64>) -> Query {
    Query::ordered(sort(input(0, table), sort_keys(keys), count), &[table])
}

#[test]
fn each_type_sorts_stably_in_each_direction_at_any_spill_point() {
    let table = random_table(1, 200);
    for column in 0..TYPES.len() {
        for (is_descending, nulls_first) in [(false, false), (false, true), (true, false), (true, true)] {
            let keys = [key(column, is_descending, nulls_first)];
            let expected = reference(&table, &keys, None);
            assert!(
                query(&table, &keys, None).check_at_every_spill_point(&expected, &format!("{keys:?}")) >= 4
            );
        }
    }
}

#[test]
fn later_keys_break_the_ties_of_earlier_ones() {
    for seed in 0..30 {
        let (table, rng) = (random_table(seed, 300), &mut Rng::with_seed(seed));
        let keys: Vec<_> = (0..3).map(|_| key(rng.usize(..4), rng.bool(), rng.bool())).collect();
        query(&table, &keys, None).check(&reference(&table, &keys, None), &format!("{keys:?}"));
    }
}

#[test]
fn more_runs_than_may_be_open_merge_stably() {
    let table = Table { batch_rows: 2, ..random_table(2, 5 * MAX_OPEN_RUNS as i64) };
    let keys = [key(0, false, true)];
    let no_memory = host(u64::MAX).refusing(0..usize::MAX);
    let outcome =
        query(&table, &keys, None).check_on(no_memory, &reference(&table, &keys, None), "many runs");
    assert!(outcome.spilled_bytes > 0);
}

#[test]
fn runs_of_several_blocks_merge_into_several_batches() {
    let (table, keys) = (random_table(3, 12_000), [key(4, true, false)]);
    assert!(
        query(&table, &keys, None).check_with_each_refusal(&reference(&table, &keys, None), "long runs") >= 4
    );
}

#[test]
fn top_k_returns_the_first_rows_of_the_stable_order() {
    let keys = [key(1, true, true)];
    for rows in [0, 1, 2, 50] {
        let table = random_table(4, rows);
        for count in [0, 1, 7, 50, 51].map(Some) {
            let case = format!("{count:?} of {rows} rows");
            query(&table, &keys, count).check_at_every_spill_point(&reference(&table, &keys, count), &case);
        }
    }
}

#[test]
fn top_k_drops_rows_beyond_its_cutoff_at_any_spill_point() {
    let table = Table { batch_rows: 1000, ..random_table(5, 6 * MIN_TOP_K_ROWS as i64) };
    for (column, count) in [(3, 10), (4, 10), (4, 1200)] {
        let (keys, count) = ([key(column, false, false)], Some(count));
        let expected = reference(&table, &keys, count);
        assert!(query(&table, &keys, count).check_with_each_refusal(&expected, &format!("{keys:?}")) > 0);
    }
}

#[test]
fn a_key_may_read_a_column_that_is_not_output() {
    let (table, keys) = (random_table(6, 100), [key(2, false, true)]);
    let numbers = project(sort(input(0, &table), sort_keys(&keys), None), vec![column(&TYPES, 5)]);
    let expected: Vec<_> = reference(&table, &keys, None).iter().map(|row| row[5..].to_vec()).collect();
    assert!(Query::ordered(numbers, &[&table]).check_at_every_spill_point(&expected, "numbers") >= 4);
}

#[test]
fn top_k_computes_no_key_for_a_lone_row() {
    let run = |table: &Table| {
        let overflowing = ascending(add(column(&[Long], 0), long(i64::MAX)));
        Query::ordered(sort(input(0, table), vec![overflowing], Some(5)), &[table]).run()
    };
    let lone = run(&Table::of_integers([1]));
    assert_eq!((lone.rows, lone.error), (vec![vec![Value::Integer(1)]], None));
    assert_eq!(run(&Table::of_integers([1, 2])).error.unwrap().kind(), FailureKind::Host);
}
