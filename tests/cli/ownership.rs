//! What a cluster may delete, and what it lets go of.

use crate::support::{NOTHING, Project};

#[test]
fn an_orphan_is_left_and_a_protected_node_refuses() {
    let project = Project::new();
    project.nodes("left: {type: Brief, metadata: {deletion_policy: orphan}}\nkept: {type: Brief, metadata: {deletion_policy: protect}}");
    project.deploy("");
    project.exits(4, "delete -c test --force").says(&["`kept[1]` is protected"]);
    project.exits(4, "deploy -c test --replace kept --yes");
    project.edit("template.yaml", "kept:", "# kept:");
    project.exits(4, "deploy -c test --yes");
    assert_eq!(project.journal(), NOTHING);

    project.edit("template.yaml", "# kept:", "kept:");
    project.edit("template.yaml", "protect", "delete");
    assert_eq!(project.deploy(""), NOTHING);
    project.run("plan -c test --delete").says(&["left[1]     forget", "2 to delete, 1 to forget"]);
    assert_eq!(project.delete(), ["kept delete"]);
}

#[test]
fn a_protected_cluster_refuses_until_it_is_unprotected() {
    let project = Project::new();
    project.nodes("app: {type: Brief}");
    project.deploy("--protect");
    project.deploy("");
    project.exits(4, "delete -c test").says(&["--unprotect"]);
    project.exits(4, "deploy -c test --replace app --yes");
    project.deploy("--unprotect");
    assert_eq!(project.delete(), ["app delete"]);
}

#[test]
fn a_forgotten_node_is_neither_repaired_nor_deleted() {
    let project = Project::new();
    project.nodes("hosted: {type: Brief, requirements: [host: machine]}\nother: {type: Brief}");
    project.deploy("");
    project.exits(2, "forget -c test machin").says(&["Did you mean `machine`?"]);
    project.run("forget -c test machine").says(&["hosted[1]"]);
    project.run("reconcile -c test");
    assert_eq!(project.delete(), ["other delete"]);
}

#[test]
fn a_cluster_keeps_its_provider_and_its_prefix() {
    let project = Project::new();
    project.nodes("app: {type: Brief}");
    project.deploy("--name-prefix a-");
    project.exits(4, "deploy -c test -p openstack").says(&["cannot move"]);
    project.exits(4, "delete -c test -p openstack");
    project.exits(4, "deploy -c test --name-prefix b-").says(&["cannot change"]);
    project.delete();
    assert_eq!(project.deploy("--name-prefix b-"), ["app create"]);
}
