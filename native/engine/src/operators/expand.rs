//! Outputs each row once for each of several projections, as grouping sets need.

use firesteel_columns::Batch;
use firesteel_expr::{Computed, Projection};
use firesteel_plan::{self as plan, Result};

use crate::context::Context;
use crate::evaluated::Evaluated;
use crate::operator::{BoxedOperator, Operator};

pub struct Expand {
    source: Evaluated,
    /// The columns of all projections, so that those they share are computed once.
    columns: Projection,
    projections: usize,
    ready: std::vec::IntoIter<Computed>,
}

impl Expand {
    pub fn new(plan: &plan::Expand, input: BoxedOperator, context: &Context) -> Result<Self> {
        let columns: Vec<_> = plan.projections.iter().flat_map(|project| project.columns.clone()).collect();
        Ok(Self {
            source: Evaluated::new(input),
            columns: Projection::compile(&columns, context.spark())?.within(context.expression_bytes()),
            projections: plan.projections.len(),
            ready: Vec::new().into_iter(),
        })
    }
}

impl Operator for Expand {
    fn next(&mut self) -> Result<Option<Batch>> {
        while self.ready.len() == 0 {
            let project = |batch: &Batch| self.columns.evaluate_groups(batch, self.projections);
            let Some((_, batches)) = self.source.next(project)? else { return Ok(None) };
            self.ready = batches.into_iter();
        }
        self.ready.next().map(Computed::into_batch).transpose()
    }
}

#[cfg(test)]
mod tests {
    use firesteel_plan as plan;
    use firesteel_plan::TypeKind::Long;
    use firesteel_plan::operator::Kind;

    use crate::testing::plans::{add, column, input, long, operator};
    use crate::testing::{Query, Table};

    #[test]
    fn each_row_is_output_once_for_each_projection() {
        let table = Table::of_integers(0..10);
        let plus = |offset| plan::Project {
            columns: vec![add(column(&[Long], 0), long(offset))],
            ..Default::default()
        };
        let expand = Kind::Expand(plan::Expand { projections: [0, 10, 20].map(plus).into() });
        let query = Query::new(operator(expand, vec![input(0, &table)], &[Long]), &[&table]);
        query.check(&Table::of_integers(0..30).rows, "expand");
    }
}
