//! The provider `gcp`, on the lab's imitation of Google Cloud.

mod long;

use std::process::Command;
use std::sync::Mutex;

use serde_json::{Value as Json, json};

use crate::clouds::Cloud;
use crate::support::lab::{self, Reservation};
use crate::support::{NOTHING, Project, Ran, eventually, sorted};

const COMPUTE: &str = "https://compute.googleapis.com/compute/v1/projects/clouni-lab";
const BUCKETS: &str = "https://storage.googleapis.com/storage/v1/b";
const ZONE: &str = "zones/us-central1-a";

static TURN: Mutex<()> = Mutex::new(());

fn reserve() -> Reservation {
    Reservation::new("gcp", &TURN)
}

/// Calls the API, at a URL or a path within the project, and waits for the call's operation.
#[track_caller]
fn call(method: &str, place: &str, body: Json) -> Json {
    lab::inventory();
    let url = if place.starts_with("https:") { place.into() } else { format!("{COMPUTE}/{place}") };
    let mut curl = Command::new("curl");
    curl.args([
        "--silent",
        "--fail-with-body",
        "--oauth2-bearer",
        "clouni-lab-token",
        "-X",
        method,
    ]);
    let ran = Ran::of(curl.args(["--json", &body.to_string(), &url]).output().unwrap());
    let answer: Json = serde_json::from_str(&ran.with_status(0).stdout).unwrap_or_default();
    if answer["kind"] == "compute#operation" && method != "GET" {
        eventually("the operation", || get(text(&answer["selfLink"]))["status"] == "DONE");
    }
    answer
}

#[track_caller]
fn get(place: &str) -> Json {
    call("GET", place, json!({}))
}

#[track_caller]
fn delete(place: &str) {
    call("DELETE", place, json!({}));
}

#[track_caller]
fn text(json: &Json) -> &str {
    json.as_str().unwrap()
}

fn last(link: &Json) -> &str {
    text(link).rsplit('/').next().unwrap()
}

fn instance(id: &str) -> Json {
    get(&format!("{ZONE}/instances/{id}"))
}

fn metadata<'a>(instance: &'a Json, key: &str) -> &'a str {
    let mut entries = instance["metadata"]["items"].as_array().unwrap().iter();
    text(&entries.find(|entry| entry["key"] == key).unwrap()["value"])
}

/// Those that clouni has made.
fn rules() -> Vec<Json> {
    let listed = get("global/firewalls?filter=description+eq+clouni:.*");
    listed["items"].as_array().cloned().unwrap_or_default()
}

const GCP: Cloud = Cloud {
    provider: "gcp",
    reserve,
    server_kind: "instance",
    server_role: "instance",
    networking: "{public_address: auto}",
    delete_server: |id| delete(&format!("{ZONE}/instances/{id}")),
    detach_address: |id| {
        let verb = "deleteAccessConfig?networkInterface=nic0&accessConfig=external-nat";
        call("POST", &format!("{ZONE}/instances/{id}/{verb}"), json!({}));
    },
    remove_rule: |id| {
        let tags = &instance(id)["tags"]["items"];
        let own = rules().into_iter().find(|rule| rule["targetTags"] == *tags).unwrap();
        delete(text(&own["selfLink"]));
    },
    outage: |_| vec![("REQUESTS_CA_BUNDLE", "nowhere".into())],
};

#[test]
#[ignore = "needs the lab"]
fn runs_the_three_tier_example() {
    GCP.runs_the_three_tier_example(|| {
        let node = |tags: &Json| text(&tags[0]).rsplit_once('-').unwrap().0.replace('-', "_");
        let line = |rule: &Json| {
            let range = rule["sourceRanges"][0].as_str().map(String::from);
            let source = range.unwrap_or_else(|| node(&rule["sourceTags"]));
            let port = text(&rule["allowed"][0]["ports"][0]);
            format!("{} {port} {source}", node(&rule["targetTags"]))
        };
        let lines = rules().iter().map(line).filter(|line| line.contains("_server")).collect();
        sorted(lines).join("\n")
    });
}

#[test]
#[ignore = "needs the lab"]
fn a_configuration_is_pinned_and_a_held_address_and_a_full_bucket_are_left() {
    let (cloud, project) = (reserve(), Project::new());
    let address = "regions/europe-west1/addresses";
    call("POST", address, json!({"name": "held"}));
    let held = get(&format!("{address}/held"))["address"].clone();
    let robot = std::env::var("GOOGLE_APPLICATION_CREDENTIALS").unwrap();
    project.write("gcloud/configurations/config_work", "[compute]\nzone = europe-west1-c");
    let project = (project.with_env("CLOUDSDK_CONFIG", "gcloud"))
        .with_env("GCP_SERVICE_ACCOUNT_FILE", &robot.replace("user.json", "robot.json"))
        .with_env("GOOGLE_CLOUD_PROJECT", "")
        .with_env("CLOUDSDK_COMPUTE_REGION", "");
    project.topology(&format!(
        "
        node_templates:
          files:
            type: ObjectStorage
            properties: {{name: clouni-test-files, location: eu, storage_class: nearline}}
          My_Box:
            type: Compute
            properties: {{public_address: {held}, labels: {{team: red}}}}
            capabilities:
              host: {{properties: {{mem_size: 2 GB, disk_size: 30 GB}}}}
              os: {{properties: {{distribution: ubuntu, architecture: arm64}}}}
              endpoint: {{properties: {{port: 22, ip_address: 203.0.113.7}}}}"
    ));
    let plan = "plan -t template.yaml -p gcp -c test";
    project.exits(1, &format!("{plan} --cloud none")).says(&["gcloud's configuration `none`"]);
    project
        .exits(2, &format!("{plan} --cloud work"))
        .says(&["`europe-west1-c` has no machine type", "one of `europe-west1-b`"]);
    project.edit("template.yaml", "labels:", "availability_zone: europe-west1-b, labels:");
    project.deploy("-p gcp --cloud work");
    assert_eq!(project.changes("--no-refresh"), NOTHING, "the held address is remembered");
    let (server, bucket) =
        ("zones/europe-west1-b/instances/my-box", &format!("{BUCKETS}/clouni-test-files"));
    let made = get(server);
    let disk = get(text(&made["disks"][0]["source"]));
    assert_eq!(
        [last(&made["machineType"]), last(&disk["sourceImage"]), text(&disk["sizeGb"])],
        ["t2a-standard-1", "ubuntu-2404-noble-arm64-v20250606", "28"]
    );
    assert_eq!(made["networkInterfaces"][0]["accessConfigs"][0]["natIP"], held);
    assert_eq!(project.status("", "My_Box", 1)["address"], held);
    assert_eq!([&get(bucket)["location"], &get(bucket)["storageClass"]], ["EU", "NEARLINE"]);

    // What others have added to a bucket and to labels stays. What they have opened is closed.
    let rule = text(&rules()[0]["selfLink"]).to_owned();
    call(
        "PATCH",
        &rule,
        json!({"sourceRanges": ["203.0.113.7/32", "0.0.0.0/0"], "sourceTags": ["x"]}),
    );
    call("PATCH", bucket, json!({"versioning": {"enabled": true}}));
    let labels = json!({"team": "red", "owner": "ops"});
    let relabel = json!({"labels": labels, "labelFingerprint": made["labelFingerprint"]});
    call("POST", &format!("{server}/setLabels"), relabel);
    project.edit("template.yaml", "nearline", "coldline");
    project.edit("template.yaml", "team: red", "tier: web");
    project.deploy("");
    let (rule, changed) = (get(&rule), get(bucket));
    assert_eq!(
        [&rule["sourceRanges"], &rule["sourceTags"]],
        [&json!(["203.0.113.7/32"]), &Json::Null]
    );
    assert!(changed["storageClass"] == "COLDLINE" && changed["versioning"]["enabled"] == true);
    assert_eq!(get(server)["labels"], json!({"owner": "ops", "tier": "web"}));

    let mut elsewhere = project.command("delete -c test");
    Ran::of(elsewhere.env("GCP_PROJECT", "clouni-other").output().unwrap())
        .with_status(4)
        .says(&["do not lead to where the cluster is", "clouni-other"]);
    call("POST", &format!("{bucket}/o"), json!({"name": "precious"}));
    project.exits(1, "delete -c test").says(&["is not empty"]);
    delete(&format!("{bucket}/o/precious"));
    delete(&format!("{address}/held"));
    project.delete();
    assert_eq!(cloud.leftovers(), NOTHING);
}

#[test]
#[ignore = "needs the lab"]
fn namesakes_are_left_alone_and_an_imported_instance_keeps_its_addresses() {
    let (cloud, project) = (reserve(), Project::new());
    let theirs = &format!("{BUCKETS}/clouni-test-theirs");
    let bucket = json!({"name": "clouni-test-theirs", "storageClass": "ARCHIVE"});
    call("POST", &format!("{BUCKETS}?project=clouni-other"), bucket);
    call("POST", &format!("{ZONE}/disks"), json!({"name": "big"}));
    let image = "projects/debian-cloud/global/images/debian-12-bookworm-v20250513";
    let old = json!({
        "name": "old",
        "machineType": format!("{ZONE}/machineTypes/e2-micro"),
        "disks": [{"boot": true, "autoDelete": true, "initializeParams": {"sourceImage": image}}],
        "networkInterfaces": [{"accessConfigs": [{"name": "External NAT"}]}],
    });
    call("POST", &format!("{ZONE}/instances"), old);
    let before = instance("old");
    project.topology(
        "
        node_templates:
          files: {type: ObjectStorage, properties: {name: clouni-test-theirs}}
          web: {type: Compute, properties: {image: debian-cloud/debian-12, public_address: auto}}
          big: {type: Compute, properties: {image: debian-12, flavor: e2-standard-32}}",
    );
    project.run("import -t template.yaml -p gcp -c test web old");
    project.exits(1, "deploy -c test").says(&["is taken", "Quota 'CPUS' exceeded"]);
    let after = instance("old");
    assert_eq!(
        [&after["id"], &after["networkInterfaces"]],
        [&before["id"], &before["networkInterfaces"]]
    );
    assert_eq!([cloud.count("external_address"), cloud.count("internal_address")], [1, 2]);
    assert!(!project.changes("").iter().any(|change| change.contains("web")));

    project.topology("node_templates: {web: {type: Compute, properties: {image: debian-12}}}");
    project.deploy("--yes");
    assert_eq!(instance(text(&before["id"]))["networkInterfaces"][0]["accessConfigs"], Json::Null);
    assert_eq!(cloud.count("external_address"), 0);
    project.delete();
    assert_eq!(get(theirs)["storageClass"], "ARCHIVE");
    delete(theirs);
    delete(&format!("{ZONE}/disks/big"));
    assert_eq!(cloud.leftovers(), NOTHING);
}

#[test]
#[ignore = "needs the lab"]
fn takes_the_starter() {
    GCP.takes_the_starter();
}
