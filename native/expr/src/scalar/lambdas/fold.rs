//! `aggregate`, which merges the elements of each array into an accumulator.
//!
//! In general it goes in steps: the first merges the first element of every row, and so on. A sum or a
//! product of terms that do not depend on the accumulator needs no steps, however long the arrays are.

use arrow_array::{Array, ArrayRef, UInt32Array, new_null_array};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;
use arrow_select::interleave::interleave;
use firesteel_columns::{array_bytes, flatten};
use firesteel_plan::{EvalMode, Expr, Result, TypeKind, expr};

use super::body::Body;
use super::elements::{Rows, Source, Span, pick, with_positions};
use super::{higher_order, rows_of, take_stragglers};
use crate::arrays::{Native, from_native, native, relabel, with_nulls};
use crate::kernel::{Arguments, Function, Output, Signature};
use crate::scalar::nested::Collections;
use crate::value::Value;

pub fn aggregate(call: &Signature) -> Result<Function> {
    let (accumulator, state_type) = (call.arguments.len(), call.field(1)?.arrow_type()?);
    let [merge, finish] = call.lambdas else { return Err(call.unsupported()) };
    let mut series = Series::of(call, merge)?;
    let mut finish = (!is_column(finish, accumulator)).then(|| Body::compile(call, finish)).transpose()?;
    let (mut merge, allows_fallback) = (Body::compile(call, merge)?, call.allows_fallback);
    Ok(higher_order(move |args| {
        let arrays = Collections::of(&args.values[0])?;
        let rows = Rows::of(args, 1, |row| arrays.span(row).len());
        let (states, mut stepped) = match &mut series {
            Some(series) => series.fold(args, &arrays, &rows.spans, &state_type)?,
            None => (new_null_array(&state_type, args.rows), rows.spans.clone()),
        };
        let mut in_spark = take_stragglers(&mut stepped, allows_fallback);
        let states = in_steps(&mut merge, args, &arrays, &stepped, states, &mut in_spark)?;
        let results = match &mut finish {
            Some(finish) => finished(finish, args, &rows.spans, states, &mut in_spark)?,
            None => with_nulls(states, rows.nulls.as_ref())?,
        };
        Ok(Output::from(results).with_fallback(rows_of(&in_spark, args.rows)))
    }))
}

fn is_column(expr: &Expr, position: usize) -> bool {
    expr.kind == Some(expr::Kind::Column(position as u32))
}

/// `states`, with the last accumulator in each row of `spans`, which are ordered from the longest.
fn in_steps(
    merge: &mut Body,
    args: &Arguments,
    arrays: &Collections,
    spans: &[Span],
    states: ArrayRef,
    pending: &mut Vec<Span>,
) -> Result<ArrayRef> {
    if spans.is_empty() {
        return Ok(states);
    }
    let mut step: Vec<_> = spans.iter().map(|&span| Span { length: 1, ..span }).collect();
    let mut current = Source::Row(&args.values[1]).column(&step, 0..step.len())?;
    let mut picks: Vec<_> = (0..args.rows).map(|row| (0, row)).collect();
    let (mut parts, mut room) = (vec![states], args.room);
    for index in 0.. {
        let open = spans.partition_point(|span| span.length > index);
        if open < step.len() {
            // A copy, since a slice would keep the accumulators of the open rows alive.
            let ended =
                pick(&current, &UInt32Array::from_iter_values(open as u32..step.len() as u32), false)?;
            room = room.after(array_bytes(&ended))?;
            for (position, span) in step.drain(open..).enumerate() {
                picks[span.row()] = (parts.len(), position);
            }
            parts.push(relabel(&flatten(&ended)?, parts[0].data_type())?);
        }
        if step.is_empty() {
            break;
        }
        step.iter_mut().for_each(|span| span.start = index);
        let args = Arguments { room, wanted: None, ..*args };
        let mut unknown = Vec::new();
        current =
            merge.evaluate(&args, &[Source::Listed(&current), Source::Items(arrays)], &step, &mut unknown)?;
        current = relabel(&current, parts[0].data_type())?;
        if !unknown.is_empty() {
            // Such rows tend to need Spark at each step, and so all the open ones wait for it.
            pending.append(&mut step);
            break;
        }
    }
    Ok(interleave(&parts.iter().map(AsRef::as_ref).collect::<Vec<_>>(), &picks)?)
}

/// The result of `finish` in each row of `spans` that is not left to Spark, and NULL in the others.
fn finished(
    finish: &mut Body,
    args: &Arguments,
    spans: &[Span],
    states: ArrayRef,
    in_spark: &mut Vec<Span>,
) -> Result<ArrayRef> {
    let skipped = rows_of(in_spark, args.rows);
    let known = spans.iter().filter(|span| skipped.as_ref().is_none_or(|rows| !rows.value(span.row())));
    let once: Vec<_> = known.map(|&span| Span { length: 1, ..span }).collect();
    if once.len() == args.rows {
        return finish.evaluate(args, &[Source::Listed(&states)], &once, in_spark);
    }
    let results = finish.evaluate(args, &[Source::Row(&Value::column(states))], &once, in_spark)?;
    let mut positions = vec![None; args.rows];
    (0..).zip(&once).for_each(|(position, span)| positions[span.row()] = Some(position));
    pick(&results, &positions.into(), false)
}

/// A merge of the form `accumulator + term` or `accumulator * term`, on numbers other than decimals.
struct Series {
    term: Body,
    kind: TypeKind,
    is_product: bool,
    checks_overflow: bool,
}

impl Series {
    fn of(call: &Signature, merge: &Expr) -> Result<Option<Self>> {
        let (accumulator, kind) = (call.arguments.len(), call.field(1)?.kind());
        let Some(expr::Kind::Call(operator)) = &merge.kind else { return Ok(None) };
        let is_number = matches!(kind, TypeKind::Int | TypeKind::Long | TypeKind::Float | TypeKind::Double);
        let term = match (operator.function.as_str(), operator.arguments.as_slice()) {
            ("add" | "multiply", [left, term]) if is_number && is_column(left, accumulator) => term,
            ("add" | "multiply", [term, right]) if is_number && is_column(right, accumulator) => term,
            _ => return Ok(None),
        };
        let term = Body::compile(call, term)?;
        Ok((!term.reads(accumulator)).then(|| Self {
            term,
            kind,
            is_product: operator.function == "multiply",
            checks_overflow: operator.mode() != EvalMode::Legacy,
        }))
    }

    /// The accumulator of each row, and those of `spans` that have to go in steps after all.
    fn fold(
        &mut self,
        args: &Arguments,
        arrays: &Collections,
        spans: &[Span],
        data_type: &DataType,
    ) -> Result<(ArrayRef, Vec<Span>)> {
        let input = (args, arrays, spans, data_type);
        match (self.kind, self.is_product) {
            (TypeKind::Int, false) => self.fold_with(input, i32::overflowing_add),
            (TypeKind::Int, true) => self.fold_with(input, i32::overflowing_mul),
            (TypeKind::Long, false) => self.fold_with(input, i64::overflowing_add),
            (TypeKind::Long, true) => self.fold_with(input, i64::overflowing_mul),
            (TypeKind::Float, false) => self.fold_with(input, |a: f32, b| (a + b, false)),
            (TypeKind::Float, true) => self.fold_with(input, |a: f32, b| (a * b, false)),
            (_, false) => self.fold_with(input, |a: f64, b| (a + b, false)),
            (_, true) => self.fold_with(input, |a: f64, b| (a * b, false)),
        }
    }

    /// `merge` also tells whether it overflowed.
    fn fold_with<T: Native>(
        &mut self,
        (args, arrays, spans, data_type): (&Arguments, &Collections, &[Span], &DataType),
        merge: impl Fn(T, T) -> (T, bool),
    ) -> Result<(ArrayRef, Vec<Span>)> {
        let starts = args.values[1].numbers::<T>()?;
        let mut totals: Vec<_> = (0..args.rows).map(|row| starts.get(row)).collect();
        let mut is_valid: Vec<_> = args.values[1].valid_rows(args.rows).iter().collect();
        let mut needs_steps = vec![false; args.rows];
        // The term does not read the first parameter.
        let parameters = [Source::Index, Source::Items(arrays)];
        self.term.visit(args, &parameters, spans, true, |chunk| {
            let (terms, nulls) = (native::<T>(&chunk.values)?, chunk.values.nulls());
            let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
            for (span, positions) in with_positions(chunk.spans) {
                let row = span.row();
                let first_null = nulls.and_then(|nulls| positions.clone().find(|&at| nulls.is_null(at)));
                let (mut total, mut has_overflowed) = (totals[row], false);
                for &term in &terms[positions.start..first_null.unwrap_or(positions.end)] {
                    let (merged, overflowed) = merge(total, term);
                    (total, has_overflowed) = (merged, has_overflowed | overflowed);
                }
                totals[row] = total;
                needs_steps[row] |= chunk.is_pending(positions) || (has_overflowed && self.checks_overflow);
                is_valid[row] &= first_null.is_none();
            }
            Ok(())
        })?;
        let totals = with_nulls(from_native(totals, data_type)?, Some(&NullBuffer::from(is_valid)))?;
        Ok((totals, spans.iter().filter(|span| needs_steps[span.row()]).copied().collect()))
    }
}
