//! The tests of `gcp` that `tests/run` runs only if `CLOUNI_TEST_LONG` is set.

use std::process::Command;
use std::time::Duration;

use serde_json::json;

use super::{GCP, ZONE, get, instance, last, metadata, reserve, text};
use crate::kills::cloud_life;
use crate::support::{NOTHING, Project, RUNTIME, Ran, eventually, lab};

#[test]
#[ignore = "needs the lab"]
fn scales_replaces_and_repairs() {
    GCP.scales_replaces_and_repairs();
}

#[test]
#[ignore = "needs the lab"]
fn touches_only_what_is_its_own() {
    GCP.touches_only_what_is_its_own();
}

#[test]
#[ignore = "needs the lab"]
fn loses_nothing_when_killed() {
    GCP.loses_nothing_when_killed(&["create rule", "create instance"]);
}

#[test]
#[ignore = "needs the lab"]
fn a_volume_and_a_port_outlive_their_server() {
    GCP.a_volume_and_a_port_outlive_their_server(["f1-micro", "e2-small"], |id| {
        let server = instance(id);
        let disk = get(text(&server["disks"][1]["source"]));
        let script = metadata(&server, "startup-script");
        let [team, id, size] = [&server["labels"]["team"], &disk["id"], &disk["sizeGb"]].map(text);
        format!("{} {team} {script} {id} {size}", last(&server["machineType"]))
    });
}

#[test]
#[ignore = "needs the lab"]
fn generated_playbooks_make_and_delete_a_server_with_stock_ansible() {
    let (cloud, project) = (reserve(), Project::new());
    project.shell("ssh-keygen -q -t ed25519 -N '' -f key");
    project.topology(
        "
        node_templates:
          inside: {type: tosca.nodes.network.Network, properties: {cidr: 10.44.0.0/24}}
          web:
            type: Compute
            properties: {public_address: auto, user_data: 'echo {{ as is }}'}
            capabilities: {os: {properties: {distribution: rocky, version: '9'}}}",
    );
    let made = || {
        let server = instance("web");
        assert_eq!(metadata(&server, "startup-script"), "echo {{ as is }}");
        assert_eq!(
            metadata(&server, "ssh-keys"),
            format!("rocky:{}", project.read("key.pub").trim())
        );
        Vec::from_iter(
            cloud.leftovers().iter().map(|line| line.split(' ').nth(1).unwrap().to_owned()),
        )
    };
    let kinds =
        ["external_address", "firewall", "instance", "internal_address", "network", "subnetwork"];
    let options = "-t template.yaml -p gcp -c test --public-key-path key.pub";
    project.exits(2, &format!("provider_tool {options}")).says(&["`gcp` has no types of its own"]);
    project.run(&format!("deploy {options} --output-file up.yml"));
    project.run(&format!("deploy {options} --delete --output-file down.yml"));
    let stock_ansible = |playbook| {
        let mut command = project.prepare(Command::new(RUNTIME.program("ansible-playbook")));
        command.env("GCP_PROJECT", "clouni-lab").env("GCP_AUTH_KIND", "application");
        Ran::of(command.arg(playbook).output().unwrap()).with_status(0);
    };
    stock_ansible("up.yml");
    assert_eq!(made(), kinds);
    stock_ansible("down.yml");
    assert_eq!(cloud.leftovers(), NOTHING);

    project.edit(
        "template.yaml",
        "inside:",
        "files: {type: ObjectStorage, properties: {name: abc}}\n    inside:",
    );
    project
        .exits(2, &format!("deploy {options} --debug"))
        .says(&["bucket", "which only clouni has"]);
}

#[test]
#[ignore = "needs the lab"]
fn a_run_that_is_killed_at_any_moment_is_finished_by_the_next() {
    cloud_life(&GCP, |life| life.kill_at_random(1, Duration::from_secs(10)));
}

/// The instance is listed from the request on, a second before the module asks how that went.
#[test]
#[ignore = "needs the lab"]
fn an_instance_whose_operation_was_never_heard_of_is_kept_or_deleted() {
    let (cloud, project) = (reserve(), Project::new());
    project.topology("node_templates: {web: {type: Compute, properties: {image: debian-12}}}");
    let kill_a_deploy = || {
        let mut run = project.spawn("deploy -t template.yaml -c test -p gcp");
        let is_listed = || get(&format!("{ZONE}/instances?filter=name+eq+web"))["items"].is_array();
        eventually("the request", is_listed);
        run.kill().unwrap();
        Ran::after(run);
    };
    kill_a_deploy();
    project.delete();
    assert_eq!(cloud.leftovers(), NOTHING);

    kill_a_deploy();
    let made = cloud.leftovers();
    GCP.deploy(&project, "");
    assert_eq!(cloud.leftovers(), made);
    project.delete();
    assert_eq!(cloud.leftovers(), NOTHING);
}

#[test]
#[ignore = "needs the lab"]
fn doctor_names_the_project_or_what_is_missing() {
    let project = Project::new();
    lab::inventory();
    project.run("doctor -p gcp").says(&["clouni-lab", "us-central1"]);
    let user = json!({"type": "authorized_user", "client_id": "a", "client_secret": "marker-7", "refresh_token": "marker-7"});
    project.write("expired.json", &user.to_string());
    for (name, value, message) in [
        ("CLOUDSDK_COMPUTE_REGION", "", "no GCP region"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "expired.json", "cannot log in to GCP"),
    ] {
        let ran = Ran::of(project.command("doctor -p gcp").env(name, value).output().unwrap());
        assert!(!format!("{ran:?}").contains("marker-7"));
        ran.with_status(1).says(&[message]);
    }
}
