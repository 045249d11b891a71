//! Files as people save them: each gives the clean file's result, or a message that names the cause.

use serde_json::json;

use crate::support::{Project, sorted};

type Save = fn(&str) -> Vec<u8>;

fn crlf(text: &str) -> String {
    text.replace('\n', "\r\n")
}

const HARMLESS: [(&str, Save); 5] = [
    ("bom", |text| format!("\u{feff}{text}").into()),
    ("crlf", |text| crlf(text).into()),
    ("notepad", |text| crlf(&format!("\u{feff}{}", text.trim_end())).into()),
    ("cr", |text| text.replace('\n', "\r").into()),
    ("blank lines", |text| format!("{text}\n \n\n").into()),
];

const UTF_16: [Save; 2] = [
    |text| crlf(&format!("\u{feff}{text}")).encode_utf16().flat_map(u16::to_le_bytes).collect(),
    |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
];

const TEMPLATE: &str = "\
tosca_definitions_version: tosca_simple_yaml_1_3
topology_template:
  inputs:
    answer: &text {type: string}
    mode: *text
    größe: {<<: *text, description: merged}
    note:\t*text
    own: {type: list, entry_schema: string, default: [no, 0644, 1e3]}
  outputs:
    all:
      value: [get_input: answer, get_input: mode, get_input: größe, get_input: note, get_input: own]
";

const INPUTS: &str = "\
<<: {answer: no, mode: 1}
mode: 0644
größe:\t1e3
note: |-
  two
  lines
";

const META: &str = "CSAR-Version: 1.1\nEntry-Definitions:\tmes modèles/app.yaml\n";

const FILES: [(&str, &str); 3] = [
    ("dossier é/mes modèles/app.yaml", TEMPLATE),
    ("my inputs é.yaml", INPUTS),
    ("dossier é/TOSCA-Metadata/TOSCA.meta", META),
];
const DEPLOY: &str = "deploy -t 'dossier é' --inputs 'my inputs é.yaml' -c test";

fn project_with(name: &str, bytes: Vec<u8>) -> Project {
    let project = Project::new();
    FILES.iter().for_each(|(name, text)| project.write(name, text));
    std::fs::write(project.path(name), bytes).unwrap();
    project
}

#[test]
fn templates_inputs_and_metadata_give_the_clean_result() {
    let marked: (_, Save) = ("markers", |text| format!("%YAML 1.1\n---\n{text}...\n").into());
    for (name, text) in FILES {
        for (way, save) in HARMLESS.into_iter().chain(name.ends_with(".yaml").then_some(marked)) {
            let project = project_with(name, save(text));
            project.run(DEPLOY);
            assert_eq!(
                project.run("outputs -c test all").json(),
                json!(["no", "0644", "1e3", "two\nlines", ["no", "0644", "1e3"]]),
                "{name}, {way}"
            );
        }
    }
}

#[test]
fn templates_inputs_and_metadata_that_cannot_be_read_name_the_cause() {
    for (name, text) in FILES {
        let repeated = format!("{text}{}\n", text.lines().nth(1).unwrap());
        let mut cases = vec![(repeated.into_bytes(), "duplicate key")];
        cases.extend(UTF_16.map(|save| (save(text), "UTF-16")));
        if name.ends_with(".yaml") {
            cases.push((text.replace("\n  ", "\n\t").into(), "tab"));
            cases.push((format!("{text}---\n{text}").into(), "more than one YAML document"));
        }
        for (bytes, cause) in cases {
            let project = project_with(name, bytes);
            project.exits(2, DEPLOY).says(&[name.rsplit('/').next().unwrap(), cause]);
            assert!(!project.state("state.db").exists());
        }
    }
}

/// Each adds its input `label` to the journal.
const ARTIFACTS: [(&str, &str); 4] = [
    (
        "tasks.yml",
        "- <<: &note\n    shell: |\n      echo {{ label | quote }} >> \"$PROJECT/journal\"\n",
    ),
    (
        "play.yml",
        "---\n- hosts: all\n  gather_facts: no\n  tasks:\n    - shell: echo {{ label | quote }} >> \"$PROJECT/journal\"\n",
    ),
    ("script.sh", "if true; then\n\techo \"$label\" >> \"$PROJECT/journal\"\nfi\n"),
    ("program", "#!/bin/sh\necho \"$label\" >> \"$PROJECT/journal\"\n"),
];

/// Saves the artifact, and returns a line of `node_templates` that runs it.
fn node(project: &Project, name: &str, bytes: Vec<u8>) -> String {
    project.write(&format!("tâches/{name}"), "");
    std::fs::write(project.path(&format!("tâches/{name}")), bytes).unwrap();
    let create = format!("{{implementation: tâches/{name}, inputs: {{label: {name}}}}}");
    format!("{name}: {{type: SoftwareComponent, interfaces: {{Standard: {{create: {create}}}}}}}\n")
}

#[test]
fn artifacts_give_the_clean_result() {
    let project = Project::new();
    let (mut names, mut nodes) = (Vec::new(), String::new());
    for (name, text) in ARTIFACTS {
        for (way, save) in &HARMLESS[..3] {
            names.push(format!("{way} é {name}"));
            nodes += &node(&project, names.last().unwrap(), save(text));
        }
    }
    project.nodes(&nodes);
    assert_eq!(sorted(project.deploy("")), sorted(names));
}

#[test]
fn artifacts_that_cannot_be_read_name_the_cause_before_anything_runs() {
    for (name, text) in ARTIFACTS {
        let mut cases = Vec::from(UTF_16.map(|save| (save(text), "UTF-16")));
        if name.ends_with(".yml") {
            cases.push((text.replace("\n  ", "\n\t").into(), "tab"));
            cases.push((format!("{text}---\n{text}").into(), "document"));
        }
        for (bytes, cause) in cases {
            let project = Project::new();
            project.nodes(&node(&project, name, bytes));
            project.exits(2, "deploy -t template.yaml -c test").says(&[name, cause]);
        }
    }
}
