//! The types that are generated from Ansible's modules: checking, searching and printing them.

use serde_json::json;

use crate::support::Project;

pub const CRATE: &str = "collections/ansible_collections/acme/depot/plugins/modules/crate.py";

/// With the module `acme.depot.crate` beside its template.
pub fn project() -> Project {
    let project = Project::new();
    project.write(CRATE, include_str!("fixtures/crate_module.py"));
    project
}

#[test]
fn options_are_checked_before_any_change() {
    let project = Project::new();
    project.nodes(
        "
        fine: {type: module.ansible.builtin.file, properties: {dest: $PROJECT/made, state: touch}}
        misspelt: {type: module.ansible.builtin.file, properties: {path: a, recurce: true}}
        mistyped: {type: module.ansible.builtin.file, properties: {path: a, force: [1]}}
        unchosen: {type: module.ansible.builtin.file, properties: {path: a, state: directry}}
        twice: {type: module.ansible.builtin.file, properties: {path: a, dest: b}}
        bare: {type: module.ansible.builtin.file}
        unknown: {type: module.ansible.builtin.fille}
        foreign: {type: module.acme.nothing.here}",
    );
    project.exits(2, "deploy -t template.yaml -c test").says(&[
        "did you mean `recurse`?",
        "property `force` of node `mistyped` must be `true` or `false`",
        "did you mean `directory`?",
        "`dest` and `path` are one option",
        "node `bare` lacks the required property `path`",
        "did you mean `module.ansible.builtin.file`?",
        "if the collection `acme.nothing` is missing",
        "template.yaml:7:",
    ]);
    assert!(!project.path("made").exists());
}

#[test]
fn validate_checks_what_is_described_until_the_collection_changes() {
    let project = project();
    let manifest = "collections/ansible_collections/acme/depot/MANIFEST.json";
    project.write(manifest, r#"{"collection_info": {"version": "1.0.0"}}"#);
    project.nodes("box: {type: module.acme.depot.crate, properties: {shelf: a, sise: 1}}");
    let unchecked = "the properties and attributes of `module.acme.depot.crate` were not checked";
    project.run("validate template.yaml").says(&[unchecked, "template.yaml: valid"]);

    let printed = project.run("types module.acme.depot.crate").says(&[
        "Can delete: yes. Has check mode: yes.",
        "Guessed identity: shelf",
        "1.0.0",
    ]);
    project.exits(2, "validate template.yaml").says(&["did you mean `size`?"]);
    project.write("printed.yaml", &printed.stdout);
    project.run("validate printed.yaml");

    project.edit(manifest, "1.0.0", "1.1.0");
    project.run("validate template.yaml").says(&[unchecked]);
}

#[test]
fn types_searches_prints_and_counts() {
    let project = project();
    // It claims a check mode that its code never looks at.
    let careless = project.read(CRATE).replace(" and not module.check_mode", "");
    project.write(&CRATE.replace("crate.py", "barrel.py"), &careless);
    project
        .run("types openstack server")
        .says(&["module.openstack.cloud.server_group", "openstack.nodes.Server "]);
    project.run("types Compute").says(&["tosca.nodes.Compute:", "private_address:"]);
    let server = project.run("types openstack.nodes.Server --json").json();
    assert_eq!(
        server["node_types"]["openstack.nodes.Server"]["derived_from"],
        "provider.nodes.Server"
    );
    assert_eq!(
        project.run("types acme.depot --count --json").json(),
        json!({"collections": 1, "modules": 2, "types": 2, "deletable": 2, "checkable": 1, "both": 1})
    );
    project.exits(2, "types module.acme.depot.crat").says(&["`module.acme.depot.crate`?"]);
}

#[test]
fn generator_mode_and_the_provider_tool_refuse_modules() {
    let project = Project::new();
    project.topology(
        "node_templates: {x: {type: module.ansible.builtin.file, properties: {path: /a}}}",
    );
    for command in ["deploy -c test --debug", "provider_tool -p openstack"] {
        let ran = project.exits(2, &format!("{command} -t template.yaml"));
        assert_eq!(ran.says(&["node `x` cannot be written as a playbook"]).stdout, "");
    }
}
