//! Computes that take their hosts from `--inventory`.

use std::fs;

use crate::hosts::visitor;
use crate::support::host::{Host, key};
use crate::support::lab::host_access;
use crate::support::{NOTHING, Project, repository, sorted};

/// Hosts that are all this machine, so that a test needs no SSH.
const LOCAL: &str = "[all:vars]\nansible_connection=local\nansible_python_interpreter={{ ansible_playbook_python }}\n";

/// `app`, on the Compute `nodes`, notes each operation with its host's name and variable `note`.
fn noting() -> Project {
    let project = Project::new();
    project.edit(
        "note.yml",
        "{{ value | default('') }}",
        "{{ inventory_hostname }} {{ note | default('') }}",
    );
    project.nodes("nodes: {type: Compute}\napp: {type: Brief, metadata: {rerun: changed}, requirements: [host: nodes]}");
    project
}

#[test]
fn hosts_join_and_leave_by_name_and_need_no_inventory_to_go() {
    let project = noting();
    let groups = "[nodes:children]\nfront\n[front:vars]\nnote={{ colour }}\ncolour=red\n";
    project.write("hosts/main.ini", &format!("{LOCAL}{groups}[front]\nn[1:3]\n"));
    project.write("hosts/host_vars/n2.yml", "colour: blue");
    // The project's variables rank above those of an inventory's groups, as a playbook's do.
    project.write("group_vars/app.yml", "colour: green");
    assert_eq!(
        sorted(project.deploy("--inventory hosts")),
        ["app create n1 green", "app create n2 blue", "app create n3 green"]
    );
    project.assert_up_to_date();

    project.edit("hosts/main.ini", "n[1:3]", "n[2:4]");
    project.write("hosts/host_vars/n3.yml", "note: !unsafe '{{ data }}'");
    project.exits(4, "deploy -c test").says(&["app[n1]", "variable `note`"]);
    assert_eq!(
        sorted(project.deploy("--yes")),
        ["app create n3 {{ data }}", "app create n4 green", "app delete n1 green"]
    );
    let listed = project.run("inventory -c test --list").json();
    assert_eq!(listed["front"]["hosts"], serde_json::json!(["n2", "n3", "n4"]));

    project.write("hosts/main.ini", "[nodes\n");
    project.exits(2, "deploy -c test --yes").says(&["main.ini"]);
    project.remove("hosts");
    project.exits(2, "deploy -c test --yes").says(&["cannot read the inventory"]);
    assert_eq!(
        sorted(project.delete()),
        ["app delete n2 blue", "app delete n3 {{ data }}", "app delete n4 green"]
    );
}

#[test]
fn secrets_of_an_inventory_stay_secrets() {
    let project = noting();
    project.write("password", "open sesame");
    project.write("hosts/main.ini", &format!("{LOCAL}[nodes]\nn1 api_token=marker-named\n"));
    project.write("hosts/group_vars/nodes/vault.yml", "first: marker-file");
    let vault = crate::support::RUNTIME.program("ansible-vault");
    project.shell(&format!(
        "vault() {{ '{}' \"$@\" --vault-password-file password; }}
        vault encrypt hosts/group_vars/nodes/vault.yml
        vault encrypt_string marker-inline --name second > hosts/group_vars/nodes/open.yml
        printf '\\nnote: \"{{{{ first }}}} {{{{ second }}}} {{{{ api_token }}}}\"' >> hosts/group_vars/nodes/open.yml",
        vault.display()
    ));
    project.exits(2, "plan -t template.yaml -c test --inventory hosts").says(&["vault"]);
    let values = "n1 marker-file marker-inline marker-named";
    assert_eq!(
        project.deploy("-vvv --inventory hosts --vault-password-file password"),
        [format!("app create {values}")]
    );
    assert!(!project.run("inventory -c test").stdout.contains("marker-"));
    project.remove("hosts");
    assert_eq!(project.delete(), [format!("app delete {values}")]);
    project.shell(
        "grep -qr 'app delete\\|app.*n1' ~/.local/state && ! grep -r marker- ~/.local/state",
    );
}

#[test]
fn unknown_names_are_refused_before_any_change() {
    let project = noting();
    project.write("hosts.ini", &format!("{LOCAL}[node]\nn1\n[spare]\nn1\n"));
    project.exits(2, "deploy -t template.yaml -c test --inventory hosts.ini").says(&[
        "node `nodes`",
        "no host or group",
        "did you mean `node`?",
    ]);

    project.edit("hosts.ini", "[node]", "[nodes]");
    project.write(
        "site.yml",
        "- {hosts: 'spare:!other', gather_facts: false}\n- import_playbook: more.yml",
    );
    project.write("more.yml", "- {hosts: 'app:&nodez', gather_facts: false}");
    let last = "last: {type: Root, requirements: [dependency: app], interfaces: {Standard: {operations: {create: site.yml}}}}";
    project.edit(
        "template.yaml",
        "nodes: {type: Compute}",
        &format!("nodes: {{type: Compute}}\n    {last}"),
    );
    project.exits(2, "deploy -t template.yaml -c test --inventory hosts.ini").says(&[
        "aimed at `nodez`",
        "more.yml:1",
        "did you mean `nodes`?",
    ]);
    assert_eq!(project.journal(), NOTHING);

    project.edit(
        "site.yml",
        "gather_facts: false",
        "gather_facts: false, tasks: [group_by: {key: nodez}]",
    );
    assert_eq!(project.deploy("--inventory hosts.ini"), ["app create n1"]);
}

#[test]
#[ignore = "needs the lab"]
fn one_dead_host_fails_alone_and_a_rerun_touches_no_other() {
    let hosts = ["10.1", "10.2"].map(Host::new);
    let project = Project::new();
    project.nodes(&format!("nodes: {{type: Compute}}\n{}", visitor(&project, "app", "nodes")));
    project.write(
        "hosts.yml",
        "nodes: {hosts: {a: {ansible_host: 198.19.10.1}, b: {ansible_host: 198.19.10.2}}}",
    );
    fs::copy(key(), project.path("key")).unwrap();
    project.write(
        "group_vars/nodes.yml",
        "{ansible_user: '{{ login }}', login: ubuntu, ansible_ssh_private_key_file: key}",
    );
    hosts[0].plug_in(false);
    project
        .exits(1, "deploy -t template.yaml -c test --inventory hosts.yml --ssh-timeout 0")
        .says(&["app[a,b] configure", "198.19.10.1 as `ubuntu`", "no route"]);
    assert_eq!(hosts[1].read("visits"), "configure");

    hosts[0].plug_in(true);
    let before = hosts[1].logins();
    project.run("deploy -c test");
    assert_eq!(hosts[1].logins(), before);
    assert_eq!(hosts[0].read("visits"), "configure");
}

#[test]
#[ignore = "needs the lab"]
fn fleet_example_reaches_fifty_hosts_of_a_range() {
    let hosts: Vec<_> = std::thread::scope(|scope| {
        let quarter = |first| {
            (first..=50)
                .step_by(4)
                .map(|n| Host::starting(&format!("11.{n}"), &[]))
                .collect::<Vec<_>>()
        };
        let threads = [1, 2, 3, 4].map(|first| scope.spawn(move || quarter(first)));
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    let project = Project::new();
    let names: String =
        (1..=50).map(|n| format!("Host node-{n:02}\nHostName 198.19.11.{n}\n")).collect();
    project.shell(&format!("mkdir ~/.ssh; umask 077; echo '{names}' > ~/.ssh/config"));
    let [template, inventory] =
        ["template.yaml", "inventory.ini"].map(|name| repository("examples/fleet").join(name));
    project
        .run(&format!(
            "deploy -t {} --inventory {} -c test {}",
            template.display(),
            inventory.display(),
            host_access()
        ))
        .says(&["banner[node-01..node-25] configure", "banner[node-26..node-50] configure"]);
    for host in &hosts {
        let number: u32 = host.address.rsplit('.').next().unwrap().parse().unwrap();
        let rack = if number <= 25 { "A" } else { "B" };
        let banner = format!("This is node-{number:02}, in rack {rack}. Ask the operations team.");
        assert_eq!(host.read("/etc/motd.clouni"), banner);
    }
}
