//! Running Ansible on another machine.

use std::process::{Command, Stdio};

use crate::hosts::compute;
use crate::support::host::{Host, key};
use crate::support::{Project, Ran, eventually, repository};

/// One test, so that the runtime is sent once.
#[test]
#[ignore = "needs the lab"]
fn an_executor_does_the_work_with_its_own_key_and_what_it_was_sent() {
    let executor = Host::new("20.1");
    let inner = Host::behind(&executor, "20.2");
    let own = executor
        .run("ssh-keygen -q -t ed25519 -N '' -f .ssh/id_ed25519 && cat .ssh/id_ed25519.pub");
    inner.run(&format!("echo '{own}' >> .ssh/authorized_keys"));
    lend_python(&executor);
    let project = Project::new();
    deploys_the_example(&project, &executor, &inner);
    resumes_after_a_dropped_connection(&project, &executor);
}

/// The lab's hosts have Debian's Python, and this machine's runtime may be made for another.
fn lend_python(executor: &Host) {
    let ours = crate::support::lab::python(
        "import sys; print('python%d.%d' % sys.version_info[:2], sys.base_prefix)",
    );
    let (name, prefix) = ours.split_once(' ').unwrap();
    if executor.run(&format!("command -v {name} || true")).is_empty() {
        let mut tar = Command::new("tar");
        tar.args([
            "-cf",
            "-",
            "--exclude=site-packages",
            "--exclude=test",
            "-C",
            prefix,
            "bin",
            "lib",
        ]);
        let mut tar = tar.stdout(Stdio::piped()).spawn().unwrap();
        let unpack = format!(
            "sudo mkdir -p {prefix} && sudo tar -xf - -C {prefix} && sudo ln -s {prefix}/bin/{name} /usr/local/bin"
        );
        assert!(
            executor.ssh(&unpack).stdin(tar.stdout.take().unwrap()).status().unwrap().success()
        );
        tar.wait().unwrap();
    }
}

fn deploys_the_example(project: &Project, executor: &Host, inner: &Host) {
    project.shell(&format!("cp -r '{}'/. .", repository("examples/behind-bastion").display()));
    let first = format!(
        "deploy -t template.yaml -c test -i address=198.19.20.2 --ssh-key {} --ssh-user ubuntu",
        key().display()
    );
    let mut command = project.command(&first);
    command.env("GRPC_COTEA_ENDPOINT", "198.19.20.1:50151").env("GRPC_COTEA_HOST_USER", "ubuntu");
    Ran::of(command.output().unwrap())
        .with_status(0)
        .says(&["Sending the Ansible runtime to ubuntu@198.19.20.1"]);
    assert_eq!(inner.run("whereami"), format!("You are on {}.", inner.name));
    assert!(project.run("logs -c test program").stdout.contains("Install the program"));
    assert!(std::fs::read_to_string(project.state("known_hosts")).unwrap().lines().count() == 2);
    assert_eq!(
        project.run("ssh -c test inner -- echo $SSH_CLIENT").stdout.split(' ').next(),
        Some("198.19.20.1")
    );

    // A content that is sent again replaces its file, and so changes the inode.
    let kept = || executor.run("ls -i .cache/clouni/files .cache/clouni/runtimes");
    let before = kept();
    project.run("deploy -c test --executor 198.19.20.1 --replace program --yes");
    assert_eq!(kept(), before);
    project.edit("artifacts/files/whereami", "You are on", "This is");
    project.run("deploy -c test --yes").says(&["files/whereami` changed"]);
    assert_eq!(inner.run("whereami"), format!("This is {}.", inner.name));
    assert_eq!(kept().lines().filter(|line| !before.contains(line)).count(), 1);

    project.remove("artifacts");
    project.run("delete -c test");
    assert_eq!(inner.read("/usr/local/bin/whereami"), "");
    let secret = std::fs::read_to_string(key()).unwrap().lines().nth(3).unwrap().to_owned();
    let left = format!(
        "stat -c %a .cache/clouni; ls .cache/clouni/runs; ls /tmp; grep -rlF '{secret}' .cache/clouni/files; true"
    );
    assert_eq!(executor.run(&left), "700");
}

fn resumes_after_a_dropped_connection(project: &Project, executor: &Host) {
    project.write("slow.sh", "#!/bin/sh\necho \"$word\" >> ~/began\n[ -e ~/go ] || sleep 987");
    let app = "app: {type: Root, interfaces: {Standard: {operations: {create: {implementation: slow.sh, inputs: {word: {get_input: api_token}}}}}}}";
    project.topology(&format!(
        "inputs: {{api_token: {{type: string}}}}\nnode_templates:\n  {}\n  {app}",
        compute("here", "localhost")
    ));
    let run = project.spawn(&format!("deploy -t template.yaml -c test -i api_token=marker --executor ubuntu@198.19.20.1 --ssh-key {}", key().display()));
    let is_running = || executor.run("pgrep -c -f '^sleep 987' || true") != "0";
    eventually("the operation to start", is_running);
    executor.plug_in(false);
    executor.plug_in(true);
    Ran::after(run).with_status(1).says(&["the executor ubuntu@198.19.20.1"]);
    eventually("the operation to end", || !is_running());

    executor.run("touch go");
    project.run("deploy -c test");
    assert_eq!(executor.read("began"), "marker\nmarker");
}

#[test]
#[ignore = "needs the lab"]
fn an_executor_that_cannot_take_the_runtime_is_told_from_one_that_can() {
    let executor = Host::new("21.1");
    let project = Project::new();
    project.nodes("app: {type: Brief, requirements: [host: machine]}");
    let deploy = format!(
        "deploy -t template.yaml -c test --executor ubuntu@198.19.21.1 --ssh-key {}",
        key().display()
    );
    executor.run("echo 'import os; os.environ[\"_PYTHON_HOST_PLATFORM\"] = \"linux-riscv64\"' | sudo tee /usr/lib/python3/dist-packages/platform.pth");
    project.exits(1, &deploy).says(&["on linux-riscv64", "run `clouni setup` there"]);
    executor.run("sudo rm /usr/bin/python3 && sudo rm -f /usr/local/bin/python3");
    project.exits(1, &deploy).says(&["cannot start `python3` on ubuntu@198.19.21.1", "not found"]);
}

#[test]
fn a_loopback_endpoint_is_this_machine() {
    let project = Project::new()
        .with_env("GRPC_COTEA_ENDPOINT", "127.0.0.1:50151")
        .with_env("GRPC_COTEA_HOST_USER", "nobody");
    project.nodes("app: {type: Brief, requirements: [host: machine]}");
    assert_eq!(project.deploy(""), ["app create"]);
}
