//! Artifact definitions (TOSCA 1.3, 3.6.7).

use std::sync::Arc;

use super::Reader;
use super::files::{Version, local_path};
use crate::diagnostic::Diagnostic;
use crate::tosca::types::{Artifact, Kind, Location, Members, Properties};
use crate::yaml::{Entry, Name, Node};

const KEYS: [&str; 9] = [
    "type",
    "file",
    "repository",
    "description",
    "deploy_path",
    "artifact_version",
    "checksum",
    "checksum_algorithm",
    "properties",
];

impl Reader<'_> {
    pub(super) fn artifacts(&mut self, table: Option<&Node>, members: &mut Members, owner: &str) {
        for Entry { key, value } in self.table(table, "`artifacts`") {
            // One that has a mistake keeps its name, so that its users are not wrong too.
            let artifact = self.artifact(value, &format!("artifact `{key}` of {owner}"));
            let artifact = artifact.unwrap_or_else(|| Arc::new(self.bare_file(key.clone())));
            members.artifacts.insert(key.text.clone(), artifact);
        }
    }

    pub(super) fn artifact(&mut self, node: &Node, what: &str) -> Option<Arc<Artifact>> {
        let artifact = match node.as_name() {
            Some(file) => self.bare_file(file),
            None => self.long_artifact(node, what)?,
        };
        let file = &artifact.file;
        if let Location::Folder(folder) = &artifact.location
            && !self.project.admits_name(folder, file)
        {
            let message = format!("the file `{file}` of {what} leaves the archive");
            self.report.error(&file.span, message, "outside the CSAR");
        }
        Some(Arc::new(artifact))
    }

    fn bare_file(&self, file: Name) -> Artifact {
        let (file, location) = match local_path(&file) {
            Some(path) => {
                let file = Name { text: path.into(), span: file.span.clone() };
                (file, Location::Folder(self.file().folder.clone()))
            }
            None => (file.clone(), Location::Remote(file)),
        };
        Artifact {
            file,
            location,
            deploy_path: None,
            checksum: None,
            properties: Properties::new(),
        }
    }

    fn long_artifact(&mut self, node: &Node, what: &str) -> Option<Artifact> {
        let fields = self.fields(node, what, &KEYS);
        let file = self.required_name(&fields, "file", what)?;
        if fields.get("type").is_none() {
            let error = Diagnostic::error(format!("{what} has no `type`"));
            self.report.departure(error.label(&fields.span, "`type` is missing"));
        }
        let type_id = self.type_at(Kind::Artifact, fields.get("type"), what);
        let mut entity = self.entity(&file, type_id);
        self.assign_values(&fields, &mut entity, what);
        // Before 1.3 an artifact could not be given properties.
        let properties = entity
            .members
            .properties
            .iter()
            .filter(|_| self.files[self.current].version >= Version::V1_3);
        for (name, _) in properties.filter(|(_, it)| it.required && !it.has_value()) {
            let error = Diagnostic::error(format!("{what} lacks the required property `{name}`"));
            self.report.departure(error.label(&fields.span, format!("`{name}` is missing")));
        }
        self.optional_name(&fields, "artifact_version");

        let mut artifact = self.bare_file(file);
        artifact.properties = entity.members.properties;
        artifact.deploy_path = self.optional_name(&fields, "deploy_path");
        if let Some(repository) = self.optional_name(&fields, "repository") {
            artifact.location = self.repository(&repository)?;
        }
        if let Some(digest) = self.optional_name(&fields, "checksum") {
            artifact.checksum =
                Some((self.required_name(&fields, "checksum_algorithm", what)?, digest));
        }
        Some(artifact)
    }
}
