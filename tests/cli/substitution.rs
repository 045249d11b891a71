//! Nodes inside a substituted node, as the commands show and take them.

use serde_json::json;

use crate::support::{Project, eventually, front_page, repository, sorted};

fn example() -> Project {
    let project = Project::new();
    project.shell(&format!("cp -R '{}/.' .", repository("examples/two-tiers").display()));
    project
}

#[test]
fn the_example_runs_one_tier_twice_and_names_its_nodes_by_path() {
    let project = example();
    project.run("validate template.yaml");
    project.deploy("--target blog");
    assert_eq!(
        sorted(project.changes("")),
        ["shop/machine[1] create", "shop/page[1] create", "shop/server[1] create"]
    );
    project.deploy("-i 'shop_title=Tea & cake'");
    let [blog, shop] =
        ["blog", "shop"].map(|name| project.run(&format!("outputs -c test {name}")).stdout);
    assert!(front_page(&blog).unwrap().contains("<h1>The blog</h1>"));
    let page = front_page(&shop).unwrap();
    assert!(page.contains("<h1>Tea &amp; cake</h1>") && page.contains(blog.trim()), "{page}");
    assert_eq!(project.status("--check --exit-code", "shop/page", 1)["state"], "started");
    assert_eq!(
        sorted(project.changes("--reconfigure=shop")),
        ["shop/page[1] update", "shop/server[1] update"]
    );

    let inventory = project.run("inventory -c test --list").json();
    for group in ["shop", "shop_page"] {
        assert_eq!(inventory[group], json!({"hosts": ["shop_machine-1"]}));
    }
    project.write("hosts.yml", &project.run("inventory -c test").stdout);
    let stock = project.shell("\"$CLOUNI_RUNTIME/bin/ansible\" -i hosts.yml --list-hosts blog");
    assert_eq!(stock.says(&["blog_machine-1"]).stderr, "");
    let log = project.run("logs -c test shop").says(&["shop/server[1]", "shop/page[1]"]).stdout;
    assert!(!log.contains("WARNING") && !log.contains("blog/"), "{log}");
    assert_eq!(project.run("ssh -c test shop/page -- echo here").stdout, "here\n");
    project.exits(2, "ssh -c test shop -- true").says(&["such as `shop/machine`"]);

    project.write("artifacts/page.yaml", "- fail: {msg: out of ink}");
    project
        .exits(1, "deploy -c test --target blog")
        .says(&["blog/page[1] configure", "out of ink"]);

    project.delete();
    eventually("both servers to end", || front_page(&blog).is_err() && front_page(&shop).is_err());
    assert!(!project.home().join("clouni-example-shop").exists());
}

#[test]
fn mistakes_name_the_path() {
    let project = example();
    let plan = "plan -c test -t template.yaml";
    project.edit(
        "template.yaml",
        "    blog:\n      type",
        "    shop_page: {type: Root}\n    blog:\n      type",
    );
    project.exits(2, plan).says(&["`shop/page` and `shop_page` are both `shop_page`"]);
    project.edit(
        "web-tier.yaml",
        "title: {get_input: title}",
        "title: {token: [{get_input: title}, ' ', 7]}",
    );
    project.exits(2, plan).says(&["node `blog/page`"]);
}
