//! Finding what a `node_filter` describes among the things that a cloud has.

use std::cmp::Reverse;

use serde_json::json;

use super::lower::{Draft, Lowered};
use super::mapping::Mapping;
use crate::diagnostic::Span;
use crate::provider::cloud::{Os, choose};
use crate::provider::fields::list;
use crate::provider::{Context, Provider};
use crate::resource::Object;
use crate::tosca::units;
use crate::value::{Map, Value};

/// In a filter for an image, these mean what they do in a Compute's `os`.
const OS_KEYS: [&str; 4] = ["architecture", "type", "distribution", "version"];

fn os(wanted: &Map, span: &Span) -> Os {
    let words =
        OS_KEYS.into_iter().filter_map(|key| Some((key, wanted.get(key)?.text()?.to_lowercase())));
    Os { span: span.clone(), wanted: words.collect() }
}

impl Mapping {
    /// What a lookup searches among, each once.
    pub fn listed<'a>(&self, context: &Context<'a>) -> Vec<&'a Object> {
        let own = self.kind.as_ref().map(|kind| &context.state.records.kinds[kind].list.name);
        let names = self.listings.iter().chain(own.filter(|_| self.listings.is_empty()));
        let mut seen = std::collections::HashSet::new();
        names
            .flat_map(|name| context.listed(name))
            .filter(|object| seen.insert(object.id()))
            .collect()
    }

    pub fn field<'a>(&'a self, key: &'a str) -> &'a str {
        self.filters.get(key).map_or(key, String::as_str)
    }

    /// In the unit of the object's field.
    pub fn minimum(&self, key: &str, wanted: &Value) -> Option<f64> {
        let (text, unit) = (wanted.text()?, *self.minimums.get(key)?);
        let bare =
            text.parse::<f64>().ok().map(|n| n * self.scales.get(key).map_or(1.0, |&s| s as f64));
        bare.or_else(|| Some(units::bytes(&text)? as f64 / unit as f64))
    }

    fn admits(&self, object: &Object, key: &str, wanted: &Value) -> bool {
        let found = object.value(self.field(key));
        match (self.minimum(key, wanted), &found, wanted) {
            (Some(least), ..) => {
                object.at(self.field(key)).as_f64().is_some_and(|has| has >= least)
            }
            (_, Value::Integer(found), Value::Float(wanted)) => *found as f64 == *wanted,
            _ => {
                found == *wanted.revealed()
                    || (found.text().is_some() && found.text() == wanted.text())
            }
        }
    }
}

impl<'a> Draft<'a> {
    /// A field of the one object that is meant, and its name. A choice stays while the filter does,
    /// so that a newer image, or one that is withdrawn, rebuilds nothing.
    pub fn find(
        &mut self,
        target: &Mapping,
        wanted: &Map,
        take: &str,
        span: &Span,
    ) -> Lowered<(Value, Value)> {
        let note = format!("{} {}", target.noun, Value::Map(wanted.clone()));
        let kept = self.record().and_then(|record| record.notes.get(&note));
        let choice = match kept {
            Some(Value::Map(kept)) => kept.clone(),
            _ => {
                let direct = wanted
                    .first()
                    .filter(|(key, _)| wanted.len() == 1 && target.direct.contains(key));
                let unlisted = direct.map(|(_, id)| Object(json!({"id": id.to_json()})));
                let object = self
                    .choose(target, wanted, span)
                    .or_else(|none| unlisted.as_ref().ok_or(none))?;
                let login =
                    choose::login(Some(object), &os(wanted, span)).filter(|_| target.is_image);
                let login = login.map(|usual| self.local_login(usual));
                let fields = [("value", object.value(take)), ("name", object.value("name"))];
                let fields = fields.into_iter().chain(login.map(|login| ("login", login.into())));
                fields.map(|(key, value)| (key.into(), value)).collect()
            }
        };
        let field = |name: &str| choice.get(name).cloned();
        self.resource.notes.extend(field("login").map(|login| ("login".into(), login)));
        let value = field("value").unwrap_or_default();
        let found =
            (value.clone(), field("name").filter(|name| *name != Value::Null).unwrap_or(value));
        self.resource.notes.insert(note, Value::Map(choice));
        Ok(found)
    }

    fn local_login(&self, usual: String) -> String {
        let provider = self.context.state.cluster.settings.provider.parse::<Provider>();
        match provider.ok().and_then(Provider::cloud) {
            Some(cloud) => cloud.terms().login(usual),
            None => usual,
        }
    }

    fn choose(&self, target: &Mapping, wanted: &Map, span: &Span) -> Lowered<&'a Object> {
        let (all, noun) = (target.listed(self.context), &target.noun);
        let is_os = |key: &str| target.is_image && OS_KEYS.contains(&key);
        // Python Clouni took a Compute's disk for an instance type's own storage, which few have.
        let plain = || wanted.iter().filter(|(key, _)| !is_os(key) && *key != "storage");
        let fits = |object: &&Object| plain().all(|(key, value)| target.admits(object, key, value));
        let mut found: Vec<_> = all.iter().copied().filter(fits).collect();
        if !target.minimums.is_empty() {
            found.retain(|object| object.at("is_disabled") != true);
            let size = |object: &Object| {
                Vec::from_iter(
                    target.minimums.keys().map(|key| object.at(target.field(key)).as_u64()),
                )
            };
            // An image is for x86 unless it says otherwise.
            let is_arm = |object: &Object| object.at("architectures").to_string().contains("arm64");
            found.sort_by_key(|object| (is_arm(object), size(object), object.id()));
            found.truncate(1);
        } else if wanted.keys().any(|key| is_os(key)) {
            let os = os(wanted, span);
            found = choose::ranked_images(found, &os);
            found.truncate(1);
            found.retain(|image| choose::image_fits(image, &os));
        } else if target.is_image {
            found.sort_by_key(|image| (Reverse(image.text("created_at")), image.id()));
            found.truncate(1);
        }
        let described = Value::Map(wanted.clone());
        match found[..] {
            [one] => Ok(one),
            [] => {
                let mut names: Vec<_> =
                    all.iter().map(|it| it.text("name")).filter(|name| !name.is_empty()).collect();
                names.sort_unstable();
                let missing =
                    self.error(span, &format!("no {noun} matches {described}"), "wanted here");
                let name = wanted.get("name").and_then(Value::as_str).unwrap_or_default();
                Err(Box::new(
                    missing.help(format!("there are {}", list(names.clone()))).suggest(name, names),
                ))
            }
            _ => {
                let several = self.error(
                    span,
                    &format!("more than one {noun} matches {described}"),
                    "wanted here",
                );
                Err(Box::new(
                    several
                        .help(format!("give its `id`: {}", list(found.iter().map(|it| it.id())))),
                ))
            }
        }
    }
}
