//! Input past a limit is refused with exit 2, in little memory and little time.

use std::io::Write;

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::support::{Project, Ran};

const HEAD: &str = "tosca_definitions_version: tosca_simple_yaml_1_3\n";

/// The time is that of the processor, which other tests do not take away, and is for a debug build.
#[track_caller]
fn assert_refused(project: &Project, line: &str, cause: &str) {
    let capped = "ulimit -v 1048576; ulimit -t 20; exec \"$0\" \"$@\"";
    let mut command = project.prepare(std::process::Command::new("sh"));
    command.args(["-ec", capped, env!("CARGO_BIN_EXE_clouni")]).args(shlex::split(line).unwrap());
    let ran = Ran::of(command.output().unwrap());
    assert!(ran.stderr.len() < 1 << 20, "{} bytes of errors", ran.stderr.len());
    ran.with_status(2).says(&[cause]);
    assert!(!project.state("state.db").exists());
}

/// A line for each number from 1 to `count`.
fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (1..=count).map(|number| line(number) + "\n").collect()
}

const DEPLOY: &str = "deploy -c test -t template.yaml";

#[test]
fn size_nesting_and_aliases_in_every_kind_of_file() {
    let laugh = |n: usize| format!("- &a{n} [{}]", format!("*a{},", n - 1).repeat(9));
    for (text, cause) in [
        ("#".repeat((16 << 20) + 1), "over the limit of 16 MiB"),
        ("[".repeat(1 << 20), "nested deeper"),
        ("- ".repeat(1 << 20), "nested deeper"),
        (format!("- &a0 laugh\n{}", lines(30, laugh)), "aliases"),
    ] {
        let project = Project::new();
        std::fs::write(project.path("big.yml"), text).unwrap();
        assert_refused(&project, "deploy -c test -t big.yml", cause);
        project.nodes("");
        assert_refused(&project, &format!("{DEPLOY} --inputs big.yml"), cause);
        project.nodes("app: {type: SoftwareComponent, interfaces: {Standard: {create: big.yml}}}");
        assert_refused(&project, DEPLOY, "big.yml");
        project.edit("template.yaml", "types.yaml", "big.yml");
        assert_refused(&project, DEPLOY, cause);
    }
}

#[test]
fn a_file_with_no_end() {
    let project = Project::new();
    project.topology("inputs: {word: {type: string}}");
    for options in ["--inputs /dev/zero", "--secret word=file:/dev/zero"] {
        assert_refused(&project, &format!("{DEPLOY} {options}"), "over the limit");
    }
    assert_refused(&project, "validate /dev/zero", "over the limit");
}

#[test]
fn a_chain_of_imports() {
    let project = Project::new();
    for number in 0..=1001 {
        project.write(&format!("{number}.yaml"), &format!("{HEAD}imports: [{}.yaml]", number + 1));
    }
    assert_refused(&project, "deploy -c test -t 0.yaml", "over the limit of 1000 files");
}

#[test]
fn instances_of_one_node_and_of_all() {
    let project = Project::new();
    let compute = |name: &str, count: u64| {
        let scalable = format!("{{max_instances: {count}, default_instances: {count}}}");
        format!("{name}: {{type: Compute, capabilities: {{scalable: {{properties: {scalable}}}}}}}")
    };
    for count in [10_001, u32::MAX.into(), i64::MAX as u64] {
        project.nodes(&compute("web", count));
        assert_refused(&project, DEPLOY, "from 0 to 10000");
    }
    project.nodes(&lines(300, |n| compute(&format!("web{n}"), 10_000)));
    assert_refused(&project, DEPLOY, "over the limit of 100000 instances");
    let software = lines(300, |n| format!("app{n}: {{type: Brief, requirements: [host: web]}}"));
    project.nodes(&(software + &compute("web", 10_000)));
    assert_refused(&project, DEPLOY, "over the limit of 100000 instances");
}

#[test]
fn an_archive_that_unpacks_to_too_much() {
    let project = Project::new();
    let mut zip = ZipWriter::new(std::fs::File::create(project.path("app.csar")).unwrap());
    zip.start_file("0", SimpleFileOptions::default()).unwrap();
    zip.write_all(&[0; 1 << 20]).unwrap();
    (1..=1024).for_each(|n| zip.shallow_copy_file("0", &n.to_string()).unwrap());
    zip.finish().unwrap();
    assert_refused(&project, "deploy -c test -t app.csar", "over the limit");
}

#[test]
fn a_mistake_in_a_very_long_name_or_line() {
    let project = Project::new();
    let long = |letter: &str| letter.repeat(200_000);
    let (known, unknown) = (long("a"), long("b"));
    let types = format!("node_types:\n  ? {known}\n  : {{}}\n  B: {{derived_from: {unknown}}}");
    project.write("template.yaml", &format!("{HEAD}{types}"));
    assert_refused(&project, DEPLOY, "unknown node type");
    let nodes = lines(3_000, |n| format!("n{n}: {{type: Missing}},")).replace('\n', " ");
    project.topology(&format!("node_templates: {{{nodes}}}"));
    assert_refused(&project, DEPLOY, "more findings");
}
