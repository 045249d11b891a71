//! Comparing a nested property, such as a manifest, with the fuller one that a cloud keeps.

use super::{Reason, different_keys};
use crate::value::Value;

/// What has become of the parts of `sent`, without the defaults and all else that was added.
pub fn project(sent: &Value, found: &Value) -> Value {
    match (sent, found) {
        _ if is_within(sent, found) => sent.clone(),
        (Value::Secret(_), _) => found.clone().into_secret(),
        (Value::Map(old), Value::Map(new)) => {
            let kept = old.iter().filter_map(|(key, sent)| {
                let found = new.get(key).unwrap_or(&Value::Null);
                (*found != Value::Null || is_within(sent, found))
                    .then(|| (key.clone(), project(sent, found)))
            });
            Value::Map(kept.collect())
        }
        (Value::List(old), Value::List(new)) if old.len() == new.len() => {
            Value::List(old.iter().zip(new).map(|(sent, found)| project(sent, found)).collect())
        }
        _ if sent.has_secret() => found.clone().into_secret(),
        _ => found.clone(),
    }
}

fn is_within(sent: &Value, found: &Value) -> bool {
    match (sent.revealed(), found) {
        (Value::Null, _) => true,
        (Value::Map(old), Value::Map(new)) => {
            old.iter().all(|(key, sent)| is_within(sent, new.get(key).unwrap_or(&Value::Null)))
        }
        // Others may add to a list of things. A list of words, such as a command, is one value.
        (Value::List(old), Value::List(new)) if matches!(old.first(), Some(Value::Map(_))) => {
            old.iter().all(|sent| new.iter().any(|found| is_within(sent, found)))
        }
        (Value::List(old), Value::List(new)) => {
            old.is_empty()
                || (old.len() == new.len() && old.iter().zip(new).all(|(a, b)| is_within(a, b)))
        }
        // The server leaves out what is empty, and fills in some of it.
        (Value::Map(old), Value::Null) => old.values().all(|sent| is_within(sent, found)),
        (Value::List(old), Value::Null) => old.is_empty(),
        (Value::Bool(false) | Value::Integer(0), Value::Null) => true,
        (Value::String(old), Value::Null) => old.is_empty(),
        (old, new) => old == new || is_same_amount(old, new),
    }
}

/// The server rewrites a quantity, such as `0.5` to `500m` or `1024Mi` to `1Gi`.
fn is_same_amount(sent: &Value, found: &Value) -> bool {
    let amount = |value: &Value| {
        let text = value.text()?;
        let number = text.trim_end_matches(char::is_alphabetic);
        let unit = &text[number.len()..];
        let power =
            |units: [&str; 5]| units.iter().position(|u| *u == unit).map(|at| at as i32 + 1);
        let factor = match unit {
            "" => 1.0,
            "m" => 1e-3,
            _ => power(["k", "M", "G", "T", "P"])
                .map(|n| 1000_f64.powi(n))
                .or_else(|| Some(1024_f64.powi(power(["Ki", "Mi", "Gi", "Ti", "Pi"])?)))?,
        };
        let is_plain_text = unit.is_empty() && value.as_str().is_some();
        Some(((number.parse::<f64>().ok()? * factor * 1e3).round(), is_plain_text))
    };
    // The versions `1.1` and `1.10` differ.
    amount(sent).zip(amount(found)).is_some_and(|(a, b)| a.0 == b.0 && !(a.1 && b.1))
}

/// One reason for each part that differs, under its path.
pub fn differences(path: &str, old: Option<&Value>, new: Option<&Value>) -> Vec<Reason> {
    let below = |key: &dyn std::fmt::Display| format!("{path}.{key}");
    match (old, new) {
        (Some(Value::Map(old)), Some(Value::Map(new))) => different_keys(old, new)
            .flat_map(|key| differences(&below(key), old.get(key), new.get(key)))
            .collect(),
        (Some(Value::List(old)), Some(Value::List(new))) if old.len() == new.len() => {
            let pairs = old.iter().zip(new).enumerate().filter(|(_, (old, new))| old != new);
            pairs
                .flat_map(|(at, (old, new))| differences(&below(&at), Some(old), Some(new)))
                .collect()
        }
        _ => vec![Reason::Value {
            subject: format!("`{}`", path.trim_start_matches('.')),
            old: old.cloned(),
            new: new.cloned(),
        }],
    }
}
