//! The provider `kubernetes`, on the lab's control plane.

use std::process::Command;
use std::sync::Mutex;

use crate::support::lab::{self, Reservation};
use crate::support::{NOTHING, Project, RUNTIME, Ran, eventually, repository, signal};

static TURN: Mutex<()> = Mutex::new(());

pub fn reserve() -> Reservation {
    Reservation::new("kubernetes", &TURN)
}

#[track_caller]
pub fn kubectl(line: &str) -> String {
    lab::inventory();
    let output = Command::new("kubectl").args(shlex::split(line).unwrap()).output();
    Ran::of(output.unwrap()).with_status(0).stdout
}

pub fn field(object: &str, path: &str) -> String {
    kubectl(&format!("get {object} -o jsonpath={{{path}}}"))
}

/// A Compute in the style of Python Clouni's templates, and a Secret.
pub fn project() -> Project {
    let project = Project::new();
    project.topology(
        "
        inputs:
          count: {type: integer, default: 1}
          system: {type: string, default: ubuntu}
          password: {type: string, default: marker-one}
        node_templates:
          my_app:
            type: Compute
            metadata: {ready_timeout: 2m}
            properties: {public_address: 198.18.9.9}
            capabilities:
              scalable: {properties: {min_instances: {get_input: count}}}
              host: {properties: {mem_size: 250 MB, num_cpus: 2}}
              os: {properties: {type: {get_input: system}, version: 16.04}}
              endpoint: {properties: {protocol: tcp, port: 22, ip_address: 0.0.0.0/0}}
          login:
            type: kubernetes.nodes.Manifest
            properties:
              manifest:
                apiVersion: v1
                kind: Secret
                metadata: {name: login}
                stringData: {password: {get_input: password}, host: {get_attribute: [my_app, private_address]}}",
    );
    project
}

pub const APP: &str = "deployment/my-app-deployment";

#[test]
#[ignore = "needs the lab"]
fn example_deploys_and_keeps_what_others_put_in_its_namespace() {
    let (cloud, project) = (reserve(), Project::new());
    let template = repository("examples/kubernetes-shop/template.yaml");
    project.run(&format!("deploy -t {} -p kubernetes -c test", template.display()));
    let address = field("-n shop service/web-service", ".spec.clusterIP");
    assert_eq!(project.run("outputs -c test url").stdout.trim(), format!("http://{address}"));
    assert_eq!(field("-n shop deployment/web-deployment", ".status.availableReplicas"), "2");
    project.assert_up_to_date();

    kubectl("-n shop create configmap theirs");
    project.exits(1, "delete -c test").says(&["still holds ConfigMap/theirs"]);
    kubectl("-n shop delete configmap theirs");
    project.delete();
    assert_eq!(cloud.leftovers(), NOTHING);
}

#[test]
#[ignore = "needs the lab"]
fn scales_replaces_and_repairs() {
    let (cloud, project) = (reserve(), project());
    project.deploy("-p kubernetes");
    let container = ".spec.template.spec.containers[0]";
    assert_eq!(field(APP, &format!("{container}.image")), "ubuntu:16.04");
    assert_eq!(field(APP, &format!("{container}.resources.limits.memory")), "250M");
    let uid = field(APP, ".metadata.uid");

    let scaled = project.run("deploy -c test -i count=3 -i password=marker-two");
    assert!(!scaled.says(&["`spec.replicas`: 1 -> 3", "stringData"]).stderr.contains("marker-"));
    assert_eq!(field(APP, ".status.availableReplicas"), "3");
    assert_eq!(field("secret/login", ".data.password"), "bWFya2VyLXR3bw==");

    let config = kubectl("config view --raw").replace("127.0.0.1:6443", "127.0.0.1:1");
    project.write("outage.yaml", &config);
    let unanswered = project.command("deploy -c test").env("KUBECONFIG", "outage.yaml").output();
    Ran::of(unanswered.unwrap()).with_status(1).says(&["cannot get the", "port=1"]);
    project.exits(4, "delete -c test --cloud lab-public").says(&["namespace is \"kube-public\""]);

    kubectl(&format!("scale {APP} --replicas 1"));
    kubectl(&format!("label {APP} theirs=kept"));
    kubectl("delete service/my-app-service");
    let seen = project.exits(3, "status -c test --check --exit-code");
    seen.says(&["`spec.replicas`: 1 -> 3", "gone from the cloud"]);
    project.run("reconcile -c test");
    assert_eq!(field(APP, ".status.availableReplicas"), "3");
    assert_eq!(
        [field(APP, ".metadata.uid"), field(APP, ".metadata.labels.theirs")],
        [&*uid, "kept"]
    );
    project.assert_up_to_date();

    project.edit("template.yaml", "{name: login}", "{name: renamed}");
    project.exits(4, "deploy -c test");
    project.run("deploy -c test --yes");
    assert!(cloud.leftovers().contains(&"kubernetes Secret default/renamed".into()));
    project.delete();
    assert_eq!(cloud.leftovers(), NOTHING);
}

#[test]
#[ignore = "needs the lab"]
fn touches_only_what_is_its_own() {
    let (cloud, project) = (reserve(), project());
    kubectl("create secret generic login --from-literal theirs=kept");
    let deploy = "deploy -t template.yaml -c test -p kubernetes";
    project.exits(4, deploy).says(&["is not this cluster's", "clouni import", "--name-prefix"]);
    assert_eq!(cloud.leftovers(), ["kubernetes Secret default/login"]);
    project.run("import -t template.yaml -c test -p kubernetes login login");
    project.run(deploy);
    assert_eq!(field("secret/login", ".data.theirs"), "a2VwdA==");
    project.delete();
    assert_eq!(cloud.leftovers(), NOTHING);

    // It appears after the plan, which the create itself must notice.
    project.write("rival.yml", "- command: kubectl create secret generic other-login");
    let rival = "      requirements: [dependency: rival]\n    rival: {type: tosca.nodes.Root, interfaces: {Standard: {operations: {create: rival.yml}}}}\n";
    project.write("template.yaml", &(project.read("template.yaml") + rival));
    project.exits(1, &format!("{deploy} --name-prefix other-")).says(&["FAILED  login create"]);
    project.delete();
    assert_eq!(cloud.leftovers(), ["kubernetes Secret default/other-login"]);
    assert_eq!(field("secret/other-login", ".data"), "");
    kubectl("delete secret other-login");
}

#[test]
#[ignore = "needs the lab"]
fn loses_nothing_when_killed_and_gives_the_reason_of_a_pod_that_never_gets_ready() {
    let (cloud, project) = (reserve(), project());
    let kill_at = |line: &str, listed: &str| {
        let run = project.spawn(line);
        eventually(listed, || kubectl("get deployments,pods").contains(listed));
        signal(&run, "KILL");
        Ran::after(run);
    };
    kill_at("deploy -t template.yaml -c test -p kubernetes", "my-app-deployment");
    project.deploy("-p kubernetes");
    kill_at("deploy -c test -i system=unpullable/os", "ImagePullBackOff");
    project.edit("template.yaml", "2m", "0");
    project.exits(1, "deploy -c test").says(&["did not finish within", "ImagePullBackOff"]);
    project.delete();
    assert_eq!(cloud.leftovers(), NOTHING);
}

#[test]
#[ignore = "needs the lab"]
fn manifests_provider_template_and_playbook_make_the_same_objects() {
    let (cloud, project) = (reserve(), project());
    let options = "-t template.yaml -p kubernetes -c test";
    let print = format!("deploy {options} --configuration-tool kubernetes");
    project.exits(2, &print).says(&["`login.secret` reads what only a deploy can tell"]);
    project.run(&format!("provider_tool {options} --output-file provider.yaml"));
    project.run(&format!("deploy {options} --output-file create.yml"));
    project.run(&format!("delete {options} --output-file delete.yml"));
    project.edit("template.yaml", "{get_attribute: [my_app, private_address]}", "'{{ no }}'");
    project.exits(2, &print).says(&["hold a secret input"]);
    project.run(&format!("{print} --output-file objects.yaml"));
    assert!(cloud.leftovers().is_empty() && !project.state("").exists());

    let made = || (cloud.leftovers(), field(APP, ".spec"), field("secret/login", ".data.password"));
    project.shell("kubectl apply -f objects.yaml");
    let by_kubectl = made();
    project.shell("kubectl delete -f objects.yaml");

    assert!(
        project
            .read("provider.yaml")
            .contains("my_app_service:\n      type: kubernetes.nodes.Service")
    );
    project.run("configuration_tool -t provider.yaml -c test -i password=marker-one");
    assert_eq!(made(), by_kubectl);
    project.delete();

    let playbook = RUNTIME.program("ansible-playbook").display().to_string();
    project.shell(&format!("'{playbook}' create.yml -e secret_password=marker-one"));
    assert_eq!(made(), by_kubectl);
    assert!(!project.read("id_vars_test.yaml").contains("marker-one"));
    project.shell(&format!("'{playbook}' delete.yml"));
    assert_eq!(cloud.leftovers(), NOTHING);
}

#[test]
fn a_delete_playbook_comes_with_a_warning_for_each_namespace() {
    let project = Project::new().with_env("KUBECONFIG", "/dev/null");
    project.topology(
        "
        node_templates:
          shop: {type: kubernetes.nodes.Namespace}
          web: {type: kubernetes.nodes.Application, properties: {image: nginx}, requirements: [dependency: shop]}",
    );
    let said = project.run("delete -t template.yaml -c test -p kubernetes --debug").stderr;
    assert_eq!(said.matches("warning:").count(), 1, "{said}");
    assert!(said.contains("deletes `shop` with all that it holds"), "{said}");
}

#[test]
fn what_a_pod_cannot_honour_is_named_before_the_cluster_is_asked() {
    let project = Project::new().with_env("KUBECONFIG", "/dev/null");
    project.topology(
        "
        node_templates:
          app:
            type: Compute
            capabilities: {os: {properties: {type: ubuntu}}, host: {properties: {disk_size: 1 GB}}}
          site: {type: Brief, requirements: [host: app]}
          raw: {type: kubernetes.nodes.Manifest, properties: {manifest: {apiVersion: v1, kind: Pod}}}",
    );
    let ran = project.exits(2, "plan -t template.yaml -c test -p kubernetes");
    ran.says(&["cannot honour `disk_size`", "no operation can run", "valid `metadata.name`"]);
    project.exits(2, "plan -t template.yaml -c test").says(&["provider `hosts` cannot make"]);
}

#[test]
#[ignore = "needs the lab"]
fn deploys_the_starter() {
    let (cloud, project) = (reserve(), Project::new());
    project.run(&crate::first_steps::init(&project, "kubernetes"));
    let address = project.run("outputs -c test address").stdout.trim().to_owned();
    assert!(kubectl("get services").contains(&format!(" {address} ")));
    project.run("logs -c test announcement").says(&[&format!("ready at http://{address}/")]);
    project.delete();
    assert_eq!(cloud.leftovers(), NOTHING);
}
