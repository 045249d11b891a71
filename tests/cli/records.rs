//! Python Clouni's records: `id_vars`, `instance_model` and the database API.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use crate::openstack::{reserve, sdk};
use crate::support::{NOTHING, Project};

const TEMPLATE: &str = "
    node_templates:
      my-web:
        type: Compute
        properties: {public_address: 10.100.150.11, networks: {default: {network_name: sandbox_net}}}
        capabilities:
          os: {properties: {distribution: ubuntu, version: '22.04'}}
          endpoint: {properties: {port: 22, ip_address: 0.0.0.0/0}}";

/// Makes what Python Clouni would for the template, and prints both of its records.
const AS_PYTHON_CLOUNI: &str = "
key = cloud.create_keypair('my-web_keypair')
group = cloud.create_security_group('my-web_security_group', '')
rules = [cloud.create_security_group_rule(group.id, port, port, 'tcp', '0.0.0.0/0').id for port in (23, 22)]
image = next(image for image in cloud.image.images() if '22.04' in image.name)
flavor = max(cloud.compute.flavors(), key=lambda flavor: flavor.disk)
server = cloud.create_server('my-web', image, flavor, network='sandbox_net', key_name=key.name,
    security_groups=[group.name], ips=['10.100.150.11'], wait=True).id
print(f'''my_web_keypair_delete: stale
my_web_keypair_delete: {key.name}
my_web_security_group_delete: {group.id}
my_web_security_group_rule_ids: {rules}
my_web_server_ids: [{server}]
my_web_floating_ip_dicts: [{{floating_ip_address: 10.100.150.11, server: {server}, purge: 'yes', state: absent}}]
---
- node_templates: {{my-web_server_1: {{attributes: {{id: {server}, adminPass: x}}}}}}
- node_templates: {{my-web_keypair_1: {{attributes: {{id: {key.name}}}}}}}
- node_templates: {{my-web_security_group_1: {{attributes: {{id: {group.id}}}}}}}
- node_templates: {{my-web_security_group_rule_1: {{attributes: {{id: {rules[1]}}}}}}}
- node_templates: {{my-web_server_1: {{type: openstack.nodes.Server}}}}''')";

#[test]
#[ignore = "needs the lab"]
fn cluster_of_python_clounis_is_taken_over_from_either_record() {
    let (cloud, project) = (reserve(), Project::new());
    project.topology(TEMPLATE);
    let records = sdk(AS_PYTHON_CLOUNI);
    let (id_vars, instance_model) = records.split_once("---\n").unwrap();
    project.write("id_vars_test.yaml", id_vars);
    project.write("model.yaml", instance_model);
    let (made, command) = (cloud.leftovers(), "clouni import --from id_vars_test.yaml -c test");
    project.exits(2, "delete -c test").says(&[command]);
    project.exits(4, "deploy -t template.yaml -p openstack -c test").says(&[command]);

    let import = "import -t template.yaml -p openstack --from";
    let from_model = project.run(&format!("{import} model.yaml -c other")).stderr;
    let from_ids = project.run(&format!("{import} id_vars_test.yaml -c test"));
    let from_ids = from_ids.says(&["left alone", "my_web_security_group_rule "]).stderr;
    assert!(from_ids.ends_with(&from_model), "{from_ids}{from_model}");
    assert_eq!(from_model.matches("Imported").count(), 6, "{from_model}");

    let file = project.state("id_vars_test.yaml");
    project.run("deploy -c test").says(&[file.to_str().unwrap()]);
    assert_eq!(cloud.leftovers().len(), made.len());
    let written = std::fs::read_to_string(&file).unwrap();
    let server = project.status("", "my-web", 1)["id"].as_str().unwrap().to_owned();
    assert!(
        id_vars.contains(&server) && written.contains(&format!("my_web_server_ids:\n- {server}")),
        "{written}"
    );
    project.delete();
    assert_eq!(cloud.leftovers(), NOTHING);
    assert!(!file.exists());
}

/// A database on loopback that gives one answer to all. Returns its address and its requests.
fn database(answer: &'static str) -> (String, Receiver<String>) {
    let (listener, (sender, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let (mut reader, mut request) = (BufReader::new(&stream), String::new());
            while !request.ends_with("\r\n\r\n") {
                reader.read_line(&mut request).unwrap();
            }
            let length = request.lines().find_map(|line| line.strip_prefix("content-length: "));
            let length = length.map_or(0, |length| length.parse().unwrap());
            reader.take(length).read_to_string(&mut request).unwrap();
            _ = sender.send(request);
            write!(&stream, "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{answer}").unwrap();
        }
    });
    (address, requests)
}

#[test]
fn topology_goes_to_the_database_without_secrets_and_a_refusal_loses_nothing() {
    let project = Project::new();
    project.topology(
        "
        inputs: {token: {type: string}}
        node_templates:
          app: {type: Noted, properties: {setting: {get_input: token}}}
          db: {type: tosca.nodes.DBMS, properties: {root_password: marker-written, port: 5432}}",
    );
    let (address, requests) =
        database(r#"{"status": 200, "result": {"data_types": {"known.Type": {}}}}"#);
    project.deploy(&format!("-i token=marker-given --database-api-endpoint {address}"));
    let requests = requests.try_iter().collect::<String>();
    for part in [
        "GET /v0.1/all_dependencies/TOSCA_DEFINITIONS_1/node_type/tosca.nodes.DBMS ",
        "POST /v0.1/yaml_template/template?cluster_name=test ",
        "name=\"file\"; filename=\"template.yaml\"",
        "known.Type",
        "port: 5432",
    ] {
        assert!(requests.contains(part), "`{part}` is not in:\n{requests}");
    }
    assert!(!requests.contains("marker-"), "{requests}");

    let (address, _) = database(r#"{"status": 500, "message": "disk full"}"#);
    let project = project.with_env("DATABASE_API_ENDPOINT", &address);
    project.exits(1, "deploy -c test -i token=other").says(&["disk full", "nothing is lost"]);
    project.assert_up_to_date();
}
