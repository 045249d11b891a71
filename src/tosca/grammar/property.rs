//! Definitions and refinements of properties, attributes and parameters (TOSCA 1.3, 3.6.9 to
//! 3.6.14).

use std::sync::Arc;

use super::fields::Fields;
use super::files::Version;
use super::function::is_call;
use super::{BUILTIN, DefaultValue, Reader};
use crate::diagnostic::{Diagnostic, Span};
use crate::tosca::primitive::Primitive;
use crate::tosca::report::unknown;
use crate::tosca::term::Term;
use crate::tosca::types::{Kind, Properties, Property, Schema, TypeId};
use crate::yaml::{Entry, Node};

pub const KEYS: [&str; 11] = [
    "type",
    "description",
    "required",
    "default",
    "value",
    "status",
    "constraints",
    "key_schema",
    "entry_schema",
    "external-schema",
    "metadata",
];
const STATUSES: [&str; 4] = ["supported", "unsupported", "experimental", "deprecated"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Property,
    Attribute,
    Input,
    Output,
    OperationInput,
}

impl Role {
    pub fn word(self) -> &'static str {
        match self {
            Self::Property => "property",
            Self::Attribute => "attribute",
            Self::Input | Self::OperationInput => "input",
            Self::Output => "output",
        }
    }

    pub fn section(self) -> &'static str {
        match self {
            Self::Property => "`properties`",
            Self::Attribute => "`attributes`",
            Self::Input | Self::OperationInput => "`inputs`",
            Self::Output => "`outputs`",
        }
    }

    /// Parameters need none (3.6.14).
    fn needs_type(self) -> bool {
        matches!(self, Self::Property | Self::Attribute)
    }
}

pub fn has_only_keys(node: &Node, keys: &[&str]) -> bool {
    node.as_map().is_some_and(|entries| {
        !entries.is_empty() && entries.iter().all(|entry| keys.contains(&&*entry.key))
    })
}

impl Reader<'_> {
    /// Adds definitions to `into`, refining those that are there.
    pub(super) fn definitions(
        &mut self,
        table: Option<&Node>,
        into: &mut Properties,
        role: Role,
        parent_is_unknown: bool,
        owner: &str,
    ) {
        for entry in self.table(table, role.section()) {
            let inherited = into.get(&*entry.key).filter(|found| !found.is_addition).cloned();
            let inherited = inherited
                .or_else(|| parent_is_unknown.then(|| Property::untyped(&entry.key.span).into()));
            let definition = self.definition(entry, inherited.as_deref(), role, owner);
            into.insert(entry.key.text.clone(), definition);
        }
    }

    pub(super) fn definition(
        &mut self,
        Entry { key, value }: &Entry,
        inherited: Option<&Property>,
        role: Role,
        owner: &str,
    ) -> Arc<Property> {
        let what = format!("{} `{key}` of {owner}", role.word());
        let mut property = inherited.cloned().unwrap_or_else(|| Property {
            required: !matches!(role, Role::Attribute | Role::Output),
            ..Property::untyped(&key.span)
        });
        property.span = key.span.clone();
        if inherited.is_none() && role.needs_type() && value.as_map().is_none() {
            let error = Diagnostic::error(format!("{what} has no `type`"))
                .label(&value.span, "expected a definition")
                .help(format!("write `{key}: {{ type: string }}` or the like"));
            self.report.push(error);
            property.required = false;
        } else if self.is_bare_value(value, inherited, role) {
            self.set_value(&mut property, value, true, role, &what);
        } else {
            let fields = self.fields(value, &what, &KEYS);
            self.refine_property(&fields, &mut property, inherited.is_some(), role, &what);
            // `default: null` says that there need be no value.
            property.required &= !value.get("default").is_some_and(Node::is_null);
            if fields.get("value").or(fields.get("default")).is_none() {
                return Arc::new(property);
            }
        }
        let property = Arc::new(property);
        if property.value.is_some() && self.current != BUILTIN {
            let (name, definition) = (key.text.clone(), property.clone());
            self.defaults.push(DefaultValue { subject: what, name, definition });
        }
        property
    }

    /// A refinement or a parameter may be just its value. A map could be either.
    fn is_bare_value(&self, node: &Node, inherited: Option<&Property>, role: Role) -> bool {
        if node.as_map().is_none() {
            return !node.is_null();
        }
        let primitive = inherited.map(|inherited| self.types.primitive(&inherited.schema));
        let takes_maps = match primitive {
            Some(primitive) => !primitive.is_scalar(),
            None => role == Role::OperationInput,
        };
        let names_type = || {
            let written = node.get("type").and_then(Node::as_text);
            written.is_some_and(|name| self.find_type(Kind::Data, name).is_some())
        };
        let may_be_bare = inherited.is_some() || !role.needs_type();
        may_be_bare && (is_call(node) || takes_maps && !has_only_keys(node, &KEYS) && !names_type())
    }

    fn set_value(
        &mut self,
        property: &mut Property,
        node: &Node,
        fix: bool,
        role: Role,
        what: &str,
    ) {
        self.check_not_fixed(property, node, what);
        property.value = Some(self.term(node));
        property.origin = self.type_origin();
        property.fixed = fix && role == Role::Property;
    }

    pub(super) fn check_not_fixed(&mut self, property: &Property, node: &Node, what: &str) {
        if let Some(fixed) = property.value.as_ref().filter(|_| property.fixed)
            && fixed.untyped() != Term::data(node, None).untyped()
        {
            let error = Diagnostic::error(format!("{what} has a fixed value"))
                .label(&node.span, "cannot be changed")
                .label(&fixed.span, "fixed here")
                .help("give it as a `default` in the type");
            self.report.departure(error);
        }
    }

    fn refine_property(
        &mut self,
        fields: &Fields,
        property: &mut Property,
        is_inherited: bool,
        role: Role,
        what: &str,
    ) {
        let written_type = match role.needs_type() && !is_inherited {
            true => self.required(fields, "type", what),
            false => fields.get("type"),
        };
        let schema = Arc::make_mut(&mut property.schema);
        if let Some(written) = written_type {
            let type_id = self.type_at(Kind::Data, Some(written), what);
            if !self.check_refined_type(type_id, schema.type_id, &written.span, what) {
                *schema = Schema::default();
                property.value = None;
            }
            schema.type_id = self.narrower(type_id, schema.type_id);
        }
        self.refine_schema(fields, schema, self.types.primitive(schema), what);
        for key in ["required", "constraints", "value"] {
            if let Some(node) = fields.get(key).filter(|_| role == Role::Attribute) {
                let error = Diagnostic::error(format!("{what} cannot have `{key}`"));
                self.report.departure(error.label(&node.span, "only properties have this"));
            }
        }
        if let Some(node) = fields.get("required").filter(|_| role != Role::Attribute) {
            let required = self.flag(node, "`required`").unwrap_or(false);
            if is_inherited
                && property.required
                && !required
                && self.file().version >= Version::V1_3
            {
                let message = format!("{what} is required by a parent type (3.6.10.6)");
                self.report.advise(&node.span, message, "should not be made optional");
            }
            property.required = required;
        }
        if let Some(node) = fields.get("value").or(fields.get("default")) {
            self.set_value(property, node, fields.get("value").is_some(), role, what);
        }
        match self.optional_name(fields, "status") {
            Some(status) if self.current == BUILTIN => property.is_addition = &*status == "clouni",
            Some(status) if !STATUSES.contains(&&*status) => {
                let message = format!("unknown status `{status}` of {what}");
                self.report.departure(unknown(&status, message, STATUSES));
            }
            _ => {}
        }
        self.metadata(fields, &mut Default::default());
        if let Some(node) = fields.get("metadata").and_then(|metadata| metadata.get("sensitive")) {
            property.sensitive = self.flag(node, "`sensitive`");
        }
    }

    /// Restating the base of an inherited type, as `integer` for a port, loosens nothing.
    fn narrower(&self, refined: Option<TypeId>, inherited: Option<TypeId>) -> Option<TypeId> {
        let refined = refined?;
        inherited.filter(|&id| self.types[id].ancestry.contains(&refined)).or(Some(refined))
    }

    /// Whether a restated type narrows the inherited one, as 1.3 demands. Earlier versions let a
    /// definition simply replace its parent's.
    pub(super) fn check_refined_type(
        &mut self,
        refined: Option<TypeId>,
        inherited: Option<TypeId>,
        span: &Span,
        what: &str,
    ) -> bool {
        let (Some(refined), Some(inherited)) = (refined, inherited) else { return true };
        let (new, old) = (&self.types[refined], &self.types[inherited]);
        let is_restated = new.kind != Kind::Capability && self.types.fits(Some(inherited), refined);
        let was_untyped = old.kind == Kind::Data && old.primitive == Primitive::Any;
        if is_restated || was_untyped || self.types.fits(Some(refined), inherited) {
            return true;
        }
        if self.file().version >= Version::V1_3 {
            let message =
                format!("{what} must keep its inherited type `{}` or narrow it", old.name);
            let label = format!("`{}` is not derived from that", new.name);
            self.report.departure(Diagnostic::error(message).label(span, label));
        }
        false
    }

    /// Applies `entry_schema`, `key_schema` and `constraints`.
    pub(super) fn refine_schema(
        &mut self,
        fields: &Fields,
        schema: &mut Schema,
        primitive: Primitive,
        what: &str,
    ) {
        if let Some(node) = fields.get("entry_schema") {
            schema.entry = Some(self.schema(node, schema.entry.take(), what));
            if !matches!(primitive, Primitive::List | Primitive::Map | Primitive::Any) {
                let error = Diagnostic::error(format!("{what} is not a list or a map"));
                self.report.departure(error.label(&node.span, "so it has no entries"));
            }
        }
        if let Some(node) = fields.get("key_schema") {
            let key = self.schema(node, schema.key.take(), what);
            if !matches!(primitive, Primitive::Map | Primitive::Any) {
                let error = Diagnostic::error(format!("{what} is not a map"));
                self.report.departure(error.label(&node.span, "so it has no keys"));
            } else if self.types.primitive(&key).is_collection() {
                let message = format!("the keys of {what} must be of a scalar type");
                self.report.error(&node.span, message, "cannot be a key");
            }
            schema.key = Some(key);
        }
        for clause in self.named_items(fields.get("constraints"), "`constraints`") {
            schema.constraints.extend(self.typed_constraint(clause, primitive, what));
        }
    }

    /// 3.6.9.
    fn schema(&mut self, node: &Node, inherited: Option<Arc<Schema>>, what: &str) -> Arc<Schema> {
        const KEYS: [&str; 5] =
            ["type", "description", "constraints", "key_schema", "entry_schema"];
        let mut schema = inherited.map_or_default(Arc::unwrap_or_clone);
        let here = format!("a schema in {what}");
        let fields = node.as_text().is_none().then(|| self.fields(node, &here, &KEYS));
        let written = match &fields {
            None => Some(node),
            Some(fields) if schema.type_id.is_some() => fields.get("type"),
            Some(fields) => self.required(fields, "type", &here),
        };
        if let Some(written) = written {
            let type_id = self.type_at(Kind::Data, Some(written), what);
            if !self.check_refined_type(type_id, schema.type_id, &written.span, &here) {
                schema = Schema::default();
            }
            schema.type_id = self.narrower(type_id, schema.type_id);
        }
        if let Some(fields) = &fields {
            let primitive = self.types.primitive(&schema);
            self.refine_schema(fields, &mut schema, primitive, what);
        }
        Arc::new(schema)
    }
}
