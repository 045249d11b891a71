//! What is left of TOSCA's functions once inputs and properties are filled in, and its evaluator.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Value;
use crate::address::{NodeName, ResourceAddr};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Expr {
    Literal(Value),
    List(Vec<Expr>),
    Map(IndexMap<String, Expr>),
    Attribute(AttributeRef),
    /// The attribute of each of the node's instances, as a list.
    Every(AttributeRef),
    /// An attribute of a cloud resource.
    Resource(ResourceAddr, String),
    /// An entry of a map, by its key, or of a list, by its position from 0.
    Index(Box<Expr>, Value),
    /// `join`, and `concat`, which is a `join` with an empty delimiter.
    Join {
        list: Box<Expr>,
        delimiter: Box<Expr>,
    },
    Token {
        text: Box<Expr>,
        separators: Box<Expr>,
        index: Box<Expr>,
    },
    Sensitive(Box<Expr>),
    /// The first of a machine's addresses that has a value. No template can write it.
    First(Vec<Expr>),
}

/// A key of a node's attributes. Which instance is meant depends on who asks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct AttributeRef {
    pub node: NodeName,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum EvalError {
    #[error("attribute `{name}` of `{owner}` has no value")]
    Unset { owner: String, name: String },
    #[error("{0}")]
    Invalid(String),
}

/// Where an expression finds the values that only a deployment has.
pub trait Scope {
    fn attribute(&self, reference: &AttributeRef) -> Result<Value, EvalError>;
    fn every(&self, reference: &AttributeRef) -> Result<Value, EvalError>;
    fn resource(&self, address: &ResourceAddr, name: &str) -> Result<Value, EvalError>;
}

/// Before a deploy, every attribute is unknown.
struct Undeployed;

impl Scope for Undeployed {
    fn attribute(&self, _: &AttributeRef) -> Result<Value, EvalError> {
        Ok(Value::Unknown)
    }

    fn every(&self, _: &AttributeRef) -> Result<Value, EvalError> {
        Ok(Value::Unknown)
    }

    fn resource(&self, _: &ResourceAddr, _: &str) -> Result<Value, EvalError> {
        Ok(Value::Unknown)
    }
}

impl<T: Into<Value>> From<T> for Expr {
    fn from(value: T) -> Self {
        Self::Literal(value.into())
    }
}

impl Expr {
    /// The value as far as the template alone gives it, with `Unknown` for the rest.
    pub fn evaluate_early(&self) -> Result<Value, EvalError> {
        self.evaluate(&Undeployed)
    }

    pub fn evaluate(&self, scope: &dyn Scope) -> Result<Value, EvalError> {
        let eval = |expr: &Self| expr.evaluate(scope);
        match self {
            Self::Literal(value) => Ok(value.clone()),
            Self::List(items) => items.iter().map(eval).collect::<Result<_, _>>().map(Value::List),
            Self::Map(entries) => entries
                .iter()
                .map(|(key, item)| Ok((key.clone(), eval(item)?)))
                .collect::<Result<_, _>>()
                .map(Value::Map),
            Self::Attribute(reference) => scope.attribute(reference),
            Self::Every(reference) => scope.every(reference),
            Self::Resource(address, name) => scope.resource(address, name),
            Self::Index(whole, key) => index(&eval(whole)?, key),
            Self::Join { list, delimiter } => derive([eval(list)?, eval(delimiter)?], join),
            Self::Token { text, separators, index } => {
                derive([eval(text)?, eval(separators)?, eval(index)?], token)
            }
            Self::Sensitive(inner) => eval(inner).map(Value::into_secret),
            Self::First(addresses) => Self::first(addresses, scope)
                .ok_or_else(|| EvalError::Invalid("the machine has no address".into())),
        }
    }

    /// The first that is a text and not empty, or may turn out to be one.
    pub fn first(exprs: &[Self], scope: &dyn Scope) -> Option<Value> {
        let mut values = exprs.iter().flat_map(|expr| expr.evaluate(scope));
        values.find(|value| value.as_str().map_or(!value.is_known(), |text| !text.is_empty()))
    }

    /// Calls `visit` on this expression and on each one within it.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Self)) {
        visit(self);
        match self {
            Self::Literal(_) | Self::Attribute(_) | Self::Every(_) | Self::Resource(..) => {}
            Self::List(items) | Self::First(items) => {
                items.iter().for_each(|item| item.walk(visit))
            }
            Self::Map(entries) => entries.values().for_each(|item| item.walk(visit)),
            Self::Index(inner, _) | Self::Sensitive(inner) => inner.walk(visit),
            Self::Join { list, delimiter } => [list, delimiter].iter().for_each(|e| e.walk(visit)),
            Self::Token { text, separators, index } => {
                [text, separators, index].iter().for_each(|part| part.walk(visit));
            }
        }
    }

    /// As [`Self::walk`], for changing them.
    pub fn walk_mut(&mut self, visit: &mut dyn FnMut(&mut Self)) {
        visit(self);
        let parts: Vec<&mut Self> = match self {
            Self::Literal(_) | Self::Attribute(_) | Self::Every(_) | Self::Resource(..) => vec![],
            Self::List(items) | Self::First(items) => items.iter_mut().collect(),
            Self::Map(entries) => entries.values_mut().collect(),
            Self::Index(inner, _) | Self::Sensitive(inner) => vec![inner],
            Self::Join { list, delimiter } => vec![list, delimiter],
            Self::Token { text, separators, index } => vec![text, separators, index],
        };
        parts.into_iter().for_each(|part| part.walk_mut(visit));
    }

    /// The attributes that this expression reads directly.
    pub fn attributes(&self) -> Vec<&AttributeRef> {
        let mut found = Vec::new();
        self.walk(&mut |expr| {
            if let Self::Attribute(reference) | Self::Every(reference) = expr {
                found.push(reference);
            }
        });
        found
    }
}

/// A function's result is unknown, or secret, if any of its arguments is.
fn derive<const N: usize>(
    arguments: [Value; N],
    function: fn(&[Value; N]) -> Result<String, EvalError>,
) -> Result<Value, EvalError> {
    if !arguments.iter().all(Value::is_known) {
        return Ok(Value::Unknown);
    }
    let result = Value::String(function(&arguments)?);
    Ok(if arguments.iter().any(Value::has_secret) { result.into_secret() } else { result })
}

fn text(value: &Value) -> Result<String, EvalError> {
    value.text().ok_or_else(|| EvalError::Invalid(format!("expected text, found {value}")))
}

fn join([list, delimiter]: &[Value; 2]) -> Result<String, EvalError> {
    let Value::List(items) = list.revealed() else {
        return Err(EvalError::Invalid(format!("`join` needs a list, not {list}")));
    };
    let hide = |item: &Value| match list {
        Value::Secret(_) => item.clone().into_secret(),
        _ => item.clone(),
    };
    let parts = items.iter().map(|item| text(&hide(item))).collect::<Result<Vec<_>, _>>()?;
    Ok(parts.join(&text(delimiter)?))
}

/// TOSCA 1.3, 4.3.3: any of the characters separates. Clouni splits at the string as a whole,
/// so that reading wins wherever the whole string occurs.
fn token([whole, separators, position]: &[Value; 3]) -> Result<String, EvalError> {
    let (string, separator) = (text(whole)?, text(separators)?);
    let parts: Vec<&str> = if !separator.is_empty() && string.contains(&separator) {
        string.split(&separator).collect()
    } else {
        string.split(|c| separator.contains(c)).collect()
    };
    let part = text(position)?.parse().ok().and_then(|n: usize| parts.get(n));
    part.map(|part| part.to_string()).ok_or_else(|| {
        let count = parts.len();
        EvalError::Invalid(format!(
            "{whole} has {count} tokens, counted from 0: there is no token {position}"
        ))
    })
}

fn index(whole: &Value, key: &Value) -> Result<Value, EvalError> {
    let entry = match (whole.revealed(), key.text()) {
        (Value::Unknown, _) => return Ok(Value::Unknown),
        (Value::Map(entries), Some(key)) => entries.get(&key),
        (Value::List(items), Some(key)) => key.parse().ok().and_then(|n: usize| items.get(n)),
        _ => None,
    };
    let entry = entry.ok_or_else(|| EvalError::Invalid(format!("{whole} has no entry {key}")))?;
    Ok(if matches!(whole, Value::Secret(_)) { entry.clone().into_secret() } else { entry.clone() })
}
