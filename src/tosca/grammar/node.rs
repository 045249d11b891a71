//! Node templates and relationship templates (TOSCA 1.3, 3.8.3 and 3.8.4).

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexSet;

use super::Reader;
use super::fields::Fields;
use super::files::Version;
use super::interface::Level;
use super::requirement::Templates;
use crate::address::NodeName;
use crate::diagnostic::Diagnostic;
use crate::tosca::path::KEYWORDS;
use crate::tosca::report::unknown;
use crate::tosca::service::{Fulfilment, NodeTemplate, Requirement};
use crate::tosca::types::{Entity, Key, Kind, Named, Origin, names};
use crate::yaml::{Entry, Name, Node};

const RELATIONSHIP_KEYS: [&str; 7] =
    ["type", "description", "metadata", "properties", "attributes", "interfaces", "copy"];
const NODE_KEYS: [&str; 12] = [
    "type",
    "description",
    "metadata",
    "directives",
    "properties",
    "attributes",
    "requirements",
    "capabilities",
    "interfaces",
    "artifacts",
    "node_filter",
    "copy",
];

/// The templates of one section, as written.
struct Section<'n> {
    entries: &'n [Entry],
    fields: Vec<Fields>,
    positions: HashMap<&'n str, usize>,
    kind: Kind,
}

impl Reader<'_> {
    fn section<'n>(
        &mut self,
        table: Option<&'n Node>,
        kind: Kind,
        keys: &[&'static str],
    ) -> Section<'n> {
        let entries = self.table(table, &format!("`{}_templates`", kind.word()));
        let fields = |Entry { key, value }: &Entry| {
            self.fields(value, &format!("{} `{key}`", kind.word()), keys)
        };
        let positions = entries.iter().enumerate().map(|(at, entry)| (&*entry.key, at)).collect();
        Section { entries, fields: entries.iter().map(fields).collect(), positions, kind }
    }

    /// A template with its type's members, and what to assign over them: the template that it
    /// copies, if any, and then itself.
    fn instantiate<'s>(
        &mut self,
        section: &'s Section<'_>,
        at: usize,
    ) -> (Entity, Vec<&'s Fields>) {
        let (name, own) = (&section.entries[at].key, &section.fields[at]);
        let what = format!("{} `{name}`", section.kind.word());
        let copied =
            self.optional_name(own, "copy").and_then(|source| self.copied(&source, section, &what));
        let written = match own.get("copy") {
            Some(_) => own.get("type").or(copied.and_then(|copied| copied.get("type"))),
            None => self.required(own, "type", &what),
        };
        let type_id = self.type_at(section.kind, written, &what);
        let mut entity = self.entity(name, type_id);
        entity.members.incomplete |= own.get("copy").is_some() && copied.is_none();
        let layers: Vec<&Fields> = copied.into_iter().chain([own]).collect();
        for fields in &layers {
            self.metadata(fields, &mut entity.members.metadata);
            self.assign_values(fields, &mut entity, &what);
            self.interfaces(
                fields.get("interfaces"),
                &mut entity.members,
                Level::Assignment,
                &what,
            );
        }
        (entity, layers)
    }

    fn copied<'s>(
        &mut self,
        source: &Name,
        section: &'s Section<'_>,
        what: &str,
    ) -> Option<&'s Fields> {
        let Some(&at) = section.positions.get(&**source) else {
            let known = section.entries.iter().map(|entry| &*entry.key);
            self.report.unknown(
                source,
                format!("{what} copies unknown template `{source}`"),
                known,
            );
            return None;
        };
        if section.fields[at].get("copy").is_some() {
            let message = format!("{what} copies `{source}`, which is itself a copy");
            self.report.error(&source.span, message, "only a complete template can be copied");
            return None;
        }
        Some(&section.fields[at])
    }

    pub(super) fn relationship_templates(&mut self, table: Option<&Node>) -> Named<Arc<Entity>> {
        let section = self.section(table, Kind::Relationship, &RELATIONSHIP_KEYS);
        let template = |at| {
            let (entity, _) = self.instantiate(&section, at);
            (entity.name.text.clone(), Arc::new(entity))
        };
        (0..section.entries.len()).map(template).collect()
    }

    pub(super) fn node_templates(
        &mut self,
        table: Option<&Node>,
        relationships: &Named<Arc<Entity>>,
    ) -> Named<NodeTemplate> {
        let section = self.section(table, Kind::Node, &NODE_KEYS);
        let nodes: IndexSet<Key> = section.entries.iter().map(|e| e.key.text.clone()).collect();
        let templates = Templates { nodes: &nodes, relationships };
        let template =
            |(at, name): (usize, &Key)| (name.clone(), self.node(&section, at, &templates));
        nodes.iter().enumerate().map(template).collect()
    }

    fn node(
        &mut self,
        section: &Section<'_>,
        at: usize,
        templates: &Templates<'_>,
    ) -> NodeTemplate {
        let (mut entity, layers) = self.instantiate(section, at);
        self.check_node_name(&entity.name);
        let what = format!("node `{}`", entity.name);
        let version = self.file().version;
        let mut fulfilment = if version < Version::V1_3 {
            Fulfilment::CreateOrSubstitute
        } else {
            Fulfilment::Create
        };
        let mut requirements: Vec<Requirement> = Vec::new();
        for fields in layers {
            self.assign_capabilities(fields.get("capabilities"), &mut entity, &what);
            self.artifacts(fields.get("artifacts"), &mut entity.members, &what);
            let assigned = self.named_items(fields.get("requirements"), "`requirements`");
            requirements.retain(|copied| assigned.iter().all(|own| *own.key != *copied.name));
            for entry in assigned {
                requirements.extend(self.assign_requirement(entry, &mut entity, templates));
            }
            fulfilment = self.fulfilment(fields).unwrap_or(fulfilment);
        }
        let predates_storage_names = version < Version::V1_2;
        NodeTemplate { entity, requirements, fulfilment, predates_storage_names }
    }

    fn check_node_name(&mut self, name: &Name) {
        if let Err(cause) = name.parse::<NodeName>() {
            self.report.error(&name.span, cause.to_string(), "cannot name a node");
        } else if KEYWORDS.contains(&&**name) {
            let message = format!("`{name}` is a keyword of TOSCA's functions");
            self.report.error(&name.span, message, "cannot name a node");
        }
    }

    /// 3.4.3. The longer words are those of 1.0 to 1.2.
    fn fulfilment(&mut self, fields: &Fields) -> Option<Fulfilment> {
        let mut fulfilment = fields.get("node_filter").map(|filter| {
            self.node_filter(filter, "a `node_filter`");
            Fulfilment::Select(filter.span.clone())
        });
        for directive in self.names(fields.get("directives"), "`directives`") {
            match &*directive {
                "substitute" | "substitutable" => {
                    fulfilment = Some(Fulfilment::Substitute(directive.span))
                }
                "select" | "selectable" => fulfilment = Some(Fulfilment::Select(directive.span)),
                _ => {
                    let warning =
                        Diagnostic::warning(format!("directive `{directive}` has no effect"))
                            .label(&directive.span, "unknown directive");
                    self.report.push(warning.suggest(&directive, ["substitute", "select"]));
                }
            }
        }
        fulfilment
    }

    /// 3.8.1.
    fn assign_capabilities(&mut self, table: Option<&Node>, node: &mut Entity, owner: &str) {
        let members = &mut node.members;
        for Entry { key, value } in self.table(table, "`capabilities`") {
            let Some(capability) = members.capabilities.get_mut(&**key).map(Arc::make_mut) else {
                if !members.incomplete {
                    let message = format!("{owner} has no capability `{key}`");
                    self.report.push(unknown(key, message, names(&members.capabilities)));
                }
                continue;
            };
            let what = format!("capability `{key}` of {owner}");
            let fields = self.fields(value, &what, &["properties", "attributes", "occurrences"]);
            capability.entity.name = key.clone();
            capability.origin = Origin::Template;
            capability.occurrences = self.occurrences(&fields).or(capability.occurrences);
            self.assign_values(&fields, &mut capability.entity, &what);
        }
    }
}
