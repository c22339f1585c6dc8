use std::sync::Arc;

use arrow_array::cast::AsArray;
use firesteel_plan::{Csv, Field, MemoryLimits, Split, TextValues, TypeKind};
use firesteel_runtime::memory::Pool;
use firesteel_runtime::memory_host::MemoryHost;

use super::CsvRows;
use super::lines::{BYTE_ORDER_MARK, Lines};

fn lines_of(file: &[u8], split: &Split, read_bytes: usize) -> Vec<Vec<u8>> {
    let host = MemoryHost::new(file.to_vec().into(), Vec::new(), u64::MAX);
    let memory = Pool::new(host.clone(), MemoryLimits::default()).reservation();
    let mut lines = Lines::new(Arc::clone(&host) as _, split, memory, read_bytes);
    std::iter::from_fn(|| lines.next().unwrap().map(<[u8]>::to_vec)).collect()
}

#[test]
fn each_line_is_in_one_split_wherever_the_splits_and_the_reads_end() {
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..3000 {
        let text: String =
            (0..rng.usize(..30)).map(|_| ['a', 'b', 'c', '\n', '\r'][rng.usize(..5)]).collect();
        let expected: Vec<_> = text
            .replace("\r\n", "\n")
            .replace('\r', "\n")
            .lines()
            .map(|line| line.as_bytes().to_vec())
            .collect();
        let file = [if rng.bool() { BYTE_ORDER_MARK } else { b"" }, text.as_bytes()].concat();
        let (whole, length) = (MemoryHost::whole_split(&file), rng.u64(3..12));
        let splits = (0..whole.length).step_by(length as usize).map(|start| Split {
            start,
            length: length.min(whole.length - start),
            is_local: start % 2 == 0,
            ..whole.clone()
        });
        let read_bytes = rng.usize(1..9);
        let found: Vec<_> = splits.flat_map(|split| lines_of(&file, &split, read_bytes)).collect();
        assert_eq!(found, expected, "{file:?} in splits of {length}");
    }
}

/// The two fields of `line`, with NULL as `?`.
fn fields(line: &str, escape: u8) -> Option<String> {
    let row =
        Field::nested("", TypeKind::Struct, ["a", "b"].map(|name| Field::new(name, TypeKind::String)).into());
    let options = Csv {
        values: Some(TextValues { zone: vec![0; 16], ..Default::default() }),
        delimiter: b','.into(),
        quote: b'"'.into(),
        escape: escape.into(),
        targets: vec![0, 1],
        max_fields: 2,
        max_field_bytes: 100,
        ..Default::default()
    };
    let mut rows = CsvRows::new(&row, &options).unwrap();
    rows.push(line.as_bytes())?;
    let structs = rows.column.finish().unwrap();
    let texts = structs.as_struct().columns().iter().flat_map(|column| column.as_binary::<i32>().iter());
    Some(texts.map(|text| str::from_utf8(text.unwrap_or(b"?")).unwrap()).collect::<Vec<_>>().join("|"))
}

#[test]
fn bare_and_quoted_fields_are_read() {
    let lines = [
        (r#"a,b"#, b'\\', "a|b"),
        (r#","#, b'\\', "?|?"),
        (r#" a"x ,"""#, b'\\', r#" a"x |?"#),
        (r#""a,\"b\"","c\d""#, b'\\', r#"a,"b"|c\d"#),
        (r#""""a"", b",c"#, b'"', r#""a", b|c"#),
    ];
    for (line, escape, expected) in lines {
        assert_eq!(fields(line, escape).as_deref(), Some(expected), "{line}");
    }
}

#[test]
fn a_line_with_odd_quotes_or_another_number_of_fields_is_left_to_spark() {
    for line in
        ["a", "a,b,c", r#""a,b"#, r#""a"x,b"#, r#""a" ,b"#, r#""a""b",c"#, r#""a\\",b"#, "\u{feff}a,b"]
    {
        assert_eq!(fields(line, b'\\'), None, "{line}");
    }
}
