//! The types of Ansible's modules, which a template names and never imports.

use std::collections::BTreeSet;

use super::{ENTRY, Reader};
use crate::description::{Lookup, TYPE_PREFIX, module_of};
use crate::diagnostic::Diagnostic;
use crate::tosca::generated::module_file;
use crate::tosca::types::{Entity, TypeId};
use crate::tosca::{Describe, profiles};
use crate::yaml::{Entry, Kind, Name, Node};

/// The sections in which a node type can be named.
const SECTIONS: [&str; 6] = [
    "node_types",
    "capability_types",
    "relationship_types",
    "group_types",
    "policy_types",
    "topology_template",
];

impl Reader<'_> {
    pub(super) fn read_modules(&mut self, describe: Describe) -> Option<()> {
        let named = self.named_modules();
        if named.is_empty() {
            return Some(());
        }
        self.modules = describe(self.project.root(), &named);
        let base = profiles::MODULE;
        if !self.files.iter().any(|file| file.sections.span.source.text == base.text) {
            self.add_profile(base.namespace, base.text)?;
        }
        for module in &named {
            let lookup = self.modules.get(module);
            if !matches!(lookup, Some(Lookup::Missing { .. })) {
                let file = module_file(module, lookup.and_then(Lookup::found));
                self.add_profile(module, &format!("{file:#}"))?;
            }
        }
        Some(())
    }

    fn named_modules(&self) -> BTreeSet<String> {
        let files = self.files[ENTRY..].iter();
        let files = files.filter(|file| file.sections.span.source.text.contains(TYPE_PREFIX));
        let sections = files.flat_map(|file| SECTIONS.map(|name| file.sections.get(name)));
        let mut pending: Vec<&Node> = sections.flatten().collect();
        let mut named = BTreeSet::new();
        while let Some(node) = pending.pop() {
            match &node.kind {
                Kind::Null => {}
                Kind::Scalar(scalar) => named.extend(module_of(&scalar.text).map(String::from)),
                Kind::List(items) => pending.extend(items.iter()),
                Kind::Map(entries) => pending.extend(entries.iter().map(|entry| &entry.value)),
            }
        }
        named
    }

    /// Whether it is a module's type whose options are not known, and which therefore takes any.
    pub(super) fn is_undescribed(&self, id: TypeId) -> bool {
        let declared = &self.types[id].name;
        let is_generated = self.builtin(self.types[id].kind, declared) == Some(id);
        module_of(declared).is_some_and(|module| is_generated && !self.modules.contains_key(module))
    }

    pub(super) fn note_undescribed(&mut self, id: TypeId, name: &Name) {
        if self.is_undescribed(id) {
            let message = format!("the properties and attributes of `{name}` were not checked");
            let help = format!("`clouni types {name}` reads its description, as `plan` does");
            let warning = Diagnostic::warning(message).label(&name.span, "not described yet");
            self.report.push(warning.help(help));
        }
    }

    /// Adds to the error for an unknown type why Ansible has no such module.
    pub(super) fn explain_missing(&self, name: &Name, error: Diagnostic) -> Diagnostic {
        let lookup = module_of(name).and_then(|module| self.modules.get(module));
        match lookup.and_then(|lookup| lookup.advice(name)) {
            Some(advice) => Diagnostic { labels: Vec::new(), ..error }
                .label(&name.span, "Ansible has no such module")
                .help(advice),
            None => error,
        }
    }

    /// A node's property under its option's own name, if it is written under an alias.
    pub(super) fn unaliased(
        &mut self,
        entry: &Entry,
        all: &[Entry],
        node: &Entity,
    ) -> Option<Entry> {
        let module = self.types.lineage(node.type_id).find_map(module_of)?;
        let description = self.modules.get(module)?.found()?;
        let meant = |key: &str| {
            description.option_called(key).filter(|_| !node.members.properties.contains_key(key))
        };
        let option = meant(&entry.key)?;
        let mut others =
            all.iter().map(|other| &other.key).filter(|key| key.text != entry.key.text);
        if let Some(other) = others.find(|key| meant(key).unwrap_or(key) == option) {
            let message = format!("`{}` and `{other}` are one option", entry.key);
            self.report.error(&entry.key.span, message, "given twice");
        }
        let key = Name { text: option.into(), span: entry.key.span.clone() };
        Some(Entry { key, value: entry.value.clone() })
    }
}
