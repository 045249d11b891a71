//! A server's image and flavor: those that it has while they still fit, else the best there are.

use super::wish::Os;
use super::{Failure, Placement, Wish, choose};
use crate::address::ResourceAddr;
use crate::provider::fields::{Written, list};
use crate::resource::Object;
use crate::state::ResourceRecord;
use crate::value::{Map, Value};

const IMAGES: [&str; 3] = ["images", "own images", "named images"];
const FLAVORS: [&str; 2] = ["flavors", "named flavors"];

/// An image or a flavor.
pub struct Choice<'a> {
    pub id: Value,
    name: Value,
    /// `None` if the cloud no longer offers it.
    pub offered: Option<&'a Object>,
}

impl<'a> Choice<'a> {
    fn of(object: &'a Object) -> Self {
        Self { id: object.value("id"), name: object.value("name"), offered: Some(object) }
    }
}

fn is_named(object: &Object, name: &Written<String>) -> bool {
    [object.id(), object.text("name")].contains(&name.value.as_str())
}

/// A server that boots from a volume has its image's id only as a note.
fn chosen<'a>(record: &'a ResourceRecord, property: &str) -> Option<&'a Value> {
    record.properties.get(property).or_else(|| record.notes.get(&format!("chosen {property}")))
}

impl<'a> Placement<'a> {
    /// The image and the flavor. `notes` takes what the next run needs to choose alike.
    pub(super) fn choose(
        &self,
        server: &ResourceAddr,
        wish: &Wish,
        notes: &mut Map,
    ) -> Result<(Choice<'a>, Choice<'a>), Failure> {
        let text = |named: &Option<Written<String>>| named.as_ref().map(|name| name.value.clone());
        let os = text(&wish.image).unwrap_or_else(|| format!("{:?}", wish.os.wanted));
        let (size, flavor) = (&wish.size, text(&wish.flavor).unwrap_or_default());
        let size = format!(
            "{} CPUs, {} B of memory, {} B of disk{flavor}",
            size.cpus, size.memory, size.disk
        );
        let image = self.image(server, wish, &os)?;
        let flavor = self.flavor(server, wish, &size, &image)?;
        let kept = self.record(server).and_then(|record| record.notes.get("login")?.text());
        let usual = || choose::login(image.offered, &wish.os).map(|usual| self.terms.login(usual));
        let login = kept.filter(|_| image.offered.is_none()).or_else(usual);
        let all = [
            ("image_id", image.name.clone()),
            ("chosen image_id", image.id.clone()),
            (self.terms.flavor_property, flavor.name.clone()),
            ("os", os.into()),
            ("size", size.into()),
        ];
        let all = all.into_iter().chain(login.map(|login| ("login", login.into())));
        notes.extend(all.map(|(name, value)| (name.into(), value)));
        Ok((image, flavor))
    }

    fn offered(&self, listings: &[&str]) -> Vec<&'a Object> {
        listings.iter().flat_map(|name| self.context.listed(name)).collect()
    }

    /// What this server was made with while that still fits; for a new one, what its siblings have.
    fn kept(
        &self,
        server: &ResourceAddr,
        property: &str,
        offered: &[&'a Object],
        (note, wish): (&str, &str),
        fits: impl Fn(&Object) -> bool,
    ) -> Option<Choice<'a>> {
        let mut siblings =
            self.records().filter(|(address, _)| address.role == server.role).map(|(_, r)| r);
        let own = self.record(server).filter(|record| record.was_ready);
        let record = own.or_else(|| siblings.find(|record| record.was_ready))?;
        let id = chosen(record, property)?;
        let offered = offered.iter().copied().find(|object| id.as_str() == Some(object.id()));
        let still_fits = offered.is_some_and(fits);
        // What the cloud has withdrawn or altered is no reason to rebuild a server that runs.
        let is_undisturbed =
            own.is_some_and(ResourceRecord::exists) && record.notes.get(note) == Some(&wish.into());
        let name = offered.map(|object| object.value("name"));
        let name = name.or_else(|| record.notes.get(property).cloned()).unwrap_or_default();
        (still_fits || is_undisturbed).then(|| Choice { id: id.clone(), name, offered })
    }

    fn unknown(&self, noun: &str, name: &Written<String>, offered: &[&Object]) -> Failure {
        let problem = format!("no {noun} has the name or id `{}`", name.value);
        let names = || offered.iter().map(|object| object.text("name"));
        let missing = self.error(&name.span, &problem, "named here");
        Box::new(missing.help(format!("there are {}", list(names()))).suggest(&name.value, names()))
    }

    fn image(&self, server: &ResourceAddr, wish: &Wish, note: &str) -> Result<Choice<'a>, Failure> {
        let mut os = Os { span: wish.os.span.clone(), wanted: wish.os.wanted.clone() };
        let mut flavors = self.offered(&FLAVORS).into_iter();
        let named = wish.flavor.as_ref().and_then(|name| flavors.find(|f| is_named(f, name)));
        let architecture =
            named.and_then(|flavor| flavor.at("architectures").as_array()?.last()?.as_str());
        if os.wanted.iter().all(|(key, _)| *key != "architecture") {
            os.wanted.extend(architecture.map(|name| ("architecture", name.into())));
        }
        let offered = self.offered(&IMAGES);
        let fits = |image: &Object| {
            let is_wanted = wish.image.as_ref().map(|name| is_named(image, name));
            choose::is_active(image) && is_wanted.unwrap_or_else(|| choose::image_fits(image, &os))
        };
        if let Some(kept) = self.kept(server, "image_id", &offered, ("os", note), fits) {
            return Ok(kept);
        }
        if let Some(name) = &wish.image {
            let found = offered.iter().filter(|image| fits(image));
            let newest = found.max_by_key(|image| (image.text("created_at"), image.id()));
            return newest
                .map(|image| Choice::of(image))
                .ok_or_else(|| self.unknown("image", name, &offered));
        }
        let ranked = choose::ranked_images(offered, &os);
        ranked.first().filter(|best| fits(best)).map(|best| Choice::of(best)).ok_or_else(|| {
            let nearest = list(ranked.iter().take(5).map(|image| image.text("name")));
            let none = self.error(&os.span, "no image matches its `os`", "wanted here");
            Box::new(none.help(format!("the nearest are {nearest}")))
        })
    }

    fn flavor(
        &self,
        server: &ResourceAddr,
        wish: &Wish,
        note: &str,
        image: &Choice,
    ) -> Result<Choice<'a>, Failure> {
        let offered = self.offered(&FLAVORS);
        let is_wanted = |flavor: &Object| wish.flavor.iter().all(|name| is_named(flavor, name));
        let fits = |flavor: &Object| {
            is_wanted(flavor) && choose::flavor_fits(flavor, &wish.size, image.offered)
        };
        let same_image = self.record(server).and_then(|r| chosen(r, "image_id")) == Some(&image.id);
        let note = ("size", if same_image { note } else { "" });
        if let Some(kept) = self.kept(server, self.terms.flavor_property, &offered, note, fits) {
            return Ok(kept);
        }
        let ranked = choose::ranked_flavors(offered.iter().copied().filter(|f| is_wanted(f)));
        if let Some(best) = ranked.iter().find(|flavor| fits(flavor)) {
            return Ok(Choice::of(best));
        }
        Err(match (&wish.flavor, ranked.first()) {
            (Some(name), None) => self.unknown("flavor", name, &offered),
            (Some(name), Some(flavor)) => {
                let problem = "this flavor does not suit its `host` and its image";
                self.error(&name.span, problem, &choose::describe_flavor(flavor))
            }
            (None, _) => {
                let largest =
                    ranked.iter().rev().take(3).map(|flavor| choose::describe_flavor(flavor));
                let problem = "no flavor is large enough for it and its image";
                let none = self.error(&wish.size.span, problem, "wanted here");
                Box::new(
                    none.help(format!("the largest are {}", Vec::from_iter(largest).join(", "))),
                )
            }
        })
    }
}
