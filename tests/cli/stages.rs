//! Provider templates, generated playbooks, and the other options of Python Clouni.

use crate::openstack::{reserve, sdk};
use crate::support::{NOTHING, Project, RUNTIME, Ran, corpus};

/// A template as Python Clouni saves one, with what it leaves out put back.
const SAVED: &str = r#"
    node_templates:
      app_keypair:
        type: openstack.nodes.Keypair
        properties: {name: app_keypair, public_key: "{{ lookup('file', '~/.ssh/id_rsa.pub') }}"}
      app_server:
        type: openstack.nodes.Server
        properties:
          auto_ip: false
          name: app_{{ item }}
          meta: {shout: "{{ word | upper }}{{ item }}", kept: !unsafe "{{ text }}"}
          nics: [net-name: sandbox_net]
        capabilities: {scalable: {properties: {default_instances: 1}}}
        requirements:
          - key_name: app_keypair
          - flavor: {node_filter: {properties: [vcpus: 1, disk: 10.0, ram: 1024.0]}}
          - image: {node_filter: {properties: [name: ubuntu-24.04]}}
      app_floating_ip:
        type: openstack.nodes.FloatingIp
        properties: {floating_ip_address: 10.100.150.11}
        requirements: [server: app_server]
        interfaces:
          Standard:
            create:
              implementation: add_host.yaml
              inputs: {ansible_user: ubuntu, group: fronts, host_ip: "{{ app_floating_ip.results[item | int - 1] }}"}
      software:
        type: SoftwareComponent
        requirements: [host: app_server]
        interfaces: {Standard: {create: groups.yml}}
"#;

const TIERS: &str = r#"
    inputs: {db_password: {type: string}}
    node_templates:
      web:
        type: Compute
        properties: {public_address: auto, networks: {default: {network_name: sandbox_net}}}
        capabilities:
          os: {properties: {distribution: ubuntu, version: "24.04"}}
          endpoint: {properties: {port: 22, ip_address: 0.0.0.0/0, ports: {dns: {protocol: udp, target: 53}}}}
          scalable: {properties: {default_instances: 2}}
      site:
        type: SoftwareComponent
        requirements: [host: web]
        interfaces:
          Standard:
            create: {implementation: say.yml, inputs: {text: {concat: ["{{ as is }} ", {get_input: db_password}]}}}
            delete: {implementation: say.yml, inputs: {text: gone}}
"#;

fn project(topology: &str) -> Project {
    let project = Project::new();
    project.topology(topology);
    let note = |line: &str| {
        format!(
            "- ansible.builtin.lineinfile: {{path: '$PROJECT/journal', create: true, line: \"{line}\"}}
  delegate_to: localhost
  throttle: 1"
        )
    };
    project.write("say.yml", &note("{{ inventory_hostname }} {{ text }}"));
    project.write("groups.yml", &note("{{ group_names | select('in', ['fronts']) | join }}"));
    project
}

/// Runs a command that can see no cloud.
#[track_caller]
fn offline(project: &Project, status: i32, line: &str) -> Ran {
    let mut command = project.command(line);
    command.env_remove("OS_CLOUD").env_remove("OS_AUTH_URL");
    Ran::of(command.output().unwrap()).with_status(status)
}

#[track_caller]
fn stock_ansible(project: &Project, status: i32, line: &str) -> Ran {
    let mut command =
        project.prepare(std::process::Command::new(RUNTIME.program("ansible-playbook")));
    Ran::of(command.args(shlex::split(line).unwrap()).output().unwrap()).with_status(status)
}

#[test]
fn a_generated_playbook_passes_results_on_and_holds_no_secret() {
    let project = project(
        "
        inputs: {db_password: {type: string}}
        node_templates:
          machine: {type: Compute, attributes: {public_address: localhost}}
          first:
            type: SoftwareComponent
            requirements: [host: machine]
            interfaces:
              Standard:
                create: {implementation: ansible-operation-example.yaml, inputs: {test: x}, outputs: {self_attr: [SELF, tosca_name]}}
                configure: {implementation: say.sh, inputs: {TEXT: {concat: [a b, {get_input: db_password}]}}}
          second:
            type: SoftwareComponent
            requirements: [host: machine]
            interfaces:
              Standard:
                create: &say
                  implementation: say.yml
                  inputs: {text: {concat: [\"{{ it's }} \", {token: [{get_attribute: [first, tosca_name]}, l, 0]}]}}
                delete: *say",
    );
    project.write("say.sh", "echo \"$TEXT\" >> '$PROJECT/journal'");
    let options = "-t template.yaml -c test -i db_password=marker-7";
    let printed = project.run(&format!("deploy {options} --debug")).stdout;
    project.run(&format!("deploy {options} --output-file up.yml")).says(&["Nothing was run"]);
    project.run(&format!("deploy {options} --delete --output-file down.yml"));
    assert_eq!(printed, project.read("up.yml"));
    assert!(!printed.contains("marker-7") && !printed.contains("clouni.clouni"), "{printed}");
    assert!(!project.state("").exists() && project.journal().is_empty());

    stock_ansible(&project, 0, "up.yml -e secret_db_password=given");
    assert_eq!(project.journal(), ["a bgiven", "machine-1 {{ it's }} he"]);
    stock_ansible(&project, 0, "down.yml");
    assert_eq!(project.journal(), ["machine-1 {{ it's }} he"]);
    assert!(!project.path("id_vars_test.yaml").exists());
}

#[test]
fn what_python_clouni_did_not_save_is_named() {
    for (old, new, expected) in [
        (
            "name: ubuntu-24.04",
            "{parameter: name, value: null}",
            "no result of its lookup for `image`",
        ),
        ("name: ubuntu-24.04", "name: not_found", "no result of its lookup for `image`"),
        ("- flavor:", "- network:", "it has no `flavor`"),
        ("capabilities: {scalable:", "# ", "default_instances: N"),
        ("auto_ip: false", "vm_state: active", "cannot honour `vm_state`"),
    ] {
        let project = project(SAVED);
        project.edit("template.yaml", old, new);
        project.run("configuration_tool -t template.yaml -c test --validate-only");
        offline(&project, 2, "configuration_tool -t template.yaml -c test --debug")
            .says(&["node `app_server`", expected]);
    }
    for file in corpus("clouni/provider").iter().flat_map(|folder| folder.read_dir().unwrap()) {
        Project::new().run(&format!("validate {}", file.as_ref().unwrap().path().display()));
    }
}

#[test]
fn the_first_stage_needs_no_credentials() {
    let project = project(TIERS);
    let stage = "provider_tool -t template.yaml -p openstack -i db_password=marker-7";
    let written =
        offline(&project, 0, stage).says(&["web_server:", "- distribution: ubuntu"]).stdout;
    assert!(!written.contains("marker-7"), "{written}");
    offline(&project, 2, &stage.replace("marker-7", "a")).says(&["node `site`", "no telling"]);
    project.write("saved.yaml", &written);
    project.run("validate saved.yaml");
    offline(
        &project,
        0,
        "configuration_tool -t saved.yaml -c test -i db_password=marker-8 --debug",
    )
    .says(&["\"web_2_port_0\"", "-e web_server_image="]);
}

#[test]
fn python_clounis_options_are_taken() {
    let project = project(
        "node_templates:
           job: {type: Root, interfaces: {Standard: {create: say.yml}}}",
    )
    .with_env("CLOUNI_PROVIDER_TOOL_ENDPOINT", "127.0.0.1:50051");
    let deploy = "deploy --template-file template.yaml --cluster-name test";
    project.exits(2, &format!("{deploy} --debgu"));
    project.exits(2, &format!("{deploy} --extra text"));
    project.exits(2, &format!("{deploy} --configuration-tool terraform"));
    project.exits(2, &format!("{deploy} --extra async=5")).says(&["`async`"]);
    let extra =
        r#"--extra text=lost ignore_errors=true --extra-dict '{"job": {"text": "{{ won }}"}}'"#;
    project
        .run(&format!("{deploy} --configuration-tool ansible --log-level info {extra}"))
        .says(&["both stages run in this process", "`ignore_errors` goes only into generated"]);
    assert_eq!(project.journal(), ["localhost {{ won }}"]);
}

#[test]
#[ignore = "needs the lab"]
fn a_template_that_python_clouni_saved_deploys() {
    let (cloud, project) = (reserve(), project(SAVED));
    project.run("configuration_tool -t template.yaml -c test --extra word=hi");
    assert_eq!(project.journal(), ["fronts"]);
    let metadata = sdk("print(sorted(cloud.compute.find_server('app_1').metadata.items()))");
    assert_eq!(metadata, "[('kept', '{{ text }}'), ('shout', 'HI1')]");
    assert_eq!(project.status("", "app_server", 1)["address"], "10.100.150.11");
    project.delete();
    assert_eq!(cloud.leftovers(), NOTHING);
}

#[test]
#[ignore = "needs the lab"]
fn counts_rules_and_text_survive_the_two_stages() {
    let (cloud, project) = (reserve(), project(TIERS));
    project.run(
        "provider_tool -t template.yaml -p openstack -i db_password=marker-7 --output-file saved.yaml",
    );
    project.run("configuration_tool -t saved.yaml -c test -i db_password=b");
    let said = crate::support::sorted(project.journal());
    assert_eq!(said, ["web_server-1 {{ as is }} b", "web_server-2 {{ as is }} b"]);
    let rules =
        "rules = cloud.network.find_security_group('web_security_group').security_group_rules";
    let shown = "print(sorted((r['protocol'], r['port_range_min']) for r in rules if r['direction'] == 'ingress'))";
    assert_eq!(sdk(&format!("{rules}\n{shown}")), "[('tcp', 22), ('udp', 53)]");
    project.edit("saved.yaml", "default_instances: 2", "default_instances: 3");
    let added = [
        "web_floating_ip[3].floating_ip create",
        "web_port[3].port create",
        "web_server[3].server create",
    ];
    let changes = crate::support::sorted(project.changes(""));
    assert_eq!(changes[1..], added, "{changes:?}");
    assert_eq!(project.delete().len(), 2);
    assert_eq!(cloud.leftovers(), NOTHING);
}

#[test]
#[ignore = "needs the lab"]
fn stock_ansible_runs_what_was_generated_with_no_credentials() {
    let (cloud, project) = (reserve(), project(TIERS));
    project.edit("template.yaml", "default_instances: 2", "default_instances: 1");
    project.edit("template.yaml", ", ports: {dns: {protocol: udp, target: 53}}", "");
    project.shell("ssh-keygen -q -N '' -t ed25519 -f key");
    let options =
        "-t template.yaml -c test -p openstack -i db_password=marker-7 --public-key-path key.pub";
    offline(&project, 0, &format!("deploy {options} --output-file up.yml"));
    offline(&project, 0, &format!("delete {options} --output-file down.yml"));
    let up = "up.yml -e 'web_image=ubuntu-24.04 web_flavor=c1.small floating_network=ispras secret_db_password=b'";
    stock_ansible(&project, 0, up);
    assert_eq!(project.journal(), ["web-1 {{ as is }} b"]);
    assert!(project.read("id_vars_test.yaml").contains("web_server_ids"));

    project.shell("mkdir other; cp up.yml other");
    stock_ansible(&project, 2, &format!("other/{up}")).says(&["exists already", "web_keypair"]);
    stock_ansible(&project, 0, "down.yml");
    assert_eq!(project.journal(), ["web-1 gone"]);
    assert_eq!(cloud.leftovers(), NOTHING);
}
