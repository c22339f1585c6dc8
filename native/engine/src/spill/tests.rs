//! Spill files, and operators that share one budget.

use std::collections::BTreeMap;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use arrow_schema::DataType;
use fastrand::Rng;
use firesteel_columns::Batch;
use firesteel_plan::TypeKind::{Long, String};
use firesteel_plan::operator::Kind;
use firesteel_plan::{self as plan, AggregateCall, AggregateKind, FailureKind, Fragment};
use firesteel_runtime::host::DEFAULT_MEMORY_STEP;

use super::{PartitionedSpill, SpillFile};
use crate::context::Context;
use crate::operator::Operator;
use crate::testing::plans::{ascending, column, fields, input, operator, sort};
use crate::testing::{Query, Row, Table, Value, host, text};

fn context(encrypt_spills: bool) -> Arc<Context> {
    Arc::new(Context::new(&Fragment { encrypt_spills, ..Fragment::default() }, host(u64::MAX)))
}

fn read_all(file: SpillFile) -> Batch {
    let mut reader = file.read();
    Batch::concat(&std::iter::from_fn(|| reader.next().unwrap()).collect::<Vec<_>>()).unwrap()
}

#[test]
fn a_file_reads_back_twice_and_hides_its_rows_if_encrypted() {
    const SECRET: &[u8] = b"a secret";
    let batches = Table::new(&[String], vec![vec![text(SECRET)]; 8]).batches();
    for is_encrypted in [false, true] {
        let mut file = SpillFile::new(&Arc::from([DataType::Binary]), &context(is_encrypted));
        batches.iter().for_each(|batch| file.write(batch).unwrap());
        let lengths: Vec<_> = file.blocks.iter().map(|block| block.stored_length).collect();
        let mut stored = vec![0; lengths.iter().sum()];
        file.storage.get().unwrap().file.read_exact_at(&mut stored, 0).unwrap();
        assert_eq!(stored.windows(SECRET.len()).any(|bytes| bytes == SECRET), !is_encrypted);
        // The first and third blocks are equal, and must not look so.
        let third = lengths[0] + lengths[1];
        assert_eq!(stored[third..].starts_with(&stored[..lengths[0]]), !is_encrypted);
        for file in [file.clone(), file] {
            assert_eq!(read_all(file).columns, Batch::concat(&batches).unwrap().columns);
        }
    }
}

#[test]
fn repetitive_text_takes_little_room() {
    let rows = (0..1000).map(|row| vec![text(format!("{row} {}", "and so on, ".repeat(30)))]);
    let batch = Batch::concat(&Table::new(&[String], rows).batches()).unwrap();
    let context = context(false);
    let mut file = SpillFile::new(&Arc::from([DataType::Binary]), &context);
    file.write(&batch).unwrap();
    assert!(context.totals().operators.spilled_bytes < batch.bytes() as u64 / 10);
    assert_eq!(read_all(file).columns, batch.columns);
}

#[test]
fn each_depth_splits_what_the_one_before_put_together() {
    let mut rows = Batch::concat(&Table::of_integers(0..10_000).batches()).unwrap();
    for depth in 0..2 {
        let mut spill = PartitionedSpill::new(depth, &Arc::from([DataType::Int64]), &context(false));
        spill.write(&rows, &rows.columns).unwrap();
        assert_eq!(spill.files.iter().map(SpillFile::rows).sum::<usize>(), rows.rows);
        assert!(spill.files.iter().all(|file| file.rows() < rows.rows / 10));
        rows = read_all(spill.files.swap_remove(0));
    }
}

/// Sorts, joins, counts and sorts again, so that operators take memory from those below them.
fn stacked_query(rows: i64) -> (Query, Vec<Row>) {
    let rng = &mut Rng::with_seed(1);
    let facts = Table::of_integers((0..rows).map(|_| rng.i64(0..2 * rows)));
    let wanted = Table::of_integers((0..2 * rows).filter(|key| key % 8 != 0));
    let key = || column(&[Long], 0);
    let join = plan::Join {
        kind: plan::JoinKind::LeftSemi.into(),
        left_keys: vec![key()],
        right_keys: vec![key()],
        ..plan::Join::default()
    };
    let sorted = sort(input(0, &facts), vec![ascending(key())], None);
    let joined = operator(Kind::Join(join), vec![sorted, input(1, &wanted)], &[Long]);
    let count = AggregateCall {
        kind: AggregateKind::Count.into(),
        arguments: vec![key()],
        buffer: fields(&[Long]),
        ..AggregateCall::default()
    };
    let aggregate = plan::Aggregate { keys: vec![key()], functions: vec![count], is_partial: false };
    let counted = operator(Kind::Aggregate(aggregate), vec![joined], &[Long, Long]);

    let mut counts = BTreeMap::new();
    for key in facts.rows.iter().filter_map(|row| row[0].integer()).filter(|key| key % 8 != 0) {
        *counts.entry(key).or_insert(0) += 1;
    }
    let expected = counts.into_iter().map(|(key, count)| vec![Value::Integer(key), Value::Integer(count)]);
    (Query::ordered(sort(counted, vec![ascending(key())], None), &[&facts, &wanted]), expected.collect())
}

#[test]
fn operators_make_each_other_spill_at_any_point() {
    let (mut query, expected) = stacked_query(20);
    query.fragment.encrypt_spills = true;
    assert!(query.check_at_every_spill_point(&expected, "small") >= 10);
}

#[test]
fn the_host_can_spill_every_operator_at_any_point() {
    let (query, expected) = stacked_query(20);
    assert!(query.check_with_each_forced_spill(&expected, "small") >= 10);
}

#[test]
fn operators_and_their_batches_fit_a_small_share() {
    const SHARE: u64 = 2 << 20;
    let (query, expected) = stacked_query(60_000);
    let host = host(SHARE).with_memory_step(DEFAULT_MEMORY_STEP);
    assert!(query.with_share(SHARE).check_on(host, &expected, "2 MiB").spilled_bytes > 0);
}

#[test]
fn an_operator_spills_the_rest_of_its_output_for_one_above() {
    // The sort below and the aggregate each have more than a batch to return.
    let (query, expected) = stacked_query(2 * Batch::TARGET_ROWS as i64);
    assert!(query.check_with_each_refusal(&expected, "large") >= 10);
}

#[test]
fn a_few_megabytes_are_enough_with_the_memory_step_of_spark() {
    let (query, expected) = stacked_query(60_000);
    for megabytes in [4, 6, 8] {
        let host = host(megabytes << 20).with_memory_step(DEFAULT_MEMORY_STEP);
        assert!(query.check_on(host, &expected, &format!("{megabytes} MiB")).spilled_bytes > 0);
    }
}

#[test]
fn without_any_memory_a_query_fails_and_holds_none() {
    let (query, _) = stacked_query(20);
    assert_eq!(query.run_on(host(0)).error.unwrap().kind(), FailureKind::OutOfMemory);
}

#[test]
fn a_task_that_is_killed_while_it_spills_fails_and_holds_no_memory() {
    let (query, expected) = stacked_query(8);
    let run = |checks| query.run_on(host(u64::MAX).refusing(0..usize::MAX).cancel_after(checks));
    let mut checks = 0;
    while let Some(error) = run(checks).error {
        assert_eq!(error.kind(), FailureKind::Host);
        checks += 1;
    }
    let finished = run(checks);
    assert!(checks > 10 && finished.spilled_bytes > 0);
    assert_eq!(finished.rows, expected);
}
