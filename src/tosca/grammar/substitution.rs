//! Substitution mappings (TOSCA 1.3, 3.8.8 to 3.8.13).

use std::sync::Arc;

use super::Reader;
use super::fields::Fields;
use super::property::Role;
use crate::diagnostic::Diagnostic;
use crate::tosca::primitive::Primitive;
use crate::tosca::service::{
    AttributeSource, NodeTemplate, PropertyFilter, Requirement, Service, Substitution, Target,
};
use crate::tosca::term::{Call, Term, TermKind};
use crate::tosca::types::{Entity, Kind, Named, Property, names};
use crate::yaml::{Entry, Name, Node};

const KEYS: [&str; 7] = [
    "node_type",
    "substitution_filter",
    "properties",
    "attributes",
    "capabilities",
    "requirements",
    "interfaces",
];

/// What the mappings of one service connect.
struct Sides<'s> {
    /// A node of the substituted type.
    outer: &'s Entity,
    service: &'s Service,
}

/// The list in `name: [...]` or in `name: { mapping: [...] }`.
fn mapping(node: &Node) -> Option<&[Node]> {
    node.get("mapping").unwrap_or(node).as_list()
}

impl Reader<'_> {
    pub(super) fn substitution(&mut self, node: &Node, service: &Service) -> Option<Substitution> {
        let what = "`substitution_mappings`";
        let fields = self.fields(node, what, &KEYS);
        let filter = fields.get("substitution_filter");
        let filter = filter.map(|node| self.node_filter(node, "`substitution_filter`"));
        let type_name = self.required_name(&fields, "node_type", what)?;
        let node_type = self.type_named(&[Kind::Node], &type_name, what)?;
        let outer = Entity::of_type(&type_name, Some(node_type), &self.types);
        let sides = Sides { outer: &outer, service };
        let mut substitution = Substitution {
            span: type_name.span.clone(),
            node_type,
            filter: filter.unwrap_or_default(),
            inputs: Named::new(),
            properties: Named::new(),
            attributes: self.map_attributes(&fields, &sides),
            capabilities: self.map_capabilities(&fields, &sides),
            requirements: self.map_requirements(&fields, &sides),
            operations: self.map_interfaces(&fields, &sides),
        };
        self.map_properties(&fields, &sides, &mut substitution);
        Some(substitution)
    }

    /// The member `name` of `owner`, which is reported if there is none.
    fn member<'m, T>(
        &mut self,
        name: &Name,
        table: &'m Named<T>,
        noun: &str,
        owner: &Entity,
    ) -> Option<&'m T> {
        let found = table.get(&**name);
        if found.is_none() && !owner.members.incomplete {
            self.report.unknown(
                name,
                format!("`{}` has no {noun} `{name}`", owner.name),
                names(table),
            );
        }
        found
    }

    /// `[NODE, NAME]`.
    fn inner_member<'s>(
        &mut self,
        node: &Node,
        noun: &str,
        service: &'s Service,
    ) -> Option<(usize, &'s NodeTemplate, Name)> {
        let Some([template, member]) = mapping(node) else {
            let message = format!("a {noun} mapping must name a node and one of its own");
            self.report.error(
                &node.span,
                message,
                format!("expected `[NODE, {}]`", noun.to_uppercase()),
            );
            return None;
        };
        let name = self.name(template, "a node's name")?;
        let Some((position, _, template)) = service.nodes.get_full(&*name) else {
            let message = format!("a {noun} is mapped to unknown node `{name}`");
            self.report.unknown(&name, message, names(&service.nodes));
            return None;
        };
        Some((position, template, self.name(member, "a name")?))
    }

    fn map_properties(&mut self, fields: &Fields, sides: &Sides<'_>, into: &mut Substitution) {
        let Sides { outer, service } = sides;
        let written = self.table(fields.get("properties"), "`properties`");
        for entry @ Entry { key, value } in written {
            let Some(property) = self.member(key, &outer.members.properties, "property", outer)
            else {
                continue;
            };
            let input =
                |name: &Node| name.as_text().is_some_and(|name| service.inputs.contains_key(name));
            match mapping(value) {
                Some([name]) => self.map_input(key, property, name, service, into),
                None if input(value) => self.map_input(key, property, value, service, into),
                Some([node, _])
                    if node.as_text().is_some_and(|name| service.nodes.contains_key(name)) =>
                {
                    let Some((position, node, name)) =
                        self.inner_member(value, "property", service)
                    else {
                        continue;
                    };
                    self.member(&name, &node.entity.members.properties, "property", &node.entity);
                    into.properties.insert(key.text.clone(), (position, name.text));
                }
                // A constant says which nodes the service can stand in for (1.2).
                _ => {
                    let owner = "`substitution_mappings`";
                    self.definition(entry, Some(property), Role::Property, owner);
                    let constraints = vec![self.equal_to(value.get("value").unwrap_or(value))];
                    into.filter.properties.push(PropertyFilter { name: key.clone(), constraints });
                }
            }
        }
        for (name, property) in &outer.members.properties {
            let is_filtered = into.filter.properties.iter().any(|filter| *filter.name == **name);
            if written.iter().any(|entry| *entry.key == **name) {
                continue;
            }
            // Before 1.2 there are no property mappings, and names alone connect the two.
            if service.inputs.contains_key(name) {
                into.inputs.entry(name.clone()).or_insert_with(|| name.clone());
            } else if property.required && property.value.is_none() && !is_filtered {
                let message =
                    format!("no input takes the required property `{name}` of `{}`", outer.name);
                let error = Diagnostic::error(message)
                    .label(&outer.name.span, format!("`{name}` is not mapped"))
                    .help(format!("add an input `{name}`, or map the property under `properties`"));
                self.report.doubt(error);
            }
        }
    }

    fn map_input(
        &mut self,
        key: &Name,
        property: &Property,
        input: &Node,
        service: &Service,
        into: &mut Substitution,
    ) {
        let Some(name) = self.name(input, "an input's name") else { return };
        let Some(input) = service.inputs.get(&*name) else {
            let message = format!("property `{key}` is mapped to unknown input `{name}`");
            return self.report.unknown(&name, message, names(&service.inputs));
        };
        let (given, taken) =
            (self.types.primitive(&property.schema), self.types.primitive(&input.schema));
        if given != taken && given != Primitive::Any && taken != Primitive::Any {
            let message = format!(
                "property `{key}` is {}, but input `{name}` takes {}",
                given.expectation(),
                taken.expectation()
            );
            self.report.doubt(Diagnostic::error(message).label(&name.span, "of another type"));
        }
        into.inputs.insert(name.text, key.text.clone());
    }

    fn map_attributes(&mut self, fields: &Fields, sides: &Sides<'_>) -> Named<AttributeSource> {
        let Sides { outer, service } = sides;
        let is_declared = |name: &str| {
            outer.members.attributes.contains_key(name)
                || outer.members.properties.contains_key(name)
        };
        let same_named = service.outputs.keys().filter(|name| is_declared(name));
        let mut sources: Named<AttributeSource> =
            same_named.map(|name| (name.clone(), AttributeSource::Output(name.clone()))).collect();
        for Entry { key, value } in self.table(fields.get("attributes"), "`attributes`") {
            if !is_declared(key) {
                self.member(key, &outer.members.attributes, "attribute", outer);
            }
            let arguments = mapping(value).unwrap_or(std::slice::from_ref(value));
            if let Some(path) = self.path(arguments) {
                let kind = TermKind::Call(Arc::new(Call::Attribute(path)));
                let term = Term { span: value.span.clone(), kind };
                sources.insert(key.text.clone(), AttributeSource::Term(term));
                continue;
            }
            let only = arguments.first().filter(|_| arguments.len() == 1).unwrap_or(value);
            let Some(output) = self.name(only, "an output's name") else { continue };
            if !service.outputs.contains_key(&*output) {
                let message = format!("attribute `{key}` is mapped to unknown output `{output}`");
                self.report.unknown(&output, message, names(&service.outputs));
            }
            sources.insert(key.text.clone(), AttributeSource::Output(output.text));
        }
        sources
    }

    fn map_capabilities(&mut self, fields: &Fields, sides: &Sides<'_>) -> Named<(usize, Arc<str>)> {
        let Sides { outer, service } = sides;
        let entries = self.table(fields.get("capabilities"), "`capabilities`");
        let mapped = |Entry { key, value }: &Entry| {
            let promised = self.member(key, &outer.members.capabilities, "capability", outer)?;
            if self.is_constant_mapping(value) {
                return None;
            }
            let (position, node, name) = self.inner_member(value, "capability", service)?;
            let offered =
                self.member(&name, &node.entity.members.capabilities, "capability", &node.entity)?;
            if let Some(wanted) = promised.entity.type_id
                && !self.types.fits(offered.entity.type_id, wanted)
            {
                let message = format!("capability `{key}` must be a `{}`", self.types[wanted].name);
                self.report.doubt(Diagnostic::error(message).label(&name.span, "of another type"));
            }
            Some((key.text.clone(), (position, name.text)))
        };
        entries.iter().filter_map(mapped).collect()
    }

    /// 1.2 lets values stand in place of a mapping, and 1.3 deprecates that.
    fn is_constant_mapping(&mut self, node: &Node) -> bool {
        let is_constant = node.as_map().is_some() && node.get("mapping").is_none();
        if is_constant {
            self.fields(node, "a mapping", &["mapping", "properties", "attributes"]);
            let warning = Diagnostic::warning("values in place of a mapping have no effect");
            self.report.push(warning.label(&node.span, "expected `[NODE, NAME]`"));
        }
        is_constant
    }

    fn map_requirements(
        &mut self,
        fields: &Fields,
        sides: &Sides<'_>,
    ) -> Named<(usize, Requirement)> {
        let Sides { outer, service } = sides;
        let entries = match fields.get("requirements") {
            list @ Some(node) if node.as_list().is_some() => {
                self.named_items(list, "`requirements`")
            }
            table => self.table(table, "`requirements`").iter().collect(),
        };
        let mapped = |Entry { key, value }: &Entry| {
            self.member(key, &outer.members.requirements, "requirement", outer)?;
            if self.is_constant_mapping(value) {
                return None;
            }
            let (position, node, name) = self.inner_member(value, "requirement", service)?;
            let definition =
                self.member(&name, &node.entity.members.requirements, "requirement", &node.entity)?;
            let is_left_open =
                |it: &&Requirement| *it.name == *name && matches!(it.target, Target::Open(_));
            let assigned = node.requirements.iter().find(is_left_open).cloned();
            let requirement = assigned.unwrap_or_else(|| Requirement::open(&name, definition));
            Some((key.text.clone(), (position, requirement)))
        };
        entries.into_iter().filter_map(mapped).collect()
    }

    fn map_interfaces(&mut self, fields: &Fields, sides: &Sides<'_>) -> Vec<Name> {
        let Sides { outer, service } = sides;
        let mut operations = Vec::new();
        for Entry { key, value } in self.table(fields.get("interfaces"), "`interfaces`") {
            let Some(interface) = self.member(key, &outer.members.interfaces, "interface", outer)
            else {
                continue;
            };
            // 1.2 also maps a whole interface to that of a node.
            if value.as_list().is_some() {
                self.inner_member(value, "interface", service);
                operations.push(key.clone());
                continue;
            }
            for Entry { key, value } in self.table(Some(value), "an interface mapping") {
                self.member(key, &interface.operations, "operation", outer);
                if let Some(workflow) = self.name(value, "a workflow's name")
                    && !service.workflows.contains_key(&*workflow)
                {
                    let message =
                        format!("operation `{key}` is mapped to unknown workflow `{workflow}`");
                    self.report.unknown(&workflow, message, names(&service.workflows));
                }
                operations.push(key.clone());
            }
        }
        operations
    }
}
