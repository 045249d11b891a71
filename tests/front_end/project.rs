//! Templates in a temporary folder, and assertions about what becomes of them.

use std::path::PathBuf;

use clouni::diagnostic::{Diagnostics, Severity};
use clouni::topology::{self, Inputs, Node, Topology};
use clouni::tosca::{self, Strictness, Template};
use clouni::value::{AttributeRef, Expr, Value};
use tempfile::TempDir;

pub const HEADER: &str = "tosca_definitions_version: tosca_simple_yaml_1_3\n";

pub struct Project {
    pub folder: TempDir,
}

impl Project {
    pub fn new(template: &str) -> Self {
        Self { folder: tempfile::tempdir().unwrap() }.with("service.yaml", template)
    }

    /// Adds a TOSCA file, of version 1.3 unless it says otherwise.
    pub fn with(self, name: &str, text: &str) -> Self {
        let header = if text.contains("tosca_definitions_version") { "" } else { HEADER };
        self.with_bytes(name, format!("{header}{text}"))
    }

    pub fn with_bytes(self, name: &str, bytes: impl AsRef<[u8]>) -> Self {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
        self
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("service.yaml")
    }

    pub fn load(&self, strictness: Strictness) -> (Option<Template>, Diagnostics) {
        let mut diagnostics = Diagnostics::default();
        let template = tosca::load(&self.path(), strictness, &mut diagnostics);
        assert_eq!(template.is_none(), diagnostics.has_errors());
        (template, diagnostics)
    }

    /// All that validation finds.
    pub fn findings(&self) -> Diagnostics {
        self.load(Strictness::Standard).1
    }

    #[track_caller]
    pub fn build_with(&self, inputs: &Inputs) -> (Option<Topology>, Diagnostics) {
        let (template, loaded) = self.load(Strictness::Lenient);
        let Some(template) = template else { panic!("{}", rendered(&loaded)) };
        let mut diagnostics = Diagnostics::default();
        let topology = topology::build(&template, inputs, &mut diagnostics);
        assert_eq!(topology.is_none(), diagnostics.has_errors());
        (topology, diagnostics)
    }

    #[track_caller]
    pub fn topology_with(&self, inputs: &Inputs) -> Topology {
        let (topology, diagnostics) = self.build_with(inputs);
        let Some(topology) = topology else { panic!("{}", rendered(&diagnostics)) };
        topology
    }

    /// The topology of a template about which validation has nothing to say.
    #[track_caller]
    pub fn topology(&self) -> Topology {
        assert_findings(&self.findings(), &[]);
        self.topology_with(&Inputs::default())
    }

    #[track_caller]
    pub fn assert_invalid(&self, expected: &str) {
        assert_findings(&self.findings(), &[expected]);
    }

    /// It is valid, but cannot be deployed.
    #[track_caller]
    pub fn assert_unbuildable(&self, expected: &str) {
        assert!(!self.findings().has_errors(), "{}", rendered(&self.findings()));
        assert_findings(&self.build_with(&Inputs::default()).1, &[expected]);
    }
}

pub fn rendered(diagnostics: &Diagnostics) -> String {
    diagnostics.iter().map(|diagnostic| diagnostic.render(false) + "\n").collect()
}

/// There is one finding for each expected text, which its message or its help contains.
/// A text that starts with `warning: ` expects a warning, and any other an error.
#[track_caller]
pub fn assert_findings(diagnostics: &Diagnostics, expected: &[&str]) {
    let matches = diagnostics.iter().count() == expected.len()
        && diagnostics.iter().zip(expected).all(|(found, expected)| {
            let (severity, text) = match expected.strip_prefix("warning: ") {
                Some(text) => (Severity::Warning, text),
                None => (Severity::Error, *expected),
            };
            let help = found.help.as_deref().unwrap_or_default();
            found.severity == severity && format!("{}; {help}", found.message).contains(text)
        });
    assert!(matches, "expected {expected:?}, found:\n{}", rendered(diagnostics));
}

/// Each template, made by putting a case in place of `CASE`, has the one finding beside the case.
#[track_caller]
pub fn assert_each_invalid(frame: &str, cases: &[(&str, &str)]) {
    for (case, expected) in cases {
        Project::new(&frame.replace("CASE", case)).assert_invalid(expected);
    }
}

#[track_caller]
pub fn node<'t>(topology: &'t Topology, name: &str) -> &'t Node {
    let found = topology.nodes.values().find(|node| node.name.as_str() == name);
    found.unwrap_or_else(|| panic!("no `{name}` among {:?}", topology.nodes.keys()))
}

pub fn json(text: &str) -> Expr {
    Value::from(serde_json::from_str::<serde_json::Value>(text).unwrap()).into()
}

pub fn reference(node: &str, name: &str) -> AttributeRef {
    AttributeRef { node: node.parse().unwrap(), name: name.into() }
}

pub fn attribute(node: &str, name: &str) -> Expr {
    Expr::Attribute(reference(node, name))
}

/// Each of a node's relationships, as `requirement>target`.
pub fn links(node: &Node) -> Vec<String> {
    node.relationships.iter().map(|it| format!("{}>{}", it.requirement, it.target)).collect()
}
