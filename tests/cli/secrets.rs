//! Secrets reach operations, and nothing else.

use std::path::Path;

use serde_json::json;

use crate::support::{NOTHING, Project, RUNTIME};

under_both_runners!(a_secret_is_in_no_output_and_no_file);

const MARKER: &str = "s3cr3t-marker";
/// The quote and the backslash make its JSON form differ from it.
const SECRET: &str = "s3cr3t-marker\"{{ 1 }}\\";

fn files_with_marker(folder: &Path) -> Vec<String> {
    let files = walkdir::WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    let holds =
        |path: &Path| String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(MARKER);
    files
        .filter(|file| holds(file.path()))
        .map(|file| file.file_name().display().to_string())
        .collect()
}

fn template(project: &Project) {
    project.write(
        "use.yml",
        "
        - copy: {content: '{{ url }}', dest: '$PROJECT/received'}
        - debug: {var: url}
        - set_fact: {result: 'made from {{ url }}'}
        - {shell: 'cat received >&2; echo \" is wrong\" >&2; test ! -e fail', args: {chdir: '$PROJECT/'}}",
    );
    project.topology(
        "
        inputs: {key: {type: string}}
        node_templates:
          app:
            type: Noted
            interfaces: {Standard: {configure: {implementation: use.yml, inputs: {url: {concat: ['db://', {get_input: key}]}}}}}
        outputs: {result: {value: {get_attribute: [app, result]}}}",
    );
}

fn a_secret_is_in_no_output_and_no_file(project: Project) {
    let project = project.with_env("KEY", SECRET);
    template(&project);
    project.write("fail", "");
    let failed = project
        .exits(1, "deploy -t template.yaml -c test --secret key=env:KEY -vvv")
        .says(&["stderr: ******** is wrong"]);
    project.remove("fail");
    let looks = [
        "plan -c test --json",
        "deploy -c test --json",
        "outputs -c test",
        "logs -c test --run 1",
        "history -c test --json",
    ];
    for ran in looks.map(|line| project.run(line)).into_iter().chain([failed]) {
        assert!(!format!("{ran:?}").contains(MARKER), "{ran:?}");
    }
    assert_eq!(project.read("received"), format!("db://{SECRET}"));
    assert_eq!(files_with_marker(&project.path("..")), ["received"]);
    assert_eq!(project.run("outputs -c test --json").json(), json!({"result": "********"}));
    assert_eq!(
        project.run("outputs -c test result --show-secrets").stdout,
        format!("made from db://{SECRET}\n")
    );
}

#[test]
fn a_rotated_secret_reruns_its_readers() {
    let project = Project::new();
    template(&project);
    project.write("../key", "first-one");
    project.deploy("--secret key=file:../key");
    project.assert_up_to_date();
    project.write("../key", "second-one");
    project.run("deploy -c test").says(&["input `url`: ******** -> ********"]);
    assert_eq!(project.read("received"), "db://second-one");
}

#[test]
fn the_values_of_a_vault_and_of_inputs_named_like_passwords_are_secrets() {
    let project = Project::new();
    template(&project);
    project.edit(
        "template.yaml",
        "inputs: {key: {type: string}}",
        "inputs: {key: {type: string}, db_password: {type: string}}",
    );
    project.write("password", "open sesame");
    project.write("vault.yml", &format!("key: {MARKER}"));
    project.shell(&format!(
        "'{}' encrypt --vault-password-file password vault.yml",
        RUNTIME.program("ansible-vault").display()
    ));
    project
        .exits(2, "deploy -t template.yaml -c test --inputs vault.yml")
        .says(&["--vault-password-file"]);
    project.deploy(&format!(
        "--inputs vault.yml --vault-password-file password -i db_password={MARKER}-too"
    ));
    assert_eq!(files_with_marker(&project.path("..")), ["received"]);
}

#[test]
fn a_lost_key_is_never_made_anew_and_a_forced_delete_does_without_it() {
    let project = Project::new().with_env("KEY", SECRET);
    template(&project);
    project.deploy("--secret key=env:KEY");
    let key = project.home().join(".config/clouni/key");
    std::fs::remove_file(&key).unwrap();
    project.exits(1, "deploy -c test").says(&["it is missing"]);
    assert_eq!(project.journal(), NOTHING);
    project.run("delete -c test --force");
    assert_eq!(project.journal(), ["app stop", "app delete"]);
    assert!(!key.exists());
}
