//! What takes too long for every run, as each command imports the whole SDK.

use std::time::Duration;

use super::{AZURE, api, reserve, with_machine};
use crate::kills::cloud_life;
use crate::support::{NOTHING, Project, Ran};

#[test]
#[ignore = "needs the lab"]
fn scales_replaces_and_repairs() {
    AZURE.scales_replaces_and_repairs();
}

#[test]
#[ignore = "needs the lab"]
fn touches_only_what_is_its_own() {
    AZURE.touches_only_what_is_its_own();
}

#[test]
#[ignore = "needs the lab"]
fn loses_nothing_when_killed() {
    AZURE.loses_nothing_when_killed(&["create resource_group", "create vm"]);
}

#[test]
#[ignore = "needs the lab"]
fn runs_the_three_tier_example() {
    AZURE.runs_the_three_tier_example(|| {
        api("
lines = []
for group in listed('Network/networkSecurityGroups'):
    *allowed, last = sorted((r['properties'] for r in group['properties']['securityRules']), key=lambda r: r['priority'])
    assert (last['access'], last['sourceAddressPrefix'], last['destinationPortRange']) == ('Deny', '*', '*')
    for rule in allowed:
        source = rule.get('sourceAddressPrefix') or get(rule['sourceApplicationSecurityGroups'][0]['id'])['name']
        lines.append(f\"{group['name']} {rule['destinationPortRange']} {source}\")
print('\\n'.join(sorted(lines)).replace('_nsg', '').replace('_asg', ''))")
    });
}

#[test]
#[ignore = "needs the lab"]
fn a_volume_and_a_port_outlive_their_server() {
    AZURE.a_volume_and_a_port_outlive_their_server(["Standard_B1s", "Standard_F2s_v2"], |id| {
        with_machine(id, "
has = get('/_lab/stored' + vm['id'])['properties']
[disk] = [d['managedDisk']['id'] for d in has['storageProfile']['dataDisks'] if d['lun'] == 0]
data = base64.b64decode(has['osProfile']['customData']).decode()
print(has['hardwareProfile']['vmSize'], vm['tags']['team'], data, disk, get(disk)['properties']['diskSizeGB'])")
    });
}

#[test]
#[ignore = "needs the lab"]
fn a_cluster_keeps_its_place_and_leaves_what_others_put_in_its_groups() {
    let (cloud, project) = (reserve(), Project::new());
    let held = api("print(public_ip('Shared', 'Held')['properties']['ipAddress'])");
    project.shell(
        r#"mkdir ~/.azure; printf '%s\n' [work] "subscription_id = $AZURE_SUBSCRIPTION_ID" \
        "tenant = $AZURE_TENANT" "client_id = $AZURE_CLIENT_ID" "secret = $AZURE_SECRET" \
        'location = East US' >~/.azure/credentials"#,
    );
    let project = project.with_env("AZURE_LOCATION", "").with_env("AZURE_SECRET", "another's");
    project.topology(&format!(
        "
        node_templates:
          data: {{type: BlockStorage, metadata: {{resource_group: Shared}}}}
          Box:
            type: Compute
            properties: {{public_address: {held}, availability_zone: '2', labels: {{old: label}}}}
            capabilities:
              host: {{properties: {{mem_size: 2 GB, disk_size: 40 GiB}}}}
              os: {{properties: {{distribution: ubuntu, architecture: arm64}}}}
            requirements:
              - local_storage: {{node: data, relationship: {{type: AttachesTo, properties: {{location: /data, device: '5'}}}}}}"
    ));
    project.deploy("-p azure --cloud work");
    let server = project.status("", "Box", 1);
    assert_eq!(server["address"], held);
    let described = with_machine(server["id"].as_str().unwrap(), "
storage, own = vm['properties']['storageProfile'], nic['properties']['ipConfigurations'][0]['properties']
[data], image = storage['dataDisks'], storage['imageReference']
print(vm['properties']['hardwareProfile']['vmSize'], *vm['zones'], image['sku'], image['version'], storage['osDisk']['diskSizeGB'])
print(data['lun'], data['managedDisk']['id'].split('/')[4], own['subnet']['id'].split('/')[4])
public_ip('box_rg', 'theirs')");
    assert_eq!(
        described,
        "Standard_B2pls_v2 2 server-arm64 24.04.202611120 40\n5 shared default_network_rg"
    );

    // Azure cannot rename the machine, and must not have to.
    let scalable = "scalable: {properties: {max_instances: 2}}\n        os:";
    project.edit("template.yaml", "os:", scalable);
    project.edit("template.yaml", "{old: label}", "{}");
    assert_eq!(project.changes("--no-refresh"), ["Box[1].vm update"]);

    Ran::of(
        project.command("delete -c test").env("AZURE_LOCATION", "westeurope").output().unwrap(),
    )
    .with_status(4)
    .says(&["do not lead to where the cluster is", "westeurope"]);
    project.exits(1, "delete -c test").says(&["`box_rg` is left", "publicIPAddresses/theirs"]);
    let names = || {
        Vec::from_iter(cloud.leftovers().iter().map(|it| it.split(' ').nth(2).unwrap().to_owned()))
    };
    assert_eq!(names(), ["Held", "theirs", "box_rg"]);

    // A namesake of the cluster's group is not the cluster's.
    api("delete(f'{GROUPS}/box_rg')\nput(f'{GROUPS}/box_rg', {'location': 'eastus'})");
    project.delete();
    assert_eq!(names(), ["Held", "box_rg"]);
    api("delete(f'{GROUPS}/box_rg')\ndelete(listed('Network/publicIPAddresses')[0]['id'])");
    assert_eq!(cloud.leftovers(), NOTHING);
}

#[test]
#[ignore = "needs the lab"]
fn a_machine_outlives_changes_to_its_network_its_address_and_its_peers() {
    let (cloud, project) = (reserve(), Project::new());
    let held = api("print(public_ip('Shared', 'Spare')['properties']['ipAddress'])");
    project.topology(
        "
        node_templates:
          inside: {type: tosca.nodes.network.Network, properties: {cidr: 10.44.0.0/24, dns_nameservers: [10.44.0.9]}}
          box:
            type: Compute
            metadata: {ssh_user: keeper}
            properties: {public_address: auto, image: 'SUSE:sles-15-sp6:gen2:latest'}
            capabilities: {endpoint: {properties: {port: 22, ip_address: 0.0.0.0/0}}}
          store: {type: DBMS, properties: {port: 7000}, requirements: [host: box]}
          rows: {type: Database, properties: {name: rows}, requirements: [host: store]}
          reader:
            type: SoftwareComponent
            requirements:
              - host: box
              - dependency: {node: rows, capability: database_endpoint, relationship: ConnectsTo}",
    );
    let network = "f'{GROUPS}/inside_rg/providers/Microsoft.Network/virtualNetworks/inside'";
    let servers = format!(
        "print(*get({network})['properties'].get('dhcpOptions', {{}}).get('dnsServers', []))"
    );
    let counts =
        || ["publicIPAddresses", "applicationSecurityGroups"].map(|kind| cloud.count(kind));
    project.deploy("-p azure");
    let id = project.status("", "box", 1)["id"].clone();
    assert_eq!((api(&servers), counts()), ("10.44.0.9".into(), [2, 1]));

    project.edit("template.yaml", ", dns_nameservers: [10.44.0.9]", "");
    project.edit("template.yaml", "public_address: auto", &format!("public_address: {held}"));
    project.edit("template.yaml", "relationship: ConnectsTo", "relationship: DependsOn");
    project.edit("template.yaml", "{ssh_user: keeper}", "{}");
    project.deploy("--yes");
    let server = project.status("", "box", 1);
    assert!(server["id"] == id && server["address"] == held, "{server}");
    assert_eq!((api(&servers), counts()), (String::new(), [1, 0]));
    assert_eq!(project.run("ssh -c test box -- whoami").stdout, "keeper\n");
    project.assert_up_to_date();

    let theirs = format!("{network} + '/subnets/theirs'");
    api(&format!("put({theirs}, {{'properties': {{'addressPrefix': '10.44.0.0/28'}}}})"));
    project.exits(1, "delete -c test").says(&["`inside` is left", "subnets/theirs"]);
    api(&format!("delete({theirs})\ndelete(listed('Network/publicIPAddresses')[0]['id'])"));
    project.delete();
    assert_eq!(cloud.leftovers(), NOTHING);
}

#[test]
#[ignore = "needs the lab"]
fn a_run_that_is_killed_at_any_moment_is_finished_by_the_next() {
    cloud_life(&AZURE, |life| life.kill_at_random(1, Duration::from_secs(20)));
}
