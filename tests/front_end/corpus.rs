//! Other projects' templates, if a copy of them lies in `../shared/corpus`.

use std::path::{Path, PathBuf};

use clouni::diagnostic::Diagnostics;
use clouni::topology::{self, Inputs};
use clouni::tosca::{self, Strictness};

use crate::project::rendered;

fn corpus(name: &str) -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/corpus").join(name);
    if !folder.is_dir() {
        eprintln!("skipped: there is no `{}`", folder.display());
    }
    folder.is_dir().then_some(folder)
}

#[test]
fn validation_gives_the_listed_verdicts() {
    let Some(folder) = corpus("tosca-1.x") else { return };
    let cases = std::fs::read_to_string(folder.join("cases.tsv")).unwrap();
    for case in cases.lines().skip(1) {
        let [path, verdict, reason] = case.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{case}")
        };
        // Clouni's own templates have the version last, so that is only a warning.
        let is_valid = verdict == "valid" || reason.contains("is not the first key");
        let mut diagnostics = Diagnostics::default();
        let template = tosca::load(&folder.join(path), Strictness::Standard, &mut diagnostics);
        assert_eq!(template.is_some(), is_valid, "{case}\n{}", rendered(&diagnostics));
    }
}

#[test]
fn clounis_examples_are_valid_and_build() {
    let Some(folder) = corpus("clouni/normative") else { return };
    // These name a relationship that they never define.
    let broken = ["testing-artifacts.yaml", "testing-get-attribute.yaml"];
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let is_broken = broken.iter().any(|name| path.ends_with(name));
        let departs = path.ends_with("testing-example-source-target-property.yaml");
        let mut diagnostics = Diagnostics::default();
        let is_valid = tosca::load(&path, Strictness::Standard, &mut diagnostics).is_some();
        let mut diagnostics = Diagnostics::default();
        let template = tosca::load(&path, Strictness::Lenient, &mut diagnostics);
        let topology =
            template.and_then(|it| topology::build(&it, &Inputs::default(), &mut diagnostics));
        let expected = (!is_broken && !departs, !is_broken);
        assert_eq!(
            (is_valid, topology.is_some()),
            expected,
            "{path:?}\n{}",
            rendered(&diagnostics)
        );
    }
}
