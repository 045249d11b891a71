//! Functions, filters, archives and inputs files, from the command line to the playbook.

use std::io::Write;

use serde_json::json;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::support::Project;

#[test]
fn functions_filters_and_copies_reach_the_operation() {
    let project = Project::new();
    project.topology(
        "
        node_templates:
          small:
            type: Compute
            attributes: {public_address: localhost}
            capabilities: {host: {properties: {mem_size: 1 GB}}}
            artifacts: {motto: {type: File, file: files/motto.txt}}
            interfaces: {Standard: {create: count.sh}}
          large:
            copy: small
            capabilities: {host: {properties: {mem_size: 8 GB}}}
          app:
            type: SoftwareComponent
            requirements:
              - host:
                  node_filter:
                    capabilities: [host: {properties: [mem_size: {greater_than: 2048 MiB}]}]
            interfaces:
              Standard:
                create:
                  implementation: look.yml
                  inputs:
                    motto: {get_artifact: [small, motto]}
                    counted: {get_operation_output: [large, Standard, create, COUNT]}
                    machines: {get_nodes_of_type: tosca.nodes.Compute}
        outputs:
          seen: {value: {get_operation_output: [app, Standard, create, seen]}}
        ",
    );
    project.write("files/motto.txt", "Onward");
    project.write("count.sh", "export COUNT=three");
    project.write(
        "look.yml",
        r#"- set_fact: {seen: "{{ [inventory_hostname, lookup('file', motto), counted, machines] }}"}"#,
    );
    project.deploy("");
    assert_eq!(
        project.run("outputs -c test --json").json(),
        json!({"seen": ["large-1", "Onward", "three", ["small", "large"]]})
    );
    project.edit("template.yaml", "2048 MiB", "9 GB");
    project.exits(2, "plan -c test").says(&["requirement `host` of node `app`"]);
}

#[test]
fn a_filter_is_checked_against_the_type_that_the_requirement_defines() {
    let project = Project::new();
    project.nodes(
        "app: {type: DBMS, requirements: [host: {node_filter: {capabilities: [host: {properties: [num_cpu: 1]}]}}]}",
    );
    project.run("validate template.yaml").says(&["did you mean `num_cpus`?"]);
}

#[test]
fn validate_finds_properties_that_read_each_other() {
    let project = Project::new();
    project.nodes(
        "
        a: {type: Brief, properties: {base: {get_property: [b, base]}}}
        b: {type: Brief, properties: {base: {concat: [x, get_property: [a, base]]}}}
        ",
    );
    let members = ["cycle", "property `base` of node `a`", "property `base` of node `b`"];
    project.exits(2, "validate template.yaml").says(&members);
    project.edit("template.yaml", "[a, base]", "[a, component_version]");
    project.run("validate template.yaml");
}

#[test]
fn an_archive_with_a_link_a_way_out_or_too_much_is_refused() {
    type Zip = ZipWriter<std::fs::File>;
    let project = Project::new();
    let options = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    let refuses = |cause: &str, fill: &dyn Fn(&mut Zip)| {
        let mut zip = ZipWriter::new(std::fs::File::create(project.path("app.csar")).unwrap());
        zip.start_file("app.yaml", options).unwrap();
        zip.write_all(b"tosca_definitions_version: tosca_simple_yaml_1_3").unwrap();
        fill(&mut zip);
        zip.finish().unwrap();
        project.exits(2, "deploy -c test -t app.csar").says(&["app.csar", cause]);
        assert!(!project.state("").exists());
    };
    refuses("is a link", &|zip| zip.add_symlink("other.yaml", "app.yaml", options).unwrap());
    refuses("leaves the archive", &|zip| zip.start_file("../out.txt", options).unwrap());
    refuses("limit", &|zip| (0..20_000).for_each(|n| zip.start_file(n, options).unwrap()));
}

#[test]
fn a_syntax_error_in_an_inputs_file_is_placed_but_not_quoted() {
    let project = Project::new();
    project.topology("inputs: {user: {type: string}, word: {type: string}}");
    for (mistake, cause) in [
        ("word: hunter2: x", "invalid YAML"),
        ("word: !hunter2", "put quotes around"),
        ("word: *hunter2", "invalid YAML"),
        ("word:\u{a0}hunter2\nmore: 1", "line 2 has a no-break space"),
        ("```\nword: hunter2", "line 2 is a Markdown fence"),
        ("user: hunter2", "duplicate key `user`"),
    ] {
        project.write("inputs.yaml", &format!("user: hunter2\n{mistake}"));
        let ran = project.exits(2, "plan -c test -t template.yaml --inputs inputs.yaml");
        let said = ran.says(&["inputs.yaml:2:", cause]).stderr;
        assert!(!said.contains("hunter2"), "{said}");
    }
    // As a template, the same file is quoted.
    project.exits(2, "validate inputs.yaml").says(&["hunter2"]);
}
