//! `graph`.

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
