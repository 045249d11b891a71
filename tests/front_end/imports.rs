//! Imports, namespaces and repositories.

use clouni::tosca::Strictness;

use crate::project::{Project, assert_each_invalid, json, node};

fn type_file(name: &str, default: &str) -> String {
    format!(
        "node_types:
  {name}:
    derived_from: Root
    properties: {{ from: {{ type: string, default: {default} }} }}
    interfaces: {{ Standard: {{ create: create.yaml }} }}"
    )
}

#[test]
fn each_form_of_import_finds_its_types() {
    let project = Project::new(
        "repositories: { shelf: { url: 'file://shelf' } }
imports:
  - lib dir/a.yaml
  - named: b.yaml
  - { file: c.yaml, namespace_prefix: c }
  - { file: d.yaml, repository: shelf }
  - /e.yaml
  - providers/common/TOSCA_provider_definition_1_0.yaml
topology_template:
  node_templates:
    a: { type: A }
    b: { type: B }
    c: { type: 'c:A' }
    dotted: { type: c.A }
    d: { type: D }
    e: { type: E }",
    )
    .with("lib dir/a.yaml", &type_file("A", "a"))
    .with("b.yaml", &type_file("B", "b"))
    .with("c.yaml", &type_file("A", "c"))
    .with("shelf/d.yaml", &type_file("D", "d"))
    .with("e.yaml", &type_file("E", "e"));
    let topology = project.topology();
    let origins = topology.nodes.values().map(|node| node.properties["from"].value.clone());
    assert_eq!(origins.collect::<Vec<_>>(), ["a", "b", "c", "c", "d", "e"].map(Into::into));

    let root = project.folder.path().canonicalize().unwrap();
    assert_eq!(project.load(Strictness::Standard).0.unwrap().root(), root);
    assert_eq!(node(&topology, "a").operations[0].primaries[0].folder, root.join("lib dir"));
}

#[test]
fn files_may_import_each_other_and_use_what_their_importer_has() {
    let topology = Project::new(
        "imports: [ a.yaml, b.yaml ]\ntopology_template: { node_templates: { n: { type: B } } }",
    )
    .with("a.yaml", &format!("imports: [ service.yaml, a.yaml ]\n{}", type_file("A", "a")))
    .with("b.yaml", "node_types: { B: { derived_from: A } }")
    .topology();
    assert_eq!(node(&topology, "n").lineage.0, ["B", "A", "tosca.nodes.Root"]);
}

#[test]
fn a_copy_of_a_normative_type_counts_as_that_type() {
    let topology = Project::new(
        "node_types:
  tosca.nodes.Compute:
    derived_from: Root
    properties: { rack: { type: integer } }
    capabilities: { host: Container }
topology_template:
  node_templates:
    server: { type: tosca.nodes.Compute, properties: { rack: 4 } }
    app: { type: SoftwareComponent, requirements: [ host: server ] }",
    )
    .topology();
    assert_eq!(node(&topology, "server").properties["rack"].value, json("4"));
}

#[test]
fn a_failed_import_is_the_only_error() {
    assert_each_invalid(
        "imports: [ CASE ]\ntopology_template: { node_templates: { n: { type: FromThere } } }",
        &[
            ("missing.yaml", "does not exist"),
            ("'https://example.invalid/types.yaml'", "from the network"),
            ("{ namespace_prefix: p }", "has no `file`"),
            ("{ file: a.yaml, repository: none }", "unknown repository"),
        ],
    );
}

#[test]
fn a_prefix_is_suggested() {
    Project::new("imports: [ { file: a.yaml, namespace_prefix: p } ]\nnode_types: { B: { derived_from: A } }")
        .with("a.yaml", &type_file("A", "a"))
        .assert_invalid("did you mean `p:A`?");
}

#[test]
fn one_name_may_be_defined_twice_only_in_the_same_way() {
    let project = |second| {
        Project::new("imports: [ a.yaml, b.yaml ]")
            .with("a.yaml", &type_file("A", "a"))
            .with("b.yaml", &type_file("A", second))
    };
    project("a").topology();
    project("b").assert_invalid("node type `A` is defined twice");
}

#[test]
fn an_imported_topology_counts_only_if_the_template_has_none() {
    let imported = "topology_template: { node_templates: { theirs: { type: Root } } }";
    let topology = Project::new("imports: [ a.yaml ]").with("a.yaml", imported).topology();
    assert_eq!(topology.nodes.len(), 1);
    Project::new("imports: [ a.yaml ]\ntopology_template: { node_templates: {} }")
        .with("a.yaml", imported)
        .assert_invalid("warning: is not used");
}
