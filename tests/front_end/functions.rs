//! The intrinsic functions, and the paths that they follow.

use clouni::topology::{Inputs, Topology};
use clouni::value::{Expr, Value};

use crate::project::{
    Project, assert_each_invalid, assert_findings, attribute, json, node, reference,
};

const FRAME: &str = "
data_types:
  Tuning: { properties: { cache: { type: integer }, spare: { type: integer, required: false } } }
relationship_types:
  Uses: { derived_from: ConnectsTo, attributes: { session: { type: string } }, properties: { pool: { type: integer, default: 5 } } }
node_types:
  App:
    derived_from: WebApplication
    properties: { tuning: { type: Tuning, default: { cache: 64 } } }
    requirements: [ db: { capability: Endpoint.Database, relationship: Uses } ]
topology_template:
  inputs:
    zones: { type: list, default: [ { name: a }, { name: b } ] }
    which: { type: integer, default: 1 }
    unset: { type: string, required: false }
  relationship_templates:
    uses: { type: Uses }
  node_templates:
    server:
      type: Compute
      capabilities: { host: { properties: { num_cpus: 2 } } }
      artifacts: { motd: files/motd.txt }
    web: { type: WebServer, properties: { component_version: 2.4 }, requirements: [ host: server ] }
    db:
      type: Database
      properties: { name: shop }
      capabilities: { database_endpoint: { properties: { port: 5432 } } }
      interfaces: { Standard: { create: db.sh } }
    app:
      type: App
      artifacts: { war: build/app.war }
      requirements: [ host: web, db: { node: db, relationship: uses } ]
      interfaces:
        Standard:
          create:
            implementation: app.sh
            inputs:
              it: { CASE }";

fn build(case: &str) -> (Topology, Expr) {
    let project = Project::new(&FRAME.replace("CASE", case));
    let topology = project.topology();
    let value = node(&topology, "app").operations[0].inputs["it"].value.clone();
    (topology, value)
}

#[test]
fn what_reads_no_attribute_is_folded() {
    for (case, expected) in [
        ("get_input: which", "1"),
        ("get_input: unset", "null"),
        ("get_input: [ zones, { get_input: which }, name ]", r#""b""#),
        ("get_property: [ db, name ]", r#""shop""#),
        ("get_property: [ db, user ]", "null"),
        ("get_property: [ SELF, tuning, cache ]", "64"),
        ("get_property: [ SELF, tuning, spare ]", "null"),
        ("get_property: [ server, host, num_cpus ]", "2"),
        ("get_property: [ web, host, num_cpus ]", "2"),
        ("get_property: [ HOST, component_version ]", r#""2.4""#),
        ("get_property: [ HOST, os, type ]", "null"),
        ("get_property: [ SELF, db, port ]", "5432"),
        ("get_property: [ SELF, db, name ]", r#""shop""#),
        ("get_property: [ SELF, db, database_endpoint, protocol ]", r#""tcp""#),
        ("get_property: [ SELF, db, pool ]", "5"),
        ("get_property: [ uses, pool ]", "5"),
        ("concat: [ v, 1.10, '-', get_input: which ]", r#""v1.10-1""#),
        ("join: [ [ a, 0644, get_input: which ], ', ' ]", r#""a, 0644, 1""#),
        ("join: [ [ a, b ] ]", r#""ab""#),
        ("token: [ 'a:b/c', ':/', 2 ]", r#""c""#),
        ("token: not-a-function", r#"{"token":"not-a-function"}"#),
        ("get_artifact: [ SELF, war, LOCAL_FILE ]", r#""app.war""#),
        ("get_nodes_of_type: SoftwareComponent", r#"["web","app"]"#),
    ] {
        let (_, value) = build(case);
        let Expr::Literal(value) = value else { panic!("{case} gave {value:?}") };
        assert_eq!(json(&value.to_json().to_string()), json(expected), "{case}");
    }
}

#[test]
fn an_attribute_is_a_key_of_one_node() {
    let index = |whole, key: Value| Expr::Index(Box::new(whole), key);
    let network = index(attribute("server", "networks"), "lan".into());
    for (case, expected) in [
        ("get_attribute: [ SELF, state ]", attribute("app", "state")),
        ("get_attribute: [ db, name ]", attribute("db", "name")),
        ("get_attribute: [ HOST, tosca_id ]", attribute("web", "tosca_id")),
        ("get_attribute: [ HOST, private_address ]", attribute("server", "private_address")),
        ("get_attribute: [ SELF, db, tosca_id ]", attribute("db", "tosca_id")),
        (
            "get_attribute: [ SELF, db, port ]",
            attribute("db", "capabilities.database_endpoint.port"),
        ),
        ("get_attribute: [ uses, session ]", attribute("app", "requirements.db.db.session")),
        (
            "get_attribute: [ server, ALL, public_address ]",
            Expr::Every(reference("server", "public_address")),
        ),
        (
            "get_attribute: [ server, networks, lan, addresses, 0 ]",
            index(index(network, "addresses".into()), Value::Integer(0)),
        ),
    ] {
        let (topology, value) = build(case);
        assert_eq!(value, expected, "{case}");
        for read in value.attributes() {
            assert!(topology.nodes[&read.node].attributes.contains_key(&read.name), "{case}");
        }
    }
}

#[test]
fn an_endpoint_has_the_address_of_its_machine() {
    let (topology, _) = build("get_attribute: [ SELF, app_endpoint, ip_address ]");
    let given = &node(&topology, "app").attributes["capabilities.app_endpoint.ip_address"].given;
    assert_eq!(given.as_ref().unwrap().value, attribute("server", "private_address"));
}

#[test]
fn an_operation_must_return_the_output_that_another_reads() {
    let (topology, value) = build("get_operation_output: [ db, Standard, create, url ]");
    let db = node(&topology, "db");
    let stored = &db.operations[0].outputs["url"];
    assert_eq!(value, Expr::Attribute(stored.clone()));
    assert!(db.attributes.contains_key(&stored.name));
}

#[test]
fn another_nodes_artifact_comes_along() {
    let (topology, value) = build("get_artifact: [ HOST, motd ]");
    assert_eq!(value, "motd.txt".into());
    assert_eq!(node(&topology, "app").operations[0].dependencies[0].name, "files/motd.txt");
}

#[test]
fn mistakes_in_functions() {
    assert_each_invalid(
        FRAME,
        &[
            ("get_inptu: which", "did you mean `get_input`?"),
            ("get_input: wich", "did you mean `which`?"),
            ("get_input: [ which, 0 ]", "has no parts"),
            ("get_input: [ zones, first ]", "not a position in a list"),
            ("get_property: db, name", "`get_property` must be the only key"),
            ("get_input: which, default: 2", "`get_input` must be the only key"),
            ("get_property: db", "wrong arguments"),
            ("get_property: [ db ]", "wrong arguments"),
            ("get_property: [ bd, name ]", "did you mean `db`?"),
            ("get_property: [ db, state ]", "read it with `get_attribute`"),
            ("get_property: [ SELF, tuning, cash ]", "`Tuning` has no property `cash`"),
            (
                "get_property: [ server, os, colour ]",
                "capability `os` of node `server` has no property",
            ),
            ("get_attribute: [ SELF, db, colour ]", "node `db` has no attribute `colour`"),
            ("get_attribute: [ HOST, colour ]", "has no attribute `colour`"),
            ("get_attribute: [ TARGET, state ]", "`TARGET` cannot be used in node `app`"),
            ("get_operation_output: [ db, Standard, make, url ]", "no operation `make`"),
            ("get_artifact: [ SELF, jar ]", "did you mean `war`?"),
            ("get_nodes_of_type: Nothing", "unknown node type"),
            ("concat: []", "wrong arguments"),
            ("concat: [ a, get_input: zones ]", "must be a string, but the function gives a list"),
            ("join: [ a, b ]", "must be a list"),
            ("token: [ a, b, c ]", "must be an integer"),
            ("token: [ 'a:b', ':', 2 ]", "there is no token 2"),
        ],
    );
}

#[test]
fn mistakes_that_only_the_values_show() {
    for (case, expected) in [
        ("get_input: [ zones, 2 ]", "has no entry 2"),
        ("concat: [ a, get_input: unset ]", "has no value"),
        ("get_property: [ db, host, port ]", "requirement `host` of node `db` has no target"),
        ("get_attribute: [ server, ALL, networks, lan ]", "takes a whole attribute"),
        ("get_input: [ zones, get_attribute: [ SELF, state ] ]", "must be known before a deploy"),
        ("get_operation_output: [ db, Standard, start, url ]", "never runs"),
    ] {
        Project::new(&FRAME.replace("CASE", case)).assert_unbuildable(expected);
    }
}

#[test]
fn a_result_must_meet_the_constraints_of_its_place() {
    let project = Project::new(
        "topology_template:
  inputs: { port: { type: string } }
  node_templates:
    server: { type: Compute, capabilities: { endpoint: { properties: { port: { get_input: port } } } } }",
    );
    let mut inputs = Inputs::default();
    inputs.set_text("port", "22");
    let topology = project.topology_with(&inputs);
    assert_eq!(
        node(&topology, "server").capabilities["endpoint"].properties["port"].value,
        json("22")
    );
    inputs.set_text("port", "70000");
    assert_findings(&project.build_with(&inputs).1, &["between 1 and 65535"]);
}

#[test]
fn a_cycle_of_values_lists_its_members() {
    for (function, noun) in [("get_property", "property"), ("get_attribute", "attribute")] {
        let project = Project::new(&format!(
            "topology_template:
  node_templates:
    reader: {{ type: Database, properties: {{ name: {{ {function}: [ a, name ] }} }} }}
    a: {{ type: Database, properties: {{ name: {{ concat: [ x, {function}: [ b, name ] ] }} }} }}
    b: {{ type: Database, properties: {{ name: {{ {function}: [ a, name ] }} }} }}"
        ));
        let cycle = format!("cycle: {noun} `name` of node `a`, {noun} `name` of node `b`;");
        if noun == "attribute" {
            project.assert_unbuildable(&cycle);
        } else {
            project.assert_invalid(&cycle);
            crate::project::assert_findings(&project.build_with(&Default::default()).1, &[&cycle]);
        }
    }
}

#[test]
fn a_result_keeps_its_type_only_as_the_whole_of_an_operations_input() {
    let topology = Project::new(
        "data_types: { Pair: { properties: { text: { type: string } } } }
topology_template:
  inputs: { count: { type: integer, default: 1 } }
  node_templates:
    app:
      type: Root
      interfaces:
        Standard:
          create:
            implementation: a.sh
            inputs:
              whole: { type: string, value: { get_input: count } }
              part: { type: Pair, value: { text: { get_input: count } } }",
    )
    .topology();
    let inputs = &node(&topology, "app").operations[0].inputs;
    assert_eq!(inputs["whole"].value, json("1"));
    assert_eq!(inputs["part"].value, json(r#"{"text":"1"}"#));
}
