//! What the data types of modules' options do beyond the types that they derive from.

use super::generated::{FREE_FORMS, LENIENT_LIST};
use super::types::Types;
use super::typing::{Place, secret};
use crate::value::{Expr, is_secret_name};

/// Where a module takes a list it also takes one item, which it is left to wrap or split.
pub fn for_single_value<'a>(types: &'a Types, place: Place<'a>) -> Place<'a> {
    match types.is(place.schema.type_id, LENIENT_LIST) {
        true => place.inner(types.entry_schema(place.schema)),
        false => place,
    }
}

/// In a free-form option, marks each entry that is named like a secret.
pub fn with_named_secrets(types: &Types, place: Place<'_>, mut value: Expr) -> Expr {
    if types.lineage(place.schema.type_id).any(|name| FREE_FORMS.contains(&name)) {
        value.walk_mut(&mut mark_named_secrets);
    }
    value
}

fn mark_named_secrets(part: &mut Expr) {
    match part {
        Expr::Literal(value) => *value = std::mem::take(value).with_named_secrets(),
        Expr::Map(entries) => {
            let named = entries.iter_mut().filter(|(key, _)| is_secret_name(key));
            let texts =
                named.filter(|(_, it)| !matches!(it, Expr::Literal(it) if it.as_str().is_none()));
            texts.for_each(|(_, item)| *item = secret(item.clone()));
        }
        _ => {}
    }
}
