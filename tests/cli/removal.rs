//! Nodes that leave the template, move, are renamed or are scaled.

use crate::support::{NOTHING, Project, lab, sorted};

#[test]
fn a_removed_node_is_torn_down_from_the_copy_in_state() {
    let project = Project::new();
    project.write(
        "old/down.yml",
        "- include_role: {name: tidy}\n- include_tasks: ../common/{{ which }}.yml",
    );
    project.write("roles/tidy/tasks/main.yml", "- template: {src: bye.j2, dest: '$PROJECT/bye'}");
    project.write("roles/tidy/templates/bye.j2", "bye {{ colour }}");
    project.write("common/last.yml", "- shell: echo old delete >> '$PROJECT/journal'");
    project.write("group_vars/all.yml", "colour: blue");
    project.nodes("old: {type: Noted, interfaces: {Standard: {delete: {implementation: old/down.yml, inputs: {which: last}}}}}");
    project.deploy("");

    ["old", "roles", "common", "group_vars"].into_iter().for_each(|folder| project.remove(folder));
    project.nodes("new: {type: Brief}");
    project
        .exits(4, "deploy -c test")
        .says(&["old[1]  delete: runs stop, delete", "no longer in the template"]);
    assert_eq!(project.journal(), NOTHING);
    assert_eq!(project.deploy("--yes"), ["old stop", "old delete", "new create"]);
    assert_eq!(project.read("bye"), "bye blue\n");
    project.assert_up_to_date();
}

#[test]
fn a_failed_teardown_keeps_its_record_until_it_succeeds_or_is_forced() {
    let project = Project::new();
    project.nodes("db: {type: Brief}\napp: {type: Noted, requirements: [dependency: db]}");
    project.deploy("");
    project.write("fail app delete", "");
    project.exits(1, "delete -c test").says(&["FAILED  app[1] delete", "skipped db"]);
    project.exits(1, "delete -c test --skip-unreachable");
    assert_eq!(project.journal(), ["app stop"]);
    project.run("reconcile -c test");
    assert_eq!(project.journal(), NOTHING);
    project.run("delete -c test --force").says(&["dropped app[1] delete"]);
    assert_eq!(project.journal(), ["db delete"]);
    project.run("delete -c test").says(&["deleted already"]);
}

#[test]
fn a_deploy_after_a_failed_delete_builds_again_what_that_undid() {
    let project = Project::new();
    project.nodes("app: {type: Noted}");
    project.deploy("");
    project.write("fail app delete", "");
    project.exits(1, "delete -c test");
    assert_eq!(project.deploy(""), ["app stop", "app create", "app configure", "app start"]);
}

#[test]
fn a_node_that_moves_to_another_host_is_replaced_with_what_it_hosts() {
    let project = Project::new();
    project.write(
        "types.yaml",
        &project
            .read("types.yaml")
            .replace("  Brief:\n", "  Brief:\n    capabilities: {host: Compute}\n"),
    );
    project.nodes(
        "
        spare: {type: Compute, attributes: {public_address: localhost}}
        server: {type: Brief, requirements: [host: machine]}
        site: {type: Brief, requirements: [host: server]}",
    );
    project.deploy("");
    project.edit("template.yaml", "host: machine", "host: spare");
    assert_eq!(project.changes(""), ["server[1] replace", "site[1] replace"]);
    assert_eq!(
        project.deploy("--yes"),
        ["site delete", "server delete", "server create", "site create"]
    );
}

#[test]
fn a_renamed_node_is_not_replaced() {
    let project = Project::new();
    project.nodes(
        "
        db: {type: Noted, properties: {label: data, setting: x}, requirements: [host: machine]}
        app: {type: Brief, properties: {base: {get_attribute: [db, result]}}, requirements: [dependency: db]}",
    );
    project.deploy("");
    project.topology(
        "
        node_templates:
          box: {type: Compute, metadata: {renamed_from: machine}, attributes: {public_address: localhost}}
          store: {type: Noted, metadata: {renamed_from: db}, properties: {label: data, setting: x}, requirements: [host: box]}
          app: {type: Brief, properties: {base: {get_attribute: [store, result]}}, requirements: [dependency: store]}",
    );
    assert_eq!(project.deploy(""), NOTHING);
    assert_eq!(project.status("", "store", 1)["ready"], true);
    project.assert_up_to_date();
    assert_eq!(project.delete(), ["app delete", "data stop", "data delete"]);
}

#[test]
fn a_forgotten_node_stays_forgotten_when_a_run_renames_it() {
    let project = Project::new();
    project.nodes("db: {type: Brief}\napp: {type: Noted}");
    project.deploy("");
    project.run("forget -c test db");
    project.nodes("store: {type: Brief, metadata: {renamed_from: db}}\napp: {type: Noted}");
    project.run("run -c test app.Standard.configure");
    assert_eq!(project.journal(), ["app configure"]);
    project.run("reconcile -c test");
    assert_eq!(project.journal(), ["app stop", "app start"]);
}

#[test]
fn scaling_leaves_survivors_alone_and_reconfigures_who_reads_them_all() {
    let project = Project::new();
    project.write(
        "boot.yml",
        "- set_fact: {public_address: localhost, private_address: 'ip-{{ id }}'}",
    );
    project.topology(
        "
        inputs: {count: {type: integer}}
        node_templates:
          web:
            type: Compute
            capabilities: {scalable: {properties: {min_instances: 1, max_instances: 3, default_instances: {get_input: count}}}}
            interfaces: {Standard: {create: {implementation: boot.yml, inputs: {id: {get_attribute: [SELF, tosca_id]}}}}}
          site:
            type: Brief
            metadata: {batch: 1}
            requirements: [host: web]
            interfaces: {Standard: {inputs: {label: {get_attribute: [HOST, private_address]}}}}
          balancer:
            type: Noted
            properties: {setting: {join: [{get_attribute: [web, ALL, private_address]}, ',']}}
            requirements: [dependency: site]",
    );
    project.deploy("-i count=1");
    let restart = |addresses: &str| {
        [format!("balancer configure {addresses}"), "balancer stop".into(), "balancer start".into()]
    };
    let journal = project.deploy("-i count=3");
    assert_eq!(journal[..2], ["ip-web_1 create", "ip-web_2 create"]);
    assert_eq!(journal[2..], restart("ip-web_0,ip-web_1,ip-web_2"));
    assert_eq!(
        project.run("inventory -c test --list").json()["site"]["hosts"],
        serde_json::json!(["web-1", "web-2", "web-3"])
    );

    project.exits(4, "deploy -c test -i count=1");
    let journal = project.deploy("-i count=1 --yes");
    assert_eq!(journal[..2], ["ip-web_2 delete", "ip-web_1 delete"]);
    assert_eq!(journal[2..], restart("ip-web_0"));
    project.exits(2, "deploy -c test -i count=4").says(&["`max_instances` is 3"]);
    project.exits(2, "deploy -c test -i count=0").says(&["`min_instances` is 1"]);
    project.assert_up_to_date();
}

#[test]
#[ignore = "needs the lab"]
fn a_dead_host_fails_only_its_own_work_and_never_blocks_a_delete() {
    let key = std::fs::read_to_string(lab::inventory().with_file_name("key.pub")).unwrap();
    let project = Project::new();
    project.nodes(
        "
        mortal: {type: Compute, attributes: {public_address: 198.19.250.1}}
        far: {type: Brief, requirements: [host: mortal]}
        near: {type: Brief, requirements: [host: machine]}",
    );
    let access = lab::host_access();
    let failed =
        project.exits(1, &format!("deploy -t template.yaml -c test --ssh-timeout 0 {access}"));
    failed.says(&["cannot reach 198.19.250.1 as `ubuntu`"]);
    assert_eq!(project.journal(), ["near create"]);

    lab::lab(&["host", "add", "mortal", "--key", key.trim(), "--delay", "1"]);
    lab::lab(&["host", "address", "mortal", "198.19.250.1"]);
    assert_eq!(project.deploy("--ssh-timeout 2m"), ["far create"]);
    lab::lab(&["host", "remove", "mortal"]);
    project.exits(1, "delete -c test --ssh-timeout 0");
    project
        .run("delete -c test --ssh-timeout 0 --skip-unreachable")
        .says(&["dropped far[1] delete"]);
    assert_eq!(sorted(project.journal()), ["near delete"]);
}
