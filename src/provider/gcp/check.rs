//! What a template may ask of other clouds and not of GCP.

use crate::diagnostic::Diagnostics;
use crate::provider::cloud;
use crate::provider::fields::{Reader, Written};
use crate::topology::Node;
use crate::value::Value;

const STORAGE_CLASSES: [&str; 4] = ["STANDARD", "NEARLINE", "COLDLINE", "ARCHIVE"];
const OPENSTACK: &str = "it is for OpenStack";

pub fn node(node: &Node, diagnostics: &mut Diagnostics) {
    let mut reader = Reader::new(node, &node.properties, diagnostics);
    if node.lineage.is(cloud::TRUNK) {
        reader.reject(&node.span, "provider `gcp` cannot make a trunk", "only OpenStack has them");
    } else if node.lineage.is(cloud::BUCKET) {
        reader.refuse(&["size", "maxsize"], "gcp", "a bucket has no size");
        let expected = "`standard`, `nearline`, `coldline` or `archive`";
        reader.parsed("storage_class", expected, |text| {
            STORAGE_CLASSES.contains(&&*text.to_uppercase()).then_some(())
        });
        reader.text("location");
    } else if node.lineage.is(cloud::COMPUTE) {
        reader.refuse(&["floating_network"], "gcp", OPENSTACK);
        reader.refuse(&["meta"], "gcp", "use `labels`");
        let spreads = node.properties.get("anti_affinity");
        if spreads.is_some_and(|field| field.value != Value::Bool(false).into()) {
            reader.refuse(&["anti_affinity"], "gcp", OPENSTACK);
        }
        labels(&mut reader);
    } else if node.lineage.is(cloud::NETWORK) {
        reader.refuse(&["floating_network", "dns_nameservers"], "gcp", OPENSTACK);
        reader.parsed("cidr", "an IPv4 network from /4 to /29 on GCP", |text| match text.parse() {
            Ok(ipnet::IpNet::V4(net)) => (4..=29).contains(&net.prefix_len()).then_some(()),
            Ok(ipnet::IpNet::V6(_)) => None,
            // That is reported for every cloud.
            Err(_) => Some(()),
        });
        cloud::ignore_neutron_properties(node, "GCP", diagnostics);
    }
}

fn labels(reader: &mut Reader) {
    let Some(Written { value: Value::Map(labels), span }) = reader.value("labels") else { return };
    let is_plain = |text: &str| {
        let is_allowed = |c: char| (c.is_alphanumeric() && !c.is_uppercase()) || "_-".contains(c);
        text.chars().count() <= 63 && text.chars().all(is_allowed)
    };
    for (key, value) in labels {
        let value = value.text().unwrap_or_default();
        if !(key.starts_with(char::is_alphabetic) && is_plain(&key) && is_plain(&value)) {
            let rule =
                "use up to 63 lower-case letters, digits, `_` and `-`; start a key with a letter";
            reader.reject(&span, &format!("GCP does not take the label `{key}`"), rule);
        }
    }
}
