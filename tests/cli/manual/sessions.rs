//! The README and the tutorial, typed into a shell as they stand.

use std::fs;

use regex::Regex;

use super::blocks;
use crate::support::{Project, repository};

const END: &str = "@@ exit ";

/// A command, and what the page says that it prints, if it does.
struct Entry {
    command: String,
    output: Option<String>,
}

/// An `sh` block is one command. In a `console` block, each follows a `$ `.
fn entries(page: &str) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (language, text) in blocks(page) {
        match language {
            "sh" => entries.push(Entry { command: format!("(set -e\n{text}\n)"), output: None }),
            "console" => entries.extend(format!("\n{text}").split("\n$ ").skip(1).map(|entry| {
                let (command, output) = entry.split_once('\n').unwrap_or((entry, ""));
                Entry { command: command.into(), output: Some(output.into()) }
            })),
            _ => {}
        }
    }
    entries
}

/// On the page, `...` stands for any text, and a time for any time.
fn pattern(shown: &str) -> Regex {
    let times = Regex::new(r"\d+\\\.\d+ s\b").unwrap();
    let text = regex::escape(shown.trim()).replace(r"\.\.\.", "(?s:.*)");
    Regex::new(&format!("^{}$", times.replace_all(&text, r"[\d.]+ s"))).unwrap()
}

/// A command must fail if the page shows an `error`, and else succeed.
fn follow(project: &Project, page: &str) -> String {
    let entries = entries(page);
    let script = entries.iter().map(|entry| format!("{}\necho \"{END}$?\"\n", entry.command));
    fs::write(project.path("session.sh"), String::from_iter(script)).unwrap();
    // A terminal shows a step's start only while it runs.
    let printed = project.shell("bash session.sh 2>&1 | grep -v '^start   '").stdout;
    let mut rest = printed.as_str();
    for Entry { command, output } in entries {
        let (said, after) = rest.split_once(END).unwrap();
        let (status, after) = after.split_once('\n').unwrap();
        let should_fail =
            output.as_ref().is_some_and(|it| it.lines().any(|line| line.starts_with("error")));
        assert_eq!(status != "0", should_fail, "$ {command}\n{said}");
        assert!(
            output.is_none_or(|shown| pattern(&shown).is_match(said.trim())),
            "$ {command}\n{said}"
        );
        rest = after;
    }
    printed
}

#[test]
fn the_tutorial_prints_what_it_shows() {
    let project = Project::new();
    follow(&project, &fs::read_to_string(repository("docs/tutorial.md")).unwrap());
    assert!(project.read("hello/report.html").contains("Failures"));
    assert!(!project.home().join("clouni-greeting.txt").exists());
}

#[test]
fn the_readmes_commands_work() {
    let project = Project::new();
    project.shell(&format!(
        "mkdir examples; cp -R '{}' examples",
        repository("examples/local-app").display()
    ));
    // The port may be taken, the binary is built, and the tests are running.
    project.edit("examples/local-app/template.yaml", "default: 8420", "default: 0");
    let page = fs::read_to_string(repository("README.md")).unwrap();
    let page = page.replace("cargo run --release --", "clouni").replace("\ntests/run", "\n:");
    let printed = follow(&project, &page);
    assert!(
        printed.contains("http://127.0.0.1:")
            && printed.contains(r#"input `settings` at `greeting`: "Hello from clouni" -> "Hi""#),
        "{printed}"
    );
    project.run("list").says(&["There are no clusters."]);
}
