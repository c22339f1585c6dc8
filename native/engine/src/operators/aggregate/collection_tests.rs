//! Aggregate functions whose state grows, up to their final values, against a `BTreeMap`.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use firesteel_plan::TypeKind::{Array, Binary, Boolean, Double, Int, Long, Null, String};
use firesteel_plan::literal::Value as Constant;
use firesteel_plan::operator::Kind;
use firesteel_plan::{
    self as plan, AggregateCall, AggregateKind, Call, Expr, Field, Literals, TypeKind, expr,
};

use crate::testing::plans::{column, fields, input, long, operator, project};
use crate::testing::{Query, Row, Table, Value, host, nullable, text};

/// The key, a number and a name.
const INPUT: [TypeKind; 3] = [Long, Long, String];
/// The key, then the buffers of [`functions`].
const BUFFERS: [TypeKind; 8] = [Long, Binary, Binary, Binary, Binary, Binary, String, Long];

fn field(kind: TypeKind) -> Field {
    Field::new("", kind)
}

fn array_of(kind: TypeKind) -> Field {
    Field::nested("", Array, vec![field(kind)])
}

fn constant(value: Option<Constant>, of: Field) -> Expr {
    Expr { kind: Some(expr::Kind::Literal(plan::Literal { value })), r#type: Some(of) }
}

fn scalar(function: &str, arguments: Vec<Expr>, result: Field) -> Expr {
    let call = Call { function: function.into(), arguments, ..Call::default() };
    Expr { kind: Some(expr::Kind::Call(call)), r#type: Some(result) }
}

/// collect_list(name), collect_set(name), mode(number), percentile(number), percentile_approx(number) and
/// max_by(name, number).
fn functions() -> Vec<AggregateCall> {
    let call = |kind: AggregateKind, arguments: &[usize], buffer: &[TypeKind]| AggregateCall {
        kind: kind.into(),
        arguments: arguments.iter().map(|&at| column(&INPUT, at)).collect(),
        buffer: fields(buffer),
        element: Some(field(INPUT[arguments[0]])),
        constant: Some(Constant::Integer(1 << 30).into()),
        has_chained_sets: true,
        ..AggregateCall::default()
    };
    vec![
        call(AggregateKind::CollectList, &[2], &[Binary]),
        call(AggregateKind::CollectSet, &[2], &[Binary]),
        call(AggregateKind::Mode, &[1], &[Binary]),
        call(AggregateKind::Percentile, &[1], &[Binary]),
        call(AggregateKind::ApproxPercentile, &[1], &[Binary]),
        call(AggregateKind::MaxBy, &[2, 1], &[String, Long]),
    ]
}

fn aggregate(source: plan::Operator, functions: Vec<AggregateCall>, is_partial: bool) -> plan::Operator {
    let aggregate = plan::Aggregate { keys: vec![column(&INPUT, 0)], functions, is_partial };
    operator(Kind::Aggregate(aggregate), vec![source], &BUFFERS)
}

fn in_one_step(table: &Table) -> plan::Operator {
    aggregate(input(0, table), functions(), false)
}

fn in_two_steps(table: &Table) -> plan::Operator {
    let mut columns = (1..BUFFERS.len()).map(|at| column(&BUFFERS, at));
    let merge = |call: AggregateCall| {
        let arguments = columns.by_ref().take(call.buffer.len()).collect();
        AggregateCall { is_merge: true, arguments, ..call }
    };
    aggregate(
        aggregate(input(0, table), functions(), true),
        functions().into_iter().map(merge).collect(),
        false,
    )
}

/// The names in their order, how many are distinct, the least mode, the median twice, and the best name.
fn with_final_values(buffers: plan::Operator) -> plan::Operator {
    let buffer = |at| column(&BUFFERS, at);
    let no = || constant(Some(Constant::Boolean(false)), field(Boolean));
    let half = || {
        let items = vec![Constant::Real(0.5).into()];
        constant(Some(Constant::Items(Literals { items })), array_of(Double))
    };
    let names = || constant(None, field(String));
    let set = scalar("final_collect", vec![buffer(2), names()], array_of(String));
    let median = vec![buffer(4), half(), constant(None, field(Long)), no(), long(0)];
    let values = vec![
        buffer(0),
        scalar("final_listagg", vec![buffer(1), names(), constant(None, field(Null))], field(String)),
        scalar("size", vec![set], field(Int)),
        scalar("final_mode", vec![buffer(3), no()], field(Long)),
        scalar("final_percentile", median, field(Double)),
        scalar("final_approx_percentile", vec![buffer(5), half()], field(Long)),
        buffer(6),
    ];
    project(buffers, values)
}

fn reference(table: &Table) -> Vec<Row> {
    let mut groups: BTreeMap<&Value, Vec<&Row>> = BTreeMap::new();
    table.rows.iter().for_each(|row| groups.entry(&row[0]).or_default().push(row));
    let result = |(key, rows): (&Value, Vec<&Row>)| {
        let names: Vec<_> = rows
            .iter()
            .filter_map(|row| if let Value::Text(name) = &row[2] { Some(&name[..]) } else { None })
            .collect();
        let mut numbers: Vec<_> = rows.iter().filter_map(|row| row[1].integer()).collect();
        numbers.sort_unstable();
        let middle = numbers.last().map(|_| [numbers[(numbers.len() - 1) / 2], numbers[numbers.len() / 2]]);
        let values = [
            Some(key.clone()),
            names.first().map(|_| text(names.concat())),
            Some(Value::Integer(names.iter().collect::<BTreeSet<_>>().len() as i64)),
            numbers.chunk_by(i64::eq).rev().max_by_key(|run| run.len()).map(|run| Value::Integer(run[0])),
            middle.map(|[lower, higher]| Value::Double(((lower + higher) as f64 / 2.0).to_bits())),
            middle.map(|[lower, _]| Value::Integer(lower)),
            rows.iter()
                .filter(|row| row[1] != Value::Null)
                .max_by_key(|row| &row[1])
                .map(|row| row[2].clone()),
        ];
        values.map(|value| value.unwrap_or(Value::Null)).into()
    };
    groups.into_iter().map(result).collect()
}

fn random_table(rows: usize, keys: i64, values: i64) -> Table {
    let rng = &mut Rng::with_seed(rows as u64);
    let row = |_| {
        vec![
            nullable(rng, |rng| Value::Integer(rng.i64(0..keys))),
            nullable(rng, |rng| Value::Integer(rng.i64(-values..values))),
            nullable(rng, |rng| text(format!("{},", rng.i64(0..values)))),
        ]
    };
    Table::new(&INPUT, (0..rows).map(row))
}

#[test]
fn few_large_groups_and_many_small_ones_give_their_values() {
    for (rows, keys, values) in [(50, 40, 3), (3000, 700, 20), (120_000, 2, 5000)] {
        let table = random_table(rows, keys, values);
        for plan in [in_one_step(&table), in_two_steps(&table)] {
            Query::new(with_final_values(plan), &[&table]).check(&reference(&table), &format!("{rows} rows"));
        }
    }
}

#[test]
fn a_spill_at_any_point_keeps_the_values_and_their_order() {
    let table = random_table(100, 8, 6);
    for plan in [in_one_step(&table), in_two_steps(&table)] {
        let (query, expected) = (Query::new(with_final_values(plan), &[&table]), reference(&table));
        assert!(query.check_at_every_spill_point(&expected, "refused") >= 4);
        assert!(query.check_with_each_forced_spill(&expected, "forced") >= 4);
    }
}

#[test]
fn state_of_many_times_the_budget_spills() {
    const BUDGET: u64 = 1 << 20;
    let mut table = Table { batch_rows: 500, ..random_table(100_000, 3000, 1000) };
    // One group has to fit, and a sixth of the rows would not.
    table.rows.retain(|row| row[0] != Value::Null);
    let query = Query::new(with_final_values(in_two_steps(&table)), &[&table]).with_share(BUDGET);
    assert!(query.check_on(host(BUDGET), &reference(&table), "a small budget").spilled_bytes > BUDGET);
}

#[test]
fn large_groups_among_small_ones_do_not_make_a_large_batch() {
    const SHARE: usize = 4 << 20;
    const LARGE_GROUPS: i64 = 40;
    let row = |key: i64| {
        let name = if key < LARGE_GROUPS { vec![key as u8; 50_000] } else { Vec::new() };
        vec![Value::Integer(key), Value::Null, text(name)]
    };
    let table = Table::new(&INPUT, (0..20_000).map(row));
    let outcome = Query::new(in_one_step(&table), &[&table]).with_share(SHARE as u64).run();
    assert_eq!(outcome.rows.len(), table.rows.len());
    assert!(outcome.batches.iter().all(|batch| batch.bytes() < SHARE / 4));
}
