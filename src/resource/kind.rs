//! A resource kind is data: the Ansible calls that manage it, and how to read what they return.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Probe, Projection};
use crate::value::{Expr, Map, Value};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Kind {
    /// What people call it, such as `security group`.
    pub noun: String,
    /// Lists every object of the kind. Kinds that share a listing share one call.
    pub list: Listing,
    /// Fails if `create` would alter something that the listing cannot show.
    pub before_create: Option<Call>,
    pub create: Call,
    /// Does what `create` cannot, and answers in its place.
    pub after_create: Option<Call>,
    /// In a generated playbook, this follows `create` and returns when the object is ready.
    pub wait: Option<Call>,
    /// Each call changes, in place, the properties beside it. Any other change is a replacement.
    #[serde(default)]
    pub update: Vec<Update>,
    /// Fails if `delete` would take more than the object with it.
    pub before_delete: Option<Call>,
    pub delete: Call,
    /// Follows `delete`, for a module that may leave the object and still report success.
    pub sweep: Option<Call>,
    /// The property, and field of the object, that carries the cluster's mark. It may be an entry
    /// of a map, such as `tags.clouni`.
    pub mark: Option<String>,
    /// For what cannot be marked: the properties that an object must have to be ours.
    #[serde(default)]
    pub identified_by: Vec<String>,
    /// Its id is made from its name, so only the mark tells it from a later namesake.
    #[serde(default)]
    pub id_is_name: bool,
    pub claim: Option<Claim>,
    /// Attributes, each with its path in the object. Every kind has `id`.
    #[serde(default)]
    pub attributes: BTreeMap<String, String>,
    /// Properties that are read back from the object, so that changes by others show.
    #[serde(default)]
    pub observed: BTreeMap<String, String>,
    /// Observed maps that an update sends whole, so that an entry that others add is drift too.
    #[serde(default)]
    pub exact: Vec<String>,
    /// Variables for the calls that change it. They are not for secrets.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub environment: BTreeMap<String, String>,
    /// A nested property, to any part of which the cloud may add. It is compared part by part.
    pub document: Option<String>,
    /// Properties that force a replacement but are not arguments.
    #[serde(default)]
    pub unsent: Vec<String>,
    /// Properties too long to print.
    #[serde(default)]
    pub unshown: Vec<String>,
    /// For what the cloud makes and removes in its own time.
    pub readiness: Option<Readiness>,
    /// What `create` answers is not the object, which is therefore looked up in the listing.
    #[serde(default)]
    pub is_looked_up: bool,
    /// It cannot go while anything is on it, so what needs it is replaced with it.
    #[serde(default)]
    pub is_foundation: bool,
    /// Listed only for a cluster that uses it, as a cloud may lack it or keep it from a user.
    #[serde(default)]
    pub is_optional: bool,
    /// For a kind that is made from a module alone. `list` is then never called, `create` also
    /// updates, and a change of `identified_by` is a replacement.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub probe: Option<Probe>,
}

/// A module and its arguments. Among these, `$id` is the object's id, `$properties` is the map of
/// properties, `$changes` is that of the changed ones with the id, and `$NAME` is one property.
/// `$dropped` has the entries that a changed map loses, and `$kept` the items that a list keeps.
/// `{$merge: [A, B]}` is the map `A` with the entries of `B` laid over it, at any depth.
/// `{$join: [A, B]}` is those texts with a space between them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    pub module: String,
    pub arguments: Json,
    /// The path, in the module's result, of what it made or listed.
    #[serde(default)]
    pub result: String,
    /// Fields that are added to each object, so that all have an `id`, and read like properties.
    #[serde(default)]
    pub fields: BTreeMap<String, Projection>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Update {
    pub properties: Vec<String>,
    pub call: Call,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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
    /// If given, objects are in each other's way only if they share this property too.
    pub within: Option<String>,
    /// `create` would alter an object that is in the way, so the cloud is asked again just before.
    #[serde(default)]
    pub is_rechecked: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Readiness {
    pub field: String,
    pub ready: Vec<String>,
    pub failed: Vec<String>,
    /// The field that says why it failed.
    pub cause: Option<String>,
    /// An update is waited for as a create is, and so is an object that is no longer ready.
    #[serde(default)]
    pub is_lasting: bool,
    /// The listing holds no user's data, and is kept for `--no-refresh` like those of other kinds.
    #[serde(default)]
    pub is_remembered: bool,
    /// The least time between two looks while it is being made, where each slows the cloud down.
    #[serde(default)]
    pub pause_ms: u64,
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

    pub fn must_stay_ready(&self) -> bool {
        self.readiness.as_ref().is_some_and(|readiness| readiness.is_lasting)
    }

    pub fn read_attributes(&self, object: &Object) -> Map {
        let named = self.attributes.iter().map(|(name, path)| (name.clone(), object.value(path)));
        named.chain([("id".into(), object.id().into())]).collect()
    }

    /// What its calls are filled from.
    pub fn values(&self, properties: &Map, mark: &str, id: Option<&str>) -> Map {
        let mut sent = properties.clone();
        sent.retain(|name, _| !self.unsent.contains(name));
        match self.mark.as_ref().map(|field| (field, field.split_once('.'))) {
            Some((field, None)) => _ = sent.insert(field.clone(), mark.into()),
            Some((_, Some((map, key)))) if !mark.is_empty() => {
                let tags = sent.entry(map.into()).or_insert(Value::Map(Map::new()));
                if let Some(mut entries) = tags.clone().into_entries() {
                    entries.insert(key.into(), mark.into());
                    *tags = Value::Map(entries);
                }
            }
            _ => {}
        }
        let mut values = sent.clone();
        values.extend(id.map(|id| ("id".into(), id.into())));
        values.insert("properties".into(), Value::Map(sent));
        values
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

impl Claim {
    /// Whether `object` has what a resource with these properties wants.
    pub fn is_contested_by(&self, object: &Object, properties: &Map) -> bool {
        let shares =
            |name: &String| properties.get(name).and_then(Value::as_str) == Some(object.text(name));
        shares(&self.property)
            && self.within.iter().filter(|name| properties.contains_key(*name)).all(shares)
            && self.while_set.iter().all(|field| !object.text(field).is_empty())
    }
}

impl Call {
    /// Each `$name` among its arguments.
    pub fn names(&self) -> Vec<&str> {
        let (mut pending, mut names) = (vec![&self.arguments], Vec::new());
        while let Some(json) = pending.pop() {
            names.extend(json.as_str().and_then(|text| text.strip_prefix('$')));
            pending.extend(json.as_array().into_iter().flatten());
            pending.extend(json.as_object().into_iter().flat_map(|entries| entries.values()));
        }
        names
    }

    /// The path in the module's own answer of a field of an object.
    pub fn path<'a>(&'a self, field: &'a str) -> &'a str {
        match self.fields.get(field) {
            Some(Projection::Path(path)) => path,
            _ => field,
        }
    }

    /// One of the objects in the module's result, with [`Self::fields`] added.
    pub fn object(&self, mut json: Json) -> Object {
        let added: Vec<_> =
            self.fields.iter().map(|(name, source)| (name.clone(), source.of(&json))).collect();
        if let Some(entries) = json.as_object_mut() {
            entries.extend(added);
        }
        Object(json)
    }

    /// The object within a module's whole result.
    pub fn answer(&self, result: &Json) -> Object {
        self.object(super::at(result, &self.result).clone())
    }

    /// The arguments, with each `$name` replaced by its entry of `values`, or left out.
    pub fn arguments_with(&self, values: &Map) -> Value {
        fn fill(json: &Json, values: &Map) -> Option<Value> {
            Some(match json {
                Json::String(text) if text.starts_with('$') => values.get(&text[1..])?.clone(),
                Json::Array(items) => {
                    Value::List(items.iter().flat_map(|i| fill(i, values)).collect())
                }
                Json::Object(entries) if entries.contains_key("$merge") => json["$merge"]
                    .as_array()?
                    .iter()
                    .flat_map(|i| fill(i, values))
                    .reduce(Value::merged)?,
                Json::Object(entries) if entries.contains_key("$join") => {
                    let parts = json["$join"].as_array()?.iter().flat_map(|i| fill(i, values));
                    let parts = parts.filter(|part| *part != "".into()).map(Expr::from);
                    let list = Expr::List(parts.collect()).into();
                    Expr::Join { list, delimiter: Box::new(" ".into()) }.evaluate_early().ok()?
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
