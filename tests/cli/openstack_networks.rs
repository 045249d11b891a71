//! Networks, ports, trunks and volumes on the lab's OpenStack.

use crate::openstack::{OPENSTACK, reserve, sdk};
use crate::support::{NOTHING, Project, Ran};

#[test]
#[ignore = "needs the lab"]
fn takes_the_starter() {
    OPENSTACK.takes_the_starter();
}

#[test]
#[ignore = "needs the lab"]
fn runs_the_three_tier_example() {
    OPENSTACK.runs_the_three_tier_example(|| {
        sdk("
owners = {g.id: g.name.removesuffix('_security_group') for g in cloud.network.security_groups() if '_server' in g.name}
rules = [r for r in cloud.network.security_group_rules(direction='ingress') if r.security_group_id in owners]
print(*sorted(f'{owners[r.security_group_id]} {r.port_range_min} {r.remote_ip_prefix or owners[r.remote_group_id]}' for r in rules), sep='\\n')")
    });
}

#[test]
#[ignore = "needs the lab"]
fn a_volume_and_a_port_outlive_their_server() {
    OPENSTACK.a_volume_and_a_port_outlive_their_server(["c1.small", "m1.small"], |id| {
        sdk(&format!("import base64
server = openstack.connect('lab-admin').compute.get_server('{id}')
[volume] = [cloud.block_storage.get_volume(v.id) for v in server.attached_volumes]
print(server.flavor.original_name, server.metadata['team'], base64.b64decode(server.user_data).decode(), volume.id, volume.size)"))
    });
}

/// The server names its port as Python Clouni's templates do.
const TRUNK: &str = "
    node_templates:
      old: {type: tosca.nodes.network.Network, properties: {network_name: mgmt}}
      new:
        type: tosca.nodes.network.Network
        properties: {network_name: fresh, cidr: 10.44.0.0/24, start_ip: 10.44.0.50, end_ip: 10.44.0.99, dns_nameservers: [10.44.0.2]}
      vlan: {type: tosca.nodes.network.Port, requirements: [link: old]}
      uplink:
        type: tosca.nodes.network.Trunk
        properties: {ip_address: 10.44.0.60, segmentations: {one: {port_name: vlan, segmentation_id: 100}}}
        requirements: [link: new]
      box:
        type: Compute
        properties:
          image: cirros-0.4.0
          availability_zone: nova
          anti_affinity: true
          boot_from_volume: true
          ports: {only: {port_name: {get_property: [uplink, ip_address]}}}";

#[test]
#[ignore = "needs the lab"]
fn a_server_boots_on_a_trunk_with_the_variables_of_an_rc_file() {
    let (cloud, project) = (reserve(), Project::new());
    project.topology(TRUNK);
    let rc =
        sdk("print(*(f'OS_{k.upper()}={v}' for k, v in cloud.config.get_auth_args().items()))");
    let run = |line: &str| {
        let mut command = project.command(line);
        command.env_remove("OS_CLOUD").env_remove("OS_CLIENT_CONFIG_FILE");
        command.envs(rc.split(' ').map(|pair| pair.split_once('=').unwrap()));
        Ran::of(command.output().unwrap()).with_status(0)
    };
    run("deploy -t template.yaml -p openstack -c test");
    project.edit("template.yaml", "segmentation_id: 100", "segmentation_id: 200");
    project.edit("template.yaml", "[10.44.0.2]", "[10.44.0.3]");
    run("deploy -c test");
    run("plan -c test --exit-code");
    let described = sdk("
server = cloud.compute.get_server(cloud.compute.find_server('box'))
trunk, subnet = cloud.network.find_trunk('uplink'), cloud.network.find_subnet('fresh')
[subport] = trunk.sub_ports
print(cloud.network.get_port(trunk.port_id).device_id == server.id, cloud.network.get_port(subport['port_id']).name, subport['segmentation_id'])
print(subnet.dns_nameservers, subnet.allocation_pools[0]['start'], cloud.network.find_router('fresh_router'))
group = cloud.compute.find_server_group('box_server_group')
print(group.policy, group.member_ids == [server.id], cloud.block_storage.get_volume(server.attached_volumes[0].id).size)");
    let expected = ["True vlan 200", "['10.44.0.3'] 10.44.0.50 None", "anti-affinity True 10"];
    assert_eq!(Vec::from_iter(described.lines()), expected);
    project.edit("template.yaml", "10.44.0.0/24", "10.44.0.0/23");
    run("plan -c test").says(&["uplink.port", "`new.subnet` is replaced", "box[1].server"]);
    run("delete -c test");
    crate::support::eventually("the root volume's removal", || cloud.count("volume") == 0);
    assert_eq!(cloud.leftovers(), NOTHING);
    assert_eq!(sdk("print(cloud.network.find_network('mgmt').name)"), "mgmt");
}
