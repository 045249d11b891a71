//! What a template may ask of other clouds and not of GCP.

use crate::diagnostic::Diagnostics;
use crate::provider::cloud;
use crate::provider::fields::{Reader, Written};
use crate::topology::Node;

const STORAGE_CLASSES: [&str; 4] = ["STANDARD", "NEARLINE", "COLDLINE", "ARCHIVE"];

pub fn node(node: &Node, diagnostics: &mut Diagnostics) {
    let mut reader = Reader::new(node, &node.properties, diagnostics);
    if node.lineage.is(cloud::BUCKET) {
        reader.refuse(&["size", "maxsize"], "gcp", "a bucket has no size");
        let expected = "`standard`, `nearline`, `coldline` or `archive`";
        reader.parsed("storage_class", expected, |text| {
            STORAGE_CLASSES.contains(&&*text.to_uppercase()).then_some(())
        });
        reader.text("location");
    } else if node.lineage.is(cloud::COMPUTE) {
        reader.refuse(&["meta"], "gcp", "use `labels`");
        labels(&mut reader);
    }
}

fn labels(reader: &mut Reader) {
    let Some(Written { value: labels, span }) = reader.map("labels") else { return };
    let is_plain = |text: &str| {
        let is_allowed = |c: char| (c.is_alphanumeric() && !c.is_uppercase()) || "_-".contains(c);
        text.chars().count() <= 63 && text.chars().all(is_allowed)
    };
    for (key, value) in labels {
        let value = value.text().unwrap_or_default();
        if !(key.starts_with(char::is_alphabetic) && is_plain(&key) && is_plain(&value)) {
            let rule =
                "use up to 63 lower-case letters, digits, `_` and `-`; start a key with a letter";
            reader.reject(&span, &format!("GCP does not take the label `{key}`"), rule);
        }
    }
}
