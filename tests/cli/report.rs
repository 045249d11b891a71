//! `report`, as text and in a browser.

use clouni::event::{Failure, Outcome};
use clouni::state::{ClusterDir, KeyFile, StepEntry, Store};
use jiff::SignedDuration;

use crate::support::browser::Browser;
use crate::support::{Project, eventually};

/// The labels of the steps on the critical path.
fn critical_path(project: &Project) -> Vec<String> {
    let page = project.run("report -c test").stdout;
    let rows = page.lines().filter_map(|line| line.split_once(" critical\">"));
    rows.map(|(_, row)| row.split('"').nth(5).unwrap().into()).collect()
}

#[test]
fn the_critical_path_follows_prerequisites_and_each_run_keeps_its_topology() {
    let project = Project::new();
    // One at a time, `beside` runs between the two steps of the path.
    project.nodes(
        "
        first: {type: Brief}
        beside: {type: Brief}
        idle: {type: Root, requirements: [dependency: first]}
        last: {type: Brief, requirements: [dependency: idle]}",
    );
    assert_eq!(project.deploy("-j 1"), ["first create", "beside create", "last create"]);
    assert_eq!(critical_path(&project), ["first[1] create", "last[1] create"]);

    project.nodes("beside: {type: Brief}\nnew: {type: Brief}");
    project.deploy("--yes");
    assert_eq!(critical_path(&project), ["last[1] delete", "first[1] delete", "new[1] create"]);
    let first = project.run("report -c test --run 1").says(&["<title>idle: "]).stdout;
    assert!(!first.contains("<title>new: "));
    project.exits(2, "report -c test --run 9");
}

#[test]
#[ignore = "needs Chromium"]
fn in_a_browser_failures_come_first_all_is_text_and_a_thousand_steps_stay_in_reach() {
    let (project, mut browser) = (Project::new(), Browser::new());
    project.write(
        "fail.yml",
        "
        - {name: <u>touch, file: {path: $PROJECT/touched, state: touch}}
        - {name: <img src=x>, fail: {msg: '</pre><script>{{ password }}</script>'}}",
    );
    project.nodes(
        r#"
        db: {type: Brief, requirements: [host: machine]}
        '"><b>':
          type: Brief
          requirements: [dependency: db]
          interfaces: {Standard: {start: {implementation: fail.yml, inputs: {password: hunter22}}}}
        front: {type: Brief, requirements: [dependency: '"><b>']}"#,
    );
    project.exits(1, "deploy -t template.yaml -c test").says(&[r#"failed: "><b>[1] start"#]);
    project.run("report -c test -o small.html");
    assert!(!project.read("small.html").contains("hunter22"));
    browser.open(&project.path("small.html"));
    browser.screenshot("failure");
    assert_eq!(browser.shown("h2"), ["Failures", "Plan", "Topology", "Timeline"]);
    assert_eq!(browser.value("document.querySelectorAll('script, img, b, u, link').length"), 0);
    assert!(browser.shown("#failures pre")[0].contains("</pre><script>********</script>"));
    assert_eq!(browser.shown("svg .failed text")[0], r#""><b>"#);
    assert!(browser.shown(".step pre").is_empty());
    browser.click("#failures a");
    eventually("the failed step to open", || browser.shown(".step li") == ["<u>touch"]);
    assert!(browser.shown(".step pre")[0].contains("TASK [<img src=x>]"));
    browser.prefer_dark();
    browser.screenshot("failure-dark");

    let project = thousand_steps();
    project.run("report -c test -o large.html");
    assert!(project.read("large.html").len() < 10 << 20);
    browser.open(&project.path("large.html"));
    browser.screenshot("large");
    assert_eq!(browser.shown("article").len(), 3);
    assert_eq!(browser.shown("#failures summary"), ["7 more failures"]);
    assert_eq!(browser.shown(".label").len(), 1000);
    for (filter, count) in [("troubled", 10), ("changed", 500), ("critical", 4)] {
        browser.click(&format!("label:has(#only-{filter})"));
        assert_eq!(browser.shown(".label").len(), count, "{filter}");
    }
    browser.click("svg a[href='#step100'] rect");
    eventually("a step outside the filter", || browser.shown(".step pre").len() == 1);
    assert!(browser.shown(".step pre")[0].ends_with("the last line of 100"));
    browser.screenshot("large-filtered");
    browser.resize(400);
    assert_eq!(browser.value("document.documentElement.scrollWidth <= innerWidth"), true);
    browser.screenshot("narrow");
}

/// 250 nodes of four steps each, with long logs. The steps are entered in the state, not run.
fn thousand_steps() -> Project {
    let project = Project::new();
    let nodes =
        (0..250).map(|n| format!("app{n}: {{type: Root, requirements: [dependency: db]}}\n"));
    project.nodes(&format!("db: {{type: Brief}}\n{}", String::from_iter(nodes)));
    project.deploy("");
    let dir = ClusterDir::new(&project.state(".."), &"test".parse().unwrap());
    let store = Store::open(&dir, KeyFile::new(project.home().join(".config/clouni/key"))).unwrap();
    let start = store.runs().unwrap()[0].started;
    for number in 1..=1000_u32 {
        let (node, stage) = ((number - 1) / 4, (number - 1) % 4);
        let (fails, folder) = (number % 100 == 0, number.to_string());
        let started = start + SignedDuration::from_secs((node / 8 * 4 + stage).into());
        let step = StepEntry {
            number,
            node: format!("app{node}").parse().unwrap(),
            label: format!("app{node}[1] stage{stage}"),
            started,
            finished: Some(started + SignedDuration::from_millis(900)),
            outcome: Some(if fails { Outcome::Failed } else { Outcome::Succeeded }),
            after: (stage > 0).then_some(number - 1),
            changed: Vec::from_iter((stage < 2).then(|| "Write a file".into())),
            failures: Vec::from_iter(
                fails.then(|| Failure { task: Some("Start".into()), ..Failure::new("no") }),
            ),
            folder,
        };
        store.put_step(1, &step).unwrap();
        let log = "ok: [machine-1]\n".repeat(1000) + &format!("the last line of {number}");
        std::fs::create_dir(dir.run(1).join(&step.folder)).unwrap();
        std::fs::write(dir.run(1).join(&step.folder).join("ansible.log"), log).unwrap();
    }
    store.commit().unwrap();
    project
}
