//! The state file: its privacy, its damage, and its format over time.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::{NOTHING, Project, repository};

#[test]
fn only_the_owner_can_read_a_clusters_folder() {
    let project = Project::new();
    project.nodes("app: {type: Brief}");
    project.deploy("");
    let entries: Vec<_> = walkdir::WalkDir::new(project.state(""))
        .into_iter()
        .flatten()
        .filter(|e| !e.path_is_symlink())
        .collect();
    assert!(entries.iter().any(|entry| entry.file_name() == "ansible.log"));
    for entry in entries {
        assert_eq!(
            entry.path().metadata().unwrap().permissions().mode() & 0o077,
            0,
            "{}",
            entry.path().display()
        );
    }
}

#[test]
fn damaged_state_is_an_error_and_its_backup_restores_it() {
    let project = Project::new();
    project.nodes("app: {type: Brief}");
    project.deploy("");
    let file = project.state("state.db");
    let whole = fs::read(&file).unwrap();
    let mut newer = whole.clone();
    newer[63] = 99; // The last byte of SQLite's `user_version`.
    for (content, cause) in [
        (Some(&whole[..0]), "is empty"),
        (Some(&whole[..whole.len() / 2]), "is damaged"),
        (Some(b"not a database, though long enough to be taken for one"), "is damaged"),
        (Some(&newer), "has format 99"),
        (None, "is missing"),
    ] {
        content
            .map_or_else(|| fs::remove_file(&file), |content| fs::write(&file, content))
            .unwrap();
        for line in ["deploy -t template.yaml -c test", "delete -c test", "list"] {
            project.exits(1, line).says(&[cause]);
        }
        assert_eq!(project.journal(), NOTHING);
    }
    fs::copy(project.state("state.db.backup"), &file).unwrap();
    assert_eq!(project.delete(), ["app delete"]);
}

#[test]
fn an_exported_cluster_moves_with_its_secrets_and_files_and_the_old_copy_refuses() {
    let here = Project::new().with_env("CLOUNI_PASSPHRASE", "open sesame");
    here.topology("inputs: {db_password: {type: string}}\nnode_templates: {app: {type: Noted, properties: {port: {get_input: db_password}}}}");
    here.deploy("-i db_password=hunter22");
    here.exits(1, "state export -c test -o no/such").says(&["cannot write `no/such`"]);
    here.run("state export -c test -o moved");
    let moved = here.path("moved");
    assert!(!String::from_utf8_lossy(&fs::read(&moved).unwrap()).contains("Noted"));
    for line in ["deploy -c test", "delete -c test", "reconcile -c test"] {
        here.exits(4, line).says(&["exported"]);
    }
    here.run("status -c test");
    here.remove("note.yml");

    let there = Project::new();
    let import = format!("state import '{}' --passphrase-file passphrase", moved.display());
    there.exits(2, &import).says(&["cannot read `passphrase`"]);
    there.write("passphrase", "open barley");
    there.exits(2, &import).says(&["passphrase is wrong"]);
    there.write("passphrase", "open sesame");
    there.run(&import);
    there.exits(4, &import).says(&["here already"]);
    assert_eq!(there.delete(), ["app stop hunter22", "app delete"]);
    there.run("history -c test").says(&["deploy", "state import", "delete"]);

    here.run("state import moved");
    assert_eq!(here.delete(), ["app stop hunter22", "app delete"]);
}

#[test]
#[ignore = "needs the lab"]
fn a_full_or_read_only_disk_is_an_error_before_any_change() {
    let project = Project::new();
    project.nodes("app: {type: Brief}");
    let clouni = format!("'{}' --state-dir disk", env!("CARGO_BIN_EXE_clouni"));
    project.write(
        "disk.sh",
        &format!(
            "
            mkdir disk; mount -t tmpfs -o size=1m none disk
            {clouni} deploy -t template.yaml -c test
            rm journal
            cat /dev/zero > disk/filler || true
            {clouni} delete -c test || echo full=$?
            rm disk/filler; mount -o remount,ro disk
            {clouni} delete -c test || echo read-only=$?
            test ! -e journal
            mount -o remount,rw disk
            {clouni} delete -c test"
        ),
    );
    project.shell("unshare --mount sh -e disk.sh").says(&[
        "full=1",
        "read-only=1",
        "Read-only file system",
    ]);
    assert_eq!(project.journal(), ["app delete"]);
}

#[test]
fn a_deeply_nested_result_is_read_back() {
    let project = Project::new();
    let deep = format!("{}1{}", r#"{"a": "#.repeat(70), "}".repeat(70));
    project.write(
        "deep.yml",
        &format!(
            "- {{set_fact: {{result: '{{{{ deep | from_json }}}}'}}, vars: {{deep: '{deep}'}}}}"
        ),
    );
    project.nodes("app: {type: Noted, interfaces: {Standard: {configure: deep.yml}}}");
    project.deploy("");
    project.assert_up_to_date();
    project.write("passphrase", "open sesame");
    project.run("state export -c test -o moved --passphrase-file passphrase");
    project.run("state import moved --passphrase-file passphrase");
    project.run("delete -c test -t gone.yaml");
}

/// The files are as the first version of each format wrote them. Never write them anew.
#[test]
fn each_released_format_opens() {
    let installed = |name: &str| {
        let fixture = |name: &str| repository("tests/cli/fixtures/state-format-1").join(name);
        let project = Project::new().with_env("CLOUNI_KEY_FILE", fixture("key").to_str().unwrap());
        fs::create_dir_all(project.state("")).unwrap();
        fs::copy(fixture(name), project.state("state.db")).unwrap();
        project.run("status -c test --exit-code");
        project.run("history -c test").says(&["deploy"]);
        project
    };
    let cloud = installed("openstack.db");
    assert_eq!(cloud.run("outputs -c test url").stdout, "http://10.100.150.11\n");
    assert!(cloud.status("", "web", 2)["id"].is_string());
    cloud.run("graph -c test").says(&["web[2].floating_ip", "web.keypair"]);

    let hosts = installed("hosts.db");
    assert_eq!(hosts.run("outputs -c test url --show-secrets").stdout, "primary:hunter22\n");
    assert_eq!(hosts.delete(), ["app unlink", "app delete", "db stop hunter22", "db delete"]);
}
