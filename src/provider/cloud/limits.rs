//! What only OpenStack honours, as every other cloud reports it.

use std::ops::RangeInclusive;

use ipnet::IpNet;

use super::{COMPUTE, NETWORK, TRUNK, Terms};
use crate::diagnostic::Diagnostics;
use crate::provider::expr::text;
use crate::provider::fields::{Reader, warning};
use crate::topology::Node;

const FOR_OPENSTACK: &str = "it is for OpenStack";

/// Python Clouni ignores these outside OpenStack, so its users' templates have them.
const IGNORED: [&str; 7] = [
    "start_ip",
    "end_ip",
    "gateway_ip",
    "dhcp_enabled",
    "network_type",
    "physical_network",
    "segmentation_id",
];

/// What a cloud's networks can be.
pub struct Limits {
    /// Of a `cidr`, which has to be of IPv4.
    pub prefix_lengths: RangeInclusive<u8>,
    pub has_nameservers: bool,
}

impl Limits {
    pub fn check(&self, terms: &Terms, node: &Node, diagnostics: &mut Diagnostics) {
        let provider = terms.provider.name();
        let mut reader = Reader::new(node, &node.properties, diagnostics);
        if node.lineage.is(TRUNK) {
            let problem = format!("provider `{provider}` cannot make a trunk");
            reader.reject(&node.span, &problem, "only OpenStack has them");
        } else if node.lineage.is(COMPUTE) {
            reader.refuse(&["floating_network"], provider, FOR_OPENSTACK);
            let spreads = node.properties.get("anti_affinity").map(|field| text(&field.value));
            if spreads.is_some_and(|flag| flag.as_deref() != Some("false")) {
                reader.refuse(&["anti_affinity"], provider, FOR_OPENSTACK);
            }
        } else if node.lineage.is(NETWORK) {
            reader.refuse(&["floating_network"], provider, FOR_OPENSTACK);
            if !self.has_nameservers {
                reader.refuse(&["dns_nameservers"], provider, FOR_OPENSTACK);
            }
            self.check_cidr(terms, &mut reader);
            warn_of_ignored(terms, node, diagnostics);
        }
    }

    fn check_cidr(&self, terms: &Terms, reader: &mut Reader) {
        let (widest, narrowest) = (self.prefix_lengths.start(), self.prefix_lengths.end());
        let expected = format!("an IPv4 network from /{widest} to /{narrowest} on {}", terms.title);
        reader.parsed("cidr", &expected, |text| match text.parse() {
            Ok(IpNet::V4(net)) => self.prefix_lengths.contains(&net.prefix_len()).then_some(()),
            Ok(IpNet::V6(_)) => None,
            // That is reported for every cloud.
            Err(_) => Some(()),
        });
    }
}

fn warn_of_ignored(terms: &Terms, network: &Node, diagnostics: &mut Diagnostics) {
    let written = IGNORED.iter().filter_map(|name| network.properties.get_key_value(*name));
    for (name, field) in written.filter(|(_, field)| !field.is_builtin_default) {
        let ignored = warning(network, &format!("`{name}` has no effect on {}", terms.title));
        diagnostics.push(ignored.label(&field.span, "ignored"));
    }
}
