//! The state file: its privacy, its damage, and its format over time.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::{NOTHING, Project};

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
