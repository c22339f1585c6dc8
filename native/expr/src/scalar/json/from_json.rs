//! `from_json`.

use firesteel_plan::Result;

use crate::kernel::{Function, Signature};
use crate::rows::Row;
use crate::text::{JsonRows, as_utf8};

/// Offsets have 31 bits.
const MAX_BYTES: usize = 1 << 30;

pub fn build(call: &Signature) -> Result<Function> {
    let mut values = JsonRows::new(call.result, &super::options(call)?)?;
    let function = Function::strict(move |args| {
        let documents = args.values[0].strings()?;
        let room = args.room.at_most(MAX_BYTES).after(args.rows * values.column.least_bytes())?;
        let mut bytes = 0;
        let skip_to = |row, values: &mut JsonRows| {
            (values.column.rows()..row).for_each(|_| values.column.push_null());
        };
        let exceptions = args.visit(|row| {
            skip_to(row, &mut values);
            let document = Some(documents.get(row)).filter(|_| bytes <= room.bytes());
            let size = document.and_then(as_utf8).and_then(|document| values.push(document.as_bytes()));
            Row::or_fallback(size.map(|size| bytes += size - values.column.least_bytes()))
        });
        skip_to(args.rows, &mut values);
        let array = values.column.finish()?;
        room.after(bytes)?;
        exceptions.apply(array.into())
    });
    Ok(function.costly().taking_long_strings())
}
