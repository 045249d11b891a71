//! Types with their inheritance applied, and the members that types and templates share.
//!
//! A template starts as a copy of its type's members and assigns over them. Members sit behind
//! `Arc`, so only what a template changes is really copied.

use std::ops::{Index, IndexMut};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;

use super::constraint::Constraint;
use super::primitive::Primitive;
use super::service::NodeFilter;
use super::term::{self, Term};
use super::workflow::Trigger;
use crate::diagnostic::Span;
use crate::value::is_secret_name;
use crate::yaml::Name;

pub type Key = Arc<str>;
pub type Named<T> = IndexMap<Key, T>;
pub type Properties = Named<Arc<Property>>;

/// The names in a table, for suggestions.
pub fn names<T>(table: &Named<T>) -> impl Iterator<Item = &str> {
    table.keys().map(|key| &**key)
}

/// In an order in which a type copies members only from its parent and from earlier kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Data,
    Artifact,
    Interface,
    Capability,
    Relationship,
    Node,
    Group,
    Policy,
}

impl Kind {
    pub const ALL: [Self; 8] = [
        Self::Data,
        Self::Artifact,
        Self::Interface,
        Self::Capability,
        Self::Relationship,
        Self::Node,
        Self::Group,
        Self::Policy,
    ];

    pub fn word(self) -> &'static str {
        match self {
            Self::Data => "data",
            Self::Artifact => "artifact",
            Self::Interface => "interface",
            Self::Capability => "capability",
            Self::Relationship => "relationship",
            Self::Node => "node",
            Self::Group => "group",
            Self::Policy => "policy",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeId(usize);

#[derive(Debug)]
pub struct Type {
    pub kind: Kind,
    pub name: Name,
    /// Itself and its ancestors, nearest first.
    pub ancestry: Vec<TypeId>,
    /// The type that it counts as: itself, unless it restates a type of the same name.
    pub identity: TypeId,
    pub members: Members,
    /// For a data type, what it comes down to and what it asks of a value.
    pub primitive: Primitive,
    pub schema: Schema,
    /// For an interface type.
    pub interface: Interface,
    /// Its `valid_source_types`, `valid_target_types`, `members` or `targets`. Empty allows all.
    pub accepts: Vec<TypeId>,
    /// For a policy type.
    pub triggers: Named<Arc<Trigger>>,
}

#[derive(Debug, Default)]
pub struct Types(Vec<Type>);

impl Types {
    /// Those of the first type of this name, which is the built-in one if there is such.
    pub fn members_of(&self, name: &str) -> Option<&Members> {
        self.0.iter().find(|it| *it.name == *name).map(|it| &it.members)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Type> {
        self.0.iter()
    }

    pub fn add(&mut self, kind: Kind, name: Name) -> TypeId {
        let id = TypeId(self.0.len());
        self.0.push(Type {
            kind,
            name,
            ancestry: vec![id],
            identity: id,
            members: Members::default(),
            primitive: Primitive::Any,
            schema: Schema::default(),
            interface: Interface::default(),
            accepts: Vec::new(),
            triggers: Named::default(),
        });
        id
    }

    /// The names of a type and of its ancestors, nearest first.
    pub fn lineage(&self, id: Option<TypeId>) -> impl Iterator<Item = &str> {
        let ancestry = id.into_iter().flat_map(|id| &self[id].ancestry);
        ancestry.map(|&ancestor| &*self[self[ancestor].identity].name)
    }

    pub fn is(&self, id: Option<TypeId>, full_name: &str) -> bool {
        self.lineage(id).any(|name| name == full_name)
    }

    /// Whether `id` may stand where `wanted` is asked for. A type with a mistake in it may.
    pub fn fits(&self, id: Option<TypeId>, wanted: TypeId) -> bool {
        let Some(id) = id.filter(|&id| !self[id].members.incomplete) else { return true };
        // Hosting went by `Container` until 1.2, and files of both eras import each other.
        let is_hosting = *self[wanted].name == *"tosca.capabilities.Compute"
            && self.is(Some(id), "tosca.capabilities.Container");
        let wanted = self[wanted].identity;
        is_hosting || self[id].ancestry.iter().any(|&ancestor| self[ancestor].identity == wanted)
    }

    pub fn fits_any(&self, id: Option<TypeId>, accepted: &[TypeId]) -> bool {
        accepted.is_empty() || accepted.iter().any(|&wanted| self.fits(id, wanted))
    }

    pub fn primitive(&self, schema: &Schema) -> Primitive {
        schema.type_id.map_or(Primitive::Any, |id| self[id].primitive)
    }

    pub fn entry_schema<'a>(&'a self, schema: &'a Schema) -> &'a Schema {
        let of_type = || self[schema.type_id?].schema.entry.as_deref();
        schema.entry.as_deref().or_else(of_type).unwrap_or(&ANY)
    }

    pub fn key_schema<'a>(&'a self, schema: &'a Schema) -> Option<&'a Schema> {
        schema.key.as_deref().or_else(|| self[schema.type_id?].schema.key.as_deref())
    }

    /// Whether the whole of a value with this name and definition is a secret.
    pub fn is_secret(&self, name: &str, property: &Property) -> bool {
        let is_text =
            matches!(self.primitive(&property.schema), Primitive::String | Primitive::Any);
        property.sensitive.unwrap_or_else(|| is_text && is_secret_name(name))
    }

    /// Whether such a value is a secret or has one among its parts, as a credential does.
    pub fn holds_secret(&self, name: &str, property: &Property) -> bool {
        if !self.primitive(&property.schema).is_collection() {
            return self.is_secret(name, property);
        }
        let mut pending = vec![&*property.schema];
        let mut visited = Vec::new();
        while let Some(schema) = pending.pop() {
            pending.extend(schema.entry.as_deref());
            let Some(id) = schema.type_id.filter(|id| !visited.contains(id)) else { continue };
            visited.push(id);
            pending.push(&self[id].schema);
            for (name, field) in &self[id].members.properties {
                if self.is_secret(name, field) {
                    return true;
                }
                pending.push(&field.schema);
            }
        }
        self.is_secret(name, property)
    }
}

impl Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.0[id.0]
    }
}

impl IndexMut<TypeId> for Types {
    fn index_mut(&mut self, id: TypeId) -> &mut Type {
        &mut self.0[id.0]
    }
}

#[derive(Clone, Debug, Default)]
pub struct Schema {
    pub type_id: Option<TypeId>,
    pub entry: Option<Arc<Schema>>,
    pub key: Option<Arc<Schema>>,
    /// Those of the data type apply too.
    pub constraints: Vec<Constraint>,
}

impl Schema {
    /// The primitives are the first types, in the order of [`Primitive::NAMED`].
    pub fn of(primitive: Primitive) -> Self {
        let position = Primitive::NAMED.iter().position(|(_, named)| *named == primitive);
        Self { type_id: position.map(TypeId), ..Self::default() }
    }
}

pub static ANY: Schema = Schema { type_id: None, entry: None, key: None, constraints: Vec::new() };

/// Who last said something about a member.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    #[default]
    Builtin,
    Type,
    Template,
}

/// A property, an attribute, an input or an output: its definition and the value it has so far.
#[derive(Clone, Debug)]
pub struct Property {
    pub span: Span,
    pub schema: Arc<Schema>,
    pub required: bool,
    pub value: Option<Term>,
    /// Who gave the value.
    pub origin: Origin,
    /// A type has settled the value for good (3.6.10.8).
    pub fixed: bool,
    pub sensitive: Option<bool>,
    /// Clouni added it to a normative type, so a standard template may use the name otherwise.
    pub is_addition: bool,
}

impl Property {
    pub fn untyped(span: &Span) -> Self {
        Self {
            span: span.clone(),
            schema: Arc::default(),
            required: false,
            value: None,
            origin: Origin::Builtin,
            fixed: false,
            sensitive: None,
            is_addition: false,
        }
    }

    pub fn has_value(&self) -> bool {
        self.value.as_ref().is_some_and(|value| !value.is_null())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Members {
    pub metadata: Named<Term>,
    pub properties: Properties,
    pub attributes: Properties,
    pub capabilities: Named<Arc<Capability>>,
    pub requirements: Named<Arc<RequirementDefinition>>,
    pub interfaces: Named<Arc<Interface>>,
    pub artifacts: Named<Arc<Artifact>>,
    /// A type was unknown, so a name that is missing here is no new mistake.
    pub incomplete: bool,
}

impl Members {
    /// Roughly the memory that a copy takes if all of it is changed.
    pub fn bytes(&self) -> usize {
        const ENTRY_BYTES: usize = 32;
        let operations = self
            .interfaces
            .values()
            .flat_map(|it| it.operations.values().chain(it.notifications.values()));
        let entries = self.metadata.len()
            + self.properties.len()
            + self.attributes.len()
            + self.capabilities.len()
            + self.requirements.len()
            + self.artifacts.len()
            + self.interfaces.values().map(|it| 1 + it.inputs.len()).sum::<usize>()
            + operations.map(|it| 1 + it.inputs.len() + it.outputs.len()).sum::<usize>();
        ENTRY_BYTES * entries
            + self.capabilities.values().map(|it| it.entity.members.bytes()).sum::<usize>()
    }
}

/// A node, a relationship, a capability, a group or a policy.
#[derive(Clone, Debug)]
pub struct Entity {
    pub name: Name,
    pub type_id: Option<TypeId>,
    pub members: Members,
}

impl Entity {
    pub fn of_type(name: &Name, type_id: Option<TypeId>, types: &Types) -> Self {
        let unknown = || Members { incomplete: true, ..Members::default() };
        let members = type_id.map_or_else(unknown, |id| types[id].members.clone());
        Self { name: name.clone(), type_id, members }
    }

    /// An interface, by its name or else by the full name of its type.
    pub fn interface(&self, name: &str, types: &Types) -> Option<(&Key, &Arc<Interface>)> {
        let interfaces = &self.members.interfaces;
        let by_type = || interfaces.iter().find(|(_, interface)| types.is(interface.type_id, name));
        interfaces.get_key_value(name).or_else(by_type)
    }

    /// The names of the interface and the operation in `Interface.operation`. Both may have dots.
    pub fn operation(&self, dotted: &str, types: &Types) -> Option<(&Key, &Key)> {
        dotted.rmatch_indices('.').find_map(|(dot, _)| {
            let (name, interface) = self.interface(&dotted[..dot], types)?;
            Some((name, interface.operations.get_key_value(&dotted[dot + 1..])?.0))
        })
    }
}

#[derive(Clone, Debug)]
pub struct Capability {
    pub entity: Entity,
    pub valid_source_types: Vec<TypeId>,
    pub occurrences: Option<Occurrences>,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug)]
pub struct Occurrences {
    pub min: usize,
    /// `usize::MAX` for `UNBOUNDED`.
    pub max: usize,
}

/// A capability of a requirement's target, by its name there or by its type.
#[derive(Clone, Debug)]
pub struct CapabilityChoice {
    pub name: Name,
    pub type_id: Option<TypeId>,
}

#[derive(Clone, Debug)]
pub struct RequirementDefinition {
    pub capability: Option<CapabilityChoice>,
    pub node_type: Option<TypeId>,
    pub relationship: Arc<Entity>,
    pub occurrences: Option<Occurrences>,
    pub filter: Option<Arc<NodeFilter>>,
    pub origin: Origin,
}

#[derive(Clone, Debug, Default)]
pub struct Interface {
    pub type_id: Option<TypeId>,
    pub inputs: Properties,
    pub operations: Named<Arc<Operation>>,
    pub notifications: Named<Arc<Operation>>,
    pub incomplete: bool,
}

impl Interface {
    /// An operation's own inputs over those of the whole interface.
    pub fn inputs_of(&self, operation: &Operation) -> Properties {
        let mut inputs = self.inputs.clone();
        for (name, input) in &operation.inputs {
            if input.value.is_some() || inputs.get(name).is_none_or(|shared| shared.value.is_none())
            {
                inputs.insert(name.clone(), input.clone());
            }
        }
        inputs
    }
}

#[derive(Clone, Debug)]
pub struct Operation {
    pub span: Span,
    pub implementation: Implementation,
    pub inputs: Properties,
    /// The attribute in which each result is stored.
    pub outputs: Named<term::Path>,
}

impl Operation {
    pub fn is_implemented(&self) -> bool {
        !self.implementation.primaries.is_empty()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Implementation {
    pub primaries: Vec<Arc<Artifact>>,
    pub dependencies: Vec<Arc<Artifact>>,
    pub timeout: Option<Duration>,
    pub host: Option<Name>,
}

#[derive(Clone, Debug)]
pub struct Artifact {
    /// In an implementation, this may be the name of one of the node's artifacts.
    pub file: Name,
    pub location: Location,
    pub deploy_path: Option<Name>,
    /// The algorithm and the digest.
    pub checksum: Option<(Name, Name)>,
    pub properties: Properties,
}

/// Where files are looked up.
#[derive(Clone, Debug)]
pub enum Location {
    /// An absolute path.
    Folder(Arc<Path>),
    /// The URL of a repository on the network.
    Remote(Name),
}

impl From<PathBuf> for Location {
    fn from(folder: PathBuf) -> Self {
        Self::Folder(folder.into())
    }
}
