//! Reaching hosts that exist: connections, host keys, facts and clear failures.

use std::fs;

use crate::support::host::{Host, key};
use crate::support::lab::host_access;
use crate::support::{Project, repository};

/// A node on `host` whose `configure` and `delete` add a line to `~/visits` there.
pub fn visitor(project: &Project, name: &str, host: &str) -> String {
    project.write("visit.yml", include_str!("fixtures/visit.yml"));
    let operation = |op| format!("{op}: {{implementation: visit.yml, inputs: {{op: {op}}}}}");
    let operations = ["configure", "delete"].map(operation).join(", ");
    format!(
        "{name}: {{type: SoftwareComponent, requirements: [host: {host}], interfaces: {{Standard: {{operations: {{{operations}}}}}}}}}"
    )
}

pub fn compute(name: &str, address: &str) -> String {
    format!("{name}: {{type: Compute, attributes: {{public_address: '{address}'}}}}")
}

/// A project with one visitor, `app`, on the Compute `server`.
fn visiting(address: &str) -> Project {
    let project = Project::new();
    project.nodes(&[compute("server", address), visitor(&project, "app", "server")].join("\n"));
    project
}

fn deploy(options: &str) -> String {
    format!("deploy -t template.yaml -c test {} {options}", host_access())
}

#[test]
#[ignore = "needs the lab"]
fn clusters_behind_different_bastions_share_an_address_and_no_connection() {
    let bastions = ["1.1", "1.2"].map(Host::new);
    let inners = [0, 1].map(|at| Host::behind(&bastions[at], "1.9"));
    let project = Project::new();
    let template = repository("examples/behind-bastion/template.yaml");
    let deploy = |at: usize| {
        let (template, access, jump) = (template.display(), host_access(), &bastions[at].address);
        format!("deploy -t {template} -c c{at} -i address=198.19.1.9 {access} --jump {jump}")
    };
    let before = [&bastions[0], &inners[0]].map(Host::logins);
    for child in [0, 1].map(|at| project.spawn(&deploy(at))) {
        crate::support::Ran::after(child).with_status(0);
    }
    assert_eq!([&bastions[0], &inners[0]].map(Host::logins), before.map(|count| count + 1));
    for (at, inner) in inners.iter().enumerate() {
        let answer = project.run(&format!("ssh -c c{at} inner -- whereami")).stdout;
        assert_eq!(answer, format!("You are on {}.\n", inner.name));
    }
    assert_eq!(project.run("outputs -c c0 distribution").stdout, "Debian\n");

    inners[0].plug_in(false);
    project.exits(1, "delete -c c0 --ssh-timeout 0").says(&[
        "inner-1",
        "198.19.1.9 as `ubuntu` through 198.19.1.1",
        "no route",
    ]);
    bastions[0].plug_in(false);
    project
        .exits(1, "delete -c c0 --ssh-timeout 0")
        .says(&["its jump host: cannot reach 198.19.1.1"]);
}

#[test]
#[ignore = "needs the lab"]
fn failures_name_their_cause_and_only_a_late_sshd_is_waited_for() {
    let host = Host::starting("2.1", &["--delay", "2"]);
    let project = visiting(&host.address);
    project.run(&deploy("--ssh-timeout 10m"));
    assert_eq!(host.read("visits"), "configure");

    // Were these waited for, the run would end at `--timeout` and say so.
    let again = "--reconfigure --ssh-timeout 10m --timeout 2m";
    project.exits(1, &format!("deploy -c test {again} --ssh-user nobody")).says(&[
        "server-1",
        "198.19.2.1 as `nobody`",
        "the key was rejected",
    ]);
    drop(host);
    let host = Host::new("2.1");
    let changed = project.exits(1, &deploy(again)).says(&["its host key has changed"]);
    assert_eq!(host.read("visits"), "");
    project.shell(changed.stderr.split('`').find(|part| part.starts_with("ssh-keygen")).unwrap());

    host.run("sudo rm /usr/bin/python3* && sudo rm -f /usr/local/bin/python3*");
    project.exits(1, &deploy(again)).says(&["198.19.2.1 as `ubuntu`", "it has no Python"]);
    project.edit(
        "template.yaml",
        "server: {type: Compute,",
        "server: {type: Compute, metadata: {ssh_port: 2222},",
    );
    project.exits(1, &deploy("--ssh-timeout 0")).says(&["port 2222", "the connection is refused"]);
}

#[test]
#[ignore = "needs the lab"]
fn the_users_ssh_configuration_and_known_hosts_apply() {
    let host = Host::new("3.1");
    let project = visiting("alias");
    let known = project.home().join("my hosts");
    let config = format!(
        "Host alias\nHostName ::ffff:{}\nUser ubuntu\nIdentityFile {}\nStrictHostKeyChecking yes\nUserKnownHostsFile \"{}\"\n",
        host.address,
        key().display(),
        known.display()
    );
    project.shell("mkdir ~/.ssh; umask 077; touch ~/.ssh/config");
    fs::write(project.home().join(".ssh/config"), config).unwrap();
    project.exits(1, "deploy -t template.yaml -c test").says(&["its host key is not known"]);

    let line =
        format!("::ffff:{} {}\n", host.address, host.read("/etc/ssh/ssh_host_ed25519_key.pub"));
    fs::write(&known, &line).unwrap();
    project.deploy("");
    assert_eq!(host.read("visits"), "configure");
    assert_eq!(fs::read_to_string(known).unwrap(), line);
}

#[test]
#[ignore = "needs the lab"]
fn passwords_log_in_and_become_over_ipv6_and_show_nowhere() {
    let bastion = Host::new("4.1");
    bastion.run(
        "sudo useradd -m guest && echo guest:marker-pass-4 | sudo chpasswd \
         && echo 'guest ALL=(ALL) ALL' | sudo tee /etc/sudoers.d/guest \
         && sudo /usr/sbin/sshd -p 2222 -o PasswordAuthentication=yes -o ListenAddress=::1",
    );
    let project = Project::new().with_env("RIGHT", "marker-pass-4").with_env("WRONG", "other");
    project.write("spy.yml", r#"
        - ansible.builtin.shell: cat /proc/[0-9]*/cmdline > {{ lookup('env', 'PROJECT') | quote }}/argv; true
          delegate_to: localhost
          become: false
        - ansible.builtin.copy: {content: "{{ ansible_become_password }}", dest: /etc/proof, mode: "0644"}
    "#);
    project.nodes("
        server: {type: Compute, metadata: {ssh_user: guest, ssh_port: 2222}, attributes: {public_address: '::1'}}
        app:
          type: SoftwareComponent
          metadata: {become: true}
          requirements: [host: server]
          interfaces: {Standard: {operations: {create: spy.yml}}}
    ");
    let options = "--jump ubuntu@198.19.4.1 --become-password env:RIGHT --ssh-password";
    project.exits(2, &deploy(&format!("{options} env:UNSET"))).says(&["$UNSET"]);
    project.exits(1, &deploy(&format!("{options} env:WRONG"))).says(&["the password was rejected"]);
    let ran = project.run(&deploy(&format!("-vvv {options} env:RIGHT")));
    assert_eq!(bastion.read("/etc/proof"), "marker-pass-4");
    let argv = String::from_utf8_lossy_owned(fs::read(project.path("argv")).unwrap());
    assert!(argv.contains("env:RIGHT") && !argv.contains("marker-pass-4"));
    assert!(!ran.stderr.contains("marker-pass-4"));
    project.shell("grep -qr guest ~/.local/state && ! grep -r 'marker-pass-[4]' ~/.local/state");
}

#[test]
#[ignore = "needs the lab"]
fn computes_on_one_host_share_its_connection_its_facts_and_its_turn() {
    let host = Host::new("5.1");
    let project = Project::new();
    project.write("work.yml", "
        - ansible.builtin.shell: mkdir busy && sleep 0.3 && rmdir busy && echo {{ ansible_facts.user_id }} {{ ansible_facts.date_time.iso8601_micro }} >> /tmp/facts
          args: {chdir: /tmp}
    ");
    let on = |name: &str, host: &str, root: bool| {
        format!(
            "{name}: {{type: SoftwareComponent, metadata: {{become: {root}}}, requirements: [host: {host}], interfaces: {{Standard: {{operations: {{create: work.yml}}}}}}}}"
        )
    };
    let nodes = [
        compute("a", &host.address),
        compute("b", &host.address),
        on("x", "a", false),
        on("y", "b", false),
    ];
    let root = on("z", "b", true).replace("[host: b]", "[host: b, dependency: x, dependency: y]");
    project.nodes(&[nodes.join("\n"), root].join("\n"));
    host.run("sudo install -m 666 /dev/null /tmp/facts");
    let before = host.logins();
    project.run(&deploy(""));
    assert_eq!(host.logins(), before + 1);
    let seen = host.read("/tmp/facts");
    let seen: Vec<_> = seen.lines().collect();
    assert!(
        seen[0] == seen[1] && seen[0].starts_with("ubuntu ") && seen[2].starts_with("root "),
        "{seen:?}"
    );
}

#[test]
#[ignore = "needs the lab"]
fn facts_fill_attributes_and_a_host_that_falls_short_is_refused() {
    let host = Host::new("6.1");
    let project = Project::new();
    let app = visitor(&project, "app", "server");
    project.topology(&format!(
        "
        node_templates:
          server:
            type: Compute
            attributes: {{public_address: 198.19.6.1}}
            capabilities:
              host: {{properties: {{num_cpus: 9999, mem_size: 1 MB}}}}
              os: {{properties: {{type: linux, distribution: plan9}}}}
          {app}
        outputs:
          private: {{value: {{get_attribute: [server, private_address]}}}}
          version: {{value: {{get_attribute: [server, os, version]}}}}
    "
    ));
    project.exits(2, &deploy("")).says(&[
        "`server[1]` does not meet `host.num_cpus`",
        "`os.distribution`",
        "it has Debian",
        "template.yaml:",
    ]);
    assert_eq!(host.read("visits"), "");

    project.edit("template.yaml", "9999", "1");
    project.edit("template.yaml", "plan9", "debian");
    project.run(&deploy(""));
    let outputs = project.run("outputs -c test --json").json();
    assert_eq!(outputs["private"], "198.19.6.1");
    assert!(outputs["version"].as_str().unwrap().starts_with("12"));
    let before = host.logins();
    project.run("deploy -c test").says(&["up to date"]);
    assert_eq!(host.logins(), before);
}

#[test]
#[ignore = "needs the lab"]
fn operations_may_reboot_their_host() {
    let host = Host::new("7.1");
    let project = visiting(&host.address);
    // The lab's hosts have no init. Each task has the host taken off the network for a while.
    project.write("reboot.yml", &format!("
        - ansible.builtin.reboot: {{reboot_command: /usr/bin/touch down, boot_time_command: echo $SSH_CONNECTION, reboot_timeout: 60}}
        - ansible.builtin.shell: {} host address {} '' && touch \"$PROJECT/down\"
          delegate_to: localhost
    ", repository("tests/lab/lab").display(), host.name));
    project.edit("template.yaml", "operations: {", "operations: {create: reboot.yml, ");
    let run = project.spawn(&deploy("--ssh-timeout 1m"));
    crate::support::eventually("the reboot command", || host.run("ls") == "down");
    host.plug_in(false);
    host.plug_in(true);
    crate::support::eventually("the host to go down", || project.path("down").exists());
    // Long enough for a run that would not wait to fail.
    std::thread::sleep(std::time::Duration::from_secs(1));
    host.plug_in(true);
    crate::support::Ran::after(run).with_status(0);
    assert_eq!(host.read("visits"), "configure");
}

#[test]
#[ignore = "needs the lab"]
fn private_openstack_server_is_reached_through_a_bastion_of_its_template() {
    let cloud = crate::openstack::reserve();
    let project = Project::new();
    let template = repository("examples/openstack-bastion/template.yaml");
    let ran = project.run(&format!("deploy -t {} -c test -p openstack", template.display()));
    assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);
    let backend = project.run("outputs -c test backend").stdout;
    assert_eq!(
        project.run("ssh -c test backend -- cat /etc/backend.conf").stdout,
        format!("listen={backend}")
    );
    // The lab routes to private addresses too, so ask the server whence the connection came.
    let client = |node| project.run(&format!("ssh -c test {node} -- echo $SSH_CLIENT")).stdout;
    let [direct, jumped] =
        ["bastion", "backend"].map(|node| client(node).split(' ').next().unwrap().to_owned());
    assert_ne!(jumped, direct);
    assert!(
        project.run("ssh -c test bastion -- ip address").stdout.contains(&format!(" {jumped}/"))
    );
    project.delete();
    assert_eq!(cloud.leftovers(), crate::support::NOTHING);
}

#[test]
fn a_jump_host_must_be_another_compute() {
    let project = Project::new();
    for (jump, problem) in [("machin", "did you mean `machine`?"), ("server", "form a circle")] {
        project.nodes(&format!("server: {{type: Compute, metadata: {{jump: {jump}}}}}"));
        project.exits(2, "plan -t template.yaml -c test").says(&[problem]);
    }
}
