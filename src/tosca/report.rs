//! Collects the findings of one pass: each mistake once, judged as strictly as was asked.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Diagnostics, Severity, Span};
use crate::yaml::Name;

const MAX_SHOWN: usize = 100;
/// Inheritance, defaults and functions can multiply values, so their total size is bounded.
const MAX_VALUE_BYTES: usize = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strictness {
    /// The specification, with Clouni's additions.
    Standard,
    /// That, and the departures from it that xOpera and Clouni let pass.
    Lenient,
}

pub struct Report {
    strictness: Strictness,
    found: Vec<Diagnostic>,
    /// A mistake in a type is met again at each node of that type.
    seen: HashSet<(usize, Range<usize>, String)>,
    errors: usize,
    warnings: usize,
    value_bytes: usize,
}

impl Report {
    pub fn new(strictness: Strictness) -> Self {
        let (found, seen) = Default::default();
        Self { strictness, found, seen, errors: 0, warnings: 0, value_bytes: 0 }
    }

    pub fn is_lenient(&self) -> bool {
        self.strictness == Strictness::Lenient
    }

    pub fn push(&mut self, diagnostic: Diagnostic) {
        if let Some((span, label)) = diagnostic.labels.first() {
            let source = Arc::as_ptr(&span.source).addr();
            if !self.seen.insert((source, span.range.clone(), label.clone())) {
                return;
            }
        }
        let count = match diagnostic.severity {
            Severity::Error => &mut self.errors,
            Severity::Warning => &mut self.warnings,
        };
        *count += 1;
        if *count <= MAX_SHOWN {
            self.found.push(diagnostic);
        }
    }

    pub fn error(&mut self, span: &Span, message: impl Into<String>, label: impl Into<String>) {
        self.push(Diagnostic::error(message).label(span, label));
    }

    /// Against the standard, but templates in use depend on it, and its meaning is plain.
    pub fn departure(&mut self, error: Diagnostic) {
        if !self.is_lenient() {
            self.push(error);
        }
    }

    /// Against the standard and perhaps a mistake, but it can be deployed.
    pub fn doubt(&mut self, mut error: Diagnostic) {
        if self.is_lenient() {
            error.severity = Severity::Warning;
        }
        self.push(error);
    }

    /// A matter of form, which only validation mentions.
    pub fn advise(&mut self, span: &Span, message: impl Into<String>, label: impl Into<String>) {
        self.departure(Diagnostic::warning(message).label(span, label));
    }

    /// Looking for a suggestion reads every known name, so it stops when nobody would see it.
    pub fn is_full(&self) -> bool {
        self.errors >= MAX_SHOWN
    }

    pub fn unknown<'a>(
        &mut self,
        name: &Name,
        message: String,
        known: impl IntoIterator<Item = &'a str>,
    ) {
        let known = known.into_iter().take(if self.is_full() { 0 } else { usize::MAX });
        self.push(unknown(name, message, known));
    }

    /// Accounts for a value that is being made. `None` once there are too many.
    pub fn spend(&mut self, bytes: usize, span: &Span) -> Option<()> {
        let was_within = !self.is_overspent();
        self.value_bytes = self.value_bytes.saturating_add(bytes);
        if self.is_overspent() && (was_within || !self.has_errors()) {
            let limit = MAX_VALUE_BYTES >> 20;
            let message = format!("the template's values expand to over the limit of {limit} MiB");
            self.error(span, message, "the limit is passed here");
        }
        (!self.is_overspent()).then_some(())
    }

    pub fn is_overspent(&self) -> bool {
        self.value_bytes > MAX_VALUE_BYTES
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    /// The findings so far, after which it starts afresh but for the limit on values.
    pub fn take(&mut self) -> Diagnostics {
        let fresh = Self { value_bytes: self.value_bytes, ..Self::new(self.strictness) };
        let mut findings = Diagnostics::default();
        std::mem::replace(self, fresh).finish(&mut findings);
        findings
    }

    /// Hands over the findings, in the order of the text.
    pub fn finish(mut self, diagnostics: &mut Diagnostics) {
        self.found.sort_by_cached_key(|diagnostic| {
            diagnostic.labels.first().map(|(span, _)| (span.path().to_owned(), span.range.start))
        });
        self.found.into_iter().for_each(|diagnostic| diagnostics.push(diagnostic));
        let hidden =
            self.errors.saturating_sub(MAX_SHOWN) + self.warnings.saturating_sub(MAX_SHOWN);
        if hidden > 0 {
            diagnostics.push(Diagnostic::warning(format!("{hidden} more findings are not shown")));
        }
    }
}

/// An error for a name that is not among `known`, with the nearest one or, if few, all of them.
pub fn unknown<'a>(
    name: &Name,
    message: String,
    known: impl IntoIterator<Item = &'a str>,
) -> Diagnostic {
    let known: Vec<&str> = known.into_iter().collect();
    let error = Diagnostic::error(message).label(&name.span, "unknown name");
    let error = match known.len() {
        1..=14 => error.help(format!("the choices are {}", quoted_list(&known))),
        _ => error,
    };
    error.suggest(name, known)
}

/// "`a`, `b`, `c`", cut short if there are many.
pub fn quoted_list(names: &[impl std::fmt::Display]) -> String {
    const SHOWN: usize = 20;
    let quoted: Vec<String> = names.iter().take(SHOWN).map(|name| format!("`{name}`")).collect();
    match names.len().saturating_sub(SHOWN) {
        0 => quoted.join(", "),
        more => format!("{} and {more} more", quoted.join(", ")),
    }
}

/// An error that lists values which each need the next.
pub fn cycle_error<'s>(
    members: impl Iterator<Item = (String, &'s Span)>,
    count: usize,
) -> Diagnostic {
    const MAX_CYCLE_MEMBERS: usize = 20;
    let (mut names, spans): (Vec<String>, Vec<&Span>) = members.take(MAX_CYCLE_MEMBERS).unzip();
    if count > MAX_CYCLE_MEMBERS {
        names.push(format!("and {} more", count - MAX_CYCLE_MEMBERS));
    }
    let error =
        Diagnostic::error(format!("values refer to each other in a cycle: {}", names.join(", ")));
    spans.into_iter().fold(error, |error, span| error.label(span, "part of the cycle"))
}
