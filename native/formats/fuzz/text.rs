//! Any bytes, as lines of JSON or of CSV, give whole columns and no panic.
#![no_main]

use firesteel_expr::text::{JsonRows, as_utf8};
use firesteel_formats::text::CsvRows;
use firesteel_plan::{Csv, Field, TextValues, TypeKind};

/// One field of each type that text can have, named `a`, `b` and so on.
fn scalars() -> Vec<Field> {
    use TypeKind::{Boolean, Byte, Date, Double, Float, Long, String, Timestamp, TimestampNtz};
    let kinds = [String, Long, Double, Timestamp, Date, Boolean, Byte, Float, TimestampNtz];
    let mut fields: Vec<_> = kinds.iter().zip('a'..).map(|(&kind, name)| Field::new(&name.to_string(), kind)).collect();
    fields.extend([Field::decimal("x", 9, 2), Field::decimal("y", 38, 10)]);
    fields
}

fn read_json(lines: &[&[u8]], values: &TextValues) {
    let inner = Field::nested("s", TypeKind::Struct, scalars());
    let mut fields = scalars();
    fields.push(Field::nested("l", TypeKind::Array, vec![inner.clone()]));
    fields.push(Field::nested("m", TypeKind::Map, vec![Field::new("", TypeKind::String); 2]));
    fields.push(inner);
    let mut rows = JsonRows::new(&Field::nested("", TypeKind::Struct, fields), values).unwrap();
    let taken = lines.iter().filter(|line| as_utf8(line).and_then(|_| rows.push(line)).is_some()).count();
    let column = rows.column.finish().unwrap();
    column.to_data().validate_full().unwrap();
    assert_eq!(column.len(), taken);
}

fn read_csv(lines: &[&[u8]], values: TextValues, switches: u8) {
    let fields = scalars();
    let options = Csv {
        values: Some(values),
        delimiter: b','.into(),
        quote: b'"'.into(),
        escape: (if switches & 4 == 0 { b'\\' } else { b'"' }).into(),
        trims_start: switches & 8 != 0,
        trims_end: switches & 16 != 0,
        targets: (0..fields.len() as i32).skip(usize::from(switches >> 5)).collect(),
        max_fields: 20,
        max_field_bytes: 1000,
        ..Default::default()
    };
    let mut rows = CsvRows::new(&Field::nested("", TypeKind::Struct, fields), &options).unwrap();
    let taken = lines.iter().filter(|line| !rows.skips(line) && rows.push(line).is_some()).count();
    let column = rows.column.finish().unwrap();
    column.to_data().validate_full().unwrap();
    assert_eq!(column.len(), taken);
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&switches, text)) = bytes.split_first() else { return };
    let lines: Vec<_> = text.split(|&byte| byte == b'\n').collect();
    let values = TextValues {
        zone: vec![0; 16],
        date_format: "yyyy-M-d".into(),
        timestamp_format: (switches & 1 != 0).then(|| "yyyy-MM-dd H:mm:ss.SSSXXX".into()),
        keeps_json_text: switches & 2 != 0,
        ..Default::default()
    };
    read_json(&lines, &values);
    read_csv(&lines, values, switches);
});
