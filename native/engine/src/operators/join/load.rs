//! Reads a join's build side into a table, as far as memory allows.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::new_empty_array;
use firesteel_columns::Batch;
use firesteel_plan::Result;
use firesteel_runtime::memory::Holder;

use super::pass::Pass;
use super::spec::Side;
use super::state::State;
use super::table::Table;
use crate::chain::replay;
use crate::context::Context;
use crate::shared::{Charge, shared_table};
use crate::spill::SpillFile;

/// Arrow's offsets end at 2 GiB, and rows are numbered in 32 bits.
const MAX_TABLE_BYTES: usize = 1536 << 20;
const MAX_TABLE_ROWS: usize = 1 << 27;

/// The size of the rows read so far.
#[derive(Default)]
struct Size {
    rows: usize,
    bytes: usize,
}

impl Size {
    /// Counts `batch`, and returns what it takes to build a table of all rows.
    fn add(&mut self, batch: &Batch) -> usize {
        (self.rows, self.bytes) = (self.rows + batch.rows, self.bytes + batch.bytes());
        Table::bytes_to_build(self.rows, self.bytes)
    }

    fn is_too_large(&self) -> bool {
        self.bytes > MAX_TABLE_BYTES || self.rows > MAX_TABLE_ROWS
    }
}

/// Reads the pass's build rows into `state`. Returns true at their end, and false when memory runs out.
/// Either way, they may have been spilled by the time that the caller looks.
pub fn load(pass: &mut Pass, state: &Holder<State>, context: &Context) -> Result<bool> {
    state.lock()?.types = Arc::clone(&pass.build_types);
    let mut size = Size::default();
    while let Some(batch) = pass.build.next()? {
        let mut state = state.lock()?;
        if state.spilled.is_some() {
            pass.put_back(replay([batch]));
            return Ok(false);
        }
        let needed = size.add(&batch);
        state.loaded.push(batch.flatten()?);
        state.batches += 1;
        if needed < context.min_spill_bytes {
            state.memory.grow_to(needed)?;
        } else if size.is_too_large() || needed > pass.max_bytes || !state.memory.try_grow_to(needed)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The executor's table of a broadcast, which is built now if there is none yet. If the executor has
/// no room for it, the pass keeps all its rows.
pub fn load_shared(
    id: u64,
    pass: &mut Pass,
    side: &mut Side,
    context: &Arc<Context>,
) -> Result<Option<Arc<Table>>> {
    shared_table(id, &side.key_exprs.clone(), context, || {
        let (mut charge, mut size, mut batches) = (Charge::new(id, context), Size::default(), Vec::new());
        while let Some(batch) = pass.build.next()? {
            let needed = size.add(&batch);
            batches.push(batch.flatten()?);
            if size.is_too_large() || !charge.set(needed)? {
                return give_up(batches, pass, context);
            }
        }
        let (table, _) = make_table(batches, side, context)?;
        if charge.settle(table.bytes())? {
            return Ok(Some(table));
        }
        give_up(table.rows.batch.clone().pieces(context.batch_bytes).collect(), pass, context)
    })
}

/// Puts `batches` back, on disk unless there is only one, since nobody is charged for them any longer.
fn give_up(batches: Vec<Batch>, pass: &mut Pass, context: &Arc<Context>) -> Result<Option<Arc<Table>>> {
    if batches.len() <= 1 {
        pass.put_back(replay(batches));
    } else {
        let mut file = SpillFile::new(&pass.build_types, context);
        batches.into_iter().try_for_each(|batch| file.write(&batch))?;
        pass.put_back(Box::new(file.read()));
    }
    Ok(None)
}

/// The table, and the marks that its rows were spilled with.
pub fn make_table(
    batches: Vec<Batch>,
    side: &mut Side,
    context: &Context,
) -> Result<(Arc<Table>, Option<Vec<bool>>)> {
    let mut batch = if batches.is_empty() {
        Batch { columns: side.types.iter().map(new_empty_array).collect(), rows: 0 }
    } else {
        Batch::concat(&batches)?
    };
    drop(batches);
    let marks = batch.columns.split_off(side.types.len()).pop();
    let marks = marks.map(|marks| marks.as_boolean().values().iter().collect());
    let keys = side.key_projection.evaluate(&batch)?;
    Ok((Arc::new(Table::new(batch, keys, &*context.host)?), marks))
}
