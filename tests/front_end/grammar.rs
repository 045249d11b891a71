//! Versions, type definitions, templates, and how mistakes in them are reported.

use clouni::topology::Inputs;
use clouni::tosca::Strictness;

use crate::project::{Project, assert_each_invalid, assert_findings, json, links, node, rendered};

#[test]
fn every_version_knows_the_normative_types_by_all_their_names() {
    let versions = (0..4).map(|minor| format!("tosca_simple_yaml_1_{minor}"));
    for version in versions.chain(["http://docs.oasis-open.org/tosca/ns/simple/yaml/1.0".into()]) {
        let topology = Project::new(&format!(
            "tosca_definitions_version: {version}
topology_template:
  node_templates:
    a: {{ type: tosca.nodes.BlockStorage, properties: &named {{ name: disk }} }}
    b: {{ type: BlockStorage, properties: *named }}
    c: {{ type: 'tosca:Storage.BlockStorage', properties: *named }}"
        ))
        .topology();
        for node in topology.nodes.values() {
            assert_eq!(node.lineage.0[0], "tosca.nodes.Storage.BlockStorage");
            assert!(node.lineage.is("tosca.nodes.Root"));
        }
    }
}

#[test]
fn version_mistakes() {
    assert_each_invalid(
        "CASE",
        &[
            (
                "tosca_definitions_version: tosca_2_0\nservice_template: {}",
                "TOSCA 2.0 is not supported",
            ),
            ("tosca_definitions_version: tosca_simple_yaml_1_4", "unknown TOSCA version"),
            (
                "description: x\ntosca_definitions_version: tosca_simple_yaml_1_0",
                "warning: first key",
            ),
        ],
    );
    let raw = |text| Project::new("").with_bytes("service.yaml", text);
    raw("description: x").assert_invalid("has no `tosca_definitions_version`");
    raw("- a list").assert_invalid("is not a TOSCA file");
}

#[test]
fn an_error_shows_the_file_the_line_the_node_and_a_suggestion() {
    let project = Project::new(
        "topology_template:
  node_templates:
    server: { type: Compute }
    web:
      type: WebServer
      requirements:
        - host: sever",
    );
    let shown = rendered(&project.findings());
    for part in [
        "error: node `web` requires unknown node `sever`",
        "service.yaml:8:17",
        "- host: sever",
        "did you mean `server`?",
    ] {
        assert!(shown.contains(part), "{part} is not in:\n{shown}");
    }
}

#[test]
fn no_name_becomes_a_terminal_escape() {
    let project = Project::new(
        r#"topology_template:
  inputs: { "\e[31mred": { default: 1 } }
  node_templates: { "\e[2J": { type: Root, requirements: [ dependency: "\e[2J" ] } }
  outputs: { o: { get_input: "\e[31mrde" } }"#,
    );
    let shown = rendered(&project.findings());
    assert!(shown.contains("did you mean") && !shown.contains('\u{1b}'), "{shown:?}");
}

#[test]
fn all_mistakes_come_in_one_pass_and_none_causes_another() {
    let project = Project::new(
        "node_types:
  App:
    derived_from: SoftwareComponent
    properties: { port: { type: integer }, size: { type: integer, default: big } }
  Orphan: { derived_from: Nowhere, properties: { inherited: { default: 1 } } }
topology_template:
  node_templates:
    lost: { type: Computer, properties: { anything: 1 }, requirements: [ any: a ] }
    a: { type: App, properties: { prot: 80 }, requirements: [ host: lost ] }
    b: { type: App, propertes: { port: { get_attribute: [ lost, anything ] } } }
    c: { type: Orphan, properties: { unknowable: 1 }, interfaces: { Standard: { create: x } } }
  outputs:
    port: { value: { get_property: [ a, port ] } }",
    );
    assert_findings(
        &project.findings(),
        &[
            "property `size` of node type `App` must be an integer",
            "unknown node type `Nowhere`",
            "did you mean `Compute`?",
            "did you mean `port`?",
            "did you mean `properties`?",
        ],
    );
}

#[test]
fn type_definition_mistakes() {
    assert_each_invalid(
        "CASE",
        &[
            ("node_types: { A: { derived_from: B }, B: { derived_from: A } }", "cycle: `A`, `B`"),
            ("node_types: { A: { derived_from: HostedOn } }", "among the relationship types"),
            ("node_types: { A: { version: one } }", "must be a version"),
            ("node_types: { A: { properties: { p: string } } }", "has no `type`"),
            ("node_types: { A: { properties: { p: { default: 1 } } } }", "has no `type`"),
            (
                "node_types: { A: { properties: { p: { type: string, required: 2 } } } }",
                "`true` or",
            ),
            (
                "node_types: { A: { properties: { p: { type: string, status: old } } } }",
                "unknown status",
            ),
            (
                "node_types: { A: { attributes: { p: { type: string, required: no } } } }",
                "cannot have",
            ),
            ("node_types: { A: { capabilities: { c: Nothing } } }", "unknown capability type"),
            (
                "node_types: { A: { requirements: [ r: { node: Compute } ] } }",
                "has no `capability`",
            ),
            (
                "node_types: { A: { requirements: [ r: { capability: Node, occurrences: [2, 1] } ] } }",
                "range",
            ),
            ("node_types: { A: { requirements: [ { r: Node, s: Node } ] } }", "exactly one key"),
            ("data_types: { string: { derived_from: integer } }", "is a primitive type"),
            ("node_types: { A: { requirements: [ r: Node, r: Endpoint ] } }", "is defined twice"),
            ("node_types: { A: { artifacts: { a: { type: File } } } }", "has no `file`"),
            (
                "node_types: { A: { artifacts: { a: { type: File, file: f, checksum: c } } } }",
                "`checksum_algorithm`",
            ),
            (
                "node_types: { A: { derived_from: Root, interfaces: { Standard: { craete: a.sh } } } }",
                "warning: did you mean `create`?",
            ),
            ("node_types: [ A ]", "must be a map"),
            (
                "data_types: { A: { derived_from: string, properties: { p: { type: string } } } }",
                "cannot have properties",
            ),
            (
                "data_types: { A: { derived_from: string, entry_schema: string } }",
                "not a list or a map",
            ),
            ("data_types: { A: { derived_from: map, key_schema: list } }", "scalar type"),
            ("capability_types: { A: { valid_source_types: [ Nothing ] } }", "unknown node type"),
            ("relationship_types: { A: { valid_target_types: Node } }", "must be a list"),
            ("group_types: { A: { members: [ Nothing ] } }", "unknown node or group type"),
            ("policy_types: { A: { targets: [ Nothing ] } }", "unknown node or group type"),
            ("artifact_types: { A: { file_ext: jar } }", "must be a list"),
            ("repositories: { r: { description: none } }", "has no `url`"),
            ("description: [ a ]", "must be a string"),
            ("dsl_definitions: [ a ]", "must be a map"),
        ],
    );
}

const REFINED: &str = "
node_types:
  Base:
    derived_from: Root
    properties:
      port: { type: PortDef, default: 80, constraints: [ less_than: 9000 ] }
      mode: { type: string }
    capabilities:
      api: { type: Endpoint, properties: { protocol: http } }
  Derived:
    derived_from: Base
    CASE
topology_template:
  node_templates:
    app: { type: Derived, properties: { mode: fast } }";

#[test]
fn a_refinement_keeps_what_it_does_not_restate() {
    let case =
        "properties: { port: { default: 8080 } }\n    capabilities: { api: Endpoint.Database }";
    let topology = Project::new(&REFINED.replace("CASE", case)).topology();
    let app = node(&topology, "app");
    assert_eq!(app.properties["port"].value, json("8080"));
    let api = &app.capabilities["api"];
    assert!(api.lineage.is("tosca.capabilities.Endpoint.Database"));
    assert_eq!(api.properties["protocol"].value, json(r#""http""#));
    assert!(!api.properties["protocol"].is_builtin_default);
    assert!(api.properties["secure"].is_builtin_default);
    assert!(!app.capabilities.contains_key("feature"));
}

#[test]
fn a_refinement_may_only_narrow() {
    assert_each_invalid(
        REFINED,
        &[
            ("properties: { port: { default: 9001 } }", "must be less than 9000"),
            ("properties: { port: { type: integer, default: 0 } }", "between 1 and 65535"),
            (
                "properties: { port: { constraints: [ greater_than: 100 ] } }",
                "of node `app` must be greater",
            ),
            (
                "properties: { port: { type: list, required: true, default: [] } }",
                "must keep its inherited type",
            ),
            ("properties: { mode: slow }", "has a fixed value"),
            ("properties: { mode: { required: false } }", "warning: required by a parent type"),
            ("capabilities: { api: Attachment }", "must keep its inherited type"),
        ],
    );
}

#[test]
fn a_standard_type_may_use_the_names_that_clouni_added() {
    let topology = Project::new(
        "node_types:
  Vm: { derived_from: Compute, properties: { networks: { type: list }, meta: { type: map } } }
topology_template:
  node_templates:
    vm: { type: Vm, properties: { networks: [ a ], meta: { k: v } } }",
    )
    .topology();
    assert_eq!(node(&topology, "vm").properties["networks"].value, json(r#"["a"]"#));
}

#[test]
fn an_address_may_be_a_property_or_an_attribute() {
    let topology = Project::new(
        "topology_template:
  node_templates:
    a: { type: Compute, properties: { public_address: auto } }
    b: { type: Compute, attributes: { public_address: { value: auto, description: long } } }",
    )
    .topology();
    for (name, node) in &topology.nodes {
        let given =
            |key: &str| node.attributes[key].given.as_ref().map(|field| field.value.clone());
        assert_eq!(given("public_address"), Some("auto".into()));
        assert_eq!(given("tosca_name"), Some(name.as_str().into()));
        assert_eq!(
            [given("private_address"), given("tosca_id"), given("state")],
            [None, None, None]
        );
    }
}

#[test]
fn metadata_is_text_and_the_template_wins() {
    let topology = Project::new(
        "tosca_definitions_version: tosca_simple_yaml_1_0
node_types:
  App: { metadata: { become: true, rerun: changed } }
topology_template:
  node_templates:
    app: { type: App, metadata: { rerun: always } }",
    )
    .topology();
    let metadata = &node(&topology, "app").metadata;
    assert_eq!(
        [&metadata["become"].value, &metadata["rerun"].value],
        [&"true".into(), &"always".into()]
    );
}

const TOPOLOGY: &str = "
group_types:
  Servers: { members: [ Compute ] }
policy_types:
  Spread: { targets: [ Compute ], properties: { zones: { type: integer, default: 2 } } }
topology_template:
  node_templates:
    one: { type: Compute }
    two: { type: Compute }
    db: { type: DBMS, properties: { port: 1, root_password: x }, requirements: [ host: one, dependency: two ] }
CASE";

#[test]
fn a_copy_takes_all_that_it_does_not_say_itself() {
    let case = "    twin: { copy: db, properties: { port: 2 }, requirements: [ host: two ] }";
    let topology = Project::new(&TOPOLOGY.replace("CASE", case)).topology();
    let twin = node(&topology, "twin");
    assert_eq!(twin.properties["port"].value, json("2"));
    assert!(twin.properties.contains_key("root_password"));
    assert_eq!(links(twin), ["dependency>two", "host>two"]);
}

#[test]
fn groups_policies_and_unused_relationships_block_nothing() {
    let case = "  groups: { all: { type: Servers, members: [ one, two ] } }
  policies: [ spread: { type: Spread, targets: [ all, one ] } ]
  relationship_templates:
    spare: { type: ConnectsTo, interfaces: { Configure: { add_target: { inputs: { a: { get_attribute: [ TARGET, x ] } } } } } }";
    assert_eq!(Project::new(&TOPOLOGY.replace("CASE", case)).topology().nodes.len(), 3);
}

#[test]
fn template_mistakes() {
    assert_each_invalid(
        TOPOLOGY,
        &[
            ("    x: {}", "node `x` has no `type`"),
            ("    x: Compute", "must be a map"),
            ("    'x[1]': { type: Compute }", "a node's name"),
            ("    SELF: { type: Compute }", "keyword"),
            ("    x: { type: Database }", "lacks the required property `name`"),
            ("    x: { type: Compute, properties: { state: up } }", "set it under `attributes`"),
            ("    x: { type: Compute, attributes: { colour: red } }", "has no attribute `colour`"),
            ("    x: { type: Compute, capabilities: { hots: {} } }", "did you mean `host`?"),
            (
                "    x: { type: Compute, directives: [ subsitute ] }",
                "warning: did you mean `substitute`?",
            ),
            ("    x: { copy: nothing }", "copies unknown template"),
            ("    x: { copy: y }\n    y: { copy: db }", "itself a copy"),
            ("  outputs: { o: { description: none } }", "has no `value`"),
            ("  groups: { g: { type: Servers, members: [ on ] } }", "did you mean `one`?"),
            ("  groups: { g: { type: Servers, members: [ db ] } }", "does not take `db`"),
            (
                "  groups: { g: { type: Root, interfaces: { Standard: { create: a.sh } } } }",
                "warning: an operation of group `g` never runs",
            ),
            ("  policies: [ p: { type: Spread, targets: [ db ] } ]", "does not take `db`"),
            (
                "  groups: { one: { type: Servers, members: [ two ] } }\n  policies: [ p: { type: Spread, targets: [ one ] } ]",
                "both a node and a group",
            ),
            (
                "  policies: [ p: { type: Spread, triggers: { t: { event: e, action: [], schedule: { start_time: soon } } } } ]",
                "`start_time` must be a timestamp",
            ),
            (
                "  inputs: { ports: { type: list, entry_schema: integer, default: [ 1, null ] } }",
                "must be an integer, not null",
            ),
            (
                "    x: { type: tosca.nodes.network.Port, requirements: [ binding: { node: one, occurrences: [ 1, 2 ] } ] }",
                "occurs too often",
            ),
            ("  policies: [ p: { type: Spread, targets: [ x ] } ]", "unknown node or group `x`"),
            (
                "  policies: [ p: { type: Spread, properties: { zones: all } } ]",
                "must be an integer",
            ),
            ("  policies: [ p: { type: Spread }, p: { type: Spread } ]", "defined twice"),
        ],
    );
}

#[test]
fn departures_fail_validation_but_deploy() {
    let nodes = "topology_template:\n  node_templates:\n    n: ";
    for (template, expected) in [
        (format!("{nodes}{{ type: DBMS, properties: {{ port: '80' }} }}"), "remove the quotes"),
        (
            format!("{nodes}{{ type: Database, properties: {{ name: 80 }} }}"),
            "put quotes around it",
        ),
        (
            format!("{nodes}{{ type: DBMS, properties: {{ component_version: latest }} }}"),
            "a version",
        ),
        (format!("{nodes}{{ type: BlockStorage }}"), "required property `name`"),
        (
            format!(
                "{nodes}{{ type: Root, requirements: {{ dependency: m }} }}\n    m: {{ type: Root }}"
            ),
            "must be a list",
        ),
        (
            format!(
                "{nodes}{{ type: Root }}\n  relationship_templates: {{ r: {{ type: DependsOn, properties: {{ p: 1 }} }} }}"
            ),
            "no property `p`",
        ),
        (
            format!(
                "{nodes}{{ type: DBMS }}\n  outputs: {{ o: {{ get_property: [ tosca.nodes.DBMS, port ] }} }}"
            ),
            "not a node or relationship template",
        ),
        (
            "interface_types: { I: { operations: { run: run.yaml } } }".into(),
            "cannot have an implementation",
        ),
        ("artifact_types: { A: { properties: { p: { type: string } } } }\nnode_types: { N: { artifacts: { a: { type: A, file: f } } } }".into(), "lacks the required property `p`"),
        ("template_name: draft".into(), "does not belong at the top level"),
    ] {
        let project = Project::new(&template);
        project.assert_invalid(expected);
        assert_findings(&project.load(Strictness::Lenient).1, &[]);
        project.topology_with(&Inputs::default());
    }
}
