//! Puts each operation in the sequence of the node that it belongs to, with its files found.

use std::collections::HashMap;

use super::Provider;
use super::fields::error;
use super::metadata::Metadata;
use super::nodes::is_compute;
use crate::address::NodeName;
use crate::artifact::{FindError, Finder, Form, Project, Scanner, Staged, Usage};
use crate::diagnostic::Diagnostics;
use crate::resource::{Deployment, Link, Operation, OperationId, Stage};
use crate::topology::{self, File, OperationHost, Relationship, Topology};

#[derive(Clone, Copy, PartialEq)]
enum End {
    Source,
    Target,
}

/// A normative operation: its stage, the end in whose sequence it stands, and the end on which it
/// runs. A node's own operations have it as their source.
struct Slot(&'static str, Stage, End, End);

/// In the order of a sequence. `add_source` stands where Python Clouni has it.
const DEPLOY: [Slot; 11] = [
    Slot("create", Stage::Create, End::Source, End::Source),
    Slot("pre_configure_source", Stage::Configure, End::Source, End::Source),
    Slot("add_source", Stage::Configure, End::Source, End::Target),
    Slot("pre_configure_target", Stage::Configure, End::Target, End::Target),
    Slot("configure", Stage::Configure, End::Source, End::Source),
    Slot("post_configure_source", Stage::Configure, End::Source, End::Source),
    Slot("post_configure_target", Stage::Configure, End::Target, End::Target),
    Slot("stop", Stage::Stop, End::Source, End::Source),
    Slot("start", Stage::Start, End::Source, End::Source),
    Slot("add_target", Stage::Announce, End::Source, End::Source),
    Slot("target_changed", Stage::React, End::Source, End::Source),
];

const TEARDOWN: [Slot; 4] = [
    Slot("remove_source", Stage::Unlink, End::Source, End::Target),
    Slot("remove_target", Stage::Unlink, End::Source, End::Source),
    Slot("stop", Stage::Stop, End::Source, End::Source),
    Slot("delete", Stage::Delete, End::Source, End::Source),
];

pub struct Lowering<'a, 'f> {
    topology: &'a Topology,
    provider: Provider,
    finder: &'a mut Finder<'f>,
    scanner: Scanner,
    project: Project,
    /// What the files that all operations share may use.
    shared: Usage,
    diagnostics: &'a mut Diagnostics,
    /// Each node's operations, with their positions in [`DEPLOY`].
    sequences: HashMap<NodeName, Vec<(usize, Operation)>>,
}

impl<'a, 'f> Lowering<'a, 'f> {
    pub fn new(
        topology: &'a Topology,
        provider: Provider,
        finder: &'a mut Finder<'f>,
        diagnostics: &'a mut Diagnostics,
    ) -> Self {
        let mut scanner = Scanner::new(finder.root());
        let shared = scanner.project();
        let project = Project { root: finder.root().into(), ..Project::default() };
        let sequences = HashMap::new();
        let mut lowering = Self {
            topology,
            provider,
            finder,
            scanner,
            project,
            shared: shared.clone(),
            diagnostics,
            sequences,
        };
        lowering.keep(&shared);
        lowering
    }

    pub fn fill(mut self, deployment: &mut Deployment) {
        for node in self.topology.nodes.values() {
            let own = node.operations.iter().map(|operation| (operation, None));
            let related = node
                .relationships
                .iter()
                .flat_map(|r| r.operations.iter().map(move |o| (o, Some(r))));
            own.chain(related)
                .for_each(|(operation, via)| self.add(deployment, node, via, operation));
        }
        for (name, mut sequence) in self.sequences {
            sequence.sort_by_key(|&(position, _)| position);
            let restarts = sequence.iter().any(|(_, operation)| operation.stage == Stage::Start);
            let sequence = sequence.into_iter().map(|(_, operation)| operation);
            let node = &mut deployment.nodes[&name];
            node.operations =
                sequence.filter(|operation| restarts || operation.stage != Stage::Stop).collect();
        }
        for node in deployment.nodes.values_mut() {
            node.teardown.sort_by_key(|op| TEARDOWN.iter().position(|slot| slot.0 == op.id.name));
        }
        deployment.project = self.project;
    }

    fn add(
        &mut self,
        deployment: &mut Deployment,
        source: &topology::Node,
        via: Option<&Relationship>,
        operation: &topology::Operation,
    ) {
        let (position, is_teardown) =
            (slot(&DEPLOY, operation, via), slot(&TEARDOWN, operation, via).is_some());
        // The others run only by name, from the template as it is then.
        if position.is_none() && !is_teardown {
            return;
        }
        for (owner, lowered) in self.variants(deployment, source, via, operation) {
            if is_teardown {
                deployment.nodes[&owner].teardown.push(lowered.clone());
            }
            self.sequences
                .entry(owner)
                .or_default()
                .extend(position.map(|position| (position, lowered)));
        }
    }

    /// The operation once for each peer that it runs for, with the node whose instances run it.
    pub fn variants(
        &mut self,
        deployment: &Deployment,
        source: &topology::Node,
        via: Option<&Relationship>,
        operation: &topology::Operation,
    ) -> Vec<(NodeName, Operation)> {
        let normative = [&DEPLOY[..], &TEARDOWN]
            .into_iter()
            .find_map(|slots| Some(&slots[slot(slots, operation, via)?]));
        let on_demand = Slot("", Stage::OnDemand, End::Source, End::Source);
        let &Slot(_, stage, owner, runs_on) = normative.unwrap_or(&on_demand);
        let end = |end| via.filter(|_| end == End::Target).map_or(&source.name, |via| &via.target);
        let name = match normative {
            Some(_) => operation.name.clone(),
            None => format!("{}.{}", operation.interface, operation.name),
        };
        let place = match &operation.host {
            Some(OperationHost::Orchestrator) => None,
            Some(OperationHost::Node(node)) => self.place(deployment, node, end(owner)),
            None => self.place(deployment, end(runs_on), end(owner)),
        };
        let Some(lowered) = self.lower(source, operation, OperationId { name, link: None }, stage)
        else {
            return Vec::new();
        };
        let runner = &self.topology.nodes[end(runs_on)];
        let escalation = Metadata::read(runner, &mut Diagnostics::default()).escalation;
        let lowered = Operation { escalation, place, ..lowered };
        let linked =
            |link| Operation { id: OperationId { link, ..lowered.id.clone() }, ..lowered.clone() };
        let links = via.map_or(vec![None], |via| links(deployment, &source.name, via, owner));
        links.into_iter().map(|link| (end(owner).clone(), linked(link))).collect()
    }

    /// The Compute under `node`. One that has no address runs what `asker`, if that is itself,
    /// asks of it on the orchestrator, as its own operations are what give it one.
    fn place(
        &self,
        deployment: &Deployment,
        node: &NodeName,
        asker: &NodeName,
    ) -> Option<NodeName> {
        let base = &self.topology.nodes[&deployment.nodes[node].base];
        let is_listed = deployment.keys(&base.name).any(|key| key.is_host());
        let awaits_address =
            *asker == base.name && !self.provider.gives_address(base) && !is_listed;
        (is_compute(base) && !awaits_address).then(|| base.name.clone())
    }

    fn lower(
        &mut self,
        node: &topology::Node,
        operation: &topology::Operation,
        id: OperationId,
        stage: Stage,
    ) -> Option<Operation> {
        let mut artifacts = Vec::new();
        for file in &operation.primaries {
            let found = self.finder.artifact(&file.name, &file.folder);
            artifacts.push(self.found(node, file, found)?);
        }
        let staged = self.staged(node, operation, &id)?;
        if artifacts.iter().any(|artifact| artifact.form != Form::Script) {
            self.check_variable_names(node, operation);
        }
        let (mut uses_facts, mut uses_groups) = (self.shared.facts, false);
        let mut sees_groups = self.shared.any_group;
        for path in artifacts.iter().map(|a| &a.path).chain(staged.iter().map(|file| &file.path)) {
            let usage = self.scanner.artifact(path);
            uses_facts |= usage.facts;
            uses_groups |= usage.groups;
            sees_groups |= usage.any_group;
            self.keep(&usage);
        }
        Some(Operation {
            id,
            stage,
            place: None,
            artifacts,
            staged,
            inputs: operation
                .inputs
                .iter()
                .map(|(name, input)| (name.clone(), input.value.clone()))
                .collect(),
            outputs: operation.outputs.clone(),
            implicit_outputs: operation.implicit_outputs.clone(),
            timeout_seconds: operation.timeout.map(|timeout| timeout.as_secs()),
            escalation: None,
            uses_facts,
            uses_groups,
            sees_groups,
        })
    }

    /// The files that are put beside the operation's artifacts.
    fn staged(
        &mut self,
        node: &topology::Node,
        operation: &topology::Operation,
        id: &OperationId,
    ) -> Option<Vec<Staged>> {
        let mut staged: Vec<Staged> = Vec::new();
        // A node's artifact that is no local file, such as an image's name, is for its operations to fetch.
        let local = node.artifacts.iter().filter(|file| !file.name.contains(':'));
        for file in operation.dependencies.iter().chain(local) {
            let found = self.finder.staged(&file.name, &file.folder, file.deploy_path.clone());
            let found = self.found(node, file, found)?;
            let namesake =
                staged.iter().find(|other| other.path.file_name() == found.path.file_name());
            if namesake.is_some_and(|other| other.path != found.path) {
                let problem = format!("two files of `{id}` have the same base name");
                self.diagnostics.push(error(
                    &node.name,
                    &file.span,
                    &problem,
                    "they would share one folder",
                ));
            } else if !staged.contains(&found) {
                staged.push(found);
            }
        }
        Some(staged)
    }

    fn check_variable_names(&mut self, node: &topology::Node, operation: &topology::Operation) {
        for (name, field) in operation.inputs.iter().filter(|(name, _)| !is_variable_name(name)) {
            let bad = error(
                &node.name,
                &field.span,
                &format!("input `{name}` cannot be an Ansible variable"),
                "here",
            );
            self.diagnostics
                .push(bad.help("use letters, digits and `_`, and do not start with a digit"));
        }
    }

    fn keep(&mut self, usage: &Usage) {
        // The scan may have strayed onto a file that is neither readable nor needed.
        for path in usage.files.iter().filter(|path| path.to_str().is_some()) {
            if !self.project.files.contains_key(path)
                && let Ok(digest) = self.finder.digests.get(path)
            {
                self.project.files.insert(path.clone(), digest);
            }
        }
    }

    fn found<T: AsRef<std::path::Path>>(
        &mut self,
        node: &topology::Node,
        file: &File,
        result: Result<T, FindError>,
    ) -> Option<T> {
        let checked = result.and_then(|found| match &file.checksum {
            Some(sum) => {
                crate::artifact::verify(found.as_ref(), &sum.algorithm, &sum.digest).map(|()| found)
            }
            None => Ok(found),
        });
        let failure = match checked {
            Ok(found) => return Some(found),
            Err(failure) => failure,
        };
        let diagnostic = error(&node.name, &file.span, &failure.to_string(), "named here");
        self.diagnostics.push(match failure {
            FindError::Missing { closest: Some(close), .. } => {
                diagnostic.help(format!("did you mean `{close}`?"))
            }
            FindError::Missing { searched, .. } => {
                let folders: Vec<_> =
                    searched.iter().map(|path| format!("`{}`", path.display())).collect();
                diagnostic.help(format!(
                    "looked in {} and among the bundled artifacts",
                    folders.join(", ")
                ))
            }
            _ => diagnostic,
        });
        None
    }
}

fn slot(
    slots: &[Slot],
    operation: &topology::Operation,
    via: Option<&Relationship>,
) -> Option<usize> {
    let is_normative = operation.interface == if via.is_some() { "Configure" } else { "Standard" };
    slots.iter().position(|slot| is_normative && slot.0 == operation.name)
}

/// A source's operation runs once for each instance of the target, unless the two share machines.
/// A target's runs once, as the source's instances do not exist yet.
fn links(
    deployment: &Deployment,
    source: &NodeName,
    via: &Relationship,
    owner: End,
) -> Vec<Option<Link>> {
    let link = |peer: &NodeName, key| {
        Some(Link { requirement: via.requirement.clone(), peer: peer.clone(), key })
    };
    match owner {
        End::Target => vec![link(source, None)],
        End::Source if deployment.nodes[source].base == deployment.nodes[&via.target].base => {
            vec![link(&via.target, None)]
        }
        End::Source => {
            deployment.keys(&via.target).map(|key| link(&via.target, Some(key.clone()))).collect()
        }
    }
}

fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
