//! Files as people save them.

use std::sync::Arc;

use clouni::diagnostic::{Diagnostic, Source};
use clouni::yaml::{self, Node};

use crate::project::{HEADER, Project, node};

pub fn parse(text: &str) -> Result<Node, Diagnostic> {
    yaml::parse(Arc::new(Source { path: "file.yaml".into(), text: text.into() }))
}

#[test]
fn scalars_keep_their_text_and_position() {
    let root = parse("é: 1\nv: 22.10\nq: '~'\nn: ~\nt: !!str null\n").unwrap();
    assert_eq!(root.get("v").unwrap().as_text(), Some("22.10"));
    assert_eq!(root.get("v").unwrap().span.position(), (2, 4));
    assert_eq!(root.get("q").unwrap().as_text(), Some("~"));
    assert_eq!(root.get("t").unwrap().as_text(), Some("null"));
    assert!(root.get("n").unwrap().is_null());
}

#[test]
fn own_keys_beat_merged_ones_and_earlier_merges_beat_later() {
    let root = parse("a: &a {x: a, y: a}\nb: &b {y: b, z: b}\nc: {<<: [*a, *b], x: c}").unwrap();
    let value = |key| root.get("c").unwrap().get(key).unwrap().as_text().unwrap();
    assert_eq!(["x", "y", "z"].map(value), ["c", "a", "b"]);
}

#[test]
fn empty_files_and_empty_documents_are_nothing() {
    for text in ["", "# only a comment\n", "---\n...\n"] {
        assert!(parse(text).unwrap().is_null());
    }
    assert!(parse("---\na: 1\n---\n").unwrap().get("a").is_some());
}

#[test]
fn each_mistake_is_named() {
    for (text, expected) in [
        ("a: 1\nb: 2\na: 3", "duplicate key `a`"),
        ("a: 1\n---\nb: 2", "more than one YAML document"),
        ("a:\n\tb: 1", "indent with spaces"),
        ("a: 'open", "invalid YAML"),
        ("a: *missing", "invalid YAML"),
        ("a: &a [*a]", "refers to a value that contains it"),
        ("a: {<<: 3}", "merge key"),
        ("a: {{ jinja }}", "put quotes around"),
        ("a: !other text", "unknown YAML tag"),
        ("a: !Join [ b, c ]", "unknown YAML tag"),
        ("a: !include\n  file: b", "unknown YAML tag"),
        ("a: !vault text", "a `!vault` value cannot stand here"),
    ] {
        let rendered = parse(text).unwrap_err().render(false);
        assert!(rendered.contains(expected), "{text}: {rendered}");
    }
}

const TEMPLATE: &str = "topology_template:\n  node_templates:\n    сервер:\n      type: Compute\n";

#[test]
fn byte_order_mark_and_crlf_change_nothing() {
    let text = format!("\u{feff}{HEADER}{TEMPLATE}").replace('\n', "\r\n");
    let topology = Project::new("").with_bytes("service.yaml", text).topology();
    assert_eq!(node(&topology, "сервер").span.position(), (4, 5));
}

#[test]
fn other_encodings_are_named_as_the_cause() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    for bytes in
        [utf16(&format!("\u{feff}{HEADER}")), utf16(HEADER), b"description: caf\xe9".into()]
    {
        Project::new("").with_bytes("service.yaml", bytes).assert_invalid("is not UTF-8");
    }
}

#[test]
fn a_collection_may_have_a_standard_tag() {
    let root = parse("a: !!map { b: !unsafe [ c ], d: !!set { e } }").unwrap();
    let items = root.get("a").unwrap().get("b").unwrap().as_list().unwrap();
    assert_eq!(items[0].as_text(), Some("c"));
}
