//! The second run: `plan`, and a deploy that runs only what changed.

use std::os::unix::fs::PermissionsExt;

use crate::support::{NOTHING, Project, Ran, sorted};

/// `app` reads the first word of `db`'s setting.
fn two_tiers() -> Project {
    let project = Project::new();
    project.topology(
        "
        inputs:
          base: {type: string, default: disk}
          setting: {type: string, default: a 1}
          port: {type: string, default: '80'}
        node_templates:
          db:
            type: Noted
            properties: {base: {get_input: base}, setting: {get_input: setting}}
          app:
            type: Noted
            properties: {setting: {get_attribute: [db, result]}, port: {get_input: port}}
        outputs:
          word: {value: {get_attribute: [db, result]}}",
    );
    project
}

fn deployed_tiers() -> Project {
    let project = two_tiers();
    project.deploy("");
    project
}

#[test]
fn a_plan_says_what_changes_and_why_and_changes_nothing() {
    let project = two_tiers();
    assert_eq!(project.changes("-t template.yaml"), ["db[1] create", "app[1] create"]);
    project.exits(3, "plan -t template.yaml -c test --exit-code");
    assert!(!project.state("").exists());

    project.deploy("");
    let before = std::fs::read(project.state("state.db")).unwrap();
    let plan = project.exits(3, "plan -c test -i 'setting=b 1' --exit-code").stdout;
    insta::assert_snapshot!(plan.split("Digest").next().unwrap(), @r#"
    ~ db[1]   update: runs configure, stop, start
          input `value`: "a 1" -> "b 1"
    ~ app[1]  update: runs configure, stop, start
          input `value`: "a" -> (known after deploy)
    ~ output `word`: "a" -> (known after deploy)

    Plan: 2 to update.
    "#);
    assert_eq!(project.changes("--delete"), ["app[1] delete", "db[1] delete"]);
    assert_eq!(project.journal(), NOTHING);
    assert_eq!(std::fs::read(project.state("state.db")).unwrap(), before);
}

#[test]
fn an_unchanged_redeploy_starts_no_python() {
    let project = deployed_tiers();
    for program in ["python", "ansible-playbook", "ansible-config"] {
        let name = format!("trap/bin/{program}");
        project.write(&name, "#!/bin/sh\ntouch '$PROJECT/sprung'");
        std::fs::set_permissions(project.path(&name), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let trapped = |line: &str| {
        let mut deploy = project.command(line);
        Ran::of(
            deploy.env("CLOUNI_RUNTIME", project.path("trap")).current_dir("/").output().unwrap(),
        )
    };
    trapped("deploy -c test").with_status(0).says(&["up to date", "word = a"]);
    assert!(!project.path("sprung").exists());
    trapped("deploy -c test -i port=81").with_status(1);
    assert!(project.path("sprung").exists());
}

#[test]
fn a_changed_input_reruns_its_readers_and_a_dependant_only_if_its_value_changed() {
    let project = deployed_tiers();
    project.run("deploy -c test -i 'setting=a 2'");
    assert_eq!(project.journal(), ["db configure a 2", "db stop", "db start"]);
    project.run("deploy -c test -i 'setting=b 2'");
    assert_eq!(
        project.journal(),
        [
            "db configure b 2",
            "db stop",
            "db start",
            "app configure b",
            "app stop 80",
            "app start 80"
        ]
    );
    // The service is stopped as it was started, and the earlier input is remembered.
    project.run("deploy -c test -i port=81");
    assert_eq!(project.journal(), ["app stop 80", "app start 81"]);
    assert_eq!(project.run("outputs -c test word").stdout, "b\n");
    project.assert_up_to_date();
    // With a template, the command line is the whole truth.
    assert_eq!(project.changes("-t template.yaml -i 'setting=b 2'"), ["app[1] update"]);
}

#[test]
fn a_completed_create_reruns_only_with_approval() {
    let project = deployed_tiers();
    project.exits(4, "deploy -c test -i base=new").says(&["needs approval", "--yes"]);
    let digest = project.run("plan -c test -i base=new --json").json()["digest"]
        .as_str()
        .unwrap()
        .to_owned();
    project.exits(4, &format!("deploy -c test -i base=other --expect {digest}"));
    assert_eq!(project.journal(), NOTHING);
    project.assert_up_to_date();
    project.run(&format!("deploy -c test -i base=new --expect {digest}"));
    assert_eq!(project.journal(), ["db create new", "db configure a 1", "db stop", "db start"]);

    project.edit("template.yaml", "    db:\n", "    db:\n      metadata: {rerun: changed}\n");
    project.run("deploy -c test -i base=newer");
    assert_eq!(project.journal()[0], "db create newer");
}

#[test]
fn an_edited_file_reruns_just_the_operations_that_used_it() {
    let project = Project::new();
    let note = |name: &str| format!("- shell: echo {name} >> '$PROJECT/journal'\n");
    project.write("list.yml", &(note("list") + "- include_tasks: '{{ \"in\" ~ \"ner\" }}.yml'"));
    project.write("inner.yml", "- template: {src: page.j2, dest: '$PROJECT/page'}");
    project.write("templates/page.j2", "{% include 'part.j2' %}");
    project.write("templates/part.j2", "part");
    project.write("templates/unused.j2", "unused");
    project.write("roles/web/tasks/main.yml", &note("role"));
    project.write("play.yml", "- {hosts: all, gather_facts: false, vars_files: [vars.yml], tasks: [shell: echo play >> '$PROJECT/journal']}");
    project.write("vars.yml", "a: 1");
    let node = |name, artifact, host| {
        format!(
            "{name}: {{type: SoftwareComponent, {host} interfaces: {{Standard: {{configure: {artifact}}}}}}}\n"
        )
    };
    project.nodes(
        &[
            node("a", "list.yml", ""),
            node("b", "web", ""),
            node("c", "play.yml", "requirements: [host: machine],"),
        ]
        .concat(),
    );
    assert_eq!(sorted(project.deploy("")), ["list", "play", "role"]);

    for (file, reruns) in [
        ("templates/part.j2", &["list"][..]),
        ("inner.yml", &["list"]),
        ("templates/unused.j2", &[]),
        ("roles/web/defaults/main.yml", &["role"]),
        ("play.yml", &["play"]),
        ("vars.yml", &["play"]),
        ("group_vars/machine.yml", &["play"]),
    ] {
        project.write(
            file,
            &(std::fs::read_to_string(project.path(file)).unwrap_or_default() + "# edited"),
        );
        let plan = project.run("plan -c test");
        plan.says(&[if reruns.is_empty() {
            "No changes"
        } else {
            file.split("/defaults").next().unwrap()
        }]);
        assert_eq!(project.deploy(""), reruns, "{file}");
    }

    std::fs::rename(project.path(""), project.path("../moved")).unwrap();
    std::fs::create_dir(project.path("")).unwrap();
    project.run("plan -t ../moved/template.yaml -c test --exit-code");
}

#[test]
fn an_operation_that_reads_what_it_writes_is_not_rerun_for_that() {
    let project = Project::new();
    project.write("count.yml", "- set_fact: {result: '{{ old }}+'}");
    project.topology(
        "
        node_templates:
          app:
            type: Noted
            attributes: {result: start}
            interfaces: {Standard: {configure: {implementation: count.yml, inputs: {old: {get_attribute: [SELF, result]}}}}}
        outputs: {result: {value: {get_attribute: [app, result]}}}",
    );
    project.deploy("");
    project.assert_up_to_date();
    project.deploy("--reconfigure");
    assert_eq!(project.run("outputs -c test result").stdout, "start++\n");
    project.assert_up_to_date();
}

#[test]
fn an_input_may_leave_the_template() {
    let project = two_tiers();
    project.write("inputs.yaml", "port: 81");
    project.deploy("--inputs inputs.yaml -i base=disk");
    project.edit("template.yaml", "base: {type: string, default: disk}", "");
    project.edit("template.yaml", "{get_input: base}", "disk");
    project.edit("template.yaml", "port: {type: string, default: '80'}", "");
    project.edit("template.yaml", "{get_input: port}", "'81'");
    project.write("inputs.yaml", "");
    project.run("deploy -c test").says(&["up to date"]);
}

#[test]
fn one_run_options_steer_that_run_alone() {
    let project = two_tiers();
    assert_eq!(project.deploy("--target db"), ["db create disk", "db configure a 1", "db start"]);
    assert_eq!(project.changes(""), ["app[1] create"]);
    project.deploy("");
    assert_eq!(
        project.deploy("--reconfigure=app"),
        ["app configure a", "app stop 80", "app start 80"]
    );
    assert_eq!(project.deploy("--target db -i port=81"), NOTHING);
    project.exits(4, "deploy -t template.yaml -c test --replace app");
    assert_eq!(
        project.deploy("--replace app --yes"),
        ["app stop 80", "app delete", "app create", "app configure a", "app start 80"]
    );
    project.exits(2, "deploy -c test --target ap").says(&["Did you mean `app`?"]);
    project.exits(2, "deploy -c test --delete --target app");
    project.assert_up_to_date();

    project.edit("template.yaml", "    app:\n", "    app:\n      metadata: {rerun: always}\n");
    assert_eq!(project.deploy(""), ["app configure a", "app stop 80", "app start 80"]);
}

#[test]
fn another_clusters_outputs_are_inputs_below_all_others() {
    let project = deployed_tiers();
    project.topology("inputs: {word: {type: string}}\nnode_templates: {user: {type: Brief, properties: {base: {get_input: word}}}}");
    project.run("deploy -t template.yaml -c second --input-from test");
    project.run("deploy -t template.yaml -c third --input-from test -i word=own");
    assert_eq!(project.journal(), ["user create a", "user create own"]);
}
