//! Finding what a `node_filter` describes among the things that a cloud has.

use std::cmp::Reverse;

use super::lower::{Draft, Lowered};
use super::mapping::Mapping;
use crate::diagnostic::Span;
use crate::provider::choose::{self, OS_KEYS};
use crate::provider::fields::list;
use crate::resource::Object;
use crate::tosca::units;
use crate::value::{Map, Value};

impl Mapping {
    fn field<'a>(&'a self, key: &'a str) -> &'a str {
        self.filters.get(key).map_or(key, String::as_str)
    }

    /// In the unit of the object's field.
    fn minimum(&self, key: &str, wanted: &Value) -> Option<f64> {
        let (text, unit) = (wanted.text()?, *self.minimums.get(key)?);
        let bare = text.parse::<f64>().ok().map(|n| n * self.scales.get(key).map_or(1.0, |&s| s as f64));
        bare.or_else(|| Some(units::bytes(&text)? as f64 / unit as f64))
    }

    fn admits(&self, object: &Object, key: &str, wanted: &Value) -> bool {
        let found = object.value(self.field(key));
        match (self.minimum(key, wanted), &found, wanted) {
            (Some(least), ..) => object.at(self.field(key)).as_f64().is_some_and(|has| has >= least),
            (_, Value::Integer(found), Value::Float(wanted)) => *found as f64 == *wanted,
            _ => found == *wanted.revealed() || (found.text().is_some() && found.text() == wanted.text()),
        }
    }
}

impl<'a> Draft<'a> {
    pub fn listed(&self, target: &Mapping) -> Vec<&'a Object> {
        let own = target.kind.as_ref().map(|kind| &self.context.state.records.kinds[kind].list.name);
        let names = target.listings.iter().chain(own.filter(|_| target.listings.is_empty()));
        names.filter_map(|name| self.context.listings.get(name)).flatten().collect()
    }

    /// A field of the one object that is meant, and its name. A choice stays while the filter does,
    /// so that a newer image, or one that is withdrawn, rebuilds nothing.
    pub fn find(&mut self, target: &Mapping, wanted: &Map, take: &str, span: &Span) -> Lowered<(Value, Value)> {
        let note = format!("{} {}", target.noun, Value::Map(wanted.clone()));
        let kept = self.record().and_then(|record| record.notes.get(&note));
        let choice = match kept {
            Some(Value::Map(kept)) => kept.clone(),
            _ => {
                let object = self.choose(target, wanted, span)?;
                let login = target.is_image.then(|| choose::login_of(object)).flatten();
                let fields = [("value", object.value(take)), ("name", object.value("name"))];
                let fields = fields.into_iter().chain(login.map(|login| ("login", login.into())));
                fields.map(|(key, value)| (key.into(), value)).collect()
            }
        };
        let field = |name: &str| choice.get(name).cloned();
        self.resource.notes.extend(field("login").map(|login| ("login".into(), login)));
        let value = field("value").unwrap_or_default();
        let found = (value.clone(), field("name").filter(|name| *name != Value::Null).unwrap_or(value));
        self.resource.notes.insert(note, Value::Map(choice));
        Ok(found)
    }

    fn choose(&self, target: &Mapping, wanted: &Map, span: &Span) -> Lowered<&'a Object> {
        let (all, noun) = (self.listed(target), &target.noun);
        let is_os = |key: &str| target.is_image && OS_KEYS.contains(&key);
        // Python Clouni took a Compute's disk for an instance type's own storage, which few have.
        let plain = || wanted.iter().filter(|(key, _)| !is_os(key) && *key != "storage");
        let fits = |object: &&Object| plain().all(|(key, value)| target.admits(object, key, value));
        let mut found: Vec<_> = all.iter().copied().filter(fits).collect();
        if !target.minimums.is_empty() {
            found.retain(|object| object.at("is_disabled") != true);
            let size = |object: &Object| Vec::from_iter(target.minimums.keys().map(|key| object.at(target.field(key)).as_u64()));
            // An image is for x86 unless it says otherwise.
            let is_arm = |object: &Object| object.at("architectures").to_string().contains("arm64");
            found.sort_by_key(|object| (is_arm(object), size(object), object.id()));
            found.truncate(1);
        } else if wanted.keys().any(|key| is_os(key)) {
            found = Vec::from_iter(choose::best_image(&found, wanted, span));
        } else if target.is_image {
            found.sort_by_key(|image| (Reverse(image.text("created_at")), image.id()));
            found.truncate(1);
        }
        let described = Value::Map(wanted.clone());
        match found[..] {
            [one] => Ok(one),
            [] => {
                let mut names: Vec<_> = all.iter().map(|it| it.text("name")).filter(|name| !name.is_empty()).collect();
                names.sort_unstable();
                let missing = self.error(span, &format!("no {noun} matches {described}"), "wanted here");
                let name = wanted.get("name").and_then(Value::as_str).unwrap_or_default();
                Err(Box::new(missing.help(format!("there are {}", list(names.clone()))).suggest(name, names)))
            }
            _ => {
                let several = self.error(span, &format!("more than one {noun} matches {described}"), "wanted here");
                Err(Box::new(several.help(format!("give its `id`: {}", list(found.iter().map(|it| it.id()))))))
            }
        }
    }
}
