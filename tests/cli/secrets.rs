//! Secrets reach operations, and nothing else.

use std::path::Path;

use serde_json::json;

use crate::support::host::Host;
use crate::support::{NOTHING, Project, RUNTIME, Ran, eventually, signal};

under_both_runners!(
    a_secret_is_in_no_output_and_no_file,
    a_secret_is_in_no_argument_and_a_kill_leaves_it_nowhere
);

const MARKER: &str = "s3cr3t-marker";
/// Its end makes each of its JSON forms differ from it, and [`MARKER`] is in them all.
const SECRET: &str = "s3cr3t-marker\"{{ 1 }}\\é";

fn files_with_marker(folder: &Path) -> Vec<String> {
    let files = walkdir::WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    let holds = |path: &Path| {
        String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).contains(MARKER)
    };
    files
        .filter(|file| holds(file.path()))
        .map(|file| file.file_name().display().to_string())
        .collect()
}

fn template(project: &Project) {
    project.write(
        "use.yml",
        "
        - copy: {content: '{{ url }}', dest: '$PROJECT/received'}
        - debug: {var: url}
        - {name: '{{ url | to_json }} {{ url | to_json | to_json }} {{ [url] }}', debug: {msg: '{{ url | to_json }}'}, changed_when: true}
        - set_fact: {result: 'made from {{ url }}'}
        - {shell: 'cat received >&2; echo \" is wrong\" >&2; test ! -e fail', args: {chdir: '$PROJECT/'}}",
    );
    project.topology(
        "
        inputs: {key: {type: string}}
        node_templates:
          app:
            type: Noted
            interfaces: {Standard: {configure: {implementation: use.yml, inputs: {url: {concat: ['db://', {get_input: key}]}}}}}
        outputs: {result: {value: {get_attribute: [app, result]}}}",
    );
}

fn a_secret_is_in_no_output_and_no_file(project: Project) {
    let project = project.with_env("KEY", SECRET);
    template(&project);
    project.write("fail", "");
    let failed = project
        .exits(1, "deploy -t template.yaml -c test --secret key=env:KEY -vvv")
        .says(&["stderr: ******** is wrong"]);
    project.remove("fail");
    let looks = [
        "plan -c test --json",
        "deploy -c test --json",
        "outputs -c test",
        "logs -c test --run 1",
        "history -c test --json",
        "report -c test --run 1",
        "status -c test --json",
        "inventory -c test",
    ];
    for ran in looks.map(|line| project.run(line)).into_iter().chain([failed]) {
        assert!(!format!("{ran:?}").contains(MARKER), "{ran:?}");
    }
    assert_eq!(project.read("received"), format!("db://{SECRET}"));
    assert_eq!(files_with_marker(&project.path("..")), ["received"]);
    assert_eq!(project.run("outputs -c test --json").json(), json!({"result": "********"}));
    assert_eq!(
        project.run("outputs -c test result --show-secrets").stdout,
        format!("made from db://{SECRET}\n")
    );
}

/// The command lines of all processes, which every user of the machine can read.
fn arguments_with(text: &str) -> Vec<String> {
    let processes = Path::new("/proc").read_dir().unwrap().flatten();
    let lines = processes.flat_map(|process| std::fs::read(process.path().join("cmdline")));
    let lines = lines.map(String::from_utf8_lossy_owned);
    lines.filter(|line| line.contains(text)).collect()
}

fn a_secret_is_in_no_argument_and_a_kill_leaves_it_nowhere(project: Project) {
    let root = project.home().parent().unwrap().to_owned();
    // Other tests have the marker in their arguments.
    let own = format!("{MARKER}{}", root.file_name().unwrap().display());
    let project = project
        .with_env("KEY", &format!("{own}{SECRET}"))
        .with_env("ANSIBLE_REMOTE_TEMP", root.join("remote").to_str().unwrap())
        .with_env("TMPDIR", root.to_str().unwrap());
    project.write("wait.sh", "echo \"$CLOUNI_FACTS\" > \"$PROJECT/$1.\"; mv \"$PROJECT/$1.\" \"$PROJECT/$1\"; exec sleep 300");
    let steps = [
        (
            "module.yml",
            "- command: {argv: [sh, '$PROJECT/wait.sh', module], stdin: '{{ key }}'}\n  delegate_to: localhost",
        ),
        (
            "copy.yml",
            "- copy: {content: '{{ key }}', dest: '$PROJECT/copied', validate: sh '$PROJECT/wait.sh' copy %s}",
        ),
        (
            "script.sh",
            "echo \"result=$key\" >> \"$CLOUNI_OUTPUTS\"; echo \"$key\" | tee draft; sh '$PROJECT/wait.sh' script",
        ),
    ];
    let nodes = steps.map(|(name, text)| {
        project.write(name, text);
        let create = format!("{{implementation: {name}, inputs: {{key: {{get_input: key}}}}}}");
        format!("  {name}: {{type: SoftwareComponent, requirements: [host: machine], interfaces: {{Standard: {{create: {create}}}}}}}\n")
    });
    project.topology(&format!(
        "inputs: {{key: {{type: string}}}}\nnode_templates:\n  {}\n{}",
        crate::support::MACHINE,
        nodes.concat()
    ));
    let deploy = project.spawn("deploy -t template.yaml -c test --secret key=env:KEY");
    eventually("the steps", || {
        ["module", "copy", "script"].iter().all(|s| project.path(s).exists())
    });
    let scratch = Path::new(project.read("script").trim()).to_owned();

    assert_eq!(arguments_with(&own), NOTHING);
    let mut planted = std::process::Command::new("sh");
    planted.args(["-c", "read line", &json!(format!("{own}{SECRET}")).to_string()]);
    let mut planted = planted.stdin(std::process::Stdio::piped()).spawn().unwrap();
    eventually("the planted argument", || arguments_with(&own).len() == 1);
    planted.wait().unwrap();
    // These tasks put it in files themselves, which proves that the search finds it there.
    let files = [files_with_marker(&root), files_with_marker(&scratch)].concat();
    assert!(
        ["outputs", "draft", ".source"].iter().all(|name| files.contains(&name.to_string())),
        "{files:?}"
    );
    assert!(!files.iter().any(|name| name.starts_with("AnsiballZ")), "{files:?}");

    assert!(scratch.is_dir());
    signal(&deploy, "KILL");
    let killed = Ran::after(deploy).with_status(137);
    eventually("the scratch folder to go", || !scratch.exists());
    // The next run waits until the last of the killed one's steps is gone.
    project.run("delete -c test");
    assert_eq!(files_with_marker(&root), NOTHING);
    for ran in [killed, project.run("report -c test --run 1"), project.run("logs -c test --run 1")]
    {
        assert!(!format!("{ran:?}").contains(MARKER), "{ran:?}");
    }
}

#[test]
#[ignore = "needs the lab"]
fn a_kill_leaves_no_secret_on_an_ssh_host_and_no_connection() {
    let (host, own) = (Host::new("77.1"), format!("{MARKER}-over-ssh"));
    let project = Project::new().with_env("KEY", &own);
    project.write(
        "where.yml",
        "- copy: {content: \"{{ lookup('env', 'CLOUNI_FACTS') }}\", dest: ~/scratch}",
    );
    project.write("wait.sh", "echo \"result=$key\" >> \"$CLOUNI_OUTPUTS\"; sleep 300");
    project.topology(&format!(
        "
        inputs: {{key: {{type: string}}}}
        node_templates:
          web: {{type: Compute, attributes: {{public_address: {}}}}}
          app:
            type: SoftwareComponent
            requirements: [host: web]
            interfaces: {{Standard: {{create: where.yml, start: {{implementation: wait.sh, inputs: {{key: {{get_input: key}}}}}}}}}}",
        host.address
    ));
    let access = crate::support::lab::host_access();
    let deploy =
        project.spawn(&format!("deploy -t template.yaml -c test --secret key=env:KEY {access}"));
    let is_on_host = || !host.run("grep -rlsD skip 'marker-over-[s]sh' /tmp ~ || true").is_empty();
    eventually("the script", is_on_host);
    let scratch = host.read("scratch");
    assert_eq!(arguments_with(&own), NOTHING);
    assert!(!arguments_with(&scratch).is_empty());
    signal(&deploy, "KILL");
    Ran::after(deploy).with_status(137);
    eventually("the script's files to go", || !is_on_host());
    eventually("the connection to end", || arguments_with(&scratch).is_empty());
}

#[test]
fn a_rotated_secret_reruns_its_readers() {
    let project = Project::new();
    template(&project);
    project.write("../key", "first-one");
    project.deploy("--secret key=file:../key");
    project.assert_up_to_date();
    project.write("../key", "second-one");
    project.run("deploy -c test").says(&["input `url`: ******** -> ********"]);
    assert_eq!(project.read("received"), "db://second-one");
}

#[test]
fn the_values_of_a_vault_and_of_inputs_named_like_passwords_are_secrets() {
    let project = Project::new();
    template(&project);
    project.edit(
        "template.yaml",
        "inputs: {key: {type: string}}",
        "inputs: {key: {type: string}, db_password: {type: string}}",
    );
    project.write("password", "open sesame");
    project.write("vault.yml", &format!("key: {MARKER}"));
    project.shell(&format!(
        "'{}' encrypt --vault-password-file password vault.yml",
        RUNTIME.program("ansible-vault").display()
    ));
    project
        .exits(2, "deploy -t template.yaml -c test --inputs vault.yml")
        .says(&["--vault-password-file"]);
    project.deploy(&format!(
        "--inputs vault.yml --vault-password-file password -i db_password={MARKER}-too"
    ));
    assert_eq!(files_with_marker(&project.path("..")), ["received"]);
}

#[test]
fn a_lost_key_is_never_made_anew_and_a_forced_delete_does_without_it() {
    let project = Project::new().with_env("KEY", SECRET);
    template(&project);
    project.deploy("--secret key=env:KEY");
    let key = project.home().join(".config/clouni/key");
    std::fs::remove_file(&key).unwrap();
    project.exits(1, "deploy -c test").says(&["it is missing"]);
    assert_eq!(project.journal(), NOTHING);
    project.run("delete -c test --force");
    assert_eq!(project.journal(), ["app stop", "app delete"]);
    assert!(!key.exists());
}
