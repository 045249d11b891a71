//! A cloud that fails.

use crate::openstack::{OPENSTACK, reserve};
use crate::support::proxy::Proxy;
use crate::support::{NOTHING, Project, Ran, lab};

const DEPLOY: &str = "deploy -t template.yaml -c test -p openstack";

#[test]
#[ignore = "needs the lab"]
fn passing_faults_are_ridden_out_with_no_duplicate() {
    let (cloud, project) = (reserve(), OPENSTACK.project());
    project.edit("template.yaml", "max_instances: 3", "max_instances: 5");
    let faults = ["429", "500", "503", "expired", "reset", "slow", "lost-answer", "paged"];
    let proxy = Proxy::start(&faults);
    proxy.run(&project, &format!("{DEPLOY} -i count=5")).with_status(0);
    let kinds =
        ["server", "port", "floating_ip", "security_group", "security_group_rule", "keypair"];
    assert_eq!(kinds.map(|kind| cloud.count(kind)), [5, 5, 5, 1, 1, 1]);
    OPENSTACK.assert_software_runs(&project, 5);
    proxy.run(&project, "delete -c test").with_status(0);
    assert_eq!(cloud.leftovers(), NOTHING);
    assert_eq!(proxy.committed(), faults.map(String::from).into());
}

#[test]
#[ignore = "needs the lab"]
fn a_new_server_that_is_listed_late_is_waited_for() {
    let (cloud, project) = (reserve(), Project::new());
    project.topology(
        "
        node_templates:
          late:
            type: Compute
            properties: {networks: {one: {network_name: sandbox_net}}}
            capabilities: {os: {properties: {distribution: ubuntu}}}",
    );
    let proxy = Proxy::start(&["listed-late"]);
    proxy.run(&project, DEPLOY).with_status(0);
    assert_eq!(cloud.count("server"), 1);
    project.delete();
    assert_eq!(cloud.leftovers(), NOTHING);
    assert_eq!(proxy.committed(), ["listed-late".into()].into());
}

#[test]
#[ignore = "needs the lab"]
fn lasting_faults_are_reported_in_the_clouds_words_and_nothing_is_forgotten() {
    let (cloud, project) = (reserve(), OPENSTACK.project());
    let set_quota = |instances: u32| {
        let demo = "openstack.connect('lab').current_project_id";
        lab::python(&format!(
            "import openstack\nopenstack.connect('lab-admin').set_compute_quotas({demo}, instances={instances})"
        ));
    };
    set_quota(0);
    let over_quota = Ran::after(project.spawn(DEPLOY));
    set_quota(200);
    over_quota.with_status(1).says(&["Quota exceeded for instances"]);

    let failed = Proxy::start(&["error"]).run(&project, DEPLOY).with_status(1);
    let said = failed.says(&["ERROR No valid host was found. {{ 6 * 7 }}"]).stderr;
    assert!(!said.contains('\u{1b}'), "{said:?}");
    assert_eq!(cloud.count("server"), 1);
    project.edit("template.yaml", "    web:\n", "    web:\n      metadata: {ssh_port: 2222}\n");
    project.exits(1, &format!("{DEPLOY} --ssh-timeout 0")).says(&[
        "no rule admits",
        "--ssh-from",
        "cannot reach",
    ]);
    assert_eq!(cloud.count("server"), 1);

    std::fs::copy(project.state("state.db"), project.path("old.db")).unwrap();
    project.exits(1, &format!("{DEPLOY} --ssh-timeout 0 --ssh-from 198.18.0.1"));
    std::fs::copy(project.path("old.db"), project.state("state.db")).unwrap();
    project
        .exits(4, "delete -c test")
        .says(&["this state has no record of", "security group rule"]);
    std::fs::copy(project.state("state.db.backup"), project.state("state.db")).unwrap();
    project.delete();
    assert_eq!(cloud.leftovers(), NOTHING);
}
