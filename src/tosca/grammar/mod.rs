//! Reads the grammar of TOSCA Simple Profile 1.0 to 1.3 into the model.
//!
//! Each version nearly contains the one before, and Clouni's 1.0 templates use later keys, so
//! there is one reader for all four. After a mistake it goes on with the likeliest meaning, or
//! marks the spot as reported, so that one mistake makes one error.

mod artifact;
mod assignment;
mod fields;
mod files;
mod filter;
mod function;
mod imports;
mod interface;
mod modules;
mod namespace;
mod node;
mod policy;
mod property;
mod requirement;
mod service;
mod substitution;
mod type_definition;
mod workflow;

use std::path::Path;
use std::sync::Arc;

use files::File;
pub(super) use namespace::aliases;

use super::Describe;
use super::profiles::PROFILES;
use super::project::Project;
use super::report::{Report, Strictness};
use super::service::Service;
use super::types::{Entity, Key, Origin, Property, TypeId, Types};
use crate::description::Descriptions;
use crate::diagnostic::Diagnostic;
use crate::yaml::Name;

/// All that a template's files say.
pub struct Definitions {
    pub types: Types,
    pub service: Service,
    /// The imported services that have `substitution_mappings`.
    pub substitutes: Vec<Service>,
    /// They can be checked only once every data type is known.
    pub defaults: Vec<DefaultValue>,
    pub modules: Descriptions,
}

/// A definition that comes with a value.
pub struct DefaultValue {
    pub subject: String,
    pub name: Key,
    pub definition: Arc<Property>,
}

/// The positions in [`Reader::files`] of the normative types and of the template itself.
const BUILTIN: usize = 0;
const ENTRY: usize = 1;

struct Reader<'r> {
    project: &'r Project,
    report: &'r mut Report,
    types: Types,
    files: Vec<File>,
    /// Those among `files` that hold a provider's types.
    profiles: Vec<usize>,
    /// The file that is being read.
    current: usize,
    /// An import or a section could not be read, so an unknown type is no new mistake.
    types_are_missing: bool,
    defaults: Vec<DefaultValue>,
    modules: Descriptions,
}

pub fn read(
    path: &Path,
    project: &Project,
    describe: Describe,
    report: &mut Report,
) -> Option<Definitions> {
    let mut reader = Reader::new(project, report);
    reader.read_files(path)?;
    reader.read_modules(describe)?;
    reader.read_types();
    let (service, substitutes) = reader.read_services();
    let Reader { types, defaults, modules, .. } = reader;
    Some(Definitions { types, service, substitutes, defaults, modules })
}

/// The normative types, and those of every provider.
pub fn builtin_types() -> Types {
    let project = Project::of(Path::new("/")).expect("there is a root folder");
    let mut report = Report::new(Strictness::Lenient);
    let mut reader = Reader::new(&project, &mut report);
    reader.read_normative_types();
    reader.read_profiles(PROFILES.iter().collect());
    reader.read_types();
    reader.types
}

impl<'r> Reader<'r> {
    fn new(project: &'r Project, report: &'r mut Report) -> Self {
        Self {
            project,
            report,
            types: Types::default(),
            files: Vec::new(),
            profiles: Vec::new(),
            current: BUILTIN,
            types_are_missing: false,
            defaults: Vec::new(),
            modules: Descriptions::new(),
        }
    }

    fn file(&self) -> &File {
        &self.files[self.current]
    }

    fn is_in_builtin_file(&self) -> bool {
        self.current == BUILTIN || self.profiles.contains(&self.current)
    }

    /// The origin of what a type in the current file says.
    fn type_origin(&self) -> Origin {
        if self.is_in_builtin_file() { Origin::Builtin } else { Origin::Type }
    }

    /// A copy of a type's members to assign over. Past the limit on values, an incomplete one.
    fn entity(&mut self, name: &Name, type_id: Option<TypeId>) -> Entity {
        let type_id = type_id.filter(|&id| {
            !self.report.is_overspent()
                && self.report.spend(self.types[id].members.bytes(), &name.span).is_some()
        });
        Entity::of_type(name, type_id, &self.types)
    }

    /// An import brings types (3.10.3.8). Its nodes count only as a substitute or, as in xOpera,
    /// for a template that has no topology of its own.
    fn read_services(&mut self) -> (Service, Vec<Service>) {
        let mut main = None;
        let mut substitutes = Vec::new();
        for file in ENTRY..self.files.len() {
            self.current = file;
            let Some(topology) = self.file().sections.get("topology_template").cloned() else {
                continue;
            };
            if file != ENTRY && topology.get("substitution_mappings").is_some() {
                substitutes.push(self.service(&topology));
            } else if main.is_none() {
                main = Some(self.service(&topology));
            } else {
                let warning = Diagnostic::warning("the topology of an imported file is not used")
                    .label(&topology.span, "only this file's types are imported")
                    .help("give it `substitution_mappings` to use it in place of a node");
                self.report.push(warning);
            }
        }
        (main.unwrap_or_default(), substitutes)
    }
}
