//! The provider `azure`, on the lab's imitation of Resource Manager.

mod long;

use std::sync::Mutex;

use crate::clouds::Cloud;
use crate::first_steps::init;
use crate::support::lab::{self, Reservation};
use crate::support::{NOTHING, Project};

static TURN: Mutex<()> = Mutex::new(());

fn reserve() -> Reservation {
    Reservation::new("azure", &TURN)
}

/// Runs Python with the functions of `fixtures/azure_api.py`.
fn api(code: &str) -> String {
    lab::python(&format!("{}\n{code}", include_str!("../fixtures/azure_api.py")))
}

fn with_machine(id: &str, code: &str) -> String {
    api(&format!("vm, nic = machine('{id}')\n{code}"))
}

const AZURE: Cloud = Cloud {
    provider: "azure",
    reserve,
    server_kind: "virtualMachines",
    server_role: "vm",
    networking: "{public_address: auto, networks: {own: {network_name: Office/Servers}}}",
    delete_server: |id| _ = with_machine(id, "delete(vm['id'])"),
    detach_address: |id| {
        let own = "nic['properties']['ipConfigurations'][0]['properties']";
        with_machine(id, &format!("del {own}['publicIPAddress']\nput(nic['id'], nic)"));
    },
    remove_rule: |id| {
        with_machine(
            id,
            "
group = get(nic['properties']['networkSecurityGroup']['id'])
del group['properties']['securityRules'][0]
put(group['id'], group)",
        );
    },
    outage: |_| vec![("AZURE_SECRET", "expired".into())],
};

#[test]
#[ignore = "needs the lab"]
fn the_starter_runs_and_its_delete_leaves_what_others_put_in_its_group() {
    let (cloud, project) = (reserve(), Project::new());
    project.run(&init(&project, "azure"));
    let greeting = project.run("ssh -c test app -- cat clouni-greeting.txt").stdout;
    assert_eq!(greeting, "Hello from clouni\n");

    api("public_ip('server_rg', 'theirs')");
    project.exits(1, "delete -c test").says(&["`server_rg` is left", "publicIPAddresses/theirs"]);
    let left = ["resourceGroups", "publicIPAddresses"].map(|kind| cloud.count(kind));
    assert_eq!((left, cloud.leftovers().len()), ([1, 1], 2));
    api("delete(f'{GROUPS}/server_rg')");
    assert_eq!(cloud.leftovers(), NOTHING);
}

#[test]
fn the_stages_that_write_a_deployment_down_are_refused() {
    let project = Project::new();
    project.topology("node_templates: {inside: {type: tosca.nodes.network.Network, properties: {cidr: 10.0.0.0/24}}}");
    for command in ["provider_tool", "deploy -c test"] {
        let line = format!("{command} -t template.yaml -p azure --output-file written.yaml");
        project.exits(2, &line).says(&["`azure` cannot be written as a playbook"]);
        assert!(!project.path("written.yaml").exists());
    }
}
