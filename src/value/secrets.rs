//! The secret texts of a run, for masking them wherever they turn up.

use std::collections::BTreeSet;

use super::{MASK, Value};

#[derive(Clone, Debug, Default)]
pub struct Secrets(BTreeSet<String>);

impl Secrets {
    pub fn learn(&mut self, value: &Value) {
        for text in value.secret_texts() {
            // Commands strip a final newline, and logs break a key into its lines.
            let lines = text.lines().map(str::trim).filter(|line| line.len() >= 8);
            self.0.extend(lines.chain([text.trim()]).map(String::from));
            let mut forms = BTreeSet::from([as_python(&text), text]);
            // JSON within JSON is escaped twice.
            for _ in 0..2 {
                forms.extend(Vec::from_iter(forms.iter().flat_map(|form| as_json(form))));
            }
            self.0.extend(forms);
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

/// Within the quotes of a JSON string: as it is, and in ASCII alone, as Python writes it.
fn as_json(text: &str) -> [String; 2] {
    let quoted = serde_json::Value::from(text).to_string();
    let inner = &quoted[1..quoted.len() - 1];
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ ..0x7f) => char::from(byte).into(),
        _ => format!("\\u{unit:04x}"),
    };
    [inner.into(), inner.encode_utf16().map(escape).collect()]
}

/// Within the quotes of Python's `repr`, which is how Jinja prints a list or a map.
fn as_python(text: &str) -> String {
    let escape = |c: char| match c {
        '\\' | '\n' | '\r' | '\t' => c.escape_default().to_string(),
        '\'' if text.contains('"') => r"\'".into(),
        _ if c.is_control() => format!("\\x{:02x}", u32::from(c)),
        _ => c.into(),
    };
    text.chars().map(escape).collect()
}
