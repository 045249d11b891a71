//! The operations of the Configure interface, at deploy, scale and delete.

use crate::support::Project;

fn related(operations: &[&str], target: &str) -> Project {
    let project = Project::new();
    project.write("boot.yml", "- set_fact: {public_address: localhost}");
    let operations = operations.iter().map(|name| {
        format!("{name}: {{implementation: note.yml, inputs: {{op: {name}, value: {{get_attribute: [TARGET, tosca_id]}}}}}}")
    });
    project.topology(&format!(
        "
        inputs: {{count: {{type: integer, default: 1}}}}
        node_templates:
          pool:
            type: Compute
            capabilities: {{scalable: {{properties: {{max_instances: 3, default_instances: {{get_input: count}}}}}}}}
            interfaces: {{Standard: {{create: boot.yml}}}}
          db: {{type: {target}, requirements: [host: pool]}}
          app: {{type: {target}, requirements: [dependency: {{node: db, relationship: uses}}]}}
        relationship_templates:
          uses:
            type: DependsOn
            interfaces: {{Configure: {{inputs: {{label: uses}}, operations: {{{}}}}}}}",
        Vec::from_iter(operations).join(", ")
    ));
    project
}

#[test]
fn hooks_interleave_with_the_operations_of_both_nodes() {
    let all = [
        "pre_configure_source",
        "pre_configure_target",
        "post_configure_source",
        "post_configure_target",
        "add_source",
        "add_target",
        "target_changed",
        "remove_source",
        "remove_target",
    ];
    let project = related(&all, "Noted");
    let without_values = |journal: Vec<String>| journal.join(", ").replace(" db_0", "");
    assert_eq!(
        without_values(project.deploy("")),
        "db create, uses pre_configure_target, db configure, uses post_configure_target, db start, \
         app create, uses pre_configure_source, uses add_source, app configure, uses post_configure_source, \
         app start, uses add_target"
    );
    project.assert_up_to_date();
    assert_eq!(
        without_values(project.delete()),
        "uses remove_source, uses remove_target, app stop, app delete, db stop, db delete"
    );
}

#[test]
fn a_source_hears_of_each_target_that_comes_or_goes() {
    let project = related(&["add_target", "remove_target", "target_changed"], "SoftwareComponent");
    assert_eq!(project.deploy(""), ["uses add_target db_0"]);
    assert_eq!(project.deploy("-i count=2"), ["uses add_target db_1", "uses target_changed db_0"]);
    assert_eq!(project.deploy("--yes"), ["uses remove_target db_1", "uses target_changed db_0"]);
    project.assert_up_to_date();
    project.edit("template.yaml", "dependency: {node: db, relationship: uses}", "");
    assert_eq!(project.deploy(""), ["uses remove_target db_0"]);
    project.assert_up_to_date();
}
