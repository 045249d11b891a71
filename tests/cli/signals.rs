//! Runs that are interrupted or killed, and runs that meet each other.

use std::process::Child;

use crate::support::{Project, Ran, eventually, is_alive, signal};

under_both_runners!(a_kill_ends_running_steps_but_not_the_services_of_finished_ones);

/// Returns once `slow` is in its `create`, where it waits for the file `go`.
fn start_slow_deploy(project: &Project, options: &str) -> Child {
    project.write("service.sh", "nohup sleep 300 >/dev/null 2>&1 &\necho $! > '$PROJECT/service'");
    project.write(
        "slow.sh",
        "cd '$PROJECT/'; [ -e go ] && exit\ntrap '' INT TERM HUP\nsetsid sleep 300 >/dev/null 2>&1 &\necho $! > pid; mv pid descendant\nuntil [ -e go ]; do sleep 0.02; done; kill $!",
    );
    project.nodes(
        "
        service: {type: SoftwareComponent, interfaces: {Standard: {start: service.sh}}}
        slow: {type: SoftwareComponent, requirements: [dependency: service], interfaces: {Standard: {create: slow.sh}}}
        last: {type: Brief, requirements: [dependency: slow]}",
    );
    let deploy = project.spawn(&format!("deploy -t template.yaml -c test {options}"));
    eventually("the slow step", || project.path("descendant").exists());
    deploy
}

fn resume(project: &Project) {
    project.write("go", "");
    assert_eq!(project.deploy(""), ["last create"]);
    assert!(is_alive(&project.read("service")));
    project.shell("kill $(cat service)");
}

fn a_kill_ends_running_steps_but_not_the_services_of_finished_ones(project: Project) {
    let deploy = start_slow_deploy(&project, "");
    signal(&deploy, "KILL");
    Ran::after(deploy).with_status(137);
    eventually("the step's processes to end", || !is_alive(&project.read("descendant")));
    resume(&project);
}

#[test]
fn term_and_hup_stop_running_steps_before_clouni_exits() {
    for (name, status) in [("TERM", 143), ("HUP", 129)] {
        let project = Project::new();
        let deploy = start_slow_deploy(&project, "");
        signal(&deploy, name);
        Ran::after(deploy).with_status(status).says(&["stopped slow[1] create"]);
        assert!(!is_alive(&project.read("descendant")));
        resume(&project);
    }
}

#[test]
fn the_first_interrupt_lets_running_steps_finish_and_the_second_stops_them() {
    for interrupts in [1, 2] {
        let project = Project::new();
        let mut deploy = start_slow_deploy(&project, "");
        signal(&deploy, "INT");
        let mut stderr =
            std::io::BufRead::lines(std::io::BufReader::new(deploy.stderr.take().unwrap()));
        assert!(stderr.any(|line| line.unwrap().contains("Interrupt again")));
        if interrupts == 1 {
            project.write("go", "")
        } else {
            signal(&deploy, "INT")
        }
        let ending = stderr.map(Result::unwrap).collect::<String>();
        assert!(
            ending.contains(if interrupts == 1 {
                "ok      slow[1] create"
            } else {
                "stopped slow[1] create"
            }),
            "{ending}"
        );
        Ran::after(deploy).with_status(130);
        resume(&project);
    }
}

#[test]
fn a_second_run_exits_75_and_names_the_holder() {
    let project = Project::new();
    let deploy = start_slow_deploy(&project, "");
    project.exits(75, "delete -c test").says(&[&format!("pid {}", deploy.id())]);
    project.run("status -c test");
    let patient = project.spawn("deploy -c test --lock-timeout 2m");
    project.write("go", "");
    Ran::after(deploy).with_status(0);
    Ran::after(patient).with_status(0).says(&["up to date"]);
    project.shell("kill $(cat service)");
}
