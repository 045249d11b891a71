//! The top level of each file (TOSCA 1.3, 3.10): its version, its sections and its repositories.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::fields::Fields;
use super::{ENTRY, Reader};
use crate::diagnostic::{Diagnostic, Source, closest};
use crate::tosca::primitive::Primitive;
use crate::tosca::profiles::{self, Profile};
use crate::tosca::types::{Key, Kind, Location, Named, TypeId, names};
use crate::yaml::{self, Entry, Name, Node};

const VERSION_KEY: &str = "tosca_definitions_version";

/// Drafts of 1.0 had these at the top level. The standard has them in `metadata`, or not at all.
const DRAFT_KEYS: [&str; 4] =
    ["template_name", "template_author", "template_version", "tosca_default_namespace"];

const KEYS: [&str; 16] = [
    VERSION_KEY,
    "namespace",
    "metadata",
    "description",
    "dsl_definitions",
    "repositories",
    "imports",
    "artifact_types",
    "data_types",
    "capability_types",
    "interface_types",
    "relationship_types",
    "node_types",
    "group_types",
    "policy_types",
    "topology_template",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    V1_0,
    V1_1,
    V1_2,
    V1_3,
}

const VERSIONS: [(&str, &str, Version); 4] = [
    ("tosca_simple_yaml_1_0", "1.0", Version::V1_0),
    ("tosca_simple_yaml_1_1", "1.1", Version::V1_1),
    ("tosca_simple_yaml_1_2", "1.2", Version::V1_2),
    ("tosca_simple_yaml_1_3", "1.3", Version::V1_3),
];
const VERSION_URI: &str = "http://docs.oasis-open.org/tosca/ns/simple/yaml/";

pub struct File {
    pub sections: Fields,
    pub version: Version,
    /// Absolute.
    pub folder: Arc<Path>,
    pub repositories: Named<Location>,
    /// Each imported file, with its namespace prefix.
    pub imports: Vec<(Option<Key>, usize)>,
    pub declared: HashMap<Kind, Named<TypeId>>,
}

impl Reader<'_> {
    /// Reads the normative types, the template, and each file that it imports, once.
    pub(super) fn read_files(&mut self, path: &Path) -> Option<()> {
        self.read_normative_types()?;
        let root = yaml::read(path).map_err(|error| self.report.push(error)).ok()?;
        self.add_file(&root, self.project.entry())?;
        self.read_imports();
        let texts = self.files[ENTRY..].iter().map(|file| &*file.sections.span.source.text);
        self.read_profiles(profiles::needed_by(texts.collect()))
    }

    pub(super) fn read_normative_types(&mut self) -> Option<usize> {
        self.add_file(&profiles::NORMATIVE.parse(), Path::new("/"))
    }

    pub(super) fn read_profiles(&mut self, profiles: Vec<&Profile>) -> Option<()> {
        for Profile { namespace, text } in profiles {
            self.add_profile(namespace, text)?;
        }
        Some(())
    }

    pub(super) fn add_profile(&mut self, namespace: &str, text: &str) -> Option<()> {
        let source = Source { path: format!("({namespace} types)").into(), text: text.into() };
        let root = yaml::parse(Arc::new(source)).map_err(|error| self.report.push(error)).ok()?;
        let file = self.add_file(&root, Path::new("/"))?;
        self.profiles.push(file);
        Some(())
    }

    pub(super) fn add_file(&mut self, root: &Node, absolute_path: &Path) -> Option<usize> {
        let Some(entries) = root.as_map() else {
            let error = Diagnostic::error(format!(
                "`{}` is not a TOSCA file: it holds {}, not a map",
                root.span.path().display(),
                root.shape()
            ));
            self.report.push(error.help(format!("start with `{VERSION_KEY}: {}`", VERSIONS[3].0)));
            return None;
        };
        let version = self.version(root, entries)?;
        let (drafts, entries): (Vec<Entry>, Vec<Entry>) =
            entries.iter().cloned().partition(|entry| DRAFT_KEYS.contains(&&*entry.key));
        for Entry { key, .. } in drafts {
            let error = Diagnostic::error(format!("`{key}` does not belong at the top level"));
            self.report.departure(error.label(&key.span, "move this into `metadata`"));
        }
        let root = Node { span: root.span.clone(), kind: yaml::Kind::Map(entries.into()) };
        let sections = self.fields(&root, "the top level", &KEYS);
        self.metadata(&sections, &mut Named::new());
        let template_version = sections.get("metadata").and_then(|m| m.get("template_version"));
        self.check_form(
            template_version.filter(|v| v.as_text().is_some()),
            Primitive::Version,
            "`template_version`",
        );
        self.optional_name(&sections, "namespace");
        self.table(sections.get("dsl_definitions"), "`dsl_definitions`");
        let folder: Arc<Path> = absolute_path.parent().unwrap_or(absolute_path).into();
        let repositories = self.repositories(&sections, &folder);
        let (imports, declared) = Default::default();
        self.files.push(File { sections, version, folder, repositories, imports, declared });
        Some(self.files.len() - 1)
    }

    /// `None` if the rest of the file is in a grammar that would only give false errors.
    fn version(&mut self, root: &Node, entries: &[Entry]) -> Option<Version> {
        let Some(position) = entries.iter().position(|entry| *entry.key == *VERSION_KEY) else {
            // A misspelt key is reported as one.
            if closest(VERSION_KEY, entries.iter().map(|entry| &*entry.key)).is_none() {
                let error = Diagnostic::error(format!("the file has no `{VERSION_KEY}`"))
                    .label(&root.span, "it belongs on the first line")
                    .help(format!("add `{VERSION_KEY}: {}`", VERSIONS[3].0));
                self.report.push(error);
            }
            return Some(Version::V1_0);
        };
        let Entry { key, value } = &entries[position];
        if position > 0 {
            // 3.10.3.1 demands it, but Clouni's own templates have it last.
            let message = format!("`{VERSION_KEY}` should be the first key");
            self.report.advise(&key.span, message, "move this to the top");
        }
        let Some(name) = self.name(value, "the version") else { return Some(Version::V1_0) };
        let number = name.strip_prefix(VERSION_URI);
        let short = name.strip_suffix("_0").filter(|short| short.matches('_').count() == 4);
        let is_meant = |(text, dotted, _): &&(&str, &str, Version)| {
            *text == short.unwrap_or(&name) || number == Some(dotted)
        };
        if let Some((.., version)) = VERSIONS.iter().find(is_meant) {
            return Some(*version);
        }
        if name.starts_with("tosca_2") {
            let error = Diagnostic::error("TOSCA 2.0 is not supported")
                .label(&name.span, "a different grammar from that of 1.x")
                .help("clouni reads TOSCA Simple Profile in YAML 1.0 to 1.3");
            self.report.push(error);
            return None;
        }
        let known = VERSIONS.map(|(text, ..)| text);
        self.report.unknown(&name, format!("unknown TOSCA version `{name}`"), known);
        Some(Version::V1_0)
    }

    /// 3.6.6.
    fn repositories(&mut self, sections: &Fields, folder: &Path) -> Named<Location> {
        let mut repositories = Named::new();
        for Entry { key, value } in self.table(sections.get("repositories"), "`repositories`") {
            let url = value.as_name().or_else(|| {
                let what = format!("repository `{key}`");
                let fields = self.fields(value, &what, &["description", "url", "credential"]);
                self.table(fields.get("credential"), "a credential");
                self.required_name(&fields, "url", &what)
            });
            let location = match url.as_ref().map(|url| (local_path(url), url)) {
                Some((Some(path), _)) => folder.join(path).into(),
                Some((None, url)) => Location::Remote(url.clone()),
                None => folder.to_owned().into(),
            };
            repositories.insert(key.text.clone(), location);
        }
        repositories
    }

    /// A repository of the current file or, failing that, of any other.
    pub(super) fn repository(&mut self, name: &Name) -> Option<Location> {
        let mut files = std::iter::once(self.file()).chain(&self.files);
        let found = files.find_map(|file| file.repositories.get(&**name)).cloned();
        if found.is_none() {
            let known = self.files.iter().flat_map(|file| names(&file.repositories));
            self.report.unknown(name, format!("unknown repository `{name}`"), known);
        }
        found
    }
}

/// The path in a location that is not on the network.
pub fn local_path(location: &str) -> Option<&str> {
    location.strip_prefix("file://").or((!location.contains("://")).then_some(location))
}
