//! The conventions that xOpera's projects rely on.

use serde_json::json;

use crate::support::Project;

under_both_runners!(playbooks_get_flat_files_and_typed_inputs_and_return_stats);

/// A playbook in xOpera's manner, which runs `tasks` and then returns `stats`.
fn playbook(project: &Project, name: &str, tasks: &[&str], stats: &str) {
    let tasks = String::from_iter(tasks.iter().map(|task| format!("    - {task}\n")));
    let head = "- hosts: all\n  gather_facts: false\n  tasks:";
    project.write(name, &format!("{head}\n{tasks}    - set_stats: {{data: {stats}}}"));
}

fn playbooks_get_flat_files_and_typed_inputs_and_return_stats(project: Project) {
    project.write(
        "lib/reader/types.yaml",
        "
        tosca_definitions_version: tosca_simple_yaml_1_3
        imports: [/template.yaml]
        node_types:
          Reader:
            derived_from: tosca.nodes.SoftwareComponent
            properties:
              loud: {type: boolean, default: false}
              sizes: {type: list, default: [1, 2]}
            attributes: {files: {type: list}, seen: {type: map}}
            capabilities: {door: tosca.capabilities.Endpoint}
            artifacts: {book: {type: tosca.artifacts.File, file: /shelf/book.txt}}
            interfaces:
              Standard:
                inputs:
                  book: {type: string, value: {get_artifact: [SELF, book]}}
                  loud: {type: string, value: {get_property: [SELF, loud]}}
                  sizes: {type: string, value: {get_property: [SELF, sizes]}}
                  id: {type: string, value: {get_attribute: [SELF, tosca_id]}}
                operations:
                  create:
                    implementation:
                      primary: playbooks/create.yaml
                      dependencies: [files/note.txt, files/pages]
                    outputs: {address: [SELF, door, ip_address]}
        ",
    );
    project.write(
        "template.yaml",
        "
        tosca_definitions_version: tosca_simple_yaml_1_3
        imports: [lib/reader/types.yaml]
        topology_template:
          node_templates:
            my-machine: {type: tosca.nodes.Compute, attributes: {public_address: localhost}}
            reader: {type: Reader, requirements: [host: my-machine]}
          outputs:
            files: {value: {get_attribute: [reader, files]}}
            seen: {value: {get_attribute: [reader, seen]}}
            address: {value: {get_attribute: [reader, door, ip_address]}}
        ",
    );
    project.write("shelf/book.txt", "book");
    project.write("lib/reader/files/note.txt", "note");
    project.write("lib/reader/files/pages/1.txt", "page");
    playbook(
        &project,
        "lib/reader/playbooks/create.yaml",
        &["{command: 'cat {{ book }} pages/1.txt', register: read}"],
        r#"{files: "{{ read.stdout_lines + [lookup('file', 'note.txt')] }}", address: here,
            seen: {inputs: "{{ [loud, sizes, id] }}", host: "{{ ansible_host }}",
                   group: "{{ groups.opera }}"}}"#,
    );
    project.deploy("");
    let seen = json!({"inputs": [false, [1, 2], "reader_0"], "host": "localhost", "group": ["my-machine-1"]});
    assert_eq!(
        project.run("outputs -c test --json").json(),
        json!({"files": ["book", "page", "note"], "seen": seen, "address": "here"})
    );
    let log = project.run("logs -c test").says(&["PLAY RECAP"]).stdout;
    assert!(!log.contains("WARNING"), "{log}");
    project.assert_up_to_date();
}

#[test]
fn relationships_keep_attributes_and_run_where_they_are_told() {
    let project = Project::new();
    project.write(
        "template.yaml",
        "
        tosca_definitions_version: tosca_simple_yaml_1_3
        node_types:
          Club:
            derived_from: tosca.nodes.SoftwareComponent
            attributes: {members: {type: list, default: []}}
            requirements: [member: {capability: tosca.capabilities.Node, relationship: Admits}]
        relationship_types:
          Admits:
            derived_from: tosca.relationships.DependsOn
            attributes: {place: {type: string}, id: {type: string}}
            interfaces:
              Configure:
                operations:
                  pre_configure_source:
                    implementation: {primary: admit.yaml, operation_host: TARGET}
                    inputs:
                      member: {type: string, default: {get_attribute: [TARGET, tosca_name]}}
                      members: {type: list, default: {get_attribute: [SOURCE, members]}}
                      own_id: {type: string, default: {get_attribute: [SELF, tosca_id]}}
                    outputs: {longer: [SOURCE, members]}
        topology_template:
          node_templates:
            hall: {type: Compute, attributes: {public_address: localhost}}
            ann: {type: Compute, attributes: {public_address: localhost}}
            bob: {copy: ann}
            club:
              type: Club
              requirements: [host: hall, member: {node: bob, relationship: first}, member: ann]
          relationship_templates:
            first: {type: Admits}
          outputs:
            members: {value: {get_attribute: [club, members]}}
            place: {value: {get_attribute: [first, place]}}
            id: {value: {get_attribute: [first, id]}}
        ",
    );
    let stats = "{longer: '{{ members + [member] }}', place: '{{ inventory_hostname }}', id: '{{ own_id }}'}";
    playbook(&project, "admit.yaml", &[], stats);
    project.deploy("");
    assert_eq!(
        project.run("outputs -c test --json").json(),
        json!({"members": ["bob", "ann"], "place": "bob-1", "id": "club_0--bob_0"})
    );
    project.assert_up_to_date();
}

#[test]
fn a_trigger_runs_though_validate_reports_the_departures() {
    let project = Project::new();
    project.write(
        "template.yaml",
        "
        tosca_definitions_version: tosca_simple_yaml_1_3
        interface_types:
          Growth:
            derived_from: tosca.interfaces.Root
            operations:
              grow:
                implementation: grow.yaml
                inputs:
                  step: {type: integer, default: 1}
                  limit: {type: float, value: {get_property: [Busy, limit]}}
        node_types:
          Pool:
            derived_from: tosca.nodes.Root
            attributes: {heard: {type: list, default: []}}
            interfaces: {growth: {type: Growth}}
        policy_types:
          Busy:
            derived_from: tosca.policies.Scaling
            properties: {limit: {type: float}, step: {type: integer}}
            targets: [Pool]
            triggers:
              on_load:
                event: load
                target_filter: {node: Pool}
                condition: {constraint: {not: [and: [heard: [min_length: 9]]]}, period: 60 s}
                action:
                  - call_operation:
                      operation: growth.grow
                      inputs: {step: {get_property: [SELF, step]}}
        topology_template:
          node_templates: {pool: {type: Pool}}
          policies: [busy: {type: Busy, properties: {limit: 90, step: 3}}]
          outputs: {heard: {value: {get_attribute: [pool, heard]}}}
        ",
    );
    playbook(&project, "grow.yaml", &[], "{heard: '{{ [step, limit, notification] }}'}");
    project.write("alert.json", r#"{"load": "{{ 9 }}"}"#);
    project.exits(2, "validate template.yaml").says(&["`Busy` is not a node", "implementation"]);
    project.deploy("");
    project.run("run -c test load -n alert.json");
    assert_eq!(
        project.run("outputs -c test --json").json(),
        json!({"heard": [3, 90.0, project.read("alert.json")]})
    );
}

#[test]
fn its_ssh_variables_yield_to_options_and_to_what_is_remembered() {
    let project = Project::new()
        .with_env("OPERA_SSH_USER", "centos")
        .with_env("OPERA_SSH_IDENTITY_FILE", "opera.key");
    // With no operation to run, nothing connects to it.
    project.nodes("far: {type: Compute, attributes: {public_address: 127.0.0.1}}");
    project.write("opera.key", "");
    project.write("own.key", "");
    let assert_login = |user: &str, key: &str| {
        let inventory = project.run("inventory -c test --list").json();
        let host = &inventory["_meta"]["hostvars"]["far-1"];
        assert_eq!(host["ansible_user"], user);
        let arguments = shlex::split(host["ansible_ssh_common_args"].as_str().unwrap()).unwrap();
        let config = std::fs::read_to_string(&arguments[1]).unwrap();
        assert!(config.contains(&format!("my project/{key}")), "{config}");
    };
    project.deploy("");
    assert_login("centos", "opera.key");
    project.deploy("--ssh-user ann --ssh-key own.key");
    project.deploy("");
    assert_login("ann", "own.key");
}
