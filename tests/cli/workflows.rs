//! `run`: workflows, triggers and single operations.

use crate::support::{NOTHING, Project, sorted};

/// `db` and `app`, whose interface `Care` has `dump`, `upload` and `alert`, and then `rest`.
fn cared_for(rest: &str) -> Project {
    let project = Project::new();
    let care = "
  Cared:
    derived_from: Noted
    interfaces:
      Care:
        type: Care
        inputs: {label: {type: string, value: {get_property: [SELF, label]}}}
        operations:
          dump: {implementation: note.yml, inputs: {op: dump, value: ''}}
          upload: {implementation: note.yml, inputs: {op: upload, value: ''}}
          alert: alert.yml
interface_types:
  Care: {derived_from: tosca.interfaces.Root, operations: {dump: , upload: , alert: }}
";
    project.write("types.yaml", &(project.read("types.yaml") + care));
    project.write(
        "alert.yml",
        "- {include_tasks: note.yml, vars: {op: alert, value: '{{ notification | default(0) }}'}}",
    );
    project.topology(&format!(
        "
        node_templates:
          db: {{type: Cared, properties: {{setting: primary}}}}
          app: {{type: Cared, requirements: [dependency: db]}}
        groups:
          both: {{type: tosca.groups.Root, members: [db, app]}}{rest}"
    ));
    project
}

#[test]
fn one_operation_runs_by_name_and_the_next_deploy_knows() {
    let project = cared_for("");
    project.deploy("");
    project.run("run -c test db.Care.dump");
    project.assert_up_to_date();
    project.run("run -c test db.Standard.stop");
    assert_eq!(project.status("", "db", 1)["state"], "configured");
    assert_eq!(project.deploy(""), ["db dump", "db stop", "db start"]);
    project.exits(2, "run -c test db.Care.dunp").says(&["did you mean `db.Care.dump`?"]);
    project.deploy("--protect");
    project.exits(4, "run -c test db.Standard.delete");
}

#[test]
fn a_workflow_follows_success_and_failure() {
    let project = cared_for(
        "
        workflows:
          backup:
            inputs: {bucket: {type: string}}
            preconditions: [{target: app, condition: [state: [equal: started]]}]
            steps:
              pause: {target: app, activities: [call_operation: Standard.stop], on_success: [dump]}
              dump:
                target: both
                filter: [result: [equal: primary]]
                activities:
                  - set_state: configuring
                  - call_operation: Care.dump
                  - call_operation: {operation: Care.upload, inputs: {value: {get_input: bucket}}}
                  - set_state: started
                on_success: [resume]
                on_failure: [complain]
              resume: {target: app, activities: [inline: restart]}
              complain: {target: db, activities: [call_operation: Care.alert]}
          restart:
            steps: {start: {target: app, activities: [call_operation: Standard.start]}}",
    );
    project.deploy("");
    project.exits(2, "run -c test backup").says(&["`bucket`"]);
    project.run("run -c test backup -i bucket=b1");
    assert_eq!(project.journal(), ["app stop", "db dump", "db upload b1", "app start"]);
    project.assert_up_to_date();
    assert_eq!(project.status("", "app", 1)["ready"], true);

    project.write("fail db dump", "");
    project.exits(1, "run -c test backup -i bucket=b2");
    assert_eq!(project.journal(), ["app stop", "db alert 0"]);
    project.exits(1, "run -c test backup -i bucket=b3").says(&["precondition does not hold"]);
    assert_eq!(project.journal(), NOTHING);
    project.exits(2, "run -c test backup").says(&["`bucket`"]);
}

#[test]
fn a_workflow_delegates_deploying_and_deleting() {
    let project = cared_for(
        "
        workflows:
          up: {steps: {app: {target: app, activities: [delegate: deploy]}}}
          down: {steps: {app: {target: app, activities: [delegate: undeploy]}}}",
    );
    project.run("run -t template.yaml -c test up");
    assert_eq!(
        project.journal(),
        [
            "db create",
            "db configure primary",
            "db start",
            "app create",
            "app configure",
            "app start"
        ]
    );
    project.assert_up_to_date();
    project.exits(1, "run -c test down").says(&["--yes"]);
    project.run("run -c test down --yes");
    project.run("reconcile -c test");
    assert_eq!(project.journal(), ["app stop", "app delete"]);
    assert_eq!(project.changes(""), ["app[1] create"]);
}

#[test]
fn a_trigger_runs_on_its_policys_targets_by_name_or_by_event() {
    let project = cared_for(
        "
        policies:
          - watch:
              type: tosca.policies.Root
              targets: [both]
              triggers:
                page: {event: disk_full, action: [call_operation: Care.alert]}",
    );
    assert!(!project.deploy("").concat().contains("alert"));
    project.write("alert.txt", "{{ 93 }}%");
    project.run("run -c test disk_full -n alert.txt");
    assert_eq!(sorted(project.journal()), ["app alert {{ 93 }}%", "db alert {{ 93 }}%"]);
    project.run("run -c test page");
    assert_eq!(project.journal().len(), 2);
}
