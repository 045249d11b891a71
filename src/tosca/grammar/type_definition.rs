//! The eight kinds of type definition (TOSCA 1.3, 3.7), and derivation.

use std::collections::HashMap;
use std::sync::Arc;

use super::fields::Fields;
use super::interface::Level;
use super::namespace::aliases;
use super::property::Role;
use super::{BUILTIN, ENTRY, Reader};
use crate::diagnostic::Diagnostic;
use crate::tosca::primitive::Primitive;
use crate::tosca::report::quoted_list;
use crate::tosca::types::{Capability, Kind, Members, TypeId};
use crate::yaml::{Entry, Name, Node};

const MAX_ANCESTORS: usize = 100;
pub const COMMON_KEYS: [&str; 4] = ["derived_from", "version", "metadata", "description"];

fn own_keys(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Data => &["constraints", "properties", "key_schema", "entry_schema"],
        Kind::Artifact => &["mime_type", "file_ext", "properties"],
        Kind::Interface => &[],
        Kind::Capability => &["properties", "attributes", "valid_source_types"],
        Kind::Relationship => &["properties", "attributes", "interfaces", "valid_target_types"],
        Kind::Node => {
            &["properties", "attributes", "requirements", "capabilities", "interfaces", "artifacts"]
        }
        Kind::Group => {
            &["properties", "attributes", "members", "requirements", "capabilities", "interfaces"]
        }
        Kind::Policy => &["properties", "targets", "triggers"],
    }
}

struct Declaration {
    id: TypeId,
    file: usize,
    body: Node,
    fields: Fields,
    /// Such as "node type `Web`".
    what: String,
}

impl Reader<'_> {
    /// Names first, then ancestry, then members: so a type may refer to one that comes later.
    pub(super) fn read_types(&mut self) {
        self.declare_primitives();
        let mut declarations = Vec::new();
        for file in 0..self.files.len() {
            self.current = file;
            for kind in Kind::ALL {
                self.declare_section(kind, &mut declarations);
            }
        }
        self.check_duplicates(&declarations);
        self.link_parents(&declarations);
        declarations.sort_by_key(|declaration| {
            let declared = &self.types[declaration.id];
            (declared.kind, declared.ancestry.len())
        });
        let data_types = declarations.iter().filter(|d| self.types[d.id].kind == Kind::Data);
        for declaration in data_types.collect::<Vec<_>>() {
            self.settle_primitive(declaration);
        }
        for declaration in &declarations {
            self.current = declaration.file;
            self.define(declaration);
        }
    }

    fn declare_primitives(&mut self) {
        for (name, primitive) in Primitive::NAMED {
            let span = self.files[BUILTIN].sections.span.clone();
            let id = self.types.add(Kind::Data, Name { text: name.into(), span });
            self.types[id].primitive = primitive;
            self.files[BUILTIN].declared.entry(Kind::Data).or_default().insert(name.into(), id);
        }
    }

    fn declare_section(&mut self, kind: Kind, declarations: &mut Vec<Declaration>) {
        let section_name = format!("{}_types", kind.word());
        let Some(section) = self.file().sections.get(&section_name).cloned() else { return };
        self.types_are_missing |= section.as_map().is_none();
        let keys = [&COMMON_KEYS, own_keys(kind)].concat();
        for Entry { key, value } in self.table(Some(&section), &format!("`{section_name}`")) {
            let id = self.types.add(kind, key.clone());
            // Projects carry copies of the normative types, which must still count as those.
            if let Some(normative) = self.builtin(kind, key).filter(|_| key.starts_with("tosca.")) {
                self.types[id].identity = normative;
            }
            if kind == Kind::Data && Primitive::NAMED.iter().any(|(name, _)| *name == &**key) {
                let error = Diagnostic::error(format!("`{key}` is a primitive type"));
                self.report.doubt(error.label(&key.span, "this hides it; choose another name"));
            }
            let declared = self.files[self.current].declared.entry(kind).or_default();
            declared.insert(key.text.clone(), id);
            if self.current == BUILTIN {
                declared.extend(aliases(key).into_iter().map(|alias| (alias, id)));
            }
            self.types[id].members.incomplete = self.is_undescribed(id);
            let what = format!("{} type `{key}`", kind.word());
            let fields = match kind {
                Kind::Interface => self.interface_fields(value, &what, Level::InterfaceType),
                _ => self.fields(value, &what, &keys),
            };
            let (file, body) = (self.current, value.clone());
            declarations.push(Declaration { id, file, body, fields, what });
        }
    }

    /// 3.1.3.1: one namespace has one type of a name. The same definition twice does no harm.
    fn check_duplicates(&mut self, declarations: &[Declaration]) {
        let mut shared = vec![ENTRY];
        let mut next = 0;
        while let Some(&file) = shared.get(next) {
            for (prefix, imported) in &self.files[file].imports {
                if prefix.is_none() && !shared.contains(imported) {
                    shared.push(*imported);
                }
            }
            next += 1;
        }
        let mut first_by_name: HashMap<_, &Declaration> = HashMap::new();
        for declaration in declarations.iter().filter(|d| shared.contains(&d.file)) {
            let name = self.types[declaration.id].name.clone();
            let key = (self.types[declaration.id].kind, name.text);
            let first = *first_by_name.entry(key).or_insert(declaration);
            if first.id == declaration.id {
                continue;
            }
            self.types[declaration.id].identity = self.types[first.id].identity;
            if !first.body.has_same_content(&declaration.body) {
                let error = Diagnostic::error(format!("{} is defined twice", declaration.what))
                    .label(&name.span, "defined again, differently")
                    .label(&self.types[first.id].name.span, "first defined here")
                    .help("rename one, or import its file with a `namespace_prefix`");
                self.report.doubt(error);
            }
        }
    }

    fn link_parents(&mut self, declarations: &[Declaration]) {
        let mut parents = HashMap::new();
        for Declaration { id, file, fields, what, .. } in declarations {
            self.current = *file;
            let Some(written) = fields.get("derived_from") else { continue };
            match self.type_at(self.types[*id].kind, Some(written), what) {
                Some(parent) => _ = parents.insert(*id, (parent, &written.span)),
                None => self.types[*id].members.incomplete = true,
            }
        }
        for Declaration { id, what, .. } in declarations {
            let ancestry = std::iter::successors(Some(*id), |id| Some(parents.get(id)?.0));
            let ancestry: Vec<TypeId> = ancestry.take(MAX_ANCESTORS + 2).collect();
            let cycle = ancestry[1..].iter().position(|ancestor| ancestor == id);
            let is_endless = ancestry.len() > MAX_ANCESTORS + 1;
            let repeats = || ancestry[..=MAX_ANCESTORS].contains(&ancestry[MAX_ANCESTORS + 1]);
            let message = match cycle {
                Some(length) => {
                    let members: Vec<&Name> =
                        ancestry[..=length].iter().map(|&id| &self.types[id].name).collect();
                    format!("types derive from each other in a cycle: {}", quoted_list(&members))
                }
                None if is_endless && !repeats() => {
                    format!("{what} is over the limit of {MAX_ANCESTORS} ancestors")
                }
                None => continue,
            };
            if let Some((_, span)) = parents.remove(id) {
                self.report.error(span, message, "cannot be the parent");
                self.types[*id].members.incomplete = true;
            }
        }
        for Declaration { id, .. } in declarations {
            let ancestry = std::iter::successors(Some(*id), |id| Some(parents.get(id)?.0));
            self.types[*id].ancestry = ancestry.take(MAX_ANCESTORS + 1).collect();
        }
    }

    fn parent(&self, id: TypeId) -> Option<TypeId> {
        self.types[id].ancestry.get(1).copied()
    }

    fn settle_primitive(&mut self, declaration: &Declaration) {
        let id = declaration.id;
        self.types[id].primitive = match self.parent(id) {
            Some(parent) => self.types[parent].primitive,
            None if self.types[id].members.incomplete => Primitive::Any,
            None => Primitive::Complex,
        };
    }

    fn define(&mut self, declaration: &Declaration) {
        let Declaration { id, body, fields, what, .. } = declaration;
        let (id, kind) = (*id, self.types[*id].kind);
        let mut members = Members::default();
        if let Some(parent) = self.parent(id) {
            members = self.entity(&self.types[id].name.clone(), Some(parent)).members;
            self.types[id].schema = self.types[parent].schema.clone();
            self.types[id].interface = self.types[parent].interface.clone();
            self.types[id].accepts = self.types[parent].accepts.clone();
            self.types[id].triggers = self.types[parent].triggers.clone();
        }
        members.incomplete |= self.types[id].members.incomplete || fields.is_malformed;
        self.check_form(fields.get("version"), Primitive::Version, "a type's `version`");
        self.metadata(fields, &mut members.metadata);
        self.define_values(fields, &mut members, what);
        self.define_capabilities(fields.get("capabilities"), &mut members, what);
        self.define_requirements(fields.get("requirements"), &mut members, what);
        self.interfaces(fields.get("interfaces"), &mut members, Level::Definition, what);
        self.artifacts(fields.get("artifacts"), &mut members, what);
        for (key, kinds) in [
            ("valid_source_types", &[Kind::Node][..]),
            // Templates in use name node types here too.
            ("valid_target_types", &[Kind::Capability, Kind::Node]),
            ("members", &[Kind::Node, Kind::Group]),
            ("targets", &[Kind::Node, Kind::Group]),
        ] {
            if let Some(list) = fields.get(key) {
                self.types[id].accepts = self.types_at(kinds, list, what);
            }
        }
        match kind {
            Kind::Data => self.define_data(declaration),
            Kind::Artifact => {
                self.optional_name(fields, "mime_type");
                self.names(fields.get("file_ext"), "`file_ext`");
            }
            Kind::Interface => {
                let mut interface = std::mem::take(&mut self.types[id].interface);
                interface.type_id = Some(id);
                interface.incomplete |= members.incomplete;
                self.refine_interface(body, fields, &mut interface, Level::InterfaceType, what);
                self.types[id].interface = interface;
            }
            Kind::Policy => {
                let triggers = self.triggers(fields.get("triggers"));
                self.types[id].triggers.extend(triggers);
            }
            _ => {}
        }
        self.types[id].members = members;
    }

    fn define_values(&mut self, fields: &Fields, members: &mut Members, owner: &str) {
        let Members { properties, attributes, incomplete, .. } = members;
        self.definitions(fields.get("properties"), properties, Role::Property, *incomplete, owner);
        self.definitions(fields.get("attributes"), attributes, Role::Attribute, *incomplete, owner);
    }

    /// 3.7.6.
    fn define_data(&mut self, Declaration { id, fields, what, .. }: &Declaration) {
        let primitive = self.types[*id].primitive;
        if let Some(properties) = fields.get("properties")
            && !matches!(primitive, Primitive::Complex | Primitive::Any)
        {
            let message = format!(
                "{what} cannot have properties, as its values are each {}",
                primitive.expectation()
            );
            self.report.error(&properties.span, message, "only a complex type has these");
        }
        let mut schema = std::mem::take(&mut self.types[*id].schema);
        self.refine_schema(fields, &mut schema, primitive, what);
        self.types[*id].schema = schema;
    }

    /// 3.7.2.
    fn define_capabilities(&mut self, table: Option<&Node>, members: &mut Members, owner: &str) {
        const KEYS: [&str; 6] = [
            "type",
            "description",
            "properties",
            "attributes",
            "valid_source_types",
            "occurrences",
        ];
        for Entry { key, value } in self.table(table, "`capabilities`") {
            let what = format!("capability `{key}` of {owner}");
            let fields = value.as_text().is_none().then(|| self.fields(value, &what, &KEYS));
            let inherited = members.capabilities.get(&**key).map(|found| (**found).clone());
            let written = match &fields {
                None => Some(value),
                Some(fields) if inherited.is_some() || members.incomplete => fields.get("type"),
                Some(fields) => self.required(fields, "type", &what),
            };
            let mut capability = match (written, inherited) {
                (None, Some(inherited)) => inherited,
                (_, inherited) => {
                    let type_id = self.type_at(Kind::Capability, written, &what);
                    self.retype_capability(key, type_id, inherited, &what)
                }
            };
            capability.entity.name = key.clone();
            capability.origin = self.type_origin();
            if let Some(fields) = &fields {
                self.define_values(fields, &mut capability.entity.members, &what);
                capability.occurrences = self.occurrences(fields).or(capability.occurrences);
                if let Some(list) = fields.get("valid_source_types") {
                    capability.valid_source_types = self.types_at(&[Kind::Node], list, &what);
                }
            }
            members.capabilities.insert(key.text.clone(), Arc::new(capability));
        }
    }

    fn retype_capability(
        &mut self,
        name: &Name,
        type_id: Option<TypeId>,
        inherited: Option<Capability>,
        what: &str,
    ) -> Capability {
        let mut capability = Capability {
            entity: self.entity(name, type_id),
            valid_source_types: type_id.map_or_default(|id| self.types[id].accepts.clone()),
            occurrences: None,
            origin: self.type_origin(),
        };
        let Some(inherited) = inherited else { return capability };
        if !self.check_refined_type(type_id, inherited.entity.type_id, &name.span, what) {
            return capability;
        }
        capability.entity.inherit_from(&inherited.entity, &self.types);
        capability.occurrences = inherited.occurrences;
        if !inherited.valid_source_types.is_empty() {
            capability.valid_source_types = inherited.valid_source_types;
        }
        capability
    }
}
