//! Modules as resources, on the lab's hosts and clouds.

use crate::kubernetes::kubectl;
use crate::support::host::{Host, key};
use crate::support::{NOTHING, Project, lab};
use crate::{amazon, kubernetes, openstack};

/// Runs Python in which `cloud` is OpenStack and `vpcs` are the template's on AWS.
fn sdks(code: &str) -> String {
    let vpcs =
        "boto3.resource('ec2').vpcs.filter(Filters=[dict(Name='tag:Name', Values=['by-module'])])";
    openstack::sdk(&format!("import boto3\nvpcs = {vpcs}\n{code}"))
}

/// The edition that each of the ten is at, as seen without Ansible. Those that are gone have none.
fn editions(project: &Project, host: &Host) -> String {
    let on_host = host.run(
        "exec 2>&-
        getent group team | cut -d: -f3 | cut -c4
        getent passwd ada | cut -d: -f5
        sudo cut -d' ' -f3 /home/ada/.ssh/authorized_keys
        stat -c %a /tmp/app | cut -c3
        sed -n 's/^edition = //p' /tmp/app.ini
        sed -n 's/^Edition //p' /tmp/motd; true",
    );
    let in_clouds = sdks(
        "for group in cloud.network.security_groups(name='by-module'): print(group.description)
for vpc in vpcs: print(*(tag['Value'] for tag in vpc.tags if tag['Key'] == 'edition'))",
    );
    let here = project.shell("stat -c %a app.key | cut -c3").stdout;
    let map = kubectl("get configmap by-module --ignore-not-found -o jsonpath={.data.edition}");
    [on_host, here, in_clouds, map].concat().split_whitespace().collect()
}

#[test]
#[ignore = "needs the lab"]
fn ten_modules_are_created_updated_repaired_and_deleted() {
    let (project, host) = (Project::new(), Host::new("31.1"));
    let clouds = [openstack::reserve(), amazon::reserve(), kubernetes::reserve()];
    project.write("template.yaml", include_str!("fixtures/ten_modules.yaml"));
    let public_key = std::fs::read_to_string(key().with_extension("pub")).unwrap();
    project.deploy(&format!(
        "{} -i address={} -i 'public_key={}' -i 'folder={}' -i edition=1",
        lab::host_access(),
        host.address,
        public_key.trim(),
        project.path("").display()
    ));
    assert_eq!(editions(&project, &host), "1".repeat(10));

    // With no `--yes`, a replacement would be refused.
    project.run("deploy -c test -i edition=2 --no-refresh").says(&["10 to update"]);
    assert_eq!(editions(&project, &host), "2".repeat(10));

    host.run(
        "sudo groupmod -g 3009 team; sudo usermod -c 9 ada; sudo rm /home/ada/.ssh/authorized_keys
        rmdir /tmp/app; sed -i s/2/9/ /tmp/app.ini /tmp/motd",
    );
    project.shell("chmod 607 app.key");
    kubectl("delete configmap by-module");
    let firewall = project.run("outputs -c test firewall").stdout;
    sdks(&format!(
        "cloud.network.update_security_group('{}', description='9')
for vpc in vpcs: vpc.create_tags(Tags=[dict(Key='edition', Value='9')])",
        firewall.trim()
    ));
    project.run("reconcile -c test").says(&["3 to create, 7 to update"]);
    assert_eq!(editions(&project, &host), "2".repeat(10));
    let status = project.run("status -c test --check --exit-code");
    assert!(!status.stdout.contains("could not be checked"), "{}", status.stdout);

    project.remove("template.yaml");
    project.delete();
    assert_eq!(editions(&project, &host), "");
    clouds.iter().for_each(|cloud| assert_eq!(cloud.leftovers(), NOTHING));
}

mod long {
    use super::*;

    #[test]
    #[ignore = "needs the lab"]
    fn a_module_runs_on_each_server_and_follows_one_that_is_lost() {
        let (project, cloud) = (Project::new(), amazon::reserve());
        project.topology(
            "
            node_templates:
              web:
                type: Compute
                properties: {public_address: auto}
                capabilities:
                  scalable: {properties: {default_instances: 2, max_instances: 2}}
                  os: {properties: {distribution: ubuntu}}
              person:
                type: module.ansible.builtin.user
                metadata: {become: true}
                properties: {name: ada, comment: {get_attribute: [HOST, private_address]}}
                requirements: [host: web]",
        );
        let has_user = |number| {
            let hosts = project.run("inventory -c test --list").json();
            let address = &hosts["_meta"]["hostvars"][format!("web-{number}")]["private_address"];
            let entry = project.run(&format!("ssh -c test web[{number}] -- getent passwd ada"));
            entry.says(&[&format!(":{}:", address.as_str().unwrap())]);
        };
        project.deploy("-p amazon --ssh-from 0.0.0.0/0");
        has_user(1);
        (amazon::AMAZON.delete_server)(project.status("", "web", 2)["id"].as_str().unwrap());
        project.run("reconcile -c test").says(&["person[2] create user"]);
        has_user(2);
        project.delete();
        assert_eq!(cloud.leftovers(), NOTHING);
    }
}
