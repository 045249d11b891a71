//! `status --check` and `reconcile`, for software.

use serde_json::json;

use crate::support::{NOTHING, Project, Ran, eventually, signal};

/// `create` writes the file `data`, and `configure` the file `config`.
fn deployed() -> Project {
    let project = Project::new();
    project.write("create.yml", "- {name: Data, copy: {content: data, dest: '$PROJECT/data'}}");
    project.write("configure.yml", "- {name: Config, template: {src: config.j2, dest: '$PROJECT/config'}}\n- shell: echo ran >> '$PROJECT/journal'");
    project.write("config.j2", "first");
    project.nodes("app: {type: SoftwareComponent, requirements: [host: machine], interfaces: {Standard: {create: create.yml, configure: configure.yml}}}");
    project.deploy("");
    project
}

#[test]
fn check_reports_drift_and_reconcile_restores_the_last_deploy() {
    let project = deployed();
    let row = project.status("--check --exit-code", "app", 1);
    assert_eq!([&row["synced"], &row["unchecked"]], [&json!(true), &json!(1)]);

    project.write("config", "edited by hand");
    project.write("config.j2", "second");
    project.run("status -c test --exit-code");
    project
        .exits(3, "status -c test --check --exit-code")
        .says(&["app[1]: `configure` would change: Config", "`config.j2`"]);
    assert_eq!((project.read("config").as_str(), project.journal()), ("edited by hand\n", vec![]));

    project.run("reconcile -c test").says(&["edited since the last deploy"]);
    assert_eq!(project.read("config"), "first\n");
    project.run("status -c test --check --exit-code");
    project.run("deploy -c test");
    assert_eq!(project.read("config"), "second\n");
}

#[test]
fn drift_in_a_create_is_only_reported_unless_it_may_rerun() {
    let project = deployed();
    project.remove("data");
    project.run("reconcile -c test").says(&["`create` would change: Data", "left alone"]);
    assert!(!project.path("data").exists());
    project.edit(
        "template.yaml",
        "type: SoftwareComponent",
        "type: SoftwareComponent, metadata: {rerun: changed}",
    );
    project.deploy("");
    project.run("reconcile -c test");
    assert_eq!(project.read("data"), "data");
}

#[test]
fn drift_that_survives_its_repair_is_not_retried() {
    let project = deployed();
    project.write("config.j2", "{{ now().timestamp() }}");
    project.deploy("");
    project.run("reconcile -c test").says(&["not tried again"]);
    assert_eq!(project.journal(), ["ran"]);
    project.run("reconcile -c test").says(&["survived its last repair"]);
    assert_eq!(project.journal(), NOTHING);
}

#[test]
fn reconcile_with_an_interval_keeps_repairing_and_lets_go_between_rounds() {
    let project = deployed();
    let reconcile = project.spawn("reconcile -c test --interval 0.3 --lock-timeout 2m -q");
    for _ in 0..2 {
        project.remove("config");
        eventually("the repair", || project.path("config").exists());
        project.run("deploy -c test --lock-timeout 2m");
    }
    signal(&reconcile, "TERM");
    Ran::after(reconcile).with_status(143);
}
