//! `graph`, `report` and `completions`.

use crate::support::Project;

#[test]
fn a_graph_shows_each_step_after_what_it_waits_for() {
    let project = Project::new();
    project.nodes("db: {type: Noted, requirements: [host: machine]}\n'a \"b\"': {type: Brief, requirements: [dependency: db]}");
    let mermaid = project.run("graph -t template.yaml --format mermaid").stdout;
    insta::assert_snapshot!(mermaid, @r#"
    flowchart LR
      subgraph n0["machine"]
        s1["machine"]
      end
      subgraph n1["db"]
        s3["create"]
        s4["configure"]
        s6["start"]
      end
      subgraph n2["a #quot;b#quot;"]
        s9["create"]
      end
      s1 --> s3
      s3 --> s4
      s4 --> s6
      s6 --> s9
    "#);
    project.deploy("");
    project.run("graph -c test").says(&["digraph {", r#"label="a \"b\"""#, "s6 -> s9"]);
}

#[test]
fn a_report_puts_failures_first_and_shows_only_masked_text() {
    let project = Project::new();
    project
        .write("fail.yml", "- {name: <img src=x>, fail: {msg: '<script>{{ password }}</script>'}}");
    project.nodes("<b>: {type: Noted, interfaces: {Standard: {start: {implementation: fail.yml, inputs: {password: hunter22}}}}}");
    project.exits(1, "deploy -t template.yaml -c test");
    let page = project.run("report -c test").stdout;
    let at = |text: &str| page.find(text).unwrap_or_else(|| panic!("no `{text}` in {page}"));
    assert!(
        at("&lt;script&gt;********") < at("<h2>Topology")
            && at("<h2>Topology") < at("<h2>Timeline")
    );
    assert_eq!(page.matches(" critical\">").count(), 3);
    for unsafe_text in ["<script", "<img", "<b>", "hunter22"] {
        assert!(!page.contains(unsafe_text), "{unsafe_text}");
    }
    project.exits(2, "report -c test --run 9");
}

#[test]
fn completions_load_in_bash_and_every_command_has_a_manual_page() {
    let project = Project::new();
    project.write("clouni.bash", &project.run("completions bash").stdout);
    let complete = "source clouni.bash; COMP_WORDS=(clouni reco); COMP_CWORD=1; _clouni clouni reco clouni; echo $COMPREPLY";
    assert_eq!(project.shell(&format!("bash -c '{complete}'")).stdout, "reconcile\n");
    project.run("completions --man man");
    assert!(project.read("man/clouni-deploy.1").contains("template"));
}
