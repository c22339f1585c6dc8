//! Turns a plan into operators, telling each which of its columns are read above it.

use std::sync::Arc;

use firesteel_plan::operator::Kind;
use firesteel_plan::{self as plan, Result};

use crate::context::Context;
use crate::flat::Flat;
use crate::metered::Metered;
use crate::operator::BoxedOperator;
use crate::operators::aggregate::Aggregate;
use crate::operators::arrow_stream::{ArrowStream, PythonInput};
use crate::operators::cache_blocks::CacheBlocks;
use crate::operators::expand::Expand;
use crate::operators::filter::Filter;
use crate::operators::generate::Generate;
use crate::operators::group_limit::GroupLimit;
use crate::operators::input::Input;
use crate::operators::join::{Join, JoinSpec};
use crate::operators::key_filter::KeyFilter;
use crate::operators::limit::Limit;
use crate::operators::partition::Partition;
use crate::operators::positional::Positional;
use crate::operators::project::Project;
use crate::operators::range::Range;
use crate::operators::sample::Sample;
use crate::operators::scan::Scan;
use crate::operators::sort::Sort;
use crate::operators::spark_project::SparkProject;
use crate::operators::survey::Survey;
use crate::operators::window::Window;
use crate::operators::write_parquet::WriteParquet;
use crate::operators::zip::Zip;
use crate::plan_columns::{
    malformed, output_fields, output_types, sort_exprs, with_columns_of, with_window_columns,
};

/// Builds `plan` and its inputs. `needed` tells which of its output columns are read.
pub fn operator(plan: &plan::Operator, needed: Vec<bool>, context: &Arc<Context>) -> Result<BoxedOperator> {
    build_for(plan, needed, false, context)
}

/// With `is_grouped`, the batches end in an aggregate, and no operator on the way keeps them.
fn build_for(
    plan: &plan::Operator,
    needed: Vec<bool>,
    is_grouped: bool,
    context: &Arc<Context>,
) -> Result<BoxedOperator> {
    let kind = plan.kind.as_ref().ok_or_else(|| malformed("operator"))?;
    let input_is_grouped = match kind {
        Kind::Aggregate(_) => true,
        Kind::Project(_) | Kind::Filter(_) | Kind::Expand(_) => is_grouped,
        _ => false,
    };
    let only_input = || plan.inputs.first().ok_or_else(|| malformed("operator"));
    let input = |columns: Vec<bool>| build_for(only_input()?, columns, input_is_grouped, context);
    let flat_input = |columns: Vec<bool>| flat_operator(only_input()?, columns, context);
    let built: BoxedOperator = match kind {
        Kind::Scan(scan) => Box::new(Scan::new(scan, context)?),
        Kind::Survey(survey) => Box::new(Survey::new(survey, context)),
        Kind::ArrowStream(stream) => {
            Box::new(ArrowStream::new(stream, flat_input(all_columns(only_input()?))?, context))
        }
        Kind::PythonInput(python) => {
            Box::new(PythonInput::new(python, flat_input(all_columns(only_input()?))?, context)?)
        }
        Kind::CacheBlocks(cache) => {
            Box::new(CacheBlocks::new(cache, flat_input(all_columns(only_input()?))?, &plan.output, context))
        }
        Kind::WriteParquet(write) => {
            Box::new(WriteParquet::new(write, flat_input(all_columns(only_input()?))?, context)?)
        }
        Kind::Input(source) => Box::new(Input::new(source, output_fields(plan), context)?),
        Kind::Range(range) => Box::new(Range::new(range, context)),
        Kind::Zip(_) => {
            let [left, right] = plan.inputs.as_slice() else { return Err(malformed("zip")) };
            let whole = |side| operator(side, all_columns(side), context);
            Box::new(Zip::new(whole(left)?, whole(right)?))
        }
        Kind::Sample(sample) => {
            Box::new(Sample::new(sample, input(needed.clone())?, needed, context.partition))
        }
        Kind::Positional(positional) => {
            let input = input(leading_columns(needed, only_input()?))?;
            Box::new(Positional::new(positional, input, context.partition))
        }
        Kind::SparkProject(project) => {
            let mut needed = leading_columns(needed, only_input()?);
            for &argument in &project.arguments {
                *needed.get_mut(argument as usize).ok_or_else(|| malformed("column"))? = true;
            }
            let result_types = plan.output.iter().skip(needed.len()).cloned().collect();
            Box::new(SparkProject::new(project, input(needed)?, result_types, context))
        }
        Kind::Filter(filter) => {
            let input = input(with_columns_of(needed.clone(), &filter.conditions)?)?;
            Box::new(Filter::new(filter, input, needed, context)?)
        }
        Kind::Project(project) => {
            let project = &Project::without_unread(project, &needed);
            let exprs = project.columns.iter().chain(&project.lazy_columns);
            let input = input(with_columns_of(no_columns(only_input()?), exprs)?)?;
            Box::new(Project::new(project, input, context)?)
        }
        Kind::Expand(expand) => {
            let exprs = expand.projections.iter().flat_map(|projection| &projection.columns);
            let input = input(with_columns_of(no_columns(only_input()?), exprs)?)?;
            Box::new(Expand::new(expand, input, context)?)
        }
        Kind::Generate(generate) => {
            let mut read = leading_columns(needed.clone(), only_input()?);
            read.pop();
            let kept_columns = read.len();
            read.push(true);
            Box::new(Generate::new(generate, input(read)?, kept_columns, needed, context))
        }
        Kind::Window(window) => {
            let input = flat_input(with_window_columns(leading_columns(needed, only_input()?), window)?)?;
            Box::new(Window::new(window, input, output_types(only_input()?)?, context)?)
        }
        Kind::GroupLimit(limit) => {
            let order = sort_exprs(&limit.order);
            let input =
                flat_input(with_columns_of(needed.clone(), limit.partition_keys.iter().chain(&order))?)?;
            Box::new(GroupLimit::new(limit, input, output_types(plan)?, needed, context)?)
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
        Kind::Join(join) => build_join(join, &plan.inputs, needed, is_grouped, context)?,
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
    is_grouped: bool,
    context: &Arc<Context>,
) -> Result<BoxedOperator> {
    let [left, right] = inputs else { return Err(malformed("join")) };
    let spec = JoinSpec::new(join, output_types(left)?, output_types(right)?, needed, is_grouped, context)?;
    let (build, probe) = if join.builds_left { (left, right) } else { (right, left) };
    let build = flat_operator(build, spec.build.used.clone(), context)?;
    let probe = build_for(probe, spec.probe.used.clone(), is_grouped, context)?;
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

/// What is `needed` of the `input` of an operator that adds columns to it.
fn leading_columns(mut needed: Vec<bool>, input: &plan::Operator) -> Vec<bool> {
    needed.truncate(output_fields(input).len());
    needed
}

fn all_columns(plan: &plan::Operator) -> Vec<bool> {
    vec![true; output_fields(plan).len()]
}

fn no_columns(plan: &plan::Operator) -> Vec<bool> {
    vec![false; output_fields(plan).len()]
}
