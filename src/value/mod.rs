//! Values, which may be secret or not yet known, and expressions that wait for a deploy.

mod expr;
mod origin;
mod secrets;

use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

pub use expr::{AttributeRef, EvalError, Expr, Scope};
pub use origin::{Piece, overlaps_input, trace};
pub use secrets::Secrets;

pub type Map = IndexMap<String, Value>;

/// What is printed in place of a secret.
pub const MASK: &str = "********";

/// The serialised form is the one in state; [`Value::to_json`] gives plain JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Value {
    Map(Map),
    #[serde(rename = "$secret")]
    Secret(Box<Value>),
    /// Known only after a deploy. Never stored.
    #[serde(skip)]
    Unknown,
    /// Left for Ansible to evaluate, in a file that clouni writes and does not run. Never stored.
    #[serde(skip)]
    Jinja(String),
    #[default]
    #[serde(untagged)]
    Null,
    #[serde(untagged)]
    Bool(bool),
    #[serde(untagged)]
    Integer(i64),
    #[serde(untagged)]
    Float(f64),
    #[serde(untagged)]
    String(String),
    #[serde(untagged)]
    List(Vec<Value>),
}

/// How the names of secrets end, in lower case and without punctuation.
pub const SECRET_ENDINGS: [&str; 8] =
    ["password", "passwd", "passphrase", "secret", "token", "privatekey", "secretkey", "apikey"];

/// Whether a name, such as `db_password`, says that its value is a secret.
pub fn is_secret_name(name: &str) -> bool {
    let letters = name.to_lowercase().replace(['_', '-', '.'], "");
    SECRET_ENDINGS.iter().any(|ending| letters.ends_with(ending))
}

/// The value at a path of keys such as `metadata.name`, as secret or unknown as what holds it.
pub fn part_at(entries: &Map, path: &str) -> Option<Value> {
    let Some((key, rest)) = path.split_once('.') else { return entries.get(path).cloned() };
    let whole = entries.get(key)?;
    let part = match whole.revealed() {
        Value::Map(inner) => part_at(inner, rest)?,
        Value::Unknown => Value::Unknown,
        _ => return None,
    };
    Some(if matches!(whole, Value::Secret(_)) { part.into_secret() } else { part })
}

impl Value {
    pub fn into_secret(self) -> Self {
        match self {
            Self::Secret(_) | Self::Unknown | Self::Null => self,
            other => Self::Secret(Box::new(other)),
        }
    }

    /// The value under its mark of secrecy, if it has one.
    pub fn revealed(&self) -> &Self {
        match self {
            Self::Secret(inner) => inner.revealed(),
            other => other,
        }
    }

    /// The entries of a map. Those of a secret map are secrets.
    pub fn into_entries(self) -> Option<Map> {
        match self {
            Self::Map(entries) => Some(entries),
            Self::Secret(inner) => {
                let entries = inner.into_entries()?.into_iter();
                Some(entries.map(|(key, value)| (key, value.into_secret())).collect())
            }
            _ => None,
        }
    }

    fn children(&self) -> Box<dyn Iterator<Item = &Self> + '_> {
        match self {
            Self::List(items) => Box::new(items.iter()),
            Self::Map(entries) => Box::new(entries.values()),
            Self::Secret(inner) => Box::new(std::iter::once(&**inner)),
            _ => Box::new(std::iter::empty()),
        }
    }

    /// With the entries of `over` laid over its own, at any depth.
    pub fn merged(self, over: Self) -> Self {
        match (self, over) {
            (Self::Map(mut entries), Self::Map(over)) => {
                for (key, value) in over {
                    let entry = entries.entry(key).or_default();
                    *entry = std::mem::take(entry).merged(value);
                }
                Self::Map(entries)
            }
            (_, over) => over,
        }
    }

    pub fn is_known(&self) -> bool {
        *self != Self::Unknown && self.children().all(Self::is_known)
    }

    pub fn has_secret(&self) -> bool {
        matches!(self, Self::Secret(_)) || self.children().any(Self::has_secret)
    }

    /// Whether a secret within could not be decrypted.
    pub fn has_lost_secret(&self) -> bool {
        matches!(self, Self::Secret(inner) if **inner == Self::Null)
            || self.children().any(Self::has_lost_secret)
    }

    /// Marks each text within whose key names a secret.
    pub fn with_named_secrets(self) -> Self {
        let entry = |(key, value): (String, Self)| match value {
            Self::String(_) if is_secret_name(&key) => (key, value.into_secret()),
            _ => (key, value.with_named_secrets()),
        };
        match self {
            Self::Map(entries) => Self::Map(entries.into_iter().map(entry).collect()),
            Self::List(items) => {
                Self::List(items.into_iter().map(Self::with_named_secrets).collect())
            }
            other => other,
        }
    }

    /// The text of every secret scalar within.
    pub fn secret_texts(&self) -> Vec<String> {
        fn texts(value: &Value) -> Vec<String> {
            match value {
                Value::Bool(_) => Vec::new(),
                _ => value
                    .text()
                    .map_or_else(|| value.children().flat_map(texts).collect(), |t| vec![t]),
            }
        }
        match self {
            Self::Secret(inner) => texts(inner),
            other => other.children().flat_map(Self::secret_texts).collect(),
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self.revealed() {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// A scalar as text, the way `concat` joins it.
    pub fn text(&self) -> Option<String> {
        match self.revealed() {
            Self::String(text) => Some(text.clone()),
            Self::Bool(flag) => Some(flag.to_string()),
            Self::Integer(number) => Some(number.to_string()),
            Self::Float(number) => Some(format!("{number:?}")),
            _ => None,
        }
    }

    /// Plain JSON, with secrets in clear.
    pub fn to_json(&self) -> serde_json::Value {
        self.json_with(&Self::to_json)
    }

    pub fn to_masked_json(&self) -> serde_json::Value {
        self.json_with(&|_| MASK.into())
    }

    fn json_with(&self, secret: &dyn Fn(&Self) -> serde_json::Value) -> serde_json::Value {
        match self {
            Self::Null | Self::Unknown => serde_json::Value::Null,
            Self::Bool(flag) => (*flag).into(),
            Self::Integer(number) => (*number).into(),
            Self::Float(number) => (*number).into(),
            Self::String(text) | Self::Jinja(text) => text.as_str().into(),
            Self::List(items) => items.iter().map(|item| item.json_with(secret)).collect(),
            Self::Map(entries) => {
                entries.iter().map(|(key, item)| (key.clone(), item.json_with(secret))).collect()
            }
            Self::Secret(inner) => secret(inner),
        }
    }
}

impl From<serde_json::Value> for Value {
    fn from(json: serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => Self::Bool(flag),
            Json::Number(number) => match (number.as_i64(), number.as_f64()) {
                (Some(integer), _) => Self::Integer(integer),
                (None, Some(float)) if number.is_f64() => Self::Float(float),
                _ => Self::String(number.to_string()),
            },
            Json::String(text) => Self::String(text),
            Json::Array(items) => Self::List(items.into_iter().map(Self::from).collect()),
            Json::Object(entries) => {
                Self::Map(entries.into_iter().map(|(key, item)| (key, item.into())).collect())
            }
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(text)
    }
}

/// For people: JSON, with secrets masked.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            _ if !self.is_known() => f.write_str("(known after deploy)"),
            Self::Secret(_) => f.write_str(MASK),
            _ => self.to_masked_json().fmt(f),
        }
    }
}
