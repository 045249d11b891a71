//! Building expressions, and taking them apart.

use crate::address::ResourceAddr;
use crate::resource::Exprs;
use crate::value::{Expr, Value};

pub fn exprs<const N: usize>(entries: [(&str, Expr); N]) -> Exprs {
    entries.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

/// The entries of a JSON object that are not null.
pub fn literals(json: serde_json::Value) -> Exprs {
    let Value::Map(entries) = Value::from(json) else { return Exprs::new() };
    let set = entries.into_iter().filter(|(_, value)| *value != Value::Null);
    set.map(|(name, value)| (name, value.into())).collect()
}

pub fn id_of(address: &ResourceAddr) -> Expr {
    Expr::Resource(address.clone(), "id".into())
}

/// The same value with its lists and maps as expressions, so that parts can be taken and replaced.
pub fn opened(expr: Expr) -> Expr {
    match expr {
        Expr::Literal(Value::List(items)) => {
            Expr::List(items.into_iter().map(|i| opened(i.into())).collect())
        }
        Expr::Literal(Value::Map(map)) => {
            Expr::Map(map.into_iter().map(|(k, v)| (k, opened(v.into()))).collect())
        }
        Expr::List(items) => Expr::List(items.into_iter().map(opened).collect()),
        Expr::Map(entries) => Expr::Map(entries.into_iter().map(|(k, v)| (k, opened(v))).collect()),
        other => other,
    }
}

/// One literal, if it reads nothing.
pub fn closed(expr: Expr) -> Expr {
    expr.evaluate_early().ok().filter(Value::is_known).map_or(expr, Expr::Literal)
}

/// A scalar as text, if the template alone gives it.
pub fn text(expr: &Expr) -> Option<String> {
    expr.evaluate_early().ok()?.text()
}

/// The items of a list. Any other value is a list of one.
pub fn items(expr: Option<Expr>) -> Vec<Expr> {
    match expr.map(opened) {
        Some(Expr::List(items)) => items,
        other => other.into_iter().collect(),
    }
}
