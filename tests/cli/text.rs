//! Names, inputs, facts and what hosts return stay text, wherever they go.

use serde_json::json;

use crate::support::{Project, sorted};

under_both_runners!(names_facts_and_results_are_never_evaluated);

/// As Jinja it gives `EVALUATED`, and as shell words it makes the file `ran`.
const CODE: &str = r#"it's {{ "EVAL" ~ "UATED" }} $(touch ran) `touch ran`;touch ran"#;
/// Sets the window's title, hides text, and clears the screen by a control of eight bits.
const ESCAPES: &str = r"\e]0;title\a\e[8m\u009b2J\r";

fn files(project: &Project) -> Vec<std::path::PathBuf> {
    let entries = walkdir::WalkDir::new(project.home().parent().unwrap()).into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}

fn assert_nothing_ran(project: &Project) {
    for file in files(project) {
        let text = std::fs::read(&file).unwrap();
        let was_evaluated = String::from_utf8_lossy(&text).contains("EVALUATED");
        assert!(!file.ends_with("ran") && !was_evaluated, "{}", file.display());
    }
}

fn names_facts_and_results_are_never_evaluated(project: Project) {
    let project = project.with_env("FACT", CODE);
    project.write("return.sh", "export result=\"$FACT\"");
    project.write(
        "look.yml",
        "
        - debug: {msg: '{{ [inventory_hostname, group_names, groups, ansible_play_name] }}'}
        - copy: {content: '{{ [label, value, ansible_facts.env.FACT] | to_json }}', dest: '$PROJECT/seen-{{ op }}'}",
    );
    let [host, first, second] =
        ["-oUser=", "../../../../", "..; "].map(|start| json!(format!("{start}{CODE}")));
    project.topology(&format!(
        "
        node_templates:
          {host}: {{type: Compute, attributes: {{public_address: localhost}}}}
          {first}:
            type: SoftwareComponent
            requirements: [host: {host}]
            interfaces: {{Standard: {{create: return.sh}}}}
          {second}:
            type: Brief
            requirements: [host: {host}, dependency: {first}]
            properties: {{base: {{get_operation_output: [{first}, Standard, create, result]}}}}
            interfaces:
              Standard:
                operations:
                  create: look.yml
                  start: {{implementation: look.yml, inputs: {{op: start, value: again}}}}"
    ));
    let before = files(&project);
    project.deploy("");
    let seen =
        |op| serde_json::from_str::<[String; 3]>(&project.read(&format!("seen-{op}"))).unwrap();
    assert_eq!(seen("create"), [second.as_str().unwrap(), CODE, CODE]);
    // The second play reads the facts that the first one gathered.
    assert_eq!(seen("start")[2], CODE);
    assert_nothing_ran(&project);
    let is_new = |file: &_| !before.contains(file);
    let outside = files(&project).into_iter().filter(is_new).filter(|file| {
        let ours = [project.state(""), project.home().join(".config/clouni/key")];
        !ours.iter().any(|place| file.starts_with(place))
    });
    let names = outside.map(|file| file.file_name().unwrap().display().to_string());
    assert_eq!(sorted(names.collect()), ["seen-create", "seen-start"]);
}

#[test]
fn a_host_or_an_input_whose_name_could_be_code_is_refused() {
    let project = Project::new();
    project.topology("node_templates: {web: {type: Compute}}");
    let bad = [CODE, "../a", "-oUser=a", "a\u{1b}c"];
    let local = json!({"ansible_connection": "local", "ansible_host": "localhost"});
    let hosts = serde_json::Map::from_iter(bad.map(|name| (name.into(), local.clone())));
    project.write("hosts.json", &json!({"web": {"hosts": hosts}}).to_string());
    let refused = project.exits(2, "deploy -t template.yaml -c test --inventory hosts.json").stderr;
    assert_eq!(refused.matches("is not a host name or an IP address").count(), bad.len());
    assert!(!refused.contains('\u{1b}'));

    let operation = json!({"implementation": "note.yml", "inputs": {CODE: 1}});
    project
        .nodes(&format!("app: {{type: Brief, interfaces: {{Standard: {{create: {operation}}}}}}}"));
    project.exits(2, "deploy -t template.yaml -c test").says(&["cannot be an Ansible variable"]);
    assert_nothing_ran(&project);
}

#[test]
fn an_address_or_a_user_is_never_an_option_of_ssh() {
    let project = Project::new();
    project.write("address.sh", "export address='-oProxyCommand=touch ran'");
    project.topology(
        "
        node_templates:
          web:
            type: Compute
            interfaces: {Standard: {create: {implementation: address.sh, outputs: {address: [SELF, public_address]}}}}
          app: {type: Brief, requirements: [host: web]}",
    );
    let refusal = "is not a host name or an IP address";
    project.exits(1, "deploy -t template.yaml -c test").says(&[refusal]);
    project.exits(1, "ssh -c test web").says(&[refusal]);
    for option in ["ssh-user", "jump", "executor"] {
        project.exits(2, &format!("plan -c test '--{option}=-oProxyCommand=touch ran'"));
    }
    for key in ["ssh_user", "become_user"] {
        project.nodes(&format!(
            "web: {{type: Compute, attributes: {{public_address: localhost}}, metadata: {{{key}: {}}}}}",
            json!(CODE)
        ));
        project.exits(2, "plan -t template.yaml -c other").says(&[key]);
    }
    assert_nothing_ran(&project);
}

#[test]
fn no_command_passes_an_escape_to_the_terminal() {
    let project = Project::new().with_env("TERM", "xterm");
    let write = |name, text: &str| project.write(name, &text.replace('§', ESCAPES));
    write("inputs.yaml", r#""in§": "value§""#);
    write("hosts.yaml", r#"web: {hosts: {one: {ansible_connection: local, note: "§"}}}"#);
    write(
        "work.yml",
        r#"
        - {name: "task§", set_fact: {result: "result§"}}
        - {name: "task§", command: {argv: [sh, -c, 'echo "$0"; echo "$0" >&2; test -z "$1"', "said§", "{{ fails }}"]}}"#,
    );
    let topology = r#"
        inputs: {"in§": {type: string}}
        node_templates:
          web: {type: Compute}
          app:
            type: Odd
            requirements: [host: web]
            interfaces:
              "Own§": {operations: {"op§": {implementation: "file§.sh"}}}
              Standard:
                create: {implementation: work.yml, inputs: {fails: '', given: {get_input: "in§"}}}
                configure: {implementation: work.yml, inputs: {fails: 'yes'}}
        workflows:
          flow: {steps: {"step§": {target: app, activities: [call_operation: "Own§.op§"]}}}
        outputs:
          "out§": {value: {get_input: "in§"}}
          plain: {value: {get_input: "in§"}}"#;
    project.topology(&topology.replace('§', ESCAPES));
    write(
        "types.yaml",
        &(project.read("types.yaml")
            + r#"  Odd: {derived_from: Noted, interfaces: {"Own§": {type: Own}}}"#
            + "\n"
            + r#"interface_types: {Own: {operations: {"op§": {}}}}"#),
    );
    let raw = "\u{1b}]0;title\u{7}\u{1b}[8m\u{9b}2J\r";
    project.write(&format!("file{raw}.sh"), "exit 1");
    write(
        "bad.yaml",
        "tosca_definitions_version: tosca_simple_yaml_1_3\nimports: [\"§\"]\n\"§\": 1\nnode_types: {\"§\": {derived_from: \"x§\"}} # \u{9b}",
    );
    write("bad-inputs.yaml", r#""unknown§": 1"#);
    std::fs::copy(project.path("template.yaml"), project.path("name\u{1b}[8m.yaml")).unwrap();

    let given = "-t template.yaml --inputs inputs.yaml --inventory hosts.yaml -c test";
    let mut leaks = Vec::new();
    let mut look = |line: &str, said: String| {
        let lines = said.split('\n');
        let leak =
            lines.into_iter().find(|line| line.contains(|c: char| c.is_control() && c != '\t'));
        leaks.extend(leak.map(|leak| format!("{line:?}: {leak:?}")));
    };
    let mut run = |status, line: &str| {
        let ran = project.exits(status, line);
        assert!(ran.stdout.len() + ran.stderr.len() > 0, "{line}");
        look(line, ran.stdout + &ran.stderr);
    };
    run(0, &format!("plan {given}"));
    run(1, &format!("deploy {given} -v"));
    run(1, "deploy -c test --json");
    run(1, "run -c test flow -v");
    for line in ["status", "outputs", "logs", "history", "inventory"] {
        run(0, &format!("{line} -c test"));
        run(0, &format!("{line} -c test --json"));
    }
    for line in ["report -c test", "graph -c test", "validate 'name\u{1b}[8m.yaml'"] {
        run(0, line);
    }
    for line in ["validate bad.yaml", "validate bad.yaml --json", "outputs -c test missing"] {
        run(2, line);
    }
    run(2, "plan -c test -t template.yaml --inputs bad-inputs.yaml");
    run(0, "plan -c test --delete");

    assert_eq!(project.run("outputs -c test plain").stdout, format!("value{raw}\n"));
    let shown = project.on_terminal("", "outputs -c test plain").says(&["value"]);
    run(0, "forget -c test app");
    look("outputs on a terminal", shown.stdout.replace("\r\n", "\n"));
    assert!(leaks.is_empty(), "{}", leaks.join("\n"));
}
