//! Hands rows to Spark's own expression, and puts its answers in place.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;
use arrow_select::interleave::interleave;
use firesteel_columns::{array_bytes, literal_array};
use firesteel_plan::literal::Value as Constant;
use firesteel_plan::{DeferredRows, FailureKind, Literal, Literals, Result};
use firesteel_runtime::host::Evaluator;

use crate::arrays::{malformed, native};
use crate::room::Room;
use crate::value::Value;

/// Bounds the size of a message, and the work done before an error.
const ROWS_PER_CALL: usize = 256;
/// Of the arguments as Arrow values. As a message, the elements of arrays take several times that.
const BYTES_PER_CALL: usize = 256 << 10;

/// `computed`, with Spark's answers in the `fallback` rows.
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
    let values_of =
        |&row: &usize| list(arguments.iter().map(|value| literal(&value.array, value.index(row))));
    let row_bytes: usize = arguments.iter().map(|value| array_bytes(&value.array) / value.array.len()).sum();
    let rows_per_call = (BYTES_PER_CALL / row_bytes.max(1)).clamp(1, ROWS_PER_CALL);
    for rows in fallback.set_indices().collect::<Vec<_>>().chunks(rows_per_call) {
        let request = DeferredRows { host_id, rows: rows.iter().map(values_of).collect::<Result<_>>()? };
        let answers = spark.evaluate(&request)?;
        if answers.len() != rows.len() {
            return Err(FailureKind::Internal.because("Spark did not answer for each row that it was given"));
        }
        for (&row, answer) in rows.iter().zip(answers) {
            picks[row] = (sources.len(), 0);
            let answer = literal_array(&answer, computed.data_type())?;
            room = room.after(array_bytes(&answer))?;
            sources.push(answer);
        }
    }
    Ok(interleave(&sources.iter().map(AsRef::as_ref).collect::<Vec<_>>(), &picks)?)
}

fn list(items: impl Iterator<Item = Result<Literal>>) -> Result<Literals> {
    Ok(Literals { items: items.collect::<Result<_>>()? })
}

fn literal(array: &dyn Array, row: usize) -> Result<Literal> {
    if array.is_null(row) {
        return Ok(Literal::default());
    }
    Ok(Literal::from(match array.data_type() {
        DataType::Null => return Ok(Literal::default()),
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            return literal(dictionary.values(), native::<i32>(dictionary.keys())?[row] as usize);
        }
        DataType::Boolean => Constant::Boolean(array.as_boolean().value(row)),
        DataType::Float32 => Constant::Real(native::<f32>(array)?[row].into()),
        DataType::Float64 => Constant::Real(native::<f64>(array)?[row]),
        DataType::Decimal64(..) => Constant::Bytes(native::<i64>(array)?[row].to_be_bytes().into()),
        DataType::Decimal128(..) => Constant::Bytes(native::<i128>(array)?[row].to_be_bytes().into()),
        DataType::Binary => Constant::Bytes(array.as_binary::<i32>().value(row).into()),
        DataType::List(_) => {
            let elements = array.as_list::<i32>().value(row);
            Constant::Items(list((0..elements.len()).map(|index| literal(&elements, index)))?)
        }
        DataType::Map(..) => {
            let entries = array.as_map().value(row);
            let sides = (0..2 * entries.len()).map(|index| literal(entries.column(index % 2), index / 2));
            Constant::Items(list(sides)?)
        }
        DataType::Struct(_) => {
            Constant::Items(list(array.as_struct().columns().iter().map(|column| literal(column, row)))?)
        }
        other => Constant::Integer(match other.primitive_width() {
            Some(1) => native::<i8>(array)?[row].into(),
            Some(2) => native::<i16>(array)?[row].into(),
            Some(4) => native::<i32>(array)?[row].into(),
            Some(8) => native::<i64>(array)?[row],
            _ => return Err(malformed(other)),
        }),
    }))
}
