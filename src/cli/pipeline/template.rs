//! Reading the template that a command is given.

use std::collections::BTreeSet;
use std::path::Path;

use crate::cli::Result;
use crate::description::Descriptions;
use crate::diagnostic::Diagnostics;
use crate::runtime;
use crate::tosca::{self, Strictness, Template};

/// Reads a template or a CSAR. There is a template unless there are errors.
pub fn load(path: &Path, strictness: Strictness) -> Result<(Option<Template>, Diagnostics)> {
    load_with_modules(path, strictness, |_, _| Ok(Descriptions::new()))
}

/// `describe` is given the project's folder and the modules whose types are named, if any are.
pub fn load_with_modules(
    path: &Path,
    strictness: Strictness,
    describe: impl Fn(&Path, &BTreeSet<String>) -> Result<Descriptions>,
) -> Result<(Option<Template>, Diagnostics)> {
    let entry = match tosca::csar::open(path, &runtime::data_dir()?.join("archives")) {
        Ok(entry) => entry,
        Err(error) => return Ok((None, error.into())),
    };
    let (mut diagnostics, mut failure) = (Diagnostics::default(), None);
    let mut describe = |project: &Path, names: &BTreeSet<String>| {
        describe(project, names).map_err(|error| failure = Some(error)).unwrap_or_default()
    };
    let template = tosca::load_with_modules(&entry, strictness, &mut describe, &mut diagnostics);
    failure.map_or(Ok((template, diagnostics)), Err)
}
