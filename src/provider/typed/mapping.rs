//! What each of a provider's node types is made of. The first stage reads it backwards.

use std::sync::LazyLock;

use indexmap::IndexMap;
use serde::Deserialize;

use super::form::Form;
use crate::provider::expr::text;
use crate::resource::Exprs;
use crate::topology::Node;
use crate::value::{Expr, Value};

/// A node of this type names a kind, and gives that kind's properties as its `arguments`.
pub const ANY_KIND: &str = "provider.nodes.Resource";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mapping {
    /// `None` for what a project can only choose from.
    pub kind: Option<String>,
    pub role: String,
    pub noun: String,
    /// A dotted name is an entry of a property.
    pub properties: IndexMap<String, Option<Property>>,
    pub requirements: IndexMap<String, Requirement>,
    /// Of each list, a node must give one.
    pub needs: Vec<Vec<String>>,
    /// Each with the kind's attribute that it is.
    pub attributes: IndexMap<String, String>,
    pub assembly: Option<Assembly>,
    pub public_address: Option<PublicAddress>,
    /// A node that has none of these describes something that exists, and makes nothing.
    pub describes_without: Vec<String>,

    /// Where a lookup searches, if not in the listing of the kind.
    pub listings: Vec<String>,
    /// Keys of a filter, each with the object's field, where that has another name.
    pub filters: IndexMap<String, String>,
    /// The keys whose values are minimums, each with the bytes in the unit of the object's field.
    pub minimums: IndexMap<String, u64>,
    /// How many of the object's units a bare number counts, where that is not one.
    pub scales: IndexMap<String, u64>,
    pub is_image: bool,
    /// Not all are listed, so a filter of just one of these keys is taken for the id.
    pub direct: Vec<String>,
    /// An entry of a filter, for messages.
    pub example: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Property {
    /// Its path among the kind's properties, if that is not its own name.
    pub to: Option<String>,
    pub form: Form,
    /// The only value that can be honoured, which asks for nothing.
    pub only: Option<bool>,
    /// It is an address, which only the first of several instances takes.
    pub is_first_only: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Requirement {
    pub to: Option<String>,
    pub target: String,
    /// Other types of target, each with the attribute that is taken of it.
    pub through: IndexMap<String, String>,
    /// The property of the target that is taken in place of its id.
    pub take: Option<String>,
    /// Further properties, each with the target's that it is a copy of.
    pub copies: IndexMap<String, String>,
    pub is_list: bool,
    /// Each item is a map with this one key.
    pub wrap: Option<String>,
    /// The key under which each such map has its position.
    pub position: Option<String>,
    /// Both ends have as many instances, and each has its own of the other.
    pub is_paired: bool,
}

/// The types that are more than one resource, or that need more than a table can say.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Assembly {
    Server,
    FloatingIp,
    Router,
    Instance,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PublicAddress {
    /// The property, and field of an object, that holds the address.
    pub property: String,
    /// The kind that stands for the use of an address that the project holds already.
    pub held: String,
    /// The property that says what it is attached to, in the type's own kind and in `held`.
    pub device: [String; 2],
}

pub static MAPPINGS: LazyLock<IndexMap<String, Mapping>> = LazyLock::new(|| {
    let read = |text| {
        serde_saphyr::from_str::<IndexMap<_, _>>(text).expect("the built-in mappings are valid")
    };
    let mut all = read(include_str!("openstack.yaml"));
    all.extend(read(include_str!("amazon.yaml")));
    let (role, noun) = ("resource".into(), "resource".into());
    all.insert(ANY_KIND.into(), Mapping { role, noun, ..Mapping::default() });
    all
});

/// The built-in type that a node has or derives from.
pub fn of(node: &Node) -> Option<(&'static str, &'static Mapping)> {
    // Most templates never make the mappings be read.
    let is_typed =
        ["provider.nodes.Root", "provider.nodes.Server"].iter().any(|root| node.lineage.is(root));
    let mut lineage = node.lineage.0.iter().filter(|_| is_typed);
    lineage
        .find_map(|name| MAPPINGS.get_key_value(name))
        .map(|(name, mapping)| (name.as_str(), mapping))
}

impl Mapping {
    /// Each with its path among the kind's properties.
    pub fn properties(&self) -> impl Iterator<Item = (&str, String, Property)> {
        self.properties.iter().map(|(name, property)| {
            let property = property.clone().unwrap_or_default();
            (name.as_str(), property.to.clone().unwrap_or_else(|| name.clone()), property)
        })
    }

    pub fn requirements(&self) -> impl Iterator<Item = (&str, &str, &Requirement)> {
        let requirements = self.requirements.iter();
        requirements.map(|(name, it)| (name.as_str(), it.to.as_deref().unwrap_or(name), it))
    }

    /// The kind of a node's resource. `None` if the node only describes something that exists.
    pub fn kind_of(&self, node: &Node) -> Option<String> {
        if node.lineage.is(ANY_KIND) {
            return text(&node.properties.get("kind")?.value);
        }
        let makes = &self.describes_without;
        let is_made =
            makes.is_empty() || makes.iter().any(|name| node.properties.contains_key(name));
        self.kind.clone().filter(|_| is_made)
    }

    /// The kind's attribute that the type's attribute of this name is.
    pub fn attribute<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        let own = self.attributes.get(name).map(String::as_str);
        own.or(["id", "tosca_id"].contains(&name).then_some("id"))
    }
}

impl Requirement {
    pub fn wrapped(&self, value: Expr, position: usize) -> Expr {
        let Some(key) = &self.wrap else { return value };
        let position =
            self.position.clone().map(|key| (key, Value::Integer(position as i64).into()));
        Expr::Map(Exprs::from_iter([(key.clone(), value)].into_iter().chain(position)))
    }
}
