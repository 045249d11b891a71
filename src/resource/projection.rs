//! Reshaping what a module says of an object, so that it compares with what was sent.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::at;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Projection {
    /// The value at a path.
    Path(String),
    /// A list made from the items of other lists. In `each`, `a.b` names the items of the list `b`
    /// of each item of the list `a`. Each has the fields of that item too.
    List { each: Vec<String>, keep: Box<Projection> },
    /// A map, without the entries that have no value.
    Map(BTreeMap<String, String>),
}

impl Projection {
    pub fn of(&self, json: &Json) -> Json {
        match self {
            Self::Path(path) => at(json, path).clone(),
            Self::List { each, keep } => {
                let rows = |path: &String| {
                    let first = path.split('.').next().unwrap_or_default();
                    path.split('.').fold(vec![json!({first: json[first]})], items)
                };
                each.iter().flat_map(rows).map(|row| keep.of(&row)).collect()
            }
            Self::Map(paths) => {
                let entries = paths.iter().map(|(name, path)| (name, at(json, path).clone()));
                entries.filter(|(_, value)| !value.is_null()).collect()
            }
        }
    }
}

fn items(owners: Vec<Json>, list: &str) -> Vec<Json> {
    let mut rows = Vec::new();
    for owner in owners.iter().filter_map(Json::as_object) {
        let items = owner.get(list).and_then(Json::as_array).into_iter().flatten();
        for item in items.filter_map(Json::as_object) {
            rows.push(owner.clone().into_iter().chain(item.clone()).collect());
        }
    }
    rows
}
