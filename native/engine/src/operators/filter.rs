//! Keeps the rows that meet all conditions.

use firesteel_columns::Batch;
use firesteel_expr::Conditions;
use firesteel_plan::{self as plan, Result};

use crate::context::Context;
use crate::evaluated::Evaluated;
use crate::operator::{BoxedOperator, LazyKeySet, Operator};

pub struct Filter {
    source: Evaluated,
    conditions: Conditions,
    needed: Vec<bool>,
}

impl Filter {
    pub fn new(
        plan: &plan::Filter,
        input: BoxedOperator,
        needed: Vec<bool>,
        context: &Context,
    ) -> Result<Self> {
        Ok(Self {
            source: Evaluated::new(input),
            conditions: Conditions::compile(&plan.conditions, context.spark())?
                .within(context.expression_bytes()),
            needed,
        })
    }
}

impl Operator for Filter {
    fn next(&mut self) -> Result<Option<Batch>> {
        while let Some((batch, passed)) = self.source.next(|batch| self.conditions.evaluate(batch))? {
            if passed.count_set_bits() > 0 {
                return batch.keep_only(&self.needed).filter(&passed).map(Some);
            }
        }
        Ok(None)
    }

    fn push_runtime_filter(&mut self, column: usize, key_set: LazyKeySet) {
        self.source.input.push_runtime_filter(column, key_set);
    }
}

#[cfg(test)]
mod tests {
    use firesteel_plan as plan;
    use firesteel_plan::TypeKind::Long;
    use firesteel_plan::operator::Kind;

    use crate::testing::plans::{add, column, input, less, long, operator};
    use crate::testing::{Query, Table};

    #[test]
    fn a_condition_sees_only_the_rows_that_pass_those_before_it() {
        let (table, value) = (Table::of_integers(-10..30), || column(&[Long], 0));
        // The second overflows for every row that the first rejects.
        let conditions = vec![less(value(), long(1)), less(long(i64::MAX - 5), add(value(), long(i64::MAX)))];
        let filter = operator(Kind::Filter(plan::Filter { conditions }), vec![input(0, &table)], &[Long]);
        Query::ordered(filter, &[&table]).check(&Table::of_integers(-4..=0).rows, "filter");
    }
}
