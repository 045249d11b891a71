//! Requirements, in types and in templates, and their relationships (TOSCA 1.3, 3.7.3 and 3.8.2).

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexSet;

use super::Reader;
use super::fields::Fields;
use super::interface::Level;
use crate::diagnostic::{Diagnostic, Span};
use crate::tosca::report::unknown;
use crate::tosca::service::{Requirement, Target};
use crate::tosca::types::{
    CapabilityChoice, Entity, Key, Kind, Members, Named, RequirementDefinition, TypeId, names,
};
use crate::yaml::{Entry, Name, Node};

const KEYS: [&str; 6] =
    ["capability", "node", "relationship", "occurrences", "node_filter", "description"];

/// The templates that a requirement may name.
pub struct Templates<'s> {
    pub nodes: &'s IndexSet<Key>,
    pub relationships: &'s Named<Arc<Entity>>,
}

impl Requirement {
    /// A requirement as its definition leaves it, with no target chosen.
    pub(super) fn open(name: &Name, definition: &Arc<RequirementDefinition>) -> Self {
        Self {
            name: name.clone(),
            definition: definition.clone(),
            target: Target::Open(None),
            capability: None,
            filter: None,
            relationship: definition.relationship.clone(),
            relationship_template: None,
            chooses_relationship: false,
            optional: false,
        }
    }
}

impl Reader<'_> {
    pub(super) fn define_requirements(
        &mut self,
        list: Option<&Node>,
        members: &mut Members,
        owner: &str,
    ) {
        let mut defined = HashMap::new();
        for Entry { key, value } in self.named_items(list, "`requirements`") {
            let what = format!("requirement `{key}` of {owner}");
            if let Some(first) = defined.insert(&**key, &key.span) {
                let error = Diagnostic::error(format!("{what} is defined twice"))
                    .label(&key.span, "given again here")
                    .label(first, "first given here")
                    .help("define it once, with `occurrences` for how often it may be assigned");
                self.report.doubt(error);
            }
            let inherited = members.requirements.get(&**key);
            let may_be_partial = inherited.is_some() || members.incomplete;
            let mut definition =
                inherited.map_or_else(|| self.blank_definition(key), |d| (**d).clone());
            definition.origin = self.type_origin();
            let fields = value.as_text().is_none().then(|| self.fields(value, &what, &KEYS));
            let capability = match &fields {
                None => value.as_name(),
                Some(fields) if may_be_partial => self.optional_name(fields, "capability"),
                Some(fields) => self.required_name(fields, "capability", &what),
            };
            if let Some(fields) = &fields {
                self.refine_requirement(fields, &mut definition, &what);
            }
            if let Some(name) = capability {
                definition.capability = self.required_capability(&name, &definition, &what);
            }
            if definition.relationship.type_id.is_none()
                && !definition.relationship.members.incomplete
            {
                definition.relationship = self.implied_relationship(key, &definition);
            }
            members.requirements.insert(key.text.clone(), Arc::new(definition));
        }
    }

    fn blank_definition(&self, name: &Name) -> RequirementDefinition {
        let relationship =
            Entity { name: name.clone(), type_id: None, members: Members::default() };
        RequirementDefinition {
            capability: None,
            node_type: None,
            relationship: Arc::new(relationship),
            occurrences: None,
            filter: None,
            origin: self.type_origin(),
        }
    }

    /// A capability type or, beside a `node`, the name of one of its capabilities.
    fn required_capability(
        &mut self,
        name: &Name,
        definition: &RequirementDefinition,
        what: &str,
    ) -> Option<CapabilityChoice> {
        let choice = self.capability_choice(name);
        if choice.type_id.is_none() && (definition.node_type.is_none() || name.contains(['.', ':']))
        {
            self.type_named(&[Kind::Capability], name, what)?;
        }
        Some(choice)
    }

    /// With none named, a requirement called `host` for a container can only mean hosting.
    fn implied_relationship(&self, name: &Name, definition: &RequirementDefinition) -> Arc<Entity> {
        let capability = definition.capability.as_ref().and_then(|choice| choice.type_id);
        let is_hosting =
            &**name == "host" && self.types.is(capability, "tosca.capabilities.Container");
        let type_id =
            self.builtin(Kind::Relationship, if is_hosting { "HostedOn" } else { "Root" });
        Arc::new(Entity::of_type(name, type_id, &self.types))
    }

    fn refine_requirement(
        &mut self,
        fields: &Fields,
        definition: &mut RequirementDefinition,
        what: &str,
    ) {
        if let Some(node) = fields.get("node") {
            definition.node_type = self.type_at(Kind::Node, Some(node), what);
        }
        definition.occurrences = self.occurrences(fields).or(definition.occurrences);
        if let Some(filter) = fields.get("node_filter") {
            definition.filter = Some(Arc::new(self.node_filter(filter, "a `node_filter`")));
        }
        let Some(node) = fields.get("relationship") else { return };
        let what = format!("the relationship in {what}");
        let keys = ["type", "interfaces", "description"];
        let fields = node.as_text().is_none().then(|| self.fields(node, &what, &keys));
        let written = match &fields {
            None => Some(node),
            Some(fields) if definition.relationship.type_id.is_some() => fields.get("type"),
            Some(fields) => self.required(fields, "type", &what),
        };
        let relationship = Arc::make_mut(&mut definition.relationship);
        if written.is_some() || relationship.type_id.is_none() {
            let type_id = self.type_at(Kind::Relationship, written, &what);
            let mut retyped = self.entity(&relationship.name, type_id);
            retyped.inherit_from(relationship, &self.types);
            *relationship = retyped;
        }
        let interfaces = fields.as_ref().and_then(|fields| fields.get("interfaces"));
        self.interfaces(interfaces, &mut relationship.members, Level::Definition, &what);
    }

    pub(super) fn assign_requirement(
        &mut self,
        Entry { key, value }: &Entry,
        source: &mut Entity,
        templates: &Templates<'_>,
    ) -> Option<Requirement> {
        let owner = format!("node `{}`", source.name);
        let Some(definition) = source.members.requirements.get(&**key) else {
            if !source.members.incomplete {
                let message = format!("{owner} has no requirement `{key}`");
                self.report.unknown(key, message, names(&source.members.requirements));
            }
            source.members.incomplete = true;
            return None;
        };
        let what = format!("requirement `{key}` of {owner}");
        let mut requirement = Requirement::open(key, definition);
        if let Some(name) = value.as_name() {
            requirement.target = self.target(&name, templates, &owner);
            return Some(requirement);
        }
        let fields = self.fields(value, &what, &KEYS);
        match self.optional_name(&fields, "node") {
            Some(name) => requirement.target = self.target(&name, templates, &owner),
            None if fields.is_malformed || fields.get("node").is_some() => {
                requirement.target = Target::Invalid;
            }
            None => {}
        }
        let capability = self.optional_name(&fields, "capability");
        requirement.capability = capability.map(|name| self.capability_choice(&name));
        let filter = fields.get("node_filter");
        requirement.filter = filter.map(|node| Arc::new(self.node_filter(node, "a `node_filter`")));
        if let Some((counts, written)) = self.occurrences(&fields).zip(fields.get("occurrences")) {
            requirement.optional = counts.min == 0;
            if let Some(allowed) = definition.occurrences.filter(|it| counts.max > it.max) {
                let error = Diagnostic::error(format!("{what} occurs too often"));
                let label = format!("its definition allows {}", allowed.max);
                self.report.departure(error.label(&written.span, label));
            }
        }
        if let Some(node) = fields.get("relationship") {
            let what = format!("the relationship in {what}");
            self.assign_relationship(node, &mut requirement, templates, &what);
        }
        Some(requirement)
    }

    fn target(&mut self, name: &Name, templates: &Templates<'_>, owner: &str) -> Target {
        if let Some(position) = templates.nodes.get_index_of(&**name) {
            return Target::Node(position, name.span.clone());
        }
        if let Some(node_type) = self.find_type(Kind::Node, name) {
            return Target::Open(Some(node_type));
        }
        let known = templates.nodes.iter().map(|name| &**name);
        self.report.unknown(name, format!("{owner} requires unknown node `{name}`"), known);
        Target::Invalid
    }

    fn assign_relationship(
        &mut self,
        node: &Node,
        requirement: &mut Requirement,
        templates: &Templates<'_>,
        what: &str,
    ) {
        requirement.chooses_relationship = true;
        let keys = ["type", "properties", "attributes", "interfaces", "description"];
        let fields = node.as_text().is_none().then(|| self.fields(node, what, &keys));
        let name =
            fields.as_ref().map_or_else(|| node.as_name(), |f| self.optional_name(f, "type"));
        if let Some(name) = name {
            let mut chosen = if let Some((position, _, template)) =
                templates.relationships.get_full(&*name)
            {
                requirement.relationship_template = Some(position);
                (**template).clone()
            } else {
                let type_id = self.find_type(Kind::Relationship, &name);
                if type_id.is_none() && !self.types_are_missing {
                    let message =
                        format!("unknown relationship template or type `{name}` in {what}");
                    let types =
                        self.files.iter().filter_map(|file| file.declared.get(&Kind::Relationship));
                    let known = names(templates.relationships).chain(types.flat_map(names));
                    self.report.push(unknown(&name, message, known));
                }
                self.entity(&name, type_id)
            };
            let defined = &requirement.definition.relationship;
            self.check_relationship_type(chosen.type_id, defined.type_id, &name.span, what);
            chosen.inherit_from(defined, &self.types);
            requirement.relationship = Arc::new(chosen);
        }
        if let Some(fields) = &fields {
            let relationship = Arc::make_mut(&mut requirement.relationship);
            self.assign_values(fields, relationship, what);
            let members = &mut relationship.members;
            self.interfaces(fields.get("interfaces"), members, Level::Assignment, what);
        }
    }

    fn check_relationship_type(
        &mut self,
        chosen: Option<TypeId>,
        defined: Option<TypeId>,
        span: &Span,
        what: &str,
    ) {
        // The standard's own examples put any relationship on a generic `dependency`.
        let is_generic = |id: &TypeId| {
            let name = self.types.lineage(Some(*id)).next();
            matches!(name, Some("tosca.relationships.Root" | "tosca.relationships.DependsOn"))
        };
        if let Some(defined) = defined.filter(|id| !is_generic(id) && !self.types.fits(chosen, *id))
        {
            let message = format!("{what} must be a `{}`", self.types[defined].name);
            self.report.doubt(Diagnostic::error(message).label(span, "not derived from that type"));
        }
    }
}
