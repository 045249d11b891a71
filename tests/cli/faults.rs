//! A cloud that fails, and a clouni that is killed at any moment.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::amazon::AMAZON;
use crate::clouds::Cloud;
use crate::openstack::{OPENSTACK, reserve};
use crate::support::{NOTHING, Project, RUNTIME, Ran, lab, repository, signal};

struct Proxy {
    process: Child,
    said: Lines<BufReader<ChildStdout>>,
    url: String,
}

impl Proxy {
    fn start(faults: &[&str]) -> Self {
        lab::inventory();
        let mut python = Command::new(RUNTIME.python());
        python.arg(repository("tests/cli/fixtures/faulty_proxy.py")).args(faults);
        let mut process = python.stdout(Stdio::piped()).spawn().unwrap();
        let mut said = BufReader::new(process.stdout.take().unwrap()).lines();
        let url = format!("http://127.0.0.1:{}", said.next().unwrap().unwrap());
        Self { process, said, url }
    }

    fn run(&self, project: &Project, line: &str) -> Ran {
        Ran::of(project.command(line).env("http_proxy", &self.url).output().unwrap())
    }

    fn committed(mut self) -> BTreeSet<String> {
        self.process.kill().unwrap();
        self.said.by_ref().map(Result::unwrap).collect()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

const DEPLOY: &str = "deploy -t template.yaml -c test -p openstack";

#[test]
#[ignore = "needs the lab"]
fn passing_faults_are_ridden_out_with_no_duplicate() {
    let (cloud, project) = (reserve(), OPENSTACK.project());
    project.edit("template.yaml", "max_instances: 3", "max_instances: 5");
    let faults = ["429", "500", "503", "401", "reset", "slow", "lost-answer", "paged"];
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

    Proxy::start(&["error"])
        .run(&project, DEPLOY)
        .with_status(1)
        .says(&["ERROR No valid host was found."]);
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

/// Kills a deploy, a redeploy and a delete in turn, each at a random moment, and then finishes it.
/// `CLOUNI_TEST_KILLS` asks for more than the quick sample. `guess` is how long a run may take.
fn kill_at_random(
    project: &Project,
    rounds: [(&str, &dyn Fn()); 3],
    sample: usize,
    guess: Duration,
) {
    let kills = std::env::var("CLOUNI_TEST_KILLS").map_or(sample, |count| count.parse().unwrap());
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    let mut lengths = [guess; 3];
    let (mut landed, mut turn) = (0, 0);
    while landed < kills || turn % 3 != 0 {
        let (line, check) = rounds[turn % 3];
        let (run, started) = (project.spawn(line), Instant::now());
        std::thread::sleep(lengths[turn % 3].mul_f64(random.random()));
        signal(&run, "KILL");
        landed += usize::from(Ran::after(run).status == 137);
        // A delete must cope with whatever a killed deploy left, too.
        if turn % 3 == 2 || random.random_bool(0.75) {
            let finished = Ran::after(project.spawn(line));
            assert!(finished.status == 0 || !project.state("state.db").exists(), "{finished:?}");
            check();
            lengths[turn % 3] = started.elapsed();
        }
        turn += 1;
    }
    println!("{landed} kills");
}

#[test]
fn a_local_run_that_is_killed_at_any_moment_is_finished_by_the_next() {
    let project = Project::new();
    project
        .write("make.yml", "- copy: {content: '{{ value }}', dest: '$PROJECT/made/{{ label }}'}");
    project.write("unmake.yml", "- file: {path: '$PROJECT/made/{{ label }}', state: absent}");
    std::fs::create_dir(project.path("made")).unwrap();
    let node = |name: &str, requirement: &str| {
        let operations = "{Standard: {create: make.yml, delete: unmake.yml}}";
        format!(
            "  {name}: {{type: Brief, properties: {{base: {{get_input: base}}}}, interfaces: {operations}, requirements: [{requirement}]}}\n"
        )
    };
    let nodes = [
        node("a", ""),
        node("b", "dependency: a"),
        node("c", "dependency: a"),
        node("d", "dependency: c"),
    ];
    project.topology(&format!(
        "inputs: {{base: {{type: string}}}}\nnode_templates:\n{}",
        nodes.concat()
    ));
    let made = || -> Vec<String> {
        // A killed `copy` may leave its draft, whose name starts with a dot.
        let names = ["a", "b", "c", "d"]
            .map(|name| std::fs::read_to_string(project.path(&format!("made/{name}"))));
        names.into_iter().flatten().collect()
    };
    let rounds: [(_, &dyn Fn()); 3] = [
        ("deploy -t template.yaml -c test -i base=1", &|| assert_eq!(made(), ["1"; 4])),
        ("deploy -t template.yaml -c test -i base=2 --yes", &|| assert_eq!(made(), ["2"; 4])),
        ("delete -c test", &|| assert_eq!(made(), NOTHING)),
    ];
    kill_at_random(&project, rounds, 5, Duration::from_secs(1));
}

/// Whatever the moment of a kill, the cloud ends up with what an unbroken run would have made.
fn kill_cloud_runs(provider: &Cloud) {
    let (cloud, project) = ((provider.reserve)(), provider.project());
    let censuses = RefCell::new(BTreeMap::new());
    let holds = |servers: usize| {
        assert_eq!(cloud.count(provider.server_kind), servers);
        provider.assert_software_runs(&project, servers);
        let mut census = BTreeMap::new();
        for line in cloud.leftovers() {
            *census.entry(line.split(' ').nth(1).unwrap().to_owned()).or_insert(0) += 1;
        }
        assert!(census.values().all(|&count| count <= servers), "{census:?}");
        assert_eq!(*censuses.borrow_mut().entry(servers).or_insert(census.clone()), census);
    };
    let deploy = format!("deploy -t template.yaml -c test -p {}", provider.provider);
    let grow = format!("{deploy} -i count=2 -i 'memory=4 GiB' --yes");
    let rounds: [(_, &dyn Fn()); 3] = [
        (deploy.as_str(), &|| holds(1)),
        (&grow, &|| holds(2)),
        ("delete -c test", &|| assert_eq!(cloud.leftovers(), NOTHING)),
    ];
    kill_at_random(&project, rounds, 1, Duration::from_secs(5));
}

#[test]
#[ignore = "needs the lab"]
fn a_cloud_run_that_is_killed_at_any_moment_is_finished_by_the_next_on_openstack() {
    kill_cloud_runs(&OPENSTACK);
}

#[test]
#[ignore = "needs the lab"]
fn a_cloud_run_that_is_killed_at_any_moment_is_finished_by_the_next_on_aws() {
    kill_cloud_runs(&AMAZON);
}
