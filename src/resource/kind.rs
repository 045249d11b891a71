//! A resource kind is data: the Ansible calls that manage it, and how to read what they return.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::value::{Map, Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Kind {
    /// What people call it, such as `security group`.
    pub noun: String,
    /// Lists every object of the kind. Kinds that share a listing share one call.
    pub list: Listing,
    pub create: Call,
    /// Each call changes, in place, the properties beside it. Any other change is a replacement.
    #[serde(default)]
    pub update: Vec<Update>,
    pub delete: Call,
    /// The argument of `create`, and field of the object, that carries the cluster's mark.
    pub mark: Option<String>,
    /// For what cannot be marked: the properties that an object must have to be ours.
    #[serde(default)]
    pub identified_by: Vec<String>,
    pub claim: Option<Claim>,
    /// Attributes, each with its path in the object. Every kind has `id`.
    #[serde(default)]
    pub attributes: BTreeMap<String, String>,
    /// Properties that are read back from the object, so that changes by others show.
    #[serde(default)]
    pub observed: BTreeMap<String, String>,
    /// Properties that force a replacement but are not arguments.
    #[serde(default)]
    pub unsent: Vec<String>,
    /// Properties too long to print.
    #[serde(default)]
    pub unshown: Vec<String>,
    /// For what the cloud makes and removes in its own time.
    pub readiness: Option<Readiness>,
}

/// A module and its arguments. Among these, `$id` is the object's id, `$properties` is the map of
/// properties, `$changes` is that of the changed ones with the id, and `$NAME` is one property.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    pub module: String,
    pub arguments: Json,
    /// The path, in the module's result, of what it made or listed.
    #[serde(default)]
    pub result: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Update {
    pub properties: Vec<String>,
    pub call: Call,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Listing {
    pub name: String,
    pub call: Call,
}

/// How to tell that someone else has what a resource wants.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    /// The property, and field of an object, that two objects must not share.
    pub property: String,
    /// If given, an object is in the way only while this field is set.
    pub while_set: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Readiness {
    pub field: String,
    pub ready: Vec<String>,
    pub failed: Vec<String>,
    /// The field that says why it failed.
    pub cause: Option<String>,
}

/// Something in a cloud, as a module describes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Object(pub Json);

/// The objects of each listing, by its name.
pub type Listings = BTreeMap<String, Vec<Object>>;

/// The value at a path such as `fixed_ips.0.ip_address`; null if there is none.
pub fn at<'a>(json: &'a Json, path: &str) -> &'a Json {
    path.split('.').filter(|part| !part.is_empty()).fold(json, |json, part| {
        match part.parse::<usize>() {
            Ok(position) if json.is_array() => &json[position],
            _ => &json[part],
        }
    })
}

impl Object {
    pub fn at(&self, path: &str) -> &Json {
        at(&self.0, path)
    }

    /// The text at a path; empty if there is none.
    pub fn text(&self, path: &str) -> &str {
        self.at(path).as_str().unwrap_or_default()
    }

    pub fn id(&self) -> &str {
        self.text("id")
    }

    pub fn value(&self, path: &str) -> Value {
        self.at(path).clone().into()
    }
}

impl Kind {
    pub fn updates_in_place(&self, property: &str) -> bool {
        self.update.iter().any(|update| update.properties.iter().any(|name| name == property))
    }

    pub fn read_attributes(&self, object: &Object) -> Map {
        let named = self.attributes.iter().map(|(name, path)| (name.clone(), object.value(path)));
        named.chain([("id".into(), object.id().into())]).collect()
    }

    /// Whether `object` is the one that a create with this mark and these properties made.
    pub fn made(&self, object: &Object, mark: &str, properties: &Map) -> bool {
        match &self.mark {
            Some(field) => object.text(field) == mark,
            None => self.is_identified(object, properties),
        }
    }

    pub fn is_identified(&self, object: &Object, properties: &Map) -> bool {
        self.identified_by.iter().all(|name| properties.get(name) == Some(&object.value(name)))
    }
}

impl Call {
    /// The arguments, with each `$name` replaced by its entry of `values`, or left out.
    pub fn arguments_with(&self, values: &Map) -> Value {
        fn fill(json: &Json, values: &Map) -> Option<Value> {
            Some(match json {
                Json::String(text) if text.starts_with('$') => values.get(&text[1..])?.clone(),
                Json::Array(items) => {
                    Value::List(items.iter().flat_map(|i| fill(i, values)).collect())
                }
                Json::Object(entries) => {
                    let filled =
                        entries.iter().flat_map(|(k, v)| Some((k.clone(), fill(v, values)?)));
                    Value::Map(filled.collect())
                }
                other => other.clone().into(),
            })
        }
        fill(&self.arguments, values).unwrap_or_default()
    }
}
