//! The secret texts of a run, for masking them wherever they turn up.

use std::collections::BTreeSet;

use super::{MASK, Value};

#[derive(Clone, Debug, Default)]
pub struct Secrets(BTreeSet<String>);

impl Secrets {
    pub fn learn(&mut self, value: &Value) {
        for text in value.secret_texts() {
            let quoted = serde_json::Value::from(text.as_str()).to_string();
            self.0.insert(quoted[1..quoted.len() - 1].into());
            // Commands strip a final newline, and logs break a key into its lines.
            self.0.extend(
                text.lines().map(str::trim).filter(|line| line.len() >= 8).map(String::from),
            );
            self.0.extend([text.trim().to_owned(), text]);
        }
        self.0.remove("");
    }

    /// The longest first, so that one within another leaves nothing of either.
    pub fn texts(&self) -> Vec<String> {
        let mut texts = Vec::from_iter(self.0.iter().cloned());
        texts.sort_by_key(|text| std::cmp::Reverse(text.len()));
        texts
    }

    pub fn mask(&self, text: &str) -> String {
        self.texts().iter().fold(text.into(), |text, secret| text.replace(secret, MASK))
    }

    pub fn are_in(&self, text: &str) -> bool {
        self.0.iter().any(|secret| text.contains(secret))
    }

    /// Marks each text within `value` that holds a secret.
    pub fn mark(&self, value: Value) -> Value {
        match value {
            Value::String(text) if self.are_in(&text) => Value::String(text).into_secret(),
            Value::List(items) => {
                Value::List(items.into_iter().map(|item| self.mark(item)).collect())
            }
            Value::Map(entries) => {
                Value::Map(entries.into_iter().map(|(k, v)| (k, self.mark(v))).collect())
            }
            other => other,
        }
    }
}
