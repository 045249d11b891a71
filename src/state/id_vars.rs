//! Python Clouni's records of ids: writing `id_vars`, and reading that or an `instance_model`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Value as Json, json};

use super::{ClusterDir, State, write_private};
use crate::address::{ResourceAddr, variable_name};
use crate::resource::at;

/// The ids, or addresses, of each provider node's resources, in the order of their instances.
pub type RecordedIds = BTreeMap<String, Vec<String>>;

impl ClusterDir {
    pub fn id_vars(&self) -> PathBuf {
        self.path.join(format!("id_vars_{}.yaml", self.name))
    }

    /// Returns whether there is such a file now. A cluster with no resources has none.
    pub fn write_id_vars(&self, state: &State) -> std::io::Result<bool> {
        let State { deployment, records, .. } = state;
        let mut ids: BTreeMap<String, Json> = BTreeMap::new();
        let listed =
            records.resources.iter().filter(|(_, it)| records.kinds[&it.kind].probe.is_none());
        let listed = listed.filter(|(_, it)| !it.kind.starts_with("controller."));
        for (address, record) in listed.filter(|(_, record)| record.exists()) {
            let name = variable_name(&deployment.provider_node_name(address, &record.kind));
            let (key, entry) = match record.attributes.get("address") {
                Some(ip) if record.kind.starts_with("openstack.nodes.FloatingIp") => {
                    let server = ResourceAddr { role: "server".into(), ..address.clone() };
                    let server = records.resources.get(&server).and_then(|server| server.id());
                    // An address that the project held before is not the cluster's to release.
                    let purge = if record.kind.ends_with("Association") { "no" } else { "yes" };
                    let entry = json!({"floating_ip_address": ip.to_json(), "server": server, "purge": purge, "state": "absent"});
                    (format!("{name}_dicts"), entry)
                }
                _ if address.key.is_some() || address.role.contains('(') => {
                    (format!("{name}_ids"), json!(record.id()))
                }
                _ => {
                    ids.insert(format!("{name}_delete"), json!(record.id()));
                    continue;
                }
            };
            if let Json::Array(list) = ids.entry(key).or_insert(json!([])) {
                list.push(entry);
            }
        }
        if ids.is_empty() {
            return match std::fs::remove_file(self.id_vars()) {
                Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(error),
                _ => Ok(false),
            };
        }
        write_private(&self.id_vars(), serde_saphyr::to_string(&ids).expect("ids are plain data"))?;
        Ok(true)
    }
}

/// The error does not quote the text, as an `instance_model` holds passwords and keys.
pub fn read_recorded_ids(text: &str) -> Result<RecordedIds, serde_saphyr::Error> {
    let options = serde_saphyr::options! {
        // Python Clouni appends, so a key may recur.
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        with_snippet: false,
    };
    let mut ids = match serde_saphyr::from_str_with_options(text, options)? {
        Json::Object(entries) => {
            entries.iter().filter_map(|(key, value)| of_id_vars(key, value)).collect()
        }
        Json::Array(items) => of_instance_model(&items),
        _ => RecordedIds::new(),
    };
    ids.retain(|_, ids| !ids.is_empty());
    Ok(ids)
}

/// A floating IP goes by its address, as its id was not always recorded.
fn id_in(entry: &Json) -> Option<String> {
    let found =
        [&entry["floating_ip_address"], &entry["id"], entry].into_iter().find_map(Json::as_str);
    found.filter(|id| !id.is_empty()).map(String::from)
}

fn of_id_vars(key: &str, value: &Json) -> Option<(String, Vec<String>)> {
    let name = ["_delete", "_ids", "_dicts"].iter().find_map(|end| key.strip_suffix(end))?;
    let entries = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    Some((name.into(), entries.iter().filter_map(id_in).collect()))
}

/// The last item that has an id counts: a dry run appends blank ones after it.
fn of_instance_model(items: &[Json]) -> RecordedIds {
    let mut latest = BTreeMap::new();
    for (key, template) in
        items.iter().filter_map(|item| item["node_templates"].as_object()).flatten()
    {
        let instance = key
            .rsplit_once('_')
            .and_then(|(name, number)| Some((name, number.parse::<u32>().ok()?)));
        latest.extend(instance.zip(id_in(at(template, "attributes"))));
    }
    let mut ids = RecordedIds::new();
    for ((name, _), id) in latest {
        ids.entry(variable_name(name)).or_default().push(id);
    }
    ids
}
