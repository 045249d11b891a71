//! Writes the reference pages from the code, and compares them with the committed ones.

use std::fmt::Write;
use std::fs;

use clap::{Arg, Command};
use indexmap::IndexMap;

use super::commands;
use crate::support::repository;

const NOTICE: &str =
    "<!-- Generated. To renew it: CLOUNI_UPDATE_DOCS=1 cargo test --test cli reference -->";

#[track_caller]
fn assert_fresh(name: &str, page: &str) {
    let page = format!("{NOTICE}\n{page}");
    if std::env::var_os("CLOUNI_UPDATE_DOCS").is_some() {
        fs::write(repository(name), &page).unwrap();
    }
    assert!(fs::read_to_string(repository(name)).unwrap() == page, "{name} is stale: {NOTICE}");
}

fn row(argument: &Arg) -> String {
    let flags = argument.get_short().map(|short| format!("-{short},")).into_iter();
    let flags = flags.chain(argument.get_long().map(|long| format!("--{long}")));
    let takes_value = argument.get_action().takes_values();
    let value =
        argument.get_value_names().filter(|_| takes_value).map(|names| names[0].to_string());
    let joint = if argument.is_require_equals_set() { "=" } else { " " };
    let name = Vec::from_iter(flags.chain(value)).join(joint);
    let mut help = argument.get_help().map_or_default(ToString::to_string);
    let choices =
        Vec::from_iter(argument.get_possible_values().iter().map(|it| it.get_name().to_owned()));
    if takes_value && !choices.is_empty() {
        _ = write!(help, " [`{}`]", choices.join("`, `"));
    }
    if let Some(default) = argument.get_default_values().first().filter(|_| takes_value) {
        _ = write!(help, " [default: `{}`]", default.display());
    }
    if let Some(variable) = argument.get_env() {
        _ = write!(help, " [variable: `{}`]", variable.display());
    }
    format!("| `{}` | {} |\n", name.replace('|', "\\|"), help.trim().replace('|', "\\|"))
}

fn table(rows: impl IntoIterator<Item = String>) -> String {
    let rows = String::from_iter(rows);
    if rows.is_empty() { rows } else { format!("\n| Option | Meaning |\n|---|---|\n{rows}") }
}

fn shown(command: &Command) -> impl Iterator<Item = &Arg> {
    command.get_arguments().filter(|argument| !argument.is_hide_set())
}

#[test]
fn the_reference_of_commands_is_fresh() {
    let all = commands();
    // An option under a heading is shared, and described once.
    let mut shared: IndexMap<&str, IndexMap<String, ()>> = IndexMap::new();
    let mut page = String::from(
        "# Commands and options\n\n[Commands](commands.md) has what holds for all of them.\n",
    );
    for (name, command) in &all {
        let mut groups: IndexMap<&str, Vec<String>> = IndexMap::new();
        for argument in shown(command) {
            let Some(heading) = argument.get_help_heading() else { continue };
            shared.entry(heading).or_default().insert(row(argument), ());
            groups
                .entry(heading)
                .or_default()
                .push(format!("`--{}`", argument.get_long().unwrap()));
        }
        if command.has_subcommands() {
            continue;
        }
        _ = write!(page, "\n## {name}\n\n{}.\n", command.get_about().unwrap());
        let help = command.get_after_help().unwrap().to_string();
        let (notes, examples) = help.split_once("Example").unwrap();
        if !notes.is_empty() {
            _ = write!(page, "\n{}\n", notes.trim().replace("\n  ", "\n\n    "));
        }
        let examples = examples.lines().skip(1).map(|line| format!("{}\n", line.trim()));
        _ = write!(page, "\n```sh\n{}```\n", String::from_iter(examples));
        page += &table(shown(command).filter(|it| it.get_help_heading().is_none()).map(row));
        page.extend((!groups.is_empty()).then_some("\n"));
        for (heading, options) in groups {
            let anchor = &super::anchors(&format!("# {heading}"))[0];
            _ = writeln!(page, "- [{heading}](#{anchor}): {}", options.join(", "));
        }
    }
    page += "\n## Shared options\n\nEvery command takes the general ones.\n";
    for (heading, rows) in shared {
        _ = write!(page, "\n### {heading}\n{}", table(rows.into_keys()));
    }
    assert_fresh("docs/reference.md", &page);
}

#[test]
fn the_reference_of_types_is_fresh() {
    let mut page = String::from(
        "# Built-in node types\n\nEach type has these members beyond its parent's. `clouni types NAME` \
         prints a whole definition, and\n`clouni types WORD` searches, also among the types of Ansible's \
         modules. The page of each provider\ntells what the `tosca` types become there.\n",
    );
    let mut rows: IndexMap<String, String> = IndexMap::new();
    for it in clouni::tosca::written_types().iter().filter(|it| it.kind == "node") {
        let definition = &it.file()["node_types"][&it.name];
        let names = |section: &str| {
            let section = &definition[section];
            let tables = section.as_array().map_or(std::slice::from_ref(section), Vec::as_slice);
            let names =
                tables.iter().filter_map(|table| table.as_object()).flat_map(|it| it.keys());
            Vec::from_iter(names.map(|name| format!("`{name}`"))).join(", ")
        };
        let members = ["properties", "attributes", "capabilities", "requirements"].map(names);
        let parent = definition["derived_from"].as_str().unwrap_or_default();
        let namespace = it.name.split('.').next().unwrap();
        let row = format!("| `{}` | {parent} | {} |\n", it.name, members.join(" | "));
        *rows.entry(namespace.into()).or_default() += &row;
    }
    let head = "| Type | Parent | Properties | Attributes | Capabilities | Requirements |\n|---|---|---|---|---|---|";
    page.extend(rows.iter().map(|(namespace, rows)| format!("\n## {namespace}\n\n{head}\n{rows}")));
    assert_fresh("docs/types.md", &page);
}
