//! Interfaces, operations and notifications, in types and in templates (TOSCA 1.3, 3.6.15 to 3.6.20).

use std::sync::Arc;
use std::time::Duration;

use super::Reader;
use super::fields::Fields;
use super::property::Role;
use super::type_definition::COMMON_KEYS;
use crate::diagnostic::{Diagnostic, Severity};
use crate::tosca::report::unknown;
use crate::tosca::types::{
    Artifact, Implementation, Interface, Key, Kind, Members, Named, Operation, Properties, TypeId,
    names,
};
use crate::yaml::{self, Entry, Name, Node};

/// Where an interface is being described.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    InterfaceType,
    /// In a node, relationship or group type.
    Definition,
    /// In a template.
    Assignment,
}

impl Level {
    /// Before 1.3, every other key names an operation.
    fn keys(self) -> Vec<&'static str> {
        let own: &[&str] = match self {
            Self::InterfaceType => &COMMON_KEYS,
            _ => &["type", "description"],
        };
        [own, &["inputs", "operations", "notifications"]].concat()
    }
}

impl Reader<'_> {
    pub(super) fn interface_fields(&mut self, node: &Node, what: &str, level: Level) -> Fields {
        let keys = level.keys();
        let Some(entries) = node.as_map() else { return self.fields(node, what, &keys) };
        let fixed = entries.iter().filter(|entry| keys.contains(&&*entry.key)).cloned().collect();
        self.fields(&Node { span: node.span.clone(), kind: yaml::Kind::Map(fixed) }, what, &keys)
    }

    pub(super) fn interfaces(
        &mut self,
        table: Option<&Node>,
        members: &mut Members,
        level: Level,
        owner: &str,
    ) {
        for Entry { key, value } in self.table(table, "`interfaces`") {
            let what = format!("interface `{key}` of {owner}");
            let fields = self.interface_fields(value, &what, level);
            let (name, mut interface) = self.interface_so_far(key, &fields, members, level, owner);
            if let Some(written) = fields.get("type") {
                match self.type_at(Kind::Interface, Some(written), &what) {
                    Some(id) => {
                        self.check_refined_type(Some(id), interface.type_id, &written.span, &what);
                        self.retype_interface(&mut interface, id);
                    }
                    None => interface.incomplete = true,
                }
            }
            self.refine_interface(value, &fields, &mut interface, level, &what);
            members.interfaces.insert(name, Arc::new(interface));
        }
    }

    /// The interface that `key` means: one that is there by name or by type, or else a new one.
    fn interface_so_far(
        &mut self,
        key: &Name,
        fields: &Fields,
        members: &Members,
        level: Level,
        owner: &str,
    ) -> (Key, Interface) {
        let is_typed = fields.get("type").is_some();
        let named_type = self.find_type(Kind::Interface, key).filter(|_| !is_typed);
        let mut interfaces = members.interfaces.iter();
        let by_type =
            || interfaces.find(|(_, it)| named_type.is_some() && it.type_id == named_type);
        if let Some((name, found)) = members.interfaces.get_key_value(&**key).or_else(by_type) {
            return (name.clone(), (**found).clone());
        }
        let mut interface = Interface::default();
        match named_type {
            Some(id) => self.retype_interface(&mut interface, id),
            None => interface.incomplete = !is_typed,
        }
        let known = names(&members.interfaces);
        if level == Level::Assignment && !members.incomplete {
            let error = unknown(key, format!("{owner} has no interface `{key}`"), known);
            if interface.incomplete {
                self.report.push(error)
            } else {
                self.report.departure(error)
            }
        } else if interface.incomplete && !members.incomplete && !fields.is_malformed {
            let error = Diagnostic::error(format!("interface `{key}` of {owner} has no `type`"))
                .label(&key.span, "not inherited, so it needs one");
            self.report.doubt(error.suggest(key, known));
        }
        (key.text.clone(), interface)
    }

    /// Gives an interface what its new type declares, under what it has already.
    fn retype_interface(&self, interface: &mut Interface, id: TypeId) {
        if interface.type_id.is_some() && self.types.fits(interface.type_id, id) {
            return;
        }
        let mut retyped = self.types[id].interface.clone();
        retyped.overlay(interface);
        *interface = retyped;
    }

    pub(super) fn refine_interface(
        &mut self,
        node: &Node,
        fields: &Fields,
        interface: &mut Interface,
        level: Level,
        what: &str,
    ) {
        self.inputs(fields.get("inputs"), &mut interface.inputs, &Properties::new(), level, what);
        if level == Level::Assignment {
            let assigned = fields.get("inputs").and_then(Node::as_map).unwrap_or_default();
            assigned.iter().for_each(|entry| interface.spread_input(&entry.key));
        }
        let keys = level.keys();
        let direct = node.as_map().unwrap_or_default().iter();
        let direct = direct.filter(|entry| !keys.contains(&&*entry.key));
        let listed = self.table(fields.get("operations"), "`operations`");
        for Entry { key, .. } in direct.clone() {
            if let Some(again) = listed.iter().find(|entry| entry.key.text == key.text) {
                let error = Diagnostic::error(format!("{what} has operation `{key}` twice"))
                    .label(&again.key.span, "under `operations`")
                    .label(&key.span, "and beside it");
                self.report.doubt(error);
            }
        }
        let Interface { inputs, operations, notifications, incomplete, .. } = interface;
        for entry in direct.chain(listed) {
            if *incomplete || self.is_declared(&entry.key, operations, "operation", level, what) {
                self.operation(entry, operations, inputs, level, what);
            }
        }
        for entry in self.table(fields.get("notifications"), "`notifications`") {
            if *incomplete
                || self.is_declared(&entry.key, notifications, "notification", level, what)
            {
                self.operation(entry, notifications, inputs, level, what);
            }
        }
    }

    fn is_declared(
        &mut self,
        name: &Name,
        declared: &Named<Arc<Operation>>,
        noun: &str,
        level: Level,
        what: &str,
    ) -> bool {
        if level == Level::InterfaceType || declared.contains_key(&**name) {
            return true;
        }
        let mut finding = unknown(name, format!("{what} has no {noun} `{name}`"), names(declared));
        // A type may add one, but a misspelt `create` would then never run.
        if level == Level::Definition {
            finding.severity = Severity::Warning;
        }
        if level == Level::Assignment || !declared.is_empty() {
            self.report.push(finding);
        }
        level == Level::Definition
    }

    fn inputs(
        &mut self,
        table: Option<&Node>,
        into: &mut Properties,
        shared: &Properties,
        level: Level,
        owner: &str,
    ) {
        for entry in self.table(table, "`inputs`") {
            let Entry { key, value } = entry;
            let declared = into.get(&**key).or(shared.get(&**key)).map(|found| &**found);
            if level == Level::InterfaceType && declared.is_none() && value.as_map().is_none() {
                let error = Diagnostic::error(format!(
                    "input `{key}` of {owner} is not a definition"
                ))
                .label(&value.span, "expected a map with a `type`")
                .help(
                    "an interface type declares its inputs, and `inputs` cannot name an operation",
                );
                self.report.departure(error);
            }
            let input = match level {
                Level::Assignment => self.assign_input(entry, declared, owner),
                _ => self.definition(entry, declared, Role::OperationInput, owner),
            };
            into.insert(key.text.clone(), input);
        }
    }

    fn operation(
        &mut self,
        Entry { key, value }: &Entry,
        operations: &mut Named<Arc<Operation>>,
        shared_inputs: &Properties,
        level: Level,
        owner: &str,
    ) {
        let what = format!("operation `{key}` in {owner}");
        let operation = Arc::make_mut(operations.entry(key.text.clone()).or_insert_with(|| {
            let (implementation, inputs, outputs) = Default::default();
            Arc::new(Operation { span: key.span.clone(), implementation, inputs, outputs })
        }));
        operation.span = key.span.clone();
        let implementation = match &value.kind {
            yaml::Kind::Null => None,
            yaml::Kind::Scalar(_) => Some(self.implementation(value, &what)),
            // Clouni's short form: the primary, then its dependencies.
            yaml::Kind::List(files) => {
                let mut primaries = self.implementation_files(files, &what);
                let dependencies = primaries.split_off(primaries.len().min(1));
                Some(Implementation { primaries, dependencies, ..Implementation::default() })
            }
            yaml::Kind::Map(_) => {
                let keys = ["description", "implementation", "inputs", "outputs"];
                let fields = self.fields(value, &what, &keys);
                self.inputs(
                    fields.get("inputs"),
                    &mut operation.inputs,
                    shared_inputs,
                    level,
                    &what,
                );
                self.outputs(fields.get("outputs"), operation, &what);
                fields.get("implementation").map(|node| self.implementation(node, &what))
            }
        };
        let Some(implementation) = implementation else { return };
        if level == Level::InterfaceType {
            let error = Diagnostic::error(format!("{what} cannot have an implementation"))
                .label(&key.span, "an interface type only declares its operations")
                .help("implement it in a node type or a relationship type");
            self.report.departure(error);
        }
        operation.implementation.overlay(implementation);
    }

    fn outputs(&mut self, table: Option<&Node>, operation: &mut Operation, what: &str) {
        for Entry { key, value } in self.table(table, "`outputs`") {
            match value.as_list().and_then(|arguments| self.path(arguments)) {
                Some(path) => _ = operation.outputs.insert(key.text.clone(), path),
                None => {
                    let message = format!("output `{key}` of {what} must name an attribute");
                    self.report.error(
                        &value.span,
                        message,
                        "expected `[SELF, ATTRIBUTE]` or the like",
                    );
                }
            }
        }
    }

    pub(super) fn implementation(&mut self, node: &Node, what: &str) -> Implementation {
        if node.as_map().is_none() {
            let files = node.as_list().unwrap_or(std::slice::from_ref(node));
            let primaries = self.implementation_files(files, what);
            return Implementation { primaries, ..Implementation::default() };
        }
        let keys = ["primary", "dependencies", "timeout", "operation_host", "description"];
        let fields = self.fields(node, &format!("the implementation of {what}"), &keys);
        if let Some(description) = fields.get("description") {
            let error = Diagnostic::error("an implementation cannot have a `description`");
            self.report.departure(error.label(&description.span, "it belongs to the operation"));
        }
        let primary = fields.get("primary").map_or_default(std::slice::from_ref);
        let dependencies = self.items(fields.get("dependencies"), "`dependencies`");
        let seconds =
            fields.get("timeout").and_then(|node| self.count(node, "`timeout`, in seconds,"));
        Implementation {
            primaries: self.implementation_files(primary, what),
            dependencies: self.implementation_files(dependencies, what),
            // A deadline must fit in the clock, and 0 sets none.
            timeout: seconds
                .filter(|&seconds| seconds > 0)
                .map(|seconds| Duration::from_secs(seconds.min(u32::MAX as usize) as u64)),
            host: self.optional_name(&fields, "operation_host"),
        }
    }

    fn implementation_files(&mut self, files: &[Node], what: &str) -> Vec<Arc<Artifact>> {
        let what = format!("a file of {what}");
        let file = |node: &Node| match node.as_map() {
            // The standard's examples give an inline definition a name.
            Some([named]) if named.value.get("file").is_some() => {
                self.artifact(&named.value, &what)
            }
            _ => self.artifact(node, &what),
        };
        files.iter().filter_map(file).collect()
    }
}
