//! TOSCA's functions with their real arguments: a literal, or an expression over attributes.

use std::path::Path as FilePath;

use super::evaluate::{Evaluator, Slot, is_null};
use crate::address::NodeName;
use crate::diagnostic::{Diagnostic, Span};
use crate::tosca::graph::{Link, Owner};
use crate::tosca::path::{Found, Member, Miss, part_schema};
use crate::tosca::primitive::Primitive;
use crate::tosca::report::Report;
use crate::tosca::term::{Call, Path, Term};
use crate::tosca::text;
use crate::tosca::types::{ANY, Schema, TypeId, Types};
use crate::tosca::typing::{Context, Place, typed};
use crate::value::{AttributeRef, Expr, Value};
use crate::yaml::Name;

impl<'t> Context<'t> for Evaluator<'t, '_> {
    fn types(&self) -> &'t Types {
        self.graph.types
    }

    fn report(&mut self) -> &mut Report {
        &mut self.report
    }

    fn call(&mut self, call: &Call, span: &Span, place: Place<'_>) -> Option<Expr> {
        match call {
            Call::Input { name, steps } => self.get_input(name, steps, place),
            Call::Property(path) => {
                let found = self.follow(path, Member::Property)?;
                let whole = self.read(Slot::Property(found.owner, found.name))?;
                self.select(whole, &found.definition.schema, found.rest, place)
            }
            Call::Attribute(path) => {
                let found = self.follow(path, Member::Attribute)?;
                let whole = self.get_attribute(found.owner, found.name, span)?;
                self.select(whole, &found.definition.schema, found.rest, place)
            }
            Call::EveryAttribute(path) => self.whole_attribute(path, "`ALL`").map(Expr::Every),
            Call::OperationOutput { entity, interface, operation, output } => {
                let found = self.graph.find_operation(self.site, entity, interface, operation);
                let (owner, interface, operation) = self.found(found)?;
                self.operation_output(owner, interface, operation, output).map(Expr::Attribute)
            }
            Call::Artifact { entity, artifact, location } => {
                self.get_artifact(entity, artifact, location.as_ref())
            }
            Call::NodesOfType(node_type) => Some(self.get_nodes_of_type(*node_type)),
            Call::Concat(parts) => text::concat(self, parts, span, place),
            Call::Join { list, delimiter } => {
                text::join(self, list, delimiter.as_ref(), span, place)
            }
            Call::Token { text, separators, index } => {
                text::token(self, [text, separators, index], span, place)
            }
        }
    }
}

impl<'t> Evaluator<'t, '_> {
    pub fn found<T>(&mut self, lookup: Result<T, Miss>) -> Option<T> {
        match lookup {
            Ok(found) => return Some(found),
            Err(Miss::Wrong(error) | Miss::Open(error)) => self.report.push(error),
            Err(Miss::Reported) => {}
        }
        None
    }

    fn follow<'p>(&mut self, path: &'p Path, member: Member) -> Option<Found<'t, 'p>> {
        let lookup = self.graph.find(self.site, path, member);
        self.found(lookup)
    }

    fn get_input(&mut self, name: &Name, steps: &[Term], place: Place<'_>) -> Option<Expr> {
        if let Some(value) = self.workflow_inputs.get(&**name) {
            return self.select(value.clone()?, &ANY, steps, place);
        }
        let scope = self.graph.scope_of(self.site);
        let Some((name, input)) = self.graph.scopes[scope].service.inputs.get_key_value(&**name)
        else {
            self.report.error(
                &name.span,
                format!("unknown input `{name}` in {}", place.subject),
                "unknown name",
            );
            return None;
        };
        let whole = self.read(Slot::Input(scope, name))?;
        self.select(whole, &input.schema, steps, place)
    }

    /// The part of a value that `steps` lead to. An optional part that is not there is null.
    fn select(
        &mut self,
        mut whole: Expr,
        mut schema: &'t Schema,
        steps: &[Term],
        place: Place<'_>,
    ) -> Option<Expr> {
        let types = self.graph.types;
        for step in steps {
            let Expr::Literal(key) = typed(self, step, place.inner(&ANY))? else {
                let message =
                    format!("a step of a path in {} must be known before a deploy", place.subject);
                self.report.error(&step.span, message, "this reads an attribute");
                return None;
            };
            let name = key.text().unwrap_or_default();
            let is_declared = types.primitive(schema) == Primitive::Complex;
            let is_absent = match &whole {
                Expr::Literal(value) => {
                    matches!(value.revealed(), Value::Map(it) if !it.contains_key(&name))
                }
                Expr::Map(entries) => !entries.contains_key(&name),
                _ => false,
            };
            if is_null(&whole) || is_declared && is_absent {
                return Some(Value::Null.into());
            }
            schema = self.found(part_schema(types, schema, step))?;
            // Taking a known part now spares the reader from waiting for the others.
            let part = match &whole {
                Expr::Map(entries) => entries.get(&name),
                Expr::List(items) => name.parse().ok().and_then(|at: usize| items.get(at)),
                _ => None,
            };
            whole = match part {
                Some(part) => part.clone(),
                None => text::fold(self, Expr::Index(Box::new(whole), key), &step.span, place)?,
            };
        }
        Some(whole)
    }

    /// A reference to the attribute or, where no operation can change it, its value.
    pub fn get_attribute(&mut self, owner: Owner, name: &'t str, span: &Span) -> Option<Expr> {
        if let Some(reference) = self.reference(owner, name) {
            return Some(Expr::Attribute(reference));
        }
        let value = self.read(Slot::Attribute(owner, name))?;
        let is_property = self.graph.member(owner, name, Member::Property).is_some();
        if is_null(&value) && !is_property {
            let help = match owner {
                Owner::Node(_) | Owner::Capability(..) => {
                    "map it in the substitute's `substitution_mappings`"
                }
                Owner::RelationshipTemplate(..) => {
                    "read it through the one requirement that is meant"
                }
                _ => "give it a value in the template",
            };
            let message =
                format!("nothing sets attribute `{name}` of {}", self.graph.describe(owner));
            self.report.push(Diagnostic::error(message).label(span, "read here").help(help));
            return None;
        }
        Some(value)
    }

    /// For an output mapping or `ALL`, which need the attribute itself and not just its value.
    pub fn whole_attribute(&mut self, path: &Path, user: &str) -> Option<AttributeRef> {
        let Found { owner, name, rest, .. } = self.follow(path, Member::Attribute)?;
        if let [step, ..] = rest {
            let message = format!("{user} takes a whole attribute, not a part of `{name}`");
            self.report.error(&step.span, message, "one step too many");
            return None;
        }
        match self.get_attribute(owner, name, &path.entity.span)? {
            Expr::Attribute(reference) => Some(reference),
            _ => {
                let message = format!("{user} needs an attribute of a node that is deployed");
                self.report.error(
                    &path.entity.span,
                    message,
                    format!("this is {}", self.graph.describe(owner)),
                );
                None
            }
        }
    }

    /// What `owner` became when its node was substituted, or else itself.
    pub fn deployed_owner(&self, mut owner: Owner) -> Owner {
        while let Owner::Relationship(node, edge) = owner
            && let Some(moved) = self.graph.nodes[node].edges[edge].moved_to
        {
            owner = moved;
        }
        match owner {
            Owner::Capability(node, at) => {
                match self.graph.innermost(Link { node, capability: Some(at) }) {
                    Link { node, capability: Some(at) } => Owner::Capability(node, at),
                    _ => owner,
                }
            }
            _ => owner,
        }
    }

    /// Where a deployment keeps an attribute. `None` if its owner is not deployed.
    pub fn reference(&mut self, owner: Owner, name: &'t str) -> Option<AttributeRef> {
        let owner = self.deployed_owner(owner);
        self.graph.member(owner, name, Member::Attribute)?;
        let reference = self.key_under(owner, name)?;
        if !matches!(owner, Owner::Node(_)) {
            self.long_keys.insert((owner, name));
        }
        Some(reference)
    }

    /// A key among the attributes of the node that `owner` belongs to.
    pub fn key_under(&self, owner: Owner, name: &str) -> Option<AttributeRef> {
        let (node, name) = match owner {
            Owner::Node(node) => (node, name.into()),
            Owner::Capability(node, at) => {
                let (capability, _) = self.graph.node(node).members.capabilities.get_index(at)?;
                (node, format!("capabilities.{capability}.{name}"))
            }
            Owner::Relationship(node, at) => {
                let edge = &self.graph.nodes[node].edges[at];
                let target = &self.graph.nodes[edge.link?.node].path;
                (node, format!("requirements.{}.{target}.{name}", edge.name))
            }
            _ => return None,
        };
        self.graph.nodes[node]
            .inner
            .is_none()
            .then(|| AttributeRef { node: self.node_name(node), name })
    }

    pub fn node_name(&self, node: usize) -> NodeName {
        self.graph.nodes[node].path.parse().expect("`load` checks each part of a node's path")
    }

    /// What the standard says an attribute is when the template does not (5.9.1, 5.5.7.3).
    pub fn implied_attribute(&mut self, owner: Owner, name: &str) -> Option<Expr> {
        let (types, entity) = (self.graph.types, self.graph.entity(owner)?);
        match (owner, name) {
            (Owner::Node(node), "tosca_name") => Some(self.graph.nodes[node].path.as_str().into()),
            (Owner::Relationship(node, at), "tosca_name") => {
                let edge = &self.graph.nodes[node].edges[at];
                let is_named = edge.requirement.relationship_template.is_some();
                Some(Expr::from(if is_named { &*entity.name } else { &**edge.name }))
            }
            (_, "tosca_name") => Some(Expr::from(&*entity.name)),
            // The form is xOpera's.
            (Owner::Relationship(node, at), "tosca_id") => {
                let target = self.graph.innermost(self.graph.nodes[node].edges[at].link?).node;
                let ids = [node, target].map(|end| self.reference(Owner::Node(end), "tosca_id"));
                let ids = ids.into_iter().map(|id| id.map(Expr::Attribute));
                let list = Expr::List(ids.collect::<Option<_>>()?);
                Some(Expr::Join { list: list.into(), delimiter: Expr::from("--").into() })
            }
            (Owner::Capability(node, _), "ip_address")
                if types.is(entity.type_id, "tosca.capabilities.Endpoint") =>
            {
                let is_compute =
                    |&node: &usize| types.is(self.graph.node(node).type_id, "tosca.nodes.Compute");
                let compute = [node].into_iter().chain(self.graph.hosts(node)).find(is_compute)?;
                let is_public = types.is(entity.type_id, "tosca.capabilities.Endpoint.Public");
                let address = if is_public { "public_address" } else { "private_address" };
                self.reference(Owner::Node(compute), address).map(Expr::Attribute)
            }
            _ => None,
        }
    }

    /// An operation finds its node's artifacts in its working directory, by their base names.
    fn get_artifact(
        &mut self,
        entity: &Name,
        name: &Name,
        location: Option<&Term>,
    ) -> Option<Expr> {
        let lookup = self.graph.find_artifact(self.site, entity, name);
        let (owner, artifact) = self.found(lookup)?;
        if let Some(location) =
            location.filter(|it| it.as_name().is_none_or(|it| &*it != "LOCAL_FILE"))
        {
            let warning = Diagnostic::warning("the location in `get_artifact` is not used")
                .label(&location.span, "the file is in the operation's working directory")
                .help("to put it elsewhere, give the artifact a `deploy_path`");
            self.report.push(warning);
        }
        if owner != self.site {
            self.requests.borrow_artifact(self.site, artifact);
        }
        let base_name = FilePath::new(&*artifact.file).file_name().and_then(|name| name.to_str());
        Some(base_name.unwrap_or(&artifact.file).into())
    }

    fn get_nodes_of_type(&self, node_type: TypeId) -> Expr {
        let nodes = self.graph.nodes_in(self.graph.scope_of(self.site));
        let of_type =
            nodes.filter(|&node| self.graph.types.fits(self.graph.node(node).type_id, node_type));
        Value::List(of_type.map(|node| self.graph.nodes[node].path.as_str().into()).collect())
            .into()
    }
}
