//! The forms in which a type's property differs from its kind's, and paths into nested properties.

use base64::Engine;
use serde::Deserialize;

use crate::provider::cloud::{choose::GIB, parse_remote};
use crate::provider::expr::{items, text};
use crate::provider::fields::parse_pairs;
use crate::resource::Exprs;
use crate::tosca::units;
use crate::value::{Expr, Value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    #[default]
    Plain,
    /// It takes the cluster's prefix.
    Name,
    /// Left out, it is the cluster's key.
    PublicKey,
    /// The cloud's field holds the cluster's mark instead.
    Mark,
    Text,
    Integer,
    Gib,
    Cidr,
    Base64,
    /// A map, or `key=value,key=value`.
    Pairs,
    SubPorts,
    /// AWS's rules, one for each of `ports`.
    Rules,
}

/// In a path, `0` is the one item of a list.
pub fn put(into: &mut Exprs, path: &str, value: Expr) {
    let Some((first, rest)) = path.split_once('.') else {
        return drop(into.insert(path.into(), value));
    };
    let (blank, rest) = match rest.strip_prefix("0.") {
        Some(rest) => (Expr::List(vec![Expr::Map(Exprs::new())]), rest),
        None => (Expr::Map(Exprs::new()), rest),
    };
    if let Some(inner) = entries(into.entry(first.into()).or_insert(blank)) {
        put(inner, rest, value);
    }
}

/// Removes a part, and what that leaves empty.
pub fn take(from: &mut Exprs, path: &str) -> Option<Expr> {
    let Some((first, rest)) = path.split_once('.') else { return from.shift_remove(path) };
    let inner = entries(from.get_mut(first)?)?;
    let taken = take(inner, rest.trim_prefix("0."));
    if inner.is_empty() {
        from.shift_remove(first);
    }
    taken
}

fn entries(expr: &mut Expr) -> Option<&mut Exprs> {
    match expr {
        Expr::Map(entries) => Some(entries),
        Expr::List(items) if items.len() == 1 => entries(&mut items[0]),
        _ => None,
    }
}

impl Form {
    /// Fails with what the value must be.
    pub fn lower(self, expr: Expr) -> Result<Expr, &'static str> {
        let value = expr.evaluate_early().unwrap_or_default();
        let parsed = |expected, parse: &dyn Fn(&str) -> Option<Value>| {
            let result = value.text().and_then(|text| parse(&text)).ok_or(expected)?;
            Ok(if value.has_secret() { result.into_secret() } else { result }.into())
        };
        match self {
            Self::SubPorts => Ok(Expr::List(items(Some(expr)).into_iter().map(sub_port).collect())),
            Self::Rules => {
                let each: Result<Vec<_>, _> = items(Some(expr)).into_iter().map(rules).collect();
                Ok(Expr::List(each?.concat()))
            }
            Self::Text => parsed("text", &|text| Some(text.into())),
            Self::Integer => parsed("a number", &|text| text.parse().ok().map(Value::Integer)),
            Self::Gib => parsed("a size", &|text| {
                Some(Value::Integer(units::bytes(text)?.div_ceil(GIB).try_into().ok()?))
            }),
            Self::Cidr if value.is_known() => {
                parsed("an address or a CIDR", &|text| Some(parse_remote(text)?.to_string().into()))
            }
            Self::Base64 => parsed("text that is known before the deploy", &|text| {
                Some(base64::prelude::BASE64_STANDARD.encode(text).into())
            }),
            Self::Pairs if value.as_str().is_some() => {
                parsed("a map, or of the form `key=value,key=value`", &parse_pairs)
            }
            _ => Ok(expr),
        }
    }

    /// The reverse of [`Self::lower`]. `None` if the value has no such form.
    pub fn raise(self, expr: &Expr) -> Option<Expr> {
        match self {
            Self::Gib => Some(format!("{} GiB", text(expr)?).into()),
            Self::Base64 => {
                let value = expr.evaluate_early().ok()?;
                let bytes = base64::prelude::BASE64_STANDARD.decode(value.text()?).ok()?;
                let plain = Value::from(String::from_utf8(bytes).ok()?);
                Some(if value.has_secret() { plain.into_secret() } else { plain }.into())
            }
            Self::SubPorts => Some(Expr::List(
                items(Some(expr.clone()))
                    .into_iter()
                    .map(|p| renamed(p, "port", "port_id"))
                    .collect(),
            )),
            Self::Mark => None,
            _ => Some(expr.clone()),
        }
    }
}

fn renamed(mut map: Expr, old: &str, new: &str) -> Expr {
    if let Expr::Map(entries) = &mut map
        && let Some(value) = entries.shift_remove(old)
    {
        entries.shift_insert(0, new.into(), value);
    }
    map
}

fn sub_port(port: Expr) -> Expr {
    let mut port = renamed(port, "port_id", "port");
    if let Some(segment) = entries(&mut port).and_then(|port| port.get_mut("segmentation_id")) {
        *segment = Form::Integer.lower(segment.clone()).unwrap_or_else(|_| segment.clone());
    }
    port
}

fn rules(rule: Expr) -> Result<Vec<Expr>, &'static str> {
    const EXPECTED: &str = "rules that each have `proto`, a source such as `cidr_ip`, and for TCP and UDP `ports` or `from_port` and `to_port`";
    let Expr::Map(mut rule) = rule else { return Err(EXPECTED) };
    let ports = items(rule.shift_remove("ports"));
    let protocol = rule.get("proto").and_then(text).ok_or(EXPECTED)?.to_lowercase();
    let protocol = if protocol == "all" { "-1" } else { &protocol };
    rule.insert("proto".into(), protocol.into());
    if let Some(source) = rule.get_mut("cidr_ip") {
        *source = Form::Cidr.lower(source.clone())?;
    }
    let has_source = ["cidr_ip", "cidr_ipv6", "group_id"].iter().any(|key| rule.contains_key(*key));
    let has_range = rule.contains_key("from_port") && rule.contains_key("to_port");
    let ranged = |first: i64, last: i64| {
        let range = [("from_port", first), ("to_port", last)]
            .map(|(key, port)| (key.into(), Value::Integer(port).into()));
        Expr::Map(rule.clone().into_iter().chain(range).collect())
    };
    let of_port = |port: &Expr| {
        let port = text(port)?;
        let (first, last) = port.split_once('-').unwrap_or((&port, &port));
        Some(ranged(first.trim().parse().ok()?, last.trim().parse().ok()?))
    };
    match (protocol, &ports[..]) {
        _ if !has_source => Err(EXPECTED),
        (_, [_, ..]) => ports.iter().map(of_port).collect::<Option<_>>().ok_or(EXPECTED),
        _ if has_range || protocol == "-1" => Ok(vec![Expr::Map(rule)]),
        ("icmp", _) => Ok(vec![ranged(-1, -1)]),
        _ => Err(EXPECTED),
    }
}
