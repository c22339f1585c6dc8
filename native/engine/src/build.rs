//! Turns a plan into operators, telling each which of its columns are read above it.

use std::sync::Arc;

use firesteel_plan::operator::Kind;
use firesteel_plan::{self as plan, Result};

use crate::context::Context;
use crate::flat::Flat;
use crate::metered::Metered;
use crate::operator::BoxedOperator;
use crate::operators::aggregate::Aggregate;
use crate::operators::arrow_stream::ArrowStream;
use crate::operators::expand::Expand;
use crate::operators::filter::Filter;
use crate::operators::input::Input;
use crate::operators::join::{Join, JoinSpec};
use crate::operators::key_filter::KeyFilter;
use crate::operators::limit::Limit;
use crate::operators::partition::Partition;
use crate::operators::project::Project;
use crate::operators::scan::Scan;
use crate::operators::sort::Sort;
use crate::operators::survey::Survey;
use crate::plan_columns::{malformed, output_fields, output_types, sort_exprs, with_columns_of};

/// Builds `plan` and its inputs. `needed` tells which of its output columns are read.
pub fn operator(plan: &plan::Operator, needed: Vec<bool>, context: &Arc<Context>) -> Result<BoxedOperator> {
    let only_input = || plan.inputs.first().ok_or_else(|| malformed("operator"));
    let input = |columns: Vec<bool>| operator(only_input()?, columns, context);
    let flat_input = |columns: Vec<bool>| flat_operator(only_input()?, columns, context);
    let kind = plan.kind.as_ref().ok_or_else(|| malformed("operator"))?;
    let built: BoxedOperator = match kind {
        Kind::Scan(scan) => Box::new(Scan::new(scan, context)?),
        Kind::Survey(survey) => Box::new(Survey::new(survey, context)),
        Kind::ArrowStream(stream) => {
            Box::new(ArrowStream::new(stream, flat_input(all_columns(only_input()?))?, context))
        }
        Kind::Input(source) => Box::new(Input::new(source, output_types(plan)?, context)),
        Kind::Filter(filter) => {
            let input = input(with_columns_of(needed.clone(), &filter.conditions)?)?;
            Box::new(Filter::new(filter, input, needed, context)?)
        }
        Kind::Project(project) => {
            let exprs = project.columns.iter().chain(&project.lazy_columns);
            let input = input(with_columns_of(no_columns(only_input()?), exprs)?)?;
            Box::new(Project::new(project, input, context)?)
        }
        Kind::Expand(expand) => {
            let exprs = expand.projections.iter().flat_map(|projection| &projection.columns);
            let input = input(with_columns_of(no_columns(only_input()?), exprs)?)?;
            Box::new(Expand::new(expand, input, context)?)
        }
        Kind::Limit(limit) => Box::new(Limit::new(limit, input(needed)?)),
        Kind::Sort(sort) => {
            let input = flat_input(with_columns_of(needed.clone(), &sort_exprs(&sort.keys))?)?;
            Box::new(Sort::new(sort, input, output_types(plan)?, needed, context)?)
        }
        Kind::Aggregate(aggregate) => {
            let arguments =
                aggregate.functions.iter().flat_map(|call| call.arguments.iter().chain(&call.filter));
            let exprs = aggregate.keys.iter().chain(arguments);
            let input = input(with_columns_of(no_columns(only_input()?), exprs)?)?;
            Box::new(Aggregate::new(aggregate, input, output_types(plan)?, context)?)
        }
        Kind::Join(join) => build_join(join, &plan.inputs, needed, context)?,
        Kind::KeyFilter(filter) => build_key_filter(filter, &plan.inputs, needed, context)?,
        Kind::Partition(partition) => {
            Box::new(Partition::new(partition, flat_input(all_columns(only_input()?))?, context)?)
        }
    };
    let makes_output = !matches!(kind, Kind::Scan(_) | Kind::Limit(_) | Kind::KeyFilter(_));
    Ok(Box::new(Metered::new(built, plan.id, makes_output, context)))
}

/// As [`operator`], for the input of one that copies its rows.
fn flat_operator(plan: &plan::Operator, needed: Vec<bool>, context: &Arc<Context>) -> Result<BoxedOperator> {
    Ok(Flat::of(operator(plan, needed.clone(), context)?, needed, context))
}

fn build_join(
    join: &plan::Join,
    inputs: &[plan::Operator],
    needed: Vec<bool>,
    context: &Arc<Context>,
) -> Result<BoxedOperator> {
    let [left, right] = inputs else { return Err(malformed("join")) };
    let spec = JoinSpec::new(join, output_types(left)?, output_types(right)?, needed, context)?;
    let (build, probe) = if join.builds_left { (left, right) } else { (right, left) };
    let build = flat_operator(build, spec.build.used.clone(), context)?;
    let probe = operator(probe, spec.probe.used.clone(), context)?;
    Ok(Box::new(Join::new(join, spec, build, probe, context)))
}

fn build_key_filter(
    filter: &plan::KeyFilter,
    inputs: &[plan::Operator],
    needed: Vec<bool>,
    context: &Arc<Context>,
) -> Result<BoxedOperator> {
    let [input, build] = inputs else { return Err(malformed("key filter")) };
    let build = operator(build, with_columns_of(no_columns(build), &filter.wanted_key)?, context)?;
    let input = operator(input, with_columns_of(needed, &filter.key)?, context)?;
    Ok(Box::new(KeyFilter::new(filter, input, build, context)?))
}

fn all_columns(plan: &plan::Operator) -> Vec<bool> {
    vec![true; output_fields(plan).len()]
}

fn no_columns(plan: &plan::Operator) -> Vec<bool> {
    vec![false; output_fields(plan).len()]
}
