//! The steps of a deployment and the order between them.

use std::collections::{BTreeSet, HashMap};

use super::PlanError;
use crate::address::{NodeName, ResourceAddr};
use crate::resource::{Deployment, Node, Operation, OperationId, Resource, Stage};
use crate::schedule::{Cycle, Dag, Step, Wish};
use crate::value::{AttributeRef, Expr};

#[derive(Clone, Copy, Debug)]
pub enum Vertex<'a> {
    Resource(&'a Resource),
    /// The node's resources exist, and all that it requires is done.
    Begin,
    Operation(&'a Operation),
    Done,
}

pub struct Graph<'a> {
    pub dag: Dag,
    steps: Vec<(&'a NodeName, &'a Node, Vertex<'a>)>,
    sorted: Vec<Step>,
    /// Each operation's position in `sorted`.
    ranks: HashMap<(&'a NodeName, &'a OperationId), usize>,
    /// The groups that each Compute's hosts are in.
    groups: HashMap<&'a NodeName, BTreeSet<&'a str>>,
}

/// Where a node's steps are.
struct Landmarks {
    begin: Step,
    /// The steps after which its attributes may be read, the best first.
    readable: Vec<Step>,
    done: Step,
}

struct Builder<'a> {
    deployment: &'a Deployment,
    dag: Dag,
    steps: Vec<(&'a NodeName, &'a Node, Vertex<'a>)>,
    nodes: HashMap<&'a NodeName, Landmarks>,
    resources: HashMap<&'a ResourceAddr, Step>,
    /// The operations that declare an attribute as their output.
    writers: HashMap<&'a AttributeRef, Vec<Step>>,
}

impl<'a> Graph<'a> {
    pub fn new(deployment: &'a Deployment) -> Result<Self, PlanError> {
        let (dag, steps, nodes, resources, writers) = Default::default();
        let mut builder = Builder { deployment, dag, steps, nodes, resources, writers };
        deployment.nodes.iter().for_each(|(name, node)| builder.add_node(name, node));
        builder.order_requirements();
        builder.order_readers();
        let Builder { dag, steps, .. } = builder;
        let sorted = dag.sorted().map_err(|Cycle(members)| {
            let labels = members.into_iter().filter_map(|step| match steps[step] {
                (_, _, Vertex::Resource(resource)) => Some(format!("`{}`", resource.address)),
                (name, _, Vertex::Operation(op)) => Some(format!("`{name}` {}", op.id)),
                (name, node, Vertex::Done) if node.operations.is_empty() => {
                    Some(format!("`{name}`"))
                }
                _ => None,
            });
            PlanError::Cycle(labels.collect())
        })?;
        let ranks = sorted.iter().enumerate().filter_map(|(rank, &step)| match steps[step] {
            (name, _, Vertex::Operation(operation)) => Some(((name, &operation.id), rank)),
            _ => None,
        });
        let mut groups: HashMap<_, BTreeSet<_>> = HashMap::new();
        for (name, node) in &deployment.nodes {
            let names = node.aliases.iter().map(String::as_str).chain([name.as_str()]);
            groups.entry(&node.base).or_default().extend(names);
        }
        Ok(Self { dag, ranks: ranks.collect(), steps, sorted, groups })
    }

    pub fn step(&self, step: Step) -> (&'a NodeName, &'a Node, Vertex<'a>) {
        self.steps[step]
    }

    pub fn sorted(&self) -> &[Step] {
        &self.sorted
    }

    /// Each after those that it needs.
    pub fn resources(&self) -> impl Iterator<Item = &'a Resource> {
        self.sorted.iter().filter_map(|&step| match self.steps[step] {
            (_, _, Vertex::Resource(resource)) => Some(resource),
            _ => None,
        })
    }

    pub fn rank(&self, node: &NodeName, operation: &OperationId) -> Option<usize> {
        self.ranks.get(&(node, operation)).copied()
    }

    pub fn is_in_group(&self, compute: &NodeName, group: &str) -> bool {
        self.groups.get(compute).is_some_and(|groups| groups.contains(group))
    }
}

impl<'a> Builder<'a> {
    fn add_node(&mut self, name: &'a NodeName, node: &'a Node) {
        let mut add = |vertex| {
            self.steps.push((name, node, vertex));
            self.dag.add_step()
        };
        let resources: Vec<_> =
            node.resources.iter().map(|r| (r, add(Vertex::Resource(r)))).collect();
        let begin = add(Vertex::Begin);
        let operations: Vec<_> =
            node.operations.iter().map(|o| (o, add(Vertex::Operation(o)))).collect();
        let done = add(Vertex::Done);

        for (resource, step) in resources {
            self.resources.insert(&resource.address, step);
            self.dag.order(step, begin);
        }
        (begin..done).for_each(|step| self.dag.order(step, step + 1));
        let mut readable = vec![done];
        for &(operation, step) in operations.iter().rev() {
            let outputs = operation.outputs.values().chain(operation.implicit_outputs.values());
            outputs.for_each(|output| self.writers.entry(output).or_default().push(step));
            readable.extend(
                (operation.id.link.is_none() && operation.stage != Stage::Stop).then_some(step),
            );
        }
        self.nodes.insert(name, Landmarks { begin, readable, done });
    }

    fn order_requirements(&mut self) {
        for (name, node) in &self.deployment.nodes {
            let primary = node.resources.iter().filter(|resource| resource.is_primary);
            let waiting: Vec<_> =
                primary.map(|resource| self.resources[&resource.address]).collect();
            for required in node.requires.iter().filter_map(|required| self.nodes.get(required)) {
                for &step in waiting.iter().chain([&self.nodes[name].begin]) {
                    self.dag.order(required.done, step);
                }
            }
            for awaited in node.awaits.iter().filter_map(|address| self.resources.get(address)) {
                self.dag.order(*awaited, self.nodes[name].begin);
            }
            for resource in &node.resources {
                for needed in
                    resource.needs().iter().filter_map(|needed| self.resources.get(needed))
                {
                    self.dag.order(*needed, self.resources[&resource.address]);
                }
            }
        }
    }

    /// A `get_attribute` adds an edge, unless that would close a cycle and the value is given.
    fn order_readers(&mut self) {
        let (mut wishes, mut essential) = (Vec::new(), Vec::new());
        for (step, &(name, node, vertex)) in self.steps.iter().enumerate() {
            let exprs: Vec<&Expr> = match vertex {
                Vertex::Begin => continue,
                Vertex::Resource(resource) => resource.properties.values().collect(),
                // Whether to stop depends on whether `start` has changed.
                Vertex::Operation(operation) if operation.stage == Stage::Stop => {
                    let start = node.operations.iter().filter(|other| other.stage == Stage::Start);
                    start.flat_map(|start| start.inputs.values()).collect()
                }
                Vertex::Operation(operation) => operation.inputs.values().collect(),
                // Reversed, this edge keeps what a teardown reads until that has run.
                Vertex::Done => node.teardown.iter().flat_map(|op| op.inputs.values()).collect(),
            };
            let (attributes, resources) = self.reads(exprs);
            let mut wish = |after: Vec<Step>, is_essential: bool| {
                essential.push(is_essential && !matches!(vertex, Vertex::Done));
                wishes.push(Wish { step, after });
            };
            resources.into_iter().for_each(|resource| wish(vec![resource], true));
            for (read, is_given) in attributes {
                let writers = self.writers.get(read).map_or(&[][..], Vec::as_slice);
                if let Some(other) = self.nodes.get(&read.node).filter(|_| read.node != *name) {
                    wish(other.readable.clone(), !is_given && writers.is_empty());
                }
                for &writer in writers.iter().filter(|&&writer| self.steps[writer].0 != name) {
                    wish(vec![writer], !is_given && writers.len() == 1);
                }
            }
        }
        // An essential edge is added even so: sorting then reports the cycle with its members.
        for refused in self.dag.grant(&wishes).into_iter().filter(|&refused| essential[refused]) {
            self.dag.order(wishes[refused].after[0], wishes[refused].step);
        }
    }

    /// The attributes that are read, each with whether it is given, and the resources' steps.
    fn reads(&self, mut exprs: Vec<&'a Expr>) -> (Vec<(&'a AttributeRef, bool)>, BTreeSet<Step>) {
        let (mut attributes, mut resources, mut seen) =
            (Vec::new(), BTreeSet::new(), BTreeSet::new());
        while let Some(expr) = exprs.pop() {
            expr.walk(&mut |part| match part {
                Expr::Resource(address, _) => resources.extend(self.resources.get(address)),
                Expr::Attribute(read) | Expr::Every(read) if seen.insert(read) => {
                    let Some(node) = self.deployment.nodes.get(&read.node) else { return };
                    let before = exprs.len();
                    exprs.extend(node.attributes.get(&read.name).and_then(|a| a.given.as_ref()));
                    exprs
                        .extend(node.instances.iter().filter_map(|i| i.attributes.get(&read.name)));
                    let is_built_in = ["tosca_id", "state"].contains(&read.name.as_str());
                    attributes.push((read, exprs.len() > before || is_built_in));
                }
                _ => {}
            });
        }
        (attributes, resources)
    }
}
