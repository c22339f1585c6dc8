use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use firesteel_plan::{Field, TextValues, TypeKind};

use super::JsonRows;
use super::json::{Node, parse, plain_length};
use super::json_text::reprint;

fn printed(document: &str) -> Option<String> {
    let (mut tape, mut out) = (Vec::new(), Vec::new());
    parse(document.as_bytes(), &mut tape)?;
    reprint(Node::new(document.as_bytes(), &tape), &mut out)?;
    Some(String::from_utf8(out).unwrap())
}

#[test]
fn a_value_is_printed_without_space_and_with_its_numbers_normalized() {
    let document = r#" { "a" : [1.10, 2e2, -3, true], "\u00e9\/\n\u001f" : { }, "c": [ ], "d": null } "#;
    assert_eq!(printed(document).unwrap(), r#"{"a":[1.1,200.0,-3,true],"é/\n\u001F":{},"c":[],"d":null}"#);
}

#[test]
fn what_is_not_strict_json_is_rejected_and_leaves_no_tokens() {
    let documents = [
        "",
        " ",
        "{",
        "[1,]",
        "[,1]",
        "{\"a\"}",
        "{\"a\":1,}",
        "{'a':1}",
        "{a:1}",
        "01",
        "1.",
        ".5",
        "+1",
        "1e",
        "-",
        "NaN",
        "tru",
        "nulls",
        "1 2",
        "{} x",
        "\"a",
        "\"\t\"",
        "\"\\x\"",
        "\"\\u12\"",
        "[1}",
        "{\"a\":1]",
    ];
    for document in documents {
        let mut tape = Vec::new();
        assert!(parse(document.as_bytes(), &mut tape).is_none() && tape.is_empty(), "{document}");
    }
}

#[test]
fn deep_nesting_is_rejected_without_overflowing_the_stack() {
    let nested = |levels| "[".repeat(levels) + &"]".repeat(levels);
    assert_eq!(printed(&nested(200)), Some(nested(200)));
    assert_eq!(printed(&nested(100_000)), None);
}

#[test]
fn the_end_of_plain_text_is_found_at_any_position() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let text: Vec<u8> = (0..rng.usize(..40)).map(|_| rng.u8(25..)).collect();
        let expected = text.iter().take_while(|&&byte| byte >= 32 && !b"\"\\".contains(&byte)).count();
        assert_eq!(plain_length(&text), expected, "{text:?}");
    }
}

#[test]
fn a_rejected_document_leaves_nothing_in_the_columns() {
    let numbers = Field::nested("xs", TypeKind::Array, vec![Field::new("", TypeKind::Int)]);
    let row = Field::nested("", TypeKind::Struct, vec![Field::new("s", TypeKind::String), numbers]);
    let mut rows = JsonRows::new(&row, &TextValues { zone: vec![0; 16], ..Default::default() }).unwrap();
    let documents = [
        (r#"{"s":"a","xs":[1,2]}"#, true),
        (r#"{"s":"lost","xs":[3,"x"]}"#, false),
        (r#"{"xs":[4],"xs":[5]}"#, false),
        (r#"{"s":"half \ud83d"}"#, false),
        (r#"{"other":{"s":1},"xs":[6]}"#, true),
        (r#"{"s":"\ud83d\ude00"}"#, true),
    ];
    for (document, is_taken) in documents {
        assert_eq!(rows.push(document.as_bytes()).is_some(), is_taken, "{document}");
    }
    let structs = rows.column.finish().unwrap();
    let texts: Vec<_> = structs.as_struct().column(0).as_binary::<i32>().iter().collect();
    assert_eq!(texts, [Some("a".as_bytes()), None, Some("😀".as_bytes())]);
    let arrays = structs.as_struct().column(1).as_list::<i32>();
    assert_eq!(arrays.value_offsets(), [0, 2, 3, 3]);
    assert_eq!(arrays.values().as_primitive::<Int32Type>().values(), &[1, 2, 6]);
}
