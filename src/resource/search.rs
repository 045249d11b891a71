//! A lookup that could not be made beforehand, and is left to a generated playbook.

use super::Listing;
use crate::value::Value;

#[derive(Clone, Debug, PartialEq)]
pub struct Search {
    /// What it finds is kept under this name. It is also that of the variable that says what to find.
    pub name: String,
    pub listing: Listing,
    /// One of these fields of the object has the wanted value.
    pub fields: Vec<String>,
    pub wanted: Wanted,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Wanted {
    Given(Value),
    /// The playbook asks for it, in these words.
    Asked(String),
}

impl Search {
    /// The variable that holds the object once it is found.
    pub fn found(&self) -> String {
        format!("found_{}", self.name)
    }

    pub fn field(&self, path: &str) -> Value {
        Value::Jinja(format!(
            "hostvars.localhost.{}.{}",
            self.found(),
            self.listing.call.path(path)
        ))
    }
}
