//! What a provider chooses from when there are no credentials: objects made up to fit the template,
//! each of which stands for a lookup that is yet to be made.

use std::collections::BTreeSet;
use std::net::IpAddr;

use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use super::cloud::{self, NetworkWish, NicWish, PortWish, Wish};
use super::expr::{closed, items, opened, text};
use super::typed::mapping::{self, MAPPINGS};
use super::{Catalog, Provider};
use crate::address::variable_name;
use crate::diagnostic::Diagnostics;
use crate::resource::{Deployment, Listings, Object, Search, Wanted};
use crate::topology::{Node, Topology};
use crate::value::{Expr, Map, Value};

/// The field of a stand-in that holds the `node_filter` which finds the real one.
pub const FILTER: &str = "node_filter";

pub struct StandIns {
    pub listings: Listings,
    provider: Provider,
    catalog: Catalog,
    searches: IndexMap<String, Search>,
    /// Each made-up value, with the search and the field that give the real one.
    made_up: IndexMap<String, (String, String)>,
}

impl StandIns {
    pub fn new(provider: Provider, topology: &Topology) -> Self {
        let (listings, searches, made_up) = Default::default();
        let mut all = Self { listings, provider, catalog: provider.catalog(), searches, made_up };
        let quiet = &mut Diagnostics::default();
        for node in topology.nodes.values().filter(|node| provider.for_node(node).makes_servers()) {
            if mapping::of(node).is_some() {
                all.for_typed(node);
            } else if node.lineage.is(cloud::COMPUTE) {
                all.for_compute(node, &Wish::read(node, provider, quiet));
            } else if node.lineage.is(cloud::TRUNK) {
                all.for_trunk(node);
            } else if node.lineage.is(cloud::NETWORK) {
                let wish = NetworkWish::read(node, quiet);
                match wish.reference() {
                    Some((field, name)) => _ = all.network(Some((field, &name.value)), None),
                    None => {
                        all.outside(wish.floating_network.as_ref().map(|name| &*name.value), None)
                    }
                }
            }
        }
        match provider {
            Provider::OpenStack => {
                _ = all.add(
                    "security groups",
                    "security_group_default",
                    json!({"name": "default"}),
                    json!({}),
                    &[],
                )
            }
            Provider::Amazon => _ = all.add("zones", "zone", json!({}), json!({}), &["name"]),
            _ => {}
        }
        all
    }

    /// Adds an object that passes `filter` and has `fields`, unless there is one of this name.
    fn add(
        &mut self,
        listing: &str,
        name: &str,
        filter: Json,
        fields: Json,
        unknown: &[&str],
    ) -> Json {
        let name = variable_name(name);
        let mut object = filter.clone();
        object
            .as_object_mut()
            .into_iter()
            .for_each(|it| it.extend(fields.as_object().cloned().unwrap_or_default()));
        for &field in unknown.iter().chain(&["id"]).filter(|field| filter[**field].is_null()) {
            object[field] = format!("(the {field} of {name})").into();
            self.made_up.insert(format!("(the {field} of {name})"), (name.clone(), field.into()));
        }
        let listings =
            self.catalog.facts.iter().chain(self.catalog.kinds.values().map(|kind| &kind.list));
        let Some(listing) = listings
            .into_iter()
            .find(|it| it.name == listing)
            .filter(|_| !self.searches.contains_key(&name))
        else {
            return object;
        };
        let direct = ["id", "name", "floating_ip_address", "mac_address"]
            .into_iter()
            .find(|key| !filter[key].is_null());
        let (fields, wanted) = match direct {
            Some(key) => (vec![key.into()], Wanted::Given(filter[key].clone().into())),
            None => {
                let wish = Some(&filter)
                    .filter(|filter| **filter != json!({}))
                    .map(|filter| format!(", for {filter}"));
                let words = format!(
                    "the name or id of one of the {}{}",
                    listing.name,
                    wish.unwrap_or_default()
                );
                (
                    vec!["id".into(), "name".into()],
                    Wanted::Asked(words.replace(['"', '{', '}'], "").replace(':', " ")),
                )
            }
        };
        object[FILTER] = filter;
        self.listings.entry(listing.name.clone()).or_default().push(Object(object.clone()));
        self.searches
            .insert(name.clone(), Search { name, listing: listing.clone(), fields, wanted });
        object
    }

    /// One that is named, or else one that holds `address`, or else the one for those that name none.
    fn network(&mut self, named: Option<(&str, &str)>, address: Option<IpAddr>) -> Json {
        let label =
            named.map(|(_, name)| name.to_owned()).or(address.map(|address| address.to_string()));
        let name = label.as_ref().map_or("network".into(), |label| format!("network_{label}"));
        let filter = named.map_or(json!({}), |(field, value)| json!({field: value}));
        // A range that is reserved, or one that no one writes in a rule.
        let cidr = match address {
            Some(address) => ipnet::IpNet::new(address, if address.is_ipv4() { 31 } else { 127 })
                .map_or_default(|net| net.trunc().to_string()),
            None => format!("240.0.{}.0/24", self.searches.len() % 256),
        };
        if self.provider == Provider::Amazon {
            self.made_up.insert(cidr.clone(), (variable_name(&name), "cidr".into()));
            let fields = json!({"cidr": cidr, "default_for_az": label.is_none()});
            return self.add("subnets", &name, filter, fields, &["availability_zone", "vpc_id"]);
        }
        let network = self.add("networks", &name, filter, json!({}), &[]);
        let (of_network, name) = (network["id"].clone(), variable_name(&format!("sub{name}")));
        if !self.searches.contains_key(&name) {
            self.add(
                "subnets",
                &name,
                json!({}),
                json!({"network_id": of_network, "cidr": cidr}),
                &[],
            );
            self.made_up.insert(cidr, (name.clone(), "cidr".into()));
            let id = self.real(of_network.into(), &mut BTreeSet::new());
            let search = &mut self.searches[&name];
            (search.fields, search.wanted) = (vec!["network_id".into()], Wanted::Given(id));
        }
        network
    }

    /// The external network, and the address that the project is taken to hold.
    fn outside(&mut self, named: Option<&str>, address: Option<String>) {
        if self.provider == Provider::Amazon {
            let held = address.map(|address| json!({"id": address, "public_ip": address}));
            return self.listings.entry("Elastic IPs".into()).or_default().extend(held.map(Object));
        }
        let (name, filter) = named.map_or(("floating_network".into(), json!({})), |name| {
            (format!("network_{name}"), json!({"name": name}))
        });
        let network = self.add("networks", &name, filter, json!({"is_router_external": true}), &[]);
        if let Some(address) = address {
            let (filter, fields) = (
                json!({"floating_ip_address": address}),
                json!({"floating_network_id": network["id"]}),
            );
            self.add("floating IPs", &format!("floating_ip_{address}"), filter, fields, &[]);
        }
    }

    fn port(&mut self, field: &str, value: &str) {
        let network = self.network(Some(("name", &format!("of {value}"))), None)["id"].clone();
        let (name, address) =
            (variable_name(&format!("port_{value}")), format!("(the address of {value})"));
        let (listing, path, fields) = match self.provider {
            Provider::Amazon => (
                "network interfaces",
                "private_ip_address",
                json!({"subnet_id": network, "private_ip_address": address}),
            ),
            _ => (
                "ports",
                "fixed_ips.0.ip_address",
                json!({"network_id": network, "fixed_ips": [{"ip_address": address}]}),
            ),
        };
        self.add(listing, &name, json!({field: value}), fields, &[]);
        self.made_up.insert(address, (name, path.into()));
    }

    fn image(&mut self, name: &str, filter: Json) {
        let words: Vec<_> = filter
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(|(_, word)| Value::from(word.clone()).text())
            .collect();
        let architecture = filter.get("architecture").cloned().unwrap_or("x86_64".into());
        let fields =
            json!({"name": words.join(" "), "status": "active", "architecture": architecture});
        self.add("images", name, filter, fields, &["root_device_name"]);
    }

    fn for_compute(&mut self, node: &Node, wish: &Wish) {
        let named = |name: &Option<super::fields::Written<String>>| {
            name.as_ref().map(|name| json!({"name": name.value}))
        };
        let os = wish.os.wanted.iter().map(|(key, value)| (*key, value.as_str())).collect();
        self.image(&format!("{}_image", node.name), named(&wish.image).unwrap_or(os));
        let (cpus, ram, disk) = (
            wish.size.cpus.max(1),
            wish.size.memory.div_ceil(1 << 20),
            wish.size.gibibytes().unwrap_or(1),
        );
        let size = match self.provider {
            Provider::Amazon => json!({"vcpus": cpus, "memory": format!("{ram} MiB")}),
            _ => {
                json!({"vcpus": cpus, "ram": ram, "disk": if wish.size.has_own_disk { disk } else { 0 }})
            }
        };
        let fields =
            json!({"vcpus": cpus, "ram": ram, "disk": disk, "architectures": ["x86_64", "arm64"]});
        self.add(
            "flavors",
            &format!("{}_flavor", node.name),
            named(&wish.flavor).unwrap_or(size),
            fields,
            &[],
        );
        // An address is taken to be on the first network that is named.
        let mut private = wish.private_address.as_ref().map(|address| address.value);
        for nic in &wish.nics {
            match &nic.value {
                NicWish::Network(field, name) => {
                    _ = self.network(Some((field, name)), private.take())
                }
                NicWish::Around(address) => _ = self.network(None, Some(*address)),
                NicWish::Port(field, value) => self.port(field, value),
            }
        }
        if wish.nics.is_empty() || private.is_some() {
            self.network(None, private);
        }
        if let Some(public) = &wish.public_address {
            self.outside(
                wish.floating_network.as_ref().map(|name| &*name.value),
                public.value.map(|ip| ip.to_string()),
            );
        }
    }

    fn for_trunk(&mut self, node: &Node) {
        let wish = PortWish::read(node, self.provider, &mut Diagnostics::default());
        for segment in wish.segments.into_iter().flatten() {
            let (field, value) = segment.value.port;
            self.port(field, &value);
        }
    }

    fn for_typed(&mut self, node: &Node) {
        let Some((_, mapping)) = mapping::of(node) else { return };
        let property = |name: &str| node.properties.get(name).map(|field| field.value.clone());
        for lookup in &node.lookups {
            let Some(target) =
                mapping.requirements.get(&lookup.requirement).map(|it| &MAPPINGS[&it.target])
            else {
                continue;
            };
            let values = lookup.filter.iter().map(|(key, field)| {
                (key.clone(), field.value.evaluate_early().unwrap_or_default())
            });
            let filter: Map = values.collect();
            let label = filter.get("name").and_then(Value::text);
            let name = label.map_or(format!("{}_{}", node.name, lookup.requirement), |label| {
                format!("{}_{label}", target.noun)
            });
            let sizes = filter.iter().filter_map(|(key, value)| {
                Some((target.field(key), target.minimum(key, value)?.ceil() as u64))
            });
            let mut fields: Json = sizes.collect();
            fields["is_router_external"] =
                (mapping.public_address.is_some() || mapping.role == "router").into();
            let own = target.kind.as_ref().map(|kind| self.catalog.kinds[kind].list.name.clone());
            match target.listings.first().cloned().or(own) {
                _ if target.is_image => self.image(&name, Value::Map(filter).to_json()),
                listing => {
                    _ = self.add(
                        &listing.unwrap_or_default(),
                        &name,
                        Value::Map(filter).to_json(),
                        fields,
                        &[],
                    )
                }
            }
        }
        for nic in items(property("nics")) {
            let Expr::Map(entries) = nic else { continue };
            for (key, value) in
                entries.iter().filter_map(|(key, value)| Some((key.split_once('-')?, text(value)?)))
            {
                match key {
                    ("port", field) => self.port(field, &value),
                    (_, field) => _ = self.network(Some((field, &value)), None),
                }
            }
        }
        if let Some(address) = &mapping.public_address {
            self.outside(None, property(&address.property).as_ref().and_then(text));
        }
    }

    fn real(&self, value: Value, used: &mut BTreeSet<String>) -> Value {
        let Some((name, field)) = value.as_str().and_then(|text| self.made_up.get(text)) else {
            return value;
        };
        used.insert(name.clone());
        self.searches[name].field(field)
    }

    /// Puts what the searches find in place of each made-up value, and returns those searches.
    pub fn defer(&self, deployment: &mut Deployment) -> Vec<Search> {
        let mut used = BTreeSet::new();
        deployment.exprs_mut(&mut |expr| {
            let mut whole = opened(expr.clone());
            whole.walk_mut(&mut |part| {
                if let Expr::Literal(value) = part {
                    *value = self.real(std::mem::take(value), &mut used);
                }
            });
            *expr = closed(whole);
        });
        // A subnet is found by its network.
        let is_used = |name: &str| used.contains(name) || used.contains(&format!("sub{name}"));
        self.searches.values().filter(|search| is_used(&search.name)).cloned().collect()
    }

    /// For a made-up value: a name for the real one, and what that is.
    pub fn question(&self, text: &str) -> Option<(String, String)> {
        let (name, field) = self.made_up.get(text)?;
        let words =
            format!("The `{field}` of {name}, one of the {}.", self.searches[name].listing.name);
        Some((variable_name(&format!("{name}_{field}")), words))
    }
}
