//! Nodes in an Automation Controller: the real `awx.awx` collection against the lab's imitation.

use std::process::Command;
use std::sync::Mutex;

use serde_json::{Value as Json, json};

use crate::support::lab::{self, Reservation};
use crate::support::{NOTHING, Project, Ran, repository, sorted};

static TURN: Mutex<()> = Mutex::new(());

const AWX: &str = "http://awx.lab.test/api/v2";
const GATEWAY: &str = "http://aap.lab.test/api/controller/v2";
const TOKEN: &str = "lab-admin-token";
const PASSWORD: &str = "lab-admin-password";

fn reserve() -> Reservation {
    Reservation::new("controller", &TURN)
}

/// What an administrator does, behind clouni's back.
#[track_caller]
fn send(method: &str, url: &str, body: Json) -> Json {
    lab::inventory();
    let mut curl = Command::new("curl");
    curl.args(["--disable", "-sS", "--fail-with-body", "--oauth2-bearer", TOKEN, "-X", method]);
    let ran = Ran::of(curl.args(["-d", &body.to_string(), url]).output().unwrap()).with_status(0);
    serde_json::from_str(&ran.stdout).unwrap_or_default()
}

fn get(url: &str) -> Json {
    send("GET", url, json!({}))
}

fn names(url: &str) -> Vec<String> {
    let page = get(url);
    assert_eq!(page["next"], Json::Null);
    page["results"].as_array().unwrap().iter().map(|it| text(&it["name"])).collect()
}

fn only(url: &str) -> Json {
    let page = get(url);
    assert_eq!(page["count"], 1, "{page}");
    page["results"][0].clone()
}

fn variables(object: &Json) -> Json {
    serde_json::from_str(&text(&object["variables"])).unwrap()
}

fn text(json: &Json) -> String {
    json.as_str().unwrap().into()
}

fn outputs(project: &Project) -> Json {
    project.run("outputs -c test --json").json()
}

/// No file that clouni has written holds the text. The search finds the cluster's own name.
#[track_caller]
fn assert_nowhere(project: &Project, secret: &str) {
    let found = |text| project.shell(&format!("grep -rlF -- '{text}' \"$HOME\" || true")).stdout;
    assert_eq!(found(secret), "");
    assert_ne!(found("controller.nodes."), "");
}

fn with_example() -> Project {
    let project = Project::new();
    project.shell(&format!("cp '{}' .", repository("examples/controller/template.yaml").display()));
    project
}

#[test]
#[ignore = "needs the lab"]
fn publishes_a_cluster_as_it_scales_and_runs_a_job_when_that_changes() {
    let (controller, project) = (reserve(), with_example());
    let hosts =
        |lines: &[&str]| project.write("hosts.ini", &format!("[web]\n{}", lines.join("\n")));
    let (a, b) = ("a ansible_host=198.18.1.1 ansible_user=ubuntu", "b ansible_host=198.18.1.2");
    hosts(&[a]);
    // With no demand to check, nothing logs in to them.
    project.edit("template.yaml", "{distribution: ubuntu}", "{}");
    project.deploy("--inventory hosts.ini -i servers=1");
    let first = outputs(&project);
    assert_eq!(first["routers"], json!(["edge-1", "edge-2"]));
    assert_eq!(first["job_results"], json!({"hosts": ["a"]}));
    let inventory = only(&format!("{AWX}/inventories/?name=test"));
    let (id, within) = (&inventory["id"], format!("{AWX}/inventories/{}", inventory["id"]));
    assert_eq!(first["inventory"], format!("https://awx.lab.test/api/v2/inventories/{id}/"));
    assert_eq!(inventory["organization"], 1);
    assert_eq!(variables(&inventory), json!({"ntp": "198.18.0.1"}));
    let host = only(&format!("{within}/hosts/"));
    assert_eq!(variables(&host), json!({"ansible_host": "198.18.1.1", "ansible_user": "ubuntu"}));
    let group = only(&format!("{within}/groups/"));
    assert_eq!((&group["name"], variables(&group)), (&json!("web"), json!({"http_port": 8080})));

    // Neither a job that the Controller has purged, nor a longer wait, is a reason to run it again.
    send("DELETE", &format!("{AWX}/jobs/{}/", text(&first["job"])), json!({}));
    project.edit("template.yaml", "        extra_vars", "        timeout: 900\n        extra_vars");
    project.assert_up_to_date();

    // One host goes and another comes. The job sees the inventory as it is afterwards.
    hosts(&[b]);
    project.deploy("--yes");
    assert_eq!(names(&format!("{AWX}/groups/{}/hosts/", group["id"])), ["b"]);
    assert_eq!(outputs(&project)["job_results"], json!({"hosts": ["b"]}));

    project.edit("template.yaml", "profile: baseline", "fail: the disk is full, outage: 2");
    let failure = r#"fatal: [b]: FAILED! => {"changed": false, "msg": "the disk is full"}"#;
    project.exits(1, "deploy -c test").says(&["of `Harden` ended as `failed`", failure]);

    // In another Controller, the same ids are other people's objects.
    let mut elsewhere = project.command("delete -c test");
    let refused = elsewhere.env("CONTROLLER_HOST", "aap.lab.test").output().unwrap();
    Ran::of(refused).with_status(4).says(&["https://aap.lab.test is another installation"]);

    assert_nowhere(&project, TOKEN);
    assert_nowhere(&project, "lab-enable-password");
    project.delete();
    assert_eq!(controller.leftovers(), NOTHING);
    assert_eq!(names(&format!("{AWX}/hosts/")), ["edge-1", "edge-2"]);
}

#[test]
#[ignore = "needs the lab"]
fn keeps_to_its_own_objects_and_repairs_them() {
    let controller = reserve();
    let project = Project::new()
        .with_env("CONTROLLER_HOST", "")
        .with_env("CONTROLLER_OAUTH_TOKEN", "")
        .with_env("AAP_HOSTNAME", "https://aap.lab.test")
        .with_env("AAP_USERNAME", "admin")
        .with_env("AAP_PASSWORD", PASSWORD);
    let post = |path: &str, body| send("POST", &format!("{GATEWAY}/{path}/"), body);
    let theirs = post("inventories", json!({"name": "Lab", "organization": 4}))["id"].clone();
    let within = format!("{GATEWAY}/inventories/{theirs}");
    project.topology(
        "
        node_templates:
          lab:
            type: controller.nodes.Inventory
            properties: {name: Lab, organization: Research}
          europe:
            type: controller.nodes.Group
            requirements: [inventory: lab]
          db:
            type: controller.nodes.Host
            properties: {description: Orders, variables: {motd: '{{ 1 }}', db_password: s3cr3t-marker}}
            requirements: [inventory: lab, group: europe]",
    );
    project.exits(4, "deploy -t template.yaml -c test").says(&["\"Lab\"", "import"]);
    project.run("import -t template.yaml -c test lab Lab");
    project.deploy("");
    let (host, group) = (only(&format!("{within}/hosts/")), only(&format!("{within}/groups/")));
    let wanted = json!({"motd": "{{ 1 }}", "db_password": "s3cr3t-marker"});
    assert_eq!(variables(&host), wanted);
    assert!(text(&host["description"]).starts_with("Orders clouni:"));

    let (url, members) =
        (format!("{GATEWAY}/hosts/{}/", host["id"]), format!("groups/{}/hosts", group["id"]));
    let edited = json!({"motd": "{{ 1 }}", "db_password": "s3cr3t-other", "added": 1}).to_string();
    send("PATCH", &url, json!({"name": "renamed", "enabled": false, "variables": edited}));
    post(&members, json!({"id": host["id"], "disassociate": true}));
    let stranger = post("hosts", json!({"name": "stranger", "inventory": theirs}))["id"].clone();
    post(&members, json!({"id": stranger}));
    let repaired = project.run("reconcile -c test");
    assert!(!repaired.stderr.contains("s3cr3t"), "{}", repaired.stderr);
    repaired.says(&["`name`", "`enabled`", "`groups`", "`variables`"]);
    assert_eq!((variables(&get(&url)), &get(&url)["enabled"]), (wanted, &json!(true)));
    assert_eq!(names(&format!("{GATEWAY}/{members}/")), ["db", "stranger"]);

    // The Controller would delete the stranger with its only group, and with the inventory.
    project.exits(1, "delete -c test").says(&["it still holds the host `stranger`"]);
    assert_eq!(names(&format!("{within}/hosts/")), ["stranger"]);
    assert_eq!(names(&format!("{within}/groups/")), NOTHING);
    assert_nowhere(&project, PASSWORD);
    assert_nowhere(&project, "s3cr3t");
    send("DELETE", &format!("{GATEWAY}/hosts/{stranger}/"), json!({}));
    project.delete();
    assert_eq!(controller.leftovers(), NOTHING);
}

#[test]
#[ignore = "needs the lab"]
fn calls_only_a_controller_that_is_named_and_trusted() {
    lab::inventory();
    let project = Project::new();
    project.nodes("lab: {type: controller.nodes.Inventory, properties: {organization: Reserch}}");
    let plan = |variables: &[(&str, &str)]| {
        let mut plan = project.command("plan -t template.yaml -c test");
        Ran::of(plan.envs(variables.iter().copied()).output().unwrap())
    };
    plan(&[("CONTROLLER_HOST", "")]).with_status(2).says(&["none is named"]);
    project.write("../home/.tower_cli.cfg", "verify_ssl: false");
    let untrusted = ("SSL_CERT_FILE", "/dev/null");
    plan(&[untrusted]).with_status(1).says(&["CERTIFICATE_VERIFY_FAILED"]);
    plan(&[untrusted, ("AAP_INSECURE_SKIP_VERIFY", "true")])
        .with_status(2)
        .says(&["no organization `Reserch`", "did you mean `Research`?"]);
}

#[test]
fn mistakes_are_reported_before_a_controller_is_needed() {
    let project = Project::new();
    project.nodes(
        "
        one: {type: controller.nodes.Inventory}
        two: {type: controller.nodes.Inventory, properties: {organization: {get_attribute: [one, id]}}}
        all: {type: controller.nodes.Group, requirements: [inventory: one]}
        db: {type: controller.nodes.Host, properties: {name: 'db:2222'}, requirements: [inventory: two, group: all]}",
    );
    project.exits(2, "plan -t template.yaml -c test").says(&[
        "`organization` must be known before the deploy",
        "its name is one that Ansible keeps for itself",
        "its name holds a port",
        "`all` is in another inventory",
    ]);
}

/// These run with `CLOUNI_TEST_LONG=1`.
mod long {
    use super::*;
    use crate::support::{eventually, signal};

    #[test]
    #[ignore = "needs the lab"]
    fn finds_what_a_killed_deploy_was_making() {
        let (controller, project) = (reserve(), Project::new());
        project.nodes("published: {type: controller.nodes.ClusterInventory}");
        for (kind, name) in [("inventories", "test"), ("groups", "machine"), ("hosts", "machine-1")]
        {
            let deploy = project.spawn("deploy -t template.yaml -c test --lock-timeout 60s");
            eventually(name, || get(&format!("{AWX}/{kind}/?name={name}"))["count"] == 1);
            signal(&deploy, "KILL");
            Ran::after(deploy);
        }
        project.deploy("--lock-timeout 60s");
        let group = only(&format!("{AWX}/groups/?name=machine"))["id"].clone();
        assert_eq!(names(&format!("{AWX}/groups/{group}/hosts/")), ["machine-1"]);
        project.assert_up_to_date();
        project.delete();
        assert_eq!(controller.leftovers(), NOTHING);
    }

    #[test]
    #[ignore = "needs the lab"]
    fn publishes_the_servers_of_a_cloud() {
        let (cloud, controller, project) = (crate::amazon::reserve(), reserve(), with_example());
        let seen = || outputs(&project)["job_results"]["hosts"].clone();
        project.deploy("-p amazon");
        assert_eq!(seen(), json!(["web-1", "web-2"]));
        let address = variables(&only(&format!("{AWX}/hosts/?name=web-2")))["ansible_host"].clone();
        assert_eq!(address, project.status("", "web", 2)["address"]);
        project.deploy("-i servers=1 --yes");
        assert_eq!((seen(), cloud.count("instance")), (json!(["web-1"]), 1));
        let job = outputs(&project)["job"].clone();
        project.deploy("--replace web --yes");
        assert_ne!(outputs(&project)["job"], job);
        project.assert_up_to_date();
        project.delete();
        assert_eq!([cloud.leftovers(), controller.leftovers()].concat(), NOTHING);
    }

    #[test]
    #[ignore = "needs the lab"]
    fn joins_an_existing_inventory_and_makes_again_what_is_gone() {
        let (controller, project) = (reserve(), Project::new().with_env("CLOUNI_RUNNER", "plain"));
        project.nodes(
            "
            site: {type: controller.nodes.ExistingInventory, properties: {name: Datacenter}}
            europe: {type: controller.nodes.Group, requirements: [inventory: site]}
            paris: {type: controller.nodes.Group, requirements: [inventory: site, group: europe]}
            db: {type: controller.nodes.Host, properties: {name: edge-1}, requirements: [inventory: site, group: paris]}
            backup: {type: controller.nodes.Job, properties: {job_template: Back up}, requirements: [inventory: site]}",
        );
        project.exits(4, "deploy -t template.yaml -c test").says(&["\"edge-1\"", "import"]);
        // To `awx.awx`, this name is also the id of `edge-1`.
        project.edit("template.yaml", "edge-1", "'1'");
        project.exits(1, "deploy -t template.yaml -c test").says(&["/hosts/1/", "left alone"]);
        assert_eq!(get(&format!("{AWX}/hosts/1/"))["description"], "");
        project.edit("template.yaml", "'1'", "db");
        project.deploy("");
        let europe = only(&format!("{AWX}/groups/?name=europe"))["id"].clone();
        assert_eq!(names(&format!("{AWX}/groups/{europe}/children/")), ["paris"]);

        let mut blind = project.command("delete -c test");
        let blind = blind.env("CONTROLLER_OAUTH_TOKEN", "lab-guest-token").output().unwrap();
        Ran::of(blind).with_status(1).says(&["HTTP 403"]);

        send("DELETE", &format!("{AWX}/groups/{europe}/"), json!({}));
        project.exits(3, "status -c test --check --exit-code").says(&["it is gone"]);
        let again = ["db.host create", "europe.group create", "paris.group create"];
        assert_eq!(sorted(project.changes("")), again);
        project.run("reconcile -c test");
        project.assert_up_to_date();
        assert_eq!(project.changes("--reconfigure=backup"), ["backup[1].job update"]);

        project.edit("template.yaml", "Back up", "Back up, limit: db");
        project.exits(1, "deploy -c test").says(&["would ignore `limit`"]);
        project.edit(
            "template.yaml",
            "Back up, limit: db",
            "Harden, timeout: 1, extra_vars: {seconds: 600}",
        );
        project.exits(1, "deploy -c test").says(&["was last seen running after 1 s"]);
        project.delete();
        assert_eq!(controller.leftovers(), NOTHING);
        assert_eq!(names(&format!("{AWX}/groups/1/hosts/")), ["edge-1", "edge-2"]);
    }
}
