//! An operation's way in and out of the records: its inputs, its results and the files it used.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::operation::{Ending, Snag};
use super::pass::Pass;
use crate::address::InstanceAddr;
use crate::artifact::{Digest, variables_owner};
use crate::plan::Viewpoint;
use crate::resource::{Operation, Stage};
use crate::state::{Fingerprint, Write};
use crate::value::{AttributeRef, Map, Value};

impl Pass<'_> {
    pub fn inputs(&self, operation: &Operation, instance: &InstanceAddr) -> Result<Map, Snag> {
        self.world(|world| {
            let peer = operation.peer();
            let view = Viewpoint { peer: peer.as_ref(), ..world.view(Some(instance)) };
            if !matches!(operation.stage, Stage::Stop | Stage::Unlink | Stage::Delete) {
                let inputs = view.evaluate_all(&operation.inputs);
                return inputs.map_err(|(name, error)| Snag::Input(name, error));
            }
            // A teardown takes what there is, and stops the service as it was started.
            let view = Viewpoint { sees_gone: true, ..view };
            let mut inputs = view.evaluate_set(&operation.inputs);
            let started = world
                .records
                .instances
                .get(instance)
                .and_then(|record| record.stop_inputs.as_ref());
            if let Some(started) = started.filter(|_| operation.stage == Stage::Stop) {
                inputs.extend(view.evaluate_set(started));
            }
            Ok(inputs)
        })
    }

    pub fn record_begin(
        &self,
        operation: &Operation,
        instance: &InstanceAddr,
        fingerprint: Fingerprint,
    ) {
        let node = &self.deployment.nodes[&instance.node];
        let machine = self.world(|world| world.identity(instance));
        self.ledger.edit_instance(instance, |record| {
            record.begin(node, operation, fingerprint);
            record.machine = machine;
        });
    }

    /// Results are kept even after a failure: `delete` may need the id of what was made before it.
    pub fn record_end(
        &self,
        operation: &Operation,
        instance: &InstanceAddr,
        ending: &Ending,
    ) -> Result<(), Snag> {
        let returned = ending.host.facts.iter().chain(&ending.host.stats);
        let returned: BTreeMap<_, _> = returned.collect();
        for (name, value) in &returned {
            if let Some(attribute) = self.destination(operation, instance, name) {
                self.store_result(operation, instance, &attribute, Value::from((*value).clone()));
            }
        }
        let machine = self.world(|world| world.identity(instance));
        self.ledger.edit_instance(instance, |record| record.machine = machine);
        if !ending.succeeded {
            return Ok(());
        }
        if let Some(missing) = operation.outputs.keys().find(|name| !returned.contains_key(name)) {
            return Err(Snag::MissingOutput(missing.clone()));
        }
        let files = self.used_files(operation, &ending.report.files);
        self.ledger.edit_instance(instance, |record| record.finish(operation, files));
        Ok(())
    }

    fn destination(
        &self,
        operation: &Operation,
        instance: &InstanceAddr,
        result: &str,
    ) -> Option<AttributeRef> {
        let mapped =
            operation.outputs.get(result).or_else(|| operation.implicit_outputs.get(result));
        let is_own = operation.id.link.is_none()
            && result != "state"
            && self.deployment.nodes[&instance.node].attributes.contains_key(result);
        mapped.cloned().or_else(|| {
            is_own.then(|| AttributeRef { node: instance.node.clone(), name: result.into() })
        })
    }

    fn store_result(
        &self,
        operation: &Operation,
        instance: &InstanceAddr,
        attribute: &AttributeRef,
        value: Value,
    ) {
        let deployment = self.deployment;
        let Some(owner) =
            deployment.counterpart(&attribute.node, Some(instance), operation.peer().as_ref())
        else {
            return;
        };
        let is_sensitive = deployment.nodes[&owner.node]
            .attributes
            .get(&attribute.name)
            .is_some_and(|a| a.sensitive);
        let value = if is_sensitive {
            value.into_secret()
        } else {
            self.session.secrets.borrow().mark(value)
        };
        self.session.secrets.borrow_mut().learn(&value);
        let write = Write { node: instance.node.clone(), operation: operation.id.clone(), value };
        self.ledger.edit_instance(&owner, |record| record.write(&attribute.name, write));
        if deployment.is_machine(&owner.node) {
            self.ledger.note_addresses();
        }
    }

    /// Those that the fingerprint does not cover already.
    fn used_files(&self, operation: &Operation, used: &[PathBuf]) -> BTreeMap<PathBuf, Digest> {
        let project = &self.deployment.project;
        let is_covered = |path: &Path| {
            let own = operation.artifacts.iter().map(|artifact| &artifact.path);
            own.chain(operation.staged.iter().map(|file| &file.path))
                .any(|own| path.starts_with(own))
                || variables_owner(project.relative(path)).is_some()
        };
        let files = used.iter().filter_map(|used| {
            let path = Some(self.sources.original(used)).filter(|path| !is_covered(path))?;
            Some((project.relative(&path).into(), Digest::of_path(used).ok()?))
        });
        files.collect()
    }
}
