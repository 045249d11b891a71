//! The tasks that look things up in a cloud, and that make and delete resources.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;

use super::jinja::{Reader, along, quoted, source};
use super::{Unfit, Writer, assertion, builtin, data, jinja, map};
use crate::address::{NodeName, variable_name};
use crate::ansible::document::Yaml;
use crate::ansible::playbook::{RESULT, call_task};
use crate::resource::{Call, Deletion, Kind, Listing, Resource, Search, Wanted};
use crate::value::{Map, Value};

/// A cloud is asked this often, three seconds apart, before the playbook gives up on a resource.
const LOOKS: i64 = 400;

fn answer(call: &Call) -> String {
    along(RESULT, call.result.split('.'))
}

fn removal(kind: &Kind) -> impl Iterator<Item = &Call> {
    [&kind.delete].into_iter().chain(&kind.sweep)
}

/// The listed objects that have these values in these fields.
fn having(listing: &Listing, wanted: &[(&str, String)]) -> String {
    let test = |(field, value): &(&str, String)| {
        let path = quoted(listing.call.path(field));
        format!(" | selectattr({path}, 'defined') | selectattr({path}, 'eq', {value})")
    };
    format!("{}{} | list", answer(&listing.call), wanted.iter().map(test).collect::<String>())
}

/// `object` is one that `call` answers with.
fn attributes(kind: &Kind, call: &Call, object: &str) -> Map {
    let read = |field| along(object, call.path(field).split('.'));
    let named = kind
        .attributes
        .iter()
        .map(|(name, field)| (name.clone(), jinja(read(field) + " | default(none)")));
    named.chain([("id".into(), jinja(read("id")))]).collect()
}

impl<'a> Writer<'a> {
    fn call(&self, name: &str, call: &Call, values: &Map, node: Option<&NodeName>) -> Yaml {
        let mut task = call_task(name, &call.module, data(&call.arguments_with(values)));
        self.job.extra.keywords(node).iter().for_each(|(key, value)| task.set(key, data(value)));
        task
    }

    fn list(&self, name: &str, listing: &Listing) -> Yaml {
        self.call(name, &listing.call, &Map::new(), None)
    }

    fn wait(&mut self, name: &str, listing: &Listing, until: &str) {
        let mut task = self.list(name, listing);
        task.set("until", format!("{RESULT} is not failed and ({until})").into());
        task.set("retries", Value::Integer(LOOKS).into());
        task.set("delay", Value::Integer(3).into());
        self.tasks.push(task);
    }

    pub(super) fn search(&mut self, search: &Search) {
        let Search { name, listing, fields, wanted } = search;
        let wanted = match wanted {
            Wanted::Given(value) => source(value),
            Wanted::Asked(_) => format!("(clouni_answers.{name} | string)"),
        };
        let each: Vec<_> =
            fields.iter().map(|field| having(listing, &[(field, wanted.clone())])).collect();
        let found = format!("((({})) | unique)", each.join(") + ("));
        self.tasks.push(self.list(&format!("List the {}", listing.name), listing));
        let words = quoted(&format!(" of the {} have the {} ", listing.name, fields.join(" or ")));
        let message =
            jinja(format!("{found} | length ~ {words} ~ {wanted} ~ ', and {name} must be one.'"));
        self.tasks.push(assertion(
            &format!("Find {name}"),
            format!("{found} | length == 1"),
            message,
        ));
        let kept = map([(&search.found(), jinja(format!("{found} | first")))]);
        self.tasks.push(builtin(&format!("Keep {name}"), "set_fact", &kept));
    }

    /// Ansible's modules would take over whatever has a wanted name.
    pub(super) fn refuse_taken_names(&mut self) {
        let mut claims: BTreeMap<_, BTreeMap<_, Vec<Value>>> = BTreeMap::new();
        for resource in self.job.deployment.resources() {
            let Some(claim) = &self.job.kinds[&resource.kind].claim else { continue };
            let known = |name: &String| {
                resource
                    .properties
                    .get(name)
                    .map(|it| it.evaluate_early().ok().filter(Value::is_known))
            };
            // Nothing can be in the way within something that is yet to be made.
            let (Some(Some(wanted)), within @ (None | Some(Some(_)))) =
                (known(&claim.property), claim.within.as_ref().and_then(known))
            else {
                continue;
            };
            claims
                .entry(&resource.kind)
                .or_default()
                .entry(within.flatten().map(|it| source(&it)))
                .or_default()
                .push(wanted);
        }
        for (kind, places) in claims {
            let Kind { noun, list, claim: Some(claim), .. } = &self.job.kinds[kind] else {
                continue;
            };
            self.tasks.push(self.list(&format!("List the {}", list.name), list));
            for (place, wanted) in places {
                let candidates = having(list, &Vec::from_iter(claim.within.as_deref().zip(place)));
                let field = |name: &String| quoted(list.call.path(name));
                let held = claim.while_set.as_ref().map(|name| {
                    format!(" | selectattr({0}, 'defined') | selectattr({0})", field(name))
                });
                let taken = format!(
                    "{candidates}{} | map(attribute={}, default='') | select('in', {}) | list",
                    held.unwrap_or_default(),
                    field(&claim.property),
                    source(&Value::List(wanted))
                );
                let words = quoted(&format!(
                    "Nothing was made, as a wanted {noun} exists already or is in use: "
                ));
                let message = jinja(format!("{words} ~ {taken} | join(', ')"));
                self.tasks.push(assertion(
                    &format!("Refuse a {noun} that is taken"),
                    format!("{taken} | length == 0"),
                    message,
                ));
            }
        }
    }

    fn stock_kind(&self, resource: &Resource) -> Result<&'a Kind, Unfit> {
        let kind = &self.job.kinds[&resource.kind];
        let calls = [&kind.list.call, &kind.create, &kind.delete];
        match calls.into_iter().find(|call| call.module.starts_with("clouni.")) {
            None => Ok(kind),
            Some(call) => Err(Unfit {
                node: resource.address.node.clone(),
                problem: format!(
                    "its {} needs the module `{}`, which only clouni has",
                    kind.noun, call.module
                ),
            }),
        }
    }

    pub(super) fn create(&mut self, resource: &'a Resource) -> Result<(), Unfit> {
        let (kind, address) = (self.stock_kind(resource)?, &resource.address);
        let needs = resource.needs();
        self.await_ready(|other| needs.contains(&other.address));
        let from = address.instance();
        let reader = Reader { from: from.as_ref(), peer: None };
        let properties =
            self.translator.values(&resource.properties, reader, address.node.as_str());
        let mark = format!("generated:{}:{address}", self.job.cluster);
        let values = kind.values(&properties, &mark, None);
        let mut task =
            self.call(&format!("Create {address}"), &kind.create, &values, Some(&address.node));
        // No change means that the module has found someone else's.
        let is_made =
            format!("{RESULT} is {}", if kind.is_looked_up { "not failed" } else { "changed" });
        task.set("failed_when", format!("{RESULT} is failed or not {is_made}").into());
        self.tasks.push(task);

        if kind.is_looked_up {
            self.tasks.push(self.list(&format!("Look {address} up"), &kind.list));
        }
        let entry = self.record_entry(resource, &properties, values);
        let mut record = Self::addition(&format!("Record {address}"), &entry);
        record.set("when", is_made.into());
        self.tasks.push(record);
        self.save_record();
        let wait = kind
            .wait
            .as_ref()
            .map(|call| self.call(&format!("Wait for {address}"), call, &Map::new(), None));
        self.tasks.extend(wait);
        self.unready.extend(kind.readiness.as_ref().map(|_| resource));
        Ok(())
    }

    /// What the record gains by a create, from the result of the task before.
    fn record_entry(&self, resource: &Resource, properties: &Map, values: Map) -> Value {
        let (kind, address) = (&self.job.kinds[&resource.kind], &resource.address);
        let mut entry = if kind.is_looked_up {
            let identity = kind.identified_by.iter();
            let known = identity.filter_map(|it| Some((it.as_str(), source(properties.get(it)?))));
            let object = format!("({})[0]", having(&kind.list, &Vec::from_iter(known)));
            attributes(kind, &kind.list.call, &object)
        } else {
            attributes(kind, &kind.create, &answer(&kind.create))
        };
        let id = entry["id"].clone();
        entry.extend([
            ("kind".into(), resource.kind.as_str().into()),
            ("node".into(), address.node.as_str().into()),
        ]);
        let sent = values.into_iter().filter(|(name, _)| {
            name != "id" && removal(kind).any(|call| call.names().contains(&name.as_str()))
        });
        entry.insert("sent".into(), Value::Map(sent.collect()));
        let name = variable_name(&self.job.deployment.provider_node_name(address, &resource.kind));
        let (key, ids) = match address.key.is_some() || address.role.contains('(') {
            true => (format!("{name}_ids"), Value::List(vec![id])),
            false => (format!("{name}_delete"), id),
        };
        map([(&key, ids), ("resources", map([(&address.to_string(), Value::Map(entry))]))])
    }

    /// Waiting is put off for as long as may be, so that servers boot side by side.
    pub(super) fn await_ready(&mut self, is_needed: impl Fn(&Resource) -> bool) {
        for resource in
            self.unready.extract_if(.., |resource| is_needed(resource)).collect::<Vec<_>>()
        {
            let (kind, address) = (&self.job.kinds[&resource.kind], &resource.address);
            let Some(readiness) = &kind.readiness else { continue };
            let id = source(&super::jinja::resource(address, "id"));
            let object = format!("({})[0]", having(&kind.list, &[("id", id)]));
            let status = format!("{} | default('')", along(&object, readiness.field.split('.')));
            let among = |statuses: &[String]| {
                let statuses = statuses.iter().map(|status| status.as_str().into());
                format!("{status} in {}", source(&Value::List(statuses.collect())))
            };
            let settled = among(&[&readiness.ready[..], &readiness.failed].concat());
            self.wait(&format!("Wait for {address}"), &kind.list, &settled);
            let message = jinja(format!("'The cloud could not make it: ' ~ {status}"));
            self.tasks.push(assertion(
                &format!("Check {address}"),
                among(&readiness.ready),
                message,
            ));
            if !kind.attributes.is_empty() {
                let entry = map([(
                    &address.to_string(),
                    Value::Map(attributes(kind, &kind.list.call, &object)),
                )]);
                let expression = "clouni | combine({'resources': entry}, recursive=true)";
                self.tasks.push(Self::amendment(
                    &format!("Record what {address} has now"),
                    expression,
                    &entry,
                ));
                self.save_record();
            }
        }
    }

    /// Each kind before those that its resources need.
    fn kinds_in_order_of_deletion(&self) -> Result<IndexSet<&'a String>, Unfit> {
        let resources = || self.job.deployment.resources();
        let kinds: BTreeMap<_, _> = resources().map(|r| (&r.address, &r.kind)).collect();
        let mut users: BTreeMap<&String, BTreeSet<&String>> = BTreeMap::new();
        for resource in resources() {
            self.stock_kind(resource)?;
            users.entry(&resource.kind).or_default();
            let needed =
                resource.needs().into_iter().filter_map(|needed| kinds.get(&needed).copied());
            for needed in needed.filter(|needed| **needed != resource.kind) {
                users.entry(needed).or_default().insert(&resource.kind);
            }
        }
        let mut ordered = IndexSet::new();
        while let Some((&next, _)) = (users.iter())
            .min_by_key(|(_, users)| users.iter().filter(|user| !ordered.contains(*user)).count())
        {
            users.remove(next);
            // Which of two kinds an address became may have depended on what the project held.
            let Kind { list: listing, noun, .. } = &self.job.kinds[next];
            let alike = self.job.kinds.iter().filter(|(name, kind)| {
                kind.list == *listing && kind.noun == *noun && !users.contains_key(name)
            });
            ordered.extend(alike.map(|(name, _)| name));
        }
        Ok(ordered)
    }

    /// By the record alone: the template only tells the order.
    pub(super) fn delete_resources(&mut self) -> Result<(), Unfit> {
        let nodes = self.job.deployment.nodes.iter();
        let orphans = nodes.filter(|(_, node)| node.deletion == Deletion::Orphan);
        let orphans = source(&Value::List(orphans.map(|(name, _)| name.as_str().into()).collect()));
        let doomed =
            format!("clouni.resources | dict2items | rejectattr('value.node', 'in', {orphans})");
        for name in self.kinds_in_order_of_deletion()? {
            let own = format!("{doomed} | selectattr('value.kind', 'eq', {})", quoted(name));
            self.delete_each(&self.job.kinds[name], &own);
        }
        let message = jinja(format!(
            "'The template no longer has what is left: ' ~ {doomed} | map(attribute='key') | join(', ')"
        ));
        self.tasks.push(assertion(
            "Check that nothing is left",
            format!("{doomed} | list | length == 0"),
            message,
        ));
        Ok(())
    }

    /// `own` is an expression for the record's entries of this kind.
    fn delete_each(&mut self, kind: &Kind, own: &str) {
        let sent =
            |name: &str| jinja(format!("{} | default(omit)", along("item.value.sent", [name])));
        for call in removal(kind) {
            let mut values: Map =
                call.names().into_iter().map(|name| (name.into(), sent(name))).collect();
            values.insert("id".into(), jinja("item.value.id"));
            let mut task = self.call(&format!("Delete each {}", kind.noun), call, &values, None);
            task.set("loop", data(&jinja(format!("{own} | list"))));
            task.set("loop_control", data(&map([("label", jinja("item.key"))])));
            self.tasks.push(task);
        }
        if kind.readiness.is_some() {
            let ids = format!("{own} | map(attribute='value.id') | list");
            let gone = format!(
                "{} | selectattr('{}', 'in', {ids}) | list | length == 0",
                answer(&kind.list.call),
                kind.list.call.path("id")
            );
            self.wait(&format!("Wait until each {} is gone", kind.noun), &kind.list, &gone);
        }
        let rest = format!(
            "clouni | combine({{'resources': clouni.resources | dict2items | difference({own}) | items2dict}})"
        );
        self.tasks.push(builtin(
            "Drop them from the record",
            "set_fact",
            &map([("clouni", jinja(rest))]),
        ));
        self.save_record();
    }
}
