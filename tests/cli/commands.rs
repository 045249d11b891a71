//! The commands that only look, and the forms of a run's output.

use serde_json::{Value as Json, json};

use crate::support::{Project, RUNTIME};

#[test]
fn validate_needs_no_inputs_or_artifacts_and_reports_every_file() {
    let project = Project::new();
    project.topology("inputs: {size: {type: integer}}\nnode_templates: {app: {type: Noted}}");
    project.remove("note.yml");
    assert_eq!(project.run("validate template.yaml").stdout, "template.yaml: valid\n");
    project.run("deploy -t template.yaml -c test --validate-only");
    assert!(!project.state("").exists());

    project.write("bad.yaml", &project.read("template.yaml").replace("Noted", "Notd"));
    project.exits(2, "validate bad.yaml template.yaml missing.yaml").says(&[
        "bad.yaml:5",
        "missing.yaml",
        "2 of 3 files",
    ]);
    let report = project.exits(2, "validate --json bad.yaml").json();
    let found = &report["files"][0]["diagnostics"][0];
    assert_eq!(
        [&found["line"], &found["column"], &found["help"]],
        [&json!(5), &json!(32), &json!("did you mean `Noted`?")]
    );
}

#[test]
fn history_list_and_logs_tell_of_past_runs() {
    let project = Project::new();
    project.topology("inputs: {port: {type: string}}\nnode_templates: {app: {type: Noted, properties: {port: {get_input: port}}}, db: {type: Brief}}");
    project.shell("git init -q; git -c user.name=t -c user.email=t@example.org commit -q --allow-empty -m first");
    project.deploy("-i port=1");
    project.write("fail app start", "");
    project.exits(1, "deploy -c test -i port=2");

    let runs = &project.run("history -c test --json").json()["runs"];
    assert_eq!(
        [&runs[0]["exit_status"], &runs[1]["exit_status"], &runs[1]["changed_inputs"]],
        [&json!(0), &json!(1), &json!(["port"])]
    );
    assert_eq!(runs[1]["commit"], project.shell("git rev-parse HEAD").stdout.trim());
    project.run("list").says(&["test", "hosts", "unfinished"]);
    project.exits(3, "status -c test --exit-code");

    let headings = |options: &str| -> Vec<String> {
        let logs = project.run(&format!("logs -c test {options}")).stdout;
        logs.lines()
            .filter_map(|line| Some(line.strip_circumfix("==> run ", " <==")?.into()))
            .collect()
    };
    assert_eq!(headings(""), ["2: app[1] stop", "2: app[1] start"]);
    assert_eq!(headings("--failed --follow"), ["2: app[1] start"]);
    assert_eq!(headings("db"), ["1: db[1] create"]);
    assert_eq!(headings("app --run 1").len(), 3);
    project.run("logs -c test --failed").says(&["told to fail"]);
    project.exits(2, "logs -c tset").says(&["Did you mean `test`?"]);
}

#[test]
fn json_is_one_event_a_line_and_quiet_is_silent_on_success() {
    let project = Project::new();
    project.nodes("app: {type: Brief}");
    let lines = project.run("deploy -t template.yaml -c test --json").stdout;
    let events: Vec<Json> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let finished = events.iter().find(|event| event["event"] == "finished").unwrap();
    assert_eq!(
        [&finished["node"], &finished["work"], &finished["outcome"]],
        ["app", "create", "succeeded"]
    );

    project.write("fail app delete", "");
    project.exits(1, "delete -c test -q").says(&["told to fail"]);
    project.remove("fail app delete");
    for line in ["deploy -c test -q", "delete -c test -q"] {
        let ran = project.run(line);
        assert_eq!([ran.stdout, ran.stderr], ["", ""]);
    }
}

#[test]
fn a_terminal_shows_live_lines_and_asks_before_a_delete() {
    let project = Project::new().with_env("TERM", "xterm");
    project.nodes("app: {type: Brief}");
    project.on_terminal("", "deploy -t template.yaml -c test").says(&[
        "\u{1b}[2K",
        "app[1] create",
        "exit=0",
    ]);
    project.on_terminal("n", "delete -c test").says(&["Go ahead? [y/N]", "exit=4"]);
    assert_eq!(project.journal(), ["app create"]);
    project.on_terminal("y", "delete -c test").says(&["exit=0"]);
    assert_eq!(project.journal(), ["app delete"]);
}

#[test]
fn the_inventory_works_with_stock_ansible_and_ssh_runs_a_command() {
    let project = Project::new();
    project.nodes("app: {type: SoftwareComponent, requirements: [host: machine]}");
    project.deploy("");
    project.write("hosts.yml", &project.run("inventory -c test").stdout);
    let ansible = RUNTIME.program("ansible");
    let seen = project
        .shell(&format!("'{}' -i hosts.yml app -m debug -a var=public_address", ansible.display()));
    seen.says(&["machine-1 | SUCCESS", "localhost"]);
    assert_eq!(project.exits(7, "ssh -c test app -- 'echo there; exit 7'").stdout, "there\n");
    project.exits(2, "ssh -c test 'app[2]'").says(&["has 1 instance"]);
}

#[test]
fn doctor_passes_on_a_sound_runtime_and_names_what_is_missing() {
    let project = Project::new();
    project.run("doctor -p hosts").says(&["ansible-core", "warm"]);
    assert_eq!(project.run("setup").stdout.trim(), RUNTIME.root().to_str().unwrap());
    project
        .with_env("PATH", "/nonexistent")
        .exits(1, "doctor -p hosts")
        .says(&["install OpenSSH's client"]);
}

#[test]
fn doctor_checks_the_collection_where_a_controller_is_named() {
    let project = Project::new().with_env("CONTROLLER_HOST", "localhost");
    project.run("setup --controller");
    let checks = project.run("doctor -p hosts --json").json()["checks"].take();
    let collection = checks.as_array().unwrap().iter().find(|check| check["name"] == "awx.awx");
    assert_eq!(collection.unwrap()["detail"], "24.6.1");
}

#[test]
fn a_plan_aligns_names_of_wide_characters() {
    let project = Project::new();
    project.topology("node_templates: {節点: {type: Brief}, four: {type: Brief}}");
    project.run("plan -t template.yaml -c test").says(&["+ 節点[1]  create", "+ four[1]  create"]);
}

#[test]
fn offline_with_no_runtime_nothing_is_changed() {
    let project = Project::new();
    let data = project.home().display().to_string();
    let project = project
        .with_env("CLOUNI_RUNTIME", "")
        .with_env("XDG_DATA_HOME", &data)
        .with_env("CLOUNI_OFFLINE", "1");
    project.nodes("app: {type: Brief}");
    project.exits(1, "deploy -t template.yaml -c test").says(&["clouni setup"]);
    assert!(!project.state("state.db").exists());
}

#[test]
fn an_sdk_that_cannot_be_installed_is_named_and_does_not_count() {
    let project = Project::new();
    let runtime = project.home().join(RUNTIME.root().file_name().unwrap());
    let [ours, theirs] = [&runtime, RUNTIME.root()].map(|root| root.display());
    project.shell(&format!(
        "'{theirs}/bin/python' -m venv '{ours}'; touch '{ours}/bin/ansible-playbook'; mkdir wheels"
    ));
    let project = project.with_env("CLOUNI_RUNTIME", &ours.to_string());
    for _ in 0..2 {
        project.exits(1, "setup --all-providers --wheels wheels").says(&["locks/azure-python3."]);
    }
    project.topology("node_templates: {data: {type: BlockStorage}}");
    let project = project.with_env("CLOUNI_OFFLINE", "1");
    project
        .exits(1, "deploy -t template.yaml -c test -p azure")
        .says(&["forbids downloading", "clouni setup --provider azure"]);

    project.shell(&format!("mv '{ours}' own"));
    let own = project.path("own").display().to_string();
    let project = project.with_env("CLOUNI_RUNTIME", &own);
    project.exits(1, "setup -p azure").says(&["`azure` does not import", "of your own"]);
    project.run("setup -p openstack");
    let project = project.with_env("CONTROLLER_HOST", "localhost");
    project.exits(1, "doctor -p hosts").says(&["clouni setup --controller"]);
}
