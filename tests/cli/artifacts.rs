//! Each form of artifact, with its inputs, results and files.

use serde_json::json;

use crate::support::{Project, lab};

under_both_runners!(
    each_form_of_artifact_takes_inputs_and_returns_results,
    what_lies_beside_the_template_applies
);

/// Each operation reports who ran it and what it was given. Returns the outputs.
fn deploy_each_form(
    project: &Project,
    machine: &str,
    metadata: &str,
    options: &str,
) -> serde_json::Value {
    let report = |name: &str, how: &str| {
        format!(
            "[{{command: id -un, register: me}}, {}]",
            how.replace("RESULT", &format!("{{{name}: '{{{{ me.stdout }}}} {{{{ word }}}}'}}"))
        )
    };
    project.write("artifacts/tasks.yml", &report("tasks", "{set_fact: RESULT}"));
    project.write("roles/greeter/tasks/main.yml", &report("role", "{set_fact: RESULT}"));
    project.write("roles/greeter/vars/main.yml", "word: an input beats a role's variable");
    project.write(
        "artifacts/play.yml",
        &format!(
            "- {{hosts: all, gather_facts: false, tasks: {}}}",
            report("play", "{set_stats: {data: RESULT}}")
        ),
    );
    project.write("artifacts/shell.sh", "export shell=\"$(id -un) $word\"");
    project.write(
        "artifacts/python.py",
        "import os, pwd\nprint(f\"said={pwd.getpwuid(os.getuid())[0]} {os.environ['word']}\", file=open(os.environ['CLOUNI_OUTPUTS'], 'w'))",
    );
    project.write(
        "types.yaml",
        "
        tosca_definitions_version: tosca_simple_yaml_1_3
        node_types:
          Forms:
            derived_from: SoftwareComponent
            attributes: {tasks: &text {type: string}, role: *text, play: *text, shell: *text, python: *text}",
    );
    project.topology(&format!(
        "
        node_templates:
          machine: {{type: Compute, attributes: {{public_address: {machine}}}}}
          ansible:
            type: Forms
            metadata: {metadata}
            requirements: [host: machine]
            interfaces: {{Standard: {{inputs: {{word: hi}}, operations: {{create: tasks.yml, configure: greeter, start: play.yml}}}}}}
          scripts:
            type: Forms
            metadata: {metadata}
            requirements: [host: machine]
            interfaces:
              Standard:
                inputs: {{word: hi}}
                operations:
                  create: shell.sh
                  configure: {{implementation: python.py, outputs: {{said: [SELF, python]}}}}
        outputs:
          all:
            value:
              - {{get_attribute: [ansible, tasks]}}
              - {{get_attribute: [ansible, role]}}
              - {{get_attribute: [ansible, play]}}
              - {{get_attribute: [scripts, shell]}}
              - {{get_attribute: [scripts, python]}}"
    ));
    project.deploy(options);
    project.run("outputs -c test all --json").json()
}

fn each_form_of_artifact_takes_inputs_and_returns_results(project: Project) {
    let expected = format!("{} hi", project.shell("id -un").stdout.trim());
    assert_eq!(deploy_each_form(&project, "localhost", "{}", ""), json!(vec![expected; 5]));
}

fn each_form_becomes_root_over_ssh(project: Project) {
    assert_eq!(
        deploy_each_form(&project, "198.18.1.1", "{become: true}", &lab::host_access()),
        json!(vec!["root hi"; 5])
    );
    assert_eq!(project.run("ssh -c test ansible -- id -un").stdout, "ubuntu\n");
    assert!(std::fs::read_to_string(project.state("known_hosts")).unwrap().contains("ssh-ed25519"));
    assert!(!project.home().join(".ssh").exists());
}

#[test]
#[ignore = "needs the lab"]
fn each_form_becomes_root_over_ssh_on_the_warm_runner() {
    each_form_becomes_root_over_ssh(Project::new());
}

#[test]
#[ignore = "needs the lab"]
fn each_form_becomes_root_over_ssh_on_the_plain_runner() {
    each_form_becomes_root_over_ssh(Project::new().with_env("CLOUNI_RUNNER", "plain"));
}

fn what_lies_beside_the_template_applies(project: Project) {
    project.write("group_vars/app.yml", "from_group: group");
    project.write("host_vars/machine-1.yml", "from_host: host");
    project.write("ansible.cfg", "[defaults]\nroles_path = more");
    project.write("more/far/tasks/main.yml", "- set_fact: {from_far: far}");
    project.write("roles/near/tasks/main.yml", "- set_fact: {from_near: near}");
    project.write("data/flat.txt", "flat");
    project.write("artifacts/templates/all.j2", "{{ from_group }} {{ from_host }} {{ from_near }} {{ from_far }} {{ flat.stdout }} {{ groups.app | join }}");
    project.write(
        "artifacts/play.yml",
        "
        - hosts: all
          gather_facts: false
          roles: [near, far]
          tasks:
            - {command: cat flat.txt, register: flat}
            - template: {src: all.j2, dest: '$PROJECT/seen'}",
    );
    project.nodes("app: {type: SoftwareComponent, requirements: [host: machine], interfaces: {Standard: {create: {implementation: {primary: play.yml, dependencies: [data/flat.txt]}}}}}");
    let mut deploy = project.command("deploy -c test -t");
    deploy.arg(project.path("template.yaml")).current_dir(project.home());
    crate::support::Ran::of(deploy.output().unwrap()).with_status(0);
    assert_eq!(project.read("seen"), "group host near far flat machine-1\n");
}

#[test]
fn a_declared_output_that_is_not_returned_fails_the_operation() {
    let project = Project::new();
    project.nodes(
        "app: {type: Noted, interfaces: {Standard: {create: {outputs: {pid: [SELF, result]}}}}}",
    );
    project.exits(1, "deploy -t template.yaml -c test").says(&["did not return its output `pid`"]);
}

#[test]
fn an_operation_is_stopped_at_its_timeout() {
    let project = Project::new();
    project.write("slow.sh", "sleep 600");
    project.nodes("app: {type: SoftwareComponent, interfaces: {Standard: {create: {implementation: {primary: slow.sh, timeout: 1}}}}}");
    project.exits(1, "deploy -t template.yaml -c test").says(&["stopped at its timeout of 1 s"]);
}

#[test]
fn a_dependency_is_checked_against_its_checksum_and_copied_to_its_deploy_path() {
    let project = Project::new();
    project.write("data.txt", "data");
    project.nodes(
        "
        app:
          type: Brief
          interfaces:
            Standard:
              create:
                implementation:
                  primary: note.yml
                  dependencies:
                    - {file: data.txt, type: File, deploy_path: '$PROJECT/copy.txt', checksum: 00ff, checksum_algorithm: MD5}",
    );
    let sum = "6137cde4893c59f76f005a8123d8e8e6";
    project.exits(2, "deploy -t template.yaml -c test").says(&["has the checksum", sum]);
    project.edit("template.yaml", "00ff", sum);
    project.deploy("");
    assert_eq!(project.read("copy.txt"), "data\n");
}

#[test]
fn a_packaged_csar_deploys_and_deletes_without_its_source() {
    let project = Project::new();
    project.nodes("app: {type: Brief}");
    project.run("package template.yaml -o ../app.csar");
    for file in ["template.yaml", "types.yaml", "note.yml"] {
        project.remove(file);
    }
    project.run("validate ../app.csar");
    project.run("deploy -t ../app.csar -c test");
    project.assert_up_to_date();
    project.remove("../app.csar");
    assert_eq!(project.delete(), ["app create", "app delete"]);
}

#[test]
fn in_a_large_cluster_operations_still_see_their_groups_and_variables() {
    let project = Project::new();
    project.write("group_vars/idle7.yml", "colour: blue");
    project.write("colour.yml", "- copy: {content: '{{ colour }}', dest: '$PROJECT/colour'}");
    project.write(
        "count.yml",
        "- copy: {content: '{{ group_names | length }}', dest: '$PROJECT/count'}",
    );
    let idle = (0..30)
        .map(|n| format!("idle{n}: {{type: SoftwareComponent, requirements: [host: machine]}}\n"));
    let operations = "interfaces: {Standard: {create: colour.yml, configure: count.yml}}";
    project.nodes(&format!(
        "{}app: {{type: SoftwareComponent, requirements: [host: machine], {operations}}}",
        String::from_iter(idle)
    ));
    project.deploy("");
    assert_eq!([project.read("colour"), project.read("count")], ["blue", "33"]);
}
