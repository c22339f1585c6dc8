//! The join, against nested loops.

use fastrand::Rng;
use firesteel_columns::{Batch, own_bytes};
use firesteel_plan::TypeKind::{Boolean, Int, Long, String};
use firesteel_plan::operator::Kind;
use firesteel_plan::{self as plan, FailureKind, JoinKind, SharedTable, TypeKind};

use crate::release_shared_table;
use crate::testing::plans::{add, column, fields, input, less, long, operator, project};
use crate::testing::{Outcome, Query, Row, Table, Value, host, nullable, text};

/// All but NOT IN, which has only one form.
const KINDS: [JoinKind; 7] = [
    JoinKind::Inner,
    JoinKind::LeftOuter,
    JoinKind::RightOuter,
    JoinKind::FullOuter,
    JoinKind::LeftSemi,
    JoinKind::LeftAnti,
    JoinKind::Existence,
];

/// A side's columns are its keys, then a name, then a number that the condition compares.
fn side(rng: &mut Rng, key_types: &[TypeKind], keys: Vec<Row>) -> Table {
    let row = |(number, key): (usize, Row)| {
        let compared = nullable(rng, |rng| Value::Integer(rng.i64(0..10)));
        [key, vec![text(format!("row {number}")), compared]].concat()
    };
    Table::new(&[key_types, &[String, Long]].concat(), keys.into_iter().enumerate().map(row))
}

/// Two sides whose keys `key` makes from numbers. Some repeat, and some are on one side only.
fn sides(seed: u64, key_types: &[TypeKind], key: impl Fn(i64) -> Row) -> [Table; 2] {
    let rng = &mut Rng::with_seed(seed);
    [0..6, 2..8].map(|numbers| {
        let mut random_key = || {
            let mut key = key(rng.i64(numbers.clone()));
            if !key.is_empty() && rng.u8(..6) == 0 {
                let column = rng.usize(..key.len());
                key[column] = Value::Null;
            }
            key
        };
        let keys = (0..24).map(|_| random_key()).collect();
        side(rng, key_types, keys)
    })
}

fn integer_side(rng: &mut Rng, keys: impl IntoIterator<Item = i64>) -> Table {
    side(rng, &[Long], keys.into_iter().map(|key| vec![Value::Integer(key)]).collect())
}

fn dense_sides(seed: u64) -> [Table; 2] {
    sides(seed, &[Long], |number| vec![Value::Integer(number - 3)])
}

#[derive(Clone, Copy, Debug)]
struct Case {
    kind: JoinKind,
    builds_left: bool,
    has_condition: bool,
}

const INNER: Case = Case { kind: JoinKind::Inner, builds_left: false, has_condition: false };
const NOT_IN: Case = Case { kind: JoinKind::NullAwareAnti, ..INNER };

fn all_cases() -> impl Iterator<Item = Case> {
    KINDS.into_iter().flat_map(|kind| {
        [(false, false), (false, true), (true, false), (true, true)]
            .map(|(builds_left, has_condition)| Case { kind, builds_left, has_condition })
    })
}

impl Case {
    fn output(self, types: &[TypeKind]) -> Vec<TypeKind> {
        match self.kind {
            JoinKind::LeftSemi | JoinKind::LeftAnti | JoinKind::NullAwareAnti => types.to_vec(),
            JoinKind::Existence => [types, &[Boolean]].concat(),
            _ => types.repeat(2),
        }
    }

    /// `change` may set what a case does not describe.
    fn plan(self, [left, right]: &[Table; 2], change: impl FnOnce(&mut plan::Join)) -> plan::Operator {
        let (width, both) = (left.types.len(), left.types.repeat(2));
        let keys: Vec<_> = (0..width - 2).map(|key| column(&left.types, key)).collect();
        let mut join = plan::Join {
            kind: self.kind.into(),
            left_keys: keys.clone(),
            right_keys: keys,
            condition: self
                .has_condition
                .then(|| less(column(&both, width - 1), column(&both, 2 * width - 1))),
            builds_left: self.builds_left,
            ..plan::Join::default()
        };
        change(&mut join);
        operator(Kind::Join(join), vec![input(0, left), input(1, right)], &self.output(&left.types))
    }

    fn query(self, sides: &[Table; 2]) -> Query {
        Query::new(self.plan(sides, |_| {}), &sides.each_ref())
    }

    fn is_match(self, left: &Row, right: &Row) -> bool {
        let last = left.len() - 1;
        let has_equal_keys = (0..last - 1).all(|key| left[key] != Value::Null && left[key] == right[key]);
        let is_less =
            || left[last].integer().zip(right[last].integer()).is_some_and(|(left, right)| left < right);
        has_equal_keys && (!self.has_condition || is_less())
    }

    fn nested_loops(self, [left, right]: &[Table; 2]) -> Vec<Row> {
        let nulls = vec![Value::Null; left.types.len()];
        let pair = |left: &Row, right: &Row| [left.clone(), right.clone()].concat();
        let mut output = Vec::new();
        for row in &left.rows {
            let matches: Vec<_> = right.rows.iter().filter(|other| self.is_match(row, other)).collect();
            let has_match = !matches.is_empty();
            match self.kind {
                JoinKind::LeftSemi => output.extend(has_match.then(|| row.clone())),
                JoinKind::LeftAnti => output.extend((!has_match).then(|| row.clone())),
                JoinKind::NullAwareAnti => {
                    let differs =
                        |other: &Row| row[0] != other[0] && ![&row[0], &other[0]].contains(&&Value::Null);
                    output.extend(right.rows.iter().all(differs).then(|| row.clone()));
                }
                JoinKind::Existence => output.push(pair(row, &vec![Value::Boolean(has_match)])),
                JoinKind::LeftOuter | JoinKind::FullOuter if !has_match => output.push(pair(row, &nulls)),
                _ => output.extend(matches.into_iter().map(|other| pair(row, other))),
            }
        }
        if matches!(self.kind, JoinKind::RightOuter | JoinKind::FullOuter) {
            let is_unmatched = |row: &&Row| !left.rows.iter().any(|other| self.is_match(other, row));
            output.extend(right.rows.iter().filter(is_unmatched).map(|row| pair(&nulls, row)));
        }
        output
    }
}

fn check_in_memory(sides: &[Table; 2]) {
    for case in all_cases() {
        case.query(sides).check(&case.nested_loops(sides), &format!("{case:?} on {:?}", sides[0].types));
    }
}

fn check_spilling(sides: &[Table; 2]) {
    for case in all_cases() {
        let name = format!("{case:?}");
        let spilled_runs = case.query(sides).check_at_every_spill_point(&case.nested_loops(sides), &name);
        assert!(spilled_runs >= 4, "{name} spilled in {spilled_runs} runs");
        let spilled_runs = case.query(sides).check_with_each_forced_spill(&case.nested_loops(sides), &name);
        assert!(spilled_runs >= 8, "{name} was made to spill in {spilled_runs} runs");
    }
}

#[test]
fn keys_of_every_width_join_as_in_nested_loops() {
    let sparse = |number: i64| Value::Integer((number - 3) << 60);
    for seed in 0..3 {
        check_in_memory(&dense_sides(seed));
        check_in_memory(&sides(seed, &[Int], |number| vec![Value::Integer(number * 70)]));
        check_in_memory(&sides(seed, &[String], |number| vec![text("x".repeat(number as usize))]));
        // Only the last column tells some keys apart.
        for width in 1..=4 {
            let key = |number| [vec![sparse(number / 2); width - 1], vec![sparse(number)]].concat();
            check_in_memory(&sides(seed, &vec![Long; width], key));
        }
    }
}

#[test]
fn unique_keys_join_whether_or_not_they_are_sorted() {
    let rng = &mut Rng::with_seed(1);
    for (spacing, is_shuffled) in [(1, false), (1, true), (1 << 40, false), (1 << 40, true)] {
        check_in_memory(&[2, 3].map(|step| {
            let mut keys: Vec<_> = (-50..50).map(|key| key * step * spacing).collect();
            if is_shuffled {
                rng.shuffle(&mut keys);
            }
            integer_side(rng, keys)
        }));
    }
}

#[test]
fn either_side_may_be_empty() {
    for emptied in [0..1, 1..2, 0..2] {
        for mut sides in [dense_sides(2), sides(2, &[], |_| Vec::new())] {
            sides[emptied.clone()].iter_mut().for_each(|side| side.rows.clear());
            check_in_memory(&sides);
        }
    }
}

#[test]
fn the_matches_of_one_probe_batch_may_fill_several_batches() {
    let rng = &mut Rng::with_seed(3);
    let mut sides = [1, 2].map(|lone_key| integer_side(rng, [0; 100].into_iter().chain([lone_key])));
    sides.iter_mut().for_each(|side| side.batch_rows = side.rows.len());
    check_in_memory(&sides);
}

#[test]
fn a_join_on_integers_spills_at_any_point() {
    check_spilling(&dense_sides(4));
}

#[test]
fn a_join_on_several_columns_spills_at_any_point() {
    check_spilling(&sides(5, &[String, Int], |number| {
        vec![text(format!("{}", number / 2)), Value::Integer(number % 2)]
    }));
}

#[test]
fn a_join_without_keys_takes_a_table_at_a_time() {
    check_spilling(&sides(6, &[], |_| Vec::new()));
}

#[test]
fn a_heavy_key_is_joined_a_table_at_a_time() {
    let rng = &mut Rng::with_seed(7);
    // More rows than a spill file returns at once. Only the first table has a match for the condition.
    let mut heavy = integer_side(rng, [0; 6000].into_iter().chain([1, 2]));
    heavy.rows[1..].iter_mut().for_each(|row| row[2] = Value::Null);
    let mut light = integer_side(rng, [0, 0, 1, 3]);
    for (row, compared) in [(0, 0), (1, 9)] {
        light.rows[row][2] = Value::Integer(compared);
    }
    heavy.rows[0][2] = Value::Integer(5);
    for case in all_cases().filter(|case| case.has_condition) {
        let sides =
            if case.builds_left { [heavy.clone(), light.clone()] } else { [light.clone(), heavy.clone()] };
        let no_memory = host(u64::MAX).refusing(0..usize::MAX);
        let outcome =
            case.query(&sides).check_on(no_memory, &case.nested_loops(&sides), &format!("{case:?}"));
        assert!(outcome.spilled_bytes > 0);
    }
}

#[test]
fn not_in_heeds_nulls_on_both_sides_at_any_spill_point() {
    let [left, mut right] = dense_sides(8);
    right.rows.retain(|row| row[0] != Value::Null);
    let mut ends_in_null = right.clone();
    ends_in_null.rows.push(vec![Value::Null; 3]);
    for (right, has_output) in [(right, true), (ends_in_null, false)] {
        let sides = [left.clone(), right];
        let expected = NOT_IN.nested_loops(&sides);
        assert_eq!(!expected.is_empty(), has_output);
        assert!(NOT_IN.query(&sides).check_at_every_spill_point(&expected, "NOT IN") >= 4);
        assert!(NOT_IN.query(&sides).check_with_each_forced_spill(&expected, "NOT IN") >= 4);
    }
}

#[test]
fn even_null_is_not_in_an_empty_list() {
    let mut sides = dense_sides(9);
    sides[0].rows[0][0] = Value::Null;
    sides[1].rows.clear();
    NOT_IN.query(&sides).check(&sides[0].rows, "NOT IN ()");
}

#[test]
fn keys_and_the_condition_may_read_columns_that_are_not_output() {
    let sides = dense_sides(10);
    for case in all_cases().filter(|case| case.has_condition) {
        let names = project(case.plan(&sides, |_| {}), vec![column(&sides[0].types, 1)]);
        let expected: Vec<_> = case.nested_loops(&sides).iter().map(|row| vec![row[1].clone()]).collect();
        let query = Query::new(names, &sides.each_ref());
        assert!(query.check_with_each_refusal(&expected, &format!("{case:?}")) > 0);
    }
}

#[test]
fn rows_keep_the_order_of_the_probe_side() {
    let sides = dense_sides(11);
    let pads_right = |case: &Case| matches!(case.kind, JoinKind::RightOuter | JoinKind::FullOuter);
    for case in all_cases().filter(|case| !case.builds_left && !pads_right(case)) {
        let query = Query::ordered(case.plan(&sides, |_| {}), &sides.each_ref());
        query.check(&case.nested_loops(&sides), &format!("{case:?}"));
    }
}

#[test]
fn tasks_share_the_table_of_a_broadcast_until_it_is_released() {
    const ID: u64 = 1;
    let sides = dense_sides(12);
    let query = Query::new(
        INNER.plan(&sides, |join| join.broadcast = Some(SharedTable { id: ID })),
        &sides.each_ref(),
    );
    let expected = INNER.nested_loops(&sides);
    let blocks_read =
        || query.check_on(host(u64::MAX).keeping_shared_tables(1 << 20), &expected, "broadcast").blocks_read;
    let [probe_blocks, build_blocks] = sides.each_ref().map(|side| side.batches().len());
    assert_eq!(blocks_read(), probe_blocks + build_blocks);
    assert_eq!(blocks_read(), probe_blocks);
    release_shared_table(ID);
    assert_eq!(blocks_read(), probe_blocks + build_blocks);
    release_shared_table(ID);
}

#[test]
fn a_broadcast_that_the_host_does_not_keep_spills_like_any_build_side() {
    let sides = dense_sides(13);
    let plan = INNER.plan(&sides, |join| join.broadcast = Some(SharedTable { id: 2 }));
    let query = Query::new(plan, &sides.each_ref());
    assert!(query.check_at_every_spill_point(&INNER.nested_loops(&sides), "broadcast") >= 4);
}

#[test]
fn a_join_that_waits_for_a_probe_row_reads_nothing_without_one() {
    let mut sides = dense_sides(14);
    let waiting = |sides: &[Table; 2]| {
        Query::new(INNER.plan(sides, |join| join.waits_for_probe_row = true), &sides.each_ref())
    };
    waiting(&sides).check(&INNER.nested_loops(&sides), "with probe rows");
    sides[0].rows.clear();
    assert_eq!(waiting(&sides).check(&[], "without").blocks_read, 0);
}

#[test]
fn the_pairs_before_one_whose_condition_fails_are_output() {
    let rng = &mut Rng::with_seed(15);
    let sides = [integer_side(rng, [-3, -2, -1, 1, -4]), integer_side(rng, -5..5)]
        .map(|side| Table { batch_rows: 10, ..side });
    let fails_if_positive = less(long(0), add(column(&sides[0].types, 0), long(i64::MAX)));
    let plan = INNER.plan(&sides, |join| join.condition = Some(fails_if_positive));
    let outcome = Query::ordered(plan, &sides.each_ref()).run();
    assert_eq!(outcome.rows, INNER.nested_loops(&sides)[..3]);
    assert_eq!(outcome.error.unwrap().kind(), FailureKind::Host);
}

#[test]
fn a_table_can_be_spilled_between_the_batches_that_one_probe_batch_makes() {
    let rng = &mut Rng::with_seed(16);
    // With so small a share, a batch has fewer pairs than one row with the first key makes.
    let heavy = integer_side(rng, [0; 700].into_iter().chain((1..300).map(|row| row % 7)));
    let light = integer_side(rng, [1, 0, 2, 3, 8, 4, 0, 5, 9, 6, 1, 2]);
    for case in all_cases() {
        let light = Table { batch_rows: 6, ..light.clone() };
        let sides = if case.builds_left { [heavy.clone(), light] } else { [light, heavy.clone()] };
        let query = case.query(&sides).with_share(1 << 18);
        assert!(query.check_with_each_forced_spill(&case.nested_loops(&sides), &format!("{case:?}")) > 0);
    }
}

#[test]
fn tables_that_are_taken_in_turn_can_be_spilled_while_they_are_probed() {
    let rng = &mut Rng::with_seed(17);
    // Long names make many batches, even of the rows that come back from a file.
    let mut many = side(rng, &[], vec![Vec::new(); 160]);
    many.rows.iter_mut().enumerate().for_each(|(number, row)| row[0] = text(format!("{number:900}")));
    many.batch_rows = 16;
    let few = side(rng, &[], vec![Vec::new(); 4]);
    for case in all_cases().filter(|case| case.has_condition) {
        let sides = if case.builds_left { [many.clone(), few.clone()] } else { [few.clone(), many.clone()] };
        let (query, expected) = (case.query(&sides).with_share(1 << 18), case.nested_loops(&sides));
        let refusing = || host(u64::MAX).refusing(5..6);
        for call in 0..query.check_on(refusing(), &expected, "in turn").idle_calls {
            query.check_on(refusing().spilling(call..call + 2), &expected, &format!("{case:?} at {call}"));
        }
    }
}

/// Both sides have one key. The condition holds where the right side's number is 0, and fails where it is 1.
fn search_for_zero(case: Case, left_keys: &[i64], right: &[(i64, i64)], is_backwards: bool) -> Outcome {
    let rng = &mut Rng::with_seed(18);
    let mut sides = [integer_side(rng, left_keys.to_vec()), integer_side(rng, right.iter().map(|row| row.0))];
    sides[1].rows.iter_mut().zip(right).for_each(|(row, &(_, number))| row[2] = Value::Integer(number));
    sides.iter_mut().for_each(|side| side.batch_rows = side.rows.len());
    let number = column(&sides[0].types.repeat(2), 5);
    let plan = case.plan(&sides, |join| {
        join.condition = Some(less(long(i64::MAX - 1), add(number, long(i64::MAX))));
        join.searches_backwards = is_backwards;
    });
    Query::ordered(plan, &sides.each_ref()).run()
}

#[test]
fn a_semi_join_meets_no_error_beyond_the_first_match() {
    let semi = Case { kind: JoinKind::LeftSemi, ..INNER };
    for misses in [0, 1, 5, 40] {
        let mut right = [vec![(7, -1); misses], vec![(7, 0)], vec![(7, 1); 50]].concat();
        for case in [semi, Case { builds_left: true, ..semi }] {
            let outcome = search_for_zero(case, &[7, 8, 7], &right, false);
            assert_eq!((outcome.rows.len(), outcome.error), (2, None), "{case:?} after {misses} misses");
        }
        assert!(search_for_zero(semi, &[7], &right, true).error.is_some());
        right.reverse();
        assert_eq!(search_for_zero(semi, &[7], &right, true).error, None);
    }
}

#[test]
fn a_semi_join_outputs_the_rows_before_the_first_one_that_fails() {
    // The error of key 3 is met in an earlier round than that of key 2, which comes first.
    let right = [vec![(1, -1); 9], vec![(1, 0)], vec![(2, -1); 5], vec![(2, 1), (3, 1), (4, 0)]].concat();
    let outcome =
        search_for_zero(Case { kind: JoinKind::LeftSemi, ..INNER }, &[1, 9, 1, 2, 4, 3, 4], &right, false);
    assert_eq!(outcome.rows.iter().filter_map(|row| row[0].integer()).collect::<Vec<_>>(), [1, 1]);
    assert_eq!(outcome.error.unwrap().kind(), FailureKind::Host);
}

#[test]
fn a_large_value_is_not_copied_for_each_match() {
    let rng = &mut Rng::with_seed(19);
    let mut sides = [integer_side(rng, [0; 40]), integer_side(rng, [0; 40])];
    for side in &mut sides {
        side.rows[0][1] = text("x".repeat(10_000));
        side.rows[1][1] = Value::Null;
        side.batch_rows = 40;
    }
    let outcome = INNER.query(&sides).check(&INNER.nested_loops(&sides), "large values");
    let columns = outcome.batches.iter().flat_map(|batch| &batch.columns);
    assert!(columns.map(|column| own_bytes(column)).sum::<usize>() < 64 * outcome.rows.len());
}

#[test]
fn a_shared_table_costs_the_task_nothing_and_a_refused_one_costs_the_executor_nothing() {
    let sides = dense_sides(20);
    let query = Query::new(
        INNER.plan(&sides, |join| join.broadcast = Some(SharedTable { id: 6 })),
        &sides.each_ref(),
    );
    for room in [0, 1000, 2000, 1 << 20] {
        let host = host(u64::MAX).keeping_shared_tables(room);
        let outcome = query.check_on(host.clone(), &INNER.nested_loops(&sides), &format!("room for {room}"));
        let is_shared = room == 1 << 20;
        assert_eq!((host.usage().shared > 0, outcome.peak_reserved == 0), (is_shared, is_shared));
    }
    release_shared_table(6);
}

#[test]
fn a_chain_of_joins_that_add_wide_columns_fits_a_small_share() {
    const SHARE: u64 = 4 << 20;
    let facts = Table::of_integers((0..1000).map(|row| row % 10));
    let wide = |keys| {
        Table::new(&[Long, String], (0..keys).map(|key| vec![Value::Integer(key), text("x".repeat(800))]))
    };
    // The first kind passes its probe columns on, and the second copies them.
    for (kind, keys) in [(JoinKind::LeftOuter, 10), (JoinKind::Inner, 9)] {
        let (wide, mut plan, mut types) = (wide(keys), input(0, &facts), vec![Long]);
        for slot in 1..=16 {
            let key = vec![column(&[Long], 0)];
            let join = plan::Join {
                kind: kind.into(),
                left_keys: key.clone(),
                right_keys: key,
                ..Default::default()
            };
            types.extend(&wide.types);
            plan = operator(Kind::Join(join), vec![plan, input(slot, &wide)], &types);
        }
        let tables: Vec<_> = [&facts].into_iter().chain([&wide; 16]).collect();
        let outcome = Query::new(plan, &tables).with_share(SHARE).run_on(host(SHARE));
        assert_eq!((outcome.error, outcome.rows.len()), (None, 100 * keys as usize));
        let own = |batch: &Batch| batch.columns.iter().map(|column| own_bytes(column)).sum::<usize>();
        assert!(outcome.batches.iter().all(|batch| own(batch) < SHARE as usize / 16));
    }
}

#[test]
fn an_aggregate_groups_by_the_strings_of_a_large_table() {
    const KEYS: i64 = Batch::TARGET_ROWS as i64 + 100;
    let name = |key: i64| if key % 7 == 0 || key >= KEYS { Value::Null } else { text((key % 5).to_string()) };
    let names = Table::new(&[Long, String], (0..KEYS).map(|key| vec![Value::Integer(key), name(key)]));
    let keys = || (0..3 * KEYS).map(|row| row * 31 % (KEYS + 50));
    let facts = Table::of_integers(keys());
    let key = vec![column(&[Long], 0)];
    let join = plan::Join {
        kind: JoinKind::LeftOuter.into(),
        left_keys: key.clone(),
        right_keys: key,
        ..Default::default()
    };
    let types = [Long, Long, String];
    let joined = operator(Kind::Join(join), vec![input(0, &facts), input(1, &names)], &types);
    let count = plan::AggregateCall {
        kind: plan::AggregateKind::Count.into(),
        arguments: vec![column(&types, 0)],
        buffer: fields(&[Long]),
        ..Default::default()
    };
    let by_name =
        plan::Aggregate { keys: vec![column(&types, 2)], functions: vec![count], is_partial: false };
    let query =
        Query::new(operator(Kind::Aggregate(by_name), vec![joined], &[String, Long]), &[&facts, &names]);

    let group = |value: Value| {
        let rows = keys().filter(|&key| name(key) == value).count();
        vec![value, Value::Integer(rows as i64)]
    };
    let expected: Vec<_> = [0, 1, 2, 3, 4, 5].map(name).map(group).into();
    query.check(&expected, "in memory");
    query.check_on(host(600 << 10), &expected, "spilling");
}
