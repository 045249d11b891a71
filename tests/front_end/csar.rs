//! Archives: packing, unpacking, and what is refused.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use clouni::diagnostic::{Diagnostic, Diagnostics};
use clouni::tosca::{self, Strictness, csar};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::project::{HEADER, Project, assert_findings};

const META: &str = "TOSCA-Metadata/TOSCA.meta";
const TEMPLATE: &str = "topology_template: { node_templates: { n: { type: Root } } }";

type Zip = ZipWriter<std::fs::File>;

fn add(zip: &mut Zip, name: &str, text: &str) {
    zip.start_file(name, SimpleFileOptions::default()).unwrap();
    zip.write_all(text.as_bytes()).unwrap();
}

fn archive(folder: &Path, fill: impl FnOnce(&mut Zip)) -> PathBuf {
    let path = folder.join("archive");
    let mut zip = ZipWriter::new(std::fs::File::create(&path).unwrap());
    fill(&mut zip);
    zip.finish().unwrap();
    path
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, Diagnostic>, expected: &str) {
    assert_findings(&result.unwrap_err().into(), &[expected]);
}

#[test]
fn a_package_unpacks_to_the_same_project() {
    let project = Project::new(&format!("imports: [ lib/types.yaml ]\n{TEMPLATE}"))
        .with("lib/types.yaml", "")
        .with_bytes("inputs.yaml", "a: 1")
        .with_bytes("run é.sh", "true")
        .with_bytes(".git/config", "");
    let (folder, cache) = (project.folder.path(), tempfile::tempdir().unwrap());
    std::fs::set_permissions(folder.join("run é.sh"), PermissionsExt::from_mode(0o755)).unwrap();
    let (first, second) = (folder.join("first.csar"), folder.join("second.csar"));
    csar::package(folder, &first).unwrap();
    csar::package(&project.path(), &second).unwrap();
    assert_eq!(std::fs::read(&first).unwrap(), std::fs::read(&second).unwrap());

    let entry = csar::open(&first, cache.path()).unwrap();
    assert_eq!(csar::open(&second, cache.path()).unwrap(), entry);
    let template = tosca::load(&entry, Strictness::Standard, &mut Diagnostics::default()).unwrap();
    let root = template.root();
    assert!(root.join(META).is_file() && !root.join(".git").exists());
    assert_ne!(root.join("run é.sh").metadata().unwrap().permissions().mode() & 0o100, 0);
}

#[test]
fn the_meta_file_names_the_entry_and_marks_the_root() {
    let project =
        Project::new("").with("Definitions/main.yaml", "imports: [ /service.yaml ]").with_bytes(
            META,
            "\u{feff}CSAR-Version: 1.1\r\nEntry-Definitions: Definitions/\r\n main.yaml\r\n",
        );
    let folder = project.folder.path();
    let entry = csar::open(folder, folder).unwrap();
    assert_eq!(entry, folder.join("Definitions/main.yaml"));
    let template = tosca::load(&entry, Strictness::Standard, &mut Diagnostics::default()).unwrap();
    assert_eq!(template.root(), folder.canonicalize().unwrap());
    assert_eq!(csar::open(&project.path(), folder).unwrap(), project.path());
}

#[test]
fn an_archive_must_say_which_file_is_its_template() {
    for (name, text, expected) in [
        (META, "CSAR-Version: 1.1", "has no `Entry-Definitions`"),
        (META, "Entry-Definitions service.yaml", "no `:`"),
        (META, "Entry-Definitions: a.yaml\nEntry-Definitions: b.yaml", "duplicate key"),
        (META, "Entry-Definitions: main.yaml", "is not in the archive"),
        (META, "Entry-Definitions: ../service.yaml", "leaves the archive"),
        ("other.yml", &format!("{HEADER}{TEMPLATE}"), "several templates"),
    ] {
        let project = Project::new(TEMPLATE).with_bytes(name, text);
        assert_refused(csar::open(project.folder.path(), project.folder.path()), expected);
    }
}

#[test]
fn links_and_paths_that_leave_are_refused_before_anything_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let under = folder.path().join("deep/cache");
    let absolute = folder.path().join("absolute.yaml");
    for name in ["../outside.yaml", "a/../../outside.yaml", absolute.to_str().unwrap()] {
        let path = archive(folder.path(), |zip| add(zip, name, ""));
        assert_refused(csar::open(&path, &under), "leaves the archive");
    }
    let link =
        |zip: &mut Zip| zip.add_symlink("link", "target", SimpleFileOptions::default()).unwrap();
    assert_refused(csar::open(&archive(folder.path(), link), &under), "is a link");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);

    let project = Project::new(TEMPLATE);
    std::os::unix::fs::symlink("service.yaml", project.folder.path().join("link")).unwrap();
    assert_refused(csar::package(&project.path(), &folder.path().join("out.csar")), "not links");
}

#[test]
fn a_size_that_is_too_large_or_untrue_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    for (claimed, expected) in [(u32::MAX - 1, "over the limit"), (10, "cannot unpack")] {
        let path = archive(folder.path(), |zip| add(zip, "service.yaml", &"#".repeat(1000)));
        let mut bytes = std::fs::read(&path).unwrap();
        // The unpacked size is 24 bytes into an entry of the central directory.
        let at = bytes.windows(4).position(|window| window == b"PK\x01\x02").unwrap() + 24;
        bytes[at..at + 4].copy_from_slice(&claimed.to_le_bytes());
        std::fs::write(&path, bytes).unwrap();
        assert_refused(csar::open(&path, folder.path()), expected);
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}

#[test]
fn a_template_in_an_archive_reads_nothing_outside_it() {
    let outside = Project::new("");
    let folder = outside.folder.path();
    for body in
        ["imports: [ ../service.yaml ]", "node_types: { A: { artifacts: { a: ../service.yaml } } }"]
    {
        let path = archive(folder, |zip| add(zip, "main.yaml", &format!("{HEADER}{body}")));
        let mut diagnostics = Diagnostics::default();
        tosca::load(&csar::open(&path, folder).unwrap(), Strictness::Lenient, &mut diagnostics);
        assert_findings(&diagnostics, &["leaves the archive"]);
    }
}

#[test]
fn a_hidden_file_is_not_the_template() {
    let project = Project::new(TEMPLATE).with_bytes("._service.yaml", b"\0\x05\x16\x07");
    let folder = project.folder.path();
    assert_eq!(csar::open(folder, folder).unwrap(), project.path());
}
