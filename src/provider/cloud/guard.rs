//! One Compute's firewall, with each rule's other end settled.

use std::collections::{BTreeMap, BTreeSet};

use super::firewall::{Firewalls, parse_remote};
use super::{Cloud, Compute, Failure, Net, Placement, Remote, Rule, Site};
use crate::address::NodeName;
use crate::provider::fields::Written;

pub struct Guard<'w> {
    /// None is for [`Remote::Subnets`].
    pub rules: BTreeSet<Rule>,
    /// With no endpoint, a server stays in the cloud's default group.
    pub keeps_default: bool,
    /// Others' rules admit its group, so it needs one even without rules.
    pub is_source: bool,
    /// The network that it has its addresses on.
    pub net: &'w Net<'w>,
    /// The first name and the network of each Compute that a rule admits.
    pub peers: BTreeMap<NodeName, (NodeName, &'w Net<'w>)>,
    asked: Option<&'w Written<Vec<Rule>>>,
    can_filter: bool,
    is_public: bool,
    ssh_port: u16,
}

impl<'w> Guard<'w> {
    pub(super) fn new(site: &Site, compute: &Compute<'_, 'w>, firewalls: &'w Firewalls) -> Self {
        let (name, wiring) = (&compute.node.name, compute.wiring);
        let first = site.deployment.nodes[name].instances.first();
        let ssh_port = first.and_then(|one| one.machine.as_ref()?.port).unwrap_or(22);
        let sources = site.context.state.cluster.settings.ssh_from.iter();
        let ssh = sources.filter_map(|text| parse_remote(text)).map(|remote| Rule {
            is_inbound: true,
            protocol: "tcp",
            ports: Some((ssh_port, ssh_port)),
            remote: Remote::Network(remote),
        });
        let (mut rules, mut peers) = (BTreeSet::from_iter(ssh), BTreeMap::new());
        let asked = firewalls.rules.get(name);
        for rule in asked.iter().flat_map(|asked| &asked.value) {
            if let Remote::Compute(peer) = &rule.remote {
                peers.insert(peer.clone(), (site.origin(peer), wiring.main_net(peer)));
            }
            let own = compute.nics.iter().flat_map(|nic| &wiring.net(nic).cidrs);
            match rule.remote {
                Remote::Subnets => rules
                    .extend(own.map(|&net| Rule { remote: Remote::Network(net), ..rule.clone() })),
                _ => _ = rules.insert(rule.clone()),
            }
        }
        Self {
            rules,
            keeps_default: asked.is_none(),
            is_source: firewalls.sources.contains(name),
            net: compute.main_net(),
            peers,
            asked,
            can_filter: compute
                .nics
                .iter()
                .any(|nic| nic.is_own() && wiring.net(nic).is_filtered()),
            is_public: compute.wish.public_address.is_some(),
            ssh_port,
        }
    }

    pub(super) fn check(&self, at: &Placement) -> Result<(), Failure> {
        if let Some(asked) = self.asked.filter(|_| !self.can_filter) {
            let problem = "it has no port of its own that a firewall could guard";
            return Err(at.error(&asked.span, problem, "cannot be honoured"));
        }
        if let Some((peer, _)) = self.peers.iter().find(|(_, (_, net))| net.vpc != self.net.vpc) {
            let problem = format!("`{peer}` connects to it from another {}", at.terms.vpc);
            return Err(at.error(&at.node.span, &problem, "put the two on one network"));
        }
        Ok(())
    }

    pub fn needs_group(&self) -> bool {
        self.is_source || !self.rules.is_empty()
    }

    pub(super) fn admits_ssh(&self, at: &Placement, cloud: &dyn Cloud) -> bool {
        let admits_outsiders = |rule: &&Rule| match rule.remote {
            Remote::Network(_) => true,
            // Whoever comes by its public address is not on its own subnets.
            Remote::Subnets => !self.is_public,
            Remote::Compute(_) => at.settings().jump.is_some(),
        };
        let asked = self.asked.iter().flat_map(|asked| &asked.value);
        !at.settings().ssh_from.is_empty()
            || asked.filter(admits_outsiders).any(|rule| rule.admits(self.ssh_port))
            || cloud.admits_by_default(at, self, self.ssh_port)
    }
}
