//! A first deploy and a delete, with their failures, under both runners.

use serde_json::json;

use crate::support::{NOTHING, Project, front_page, repository, sorted};

under_both_runners!(
    operations_follow_requirements_and_delete_reverses_them,
    a_failure_blocks_its_dependants_and_a_rerun_resumes,
    values_reach_the_target_byte_for_byte,
    a_playbook_that_matches_no_host_fails,
);

fn operations_follow_requirements_and_delete_reverses_them(project: Project) {
    project.topology(
        "
        node_templates:
          app: {type: Brief, properties: {base: {get_attribute: [db, result]}}}
          db: {type: Noted, properties: {setting: '5432'}, requirements: [host: machine]}
          machine: {type: Compute, attributes: {public_address: localhost}}
        outputs:
          url: {value: {concat: ['db://', {get_attribute: [machine, public_address]}, ':', {get_attribute: [db, result]}]}}",
    );
    assert_eq!(
        project.deploy(""),
        ["db create", "db configure 5432", "db start", "app create 5432"]
    );
    assert_eq!(project.run("outputs -c test --json").json(), json!({"url": "db://localhost:5432"}));
    assert_eq!(project.run("outputs -c test url").stdout, "db://localhost:5432\n");

    for file in ["template.yaml", "types.yaml", "note.yml"] {
        project.remove(file);
    }
    assert_eq!(project.delete(), ["app delete", "db stop", "db delete"]);
    assert_eq!(project.run("list --json").json(), json!({"clusters": []}));
}

fn a_failure_blocks_its_dependants_and_a_rerun_resumes(project: Project) {
    project.nodes(
        "
        db: {type: Brief}
        app: {type: Brief, requirements: [dependency: db]}
        other: {type: Brief}",
    );
    project.write("fail db create", "");
    let failed = project.exits(1, "deploy -t template.yaml -c test");
    let failed = failed.says(&[
        "FAILED  db[1] create",
        "task `Note the operation`",
        "stderr: told to fail",
        "skipped app",
    ]);
    assert_eq!(project.journal(), ["other create"]);
    let after = |label: &str| {
        failed.stderr.lines().find_map(|line| line.trim().strip_prefix(label)).unwrap().trim()
    };
    assert!(std::fs::read_to_string(after("full log:")).unwrap().contains("told to fail"));
    assert_eq!(project.status("", "db", 1)["state"], "error");
    assert_eq!(project.status("", "other", 1)["ready"], true);

    project.remove("fail db create");
    project.shell(after("by hand:"));
    assert_eq!(project.journal(), ["db create"]);
    assert_eq!(project.deploy(""), ["db create", "app create"]);
}

fn values_reach_the_target_byte_for_byte(project: Project) {
    let texts = [
        "22.10",
        "{{ 7*7 }} $(id) 'é\"",
        "no",
        "0644",
        "1e3",
        "",
        " edge ",
        "two\nlines\n",
        "{% raw %}",
        "{# c #}",
        "[1, 2]",
        "{'a': 1}",
        "null",
        "\\n \t \u{7f} \u{85} \u{2028} 😀",
        "#jinja2:x\n1",
    ];
    let escape = |unit: u16| {
        if unit < 127 { char::from(unit as u8).into() } else { format!("\\u{unit:04x}") }
    };
    let as_python_writes_it: String =
        json!({"texts": texts}).to_string().encode_utf16().map(escape).collect();
    project.write("inputs.json", &as_python_writes_it);
    project.write(
        "tasks.yml",
        "- copy: {content: '{{ [one, texts, typed] | to_json }}', dest: '$PROJECT/tasks.json'}",
    );
    project.write("play.yml", "- {hosts: all, gather_facts: false, tasks: [copy: {content: '{{ [one, texts, typed] | to_json }}', dest: '$PROJECT/play.json'}]}");
    project.write("script.sh", "printf '%s|%s' \"$one\" \"$version\" > '$PROJECT/script.txt'");
    project.topology(
        "
        inputs:
          one: {type: string}
          version: {type: string}
          texts: {type: list, entry_schema: string}
        node_templates:
          app:
            type: SoftwareComponent
            interfaces:
              Standard:
                inputs:
                  one: {get_input: one}
                  version: {get_input: version}
                  texts: {get_input: texts}
                  typed: {number: 7, float: 1.5, flag: true, 'no': null, version: 22.10, '{{ 1 }}': [[], {}]}
                operations: {create: tasks.yml, configure: play.yml, start: script.sh}",
    );
    let one = shlex::try_quote(texts[1]).unwrap();
    project.deploy(&format!("--inputs inputs.json -i version=22.10 -i one={one}"));
    let typed = json!({"number": 7, "float": 1.5, "flag": true, "no": null, "version": "22.10", "{{ 1 }}": [[], {}]});
    for file in ["tasks.json", "play.json"] {
        let arrived: serde_json::Value = serde_json::from_str(&project.read(file)).unwrap();
        assert_eq!(arrived, json!([texts[1], texts, typed]), "{file}");
    }
    assert_eq!(project.read("script.txt"), format!("{}|22.10", texts[1]));
}

fn a_playbook_that_matches_no_host_fails(project: Project) {
    project.write("play.yml", "- {hosts: machin, tasks: [ping: ]}");
    project.nodes("app: {type: SoftwareComponent, requirements: [host: machine], interfaces: {Standard: {create: play.yml}}}");
    let ran = crate::support::Ran::after(project.spawn("deploy -t template.yaml -c test"));
    assert!(matches!(ran.status, 1 | 2), "{ran:?}");
    ran.says(&["machin", "machine"]);
}

#[test]
fn delete_runs_for_exactly_the_nodes_that_began() {
    let project = Project::new();
    project.nodes("db: {type: Noted}\napp: {type: Noted, requirements: [dependency: db]}");
    project.write("fail db configure", "");
    project.exits(1, "deploy -t template.yaml -c test");
    assert_eq!(project.journal(), ["db create"]);
    assert_eq!(project.delete(), ["db delete"]);
}

#[test]
fn bad_templates_and_inputs_exit_2_and_change_nothing() {
    let project = Project::new();
    let operation = |text: &str| {
        format!("a: {{type: SoftwareComponent, interfaces: {{Standard: {{create: {text}}}}}}}")
    };
    for (nodes, options, expected) in [
        ("a: {type: Breif}".into(), "", vec!["template.yaml:7", "did you mean `Brief`?"]),
        ("a: {type: Brief, requirements: [dependency: b]}\nb: {type: Brief, requirements: [dependency: a]}".into(), "", vec!["cycle", "`a`", "`b`"]),
        ("a: {type: Noted, properties: {base: {get_attribute: [b, result]}}}\nb: {type: Noted, properties: {base: {get_attribute: [a, result]}}}".into(), "", vec!["wait for one another", "`a` create", "`b` create"]),
        (operation("nota.yml"), "", vec!["template.yaml:7", "did you mean `note.yml`?"]),
        (operation("types.yaml"), "", vec!["not a task list or a playbook"]),
        (operation("{implementation: note.yml, inputs: {x: {get_attribute: [machine, networks]}}}"), "", vec!["`networks` of `machine[1]` has no value"]),
        ("vm: {type: Compute}\na: {type: Brief, requirements: [host: vm]}".into(), "", vec!["`vm[1]`, which has no address"]),
        ("vm: {type: Compute, properties: {public_address: -oProxyCommand=id}}".into(), "", vec!["not a host name or an IP address"]),
        ("net: {type: tosca.nodes.network.Network}".into(), "", vec!["provider `hosts` cannot make"]),
        ("a: {type: Brief, metadata: {deletion_polcy: protect}}".into(), "", vec!["did you mean `deletion_policy`?"]),
        (String::new(), "-i colour=red", vec!["`colour`"]),
        (String::new(), "--debgu", vec!["--debgu"]),
    ] {
        project.nodes(&format!("sound: {{type: Brief}}\n{nodes}"));
        project.exits(2, &format!("deploy -t template.yaml -c test {options}")).says(&expected);
        assert_eq!(project.journal(), NOTHING);
        assert!(!project.state("state.db").exists());
    }
    project.exits(2, "deploy -t template.yaml -c ../elsewhere").says(&["a cluster's name"]);
}

#[test]
fn independent_operations_run_at_the_same_time() {
    let project = Project::new();
    project.write("meet.sh", "cd \"$PROJECT\"; touch \"at-$me\"; until [ -e at-a -a -e at-b -a -e at-c ]; do sleep 0.02; done");
    let node = |name| {
        format!(
            "{name}: {{type: SoftwareComponent, requirements: [host: machine], interfaces: {{Standard: {{create: {{implementation: meet.sh, inputs: {{me: {name}}}}}}}}}}}\n"
        )
    };
    project.nodes(&["a", "b", "c"].map(node).concat());
    project.deploy("--timeout 120");
    assert!(project.path("at-c").exists());
}

#[test]
fn one_job_at_a_time_takes_the_longest_path_first() {
    let project = Project::new();
    project.nodes(
        "
        lone: {type: Brief}
        first: {type: Brief}
        second: {type: Brief, requirements: [dependency: first]}
        third: {type: Brief, requirements: [dependency: second]}",
    );
    let journal = project.deploy("-j 1");
    assert_eq!(journal[..2], ["first create", "second create"]);
    assert_eq!(sorted(journal[2..].into()), ["lone create", "third create"]);
}

#[test]
fn the_local_example_answers_at_its_url_and_leaves_nothing() {
    let project = Project::new();
    let template = repository("examples/local-app/template.yaml");
    project.run(&format!(
        "deploy -t '{}' -c test -i port=0 -i 'greeting=Good <day>'",
        template.display()
    ));
    let url = project.run("outputs -c test url").stdout;
    let page = front_page(&url).unwrap();
    assert!(
        page.contains("<h1>Good &lt;day&gt;</h1>") && page.contains("visit number 1"),
        "{page}"
    );
    project.run("status -c test --check --exit-code");

    project.delete();
    assert!(front_page(&url).is_err());
    assert!(!project.home().join("clouni-example").exists());
}
