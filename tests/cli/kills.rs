//! A clouni that is killed: at random, at the boundaries of steps, and before a cloud has answered.
//!
//! `CLOUNI_TEST_KILLS=N` asks for N random kills in each test, and `CLOUNI_TEST_BOUNDARIES=all` for
//! every boundary, instead of the quick samples.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::amazon::AMAZON;
use crate::clouds::Cloud;
use crate::kubernetes;
use crate::openstack::OPENSTACK;
use crate::support::lab::Reservation;
use crate::support::proxy::Proxy;
use crate::support::{NOTHING, Project, Ran, eventually};

/// A deploy, a redeploy and a delete, each with a check of what it must leave.
pub struct Life<'a> {
    project: &'a Project,
    rounds: [(&'a str, &'a dyn Fn()); 3],
}

fn wants_every_boundary() -> bool {
    std::env::var("CLOUNI_TEST_BOUNDARIES").is_ok_and(|wish| wish == "all")
}

/// Returns whether the kill came before the run's end, which must otherwise be a success.
#[track_caller]
fn kill(mut run: Child) -> bool {
    run.kill().unwrap();
    let ran = Ran::after(run);
    ran.status == 137 || ran.with_status(0).status != 0
}

impl Life<'_> {
    /// `guess` is how long a run may take.
    pub fn kill_at_random(&self, sample: usize, guess: Duration) {
        let kills = std::env::var("CLOUNI_TEST_KILLS").map_or(sample, |n| n.parse().unwrap());
        let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
        let mut lengths = [guess; 3];
        let (mut landed, mut turn) = (0, 0);
        while landed < kills || turn % 3 != 0 {
            let (line, check) = self.rounds[turn % 3];
            let (mut run, started) = (self.project.spawn(line), Instant::now());
            std::thread::sleep(lengths[turn % 3].mul_f64(random.random()));
            run.kill().unwrap();
            landed += usize::from(Ran::after(run).status == 137);
            // A delete must cope with whatever a killed deploy left, too.
            if turn % 3 == 2 || random.random_bool(0.75) {
                let finished = Ran::after(self.project.spawn(line));
                let is_unborn = !self.project.state("state.db").exists();
                assert!(finished.status == 0 || is_unborn, "{finished:?}");
                check();
                lengths[turn % 3] = started.elapsed();
            }
            turn += 1;
        }
        println!("{landed} kills at random");
    }

    /// Kills the run at the first boundary that is chosen, such as `finished create server: web[1]`.
    /// Returns whether there was one, and else lets the run succeed.
    fn kill_where(&self, line: &str, mut is_chosen: impl FnMut(String) -> bool) -> bool {
        let mut run = self.project.spawn(&format!("{line} --json"));
        let mut events = String::new();
        for text in BufReader::new(run.stdout.as_mut().unwrap()).lines().map(Result::unwrap) {
            let event: serde_json::Value = serde_json::from_str(&text).unwrap();
            assert!(event["outcome"] != "failed", "`{line}`: {text}");
            events += &text;
            let words = ["event", "work", "node"].map(|key| event[key].as_str());
            if let [Some(edge), Some(work), Some(node)] = words
                && is_chosen(format!("{edge} {work}: {node}{}", event["instances"]))
            {
                return kill(run);
            }
        }
        Ran { stdout: events, ..Ran::after(run) }.with_status(0);
        false
    }

    /// Each run takes up the work of the one before, and is killed at the next boundary. The quick
    /// sample is one boundary that starts with each of the texts.
    pub fn kill_at_boundaries(&self, sample: &[&str]) {
        let (mut sample, mut kills) = (sample.to_vec(), 0);
        for (line, check) in self.rounds {
            let mut passed = BTreeSet::new();
            let mut is_chosen = |boundary: String| {
                let named = sample.iter().position(|text| boundary.starts_with(text));
                let is_named = named.map(|at| sample.remove(at)).is_some();
                passed.insert(boundary) && wants_every_boundary() || is_named
            };
            while self.kill_where(line, &mut is_chosen) {
                kills += 1;
            }
            check();
        }
        println!("{kills} kills at boundaries");
        // What a killed run made is found by the next with no step, so not every end is seen.
        assert!(sample.is_empty() || wants_every_boundary(), "these never came: {sample:?}");
    }

    /// A delete follows a deploy that was killed at its nth boundary, and the other way round.
    /// The quick sample is the one boundary `sample`.
    fn turn_back_at_boundaries(&self, sample: usize) {
        let numbers = if wants_every_boundary() { 1..=usize::MAX } else { sample..=sample };
        let [(deploy, is_deployed), _, (delete, is_deleted)] = self.rounds;
        let kill_at = |line, number| {
            let mut count = 1..;
            self.kill_where(line, |_| count.next() == Some(number))
        };
        let mut kills = 0;
        for number in numbers {
            let deploy_was_killed = kill_at(deploy, number);
            self.project.run(delete);
            is_deleted();
            self.project.run(deploy);
            let delete_was_killed = kill_at(delete, number);
            // What was being deleted is replaced, and that takes an approval.
            self.project.run(&format!("{deploy} --yes"));
            is_deployed();
            self.project.run(delete);
            is_deleted();
            if !deploy_was_killed && !delete_was_killed {
                break;
            }
            kills += usize::from(deploy_was_killed) + usize::from(delete_was_killed);
        }
        assert!(kills > 0);
        println!("{kills} kills at boundaries, each followed by the opposite command");
    }
}

fn local_life(live: impl FnOnce(Life)) {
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
    live(Life { project: &project, rounds });
}

/// How many there are of each kind.
fn census(cloud: &Reservation) -> BTreeMap<String, usize> {
    let mut census = BTreeMap::new();
    for line in cloud.leftovers() {
        *census.entry(line.split(' ').nth(1).unwrap().to_owned()).or_insert(0) += 1;
    }
    census
}

/// Whatever the moment of a kill, the cloud ends up with what an unbroken run would have made.
pub fn cloud_life(provider: &Cloud, live: impl FnOnce(Life)) {
    let (cloud, project) = ((provider.reserve)(), provider.project());
    let censuses = RefCell::new(BTreeMap::new());
    let holds = |servers: usize| {
        let census = census(&cloud);
        assert_eq!(census[provider.server_kind], servers);
        provider.assert_software_runs(&project, servers);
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
    live(Life { project: &project, rounds });
}

fn kubernetes_life(live: impl FnOnce(Life)) {
    let (cloud, project) = (kubernetes::reserve(), kubernetes::project());
    let holds = |replicas: &str, password: &str| {
        assert_eq!(Vec::from_iter(census(&cloud).into_values()), [1; 3]);
        assert_eq!(kubernetes::field(kubernetes::APP, ".status.availableReplicas"), replicas);
        assert_eq!(kubernetes::field("secret/login", ".data.password"), password);
    };
    let deploy = "deploy -t template.yaml -c test -p kubernetes";
    let (first, second) =
        (format!("{deploy} -i password=one"), format!("{deploy} -i password=two -i count=2"));
    let rounds: [(_, &dyn Fn()); 3] = [
        (first.as_str(), &|| holds("1", "b25l")),
        (&second, &|| holds("2", "dHdv")),
        ("delete -c test", &|| assert_eq!(cloud.leftovers(), NOTHING)),
    ];
    live(Life { project: &project, rounds });
}

/// The cloud makes each thing, and clouni is killed while it still waits to hear of it.
fn kill_before_answers(cloud: &Reservation, project: &Project, provider: &str) {
    let deploy = format!("deploy -t template.yaml -c test -p {provider}");
    let is_killed = |proxy: &Proxy| {
        proxy.has_struck();
        let mut run = proxy.spawn(project, &deploy);
        eventually("a create", || proxy.has_struck() || run.try_wait().unwrap().is_some());
        kill(run)
    };
    let proxy = Proxy::start(&["withheld"]);
    let kills = (0..).take_while(|_| is_killed(&proxy)).count();
    let census = census(cloud);
    assert!(kills >= 2 && census.values().all(|&count| count == 1), "{kills} kills: {census:?}");
    project.delete();
    assert_eq!(cloud.leftovers(), NOTHING);

    let proxy = Proxy::start(&["withheld"]);
    let mut undone = 0;
    while (undone == 0 || wants_every_boundary()) && is_killed(&proxy) {
        project.delete();
        assert_eq!(cloud.leftovers(), NOTHING);
        undone += 1;
    }
    project.delete();
    println!("{kills} kills before an answer, and {undone} that a delete followed");
}

fn kill_before_answers_on(provider: &Cloud) {
    let (cloud, project) = ((provider.reserve)(), provider.project());
    let template = project.read("template.yaml");
    project.write("template.yaml", template.split("    site:").next().unwrap());
    kill_before_answers(&cloud, &project, provider.provider);
}

#[test]
fn at_random_locally() {
    local_life(|life| life.kill_at_random(5, Duration::from_secs(1)));
}

#[test]
#[ignore = "needs the lab"]
fn at_random_on_openstack() {
    cloud_life(&OPENSTACK, |life| life.kill_at_random(1, Duration::from_secs(5)));
}

#[test]
#[ignore = "needs the lab"]
fn at_random_on_aws() {
    cloud_life(&AMAZON, |life| life.kill_at_random(1, Duration::from_secs(5)));
}

#[test]
#[ignore = "needs the lab"]
fn at_random_on_kubernetes() {
    kubernetes_life(|life| life.kill_at_random(1, Duration::from_secs(2)));
}

#[test]
fn at_boundaries_locally() {
    local_life(|life| {
        life.kill_at_boundaries(&["finished create: a", "started create: d", "finished delete: d"])
    });
}

#[test]
fn at_boundaries_and_then_the_opposite_command() {
    local_life(|life| life.turn_back_at_boundaries(4));
}

#[test]
#[ignore = "needs the lab"]
fn at_boundaries_on_kubernetes() {
    kubernetes_life(|life| {
        life.kill_at_boundaries(&["started update", "finished delete"]);
        if wants_every_boundary() {
            life.turn_back_at_boundaries(1);
        }
    });
}

#[test]
#[ignore = "needs the lab"]
fn before_the_answer_on_openstack() {
    kill_before_answers_on(&OPENSTACK);
}

#[test]
#[ignore = "needs the lab"]
fn before_the_answer_on_aws() {
    kill_before_answers_on(&AMAZON);
}

#[test]
#[ignore = "needs the lab"]
fn before_the_answer_on_kubernetes() {
    struct Ended(Child);
    impl Drop for Ended {
        fn drop(&mut self) {
            _ = self.0.kill().and_then(|()| self.0.wait());
        }
    }
    let (cloud, project) = (kubernetes::reserve(), kubernetes::project());
    // The faulty proxy speaks no TLS.
    let mut kubectl = std::process::Command::new("kubectl");
    let mut plain = Ended(kubectl.args(["proxy", "-p0"]).stdout(Stdio::piped()).spawn().unwrap());
    let said = BufReader::new(plain.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let address = said.rsplit(' ').next().unwrap();
    project.write(
        "config",
        &format!(
            "
            current-context: lab
            contexts: [{{name: lab, context: {{cluster: lab, user: lab}}}}]
            clusters: [{{name: lab, cluster: {{server: 'http://{address}'}}}}]
            users: [{{name: lab, user: {{}}}}]"
        ),
    );
    let config = project.path("config").display().to_string();
    kill_before_answers(&cloud, &project.with_env("KUBECONFIG", &config), "kubernetes");
}
