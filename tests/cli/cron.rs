//! Runs with nobody there: no environment, odd streams, a time limit, and logs that must not pile up.

use std::io::Read;
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;

use crate::support::{Project, Ran, eventually, is_alive, repository, signal};

#[test]
fn needs_no_environment_and_survives_closed_streams() {
    let project = Project::new();
    project.nodes("café: {type: Brief, properties: {base: crème}}");
    let kept = "HOME=\"$HOME\" PATH=/usr/bin:/bin PROJECT=\"$PROJECT\" CLOUNI_RUNTIME=\"$CLOUNI_RUNTIME\" LC_ALL=C";
    let clouni = format!("env -i {kept} '{}'", env!("CARGO_BIN_EXE_clouni"));
    project.shell(&format!("{clouni} deploy -t template.yaml -c test <&- >&- 2>&-; cd /; {{ {clouni} delete -c test --json 2>&1; echo $? > \"$PROJECT/status\"; }} | true"));
    assert_eq!(project.journal(), ["café create crème", "café delete"]);
    assert_eq!(project.read("status"), "0\n");
}

#[test]
fn a_non_blocking_stream_loses_nothing() {
    let project = Project::new();
    // Far more than the socket holds.
    project.write("fail.yml", "- fail: {msg: \"{{ 'x' * 600000 }}, in short\"}");
    project.nodes("app: {type: SoftwareComponent, interfaces: {Standard: {create: fail.yml}}}");
    for options in ["-q", "--json"] {
        let (ours, theirs) = UnixStream::pair().unwrap();
        theirs.set_nonblocking(true).unwrap();
        let mut command = project.command(&format!("deploy -t template.yaml -c test {options}"));
        command.stdout(OwnedFd::from(theirs.try_clone().unwrap())).stderr(OwnedFd::from(theirs));
        let run = command.spawn().unwrap();
        drop(command);
        let slowly = std::io::BufReader::with_capacity(64, ours).bytes().map(Result::unwrap);
        let said = String::from_utf8(slowly.collect()).unwrap();
        Ran::after(run).with_status(1);
        assert!(said.contains(&("x".repeat(600_000) + ", in short")), "{options}");
        assert!(said.ends_with("run the command again to go on from there.\n"), "{options}");
    }
}

#[test]
fn the_timeout_stops_a_step_with_exit_1() {
    let project = Project::new();
    project.write("slow.sh", "sleep 600");
    project.nodes("app: {type: SoftwareComponent, interfaces: {Standard: {create: slow.sh}}}");
    project.exits(1, "deploy -t template.yaml -c test --timeout 1s").says(&["`--timeout`"]);
}

/// Its script `hang.sh` starts a child, notes both their ids, and waits while it exists.
fn with_hanging_script() -> Project {
    let project = Project::new();
    project.write(
        "hang.sh",
        r#"
        #!/bin/sh
        while [ -e "$0" ]; do sleep 0.2; done &
        echo $$ $! >"$PROJECT"/draft && mv "$PROJECT"/draft "$PROJECT"/pids
        wait"#,
    );
    std::fs::set_permissions(project.path("hang.sh"), PermissionsExt::from_mode(0o755)).unwrap();
    project.topology("node_templates: {web: {type: Compute}}");
    project
}

#[track_caller]
fn assert_script_ends(project: &Project) {
    for pid in project.read("pids").split(' ') {
        eventually("the script's end", || !is_alive(pid));
    }
}

#[test]
fn the_timeout_holds_while_an_inventory_script_hangs() {
    let project = with_hanging_script();
    project
        .exits(1, "deploy -t template.yaml -c test --inventory hang.sh --timeout 1s")
        .says(&["`--timeout`"]);
    // On a busy machine, clouni may be gone before Ansible has started the script.
    if project.path("pids").exists() {
        assert_script_ends(&project);
    }
}

#[test]
fn an_inventory_or_password_script_ends_with_clouni() {
    for (name, options) in [
        ("TERM", "--inventory hang.sh"),
        ("KILL", "--inputs vault.yml --vault-password-file hang.sh"),
    ] {
        let project = with_hanging_script();
        project.write("vault.yml", "$ANSIBLE_VAULT;1.1;AES256\n00");
        let mut clouni = project.spawn(&format!("deploy -t template.yaml -c test {options}"));
        eventually("the script's start", || project.path("pids").exists());
        signal(&clouni, name);
        clouni.wait().unwrap();
        assert_script_ends(&project);
    }
}

#[test]
fn a_host_that_accepts_a_connection_and_never_speaks_is_given_up() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let project = Project::new();
    project.topology(&format!(
        "
        node_templates:
          web: {{type: Compute, attributes: {{public_address: 127.0.0.1}}, metadata: {{ssh_port: {}}}}}
          app: {{type: Brief, requirements: [host: web]}}",
        silent.local_addr().unwrap().port()
    ));
    project
        .exits(1, "deploy -t template.yaml -c test --ssh-timeout 0")
        .says(&["the connection timed out"]);
}

#[test]
fn only_the_logs_of_the_last_30_runs_are_kept() {
    let project = Project::new();
    project.nodes("");
    for run in 1..=32 {
        project.deploy("");
        std::fs::create_dir_all(project.state(&format!("runs/{run}"))).unwrap();
    }
    project.nodes("app: {type: Brief}");
    project.deploy("");
    let names = project.state("runs").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let mut kept: Vec<u32> = names.map(|name| name.to_str().unwrap().parse().unwrap()).collect();
    kept.sort();
    assert_eq!(kept, Vec::from_iter(4..=33));
}

#[test]
fn the_shipped_crontab_line_and_systemd_unit_redeploy_in_silence() {
    let project = Project::new();
    project.nodes("app: {type: Noted, metadata: {rerun: always}}");
    project.run("deploy -t template.yaml -c demo");
    project.journal();
    project.shell("mkdir ~/.local/bin; ln -s \"$(command -v clouni)\" ~/.local/bin");
    let [crontab, unit] = ["crontab", "clouni-deploy@.service"]
        .map(|name| std::fs::read_to_string(repository("examples/nightly").join(name)).unwrap());
    let of_cron = crontab.lines().last().unwrap().splitn(6, ' ').last().unwrap();
    let of_unit = unit.lines().find_map(|line| line.strip_prefix("ExecStart=")).unwrap();
    for command in [of_cron, &of_unit.replace("%h", "$HOME").replace("%i", "demo")] {
        let ran = project.shell(&format!("cd; {command}"));
        assert_eq!([ran.stdout, ran.stderr], ["", ""]);
        assert_eq!(project.journal(), ["app configure", "app stop", "app start"]);
    }
}
