//! Bringing records in line with what the cloud lists.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::resource::{Kind, Listings, Object};
use crate::state::{Phase, Records, State};
use crate::value::Value;

/// Kinds that were not listed are left alone: no answer is never taken for "gone".
pub fn refresh(records: &mut Records, listings: &Listings) {
    let by_id: BTreeMap<_, HashMap<_, _>> = listings
        .iter()
        .map(|(name, objects)| (name, objects.iter().map(|object| (object.id(), object)).collect()))
        .collect();
    for record in records.resources.values_mut() {
        let kind = &records.kinds[&record.kind];
        let Some(objects) = by_id.get(&kind.list.name) else { continue };
        let found = match record.id().filter(|_| record.phase != Phase::Intended) {
            Some(id) => objects.get(id).filter(|object| record.is(kind, object)),
            None => objects.values().find(|object| record.is(kind, object)),
        };
        match found {
            Some(object) => {
                record.observe(kind, object);
                for (name, path) in &kind.observed {
                    if let Some(property) = record.properties.get_mut(name) {
                        *property = match kind.document.as_ref() == Some(name) {
                            true => super::document::project(property, &object.value(path)),
                            false if kind.exact.contains(name) => {
                                exactly(property, object.value(path).with_named_secrets())
                            }
                            false => observed(property, object.value(path)),
                        };
                    }
                }
            }
            None if record.phase == Phase::Intended => {}
            None => record.phase = Phase::Gone,
        }
    }
    let gone = records.resources.values().filter(|record| record.phase == Phase::Gone);
    let listed = gone.filter(|record| records.kinds[&record.kind].probe.is_none());
    let gone: HashSet<_> = listed.filter_map(|record| record.id().map(String::from)).collect();
    // What a module made on a server went with it.
    for record in records.resources.values_mut() {
        if record.venue.identity.as_str().is_some_and(|server| gone.contains(server)) {
            record.phase = Phase::Gone;
        }
    }
}

/// Clouds return lists in any order, and others may add to a map.
fn observed(sent: &Value, found: Value) -> Value {
    match (sent.revealed(), found) {
        (Value::List(old), Value::List(new)) if has_same_items(old, &new) => sent.clone(),
        (Value::Map(old), Value::Map(mut new)) => {
            new.retain(|key, _| old.contains_key(key));
            exactly(sent, Value::Map(new))
        }
        (_, new) => exactly(sent, new),
    }
}

fn has_same_items(sent: &[Value], found: &[Value]) -> bool {
    let sent: Vec<_> = sent.iter().map(Value::to_json).collect();
    sent.len() == found.len() && found.iter().all(|item| sent.contains(&item.to_json()))
}

/// All of `found`, in which what stands in the place of a secret is one too.
fn exactly(sent: &Value, found: Value) -> Value {
    match (sent, found) {
        (_, found) if sent.to_json() == found.to_json() => sent.clone(),
        (Value::Map(old), Value::Map(new)) => {
            let entry = |(key, found): (String, Value)| {
                let value = exactly(old.get(&key).unwrap_or(&Value::Null), found);
                (key, value)
            };
            Value::Map(new.into_iter().map(entry).collect())
        }
        (_, found) if sent.has_secret() => found.into_secret(),
        (_, found) => found,
    }
}

/// Objects with the cluster's mark that the state has no record of: proof that it is a stale copy.
pub fn strays<'a>(state: &'a State, listings: &'a Listings) -> Vec<(&'a Kind, &'a Object)> {
    let prefix = state.cluster.mark_prefix();
    let recorded = state.records.resources.values().map(|record| record.mark.as_str());
    let known: HashSet<_> =
        recorded.chain(state.cluster.released.iter().map(String::as_str)).collect();
    let mut strays = Vec::new();
    for kind in state.records.kinds.values() {
        let Some((field, objects)) = kind.mark.as_ref().zip(listings.get(&kind.list.name)) else {
            continue;
        };
        let is_stray = |object: &&Object| {
            object.text(field).starts_with(&prefix) && !known.contains(object.text(field))
        };
        strays.extend(objects.iter().filter(is_stray).map(|object| (kind, object)));
    }
    strays
}
