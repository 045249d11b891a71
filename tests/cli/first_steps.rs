//! `init`, `completions` and the manual pages.

use clouni::provider::Provider;

use crate::clouds::Cloud;
use crate::support::{NOTHING, Project};

/// Runs `init`, and returns the command that it suggests. The cluster is `test`.
pub fn init(project: &Project, provider: &str) -> String {
    let said = project.run(&format!("init test -p {provider}")).stderr;
    let suggested = said.lines().last().unwrap().trim().strip_prefix("clouni ").unwrap();
    suggested.replace("YOUR_IP_ADDRESS", "198.18.0.1")
}

impl Cloud {
    /// `CLOUNI_TEST_STARTERS` asks for a deploy as well, which is slow.
    pub fn takes_the_starter(&self) {
        let (cloud, project) = ((self.reserve)(), Project::new());
        let deploy = init(&project, self.provider);
        let plan = project.run(&deploy.replacen("deploy", "plan", 1));
        assert_eq!(plan.says(&["+ network", "+ server[1]", "runs configure"]).stderr, "");
        if std::env::var_os("CLOUNI_TEST_STARTERS").is_none() {
            return;
        }
        project.run(&deploy);
        let greeting = project.run("ssh -c test app -- cat clouni-greeting.txt").stdout;
        assert_eq!(greeting, "Hello from clouni\n");
        project.delete();
        assert_eq!(cloud.leftovers(), NOTHING);
    }
}

#[test]
fn init_writes_a_valid_template_for_each_provider_and_overwrites_nothing() {
    let project = Project::new();
    for provider in Provider::ALL {
        project.run(&format!("init 'new/my {provider}' -p {provider}")).says(&["-c hello"]);
        assert_eq!(project.run(&format!("validate 'new/my {provider}/template.yaml'")).stderr, "");
    }
    project.write("artifacts/delete.yaml", "mine");
    project.exits(4, "init").says(&["`artifacts/delete.yaml` exists"]);
    assert_eq!(project.read("artifacts/delete.yaml"), "mine\n");
    assert!(!project.path("template.yaml").exists());

    project.shell("mkdir linked; ln -s ../elsewhere linked/template.yaml");
    project.exits(4, "init linked");
    project.exits(1, "init types.yaml").says(&["cannot write `types.yaml/artifacts`"]);
}

#[test]
fn bash_completes_commands_and_the_names_in_state() {
    let project = Project::new();
    project.topology(
        "node_templates: {web: {type: Root}, db: {type: Root}}\noutputs: {url: {value: a}}",
    );
    project.deploy("");
    project.run("deploy -t template.yaml -c other --state-dir elsewhere");
    project.write(
        "complete.bash",
        r#"
        source <(clouni completions bash)
        COMP_WORDS=(clouni "$@") COMP_CWORD=$#
        read -r _ function _ < <(complete -p clouni | grep -o -- '-F .*')
        "$function" clouni "${!#}"
        printf '%s\n' "${COMPREPLY[@]}""#,
    );
    for (line, expected) in [
        ("reco", "reconcile"),
        ("status -c ''", "test"),
        ("status --state-dir elsewhere -c ''", "other"),
        ("state export --cluster-name t", "test"),
        ("ssh -c test ''", "web db"),
        ("deploy -ctest --replace w", "web"),
        ("logs --state-dir=elsewhere --cluster-name other d", "db"),
        ("plan --cluster-name = test --target d", "db"),
        ("logs -c nothing ''", ""),
        ("outputs -c test ''", "url"),
        ("init -p op", "openstack"),
        ("deploy -t temp", "template.yaml"),
    ] {
        let ran = project.shell(&format!("bash complete.bash {line}"));
        let offered = ran.stdout.split_whitespace().filter(|word| !word.starts_with('-'));
        assert_eq!([Vec::from_iter(offered).join(" "), ran.stderr], [expected, ""], "{line}");
    }
}

#[test]
fn every_command_has_a_manual_page_with_its_examples() {
    let project = Project::new();
    project.run("completions --man man");
    for command in clouni::cli::command().get_subcommands() {
        let name = command.get_name();
        let page = project.read(&format!("man/clouni-{name}.1"));
        assert!(
            page.contains(&format!("  clouni {name}")) || page.contains(&format!("(clouni {name}")),
            "{page}"
        );
    }
}
