//! YAML for Ansible, in which data stays data: only [`Yaml::Template`] is ever evaluated.

use serde::{Serialize, Serializer};
use serde_saphyr::{DoubleQuoted, Tagged};

use crate::value::Value;

#[derive(Clone, Debug, PartialEq)]
pub enum Yaml {
    /// Not a list, a map or a secret.
    Scalar(Value),
    /// Jinja of clouni's own.
    Template(String),
    /// Text that is quoted only if YAML would take it for something else.
    Word(String),
    List(Vec<Yaml>),
    Map(Vec<(String, Yaml)>),
}

/// The secrets that a document refers to, which travel apart from it.
pub type SecretStore = serde_json::Map<String, serde_json::Value>;

impl Yaml {
    pub fn map<K: Into<String>>(entries: impl IntoIterator<Item = (K, Self)>) -> Self {
        Self::Map(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    pub fn data(value: &Value, secrets: &mut SecretStore) -> Self {
        match value {
            Value::List(items) => {
                Self::List(items.iter().map(|item| Self::data(item, secrets)).collect())
            }
            Value::Map(entries) => {
                Self::map(entries.iter().map(|(key, item)| (key, Self::data(item, secrets))))
            }
            Value::Secret(secret) => Self::secret("secret", secret, secrets),
            Value::Jinja(expression) => Self::Template(format!("{{{{ {expression} }}}}")),
            // YAML 1.1 takes `1e21` for text.
            Value::Float(number) if format!("{number:?}").contains('e') => {
                Self::Template(format!("{{{{ '{number:?}' | float }}}}"))
            }
            scalar => Self::Scalar(scalar.clone()),
        }
    }

    /// A host's variable, in which the inventory's own Jinja is kept.
    pub fn variable(value: &Value, secrets: &mut SecretStore) -> Self {
        match (crate::resource::jinja(value), value) {
            (Some(text), _) => Self::Template(text.into()),
            (_, Value::List(items)) => {
                Self::List(items.iter().map(|item| Self::variable(item, secrets)).collect())
            }
            (_, Value::Map(entries)) => {
                Self::map(entries.iter().map(|(key, item)| (key, Self::variable(item, secrets))))
            }
            (_, Value::Secret(secret)) => Self::secret("variable", secret, secrets),
            _ => Self::data(value, secrets),
        }
    }

    /// Stores with different prefixes can be merged.
    fn secret(prefix: &str, secret: &Value, secrets: &mut SecretStore) -> Self {
        let name = format!("{prefix}{}", secrets.len() + 1);
        secrets.insert(name.clone(), secret.to_json());
        Self::Template(format!("{{{{ lookup('clouni.clouni.secret', '{name}') }}}}"))
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        let Self::Map(entries) = self else { return None };
        entries.iter().find(|(other, _)| other == key).map(|(_, value)| value)
    }

    /// Sets an entry of a map, in its place if there is one.
    pub fn set(&mut self, key: &str, value: Self) {
        let Self::Map(entries) = self else { return };
        match entries.iter_mut().find(|(other, _)| other == key) {
            Some((_, old)) => *old = value,
            None => entries.push((key.into(), value)),
        }
    }

    /// Returns whether there was such an entry.
    pub fn remove(&mut self, key: &str) -> bool {
        let Self::Map(entries) = self else { return false };
        entries.extract_if(.., |(other, _)| other == key).count() > 0
    }

    /// The tasks of a play.
    pub fn tasks(&mut self) -> &mut [Self] {
        let Self::Map(entries) = self else { return &mut [] };
        match entries.iter_mut().find(|(key, _)| key == "tasks") {
            Some((_, Self::List(tasks))) => tasks,
            _ => &mut [],
        }
    }

    pub fn text(&self) -> String {
        serde_saphyr::to_string(self).expect("a document is plain data")
    }
}

/// A TOSCA template, in which each [`Value::Jinja`] is text with Jinja in it.
pub fn template_text(template: &Value) -> String {
    fn part(value: &Value) -> Yaml {
        match value {
            Value::List(items) => Yaml::List(items.iter().map(part).collect()),
            Value::Map(entries) => Yaml::map(entries.iter().map(|(key, item)| (key, part(item)))),
            Value::Jinja(text) => Yaml::Template(text.clone()),
            Value::String(text) if is_word(text) => Yaml::Word(text.clone()),
            scalar => Yaml::Scalar(scalar.clone()),
        }
    }
    fn is_word(text: &str) -> bool {
        text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c))
    }
    part(template).text()
}

impl<T: Into<Value>> From<T> for Yaml {
    fn from(scalar: T) -> Self {
        Self::Scalar(scalar.into())
    }
}

impl Serialize for Yaml {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            // Ansible resolves a tagged scalar's type afresh, so `!unsafe "22.10"` would be a number.
            // Text with none of Jinja's marks is safe untagged.
            Self::Scalar(Value::String(text))
                if ["{{", "{%", "{#", "#jinja2:"].iter().any(|mark| text.contains(mark)) =>
            {
                Tagged(DoubleQuoted(text), Some("!unsafe".into())).serialize(serializer)
            }
            Self::Scalar(Value::String(text)) | Self::Template(text) => {
                DoubleQuoted(text).serialize(serializer)
            }
            Self::Word(text) => text.serialize(serializer),
            Self::Scalar(scalar) => scalar.to_json().serialize(serializer),
            Self::List(items) => serializer.collect_seq(items),
            Self::Map(entries) => {
                serializer.collect_map(entries.iter().map(|(key, value)| (key, value)))
            }
        }
    }
}
