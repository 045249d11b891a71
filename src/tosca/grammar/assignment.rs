//! The values that a template gives properties, attributes and operations' inputs.

use std::sync::Arc;

use super::Reader;
use super::fields::Fields;
use super::property::{KEYS, Role, has_only_keys};
use crate::diagnostic::closest;
use crate::tosca::report::unknown;
use crate::tosca::term::{Term, TermKind};
use crate::tosca::types::{Entity, Kind, Origin, Properties, Property, names};
use crate::yaml::{Entry, Node};

impl Reader<'_> {
    /// A template's `properties` and `attributes` (3.6.11, 3.6.13).
    pub(super) fn assign_values(&mut self, fields: &Fields, entity: &mut Entity, what: &str) {
        for role in [Role::Property, Role::Attribute] {
            let section = fields.get(role.section().trim_matches('`'));
            let entries = self.table(section, role.section());
            for entry in entries {
                let option =
                    (role == Role::Property).then(|| self.unaliased(entry, entries, entity));
                self.assign(option.flatten().as_ref().unwrap_or(entry), entity, role, what);
            }
            // What a malformed section was to give is not also missing.
            entity.members.incomplete |= section.is_some_and(|node| node.as_map().is_none());
        }
    }

    fn assign(&mut self, entry: &Entry, entity: &mut Entity, role: Role, owner: &str) {
        let Entry { key, value } = entry;
        if !table_of(entity, role).contains_key(&**key) && !self.admit(entry, entity, role, owner) {
            return;
        }
        let property = Arc::make_mut(&mut table_of(entity, role)[&**key]);
        let is_extended = role == Role::Attribute
            && value.get("value").is_some()
            && has_only_keys(value, &["value", "description"])
            && (value.get("description").is_some()
                || self.types.primitive(&property.schema).is_scalar());
        let value = value.get("value").filter(|_| is_extended).unwrap_or(value);
        if property.fixed {
            self.check_not_fixed(property, value, &format!("{} `{key}` of {owner}", role.word()));
        }
        property.value = Some(self.term(value));
        property.origin = Origin::Template;
    }

    /// Deals with an assignment to a name that the type lacks. Returns whether it now has a place.
    fn admit(
        &mut self,
        Entry { key, .. }: &Entry,
        entity: &mut Entity,
        role: Role,
        owner: &str,
    ) -> bool {
        // Each property is also an attribute (3.6.10.4).
        let reflected = entity.members.properties.get(&**key).cloned();
        if reflected.is_none() && !entity.members.incomplete {
            let is_attribute = entity.members.attributes.contains_key(&**key);
            let kind = entity.type_id.map(|id| self.types[id].kind);
            let is_open = matches!(kind, Some(Kind::Relationship | Kind::Group | Kind::Policy));
            let message = format!("{owner} has no {} `{key}`", role.word());
            let table = table_of(entity, role);
            let error = match is_attribute {
                true => {
                    unknown(key, message, []).help("it is an attribute: set it under `attributes`")
                }
                false => unknown(key, message, names(table)),
            };
            let meant = closest(key, names(table)).and_then(|meant| table.get_index_of(meant));
            if is_open && meant.is_none() {
                // Clouni lets a relationship have any property, and the others block nothing.
                self.report.departure(error);
            } else {
                self.report.push(error);
                if let Some(meant) = meant.filter(|&meant| table[meant].value.is_none()) {
                    let invalid = Term { span: key.span.clone(), kind: TermKind::Invalid };
                    Arc::make_mut(&mut table[meant]).value = Some(invalid);
                }
                return false;
            }
        }
        let definition = match reflected {
            Some(property) => Property { required: false, ..(*property).clone() },
            None => Property::untyped(&key.span),
        };
        table_of(entity, role).insert(key.text.clone(), Arc::new(definition));
        true
    }

    /// A template's value for an operation's input, which no type need declare.
    pub(super) fn assign_input(
        &mut self,
        entry: &Entry,
        declared: Option<&Property>,
        owner: &str,
    ) -> Arc<Property> {
        let Entry { key, value } = entry;
        // xOpera's templates write inputs as their types do.
        let takes_maps = declared.is_some_and(|d| self.types.primitive(&d.schema).is_collection());
        let type_name = value.get("type").and_then(Node::as_text);
        let is_typed = type_name.is_some_and(|name| self.find_type(Kind::Data, name).is_some());
        let is_scalar = declared.is_some_and(|d| self.types.primitive(&d.schema).is_scalar());
        let gives_value = value.get("value").or(value.get("default")).is_some();
        let is_definition =
            (is_typed && (gives_value || !takes_maps)) || (is_scalar && gives_value);
        let mut input = if is_definition && has_only_keys(value, &KEYS) {
            Arc::unwrap_or_clone(self.definition(entry, declared, Role::OperationInput, owner))
        } else {
            let declared = declared.cloned().unwrap_or_else(|| Property::untyped(&key.span));
            Property { value: Some(self.term(value)), ..declared }
        };
        input.origin = Origin::Template;
        Arc::new(input)
    }
}

fn table_of(entity: &mut Entity, role: Role) -> &mut Properties {
    match role {
        Role::Attribute => &mut entity.members.attributes,
        _ => &mut entity.members.properties,
    }
}
