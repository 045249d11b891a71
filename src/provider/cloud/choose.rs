//! Choosing an image, a flavor and a login from what the cloud offers.

use std::cmp::Reverse;

use super::wish::{Os, Size};
use crate::resource::Object;

const MIB: u64 = 1 << 20;
pub const GIB: u64 = 1 << 30;

/// Each architecture with its other names.
const ARCHITECTURES: [&[&str]; 5] = [
    &["x86_64", "amd64", "x64"],
    &["aarch64", "arm64"],
    &["i686", "i386", "x86_32"],
    &["ppc64le", "ppc64el"],
    &["s390x"],
];

/// The user that each distribution's cloud images make.
const LOGINS: [(&str, &str); 16] = [
    ("amazon", "ec2-user"),
    ("al2023", "ec2-user"),
    ("amzn2", "ec2-user"),
    ("ubuntu", "ubuntu"),
    ("debian", "debian"),
    ("cirros", "cirros"),
    ("centos", "centos"),
    ("fedora", "fedora"),
    ("rocky", "rocky"),
    ("almalinux", "almalinux"),
    ("rhel", "cloud-user"),
    ("opensuse", "opensuse"),
    ("alpine", "alpine"),
    ("arch", "arch"),
    ("freebsd", "freebsd"),
    ("cumulus", "cumulus"),
];

/// How an image bears out one wanted value. A better way is greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    Against,
    Assumed,
    Name,
    Metadata,
}

/// Whether `word` stands whole in `name`: `8.04` is not in `18.04`, but `22.04` is in `22.04.3`.
fn has_word(name: &str, word: &str) -> bool {
    let joins = |a: Option<char>, b: Option<char>| {
        a.zip(b).is_some_and(|(a, b)| {
            (a.is_alphabetic() && b.is_alphabetic()) || (a.is_numeric() && b.is_numeric())
        })
    };
    name.match_indices(word).any(|(at, _)| {
        let (before, after) = (&name[..at], &name[at + word.len()..]);
        let before = before
            .strip_suffix('.')
            .filter(|_| word.starts_with(char::is_numeric))
            .unwrap_or(before);
        !joins(before.chars().last(), word.chars().next())
            && !joins(word.chars().last(), after.chars().next())
    })
}

fn evidence(image: &Object, key: &str, wanted: &str) -> Evidence {
    let field = |name: &str| image.text(name).to_lowercase();
    let name = field("name");
    let judge =
        |stated: String, agrees: &dyn Fn(&str) -> bool, by_name: Evidence| match stated.as_str() {
            "" => by_name,
            stated if agrees(stated) => Evidence::Metadata,
            _ => Evidence::Against,
        };
    let named = if has_word(&name, wanted) { Evidence::Name } else { Evidence::Against };
    match (key, wanted) {
        ("architecture", _) => {
            let aliases = ARCHITECTURES.into_iter().find(|names| names.contains(&wanted));
            let is_wanted = |other: &str| {
                other == wanted || aliases.is_some_and(|names| names.contains(&other))
            };
            let by_name =
                match ARCHITECTURES.into_iter().flatten().find(|word| has_word(&name, word)) {
                    Some(word) if is_wanted(word) => Evidence::Name,
                    None if is_wanted("x86_64") => Evidence::Assumed,
                    _ => named,
                };
            judge(field("architecture"), &is_wanted, by_name)
        }
        ("type", "linux") if !has_word(&name, "windows") => {
            judge(field("os_type"), &|s| s == wanted, Evidence::Assumed)
        }
        ("type", "linux" | "windows") => judge(field("os_type"), &|stated| stated == wanted, named),
        ("version", _) => {
            judge(field("os_version"), &|s| s.starts_with(wanted) && has_word(s, wanted), named)
        }
        (_, "amazon") if name.starts_with("al20") || name.starts_with("amzn") => Evidence::Name,
        // Clouni's templates give a release's name as `distribution`, and the distribution as `type`.
        _ if field("os_distro") == wanted => Evidence::Metadata,
        _ if LOGINS.iter().any(|(known, _)| *known == wanted) => {
            judge(field("os_distro"), &|_| false, named)
        }
        _ => named,
    }
}

pub fn is_active(image: &Object) -> bool {
    ["active", "available"].contains(&image.text("status"))
}

pub fn image_fits(image: &Object, os: &Os) -> bool {
    os.wanted.iter().all(|(key, wanted)| evidence(image, key, wanted) != Evidence::Against)
}

/// The images that could be booted, the best for `os` first, whether or not they fit it.
pub fn ranked_images<'a>(images: impl IntoIterator<Item = &'a Object>, os: &Os) -> Vec<&'a Object> {
    // A snapshot inherits its image's metadata, and holds someone's data.
    let is_stock =
        |image: &&Object| !["snapshot", "backup"].contains(&image.text("properties.image_type"));
    let mut ranked: Vec<_> =
        images.into_iter().filter(|image| is_active(image)).filter(is_stock).collect();
    ranked.sort_by_cached_key(|&image| {
        let mut found: Vec<_> =
            os.wanted.iter().map(|(key, wanted)| evidence(image, key, wanted)).collect();
        found.sort_unstable();
        let misses = found.iter().filter(|&&evidence| evidence == Evidence::Against).count();
        let is_unusual = evidence(image, "architecture", "x86_64") == Evidence::Against;
        (misses, is_unusual, Reverse(found), Reverse(image.text("created_at")), image.id())
    });
    ranked
}

pub fn login(image: Option<&Object>, os: &Os) -> Option<String> {
    let stated = image
        .map(|image| image.text("os_admin_user"))
        .filter(|user| crate::ssh::is_user_name(user));
    let of_image = image
        .into_iter()
        .flat_map(|image| ["os_distro", "name"].map(|f| image.text(f).to_lowercase()));
    let mut clues = of_image.chain(os.wanted.iter().map(|(_, wanted)| wanted.clone()));
    let usual = clues.find_map(|clue| {
        LOGINS.into_iter().find(|(distribution, _)| has_word(&clue, distribution))
    });
    stated.or(usual.map(|(_, login)| login)).map(String::from)
}

fn measures(flavor: &Object) -> [u64; 3] {
    ["vcpus", "ram", "disk"].map(|field| flavor.at(field).as_u64().unwrap_or(0))
}

pub fn flavor_fits(flavor: &Object, size: &Size, image: Option<&Object>) -> bool {
    let needs = |field| image.and_then(|image| image.at(field).as_u64()).unwrap_or(0);
    let [cpus, memory, disk] = measures(flavor);
    // An instance type states no disk. A flavor whose disk is 0 is for booting from a volume.
    let boots = !size.has_own_disk
        || flavor.at("disk").is_null()
        || disk >= size.gibibytes().unwrap_or(1).max(needs("min_disk"));
    let runs = match (flavor.at("architectures").as_array(), image) {
        (Some(all), Some(image)) => all.contains(image.at("architecture")),
        _ => true,
    };
    cpus >= size.cpus && memory >= size.memory.div_ceil(MIB).max(needs("min_ram")) && boots && runs
}

/// The usable flavors, the smallest first. AWS's burstable ones cost least, and come before all.
pub fn ranked_flavors<'a>(flavors: impl IntoIterator<Item = &'a Object>) -> Vec<&'a Object> {
    let mut ranked: Vec<_> =
        flavors.into_iter().filter(|flavor| flavor.at("is_disabled") != true).collect();
    ranked.sort_by_key(|flavor| {
        (flavor.at("burstable_performance_supported") != true, measures(flavor), flavor.id())
    });
    ranked
}

pub fn describe_flavor(flavor: &Object) -> String {
    let [cpus, memory, _] = measures(flavor);
    let disk = flavor.at("disk").as_u64().map(|disk| format!(", {disk} GiB disk"));
    let architecture = flavor.at("architectures.0").as_str().map(|name| format!(", {name}"));
    let more = disk.or(architecture).unwrap_or_default();
    format!("`{}` ({cpus} CPUs, {memory} MiB{more})", flavor.text("name"))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::json;

    use super::*;
    use crate::diagnostic::{Source, Span};

    fn span() -> Span {
        Span { source: Arc::new(Source { path: "t".into(), text: String::new() }), range: 0..0 }
    }

    fn image(name: &str, created: &str, more: serde_json::Value) -> Object {
        let mut image =
            json!({"id": name, "name": name, "status": "active", "created_at": created});
        image.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        Object(image)
    }

    #[test]
    fn images_match_on_metadata_then_on_whole_words_then_by_age() {
        let noble = |architecture| json!({"os_distro": "ubuntu", "os_version": "24.04", "architecture": architecture});
        let images = [
            image("old", "2024", noble("x86_64")),
            image("new", "2025", noble("x86_64")),
            image("arm", "2026", noble("aarch64")),
            image("Ubuntu 24.04 by name", "2027", json!({})),
            image(
                "backup",
                "2027",
                json!({"os_distro": "ubuntu", "os_version": "24.04", "properties": {"image_type": "snapshot"}}),
            ),
            image("Ubuntu-Server-18.04.6-LTS-Bionic", "2020", json!({})),
            image("not-ubuntu-12", "2020", json!({"os_distro": "debian", "os_version": "12"})),
        ];
        let bionic = Some("Ubuntu-Server-18.04.6-LTS-Bionic");
        for (wanted, expected) in [
            (vec![("distribution", "ubuntu"), ("version", "24.04")], Some("new")),
            (vec![("architecture", "arm64"), ("distribution", "ubuntu")], Some("arm")),
            (vec![("type", "linux"), ("distribution", "ubuntu"), ("version", "18.04")], bionic),
            (
                vec![("architecture", "x86_64"), ("type", "ubuntu"), ("distribution", "bionic")],
                bionic,
            ),
            (vec![("distribution", "ubuntu"), ("version", "8.04")], None),
            (vec![("distribution", "ubuntu"), ("version", "04")], None),
            (vec![("distribution", "ubuntu"), ("version", "12")], None),
        ] {
            let os = Os {
                span: span(),
                wanted: wanted.iter().map(|&(key, value)| (key, value.into())).collect(),
            };
            let best = ranked_images(&images, &os)
                .into_iter()
                .next()
                .filter(|image| image_fits(image, &os));
            assert_eq!(best.map(Object::id), expected, "{wanted:?}");
        }
    }

    #[test]
    fn the_smallest_flavor_that_fits_the_wish_and_the_image_is_chosen() {
        let flavor = |id, vcpus, ram, disk| {
            Object(json!({"id": id, "vcpus": vcpus, "ram": ram, "disk": disk}))
        };
        let flavors = [
            flavor("big", 2, 4096, 40),
            flavor("mid", 1, 2048, 10),
            flavor("tiny", 1, 512, 1),
            flavor("volume", 1, 256, 0),
        ];
        let choose = |memory, disk, image: Option<&Object>| {
            let size = Size { span: span(), cpus: 1, memory, disk, has_own_disk: true };
            ranked_flavors(&flavors)
                .into_iter()
                .find(|flavor| flavor_fits(flavor, &size, image))
                .map(Object::id)
        };
        assert_eq!(choose(0, 0, None), Some("tiny"));
        assert_eq!(choose(0, 0, Some(&Object(json!({"min_disk": 3})))), Some("mid"));
        assert_eq!(choose(2_000_000_000, 10_000_000_000, None), Some("mid"));
        assert_eq!(choose(0, 10 * GIB + 1, None), Some("big"));
        assert_eq!(choose(8 * GIB, 0, None), None);
    }
}
