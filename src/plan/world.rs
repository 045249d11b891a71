//! The values of attributes, from a deployment and its records.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::address::{InstanceAddr, ResourceAddr};
use crate::resource::{Deployment, Exprs, Machine, Node, Operation, RETURNED, Resource, Venue};
use crate::state::{Records, ResourceRecord, Write};
use crate::value::{AttributeRef, EvalError, Expr, Map, Scope, Value};

static NOTHING_PENDING: BTreeSet<InstanceAddr> = BTreeSet::new();

#[derive(Clone, Copy)]
pub struct World<'a> {
    pub deployment: &'a Deployment,
    pub records: &'a Records,
    /// While planning: instances whose operations will run, and may set any attribute.
    pub pending: &'a BTreeSet<InstanceAddr>,
}

/// Who evaluates an expression, which decides the instances that it means and what it sees.
#[derive(Clone, Copy)]
pub struct Viewpoint<'a> {
    pub world: World<'a>,
    pub from: Option<&'a InstanceAddr>,
    pub peer: Option<&'a InstanceAddr>,
    pub sees: &'a dyn Fn(&Write) -> bool,
    /// A teardown may need the address that a lost server had.
    pub sees_gone: bool,
}

impl<'a> World<'a> {
    pub fn new(deployment: &'a Deployment, records: &'a Records) -> Self {
        Self { deployment, records, pending: &NOTHING_PENDING }
    }

    pub fn view(self, from: Option<&'a InstanceAddr>) -> Viewpoint<'a> {
        Viewpoint { world: self, from, peer: None, sees: &|_| true, sees_gone: false }
    }

    /// Those that have a value.
    pub fn outputs(self) -> Map {
        self.view(None).evaluate_set(&self.deployment.outputs)
    }

    pub fn machine(self, instance: &InstanceAddr) -> Option<&'a Machine> {
        self.deployment.base_instance(instance)?.machine.as_ref()
    }

    /// The instance of a Compute on which an operation runs; `None` for the orchestrator.
    pub fn place(self, operation: &Operation, instance: &InstanceAddr) -> Option<InstanceAddr> {
        let node = operation.place.as_ref()?;
        self.deployment.counterpart(node, Some(instance), operation.peer().as_ref())
    }

    /// Where the machine under an instance is reached now, if anywhere.
    pub fn address(self, instance: &InstanceAddr) -> Option<Value> {
        let machine = self.machine(instance)?;
        let view = self.view(Some(instance));
        if let Some(server) = &machine.server {
            view.resource(server, "id").ok()?;
        }
        Expr::first(&machine.addresses, &view)
    }

    /// What changes when the machine under an instance is a different one.
    pub fn identity(self, instance: &InstanceAddr) -> Value {
        match self.machine(instance).and_then(|machine| machine.server.as_ref()) {
            Some(server) => self.view(None).resource(server, "id").unwrap_or_default(),
            None => self.address(instance).unwrap_or_default(),
        }
    }

    pub fn venue(self, resource: &Resource) -> Venue {
        let ResourceAddr { node: name, key, .. } = &resource.address;
        let node = self.deployment.nodes.get(name).filter(|_| self.is_probed(resource));
        let Some((node, key)) = node.zip(key.as_ref()) else { return Venue::default() };
        let machine = Some(node.base.instance(key)).filter(|it| self.machine(it).is_some());
        let identity = machine.as_ref().map_or_default(|it| self.identity(it));
        Venue { machine, identity, escalation: node.escalation.clone() }
    }

    /// The record of a resource that is about to be made.
    pub fn intent(
        self,
        resource: &Resource,
        properties: Map,
        mark: String,
        created: Timestamp,
    ) -> ResourceRecord {
        let mut record = ResourceRecord::intent(resource, properties, mark, created);
        if self.is_probed(resource) {
            let label = self.records.kinds[&resource.kind].label(&record.properties);
            record.attributes.insert("id".into(), label.into());
        }
        ResourceRecord { venue: self.venue(resource), ..record }
    }

    fn is_probed(self, resource: &Resource) -> bool {
        self.records.kinds.get(&resource.kind).is_some_and(|kind| kind.probe.is_some())
    }
}

impl Viewpoint<'_> {
    /// Fails with the name of the first that has no value.
    pub fn evaluate_all(&self, exprs: &Exprs) -> Result<Map, (String, EvalError)> {
        let evaluate = |(name, expr): (&String, &Expr)| match expr.evaluate(self) {
            Ok(value) => Ok((name.clone(), value)),
            Err(error) => Err((name.clone(), error)),
        };
        exprs.iter().map(evaluate).collect()
    }

    /// Leaves out those that have no value.
    pub fn evaluate_set(&self, exprs: &Exprs) -> Map {
        exprs.iter().filter_map(|(name, e)| Some((name.clone(), e.evaluate(self).ok()?))).collect()
    }

    pub fn attribute_of(&self, instance: &InstanceAddr, name: &str) -> Result<Value, EvalError> {
        let World { deployment, records, pending } = self.world;
        let unset = || EvalError::Unset { owner: instance.to_string(), name: name.into() };
        let record = records.instances.get(instance);
        let writes = record.and_then(|record| record.written.get(name));
        if let Some(write) = writes.into_iter().flatten().rfind(|write| (self.sees)(write)) {
            return Ok(write.value.clone());
        }
        let node = deployment.nodes.get(&instance.node).ok_or_else(unset)?;
        let own = deployment.base_instance(instance).filter(|_| node.host.is_none());
        let given = own.and_then(|own| own.attributes.get(name));
        match given.or_else(|| node.attributes.get(name)?.given.as_ref()) {
            Some(given) => given.evaluate(&Viewpoint { from: Some(instance), ..*self }),
            None if name == "tosca_id" => Ok(instance.key.default_id(&node.origin).into()),
            // Whoever reads it has waited for the node. A changing value would only cause reruns.
            None if name == "state" => Ok("started".into()),
            None => (self.returned(node, instance, name))
                .or_else(|| pending.contains(instance).then_some(Value::Unknown))
                .ok_or_else(unset),
        }
    }

    /// What the module that manages an instance has returned under this name.
    fn returned(&self, node: &Node, instance: &InstanceAddr, name: &str) -> Option<Value> {
        let first = node.resources.first().filter(|it| self.world.is_probed(it))?;
        let address = ResourceAddr { key: Some(instance.key.clone()), ..first.address.clone() };
        match self.resource(&address, RETURNED).ok()? {
            Value::Map(mut entries) if name != RETURNED => entries.swap_remove(name),
            whole => Some(whole),
        }
    }
}

impl Scope for Viewpoint<'_> {
    fn attribute(&self, AttributeRef { node, name }: &AttributeRef) -> Result<Value, EvalError> {
        match self.world.deployment.counterpart(node, self.from, self.peer) {
            Some(instance) => self.attribute_of(&instance, name),
            None => Err(EvalError::Unset { owner: node.to_string(), name: name.clone() }),
        }
    }

    fn every(&self, AttributeRef { node, name }: &AttributeRef) -> Result<Value, EvalError> {
        let instances = self.world.deployment.instances_of(node);
        instances
            .map(|one| self.attribute_of(&one, name))
            .collect::<Result<_, _>>()
            .map(Value::List)
    }

    fn resource(&self, address: &ResourceAddr, name: &str) -> Result<Value, EvalError> {
        let record = self.world.records.resources.get(address);
        let value =
            record.filter(|r| r.exists() || self.sees_gone).and_then(|r| r.attributes.get(name));
        value
            .cloned()
            .ok_or_else(|| EvalError::Unset { owner: address.to_string(), name: name.into() })
    }
}
