//! Giving one node its resources, in the light of those that it has.

use super::Terms;
use crate::address::{InstanceKey, NodeName, ResourceAddr};
use crate::diagnostic::{Diagnostic, Diagnostics, Span};
use crate::provider::Context;
use crate::provider::fields::{error, list, warning, written};
use crate::resource::{Exprs, Instance, Node, Object, Resource};
use crate::state::{ResourceRecord, Settings};
use crate::topology;
use crate::value::{Expr, Value};

pub type Failure = Box<Diagnostic>;

pub struct Placement<'a> {
    pub node: &'a topology::Node,
    pub terms: &'static Terms,
    pub context: &'a Context<'a>,
    origin: NodeName,
    pub instances: Vec<Instance>,
    pub resources: Vec<Resource>,
    pub warnings: Vec<Diagnostic>,
}

impl<'a> Context<'a> {
    pub fn listed(&self, name: &str) -> &'a [Object] {
        self.listings.get(name).map_or(&[], Vec::as_slice)
    }

    /// A field of the account that the credentials lead to, such as its `region`.
    pub fn account(&self, field: &str) -> &'a str {
        let account = self.state.cluster.account.as_ref();
        account.and_then(|account| account.get(field)?.as_str()).unwrap_or_default()
    }

    /// The cluster's resource that has this id.
    pub fn holder(&self, id: &str) -> Option<(&'a ResourceAddr, &'a ResourceRecord)> {
        let records = &self.state.records;
        let mut listed =
            records.resources.iter().filter(|(_, it)| records.kinds[&it.kind].probe.is_none());
        listed.find(|(_, record)| record.id() == Some(id))
    }
}

impl<'a> Placement<'a> {
    pub(super) fn new(
        node: &'a topology::Node,
        terms: &'static Terms,
        context: &'a Context<'a>,
        lowered: &mut Node,
    ) -> Self {
        Self {
            node,
            terms,
            context,
            origin: lowered.origin.clone(),
            instances: std::mem::take(&mut lowered.instances),
            resources: std::mem::take(&mut lowered.resources),
            warnings: Vec::new(),
        }
    }

    pub(super) fn finish(self, lowered: &mut Node, diagnostics: &mut Diagnostics) {
        (lowered.instances, lowered.resources) = (self.instances, self.resources);
        self.warnings.into_iter().for_each(|warning| diagnostics.push(warning));
    }

    pub fn settings(&self) -> &'a Settings {
        &self.context.state.cluster.settings
    }

    /// The name that the node had first.
    pub fn origin(&self) -> &NodeName {
        &self.origin
    }

    pub fn prefixed(&self, name: &str) -> String {
        format!("{}{name}", self.settings().name_prefix)
    }

    /// A name that neither a rename nor `tosca_name` changes.
    pub fn fixed_name(&self, suffix: &str) -> String {
        self.prefixed(&format!("{}_{suffix}", self.origin))
    }

    /// The node's name in the cloud, without the prefix: `tosca_name`, else `usual`, else its own.
    pub fn bare_name(&self, usual: Option<&str>) -> String {
        let given = written(self.node, "tosca_name");
        let given = given.map(|name| name.value).filter(|name| name != self.node.name.as_str());
        given.unwrap_or_else(|| usual.unwrap_or(self.origin.as_str()).into())
    }

    pub fn name(&self, usual: Option<&str>) -> String {
        self.prefixed(&self.bare_name(usual))
    }

    pub fn error(&self, span: &Span, problem: &str, label: &str) -> Failure {
        Box::new(error(&self.node.name, span, problem, label))
    }

    pub fn address(&self, key: Option<&InstanceKey>, role: &str) -> ResourceAddr {
        ResourceAddr { node: self.node.name.clone(), key: key.cloned(), role: role.into() }
    }

    /// Those of this node.
    pub fn records(
        &self,
    ) -> impl Iterator<Item = (&'a ResourceAddr, &'a ResourceRecord)> + use<'a> {
        let node = &self.node.name;
        let all = self.context.state.records.resources.range(self.address(None, "")..);
        all.take_while(move |(address, _)| address.node == *node)
    }

    pub fn record(&self, address: &ResourceAddr) -> Option<&'a ResourceRecord> {
        self.context.state.records.resources.get(address)
    }

    /// A property of a resource that exists.
    pub fn recorded(&self, address: &ResourceAddr, property: &str) -> Option<&'a Value> {
        self.record(address).filter(|record| record.exists())?.properties.get(property)
    }

    /// A property as the node's resources in this role last had it.
    pub fn chosen(&self, role: &str, property: &str) -> Option<&'a Value> {
        let (_, record) = self.records().find(|(address, _)| address.role == role)?;
        record.properties.get(property)
    }

    pub fn add(&mut self, address: ResourceAddr, kind: &str, properties: Exprs) -> &mut Resource {
        self.resources.push(Resource::new(address, self.terms.kind(kind), properties));
        self.resources.last_mut().expect("it was just pushed")
    }

    /// A resource that this run has given the node.
    pub fn added(&self, address: &ResourceAddr) -> Option<&Resource> {
        self.resources.iter().rfind(|resource| resource.address == *address)
    }

    /// Sets attributes of a node that has one instance.
    pub fn describe(&mut self, attributes: Exprs) {
        self.instances.iter_mut().for_each(|one| one.attributes.extend(attributes.clone()));
    }

    /// The property that asks for an address. Naming the address that a resource has, or ceasing
    /// to, changes nothing.
    pub fn pinned(
        &self,
        resource: &ResourceAddr,
        asked: Option<Value>,
        property: &str,
        form: fn(Value) -> Value,
    ) -> Option<(String, Expr)> {
        let record = self.record(resource).filter(|record| record.exists());
        let value = match record
            .filter(|record| asked.is_none() || record.attributes.get("address") == asked.as_ref())
        {
            Some(record) => record.properties.get(property).cloned(),
            None => asked.map(form),
        };
        value.map(|value| (property.into(), value.into()))
    }

    /// Whether `held`, a public address that the template names, is one that the cluster did not
    /// make, and so only uses.
    pub fn borrows(
        &self,
        held: &Object,
        address: &ResourceAddr,
        span: &Span,
    ) -> Result<bool, Failure> {
        let is_made = |record: &ResourceRecord| !record.properties.contains_key("id");
        match self.context.holder(held.id()).filter(|(_, record)| is_made(record)) {
            Some((maker, _)) if maker != address => Err(self.error(
                span,
                &format!("this address belongs to `{maker}`"),
                "asked for here",
            )),
            maker => Ok(maker.is_none()),
        }
    }

    /// For a public address that the template names, on a cloud that cannot be asked for a certain
    /// one. It is no error, as Python Clouni's templates name OpenStack's addresses on every cloud.
    pub fn warn_of_unheld(&mut self, span: &Span, lack: &str) {
        let other = warning(self.node, &format!("{lack}, so it gets another"));
        let label = format!("{} chooses new addresses", self.terms.title);
        self.warnings.push(other.label(span, label).help("write `public_address: auto`"));
    }

    /// The position of the one of `all` that has `wanted` in `field`.
    pub fn named(
        &self,
        all: &[&Object],
        noun: &str,
        (field, wanted): (&str, &str),
        span: &Span,
    ) -> Result<usize, Failure> {
        // Azure spells one id in several ways.
        let is_it =
            |text: &str| text == wanted || (field == "id" && text.eq_ignore_ascii_case(wanted));
        let found: Vec<_> = (0..all.len()).filter(|&at| is_it(all[at].text(field))).collect();
        // The template's own come first. And a namesake that appears later must not unsettle a cluster.
        let is_used = |id: &str| {
            self.records().any(|(_, r)| r.properties.values().any(|v| v.as_str() == Some(id)))
        };
        let preferred = found.iter().find(|&&at| all[at].id().is_empty() || is_used(all[at].id()));
        match (preferred, &found[..]) {
            (Some(&one), _) | (None, &[one]) => Ok(one),
            (None, []) => {
                let problem = format!("no {noun} has the {field} `{wanted}`");
                let known = names(all.iter().copied());
                let missing = self.error(span, &problem, "named here");
                let help = format!("there are {}", list(known.iter().copied()));
                Err(Box::new(missing.help(help).suggest(wanted, known)))
            }
            (None, _) => {
                let problem = format!("several {noun}s have the {field} `{wanted}`");
                let ids = list(found.iter().map(|&at| all[at].id()));
                Err(Box::new(
                    self.error(span, &problem, "named here").help(format!("give its id: {ids}")),
                ))
            }
        }
    }

    /// The position of the only candidate, or of the one that has the id `chosen`.
    pub fn sole(
        &self,
        candidates: &[&Object],
        chosen: Option<&Value>,
        noun: &str,
        span: &Span,
    ) -> Result<usize, Failure> {
        let kept = candidates.iter().position(|candidate| chosen == Some(&candidate.value("id")));
        kept.or((candidates.len() == 1).then_some(0)).ok_or_else(|| {
            let known = format!("there are {}", list(names(candidates.iter().copied())));
            self.error(span, &format!("cannot tell which {noun} to use"), &known)
        })
    }
}

fn names<'a>(objects: impl Iterator<Item = &'a Object>) -> Vec<&'a str> {
    let mut names: Vec<_> = objects.map(|o| o.text("name")).filter(|n| !n.is_empty()).collect();
    names.sort_unstable();
    names
}
