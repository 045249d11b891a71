//! Values that only a generated playbook will know, as Jinja.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use crate::address::{InstanceAddr, ResourceAddr, variable_name};
use crate::resource::{Deployment, Exprs};
use crate::value::{AttributeRef, Expr, Map, Piece, Value, trace};

/// The fact that holds all that the playbook has done, and so the content of the file of ids.
pub const RECORD: &str = "hostvars.localhost.clouni";

pub fn quoted(text: &str) -> String {
    if text.chars().all(|c| c.is_ascii_alphanumeric() || " _-.,:/@[]()=+*`".contains(c)) {
        return format!("'{text}'");
    }
    // Ansible's versions disagree on what a backslash in a literal means.
    let encoded: String = text.bytes().map(|byte| format!("%{byte:02x}")).collect();
    format!("('{encoded}' | urldecode)")
}

/// An expression that gives the value, which has no secret in it.
pub fn source(value: &Value) -> String {
    let joined = |parts: Vec<String>| parts.join(", ");
    match value {
        Value::Jinja(expression) if expression.contains(' ') => format!("({expression})"),
        Value::Jinja(expression) => expression.clone(),
        Value::String(text) => quoted(text),
        Value::List(items) => format!("[{}]", joined(items.iter().map(source).collect())),
        Value::Map(entries) => {
            let entry = |(key, item): (&String, _)| format!("{}: {}", quoted(key), source(item));
            format!("{{ {} }}", joined(entries.iter().map(entry).collect()))
        }
        other => other.text().unwrap_or_else(|| "none".into()),
    }
}

/// `whole`, followed along a path such as `fixed_ips.0.ip_address`.
pub fn along<'a>(whole: &str, path: impl IntoIterator<Item = &'a str>) -> String {
    let step = |part: &str| match part.parse::<usize>() {
        Ok(position) => format!("[{position}]"),
        Err(_) => format!("[{}]", quoted(part)),
    };
    let steps: String = path.into_iter().filter(|part| !part.is_empty()).map(step).collect();
    format!("{whole}{steps}")
}

pub fn is_deferred(value: &Value) -> bool {
    match value {
        Value::List(items) => items.iter().any(is_deferred),
        Value::Map(entries) => entries.values().any(is_deferred),
        other => matches!(other, Value::Jinja(_)),
    }
}

pub fn resource(address: &ResourceAddr, attribute: &str) -> Value {
    Value::Jinja(along(&format!("{RECORD}.resources"), [&*address.to_string(), attribute]))
}

pub fn attribute_key(instance: &InstanceAddr, name: &str) -> String {
    format!("{instance}.{name}")
}

/// Who reads a value, which decides the instances that are meant.
#[derive(Clone, Copy, Default)]
pub struct Reader<'a> {
    pub from: Option<&'a InstanceAddr>,
    pub peer: Option<&'a InstanceAddr>,
}

pub struct Translator<'a> {
    pub deployment: &'a Deployment,
    /// The attributes that the operations so far may have set, by [`attribute_key`].
    pub written: BTreeSet<String>,
    /// The variables that stand for secrets, each with the words in which it is asked for.
    pub secrets: IndexMap<String, String>,
}

impl Translator<'_> {
    /// Leaves out those that have no value. `owner` starts the name of a secret that is no input.
    pub fn values(&mut self, exprs: &Exprs, reader: Reader, owner: &str) -> Map {
        let value = |(name, expr): (&String, _)| {
            Some((name.clone(), self.value(expr, reader, &format!("{owner}_{name}"))?))
        };
        exprs.iter().filter_map(value).collect()
    }

    pub fn value(&mut self, expr: &Expr, reader: Reader, name: &str) -> Option<Value> {
        let mut part = |expr: &Expr| self.value(expr, reader, name);
        let deferred = match expr {
            Expr::Literal(value) => return Some(self.without_secrets(value, name)),
            Expr::List(items) => {
                return items.iter().map(part).collect::<Option<_>>().map(Value::List);
            }
            Expr::Map(entries) => return Some(Value::Map(self.values(entries, reader, name))),
            Expr::Sensitive(inner) => return part(inner),
            Expr::First(addresses) => return addresses.iter().find_map(part),
            Expr::Resource(address, attribute) => return Some(resource(address, attribute)),
            Expr::Attribute(AttributeRef { node, name }) => {
                let instance = self.deployment.counterpart(node, reader.from, reader.peer)?;
                return self.attribute(&instance, name);
            }
            Expr::Every(AttributeRef { node, name }) => {
                let each = self.deployment.instances_of(node).map(|one| self.attribute(&one, name));
                return each.collect::<Option<_>>().map(Value::List);
            }
            Expr::Index(whole, key) => along(&source(&part(whole)?), [&*key.text()?]),
            Expr::Join { list, delimiter } => {
                format!("{} | join({})", source(&part(list)?), source(&part(delimiter)?))
            }
            Expr::Token { text, separators, index } => {
                let [text, separators, index] =
                    [text, separators, index].map(|e| part(e).map(|v| source(&v)));
                let (text, separators, index) = (text?, separators?, index?);
                let any = format!("'[' ~ ({separators} | regex_escape) ~ ']'");
                let whole = format!("{separators} if {separators} in {text} else {separators}[0]");
                let unified = format!(
                    "{text} if {separators} in {text} else {text} | regex_replace({any}, {separators}[0])"
                );
                format!("({unified}).split({whole})[{index} | int]")
            }
        };
        Some(Value::Jinja(deferred))
    }

    pub fn attribute(&mut self, instance: &InstanceAddr, name: &str) -> Option<Value> {
        let node = self.deployment.nodes.get(&instance.node)?;
        let own = self.deployment.base_instance(instance).filter(|_| node.host.is_none());
        let given = own.and_then(|own| own.attributes.get(name));
        let reader = Reader { from: Some(instance), peer: None };
        let given = match given.or_else(|| node.attributes.get(name)?.given.as_ref()) {
            Some(given) => self.value(given, reader, &format!("{}_{name}", instance.node)),
            None if name == "tosca_id" => Some(instance.key.default_id(&node.origin).into()),
            None => (name == "state").then(|| "started".into()),
        };
        let key = attribute_key(instance, name);
        if !self.written.contains(&key) {
            return given;
        }
        let stored = format!("{RECORD}.attributes[{}]", quoted(&key));
        let fallback = given.map(|given| format!(" | default({})", source(&given)));
        Some(Value::Jinja(stored + &fallback.unwrap_or_default()))
    }

    fn without_secrets(&mut self, value: &Value, name: &str) -> Value {
        match value {
            Value::List(items) => {
                let item = |(at, item)| self.without_secrets(item, &format!("{name}_{at}"));
                Value::List(items.iter().enumerate().map(item).collect())
            }
            Value::Map(entries) => {
                let entry = |(key, item): (&String, _)| {
                    (key.clone(), self.without_secrets(item, &format!("{name}_{key}")))
                };
                Value::Map(entries.iter().map(entry).collect())
            }
            Value::Secret(_) => {
                let own = || vec![Piece::Input(vec![name.into()])];
                let pieces = trace(value, &self.deployment.inputs).unwrap_or_else(own);
                let pieces: Vec<_> = pieces.into_iter().map(|piece| self.piece(piece)).collect();
                Value::Jinja(pieces.join(" ~ "))
            }
            other => other.clone(),
        }
    }

    fn piece(&mut self, piece: Piece) -> String {
        match piece {
            Piece::Text(text) => quoted(&text),
            Piece::Input(path) => {
                // Under its own name, an extra variable would win over an operation's input of that name.
                let variable = variable_name(&format!("secret_{}", path.join("_")));
                self.secrets.insert(variable.clone(), format!("the secret `{}`", path.join(".")));
                format!("hostvars.localhost.clouni_secrets.{variable}")
            }
        }
    }
}
