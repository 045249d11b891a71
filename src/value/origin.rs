//! Tracing a secret back to the inputs that it was made from, so that a file can name those instead.

use super::{Map, Value};

#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Text(String),
    /// An input's name, and then the keys that lead to a part of it.
    Input(Vec<String>),
}

/// A secret shorter than this may stand in a text by chance.
const DISTINCT: usize = 6;

/// The pieces that give `secret` when joined. `None` if it holds no secret input whole, or if
/// there is no telling where.
pub fn trace(secret: &Value, inputs: &Map) -> Option<Vec<Piece>> {
    let parts = secret_parts(inputs);
    if let Some((path, _)) = parts.iter().find(|(_, part)| *part == secret.revealed()) {
        return Some(vec![Piece::Input(path.clone())]);
    }
    let mut texts: Vec<_> = parts.iter().filter_map(|(path, v)| Some((path, v.text()?))).collect();
    texts.retain(|(_, text)| !text.is_empty());
    texts.sort_by_key(|(_, text)| std::cmp::Reverse(text.len()));
    let (mut pieces, mut rest) = (Vec::new(), secret.as_str()?);
    let mut lengths = Vec::new();
    while let Some((at, path, text)) = (texts.iter())
        .filter_map(|(path, text)| Some((rest.find(text)?, path, text)))
        .min_by_key(|&(at, ..)| at)
    {
        pieces.extend([Piece::Text(rest[..at].into()), Piece::Input(path.to_vec())]);
        rest = &rest[at + text.len()..];
        lengths.push(text.len());
    }
    let is_traced = lengths.len() == 1 || lengths.iter().min().is_some_and(|&n| n >= DISTINCT);
    pieces.push(Piece::Text(rest.into()));
    pieces.retain(|piece| *piece != Piece::Text(String::new()));
    is_traced.then_some(pieces)
}

/// Whether `secret` may hold a secret input, or be a piece of one, as `token` cuts.
pub fn overlaps_input(secret: &Value, inputs: &Map) -> bool {
    let mut wholes = inputs.values().flat_map(Value::secret_texts);
    wholes.any(|whole| {
        secret.secret_texts().iter().any(|text| whole.contains(text) || text.contains(&whole))
    })
}

fn secret_parts(inputs: &Map) -> Vec<(Vec<String>, &Value)> {
    let mut pending: Vec<_> = inputs.iter().map(|(n, v)| (vec![n.clone()], v, false)).collect();
    let mut parts = Vec::new();
    while let Some((path, value, is_within_secret)) = pending.pop() {
        let is_secret = is_within_secret || matches!(value, Value::Secret(_));
        let children: Vec<(String, &Value)> = match value.revealed() {
            Value::Map(entries) => entries.iter().map(|(key, item)| (key.clone(), item)).collect(),
            Value::List(items) => (0..).map(|at: usize| at.to_string()).zip(items).collect(),
            _ => Vec::new(),
        };
        let below = |(key, item)| ([path.clone(), vec![key]].concat(), item, is_secret);
        pending.extend(children.into_iter().map(below));
        parts.extend(is_secret.then_some((path, value.revealed())));
    }
    parts
}
