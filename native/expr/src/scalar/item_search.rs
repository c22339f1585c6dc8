//! Finds a value among the items of an array or the keys of a map.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use firesteel_plan::Result;

use super::compare::{Comparator, comparator};
use crate::value::Value;

/// Up to this many items are compared one by one.
const FEW: usize = 16;

/// Remembers the order of a long constant's items from one batch to the next.
#[derive(Default)]
pub struct ItemSearch {
    /// Holding it keeps its address from being reused.
    constant: Option<ArrayRef>,
    /// Equal items are in the order of their positions.
    sorted: Vec<usize>,
}

impl ItemSearch {
    /// Prepares to search `collection`, whose first row has the `first` of `items`.
    pub fn prepare(
        &mut self,
        collection: &Value,
        items: &ArrayRef,
        first: impl Fn() -> Range<usize>,
    ) -> Result<()> {
        if !collection.is_scalar || first().len() <= FEW {
            *self = Self::default();
        } else if !self.constant.as_ref().is_some_and(|known| Arc::ptr_eq(known, &collection.array)) {
            let order = comparator(items, items)?;
            self.sorted = first().collect();
            self.sorted.sort_by(|&one, &other| order(one, other));
            self.constant = Some(Arc::clone(&collection.array));
        }
        Ok(())
    }

    /// The first of a row's `items` that `order` finds equal to the value at `wanted`.
    pub fn find(&self, mut items: Range<usize>, order: &Comparator, wanted: usize) -> Option<usize> {
        if self.constant.is_none() {
            return items.find(|&item| order(item, wanted).is_eq());
        }
        let at = self.sorted.partition_point(|&item| order(item, wanted).is_lt());
        self.sorted.get(at).copied().filter(|&item| order(item, wanted).is_eq())
    }
}
