//! The providers' own types. A set is read only for a template that names one of its types.

use crate::diagnostic::Source;
use crate::yaml;

/// The types of one namespace, such as `openstack.nodes.Server` and its like.
pub struct Profile {
    pub namespace: &'static str,
    pub text: &'static str,
}

pub const NORMATIVE: Profile =
    Profile { namespace: "normative", text: include_str!("../normative.yaml") };
pub const MODULE: Profile = Profile { namespace: "module", text: include_str!("module.yaml") };

/// Each may use the types of those before it.
pub const PROFILES: &[Profile] = &[
    MODULE,
    Profile { namespace: "provider", text: include_str!("provider.yaml") },
    Profile { namespace: "openstack", text: include_str!("openstack.yaml") },
    Profile { namespace: "amazon", text: include_str!("amazon.yaml") },
    Profile { namespace: "kubernetes", text: include_str!("kubernetes.yaml") },
    Profile { namespace: "controller", text: include_str!("controller.yaml") },
];

/// A requirement for this capability may be met by something that the cloud has already.
pub const CLOUD_OBJECT: &str = "provider.capabilities.Node";

const FAMILIES: [&str; 6] =
    [".nodes.", ".relationships.", ".capabilities.", ".datatypes.", ".artifacts.", ".interfaces."];

impl Profile {
    pub fn parse(&self) -> yaml::Node {
        let path = format!("({} types)", self.namespace).into();
        let source = Source { path, text: self.text.into() };
        yaml::parse(source.into()).expect("the built-in types are valid YAML")
    }

    fn is_named_in(&self, text: &str) -> bool {
        text.match_indices(self.namespace).any(|(at, name)| {
            FAMILIES.iter().any(|family| text[at + name.len()..].starts_with(family))
        })
    }
}

/// The profiles that files with these texts need, in the order of [`PROFILES`].
pub fn needed_by(mut texts: Vec<&str>) -> Vec<&'static Profile> {
    let mut needed = Vec::new();
    for profile in PROFILES.iter().rev() {
        if texts.iter().any(|text| profile.is_named_in(text)) {
            texts.push(profile.text);
            needed.insert(0, profile);
        }
    }
    needed
}

/// Whether a built-in type of a provider declares this property itself.
pub fn declares(node_type: &str, property: &str) -> bool {
    let own = PROFILES.iter().find(|profile| profile.is_named_in(node_type));
    let path = ["node_types", node_type, "properties", property];
    own.map(Profile::parse)
        .is_some_and(|root| path.iter().try_fold(&root, |node, key| node.get(key)).is_some())
}
