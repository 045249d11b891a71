//! Requirements: their targets, their counts, and finding a target for an open one.

use clouni::tosca::Strictness;

use crate::project::{Project, assert_each_invalid, assert_findings, links, node};

const FRAME: &str = "
node_types:
  Vault:
    derived_from: Root
    capabilities:
      api: { type: Endpoint, valid_source_types: [ Client ], occurrences: [ 0, 1 ] }
  Client:
    derived_from: SoftwareComponent
    requirements: [ vault: { capability: Endpoint, relationship: ConnectsTo, occurrences: [ 0, 2 ] } ]
  Stranger: { requirements: [ vault: { capability: Endpoint, occurrences: [ 1, 1 ] } ] }
topology_template:
  inputs: { memory: { type: scalar-unit.size, default: 2 GiB } }
  node_templates:
    small:
      type: Compute
      properties: { meta: old }
      capabilities: { host: { properties: { num_cpus: 1, mem_size: 2 GB } } }
    large:
      type: Compute
      capabilities: { host: { properties: { num_cpus: 4, mem_size: 8 GB } } }
    vault: { type: Vault }
    it: { CASE }";

fn client(requirements: &str) -> Project {
    Project::new(&FRAME.replace("CASE", &format!("type: Client, requirements: [ {requirements} ]")))
}

#[test]
fn an_open_requirement_takes_the_one_node_that_fits() {
    for (requirement, expected) in [
        ("vault: Vault", &["vault>vault"][..]),
        ("vault: { capability: api }", &["vault>vault"]),
        ("host: { node_filter: { properties: [ meta: old ] } }", &["host>small"]),
        (
            "host: { node_filter: { capabilities: [ host: { properties: [ num_cpus: [ greater_than: 1, less_than: 8 ] ] } ] } }",
            &["host>large"],
        ),
        (
            "host: { node: Compute, node_filter: { capabilities: [ Container: { properties: [ mem_size: { greater_or_equal: { get_input: memory } } ] } ] } }",
            &["host>large"],
        ),
        ("vault: { node: Database, occurrences: [ 0, 1 ] }", &[]),
    ] {
        assert_eq!(links(node(&client(requirement).topology(), "it")), expected);
    }
}

#[test]
fn a_host_is_the_target_of_hosted_on_and_may_be_absent() {
    let host = |requirements| node(&client(requirements).topology(), "it").host.clone();
    assert_eq!(host("dependency: small, host: large"), "large".parse().ok());
    assert_eq!(host("dependency: small"), None);
}

#[test]
fn a_requirement_that_stays_open_is_valid_but_cannot_be_deployed() {
    client("host: Compute").assert_unbuildable(
        "several nodes fulfil requirement `host` of node `it`: `small`, `large`",
    );
    client("vault: Database").assert_unbuildable("no node of the template fulfils");
    client("host: { node: large, node_filter: { properties: [ meta: old ] } }")
        .assert_unbuildable("does not pass the filter");
    for (case, expected) in [
        ("type: Stranger", "0 of the 1 `vault` requirements"),
        ("type: Database, directives: [ select ]", "selected from an inventory"),
    ] {
        Project::new(&FRAME.replace("CASE", case)).assert_unbuildable(expected);
    }
}

#[test]
fn mistakes_in_requirements() {
    assert_each_invalid(
        &FRAME.replace("CASE", "type: Client, requirements: [ CASE ]"),
        &[
            ("hots: small", "did you mean `host`?"),
            ("host: vault", "needs a node of type `tosca.nodes.Compute`"),
            ("vault: { node: small, capability: ap }", "has no capability `ap`"),
            ("vault: { node: small, capability: os }", "needs a capability of type"),
            (
                "vault: { node: vault, relationship: Nothing }",
                "unknown relationship template or type",
            ),
            (
                "vault: { node: small, relationship: DependsOn }",
                "must be a `tosca.relationships.ConnectsTo`",
            ),
            ("vault: small, vault: large, vault: vault", "no more than 2 of requirement `vault`"),
            ("vault: vault, vault: vault", "capability `api` of node `vault` takes no more than 1"),
            (
                "host: { node_filter: { capabilities: [ host: { properties: [ mem_size: 2048 ] } ] } }",
                "must be a size",
            ),
            ("host: small, host: large", "more than one host"),
            ("dependency: it", "requirements form a cycle: `it`"),
            ("host: { node_filter: { propertes: [] } }", "did you mean `properties`?"),
            (
                "host: { node: Compute, node_filter: { properties: [ mete: a ] } }",
                "warning: did you mean `meta`?",
            ),
        ],
    );
    assert_each_invalid(
        FRAME,
        &[
            ("type: Stranger, requirements: [ vault: vault ]", "does not accept"),
            (
                "type: WebApplication, requirements: [ host: small ]",
                "warning: needs a node of type",
            ),
            ("type: Port, requirements: [ link: small ]", "a capability of type"),
        ],
    );
}

#[test]
fn a_doubtful_target_deploys_with_a_warning() {
    let (template, findings) = client("host: vault").load(Strictness::Lenient);
    assert!(template.is_some());
    assert_findings(&findings, &["warning: needs a node of type"]);
}

#[test]
fn a_cycle_lists_its_members_and_no_others() {
    Project::new(
        "topology_template:
  node_templates:
    outside: { type: Root, requirements: [ dependency: a ] }
    a: { type: Root, requirements: [ dependency: b ] }
    b: { type: Root, requirements: [ dependency: c ] }
    c: { type: Root, requirements: [ dependency: a ] }",
    )
    .assert_invalid("requirements form a cycle: `a`, `b`, `c`;");
}
