//! Groups, policies and triggers (TOSCA 1.3, 3.8.5, 3.8.6 and 3.6.22).

use std::sync::Arc;

use indexmap::IndexSet;

use super::Reader;
use super::fields::Fields;
use super::files::Version;
use super::interface::Level;
use crate::diagnostic::Diagnostic;
use crate::tosca::primitive::Primitive;
use crate::tosca::service::{Group, Policy, Service};
use crate::tosca::types::{Entity, Kind, Named, TypeId, names};
use crate::tosca::workflow::{TargetFilter, Trigger};
use crate::yaml::{Entry, Name, Node};

const TRIGGER_KEYS: [&str; 11] = [
    "description",
    "metadata",
    "event",
    "event_type",
    "schedule",
    "target_filter",
    "condition",
    "period",
    "evaluations",
    "method",
    "action",
];
const CONDITION_KEYS: [&str; 4] = ["constraint", "period", "evaluations", "method"];

impl Reader<'_> {
    fn typed_entity(&mut self, name: &Name, kind: Kind, fields: &Fields, what: &str) -> Entity {
        let written = self.required(fields, "type", what);
        let type_id = self.type_at(kind, written, what);
        let mut entity = self.entity(name, type_id);
        self.metadata(fields, &mut entity.members.metadata);
        self.assign_values(fields, &mut entity, what);
        entity
    }

    pub(super) fn groups(&mut self, table: Option<&Node>, service: &Service) -> Named<Group> {
        const KEYS: [&str; 7] = [
            "type",
            "description",
            "metadata",
            "properties",
            "attributes",
            "members",
            "interfaces",
        ];
        let mut groups = Named::new();
        for Entry { key, value } in self.table(table, "`groups`") {
            let what = format!("group `{key}`");
            let fields = self.fields(value, &what, &KEYS);
            let mut entity = self.typed_entity(key, Kind::Group, &fields, &what);
            self.interfaces(
                fields.get("interfaces"),
                &mut entity.members,
                Level::Assignment,
                &what,
            );
            let mut nodes = IndexSet::new();
            for name in self.names(fields.get("members"), "`members`") {
                let Some((position, _, node)) = service.nodes.get_full(&*name) else {
                    let message = format!("{what} has unknown node `{name}` as a member");
                    self.report.unknown(&name, message, names(&service.nodes));
                    continue;
                };
                self.check_accepted(&entity, &name, &[node.entity.type_id], &what);
                nodes.insert(position);
            }
            groups.insert(key.text.clone(), Group { entity, nodes: nodes.into_iter().collect() });
        }
        groups
    }

    fn check_accepted(
        &mut self,
        owner: &Entity,
        name: &Name,
        types: &[Option<TypeId>],
        what: &str,
    ) {
        let Some(owner_type) = owner.type_id.map(|id| &self.types[id]) else { return };
        if !types.iter().all(|&id| self.types.fits_any(id, &owner_type.accepts)) {
            let message =
                format!("{what} is a `{}`, which does not take `{name}`", owner_type.name);
            self.report.departure(Diagnostic::error(message).label(&name.span, "of another type"));
        }
    }

    pub(super) fn policies(&mut self, list: Option<&Node>, service: &Service) -> Named<Policy> {
        const KEYS: [&str; 6] =
            ["type", "description", "metadata", "properties", "targets", "triggers"];
        let mut policies = Named::new();
        for Entry { key, value } in self.named_items(list, "`policies`") {
            let what = format!("policy `{key}`");
            let fields = self.fields(value, &what, &KEYS);
            let entity = self.typed_entity(key, Kind::Policy, &fields, &what);
            let mut nodes = IndexSet::new();
            for name in self.names(fields.get("targets"), "`targets`") {
                let targets = self.nodes_named(&name, service, &what).unwrap_or_default();
                // A group will do if its type is accepted, or the type of each of its members.
                let accepts = entity.type_id.map_or_default(|id| &self.types[id].accepts[..]);
                let group = service.groups.get(&*name);
                if group.is_none_or(|group| !self.types.fits_any(group.entity.type_id, accepts)) {
                    let types: Vec<_> =
                        targets.iter().map(|&at| service.nodes[at].entity.type_id).collect();
                    self.check_accepted(&entity, &name, &types, &what);
                }
                nodes.extend(targets);
            }
            let mut triggers = entity.type_id.map_or_default(|id| self.types[id].triggers.clone());
            triggers.extend(self.triggers(fields.get("triggers")));
            let policy = Policy { entity, nodes: nodes.into_iter().collect(), triggers };
            if policies.insert(key.text.clone(), policy).is_some() {
                self.report.error(
                    &key.span,
                    format!("{what} is defined twice"),
                    "given again here",
                );
            }
        }
        policies
    }

    /// A node, or the members of a group.
    pub(super) fn nodes_named(
        &mut self,
        name: &Name,
        service: &Service,
        what: &str,
    ) -> Option<Vec<usize>> {
        let node = service.nodes.get_index_of(&**name).map(|position| vec![position]);
        let group = service.groups.get(&**name).map(|group| group.nodes.clone());
        if node.is_some() && group.is_some() && node != group {
            let error = Diagnostic::error(format!("`{name}` in {what} is both a node and a group"));
            self.report.doubt(error.label(&name.span, "taken for the node").help("rename one"));
        }
        let found = node.or(group);
        if found.is_none() {
            let message = format!("{what} targets unknown node or group `{name}`");
            self.report.unknown(name, message, names(&service.nodes).chain(names(&service.groups)));
        }
        found
    }

    pub(super) fn triggers(&mut self, table: Option<&Node>) -> Named<Arc<Trigger>> {
        let entries = self.table(table, "`triggers`");
        entries
            .iter()
            .map(|entry| (entry.key.text.clone(), Arc::new(self.trigger(entry))))
            .collect()
    }

    fn trigger(&mut self, Entry { key, value }: &Entry) -> Trigger {
        let what = format!("trigger `{key}`");
        let fields = self.fields(value, &what, &TRIGGER_KEYS);
        let is_early = self.file().version < Version::V1_3;
        let event = match fields.get("event_type") {
            Some(event) => Some(event),
            None => self.required(&fields, "event", &what),
        };
        // Before 1.3 an event is `{ type: NAME }`.
        let event =
            event.and_then(|event| self.name(event.get("type").unwrap_or(event), "an event"));
        if let Some(schedule) = fields.get("schedule") {
            let ends = ["start_time", "end_time"];
            let fields = self.fields(schedule, "a schedule", &ends);
            for end in ends {
                self.check_form(fields.get(end), Primitive::Timestamp, &format!("`{end}`"));
            }
        }
        let target_filter = fields.get("target_filter").and_then(|node| self.target_filter(node));

        let mut condition = fields.get("condition");
        if let Some(long) =
            condition.filter(|c| CONDITION_KEYS.iter().any(|key| c.get(key).is_some()))
        {
            if !is_early {
                self.fields(long, "a condition", &CONDITION_KEYS);
            }
            condition = long.get("constraint");
        }
        // Before 1.3, the form of conditions and actions was left to each orchestrator.
        let is_free_form = |node: &&Node| is_early && node.as_list().is_none();
        let action = self.required(&fields, "action", &what);
        let obstacle = [action, condition].into_iter().flatten().find(is_free_form).map(|node| {
            Diagnostic::error(format!("{what} is in a form that clouni cannot run"))
                .label(&node.span, "expected a list, as in TOSCA 1.3")
        });
        Trigger {
            name: key.clone(),
            event,
            target_filter,
            condition: self.clauses(condition.filter(|node| !is_free_form(node))),
            action: self.activities(action.filter(|node| !is_free_form(node))),
            obstacle,
        }
    }

    /// 3.6.21.
    fn target_filter(&mut self, node: &Node) -> Option<TargetFilter> {
        let fields = self.fields(node, "a `target_filter`", &["node", "requirement", "capability"]);
        let node = self.required_name(&fields, "node", "a `target_filter`")?;
        // A capability has no operations, so naming one changes nothing about the action.
        self.optional_name(&fields, "capability");
        Some(TargetFilter {
            node_type: self.find_type(Kind::Node, &node),
            node,
            requirement: self.optional_name(&fields, "requirement"),
        })
    }
}
