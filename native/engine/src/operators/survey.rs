//! The survey of files, as an operator.

use std::sync::Arc;

use arrow_array::BinaryArray;
use firesteel_columns::Batch;
use firesteel_formats::parquet::read::FileSurveyor;
use firesteel_plan::{self as plan, Result};

use crate::context::Context;
use crate::operator::Operator;

pub struct Survey(FileSurveyor);

impl Survey {
    pub fn new(plan: &plan::Survey, context: &Context) -> Self {
        Self(FileSurveyor::new(plan.clone(), context.host.clone(), Arc::clone(&context.pool)))
    }
}

impl Operator for Survey {
    fn next(&mut self) -> Result<Option<Batch>> {
        let row =
            |survey| Batch { columns: vec![Arc::new(BinaryArray::from_iter_values([survey]))], rows: 1 };
        Ok(self.0.next_file()?.map(row))
    }
}
