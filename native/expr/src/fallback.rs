//! Hands rows to Spark's own expression, and puts its answers in place.

use arrow_array::{ArrayRef, UInt32Array};
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;
use arrow_select::interleave::interleave;
use arrow_select::take::take;
use firesteel_columns::unsafe_row::write_row;
use firesteel_columns::{Batch, array_bytes, decode_rows, flatten};
use firesteel_plan::{DeferredRows, FailureKind, Result};
use firesteel_runtime::host::Evaluator;

use crate::room::Room;
use crate::value::Value;

/// Bounds the size of a message, and the work done before an error.
const ROWS_PER_CALL: usize = 512;
const BYTES_PER_CALL: usize = 256 << 10;
const LENGTH_BYTES: usize = size_of::<u64>();

/// `computed`, with Spark's answers in the `fallback` rows. No argument is a narrow decimal.
pub fn resolve(
    spark: &dyn Evaluator,
    host_id: u32,
    arguments: &[Value],
    computed: &ArrayRef,
    fallback: &BooleanBuffer,
    mut room: Room,
) -> Result<ArrayRef> {
    let mut sources = vec![ArrayRef::clone(computed)];
    let mut picks: Vec<_> = (0..computed.len()).map(|row| (0, row)).collect();
    let row_bytes: usize = arguments.iter().map(|value| array_bytes(&value.array) / value.array.len()).sum();
    let rows_per_call = (BYTES_PER_CALL / row_bytes.max(1)).clamp(1, ROWS_PER_CALL);
    for rows in fallback.set_indices().collect::<Vec<_>>().chunks(rows_per_call) {
        let column = |value: &Value| {
            let positions = UInt32Array::from_iter_values(rows.iter().map(|&row| value.index(row) as u32));
            flatten(&take(&value.array, &positions, None)?)
        };
        let columns = arguments.iter().map(column).collect::<Result<_>>()?;
        let answers = ask(spark, host_id, &Batch { columns, rows: rows.len() }, computed.data_type())?;
        room = room.after(array_bytes(&answers))?;
        for (position, &row) in rows.iter().enumerate() {
            picks[row] = (sources.len(), position);
        }
        sources.push(answers);
    }
    Ok(interleave(&sources.iter().map(AsRef::as_ref).collect::<Vec<_>>(), &picks)?)
}

/// Spark's answer for each row of `arguments`, which has no dictionaries.
pub fn ask(spark: &dyn Evaluator, host_id: u32, arguments: &Batch, result: &DataType) -> Result<ArrayRef> {
    let (count, fields) = (arguments.rows as u32, arguments.columns.len() as u32);
    let answer = spark.evaluate(&DeferredRows { host_id, count, fields, rows: encode(arguments)? })?;
    let rows = split(&answer);
    if rows.len() != arguments.rows {
        return Err(FailureKind::Internal.because("Spark did not answer for each row that it was given"));
    }
    Ok(decode_rows(&rows, std::slice::from_ref(result))?.columns.remove(0))
}

/// As in [`DeferredRows::rows`].
pub fn encode(batch: &Batch) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for row in 0..batch.rows {
        let start = bytes.len() + LENGTH_BYTES;
        bytes.resize(start, 0);
        write_row(&batch.columns, row, &mut bytes)?;
        let length = (bytes.len() - start) as u64;
        bytes[start - LENGTH_BYTES..start].copy_from_slice(&length.to_le_bytes());
    }
    Ok(bytes)
}

/// The whole rows in `bytes`.
pub fn split(mut bytes: &[u8]) -> Vec<&[u8]> {
    let mut rows = Vec::new();
    while let Some((length, rest)) = bytes.split_first_chunk()
        && let Some((row, rest)) = rest.split_at_checked(u64::from_le_bytes(*length) as usize)
    {
        rows.push(row);
        bytes = rest;
    }
    rows
}
