//! From a topology to a deployment. Only the step from a Compute to a cloud's resources is Rust;
//! what each kind of resource takes to create, find and delete is data.

mod amazon;
mod azure;
mod cloud;
pub mod controller;
mod expr;
mod facts;
mod fields;
mod gcp;
mod hosts;
mod kubernetes;
mod metadata;
pub mod modules;
mod nodes;
mod openstack;
mod operations;
mod plays;
mod procedure;
mod roster;
mod stage;
mod stand_in;
pub mod typed;

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

pub use facts::Inquiry;
pub use metadata::renames;
pub use nodes::lower;
pub use procedure::procedure;
pub use stage::Stage;
pub use stand_in::StandIns;

use crate::address::ResourceAddr;
use crate::diagnostic::Diagnostics;
use crate::resource::{Call, Deployment, Kinds, Listing, Listings};
use crate::state::State;
use crate::topology::Topology;
use crate::value::Value;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Provider {
    #[default]
    Hosts,
    OpenStack,
    Amazon,
    Azure,
    Gcp,
    Kubernetes,
}

/// All that is data about a cloud.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Catalog {
    /// Tells which account, project and region the credentials lead to.
    pub account: Option<Call>,
    /// Fields of listed objects that name their owner, each with the account's field for it.
    pub owner_fields: BTreeMap<String, String>,
    /// What choices are made from, beyond the kinds' own listings.
    pub facts: Vec<Listing>,
    pub kinds: Kinds,
}

/// What a provider chooses from, besides the template.
pub struct Context<'a> {
    pub state: &'a State,
    pub listings: &'a Listings,
    /// Unknown where `plan` would have to make a key.
    pub public_key: Value,
}

impl Provider {
    pub const ALL: [Self; 6] =
        [Self::Hosts, Self::OpenStack, Self::Amazon, Self::Azure, Self::Gcp, Self::Kubernetes];

    pub fn name(self) -> &'static str {
        match self {
            Self::Hosts => "hosts",
            Self::OpenStack => "openstack",
            Self::Amazon => "amazon",
            Self::Azure => "azure",
            Self::Gcp => "gcp",
            Self::Kubernetes => "kubernetes",
        }
    }

    pub fn is_cloud(self) -> bool {
        self != Self::Hosts
    }

    /// Whether it makes machines that are reached over SSH.
    pub fn makes_servers(self) -> bool {
        self.cloud().is_some()
    }

    fn cloud(self) -> Option<&'static dyn cloud::Cloud> {
        match self {
            Self::Hosts | Self::Kubernetes => None,
            Self::OpenStack => Some(&openstack::OpenStack),
            Self::Amazon => Some(&amazon::Amazon),
            Self::Azure => Some(&azure::Azure),
            Self::Gcp => Some(&gcp::Gcp),
        }
    }

    /// The variable that names an entry of the cloud's own configuration, as `--cloud` does.
    pub fn cloud_variable(self) -> Option<&'static str> {
        match self {
            Self::Hosts => None,
            Self::OpenStack => Some("OS_CLOUD"),
            Self::Amazon => Some("AWS_PROFILE"),
            Self::Azure => Some("AZURE_PROFILE"),
            Self::Gcp => Some("CLOUDSDK_ACTIVE_CONFIG_NAME"),
            Self::Kubernetes => Some("K8S_AUTH_CONTEXT"),
        }
    }

    /// The cloud that the environment has credentials for, if any.
    pub fn of_environment() -> Option<Self> {
        Self::ALL.into_iter().find(|provider| provider.is_in_environment())
    }

    pub fn is_in_environment(self) -> bool {
        let signs = match self {
            Self::OpenStack => ["OS_CLOUD", "OS_AUTH_URL"],
            Self::Amazon => ["AWS_PROFILE", "AWS_ACCESS_KEY_ID"],
            Self::Azure => ["AZURE_PROFILE", "AZURE_SUBSCRIPTION_ID"],
            Self::Gcp => ["GOOGLE_APPLICATION_CREDENTIALS", "GCP_AUTH_KIND"],
            Self::Hosts | Self::Kubernetes => return false,
        };
        signs.iter().any(|name| std::env::var_os(name).is_some())
    }

    pub fn catalog(self) -> Catalog {
        let text = match self {
            Self::Hosts => return Catalog::default(),
            Self::OpenStack => include_str!("openstack/catalog.yaml"),
            Self::Amazon => include_str!("amazon/catalog.yaml"),
            Self::Azure => include_str!("azure/catalog.yaml"),
            Self::Gcp => include_str!("gcp/catalog.yaml"),
            Self::Kubernetes => include_str!("kubernetes/catalog.yaml"),
        };
        serde_saphyr::from_str(text).expect("the built-in catalogs are valid")
    }

    /// The listings that this template needs, beyond those that every template does.
    pub fn lookups(self, topology: &Topology) -> Vec<Listing> {
        let typed = typed::listings(self, topology).into_iter();
        typed.chain(self.cloud().into_iter().flat_map(|c| cloud::lookups(c, topology))).collect()
    }

    /// The kinds for a generated playbook, which cannot call clouni's own modules.
    pub fn stock_kinds(self, deployment: &mut Deployment, kinds: &Kinds) -> Kinds {
        match self {
            Self::Kubernetes => kubernetes::stock_kinds(deployment, kinds),
            Self::Gcp => gcp::stock_kinds(deployment, kinds),
            _ => kinds.clone(),
        }
    }

    /// Narrows the listings of a cloud that is read object by object.
    pub fn aim(self, kinds: &mut Kinds, state: &State, topology: &Topology) {
        for kind in kinds.values_mut().filter(|_| self == Self::Kubernetes) {
            kubernetes::aim(&mut kind.list, state, topology);
        }
    }

    /// Adds the nodes that other clouds have by default.
    pub fn add_defaults(self, topology: &mut Topology) {
        if self == Self::Azure {
            azure::add_default_network(topology);
        }
    }

    /// Reports what the provider cannot honour, before any cloud is asked.
    pub fn check(self, topology: &Topology, diagnostics: &mut Diagnostics) {
        for node in topology.nodes.values().filter(|node| nodes::is_compute(node)) {
            if self.for_node(node) == Self::Hosts && !typed::is_typed(node) {
                hosts::check(node, diagnostics);
            }
        }
        if let Some(cloud) = self.cloud() {
            cloud::check(cloud, topology, diagnostics);
        }
        if self == Self::Kubernetes {
            kubernetes::check(topology, diagnostics);
        }
    }

    /// Gives each Compute its resources and tells how its instances are reached.
    pub fn place(
        self,
        topology: &Topology,
        deployment: &mut Deployment,
        context: &Context,
        diagnostics: &mut Diagnostics,
    ) {
        for node in topology.nodes.values().filter(|node| nodes::is_compute(node)) {
            if self.for_node(node) == Self::Hosts {
                hosts::place(node, &mut deployment.nodes[&node.name], context);
            }
        }
        if self == Self::Kubernetes {
            kubernetes::place(topology, deployment, &context.state.cluster);
        }
        if let Some(cloud) = self.cloud() {
            cloud::place(cloud, topology, deployment, context, diagnostics);
            typed::place(topology, deployment, context, diagnostics);
        }
        roster::prefer_private_behind_jumps(deployment);
        plays::check(deployment, diagnostics);
    }

    /// The objects that go with the one that `id` names, as the resources of an instance.
    pub fn companions(
        self,
        primary: &ResourceAddr,
        id: &str,
        listings: &Listings,
    ) -> Vec<(ResourceAddr, String)> {
        self.cloud().map_or(Vec::new(), |cloud| cloud.companions(primary, id, listings))
    }

    /// Whether a Compute has an address before any of its own operations has run.
    fn gives_address(self, node: &crate::topology::Node) -> bool {
        match self.for_node(node) {
            Self::Hosts => hosts::has_address(node),
            cloud => cloud.makes_servers(),
        }
    }

    fn for_node(self, node: &crate::topology::Node) -> Self {
        if metadata::is_existing_host(node) { Self::Hosts } else { self }
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "this clouni has the providers `hosts`, `openstack`, `amazon`, `azure`, `gcp` and `kubernetes`"
)]
pub struct UnknownProvider;

impl FromStr for Provider {
    type Err = UnknownProvider;

    fn from_str(name: &str) -> Result<Self, UnknownProvider> {
        Self::ALL.into_iter().find(|provider| provider.name() == name).ok_or(UnknownProvider)
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
