//! From a topology to a cloud's resources, and back from its listings, with no cloud to ask.

use clouni::address::ResourceAddr;
use clouni::artifact::Finder;
use clouni::diagnostic::Diagnostics;
use clouni::provider::{self, Context, Provider};
use clouni::resource::{Deployment, Kind, Listings, Probe, Resource, Roster};
use clouni::state::{Cluster, Phase, ResourceRecord, State};
use clouni::value::{Expr, Map, Value};
use serde_json::{Value as Json, json};

use crate::project::{Project, assert_findings};

const CLOUDS: [Provider; 4] =
    [Provider::OpenStack, Provider::Amazon, Provider::Azure, Provider::Gcp];

const INPUTS: &str = "
  inputs:
    meta: {type: string, default: token=marker-7, metadata: &secret {sensitive: true}}
    labels: {type: map, default: {team: marker-8}, metadata: *secret}
    networks: {type: map, default: {one: {network_name: back}}, metadata: *secret}
    ports: {type: map, default: {dns: {protocol: udp, target: 53}}, metadata: *secret}";

const NETWORKS: &str = "
    front: {type: tosca.nodes.network.Network, properties: {cidr: 10.1.0.0/24}}
    back: {type: tosca.nodes.network.Network, properties: {cidr: 10.2.0.0/24}}";

fn state(provider: Provider) -> State {
    let mut state = State::new(Cluster::new(Default::default()));
    state.cluster.id = "c1".into();
    state.records.kinds = provider.catalog().kinds;
    state
}

fn place(provider: Provider, state: &State, nodes: &str) -> (Deployment, Diagnostics) {
    let project = Project::new(&format!("topology_template:{INPUTS}\n  node_templates:{nodes}"));
    let topology = project.topology_with(&Default::default());
    let listings: Listings = serde_json::from_value(json!({
        "images": [{"id": "a:b:c:d", "name": "a:b:c:d", "status": "active"}],
        "flavors": [{"id": "small", "name": "small", "vcpus": 1, "ram": 1024}],
        "zones": [{"id": "zone-a", "name": "zone-a"}],
        "networks": [{"id": "outside", "name": "outside", "is_router_external": true}],
    }))
    .unwrap();
    let (root, found) = (project.folder.path(), &mut Diagnostics::default());
    let mut finder = Finder::new(root, root.into(), &Default::default);
    provider.check(&topology, found);
    let (stored, roster) = (&state.deployment, &Roster::default());
    let mut deployment = provider::lower(&topology, provider, stored, roster, &mut finder, found);
    if !found.has_errors() {
        let context = Context { state, listings: &listings, public_key: "ssh-ed25519 AAAA".into() };
        provider.place(&topology, &mut deployment, &context, found);
    }
    (deployment, found.clone())
}

#[track_caller]
fn placed(provider: Provider, state: &State, nodes: &str) -> Deployment {
    let (deployment, found) = place(provider, state, nodes);
    assert_findings(&found, &[]);
    deployment
}

fn compute(name: &str, network: &str, properties: &str, more: &str) -> String {
    format!(
        "
    {name}:
      type: Compute
      properties: {{image: 'a:b:c:d', networks: {{one: {{network_name: {network}}}}}, {properties}}}
      {more}"
    )
}

fn server<'a>(deployment: &'a Deployment, node: &str) -> &'a Resource {
    deployment.resources().find(|it| it.is_primary && it.address.node.as_str() == node).unwrap()
}

fn properties(resource: &Resource) -> Value {
    Expr::Map(resource.properties.clone()).evaluate_early().unwrap()
}

fn record(kind: &str, id: &str, properties: Map) -> (ResourceAddr, ResourceRecord) {
    let address = ResourceAddr { node: "a".parse().unwrap(), key: None, role: "it".into() };
    let (after, notes, exprs) = Default::default();
    let resource =
        Resource { address, kind: kind.into(), properties: exprs, after, notes, is_primary: true };
    let intent = ResourceRecord::intent(&resource, properties, "mark".into(), Default::default());
    let attributes = Map::from([("id".into(), id.into())]);
    (resource.address, ResourceRecord { phase: Phase::Ready, attributes, ..intent })
}

#[test]
fn a_secret_in_meta_stays_one() {
    let nodes = NETWORKS.to_owned() + &compute("web", "back", "meta: {get_input: meta}", "");
    let pods = "
    web:
      type: Compute
      properties: {meta: {get_input: meta}}
      capabilities: {os: {properties: {type: ubuntu}}}";
    let clouds = [Provider::OpenStack, Provider::Amazon, Provider::Azure].map(|it| (it, &*nodes));
    for (provider, nodes) in clouds.into_iter().chain([(Provider::Kubernetes, pods)]) {
        let sent = properties(server(&placed(provider, &state(provider), nodes), "web"));
        assert!(sent.to_json().to_string().contains("marker-7"), "{provider}");
        assert!(!sent.to_masked_json().to_string().contains("marker-7"), "{provider}");
    }
}

#[test]
fn a_secret_cannot_name_a_resource() {
    let nodes = "
    net:
      type: tosca.nodes.network.Network
      properties: {cidr: 10.1.0.0/24, network_name: {get_input: meta}}";
    for provider in CLOUDS {
        let (_, found) = place(provider, &state(provider), nodes);
        assert_findings(&found, &["`network_name` cannot be a secret"]);
    }
}

#[test]
fn a_map_that_is_a_secret_is_honoured() {
    let nodes = format!(
        "{NETWORKS}
    web:
      type: Compute
      properties: {{image: 'a:b:c:d', labels: {{get_input: labels}}, networks: {{get_input: networks}}}}
      capabilities: {{endpoint: {{properties: {{port: 22, ports: {{get_input: ports}}}}}}}}"
    );
    for provider in CLOUDS {
        let deployment = placed(provider, &state(provider), &nodes);
        let sent = properties(server(&deployment, "web"));
        assert!(sent.to_json().to_string().contains("marker-8"), "{provider}");
        assert!(!sent.to_masked_json().to_string().contains("marker-8"), "{provider}");
        let own = || deployment.resources().filter(|it| it.address.node.as_str() == "web");
        let all = Json::from_iter(own().map(|it| properties(it).to_json())).to_string();
        assert!(all.to_lowercase().contains("\"udp\"") && all.contains("10.2.0.0/24"), "{all}");
    }
}

#[test]
fn secret_tags_carry_the_mark() {
    let tags = Value::from(json!({"team": "red"})).into_secret();
    let kind = &Provider::Amazon.catalog().kinds["amazon.nodes.VpcNet"];
    let sent = kind.values(&Map::from([("tags".into(), tags)]), "mark", None);
    assert_eq!(sent["tags"].to_json(), json!({"team": "red", "clouni": "mark"}));
    assert_eq!(sent["tags"].secret_texts(), ["red"]);
}

#[test]
fn a_secret_that_is_read_back_stays_one() {
    let secret =
        |text: &str| Value::Map([("token".into(), Value::from(text).into_secret())].into());
    for found in ["marker-7", "changed by others"] {
        let mut records = state(Provider::OpenStack).records;
        let sent = Map::from([("metadata".into(), secret("marker-7"))]);
        records.resources.extend([record("openstack.nodes.Server", "1", sent)]);
        let listings = json!({"servers": [{"id": "1", "metadata": {"token": found, "more": "x"}}]});
        clouni::plan::refresh(&mut records, &serde_json::from_value(listings).unwrap());
        let kept = records.resources.values().next().unwrap();
        assert_eq!(kept.properties["metadata"], secret(found));
    }
}

#[test]
fn two_computes_cannot_name_one_public_address() {
    let named = |name, more| compute(name, "back", "public_address: 203.0.113.7", more);
    let none = "capabilities: {scalable: {properties: {min_instances: 0, default_instances: 0}}}";
    for provider in CLOUDS {
        let findings = |more| {
            let nodes = [NETWORKS.into(), named("blue", more), named("green", "")].concat();
            place(provider, &state(provider), &nodes).1
        };
        assert_findings(&findings(""), &["`blue` wants the address 203.0.113.7 too"]);
        assert!(!findings(none).has_errors(), "{provider}");
    }
}

#[test]
fn a_rule_cannot_admit_a_compute_of_another_vpc() {
    let connects =
        "requirements: [dependency: {node: db, capability: endpoint, relationship: ConnectsTo}]";
    let listens = "capabilities: {endpoint: {properties: {port: 5432}}}";
    let nodes = [
        NETWORKS.into(),
        compute("web", "front", "", connects),
        compute("db", "back", "", listens),
    ];
    let nouns = [None, Some("VPC"), Some("virtual network"), Some("network")];
    for (provider, noun) in CLOUDS.into_iter().zip(nouns) {
        let expected = noun.map(|noun| format!("`web` connects to it from another {noun}"));
        let (_, found) = place(provider, &state(provider), &nodes.concat());
        assert_findings(&found, &Vec::from_iter(expected.as_deref()));
    }
}

#[test]
fn what_python_clouni_ignores_outside_openstack_gets_a_warning() {
    let network = "
    back: {type: tosca.nodes.network.Network, properties: {cidr: 10.2.0.0/24, network_type: geneve}}";
    let nodes = network.to_owned() + &compute("web", "back", "public_address: 203.0.113.7", "");
    for provider in [Provider::Amazon, Provider::Azure, Provider::Gcp] {
        let expected =
            ["warning: `network_type` has no effect", "warning: 203.0.113.7, so it gets another"];
        assert_findings(&place(provider, &state(provider), &nodes).1, &expected);
    }
}

#[test]
fn a_modules_zone_is_not_taken_for_googles() {
    let probe = Probe {
        has_check_mode: true,
        can_delete: true,
        only_reads: false,
        is_identity_guessed: true,
        omit_on_delete: Vec::new(),
    };
    let nodes = NETWORKS.to_owned() + &compute("web", "back", "", "");
    for (kind, recorded, expected) in
        [("firewalld", "public", "zone-a"), ("gcp.nodes.Volume", "zone-b", "zone-b")]
    {
        let mut state = state(Provider::Gcp);
        let firewalld = Kind::of_module("ansible.posix.firewalld", Vec::new(), probe.clone());
        state.records.kinds.insert("firewalld".into(), firewalld);
        state.records.resources.extend([record(
            kind,
            "1",
            [("zone".into(), recorded.into())].into(),
        )]);
        let deployment = placed(Provider::Gcp, &state, &nodes);
        assert_eq!(server(&deployment, "web").properties["zone"], expected.into());
    }
}

/// A server's labels may be secrets, and what is kept for `--no-refresh` is not encrypted.
#[test]
fn no_listing_of_servers_is_kept() {
    let nodes = NETWORKS.to_owned() + &compute("web", "back", "", "");
    for provider in CLOUDS {
        let state = state(provider);
        let kind = &state.records.kinds[&server(&placed(provider, &state, &nodes), "web").kind];
        assert!(!kind.readiness.as_ref().unwrap().is_remembered, "{provider}");
    }
}

#[test]
fn a_named_image_or_flavor_is_looked_for_beyond_the_usual_ones() {
    let properties = "{image: ami-1, flavor: big, anti_affinity: true}";
    let nodes = format!("{{web: {{type: Compute, properties: {properties}}}}}");
    let project = Project::new(&format!("topology_template: {{node_templates: {nodes}}}"));
    let topology = project.topology();
    let asked = |provider: Provider, name: &str| {
        provider.lookups(&topology).into_iter().find(|it| it.name == name).unwrap().call.arguments
    };
    for (provider, name, pointer, expected) in [
        (Provider::Amazon, "named images", "/filters/image-id/0", "ami-1"),
        (Provider::Amazon, "named flavors", "/filters/instance-type/0", "big"),
        (Provider::Azure, "named images", "/images/0/name", "ami-1"),
        (Provider::Azure, "named flavors", "/sizes/0", "big"),
        (Provider::Gcp, "named images", "/names/0", "ami-1"),
        (Provider::Gcp, "named flavors", "/names/0", "big"),
        (Provider::OpenStack, "server groups", "/type", "server_group"),
    ] {
        assert_eq!(asked(provider, name).pointer(pointer), Some(&json!(expected)), "{provider}");
    }
}
