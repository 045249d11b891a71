//! The provider `amazon`, on the lab's moto.

use std::sync::Mutex;

use crate::clouds::Cloud;
use crate::support::lab::{self, Reservation};
use crate::support::{NOTHING, Project, Ran};

static TURN: Mutex<()> = Mutex::new(());

pub fn reserve() -> Reservation {
    Reservation::new("aws", &TURN)
}

/// Runs Python in which `ec2` is boto3's resource of that name.
pub fn sdk(code: &str) -> String {
    lab::python(&format!("import base64, boto3\nec2 = boto3.resource('ec2')\n{code}"))
}

fn with_instance(id: &str, code: &str) -> String {
    sdk(&format!("instance = ec2.Instance('{id}')\neni = instance.network_interfaces[0]\n{code}"))
}

pub const AMAZON: Cloud = Cloud {
    provider: "amazon",
    reserve,
    server_kind: "instance",
    server_role: "instance",
    networking: "{public_address: auto}",
    delete_server: |id| _ = with_instance(id, "instance.terminate()"),
    detach_address: |id| {
        let address =
            "next(a for a in ec2.vpc_addresses.all() if a.network_interface_id == eni.id)";
        with_instance(id, &format!("{address}.association.delete()"));
    },
    remove_rule: |id| {
        let group = "group = ec2.SecurityGroup(eni.groups[0]['GroupId'])";
        with_instance(
            id,
            &format!("{group}\ngroup.revoke_ingress(IpPermissions=group.ip_permissions)"),
        );
    },
    // Only STS answers. The modules retry a refused connection for long, but not a malformed URL.
    outage: |_| vec![("AWS_ENDPOINT_URL_EC2", "nowhere".into())],
};

#[test]
#[ignore = "needs the lab"]
fn scales_replaces_and_repairs() {
    AMAZON.scales_replaces_and_repairs();
}

#[test]
#[ignore = "needs the lab"]
fn touches_only_what_is_its_own() {
    AMAZON.touches_only_what_is_its_own();
}

#[test]
#[ignore = "needs the lab"]
fn loses_nothing_when_killed() {
    AMAZON.loses_nothing_when_killed(&["create group", "create instance"]);
}

#[test]
#[ignore = "needs the lab"]
fn takes_the_starter() {
    AMAZON.takes_the_starter();
}

#[test]
#[ignore = "needs the lab"]
fn runs_the_three_tier_example() {
    AMAZON.runs_the_three_tier_example(|| {
        sdk("
owners = {g.id: g.group_name.split('_server')[0] + '_server' for g in ec2.security_groups.all() if '_server' in g.group_name}
rules = [(owner, p) for id, owner in owners.items() for p in ec2.SecurityGroup(id).ip_permissions]
sources = lambda p: [r['CidrIp'] for r in p['IpRanges']] + [owners[g['GroupId']] for g in p['UserIdGroupPairs']]
print(*sorted(f\"{owner} {p['FromPort']} {source}\" for owner, p in rules for source in sources(p)), sep='\\n')")
    });
}

#[test]
#[ignore = "needs the lab"]
fn a_volume_and_a_port_outlive_their_server() {
    AMAZON.a_volume_and_a_port_outlive_their_server(["t2.micro", "t3.small"], |id| {
        with_instance(id, "
data = base64.b64decode(instance.describe_attribute(Attribute='userData')['UserData']['Value']).decode()
[volume] = [ec2.Volume(d['Ebs']['VolumeId']) for d in instance.block_device_mappings if d['DeviceName'] == '/dev/sdf']
print(instance.instance_type, *(t['Value'] for t in instance.tags if t['Key'] == 'team'), data, volume.id, volume.size)")
    });
}

#[test]
#[ignore = "needs the lab"]
fn a_profile_is_pinned_and_a_held_address_and_a_full_bucket_are_left() {
    let (cloud, project) = (reserve(), Project::new());
    let held = sdk("print(ec2.meta.client.allocate_address(Domain='vpc')['PublicIp'])");
    let keys = "aws_access_key_id = CLOUNILABACCESSKEYID\naws_secret_access_key = any";
    project.write("profiles", &format!("[work]\n{keys}"));
    let project = project.with_env("AWS_SHARED_CREDENTIALS_FILE", "profiles");
    project.topology(&format!(
        "
        node_templates:
          files: {{type: ObjectStorage, properties: {{name: clouni-test-files}}}}
          box:
            type: Compute
            properties: {{public_address: {held}, meta: any text, availability_zone: us-east-1b}}
            capabilities:
              host: {{properties: {{mem_size: 2 GB, disk_size: 30 GB}}}}
              os: {{properties: {{distribution: ubuntu, architecture: arm64}}}}"
    ));
    project.exits(1, "plan -t template.yaml -p amazon -c test --cloud none").says(&["none"]);
    project.deploy("-p amazon --cloud work");
    let server = project.status("", "box", 1);
    assert_eq!(server["address"], held);
    let described = with_instance(server["id"].as_str().unwrap(), "
[disk] = instance.volumes.all()
print(instance.instance_type, instance.image_id, disk.size, instance.subnet.availability_zone, *(t['Value'] for t in instance.tags if t['Key'] == 'metadata'))
boto3.client('s3').put_object(Bucket='clouni-test-files', Key='precious')");
    assert_eq!(described, "t4g.small ami-0b000000000002404 28 us-east-1b any text");

    Ran::of(project.command("delete -c test").env("AWS_REGION", "eu-west-1").output().unwrap())
        .with_status(4)
        .says(&["do not lead to where the cluster is", "eu-west-1"]);
    project.exits(1, "delete -c test").says(&["BucketNotEmpty"]);
    let still_held = format!(
        "
boto3.client('s3').delete_object(Bucket='clouni-test-files', Key='precious')
[address] = ec2.vpc_addresses.filter(PublicIps=['{held}'])
print(address.network_interface_id or 'detached')
address.release()"
    );
    assert_eq!(sdk(&still_held), "detached");
    project.delete();
    assert_eq!(cloud.leftovers(), NOTHING);
}

#[test]
#[ignore = "needs the lab"]
fn a_secret_that_the_cloud_lists_is_not_kept() {
    let (cloud, project) = (reserve(), Project::new());
    project.topology(
        "
        inputs: {token: {type: string}}
        node_templates:
          net:
            type: amazon.nodes.VpcNet
            properties: {name: tagged, cidr_block: 10.77.0.0/24, tags: {pin: {get_input: token}}}",
    );
    project.deploy("-p amazon -i token=marker-listed");
    assert!(project.state("listings.json").exists());
    project.run("deploy -c test");
    assert_eq!(project.changes("--no-refresh"), NOTHING);
    let found = project.shell("grep -rl marker-listed ~ || true");
    assert_eq!(found.stdout, "");
    project.delete();
    assert_eq!(cloud.leftovers(), NOTHING);
}
