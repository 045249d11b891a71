//! A DAG of steps, and the order in which they may run. Steps are numbers; nothing here runs them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use petgraph::Direction::{Incoming, Outgoing};
use petgraph::algo::{has_path_connecting, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};

/// A step's number. They count from 0, in the order in which they were added.
pub type Step = usize;

#[derive(Clone, Debug, Default)]
pub struct Dag(DiGraph<(), ()>);

/// Steps that all wait for one another, least first.
#[derive(Debug, PartialEq, Eq)]
pub struct Cycle(pub Vec<Step>);

/// A step that should follow the first of some others that it can follow without a cycle.
#[derive(Clone, Debug)]
pub struct Wish {
    pub step: Step,
    pub after: Vec<Step>,
}

impl Dag {
    pub fn add_step(&mut self) -> Step {
        self.0.add_node(()).index()
    }

    pub fn order(&mut self, before: Step, after: Step) {
        self.0.add_edge(NodeIndex::new(before), NodeIndex::new(after), ());
    }

    pub fn reverse(&mut self) {
        self.0.reverse();
    }

    pub fn successors(&self, step: Step) -> impl Iterator<Item = Step> {
        self.0.neighbors_directed(NodeIndex::new(step), Outgoing).map(NodeIndex::index)
    }

    pub fn predecessors(&self, step: Step) -> impl Iterator<Item = Step> {
        self.0.neighbors_directed(NodeIndex::new(step), Incoming).map(NodeIndex::index)
    }

    /// Adds an edge for each wish that can have one. Returns the positions of those that cannot.
    pub fn grant(&mut self, wishes: &[Wish]) -> Vec<usize> {
        // A path search for each wish would be quadratic. Few lie on a cycle: search for those.
        let mut trial = self.clone();
        for wish in wishes {
            wish.after.iter().for_each(|&before| trial.order(before, wish.step));
        }
        let mut component = vec![0; self.0.node_count()];
        for (number, members) in kosaraju_scc(&trial.0).into_iter().enumerate() {
            members.into_iter().for_each(|member| component[member.index()] = number);
        }
        let mut refused = Vec::new();
        for (position, wish) in wishes.iter().enumerate() {
            let possible = wish.after.iter().find(|&&before| {
                let (from, to) = (NodeIndex::new(wish.step), NodeIndex::new(before));
                component[before] != component[wish.step]
                    || !has_path_connecting(&self.0, from, to, None)
            });
            match possible {
                Some(&before) => self.order(before, wish.step),
                None => refused.push(position),
            }
        }
        refused
    }

    /// Every step after its prerequisites; ties go to the lesser number.
    pub fn sorted(&self) -> Result<Vec<Step>, Cycle> {
        let mut schedule = Schedule::with_priorities(self, vec![0; self.0.node_count()]);
        let mut sorted = Vec::new();
        while let Some(step) = schedule.next_ready() {
            sorted.push(step);
            schedule.succeed(step);
        }
        if sorted.len() == self.0.node_count() {
            return Ok(sorted);
        }
        Err(Cycle(self.cycles().next().unwrap_or_default()))
    }

    fn cycles(&self) -> impl Iterator<Item = Vec<Step>> {
        let is_cycle = |members: &Vec<NodeIndex>| {
            members.len() > 1 || self.0.contains_edge(members[0], members[0])
        };
        kosaraju_scc(&self.0).into_iter().filter(is_cycle).map(|mut members| {
            members.sort_unstable();
            members.into_iter().map(NodeIndex::index).collect()
        })
    }
}

/// In a graph of `count` vertices, each set that lies on a cycle together, least first.
pub fn cycles(count: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Vec<Vec<usize>> {
    let mut graph = Dag::default();
    (0..count).for_each(|_| _ = graph.add_step());
    edges.into_iter().for_each(|(from, to)| graph.order(from, to));
    graph.cycles().collect()
}

/// One pass over a [`Dag`]: what may start, given what has ended.
#[derive(Debug)]
pub struct Schedule<'a> {
    dag: &'a Dag,
    priorities: Vec<u64>,
    /// How many prerequisites each step still waits for; `None` once it is blocked.
    waiting: Vec<Option<usize>>,
    ready: BinaryHeap<(u64, Reverse<Step>)>,
}

impl<'a> Schedule<'a> {
    /// Steps on the longest remaining path, measured by `cost`, come first.
    pub fn new(dag: &'a Dag, cost: impl Fn(Step) -> u64) -> Result<Self, Cycle> {
        let mut priorities = vec![0; dag.0.node_count()];
        for step in dag.sorted()?.into_iter().rev() {
            let rest = dag.successors(step).map(|next| priorities[next]).max();
            priorities[step] = cost(step) + rest.unwrap_or(0);
        }
        Ok(Self::with_priorities(dag, priorities))
    }

    fn with_priorities(dag: &'a Dag, priorities: Vec<u64>) -> Self {
        let steps = 0..priorities.len();
        let waiting: Vec<_> = steps.clone().map(|s| Some(dag.predecessors(s).count())).collect();
        let free = steps.filter(|&step| waiting[step] == Some(0));
        let ready = free.map(|step| (priorities[step], Reverse(step))).collect();
        Self { dag, priorities, waiting, ready }
    }

    pub fn priority(&self, step: Step) -> u64 {
        self.priorities[step]
    }

    /// Takes the most urgent step whose prerequisites have all succeeded.
    pub fn next_ready(&mut self) -> Option<Step> {
        self.ready.pop().map(|(_, Reverse(step))| step)
    }

    pub fn succeed(&mut self, step: Step) {
        for next in self.dag.successors(step) {
            if let Some(count) = &mut self.waiting[next] {
                *count -= 1;
                if *count == 0 {
                    self.ready.push((self.priorities[next], Reverse(next)));
                }
            }
        }
    }

    /// Returns the steps that can no longer run. They are skipped, not failed.
    pub fn fail(&mut self, step: Step) -> Vec<Step> {
        self.block(self.dag.successors(step).collect())
    }

    /// Rules out steps that are still waiting. Returns them with all that follows them.
    pub fn block(&mut self, mut steps: Vec<Step>) -> Vec<Step> {
        let mut blocked = Vec::new();
        while let Some(step) = steps.pop() {
            if self.waiting[step].take().is_some() {
                blocked.push(step);
                steps.extend(self.dag.successors(step));
            }
        }
        blocked.sort_unstable();
        blocked
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const STEPS: usize = 24;

    fn dag(steps: usize, edges: &[(Step, Step)]) -> Dag {
        let mut dag = Dag::default();
        (0..steps).for_each(|_| _ = dag.add_step());
        edges.iter().for_each(|&(before, after)| dag.order(before, after));
        dag
    }

    /// Edges that agree with a hidden order of the steps, so that they form no cycle.
    fn acyclic_edges() -> impl Strategy<Value = Vec<(Step, Step)>> {
        let order = Just((0..STEPS).collect::<Vec<_>>()).prop_shuffle();
        (order, prop::collection::vec((0..STEPS, 0..STEPS), 0..60)).prop_map(|(order, pairs)| {
            let distinct = pairs.into_iter().filter(|(a, b)| a != b);
            distinct.map(|(a, b)| (order[a.min(b)], order[a.max(b)])).collect()
        })
    }

    fn reaches(dag: &Dag, from: Step, to: Step) -> bool {
        has_path_connecting(&dag.0, NodeIndex::new(from), NodeIndex::new(to), None)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_step_runs_once_exactly_when_all_before_it_succeeded(
            edges in acyclic_edges(),
            failing in prop::collection::btree_set(0..STEPS, 0..4),
            picks in prop::collection::vec(any::<prop::sample::Index>(), STEPS),
        ) {
            let dag = dag(STEPS, &edges);
            let mut schedule = Schedule::new(&dag, |_| 1).unwrap();
            let (mut running, mut skipped, mut ended) = (Vec::new(), Vec::new(), BTreeSet::new());
            for pick in picks {
                while let Some(step) = schedule.next_ready() {
                    prop_assert!(dag.predecessors(step).all(|before| ended.contains(&before)));
                    running.push(step);
                }
                if running.is_empty() {
                    break;
                }
                let step = running.swap_remove(pick.index(running.len()));
                prop_assert!(ended.insert(step));
                if failing.contains(&step) {
                    skipped.extend(schedule.fail(step));
                } else {
                    schedule.succeed(step);
                }
            }
            let doomed = |&step: &Step| failing.iter().any(|&f| f != step && reaches(&dag, f, step));
            let (expected_skipped, expected_ended): (Vec<_>, Vec<_>) = (0..STEPS).partition(doomed);
            skipped.sort_unstable();
            prop_assert_eq!(skipped, expected_skipped);
            prop_assert_eq!(Vec::from_iter(ended), expected_ended);
        }

        #[test]
        fn a_wish_is_refused_only_if_it_would_close_a_cycle(
            edges in acyclic_edges(),
            wishes in prop::collection::vec((0..STEPS, prop::collection::vec(0..STEPS, 1..3)), 0..20),
        ) {
            let mut dag = dag(STEPS, &edges);
            let wishes: Vec<_> = wishes.into_iter().map(|(step, after)| Wish { step, after }).collect();
            let refused = dag.grant(&wishes);
            prop_assert!(dag.sorted().is_ok());
            for (position, wish) in wishes.iter().enumerate() {
                if refused.contains(&position) {
                    prop_assert!(wish.after.iter().all(|&before| reaches(&dag, wish.step, before)));
                } else {
                    prop_assert!(wish.after.iter().any(|&before| reaches(&dag, before, wish.step)));
                }
            }
        }
    }

    #[test]
    fn the_longest_remaining_path_goes_first() {
        let dag = dag(5, &[(0, 1), (2, 3), (3, 4)]);
        let mut schedule = Schedule::new(&dag, |_| 1).unwrap();
        assert_eq!([schedule.next_ready(), schedule.next_ready()], [Some(2), Some(0)]);
    }

    #[test]
    fn a_cycle_lists_its_members_and_no_others() {
        let dag = dag(5, &[(0, 1), (1, 2), (2, 3), (3, 1), (3, 4)]);
        assert_eq!(dag.sorted(), Err(Cycle(vec![1, 2, 3])));
    }
}
