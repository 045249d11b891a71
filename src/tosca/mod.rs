//! TOSCA Simple Profile 1.0 to 1.3: reads a template and checks all that needs no inputs.
//!
//! `grammar` reads the files into the model of `types` and `service`. `graph` connects the nodes,
//! `path` follows functions through them, and `typing` applies types to values. `check` uses those
//! three with every function's result unknown; `topology` uses them again with the real results.

mod builtin;
mod check;
pub(crate) mod constraint;
pub mod csar;
mod generated;
mod grammar;
pub(crate) mod graph;
mod inherit;
mod module_values;
pub(crate) mod path;
pub(crate) mod primitive;
pub(crate) mod profiles;
mod project;
pub(crate) mod report;
mod schema;
pub(crate) mod service;
pub(crate) mod term;
pub(crate) mod text;
pub(crate) mod types;
pub(crate) mod typing;
pub mod units;
pub(crate) mod workflow;

use std::collections::BTreeSet;
use std::path::Path;

pub use builtin::written_types;
pub use generated::{MODULE_ROOT, module_file};
use project::Project;
use report::Report;
pub use report::Strictness;
pub use schema::json_schema;
use service::Service;
use types::{Property, Types};

use crate::description::Descriptions;
use crate::diagnostic::Diagnostics;

/// Tells what it can of these modules, for the project in this folder.
pub type Describe<'a> = &'a mut dyn FnMut(&Path, &BTreeSet<String>) -> Descriptions;

/// A service template with its imports, free of the mistakes that can be found without inputs.
#[derive(Debug)]
pub struct Template {
    project: Project,
    pub(crate) types: Types,
    pub(crate) service: Service,
    /// The imported services that can stand in for a node.
    pub(crate) substitutes: Vec<Service>,
    /// Of the modules whose types it names.
    pub modules: Descriptions,
}

/// `None` if there are errors. Warnings may come either way. Modules' options go unchecked.
pub fn load(
    path: &Path,
    strictness: Strictness,
    diagnostics: &mut Diagnostics,
) -> Option<Template> {
    load_with_modules(path, strictness, &mut |_, _| Descriptions::new(), diagnostics)
}

pub fn load_with_modules(
    path: &Path,
    strictness: Strictness,
    describe: Describe,
    diagnostics: &mut Diagnostics,
) -> Option<Template> {
    let project = Project::of(path).map_err(|error| diagnostics.push(error)).ok()?;
    let mut report = Report::new(strictness);
    let definitions = grammar::read(path, &project, describe, &mut report);
    if let Some(definitions) = definitions.as_ref().filter(|_| !report.is_overspent()) {
        check::check(definitions, &mut report);
    }
    let definitions = definitions.filter(|_| !report.has_errors());
    report.finish(diagnostics);
    let grammar::Definitions { types, service, substitutes, modules, .. } = definitions?;
    Some(Template { project, types, service, substitutes, modules })
}

impl Template {
    /// The absolute folder of the project: the template's own, or the root of its CSAR.
    pub fn root(&self) -> &Path {
        self.project.root()
    }

    /// Whether the topology, or one of its workflows, has an input of this name.
    pub fn declares_input(&self, name: &str) -> bool {
        self.inputs_named(name).next().is_some()
    }

    /// Whether the input is a secret or has one among its parts.
    pub fn is_secret_input(&self, name: &str) -> bool {
        self.inputs_named(name).any(|input| self.types.holds_secret(name, input))
    }

    pub(crate) fn inputs_named(&self, name: &str) -> impl Iterator<Item = &Property> {
        let of_workflows = self.service.workflows.values().map(|workflow| &workflow.inputs);
        let tables = std::iter::once(&self.service.inputs).chain(of_workflows);
        tables.filter_map(move |inputs| inputs.get(name).map(|input| &**input))
    }
}
