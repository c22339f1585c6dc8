//! The window, against functions that look at a whole partition for each row.

use fastrand::Rng;
use firesteel_plan::TypeKind::{self, Double, Int, Long, String};
use firesteel_plan::frame_bound::Kind as BoundKind;
use firesteel_plan::operator::Kind;
use firesteel_plan::window_function::Kind as FunctionKind;
use firesteel_plan::{self as plan, AggregateKind, EvalMode, RankingKind};

use crate::testing::plans::{add, ascending, column, fields, input, long, operator, project};
use crate::testing::{Query, Row, Table, Value, host, nullable, text};

const TYPES: [TypeKind; 4] = [Long, Long, Long, String];
const PARTITION: usize = 0;
const ORDER: usize = 1;
const NUMBER: usize = 2;
const NAME: usize = 3;

#[derive(Clone, Copy, Debug)]
enum Bound {
    Unbounded,
    Rows(i32),
    Peers,
    Range(i64),
}

type Frame = (Bound, Bound);

const FRAMES: [Frame; 14] = {
    use Bound::{Peers, Range, Rows, Unbounded};
    [
        (Unbounded, Unbounded),
        (Unbounded, Rows(0)),
        (Unbounded, Rows(-2)),
        (Unbounded, Rows(30)),
        (Unbounded, Peers),
        (Unbounded, Range(-1)),
        (Rows(-2), Rows(1)),
        (Rows(-40), Rows(-3)),
        (Rows(2), Rows(70)),
        (Rows(1), Unbounded),
        (Peers, Peers),
        (Peers, Unbounded),
        (Range(-9), Range(2)),
        (Range(1), Range(3)),
    ]
};

#[derive(Clone, Copy, Debug)]
enum Function {
    Ranking(RankingKind),
    /// The offset, the frame, and whether NULLs are ignored.
    Pick(i32, Option<Frame>, bool),
    Aggregate(AggregateKind, Frame),
}

const BUCKETS: usize = 7;

fn functions() -> Vec<Function> {
    use AggregateKind::{Count, Last, Min, Sum};
    use RankingKind::{CumeDist, DenseRank, Ntile, PercentRank, Rank, RowNumber};
    let mut all: Vec<_> =
        [RowNumber, Rank, DenseRank, PercentRank, CumeDist, Ntile].map(Function::Ranking).into();
    for ignores_nulls in [false, true] {
        all.extend([-25, -1, 0, 1, 25].map(|offset| Function::Pick(offset, None, ignores_nulls)));
        all.extend(FRAMES.map(|frame| Function::Pick(3, Some(frame), ignores_nulls)));
    }
    for kind in [Count, Sum, Min, Last] {
        all.extend(FRAMES.map(|frame| Function::Aggregate(kind, frame)));
    }
    all
}

fn frame_plan((start, end): Frame) -> Option<plan::WindowFrame> {
    let bound = |bound| {
        let kind = match bound {
            Bound::Unbounded => None,
            Bound::Rows(offset) => Some(BoundKind::Rows(offset)),
            Bound::Peers => Some(BoundKind::Peers(true)),
            Bound::Range(offset) => Some(BoundKind::Value(add(column(&TYPES, ORDER), long(offset)))),
        };
        Some(plan::FrameBound { kind })
    };
    Some(plan::WindowFrame { start: bound(start), end: bound(end) })
}

impl Function {
    fn result_type(self) -> TypeKind {
        match self {
            Self::Ranking(RankingKind::PercentRank | RankingKind::CumeDist) => Double,
            Self::Ranking(_) => Int,
            Self::Aggregate(AggregateKind::Count | AggregateKind::Sum, _) => Long,
            _ => String,
        }
    }

    fn plan(self) -> plan::WindowFunction {
        let kind = match self {
            Self::Ranking(kind) => {
                FunctionKind::Ranking(plan::Ranking { kind: kind.into(), buckets: BUCKETS as u32 })
            }
            Self::Pick(offset, frame, ignores_nulls) => {
                let frame = frame.and_then(frame_plan);
                FunctionKind::Pick(Box::new(plan::Pick { column: NAME as u32, offset, frame, ignores_nulls }))
            }
            Self::Aggregate(kind, frame) => {
                let mut buffer = vec![self.result_type()];
                buffer.extend((kind == AggregateKind::Last).then_some(TypeKind::Boolean));
                let call = plan::AggregateCall {
                    kind: kind.into(),
                    arguments: vec![column(&TYPES, if buffer[0] == Long { NUMBER } else { NAME })],
                    buffer: fields(&buffer),
                    mode: EvalMode::Ansi.into(),
                    ignores_nulls: true,
                    ..Default::default()
                };
                let (call, result) = (Some(call), Some(column(&buffer, 0)));
                FunctionKind::Aggregate(Box::new(plan::WindowAggregate {
                    call,
                    frame: frame_plan(frame),
                    result,
                }))
            }
        };
        plan::WindowFunction { kind: Some(kind) }
    }

    fn reference(self, rows: &[Row], at: usize) -> Value {
        let is_counted = |ignores_nulls: bool| move |row: &&Row| !ignores_nulls || row[NAME] != Value::Null;
        let name = |row: Option<&Row>| row.map_or(Value::Null, |row| row[NAME].clone());
        match self {
            Self::Ranking(kind) => ranking(kind, rows, at),
            Self::Pick(0, None, _) => name(rows.get(at)),
            Self::Pick(offset @ 1.., None, skips) => {
                name(rows[at + 1..].iter().filter(is_counted(skips)).nth(offset as usize - 1))
            }
            Self::Pick(offset, None, skips) => {
                name(rows[..at].iter().rev().filter(is_counted(skips)).nth(-offset as usize - 1))
            }
            Self::Pick(n, Some(frame), skips) => {
                name(in_frame(frame, rows, at).filter(is_counted(skips)).nth(n as usize - 1))
            }
            Self::Aggregate(kind, frame) => {
                let numbers = in_frame(frame, rows, at).filter_map(|row| row[NUMBER].integer());
                let named = in_frame(frame, rows, at).filter(is_counted(true));
                match kind {
                    AggregateKind::Count => Value::Integer(numbers.count() as i64),
                    AggregateKind::Sum => {
                        numbers.reduce(|sum, it| sum + it).map_or(Value::Null, Value::Integer)
                    }
                    AggregateKind::Min => name(named.min_by_key(|row| &row[NAME])),
                    _ => name(named.last()),
                }
            }
        }
    }
}

fn in_frame((start, end): Frame, rows: &[Row], at: usize) -> impl Iterator<Item = &Row> {
    let current = rows[at][ORDER].integer();
    let compare = move |bound, position: usize| match bound {
        Bound::Unbounded => std::cmp::Ordering::Equal,
        Bound::Rows(offset) => (position as i32).cmp(&(at as i32 + offset)),
        Bound::Peers => rows[position][ORDER].integer().cmp(&current),
        Bound::Range(offset) => rows[position][ORDER].integer().cmp(&current.map(|value| value + offset)),
    };
    let is_inside =
        move |&position: &usize| compare(start, position).is_ge() && compare(end, position).is_le();
    (0..rows.len()).filter(is_inside).map(|position| &rows[position])
}

fn ranking(kind: RankingKind, rows: &[Row], at: usize) -> Value {
    let before = rows.iter().filter(|row| row[ORDER] < rows[at][ORDER]).count();
    let through = rows.iter().filter(|row| row[ORDER] <= rows[at][ORDER]).count();
    let fraction = |part: usize, whole: usize| Value::Double((part as f64 / whole as f64).to_bits());
    Value::Integer(match kind {
        RankingKind::RowNumber => at + 1,
        RankingKind::Rank => before + 1,
        RankingKind::DenseRank => rows[..=at].chunk_by(|one, other| one[ORDER] == other[ORDER]).count(),
        RankingKind::PercentRank => return fraction(before, (rows.len() - 1).max(1)),
        RankingKind::CumeDist => return fraction(through, rows.len()),
        RankingKind::Ntile => {
            let mut dealt: Vec<_> = (0..rows.len()).map(|row| row % BUCKETS + 1).collect();
            dealt.sort_unstable();
            dealt[at]
        }
    } as i64)
}

/// Sorted partitions of these sizes.
fn table(seed: u64, sizes: &[usize], batch_rows: usize) -> Table {
    let rng = &mut Rng::with_seed(seed);
    let mut rows = Vec::new();
    for (partition, &size) in (0..).zip(sizes) {
        rows.extend((0..size).map(|_| {
            let order = nullable(rng, |rng| Value::Integer(rng.i64(0..=size as i64 / 3)));
            let number = nullable(rng, |rng| Value::Integer(rng.i64(-1000..1000)));
            vec![Value::Integer(partition), order, number, nullable(rng, |rng| text(rng.u16(..).to_string()))]
        }));
    }
    rows.sort_by_key(|row| row[..=ORDER].to_vec());
    Table { batch_rows, ..Table::new(&TYPES, rows) }
}

fn window(source: plan::Operator, functions: &[Function]) -> plan::Operator {
    let window = plan::Window {
        partition_columns: vec![PARTITION as u32],
        order: vec![ascending(column(&TYPES, ORDER))],
        functions: functions.iter().map(|function| function.plan()).collect(),
    };
    let types: Vec<_> = TYPES.into_iter().chain(functions.iter().map(|it| it.result_type())).collect();
    operator(Kind::Window(window), vec![source], &types)
}

fn query(table: &Table, functions: &[Function]) -> Query {
    Query::ordered(window(input(0, table), functions), &[table])
}

fn reference(rows: &[Row], functions: &[Function]) -> Vec<Row> {
    let mut output = Vec::new();
    for partition in rows.chunk_by(|one, other| one[PARTITION] == other[PARTITION]) {
        for (at, row) in partition.iter().enumerate() {
            let results = functions.iter().map(|function| function.reference(partition, at));
            output.push(row.iter().cloned().chain(results).collect());
        }
    }
    output
}

/// The input joins small blocks into batches, so it takes long names and a small share to get small chunks.
fn pad_names(table: &mut Table, padding: usize) {
    for row in &mut table.rows {
        if let Value::Text(name) = &mut row[NAME] {
            name.resize(padding, b'.');
        }
    }
}

#[test]
fn each_function_agrees_with_the_reference() {
    for (seed, padding) in [(0, 6), (1, 500), (2, 4000)] {
        let mut table = table(seed, &[1, 2, 300, 1, 40, 5, 9, 120, 3], 5);
        pad_names(&mut table, padding);
        for function in functions() {
            let case = format!("{function:?} with names of {padding} bytes");
            let outcome =
                query(&table, &[function]).with_share(1).check(&reference(&table.rows, &[function]), &case);
            assert!(padding < 500 || outcome.batches.len() > 8, "{case} had few chunks");
        }
    }
}

#[test]
fn all_functions_work_together_from_disk() {
    let (mut table, functions) = (table(3, &[2, 150, 1, 30], 5), functions());
    pad_names(&mut table, 3000);
    let (query, expected) = (query(&table, &functions).with_share(1), reference(&table.rows, &functions));
    assert!(query.check_on(host(u64::MAX).spilling(0..usize::MAX), &expected, "all").spilled_bytes > 0);
}

#[test]
fn a_spill_may_come_at_any_moment() {
    let mut table = table(4, &[40, 2, 25], 5);
    pad_names(&mut table, 4000);
    let functions = [
        Function::Pick(-9, None, true),
        Function::Ranking(RankingKind::CumeDist),
        Function::Aggregate(AggregateKind::Sum, (Bound::Range(-9), Bound::Range(2))),
    ];
    let (query, expected) = (query(&table, &functions).with_share(1), reference(&table.rows, &functions));
    assert!(query.check_with_each_refusal(&expected, "refused") > 0);
    assert!(query.check_with_each_forced_spill(&expected, "forced") > 0);
}

#[test]
fn running_and_sliding_frames_hold_few_rows() {
    let table = table(5, &[400_000], 4096);
    let peak = |function| query(&table, &[function]).run().peak_reserved;
    let whole = peak(Function::Aggregate(AggregateKind::Sum, (Bound::Unbounded, Bound::Unbounded)));
    for function in [
        Function::Ranking(RankingKind::DenseRank),
        Function::Pick(5, None, false),
        Function::Pick(2, Some((Bound::Unbounded, Bound::Rows(0))), true),
        Function::Aggregate(AggregateKind::Sum, (Bound::Unbounded, Bound::Rows(0))),
        Function::Aggregate(AggregateKind::Min, (Bound::Rows(-1000), Bound::Rows(1000))),
    ] {
        assert!(peak(function) < whole / 10, "{function:?}");
    }
}

#[test]
fn a_frame_that_fails_comes_after_the_rows_before_it() {
    let mut table = table(6, &[100], 100);
    (0..)
        .zip(&mut table.rows)
        .for_each(|(at, row)| row[NUMBER] = Value::Integer(if at < 60 { 1 } else { i64::MAX }));
    for start in [Bound::Unbounded, Bound::Rows(-3), Bound::Rows(-50)] {
        let functions = [Function::Aggregate(AggregateKind::Sum, (start, Bound::Rows(0)))];
        let outcome = query(&table, &functions).run();
        assert!(outcome.error.is_some(), "{start:?}");
        assert_eq!(outcome.rows, reference(&table.rows[..60], &functions), "{start:?}");
    }
}

#[test]
fn a_failing_input_comes_after_the_partitions_that_it_completed() {
    let mut table = table(7, &[10, 20, 30], 60);
    table.rows[45][NUMBER] = Value::Integer(i64::MAX);
    let mut columns: Vec<_> = (0..TYPES.len()).map(|position| column(&TYPES, position)).collect();
    columns[NUMBER] = add(add(column(&TYPES, NUMBER), long(1)), long(-1));
    let functions = [Function::Pick(1, None, false)];
    let outcome = Query::ordered(window(project(input(0, &table), columns), &functions), &[&table]).run();
    assert!(outcome.error.is_some());
    assert_eq!(outcome.rows, reference(&table.rows[..30], &functions));
}
