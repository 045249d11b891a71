//! Expressions as TOSCA's functions, under the names that nodes have in the result.

use super::kubernetes::is_object;
use super::{Writer, Written, map};
use crate::address::{NodeName, ResourceAddr};
use crate::provider::expr::opened;
use crate::provider::typed::mapping::MAPPINGS;
use crate::value::{AttributeRef, Expr, Map, Piece, Value, overlaps_input, trace};

/// The attributes that a provider's server has just as a Compute does.
const OF_SERVERS: [&str; 4] = ["public_address", "private_address", "tosca_id", "tosca_name"];

pub fn call(function: &str, arguments: Vec<Value>) -> Value {
    Value::Map(Map::from([(function.into(), Value::List(arguments))]))
}

impl Writer<'_> {
    /// `owner` is the node that a mistake is laid on.
    pub(super) fn value(&mut self, expr: &Expr, owner: &NodeName) -> Written {
        Ok(match expr {
            Expr::Literal(value) => self.literal(value, owner)?,
            Expr::List(items) => Value::List(self.values(items, owner)?),
            Expr::Map(entries) => {
                let values = self.values(entries.values(), owner)?;
                Value::Map(entries.keys().cloned().zip(values).collect())
            }
            Expr::Sensitive(inner) => self.value(inner, owner)?,
            Expr::Resource(address, attribute) => self.resource_attribute(address, attribute)?,
            Expr::Attribute(read) => self.attribute(read, false)?,
            Expr::Every(read) => self.attribute(read, true)?,
            Expr::Index(whole, key) => {
                let mut read = self.value(whole, owner)?;
                let Some(Value::List(path)) = (match &mut read {
                    Value::Map(call) => call.get_mut("get_attribute"),
                    _ => None,
                }) else {
                    return self.fail(
                        owner,
                        "it takes a part of a value that is not an attribute",
                        "name the part itself",
                    );
                };
                path.push(key.clone());
                read
            }
            Expr::Join { list, delimiter } => {
                match (self.value(list, owner)?, self.value(delimiter, owner)?) {
                    (Value::List(parts), delimiter) if delimiter == "".into() => {
                        call("concat", parts)
                    }
                    (list, delimiter) => call("join", vec![list, delimiter]),
                }
            }
            Expr::First(_) => unreachable!("a Controller's nodes are refused before this"),
            Expr::Token { text, separators, index } => {
                call("token", self.values([&**text, separators, index], owner)?)
            }
        })
    }

    fn values<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        owner: &NodeName,
    ) -> Written<Vec<Value>> {
        exprs.into_iter().map(|expr| self.value(expr, owner)).collect()
    }

    fn literal(&mut self, value: &Value, owner: &NodeName) -> Written {
        let inputs = &self.stage.deployment.inputs;
        match value {
            Value::List(_) | Value::Map(_) => self.value(&opened(value.clone().into()), owner),
            Value::String(text) => match self.stage.stand_ins.and_then(|it| it.question(text)) {
                Some((name, words)) => {
                    self.inputs.insert(
                        name.clone(),
                        map([("type", "string".into()), ("description", words.into())]),
                    );
                    Ok(map([("get_input", name.into())]))
                }
                None => Ok(value.clone()),
            },
            Value::Secret(secret) => match trace(value, inputs) {
                Some(pieces) => {
                    let mut parts: Vec<_> =
                        pieces.into_iter().map(|piece| self.piece(piece)).collect();
                    Ok(if parts.len() == 1 { parts.remove(0) } else { call("concat", parts) })
                }
                None if overlaps_input(value, inputs) => self.fail(
                    owner,
                    "there is no telling how one of its values is made from a secret input",
                    "give the secret a longer value, and do not cut it with `token`",
                ),
                // The template itself has it in clear.
                None => {
                    let name = format!("secret_{}", self.inputs.len() + 1);
                    self.declare_secret(&name, (**secret).clone());
                    Ok(map([("get_input", name.into())]))
                }
            },
            other => Ok(other.clone()),
        }
    }

    fn declare_secret(&mut self, name: &str, default: Value) {
        let kind = match self.stage.deployment.inputs.get(name).unwrap_or(&default).revealed() {
            Value::String(_) => "string",
            _ => "any",
        };
        let sensitive = map([("sensitive", Value::Bool(true))]);
        self.inputs.insert(
            name.into(),
            map([("type", kind.into()), ("default", default), ("metadata", sensitive)]),
        );
    }

    fn piece(&mut self, piece: Piece) -> Value {
        let path = match piece {
            Piece::Text(text) => return text.into(),
            Piece::Input(path) => path,
        };
        self.declare_secret(&path[0], Value::Null);
        match &path[..] {
            [name] => map([("get_input", name.as_str().into())]),
            _ => call("get_input", path.into_iter().map(Value::from).collect()),
        }
    }

    fn resource_attribute(&self, address: &ResourceAddr, attribute: &str) -> Written {
        let family = self.family(address);
        if is_object(family.members[0]) {
            let name = if attribute == "id" { "uid" } else { attribute };
            return Ok(call("get_attribute", vec![family.name.as_str().into(), name.into()]));
        }
        let (type_name, _) = super::resources::type_of(family.members[0]);
        let mut declared =
            MAPPINGS[type_name].attributes.iter().filter(|(_, own)| *own == attribute);
        match declared.next().map(|(name, _)| name.as_str()).or((attribute == "id").then_some("id"))
        {
            Some(name) => Ok(call("get_attribute", vec![family.name.as_str().into(), name.into()])),
            None => self.fail(
                &address.node,
                &format!("no provider type has its `{attribute}`"),
                "use `deploy`",
            ),
        }
    }

    /// Whether the result has the attribute itself, and not just what it stands for.
    pub(super) fn keeps(&self, read: &AttributeRef) -> bool {
        let node = &self.stage.deployment.nodes[&read.node];
        let is_placed =
            node.instances.first().is_some_and(|first| first.attributes.contains_key(&read.name));
        let is_of_server =
            self.stage.deployment.is_machine(&read.node) && OF_SERVERS.contains(&&*read.name);
        let is_of_object = node.resources.iter().any(is_object)
            && node.attributes.get(&read.name).is_some_and(|attribute| attribute.given.is_some());
        self.heirs.contains_key(&read.node) && !is_of_object && (!is_placed || is_of_server)
    }

    /// A relationship's attribute has its target's name in its key.
    pub(super) fn key(&self, AttributeRef { node, name }: &AttributeRef) -> String {
        let renamed = self.stage.topology.nodes[node].relationships.iter().find_map(|it| {
            let rest =
                name.strip_prefix(&format!("requirements.{}.{}.", it.requirement, it.target))?;
            Some(format!("requirements.{}.{}.{rest}", it.requirement, self.heirs.get(&it.target)?))
        });
        renamed.unwrap_or_else(|| name.clone())
    }

    fn attribute(&mut self, read: &AttributeRef, of_all: bool) -> Written {
        let node = &self.stage.deployment.nodes[&read.node];
        if self.keeps(read) {
            let path = [self.heirs[&read.node].as_str().into()]
                .into_iter()
                .chain(of_all.then(|| "ALL".into()));
            return Ok(call("get_attribute", path.chain([self.key(read).into()]).collect()));
        }
        let placed = node.instances.first().and_then(|first| first.attributes.get(&read.name));
        match placed.or_else(|| node.attributes.get(&read.name)?.given.as_ref()) {
            Some(value) if of_all => Ok(Value::List(vec![self.value(value, &read.node)?])),
            Some(value) => self.value(value, &read.node),
            None => self.fail(
                &read.node,
                &format!("its attribute `{}` has no value", read.name),
                "give it one",
            ),
        }
    }
}
