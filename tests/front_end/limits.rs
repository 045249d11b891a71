//! Large templates work, and unbounded ones are refused.

use std::fmt::Write;

use clouni::topology::Inputs;

use crate::project::{Project, node, rendered};
use crate::yaml::parse;

/// `first`, then a line for each number from 1 to `count`, in which `THIS` is that number and
/// `LAST` the one before.
fn repeated(first: &str, line: &str, count: usize) -> String {
    (1..=count).fold(first.into(), |mut text: String, number| {
        let line =
            line.replace("THIS", &number.to_string()).replace("LAST", &(number - 1).to_string());
        write!(text, "\n{line}").unwrap();
        text
    })
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    // Each node reads the next, so the first cannot be worked out before all the others.
    let line = "    nLAST: { type: Database, properties: { name: { get_property: [ nTHIS, name ] } }, requirements: [ dependency: nTHIS ] }";
    let template = repeated("topology_template:\n  node_templates:", line, 10_000)
        + "\n    n10000: { type: Database, properties: { name: end } }";
    let topology = Project::new(&template).topology_with(&Inputs::default());
    assert_eq!(node(&topology, "n0").properties["name"].value, "end".into());
}

#[test]
fn yaml_is_bounded() {
    let aliases = repeated("a0: &a0 [ x ]", "aTHIS: &aTHIS [ *aLAST, *aLAST, *aLAST, *aLAST ]", 30);
    let deep_aliases = repeated("a0: &a0 [ x ]", "aTHIS: &aTHIS [ *aLAST ]", 200);
    for (text, expected) in [
        (aliases, "with its aliases expanded"),
        (deep_aliases, "nested deeper"),
        ("[".repeat(100_000), "nested deeper"),
        ("- ".repeat(100_000), "nested deeper"),
    ] {
        assert!(parse(&text).unwrap_err().message.contains(expected), "{expected}");
    }
    Project::new(&"#".repeat(17 << 20)).assert_invalid("over the limit of 16 MiB");
}

#[test]
fn values_are_bounded() {
    let first = "node_types: { N: { properties: { p: { type: any } } } }
topology_template:
  node_templates:
    n0: { type: N, properties: { p: sixteen-letters. } }";
    for (value, expected) in [
        (
            "{ concat: [ get_property: [ nLAST, p ], get_property: [ nLAST, p ] ] }",
            "expand to over the limit",
        ),
        ("[ get_property: [ nLAST, p ] ]", "nested deeper"),
    ] {
        let line = format!("    nTHIS: {{ type: N, properties: {{ p: {value} }} }}");
        Project::new(&repeated(first, &line, 200)).assert_unbuildable(expected);
    }
    let endless = Project::new(
        "data_types: { T: { properties: { a: &t { type: T, default: {} }, b: *t } } }",
    );
    endless.assert_invalid("nested without end");
}

#[test]
fn derivation_and_the_number_of_errors_are_bounded() {
    Project::new(&repeated("node_types:\n  T0: {}", "  TTHIS: { derived_from: TLAST }", 101))
        .assert_invalid("over the limit of 100 ancestors");
    let findings =
        Project::new(&repeated("node_types:", "  TTHIS: { derived_from: None }", 150)).findings();
    assert_eq!(findings.iter().count(), 101);
    assert!(rendered(&findings).contains("50 more findings"));
}

#[test]
fn inheritance_and_the_search_for_a_host_are_bounded() {
    let wide =
        repeated("node_types:\n  N:\n    attributes:", "      aTHIS: { type: string }", 3_000);
    let nodes = repeated("topology_template:\n  node_templates:", "    nTHIS: { type: N }", 3_000);
    Project::new(&format!("{wide}\n{nodes}")).assert_invalid("expand to over the limit");

    let first = "node_types: { N: { derived_from: Compute, requirements: [ host: Container ] } }
topology_template:
  node_templates:
    n0: { type: Compute }";
    let tower = repeated(first, "    nTHIS: { type: N, requirements: [ host: nLAST ] }", 200);
    let top = "    top: { type: N, requirements: [ host: n200 ], attributes: { state: { get_attribute: [ HOST, none ] } } }";
    Project::new(&format!("{tower}\n{top}")).assert_invalid("within the limit of 100");
}
