//! The shapes that the grammar is made of: maps with fixed keys, tables, lists and scalars.

use super::Reader;
use crate::diagnostic::{Diagnostic, Span, closest};
use crate::tosca::constraint::UNBOUNDED;
use crate::tosca::primitive::{Primitive, boolean};
use crate::tosca::report::unknown;
use crate::tosca::term::Term;
use crate::tosca::types::{Named, Occurrences};
use crate::yaml::{Entry, Name, Node};

/// The values of a map whose keys the grammar fixes. A key with no value counts as absent.
pub struct Fields {
    pub span: Span,
    values: Vec<(&'static str, Node)>,
    /// It is not a map at all, which has been reported.
    pub is_malformed: bool,
}

impl Fields {
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.values.iter().find(|(name, _)| *name == key).map(|(_, value)| value)
    }
}

impl Reader<'_> {
    pub(super) fn expected(&mut self, node: &Node, what: &str, shape: &str) {
        let message = format!("{what} must be {shape}, not {}", node.shape());
        self.report.error(&node.span, message, format!("expected {shape}"));
    }

    /// Reads `what`, such as "node `web`". A misspelt key is reported and then taken as meant.
    pub(super) fn fields(&mut self, node: &Node, what: &str, keys: &[&'static str]) -> Fields {
        let is_malformed = !node.is_null() && node.as_map().is_none();
        let mut values = Vec::new();
        for Entry { key, value } in self.table(Some(node), what) {
            let known = keys.iter().copied().find(|known| **key == **known);
            let meant = known.or_else(|| {
                let message = format!("unknown key `{key}` in {what}");
                self.report.push(unknown(key, message, keys.iter().copied()));
                closest(key, keys.iter().copied()).filter(|meant| node.get(meant).is_none())
            });
            values.extend(meant.filter(|_| !value.is_null()).map(|meant| (meant, value.clone())));
        }
        let fields = Fields { span: node.span.clone(), values, is_malformed };
        if let Some(description) = fields.get("description") {
            self.name(description, "a description");
        }
        fields
    }

    pub(super) fn required<'f>(
        &mut self,
        fields: &'f Fields,
        key: &str,
        what: &str,
    ) -> Option<&'f Node> {
        let value = fields.get(key);
        if value.is_none() && !fields.is_malformed {
            let message = format!("{what} has no `{key}`");
            self.report.error(&fields.span, message, format!("`{key}` is missing"));
        }
        value
    }

    pub(super) fn required_name(&mut self, fields: &Fields, key: &str, what: &str) -> Option<Name> {
        self.required(fields, key, what)?;
        self.optional_name(fields, key)
    }

    pub(super) fn optional_name(&mut self, fields: &Fields, key: &str) -> Option<Name> {
        let node = fields.get(key)?;
        node.as_name().or_else(|| self.name(node, &format!("`{key}`")))
    }

    pub(super) fn name(&mut self, node: &Node, what: &str) -> Option<Name> {
        let name = node.as_name();
        if name.is_none() {
            self.expected(node, what, "a string");
        }
        name
    }

    /// A map whose keys are the user's names.
    pub(super) fn table<'n>(&mut self, node: Option<&'n Node>, what: &str) -> &'n [Entry] {
        let Some(node) = node.filter(|node| !node.is_null()) else { return &[] };
        node.as_map().unwrap_or_else(|| {
            self.expected(node, what, "a map");
            &[]
        })
    }

    pub(super) fn items<'n>(&mut self, node: Option<&'n Node>, what: &str) -> &'n [Node] {
        let Some(node) = node.filter(|node| !node.is_null()) else { return &[] };
        node.as_list().unwrap_or_else(|| {
            self.expected(node, what, "a list");
            &[]
        })
    }

    pub(super) fn names(&mut self, node: Option<&Node>, what: &str) -> Vec<Name> {
        let items = self.items(node, what);
        items.iter().filter_map(|item| self.name(item, &format!("an item of {what}"))).collect()
    }

    /// A list of maps with one key each, which is how TOSCA keeps order and repeats names.
    pub(super) fn named_items<'n>(&mut self, node: Option<&'n Node>, what: &str) -> Vec<&'n Entry> {
        if let Some((node, entries)) = node.and_then(|node| Some((node, node.as_map()?))) {
            let error = Diagnostic::error(format!("{what} must be a list, not a map"))
                .label(&node.span, "expected a list")
                .help("put `- ` before each name");
            self.report.departure(error);
            return entries.iter().collect();
        }
        let items = self.items(node, what);
        let entry = |item: &'n Node| match item.as_map() {
            Some([only]) => Some(only),
            Some([first, second, ..]) => {
                let error = Diagnostic::error(format!("each item of {what} has exactly one key"))
                    .label(&second.key.span, "a second key")
                    .help(format!("indent it under `{}`, or put `- ` before it", first.key));
                self.report.push(error);
                None
            }
            _ => {
                self.expected(item, &format!("an item of {what}"), "a map with one key");
                None
            }
        };
        items.iter().filter_map(entry).collect()
    }

    pub(super) fn flag(&mut self, node: &Node, what: &str) -> Option<bool> {
        let flag = node.as_text().and_then(boolean);
        if flag.is_none() {
            let message = format!("{what} must be `true` or `false`");
            self.report.error(&node.span, message, "expected a boolean");
        }
        flag
    }

    pub(super) fn count(&mut self, node: &Node, what: &str) -> Option<usize> {
        let count = node.as_text().and_then(|text| text.parse().ok());
        if count.is_none() {
            let message = format!("{what} must be a whole number, 0 or more");
            self.report.error(&node.span, message, "expected a count");
        }
        count
    }

    pub(super) fn occurrences(&mut self, fields: &Fields) -> Option<Occurrences> {
        let node = fields.get("occurrences")?;
        let bound = |node: &Node| match node.as_text()? {
            UNBOUNDED => Some(usize::MAX),
            text => text.parse().ok(),
        };
        let bounds = match node.as_list() {
            Some([min, max]) => bound(min).zip(bound(max)),
            // An assignment may give one number (3.8.1, 3.8.2).
            _ => bound(node).map(|count| (count, count)),
        };
        let bounds = bounds.filter(|&(min, max)| min <= max && min != usize::MAX);
        if bounds.is_none() {
            let message = format!("`occurrences` must be {}", Primitive::Range.expectation());
            self.report.error(&node.span, message, "expected a range of counts");
        }
        bounds.map(|(min, max)| Occurrences { min, max })
    }

    /// For what is only checked, and never used.
    pub(super) fn check_form(&mut self, node: Option<&Node>, form: Primitive, what: &str) {
        let Some(text) = node.and_then(|node| self.name(node, what)) else { return };
        if form.read(&text).is_none() {
            let error = Diagnostic::error(format!("{what} must be {}", form.expectation()));
            self.report.departure(error.label(&text.span, "in another form"));
        }
    }

    /// 3.6.2: a map of strings.
    pub(super) fn metadata(&mut self, fields: &Fields, into: &mut Named<Term>) {
        for Entry { key, value } in self.table(fields.get("metadata"), "`metadata`") {
            if value.as_list().is_some() || value.as_map().is_some() {
                let message = format!("metadata `{key}` must be a string, not {}", value.shape());
                let error = Diagnostic::error(message).label(&value.span, "expected a string");
                self.report.departure(error);
            }
            let term = value.as_name().map_or_else(|| Term::data(value, None), |t| Term::text(&t));
            into.insert(key.text.clone(), term);
        }
    }
}
