//! What holds for any topology and any series of edits. The cases are random, from a fixed seed.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::Project;

const NODES: usize = 5;

/// A node may depend only on those before it, so that there is no cycle.
#[derive(Clone, Debug)]
struct Node {
    base: u8,
    setting: u8,
    is_hosted: bool,
    requires: BTreeSet<usize>,
    reads: Option<usize>,
}

type Topology = Vec<Option<Node>>;

fn topology() -> impl Strategy<Value = Topology> {
    let node = (
        prop::bool::weighted(0.15),
        0..2u8,
        prop::bool::weighted(0.85),
        prop::collection::btree_set(0..NODES, 0..3),
        prop::option::of(0..NODES),
    );
    let node = node.prop_map(|(base, setting, is_hosted, requires, reads)| Node {
        base: base.into(),
        setting,
        is_hosted,
        requires,
        reads,
    });
    prop::collection::vec(prop::option::weighted(0.8, node), NODES).prop_map(|mut nodes| {
        let present: Vec<_> = nodes.iter().map(Option::is_some).collect();
        for (at, node) in
            nodes.iter_mut().enumerate().filter_map(|(at, node)| Some((at, node.as_mut()?)))
        {
            node.requires.retain(|&other| other < at && present[other]);
            node.reads = node.reads.filter(|&other| other < at && present[other]);
        }
        nodes
    })
}

fn present(topology: &Topology) -> impl Iterator<Item = (usize, &Node)> {
    topology.iter().enumerate().filter_map(|(at, node)| Some((at, node.as_ref()?)))
}

fn write(project: &Project, topology: &Topology) {
    let line = |(at, node): (usize, &Node)| {
        let required = node.requires.iter().map(|other| format!("dependency: n{other}"));
        let requirements: Vec<_> =
            required.chain(node.is_hosted.then(|| "host: machine".into())).collect();
        let setting = node.reads.map_or(format!("s{}", node.setting), |other| {
            format!("{{get_attribute: [n{other}, result]}}")
        });
        format!(
            "n{at}: {{type: Noted, properties: {{base: b{}, setting: {setting}}}, requirements: [{}]}}\n",
            node.base,
            requirements.join(", ")
        )
    };
    project.nodes(&present(topology).map(line).collect::<String>());
}

/// The node and the operation of each line.
fn steps(journal: &[String]) -> Vec<(usize, &str)> {
    journal
        .iter()
        .map(|line| (line[1..2].parse().unwrap(), line.split(' ').nth(1).unwrap()))
        .collect()
}

/// Follows each node through its life, and fails on a step that does not fit it or its edges.
fn follow(alive: &mut BTreeSet<usize>, journal: &[String], old: &Topology, new: &Topology) {
    let steps = steps(journal);
    for (position, &(at, operation)) in steps.iter().enumerate() {
        let is_later = |node: usize, operations: &[&str]| {
            steps[position..].iter().any(|s| s.0 == node && operations.contains(&s.1))
        };
        match operation {
            "create" => _ = alive.insert(at),
            "delete" => {
                assert!(alive.remove(&at), "{journal:?}");
                let mut users = present(old)
                    .filter(|(_, node)| node.requires.contains(&at) || node.reads == Some(at));
                assert!(!users.any(|(user, _)| is_later(user, &["delete"])), "{journal:?}");
            }
            _ => assert!(alive.contains(&at), "{journal:?}"),
        }
        if let Some(node) =
            new[at].as_ref().filter(|_| ["create", "configure", "start"].contains(&operation))
        {
            let mut awaited =
                node.requires.iter().chain(node.reads.iter().filter(|_| operation != "create"));
            assert!(
                !awaited.any(|&other| is_later(other, &["create", "configure", "start"])),
                "{journal:?}"
            );
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4, max_shrink_iters: 8, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Default::default() })]

    #[test]
    fn deploys_keep_to_their_plan_and_to_every_edge_and_delete_leaves_nothing(edits in prop::collection::vec(topology(), 3)) {
        let project = Project::new();
        let (mut alive, mut old) = (BTreeSet::new(), vec![None; NODES]);
        for new in edits {
            write(&project, &new);
            let plan = project.run("plan -t template.yaml -c test --json").json();
            let journal = project.deploy("--yes");
            for (at, operation) in steps(&journal) {
                let mut own = plan["changes"].as_array().unwrap().iter().filter(|change| change["node"] == format!("n{at}"));
                prop_assert!(own.any(|change| change["operations"].as_array().unwrap().contains(&operation.into())), "{plan} {journal:?}");
            }
            follow(&mut alive, &journal, &old, &new);
            prop_assert_eq!(&alive, &present(&new).map(|(at, _)| at).collect());
            project.assert_up_to_date();
            old = new;
        }
        follow(&mut alive, &project.delete(), &old, &vec![None; NODES]);
        prop_assert!(alive.is_empty());
    }
}
