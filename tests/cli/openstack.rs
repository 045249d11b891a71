//! The provider `openstack`, on the lab's OpenStack.

use std::sync::Mutex;

use crate::clouds::Cloud;
use crate::support::lab::{self, Reservation};
use crate::support::{NOTHING, Project, corpus, repository};

static TURN: Mutex<()> = Mutex::new(());

/// An address that the lab's project holds from the start.
const HELD: &str = "10.100.150.11";

pub fn reserve() -> Reservation {
    Reservation::new("openstack", &TURN)
}

/// Runs Python in which `cloud` is a connection to the project.
pub fn sdk(code: &str) -> String {
    lab::python(&format!("import openstack\ncloud = openstack.connect()\n{code}"))
}

fn with_port(server: &str, code: &str) {
    sdk(&format!("port = next(cloud.network.ports(device_id='{server}'))\n{code}"));
}

pub const OPENSTACK: Cloud = Cloud {
    provider: "openstack",
    reserve,
    server_kind: "server",
    server_role: "server",
    networking: "{public_address: auto, networks: {default: {network_name: sandbox_net}}}",
    delete_server: |id| {
        _ = sdk(&format!("cloud.delete_server('{id}', wait=True, delete_ips=False)"))
    },
    detach_address: |id| {
        with_port(
            id,
            "cloud.network.update_ip(next(cloud.network.ips(port_id=port.id)), port_id=None)",
        )
    },
    remove_rule: |id| {
        let rule = "next(cloud.network.security_group_rules(security_group_id=port.security_group_ids[0], direction='ingress'))";
        with_port(id, &format!("cloud.network.delete_security_group_rule({rule})"));
    },
    outage: |project| {
        let clouds =
            std::fs::read_to_string(std::env::var("OS_CLIENT_CONFIG_FILE").unwrap()).unwrap();
        project.write(
            "outage.yaml",
            &clouds.replace(
                "region_name:",
                "compute_endpoint_override: http://127.0.0.1:1\n    region_name:",
            ),
        );
        vec![("OS_CLIENT_CONFIG_FILE", project.path("outage.yaml").display().to_string())]
    },
};

#[test]
#[ignore = "needs the lab"]
fn scales_replaces_and_repairs() {
    OPENSTACK.scales_replaces_and_repairs();
}

#[test]
#[ignore = "needs the lab"]
fn touches_only_what_is_its_own() {
    OPENSTACK.touches_only_what_is_its_own();
}

#[test]
#[ignore = "needs the lab"]
fn loses_nothing_when_killed() {
    OPENSTACK.loses_nothing_when_killed(&["create security_group", "create server"]);
}

/// In the style of Python Clouni's templates.
const CLOUNI_TEMPLATE: &str = "
    topology_template:
      node_templates:
        master:
          type: tosca.nodes.Compute
          properties:
            meta: role=master,tier=1
            public_address: 10.100.150.11
            private_address: 192.168.13.77
          capabilities:
            host: {properties: {num_cpus: 2, disk_size: 10 GB}}
            os: {properties: {architecture: x86_64, type: ubuntu, version: 18.04}}
            endpoint: {properties: {protocol: tcp, port: 22, initiator: target, ip_address: 0.0.0.0, ports: {dns: {protocol: udp, target: 53}}}}
        software:
          type: tosca.nodes.SoftwareComponent
          requirements: [host: master]
          interfaces: {Standard: {create: {implementation: ansible-operation-example.yaml, inputs: {test: ran}}}}
    tosca_definitions_version: tosca_simple_yaml_1_0";

fn a_held_address_is_used_and_left(project: Project) {
    let cloud = reserve();
    project.write("template.yaml", CLOUNI_TEMPLATE);
    project.deploy("-p openstack");
    project.run("logs -c test software").says(&["SUCCESSFULL ran"]);
    let described = sdk(
        "server = cloud.compute.get_server(cloud.compute.find_server('master'))
print(cloud.image.get_image(server.image.id).name, server.flavor.original_name, sorted(server.metadata.items()), server.key_name)
print(*(address['addr'] for address in server.addresses['mgmt']))
rules = cloud.network.find_security_group('master_security_group').security_group_rules
print(*sorted(f\"{r['protocol']}/{r['port_range_min']}/{r['remote_ip_prefix']}\" for r in rules if r['direction'] == 'ingress'))",
    );
    let expected = [
        "Ubuntu-Server-18.04-LTS-Bionic-Beaver c1.medium [('role', 'master'), ('tier', '1')] master_keypair",
        &format!("192.168.13.77 {HELD}"),
        "tcp/22/0.0.0.0/0 udp/53/0.0.0.0/0",
    ];
    assert_eq!(Vec::from_iter(described.lines()), expected);
    project.delete();
    assert_eq!(cloud.leftovers(), NOTHING);
    assert_eq!(sdk(&format!("print(cloud.network.find_ip('{HELD}').port_id)")), "None");
}

#[test]
#[ignore = "needs the lab"]
fn a_held_address_is_used_and_left_on_the_warm_runner() {
    a_held_address_is_used_and_left(Project::new());
}

#[test]
#[ignore = "needs the lab"]
fn a_held_address_is_used_and_left_on_the_plain_runner() {
    a_held_address_is_used_and_left(Project::new().with_env("CLOUNI_RUNNER", "plain"));
}

#[test]
#[ignore = "needs the lab"]
fn a_server_outlives_all_that_need_not_replace_it() {
    let (cloud, project) = (reserve(), Project::new());
    project.write("template.yaml", CLOUNI_TEMPLATE.split("        software:").next().unwrap());
    project.write(
        "template.yaml",
        &(project.read("template.yaml") + "tosca_definitions_version: tosca_simple_yaml_1_0"),
    );
    project.deploy("-p openstack");
    assert_eq!(project.run("ssh -c test master -- hostname").stdout, "master\n");
    let id = project.status("", "master", 1)["id"].clone();
    project
        .exits(4, "deploy -t template.yaml -p openstack -c rival --name-prefix rival-")
        .says(&[HELD, "is using"]);
    project
        .exits(4, "delete -c test --cloud lab-admin")
        .says(&["do not lead to where the cluster is", "project_id"]);

    // Another operator's key, a smaller wish, a new name, `scalable`, less metadata and no firewall.
    project.shell("mkdir ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519");
    project.edit("template.yaml", "num_cpus: 2", "num_cpus: 1");
    project.edit("template.yaml", "master:\n", "leader:\n      metadata: {renamed_from: master}\n");
    project.edit("template.yaml", "role=master,tier=1", "tier=2");
    project.edit("template.yaml", "endpoint:", "scalable: {properties: {default_instances: 1}}\n#");
    let changes = project.changes("--no-refresh");
    assert_eq!(changes[3..], ["leader[1].port update", "leader[1].server update"], "{changes:?}");
    project.deploy("--yes");
    assert_eq!(project.status("", "leader", 1)["id"], id);
    let described = sdk(&format!(
        "server = cloud.compute.get_server({id}); print(server.name, server.metadata, server.security_groups)"
    ));
    assert_eq!(described, "master_1 {'tier': '2'} [{'name': 'default'}]");
    assert_eq!(cloud.count("security_group"), 0);
    project.run("plan -c test -t template.yaml --exit-code");

    project.edit("template.yaml", "num_cpus: 1", "num_cpus: 4");
    project
        .run("plan -c test")
        .says(&["leader[1].server  replace", "\"c1.medium\" -> \"c1.large\""]);
    project.edit("template.yaml", "num_cpus: 4", "num_cpus: 64");
    project.exits(2, "plan -c test").says(&[
        "template.yaml:",
        "no flavor is large enough",
        "m1.xlarge",
    ]);
    project.edit("template.yaml", "version: 18.04", "version: 8.04");
    project.exits(2, "plan -c test").says(&["no image matches", "ubuntu-22.04"]);
    project.delete();
    assert_eq!(cloud.leftovers(), NOTHING);
}

#[test]
#[ignore = "needs the lab"]
fn the_example_serves_its_page_and_outside_templates_plan() {
    let (cloud, project) = (reserve(), Project::new());
    for name in ["tosca-server-example.yaml", "tosca-server-example-scalable.yaml"] {
        if let Some(template) = corpus(&format!("clouni/normative/{name}")) {
            project
                .run(&format!("plan -t '{}' -p openstack -c test", template.display()))
                .says(&["c1.small"]);
        }
    }
    let template = repository("examples/openstack-web/template.yaml");
    project.run(&format!("deploy -t '{}' -p openstack -c test -i instances=1", template.display()));
    let url = project.run("outputs -c test url").stdout;
    project.shell(&format!("curl --silent --fail {url}")).says(&["Hello from clouni"]);
    project.delete();
    assert_eq!(cloud.leftovers(), NOTHING);
}
