//! The life of a resource that an Ansible module manages, on this machine.

use crate::module_types::{CRATE, project};
use crate::support::{Project, Ran, eventually, repository, signal};

/// A line of `node_templates` for a crate on the project's own shelf.
fn crate_node(name: &str, properties: &str, rest: &str) -> String {
    format!(
        "{name}: {{type: module.acme.depot.crate, properties: {{shelf: $PROJECT/, {properties}}}, {rest}}}\n"
    )
}

fn crates(project: &Project) -> String {
    project.shell("ls | sed -n 's/.crate$//p' | xargs").stdout.trim().into()
}

#[test]
fn the_example_is_deployed_repaired_and_deleted_from_state_alone() {
    let project = Project::new();
    project.shell(&format!("cp '{}' .", repository("examples/modules/template.yaml").display()));
    project.run("validate template.yaml");
    project.deploy(&format!("-i 'folder={}'", project.path("site").display()));
    let pin = project.run("outputs -c test fingerprint").stdout;
    assert!(project.read("site/site.ini").contains(&format!("pin = {pin}")));

    project.edit("site/site.ini", "8443", "1");
    project
        .exits(3, "status -c test --check --exit-code")
        .says(&["port[1]: ini_file: it has drifted"]);
    project.run("reconcile -c test");
    assert!(project.read("site/site.ini").contains("port = 8443"));

    project
        .run("plan -c test --no-refresh -i port=80 --replace folder")
        .says(&[r#"property `value`: "8443" -> "80""#, "`folder[1].file` is made anew"]);

    project.remove("template.yaml");
    project.delete();
    assert!(!project.path("site").exists());
}

#[test]
fn a_change_of_identity_replaces_whether_guessed_found_or_stated() {
    let project = project();
    // The guess is `shelf` alone.
    project.nodes(&crate_node("box", "label: a, size: 1", "requirements: [host: machine]"));
    project.deploy("");
    project.edit("template.yaml", "label: a, size: 1", "label: b, size: 2");
    project.run("deploy -c test --yes").says(&["1 to replace", "takes that for another resource"]);
    assert_eq!(crates(&project), "b");

    let both =
        |rest| crate_node("box", "label: b, size: 2", rest) + &crate_node("bin", "label: c", rest);
    project.nodes(&both("requirements: [host: machine]"));
    project.exits(4, "deploy -c test").says(&["are both the crate", "identity"]);
    project.nodes(&both("requirements: [host: machine], metadata: {identity: 'shelf, label'}"));
    project.edit("template.yaml", "label: b", "label: d");
    project.run("deploy -c test --yes").says(&["1 to create, 1 to replace"]);
    assert_eq!(crates(&project), "c d");

    // Nothing is left to ask Ansible.
    let runtime = project.path("runtime");
    project.shell(
        "mkdir -p runtime/bin; cd runtime/bin; ln -s \"$CLOUNI_RUNTIME/bin/ansible-playbook\" .",
    );
    project.shell(r#"printf '#!/bin/sh\necho >> "$PROJECT/started"; exec "%s/bin/python" "$@"' "$CLOUNI_RUNTIME" > runtime/bin/python; chmod +x runtime/bin/python"#);
    let project = project.with_env("CLOUNI_RUNTIME", runtime.to_str().unwrap());
    project.run("deploy -c test");
    project.run("deploy -c test").says(&["is up to date"]);
    assert_eq!(project.read("started"), "\n", "only the first deploy describes the module");
}

#[test]
fn an_update_that_the_module_passes_over_fails() {
    let project = project();
    project.nodes(&crate_node("box", "label: a, wood: oak", "metadata: {identity: label}"));
    project.deploy("");
    project.edit("template.yaml", "wood: oak", "wood: oak, extras: {a: 1}");
    project.run("deploy -c test").says(&["changed nothing for the new `extras`"]);

    project.edit("template.yaml", "wood: oak", "wood: ash");
    for _ in 0..2 {
        project.exits(1, "deploy -c test").says(&["still returns the old `wood`", "--replace box"]);
    }
    project.run("deploy -c test --replace box --yes");
    assert_eq!(project.read("a.wood"), "ash");
}

#[test]
fn a_relative_path_on_this_machine_is_refused() {
    let project = Project::new();
    let folder = "type: module.ansible.builtin.file, properties: {path: out, state: directory}";
    project.nodes(&format!("a: {{{folder}}}\nb: {{{folder}, requirements: [host: machine]}}"));
    project.exits(2, "deploy -t template.yaml -c test").says(&[
        "node `a`: `path` must be an absolute path",
        "node `b`: `path` must be an absolute path",
    ]);
}

#[test]
fn what_existed_is_refused_until_it_is_imported() {
    let project = project();
    project.write("old.crate", "theirs");
    project.nodes(&crate_node(
        "box",
        "label: old, size: 1",
        "metadata: {identity: label}, requirements: [host: machine]",
    ));
    project.exits(4, "deploy -t template.yaml -c test").says(&["clouni import 'box[1].crate' old"]);
    project
        .exits(2, "import -t template.yaml -c test box other")
        .says(&["the crate `old`, not `other`"]);
    project.run("import -t template.yaml -c test box old");
    assert_eq!(project.read("old.crate"), "theirs\n");
    project.deploy("");
    assert_eq!(project.read("old.crate"), "1 None");

    project.run("forget -c test machine");
    project.delete();
    assert_eq!(crates(&project), "old");
    project.run("import -t template.yaml -c test box old");
    project.delete();
    assert_eq!(crates(&project), "");
    project.exits(2, "import -t template.yaml -c test box old").says(&["there is no crate `old`"]);
}

#[test]
fn what_appears_after_the_plan_is_left_alone() {
    let project = project();
    project.write("make.sh", "echo theirs > \"$PROJECT/new.crate\"");
    let first = "first: {type: tosca.nodes.Root, interfaces: {Standard: {operations: {create: make.sh}}}}\n";
    project.nodes(&(crate_node("box", "label: new", "requirements: [dependency: first]") + first));
    project.exits(1, "deploy -t template.yaml -c test").says(&["is not this cluster's"]);
    project.delete();
    assert_eq!(project.read("new.crate"), "theirs\n");
}

#[test]
fn a_create_that_is_killed_is_still_owned_and_one_that_made_nothing_is_not() {
    let project = project();
    project.write("a.crate.stuck", "");
    project.nodes(&crate_node("box", "label: a, size: 1", "metadata: {identity: label}"));
    let deploy = project.spawn("deploy -t template.yaml -c test");
    eventually("the crate", || project.path("a.crate").exists());
    signal(&deploy, "KILL");
    Ran::after(deploy);
    project.remove("a.crate.stuck");
    project.run("plan -c test").says(&["its create did not finish"]);

    project.edit("template.yaml", "label: a, size: 1", "label: b, size: 13");
    project.exits(1, "deploy -c test --lock-timeout 1m").says(&["unlucky"]);
    assert_eq!(crates(&project), "");
    project.write("b.crate", "theirs");
    project.delete();
    assert_eq!(crates(&project), "b");
}

#[test]
fn a_module_that_cannot_check_or_delete_needs_a_policy() {
    let project = project();
    project.edit(CRATE, "supports_check_mode=True", "supports_check_mode=False");
    let copy = "note: {type: module.ansible.builtin.copy, properties: {dest: $PROJECT/note, content: '{{ hi }}'}, metadata: {deletion_policy: delete}}\n";
    project.nodes(&(crate_node("box", "label: a", "metadata: {}") + copy));
    project.exits(4, "plan -t template.yaml -c test").says(&[
        "`box` needs an explicit `deletion_policy`: `acme.depot.crate` has no check mode",
        "`note` needs an explicit `deletion_policy`: `ansible.builtin.copy` cannot delete",
    ]);
    project.edit("template.yaml", "policy: delete", "policy: orphan");
    project.edit("template.yaml", "metadata: {}", "metadata: {deletion_policy: delete}");
    project.deploy("");
    assert_eq!(crates(&project), "a");
    project.run("status -c test --check --exit-code").says(&["1 task could not be checked"]);
    project.delete();
    assert_eq!((crates(&project), project.read("note")), ("".into(), "{{ hi }}".into()));
}

#[test]
fn secrets_among_options_and_results_stay_secret() {
    let project = project();
    let secrets =
        "label: a, size: 1, combination: marker-no-log, extras: {db: {password: marker-named}}";
    project.topology(&format!(
        "
        node_templates:
          {}
        outputs:
          lid: {{value: {{get_attribute: [box, lid]}}}}
          mark: {{value: {{get_attribute: [box, lid, marks, 0]}}}}",
        crate_node("box", secrets, "").trim()
    ));
    let mut runs = vec![project.run("plan -t template.yaml -c test --json")];
    runs.push(project.run("deploy -t template.yaml -c test"));
    assert_eq!(project.read("a.crate"), "1 marker-no-log");
    assert_eq!(project.run("outputs -c test mark").stdout, "a\n");
    project.run("outputs -c test --show-secrets").says(&["marker-returned"]);
    project.edit(
        "template.yaml",
        "size: 1, combination: marker-no-log",
        "size: 13, combination: marker-new",
    );
    runs.push(project.exits(1, "deploy -c test").says(&["unlucky, with", "******** -> ********"]));
    assert!(!format!("{runs:?}").contains("marker-"), "{runs:?}");
    let state = project.state("");
    project.shell(&format!("grep -rq unlucky '{0}'; ! grep -r marker- '{0}'", state.display()));
}

mod long {
    use super::*;

    #[test]
    fn what_never_settles_is_no_drift_and_what_only_reads_is_read_afresh() {
        let project = Project::new();
        project.write(
            "collections/ansible_collections/acme/depot/plugins/modules/crate_info.py",
            include_str!("fixtures/crate_module.py")
                .replace("changed=new != old", "changed=False, content=old")
                .replace("new != old and", "False and")
                .as_str(),
        );
        project.write("a.crate", "one");
        project.topology(
            "
            node_templates:
              stamp: {type: module.ansible.builtin.file, properties: {path: $PROJECT/stamp, state: touch}}
              look: {type: module.acme.depot.crate_info, properties: {shelf: $PROJECT/, label: a}}
            outputs:
              seen: {value: {get_attribute: [look, returned, content]}}",
        );
        project.run("deploy -t template.yaml -c test").says(&["drift in it cannot be seen"]);
        project.write("a.crate", "two");
        let again = project.run("deploy -c test");
        assert!(!again.stderr.contains("update"), "{}", again.stderr);
        assert_eq!(project.run("outputs -c test seen").stdout.trim(), "two");
    }

    #[test]
    fn a_resource_that_leaves_the_template_stays_until_its_user_has_let_go() {
        let project = Project::new();
        project.nodes(
            "
            old: {type: module.ansible.builtin.file, properties: {path: $PROJECT/old, state: directory}, requirements: [host: machine]}
            link:
              type: module.ansible.builtin.file
              properties: {path: $PROJECT/link, state: link, src: {get_attribute: [old, path]}}
              requirements: [host: machine]",
        );
        project.deploy("");
        project.write("template.yaml", &project.read("template.yaml").replace("old", "new"));
        let steps = project.run("deploy -c test --yes").stderr;
        let position = |step| steps.find(step).unwrap_or_else(|| panic!("{steps}"));
        assert!(position("link[1] update file") < position("old[1] delete file"), "{steps}");
        assert!(project.path("link").is_dir() && !project.path("old").exists());
    }
}
