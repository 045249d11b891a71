//! Names as Compute Engine takes them: at most 63 lower-case letters, digits and `-`.

use crate::address::{NodeName, ResourceAddr};
use crate::artifact::Digest;
use crate::provider::cloud::Placement;
use crate::value::Value;

const LONGEST: usize = 63;

fn short_digest(text: &str) -> String {
    Digest::of(text).as_str()[..8].into()
}

pub fn valid(wanted: &str) -> String {
    let lower = wanted.to_ascii_lowercase();
    let words = lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = Vec::from_iter(words).join("-");
    let name = match name.chars().next() {
        Some('a'..='z') => name,
        Some(_) => format!("n{name}"),
        None => format!("n{}", short_digest(wanted)),
    };
    // Instances' names differ at their ends.
    match name.len() > LONGEST {
        true => format!("{}-{}", &name[..LONGEST - 9], short_digest(&name)),
        false => name,
    }
}

/// `stem`, made unlike that of anything with another `identity`.
pub fn distinct(stem: &str, identity: &str) -> String {
    valid(&format!("{stem}-{}", short_digest(identity)))
}

/// Nothing can be renamed, and a new name is no reason to rebuild.
pub fn kept(at: &Placement, address: &ResourceAddr, wanted: &str) -> String {
    at.recorded(address, "name").and_then(Value::text).unwrap_or_else(|| valid(wanted))
}

/// The network tag by which rules name a Compute. No other cluster's instance has it.
pub fn tag(at: &Placement, origin: &NodeName) -> String {
    distinct(origin.as_str(), &format!("{} {origin}", at.context.state.cluster.id))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_becomes_a_name_that_compute_engine_takes() {
        assert_eq!(valid("Web_Server_1"), "web-server-1");
        assert_eq!(valid("10.43.0.77"), "n10-43-0-77");
        assert_eq!(valid("_shop/db_"), "shop-db");
        let long = |end| valid(&format!("{}_{end}", "a".repeat(70)));
        assert_eq!(long(1).len(), LONGEST);
        assert_ne!(long(1), long(2));
        assert_ne!(valid("сервер"), valid("база"));
    }
}
