//! Turns implemented operations into [`Operation`]s: their files, inputs, outputs and host.

use indexmap::IndexMap;

use super::evaluate::Evaluator;
use super::model::{Checksum, Fields, File, Operation, OperationHost};
use super::node::field;
use crate::diagnostic::Diagnostic;
use crate::tosca::graph::Owner;
use crate::tosca::types::{self, ANY, Artifact, Interface, Location, Properties, names};
use crate::tosca::typing::{Place, typed_member};
use crate::value::{AttributeRef, is_secret_name};
use crate::yaml::Name;

/// An operation's owner, its interface and its name.
type OperationKey<'t> = (Owner, &'t str, &'t str);

/// What functions ask of operations other than their own.
#[derive(Default)]
pub struct Requests<'t> {
    /// The results that `get_operation_output` reads, and where each is kept.
    outputs: IndexMap<OperationKey<'t>, IndexMap<String, AttributeRef>>,
    /// The artifacts of other nodes that `get_artifact` names, by who names them.
    artifacts: IndexMap<Owner, Vec<&'t Artifact>>,
}

impl<'t> Requests<'t> {
    pub fn is_empty(&self) -> bool {
        self.outputs.is_empty() && self.artifacts.is_empty()
    }

    pub fn borrow_artifact(&mut self, borrower: Owner, artifact: &'t Artifact) {
        let borrowed = self.artifacts.entry(borrower).or_default();
        if !borrowed.iter().any(|&other| std::ptr::eq(other, artifact)) {
            borrowed.push(artifact);
        }
    }

    /// Where each requested result is kept, and whether it is a secret.
    pub fn output_keys(&self) -> impl Iterator<Item = (&AttributeRef, bool)> {
        self.outputs.values().flatten().map(|(name, key)| (key, is_secret_name(name)))
    }
}

impl<'t> Evaluator<'t, '_> {
    pub fn operations(&mut self, owner: Owner) -> Vec<Operation> {
        let mut lowered: Vec<Operation> = Vec::new();
        for (interface_name, interface) in
            self.graph.entity(owner).into_iter().flat_map(|it| &it.members.interfaces)
        {
            for (name, notification) in
                interface.notifications.iter().filter(|(_, it)| it.is_implemented())
            {
                let error = Diagnostic::error(format!(
                    "cannot listen for notification `{name}` of {}",
                    self.graph.describe(owner)
                ))
                .label(&notification.span, "clouni does not stay running after a deploy")
                .help("make it an operation, and call that from a policy's trigger");
                self.report.push(error);
            }
            for (name, operation) in
                interface.operations.iter().filter(|(_, it)| it.is_implemented())
            {
                let inputs = self.inputs(&interface.inputs_of(operation), owner, name);
                let operation = self.operation((owner, interface_name, name), inputs);
                let is_same = |it: &&Operation| {
                    it.interface == operation.interface && it.name == operation.name
                };
                if let Some(other) = lowered.iter().find(is_same) {
                    let message = format!(
                        "{} implements `{}.{name}` twice",
                        self.graph.describe(owner),
                        other.interface
                    );
                    let error = Diagnostic::error(message)
                        .label(&operation.span, "in one interface")
                        .label(&other.span, "and in another of the same standard type");
                    self.report.push(error);
                }
                lowered.push(operation);
            }
        }
        lowered
    }

    /// An input that is declared but given no value is left undefined.
    pub fn inputs(&mut self, inputs: &Properties, owner: Owner, operation: &str) -> Fields {
        let mut fields = Fields::new();
        for (name, input) in inputs {
            let Some(term) = &input.value else { continue };
            let subject = format!(
                "input `{}` of `{operation}` of {}",
                name.escape_debug(),
                self.graph.describe(owner)
            );
            self.site = owner;
            let mut place = Place::new(&subject, &ANY);
            place.keeps_type = true;
            if let Some(value) = typed_member(self, term, name, input, place) {
                fields.insert(name.to_string(), field(value, input));
            }
        }
        fields
    }

    fn declared(
        &self,
        (owner, interface, name): OperationKey<'t>,
    ) -> (&'t Interface, &'t types::Operation) {
        let entity = self.graph.entity(owner).expect("an operation's owner has interfaces");
        let interface = &entity.members.interfaces[interface];
        (interface, &interface.operations[name])
    }

    pub fn operation(&mut self, key: OperationKey<'t>, inputs: Fields) -> Operation {
        let (owner, interface_name, name) = key;
        let (interface, operation) = self.declared(key);
        let implementation = &operation.implementation;
        let is = |type_name| self.graph.types.is(interface.type_id, type_name);
        let interface_name = match interface_name {
            _ if is("tosca.interfaces.node.lifecycle.Standard") => "Standard",
            _ if is("tosca.interfaces.relationship.Configure") => "Configure",
            own => own,
        };
        let mut outputs = self.requests.outputs.get(&key).cloned().unwrap_or_default();
        for (output, path) in &operation.outputs {
            self.site = owner;
            outputs.extend(
                self.whole_attribute(path, "an operation's output")
                    .map(|it| (output.to_string(), it)),
            );
        }
        let borrowed = self.requests.artifacts.get(&owner).cloned().unwrap_or_default();
        let dependencies = implementation.dependencies.iter().map(|file| &**file).chain(borrowed);
        Operation {
            interface: interface_name.into(),
            name: name.into(),
            span: operation.span.clone(),
            primaries: implementation
                .primaries
                .iter()
                .filter_map(|it| self.named_file(it, owner))
                .collect(),
            dependencies: dependencies.filter_map(|it| self.named_file(it, owner)).collect(),
            inputs,
            outputs,
            implicit_outputs: self.implicit_outputs(owner),
            timeout: implementation.timeout,
            host: implementation.host.as_ref().and_then(|host| self.operation_host(host, owner)),
        }
    }

    fn implicit_outputs(&mut self, owner: Owner) -> IndexMap<String, AttributeRef> {
        let relationship =
            self.graph.entity(owner).filter(|_| matches!(owner, Owner::Relationship(..)));
        let members = relationship.into_iter().map(|entity| &entity.members);
        let names = members
            .flat_map(|members| names(&members.attributes).chain(names(&members.properties)));
        names.filter_map(|name| Some((name.into(), self.reference(owner, name)?))).collect()
    }

    pub fn operation_host(&mut self, host: &Name, owner: Owner) -> Option<OperationHost> {
        let node = match (&**host, owner) {
            ("ORCHESTRATOR", _) => return Some(OperationHost::Orchestrator),
            // A node's operations run on the machine that hosts it, so these two agree.
            ("SELF" | "HOST", Owner::Node(node)) | ("SOURCE", Owner::Relationship(node, _)) => node,
            ("TARGET", Owner::Relationship(node, at)) => {
                self.graph.innermost(self.graph.nodes[node].edges[at].link?).node
            }
            (name, _) => {
                let scope = &self.graph.scopes[self.graph.scope_of(owner)];
                scope.first_node + scope.service.nodes.get_index_of(name)?
            }
        };
        if self.graph.nodes[node].inner.is_some() {
            let message =
                format!("an operation cannot run on {}", self.graph.describe(Owner::Node(node)));
            self.report.error(&host.span, message, "a substituted node is not one place");
        }
        Some(OperationHost::Node(self.node_name(node)))
    }

    /// Where a result of an operation is kept, for `get_operation_output`.
    pub fn operation_output(
        &mut self,
        owner: Owner,
        interface: &'t str,
        name: &'t str,
        output: &Name,
    ) -> Option<AttributeRef> {
        let (_, operation) = self.declared((owner, interface, name));
        let stored = self.key_under(owner, &format!("interfaces.{interface}.{name}.{output}"));
        let Some(stored) = stored.filter(|_| operation.is_implemented()) else {
            let message =
                format!("`{interface}.{name}` of {} never runs", self.graph.describe(owner));
            self.report.error(&output.span, message, "so it has no outputs");
            return None;
        };
        if let Some(path) = operation.outputs.get(&**output) {
            let site = std::mem::replace(&mut self.site, owner);
            let mapped = self.whole_attribute(path, "an operation's output");
            self.site = site;
            return mapped;
        }
        let requested = self.requests.outputs.entry((owner, interface, name)).or_default();
        requested.insert(output.text.to_string(), stored.clone());
        Some(stored)
    }

    pub fn artifacts(&mut self, node: usize) -> Vec<File> {
        self.graph.node(node).members.artifacts.values().filter_map(|it| self.file(it)).collect()
    }

    /// An implementation may give the name of an artifact in place of a path (3.6.16).
    fn named_file(&mut self, written: &'t Artifact, owner: Owner) -> Option<File> {
        let named = self.graph.entity(owner)?.members.artifacts.get(&*written.file);
        self.file(named.map_or(written, |artifact| artifact))
    }

    fn file(&mut self, artifact: &Artifact) -> Option<File> {
        let file = &artifact.file;
        let folder = match &artifact.location {
            Location::Folder(folder) => folder.to_path_buf(),
            Location::Remote(url) => {
                let error = Diagnostic::error(format!("cannot fetch `{file}` from `{url}`"))
                    .label(&file.span, "clouni uses local files only")
                    .help("save a copy beside the template, or fetch it in an operation");
                self.report.push(error);
                return None;
            }
        };
        let checksum = artifact.checksum.as_ref().map(|(algorithm, digest)| Checksum {
            algorithm: algorithm.text.to_string(),
            digest: digest.text.to_string(),
        });
        let deploy_path = artifact.deploy_path.as_ref().map(|path| path.text.to_string());
        Some(File {
            name: file.text.to_string(),
            span: file.span.clone(),
            folder,
            deploy_path,
            checksum,
        })
    }
}
