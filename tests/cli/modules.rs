//! What artifacts may call, what they must not, and vaults.

use crate::support::{Project, RUNTIME, repository};

fn project(tasks: &str) -> Project {
    let project = Project::new();
    project.write("create.yml", tasks);
    project.nodes(
        "app: {type: tosca.nodes.Root, interfaces: {Standard: {operations: {create: create.yml}}}}",
    );
    project
}

#[test]
fn python_clounis_modules_answer_to_their_short_names() {
    let project = project(
        "
        - equals: {input_facts: [{n: 1, id: a}, {n: 10.0, id: b}, {id: c}], input_args: [n, 10]}
          register: equal
        - contains:
            input_facts: [{name: Ubuntu 22.04, id: a}, {name: Debian, tags: ubuntu, id: b}]
            input_args: [[name, tags], {type: UBUNTU, version: '22.04'}]
          register: containing
        - ip_contains:
            input_facts: [{from: 10.0.0.2, to: 10.0.0.100, id: a}, {from: '::1', to: '::9', id: b}]
            input_args: [from, to, 10.0.0.30]
          register: around
        - equals: {input_facts: [], input_args: [n, 1]}
          register: nothing
          ignore_errors: true
        - copy:
            dest: $PROJECT/found
            content: '{{ [equal, containing, around] | map(attribute=\"matched_object.id\") | join }} {{ nothing.msg }}'",
    );
    project.deploy("");
    assert_eq!(project.read("found"), "baa There are no matchable objects");

    let modules = ["equals", "contains", "ip_contains", "os_trunk", "ec2_instance_type_info"];
    let documented = project.shell(&format!(
        "PYTHONDONTWRITEBYTECODE=1 ANSIBLE_COLLECTIONS_PATH='{}' '{}' --json clouni.clouni.{}",
        repository("ansible_modules/collections").display(),
        RUNTIME.program("ansible-doc").display(),
        modules.join(" clouni.clouni.")
    ));
    assert_eq!(documented.json().as_object().unwrap().len(), modules.len());
}

#[test]
fn what_an_artifact_names_and_ansible_lacks_fails_the_plan() {
    let project = project(
        "
        - import_tasks: more.yml
        - include_role: {name: absent_role}
        - include_role: {name: optional_role}
          when: false
        - block: [{acme.tools.greet: {}}]
        - ini_file: {path: $PROJECT/a.ini, option: redirected, value: 1}",
    );
    project.write("more.yml", "- debug: {}\n- include: old.yml");
    let ran = project.exits(2, "plan -t template.yaml -c test").says(&[
        "more.yml:2:3",
        "write `include_tasks`",
        "the role `absent_role` was not found",
        "create.yml:5:12",
        "the collection `acme.tools`",
    ]);
    assert_eq!(ran.stderr.matches("was not found").count(), 2, "{}", ran.stderr);

    project.write("more.yml", "- ansible.builtin.cpy: {}");
    project.exits(2, "plan -t template.yaml -c test").says(&["mean `ansible.builtin.copy`?"]);

    project.write("more.yml", "- debug: {}");
    project.write("roles/absent_role/tasks/main.yml", "- debug: {}");
    project.write(
        "collections/ansible_collections/acme/tools/plugins/modules/greet.sh",
        "#!/bin/sh\necho '{}'",
    );
    project.deploy("");
    let without_python =
        project.command("deploy -c test").env("CLOUNI_RUNTIME", "/nowhere").output();
    assert!(without_python.unwrap().status.success());
    project.remove("collections");
    project.exits(2, "plan -c test").says(&["`acme.tools.greet` was not found"]);
}

#[test]
fn vaults_open_in_artifacts_variables_and_inputs() {
    let project = Project::new();
    project.topology(
        "
        inputs: {pin: {type: integer}, plain: {type: string}}
        node_templates:
          app:
            type: tosca.nodes.Root
            interfaces:
              Standard:
                operations:
                  create: {implementation: [inline.yml, whole.yml], inputs: {pin: {get_input: pin}}}
        outputs: {pin: {value: {get_input: pin}}, plain: {value: {get_input: plain}}}",
    );
    project.write("password", "open sesame");
    project.write("group_vars/all/whole.yml", "in_file: one");
    project.write("whole.yml", "- copy: {dest: $PROJECT/seen, content: '{{ in_file }} {{ in_group }} {{ in_task }} {{ pin + 1 }}'}");
    project.shell(&format!(
        "vault() {{ '{}' \"$@\" --vault-password-file password; }}
        vault encrypt group_vars/all/whole.yml whole.yml
        vault encrypt_string two 424241 -n in_group -n pin >values
        sed '/^pin/,$d' values >group_vars/all/inline.yml
        {{ echo '- set_fact:'; sed 's/in_group/in_task/; s/^/    /' group_vars/all/inline.yml; }} >inline.yml
        {{ echo 'plain: shown'; sed -n '/^pin/,$p' values; }} >inputs.yml",
        RUNTIME.program("ansible-vault").display()
    ));
    let deploy = "deploy -t template.yaml -c test --inputs inputs.yml";
    project.exits(2, deploy).says(&["inputs.yml:", "--vault-password-file"]);
    let ran = project.run(&format!("{deploy} --vault-password-file password"));
    assert_eq!(project.read("seen"), "one two two 424242");
    assert_eq!(ran.stdout, "pin = ********\nplain = shown\n");
}

#[test]
#[ignore = "needs the lab"]
fn os_trunk_adds_and_removes_single_subports() {
    let cloud = crate::openstack::reserve();
    let project = project(
        "
        - openstack.cloud.port: {name: '{{ item }}', network: sandbox_net}
          loop: [parent, first, second]
          register: made
        - set_fact: {ids: '{{ made.results | map(attribute=\"port.id\") }}'}
        - os_trunk: {name: t, port: parent, sub_ports: [{port_id: '{{ ids[1] }}', segmentation_id: 1}]}
        - os_trunk: {name: t, add_sub_port: {port_id: '{{ ids[2] }}', segmentation_id: 2}}
        - os_trunk: {name: t, del_sub_port: {port_id: '{{ ids[1] }}'}}
        - os_trunk: {name: t, add_sub_port: {port_id: '{{ ids[2] }}', segmentation_id: 2}}
          register: again
        - os_trunk: {name: t, state: absent}
        - openstack.cloud.port: {name: '{{ item }}', state: absent}
          loop: '{{ ids }}'
        - assert: {that: [again is not changed, \"again.trunk.sub_ports | map(attribute='port_id') == ids[2:]\"]}",
    );
    project.deploy("");
    assert_eq!(cloud.leftovers(), crate::support::NOTHING);
}

#[test]
#[ignore = "needs the lab"]
fn ec2_instance_types_have_python_clounis_form() {
    crate::support::lab::inventory();
    let project = project(
        "
        - ec2_instance_type_info:
          register: all
        - set_fact: {micro: \"{{ all.instance_types | selectattr('apiname', 'eq', 't2.micro') | first }}\"}
        - copy: {dest: $PROJECT/found, content: '{{ micro.vcpus }} {{ micro.memory }} {{ micro.storage }}'}",
    );
    project.deploy("");
    assert_eq!(project.read("found"), "1 1.0 EBSonly");
}
