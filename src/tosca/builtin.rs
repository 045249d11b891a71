//! The types that are built in, as they are written: for searching and printing.

use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::profiles::{NORMATIVE, PROFILES};
use super::term::Term;
use super::types::Kind;
use crate::yaml;

pub struct WrittenType {
    pub name: String,
    /// Such as `node`.
    pub kind: &'static str,
    /// The other names that a template may call it by.
    pub aliases: Vec<Arc<str>>,
    definition: Json,
}

pub fn written_types() -> Vec<WrittenType> {
    let mut types = Vec::new();
    for profile in [&NORMATIVE].into_iter().chain(PROFILES) {
        let root = profile.parse();
        for kind in Kind::ALL.map(Kind::word) {
            let section = root.get(&format!("{kind}_types")).and_then(yaml::Node::as_map);
            types.extend(section.into_iter().flatten().map(|entry| WrittenType {
                name: entry.key.text.to_string(),
                kind,
                aliases: match profile.namespace == NORMATIVE.namespace {
                    true => super::grammar::aliases(&entry.key),
                    false => Vec::new(),
                },
                definition: Term::data(&entry.value, None).untyped().to_json(),
            }));
        }
    }
    types
}

impl WrittenType {
    pub fn summary(&self) -> String {
        let parent = self.definition["derived_from"].as_str();
        let derived = parent.map(|parent| format!("Derived from {parent}"));
        self.definition["description"].as_str().map(String::from).or(derived).unwrap_or_default()
    }

    /// A TOSCA file that holds this type alone.
    pub fn file(&self) -> Json {
        let mut definition = self.definition.clone();
        let properties = definition.get_mut("properties").and_then(Json::as_object_mut);
        for property in properties.into_iter().flat_map(|it| it.values_mut()) {
            // The mark of Clouni's additions is no status of the standard's.
            if let Some(keys) = property.as_object_mut() {
                keys.retain(|key, value| key != "status" || value != "clouni");
            }
        }
        json!({
            "tosca_definitions_version": "tosca_simple_yaml_1_3",
            format!("{}_types", self.kind): {&self.name: definition},
        })
    }
}
