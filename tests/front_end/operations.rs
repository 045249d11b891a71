//! Interfaces and operations, of nodes and of relationships.

use std::time::Duration;

use clouni::artifact::{Finder, Form, SearchPaths};
use clouni::topology::{File, Operation, OperationHost};

use crate::project::{Project, assert_each_invalid, attribute, node, reference};

const FRAME: &str = "
interface_types:
  Lifecycle: { derived_from: Standard, operations: { reload: } }
  Backup: { operations: { dump: }, notifications: { done: } }
node_types:
  App:
    derived_from: SoftwareComponent
    attributes: { pid: { type: integer } }
    artifacts: { installer: { type: Bash, file: bin/install.sh } }
    interfaces:
      Standard:
        inputs: { a: type-interface, b: type-interface, c: type-interface, d: type-interface }
        operations:
          create:
            inputs: { b: type-operation, c: { type: string, value: type-operation }, d: type-operation, n: { type: integer } }
      life: { type: Lifecycle }
      backup: { type: Backup }
topology_template:
  node_templates:
    server: { type: Compute }
    app:
      type: App
      requirements: [ host: server ]
      interfaces: { CASE }";

fn operations(case: &str) -> Vec<Operation> {
    let mut topology = Project::new(&FRAME.replace("CASE", case)).topology();
    topology.nodes.pop().unwrap().1.operations
}

fn names(files: &[File]) -> Vec<&str> {
    files.iter().map(|file| file.name.as_str()).collect()
}

#[test]
fn the_nearest_input_wins() {
    let create = operations(
        "Standard: { inputs: { c: template-interface, d: template-interface },
          create: { implementation: a.sh, inputs: { d: template-operation, new: undeclared } } }",
    )
    .remove(0);
    let inputs: Vec<_> =
        create.inputs.iter().map(|(name, it)| (name.as_str(), it.value.clone())).collect();
    assert_eq!(
        inputs,
        [
            ("a", "type-interface".into()),
            ("b", "type-operation".into()),
            ("c", "template-interface".into()),
            ("d", "template-operation".into()),
            ("new", "undeclared".into()),
        ]
    );
}

#[test]
fn each_form_of_implementation() {
    for (form, primaries, dependencies) in [
        ("a.sh", &["a.sh"][..], &[][..]),
        ("'file:///opt/a.sh'", &["/opt/a.sh"], &[]),
        ("installer", &["bin/install.sh"], &[]),
        ("[ a.sh, b, c ]", &["a.sh"], &["b", "c"]),
        ("{ implementation: [ a.sh, b.sh ] }", &["a.sh", "b.sh"], &[]),
        (
            "{ implementation: { primary: { type: Bash, file: a.sh }, dependencies: [ installer ] } }",
            &["a.sh"],
            &["bin/install.sh"],
        ),
    ] {
        let [start] = &operations(&format!("Standard: {{ start: {form} }}"))[..] else {
            panic!("{form}")
        };
        assert_eq!(
            (names(&start.primaries), names(&start.dependencies)),
            (primaries.into(), dependencies.into())
        );
    }
}

#[test]
fn an_operation_has_a_timeout_a_host_checksums_and_outputs() {
    let start = operations(
        "Standard: { start: {
          implementation: { primary: a.sh, timeout: 12, operation_host: ORCHESTRATOR, dependencies: [
            { type: File, file: f, deploy_path: /etc/f, checksum: 0123, checksum_algorithm: md5 } ] },
          outputs: { process: [ SELF, pid ], address: [ HOST, public_address ] } } }",
    )
    .remove(0);
    assert_eq!(
        (start.timeout, start.host),
        (Some(Duration::from_secs(12)), Some(OperationHost::Orchestrator))
    );
    let file = &start.dependencies[0];
    assert_eq!(
        (file.deploy_path.as_deref(), &*file.checksum.as_ref().unwrap().digest),
        (Some("/etc/f"), "0123")
    );
    assert_eq!(start.outputs["process"], reference("app", "pid"));
    assert_eq!(start.outputs["address"], reference("server", "public_address"));
}

#[test]
fn an_interface_derived_from_standard_is_standard() {
    let found = operations(
        "tosca.interfaces.node.lifecycle.Standard: { stop: a.sh }, life: { start: b.sh }, backup: { dump: c.sh }",
    );
    let found: Vec<String> =
        found.iter().map(|it| format!("{}.{}", it.interface, it.name)).collect();
    assert_eq!(found, ["Standard.stop", "Standard.start", "backup.dump"]);
}

#[test]
fn a_relationship_gathers_its_operations_from_type_definition_and_template() {
    let topology = Project::new(
        "relationship_types:
  Uses:
    derived_from: DependsOn
    attributes: { session: { type: string } }
    interfaces: { Configure: { add_source: type.sh, add_target: type.sh, remove_target: type.sh } }
node_types:
  App:
    derived_from: Root
    requirements:
      - peer:
          capability: Node
          relationship: { type: Uses, interfaces: { Configure: { add_target: definition.sh, remove_target: definition.sh } } }
topology_template:
  relationship_templates:
    uses:
      type: Uses
      interfaces:
        Configure:
          remove_target:
            implementation: { primary: template.sh, operation_host: TARGET }
            inputs: { from: { get_attribute: [ SOURCE, tosca_id ] }, to: { get_attribute: [ TARGET, tosca_id ] } }
  node_templates:
    other: { type: Root }
    app: { type: App, requirements: [ peer: { node: other, relationship: uses } ] }",
    )
    .topology();
    let app = node(&topology, "app");
    let operations = &app.relationships[0].operations;
    let files: Vec<_> = operations.iter().map(|it| (&*it.name, &*it.primaries[0].name)).collect();
    assert_eq!(
        files,
        [
            ("add_target", "definition.sh"),
            ("add_source", "type.sh"),
            ("remove_target", "template.sh")
        ]
    );
    let remove = &operations[2];
    assert_eq!(remove.host, Some(OperationHost::Node("other".parse().unwrap())));
    assert_eq!(remove.inputs["from"].value, attribute("app", "tosca_id"));
    assert_eq!(remove.inputs["to"].value, attribute("other", "tosca_id"));
    assert!(app.attributes.contains_key(&remove.implicit_outputs["session"].name));
}

#[test]
fn mistakes_in_operations() {
    assert_each_invalid(
        FRAME,
        &[
            ("Standart: { create: a.sh }", "did you mean `Standard`?"),
            ("Standard: { operations: { craete: a.sh } }", "did you mean `create`?"),
            (
                "Standard: { create: a.sh, operations: { create: b.sh } }",
                "operation `create` twice",
            ),
            (
                "Standard: { create: { implementation: { dependencies: [ a.sh ] } } }",
                "warning: no `primary` never runs",
            ),
            ("backup: { notifications: { failed: a.sh } }", "no notification `failed`"),
            ("Standard: { create: { implementaton: a.sh } }", "did you mean `implementation`?"),
            ("Standard: { create: { inputs: { n: many } } }", "must be an integer"),
            ("Standard: { create: { outputs: { pid: SELF } } }", "must name an attribute"),
            ("Standard: { create: { outputs: { pid: [ SELF, pdi ] } } }", "did you mean `pid`?"),
            (
                "Standard: { create: { implementation: { primary: a, timeout: soon } } }",
                "whole number",
            ),
            (
                "Standard: { create: { implementation: { primary: a, operation_host: TARGET } } }",
                "cannot run on `TARGET`",
            ),
        ],
    );
}

#[test]
fn what_cannot_be_honoured_is_named() {
    for (case, expected) in [
        ("Standard: { create: 'https://example.invalid/a.sh' }", "cannot fetch"),
        ("Standard: { start: a.sh }, life: { start: b.sh }", "implements `Standard.start` twice"),
        ("backup: { notifications: { done: a.sh } }", "cannot listen for notification `done`"),
    ] {
        Project::new(&FRAME.replace("CASE", case)).assert_unbuildable(expected);
    }
}

#[test]
fn a_role_is_found_beside_a_folder_of_its_name() {
    let project = Project::new("")
        .with_bytes("nginx/site.conf", "")
        .with_bytes("roles/nginx/tasks/main.yml", "")
        .with_bytes("other/site.conf", "");
    let root = project.folder.path().canonicalize().unwrap();
    let mut finder = Finder::new(&root, root.clone(), &SearchPaths::default);
    let role = finder.artifact("nginx", &root).unwrap();
    assert_eq!((role.form, role.path), (Form::Role(None), root.join("roles/nginx")));
    assert!(finder.artifact("other", &root).unwrap_err().to_string().contains("not a role"));
}
