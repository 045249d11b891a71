//! The manual: its commands parse and run, its links lead somewhere, and its reference is fresh.

mod reference;
mod sessions;

use std::fs;
use std::path::PathBuf;

use clap::Command;
use clap::builder::ValueParser;
use regex::Regex;
use walkdir::WalkDir;

use crate::support::repository;

/// Each Markdown file of the project, with its text.
fn pages() -> Vec<(PathBuf, String)> {
    let entries = WalkDir::new(repository("")).into_iter().filter_entry(|entry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || name != "target" && !name.starts_with('.')
    });
    let paths = entries.map(|entry| entry.unwrap().into_path());
    let pages = paths.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// The language and the text of each fenced block.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("\n```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

fn prose(page: &str) -> String {
    page.split("\n```").step_by(2).collect()
}

/// Every command, from `clouni` itself down, with its whole name.
fn commands() -> Vec<(String, Command)> {
    fn walk(name: String, command: &Command, all: &mut Vec<(String, Command)>) {
        all.push((name.clone(), command.clone()));
        for inner in command.get_subcommands() {
            walk(format!("{name} {}", inner.get_name()), inner, all);
        }
    }
    let mut all = Vec::new();
    walk("clouni".into(), &clouni::cli::command(), &mut all);
    all
}

/// The real parser, but that the files which a line names need not exist.
fn parser(command: Command) -> Command {
    let relaxed = command.mut_args(|argument| {
        let names = argument.get_value_names().unwrap_or_default();
        let is_file = names.iter().any(|name| name.contains("FILE") || name.contains("PATH"));
        if is_file { argument.value_parser(ValueParser::string()) } else { argument }
    });
    relaxed.mut_subcommands(parser)
}

/// The words of each call of clouni in some lines of shell.
fn calls(script: &str) -> Vec<Vec<String>> {
    let call =
        r#"(?m)(?:^ *|\$ |\(|exec |&& |\| |bin/)(clouni (?:'[^']*'|"[^"]*"|[^'"\n|;&>#)])*)"#;
    let script = script.replace("\\\n", " ");
    Regex::new(call)
        .unwrap()
        .captures_iter(&script)
        .map(|it| shlex::split(&it[1]).unwrap())
        .collect()
}

/// A mention in a sentence may leave out what is required, but not name what does not exist.
fn mistake(words: &[String], is_mention: bool) -> Option<String> {
    use clap::error::ErrorKind::*;
    let error = parser(clouni::cli::command()).try_get_matches_from(words).err()?;
    let is_fine = match error.kind() {
        DisplayHelp | DisplayVersion => true,
        InvalidSubcommand => words[1] == "COMMAND",
        UnknownArgument => false,
        _ => is_mention,
    };
    (!is_fine).then(|| format!("`{}`: {error}", words.join(" ")))
}

#[test]
fn every_command_line_in_the_manual_parses() {
    let (mut mistakes, mut count) = (Vec::new(), 0);
    for (path, page) in pages() {
        let scripts = blocks(&page).filter(|(language, _)| ["sh", "console"].contains(language));
        let whole = scripts.flat_map(|(_, script)| calls(script)).map(|words| (words, false));
        let prose = prose(&page);
        let spans = prose.split('`').skip(1).step_by(2);
        let mentioned = spans.flat_map(|span| calls(&span.replace('\n', " "))).map(|it| (it, true));
        for (words, is_mention) in whole.chain(mentioned) {
            mistakes
                .extend(mistake(&words, is_mention).map(|it| format!("{}: {it}", path.display())));
            count += 1;
        }
    }
    assert!(mistakes.is_empty() && count > 50, "{}", mistakes.join("\n"));
    assert!(mistake(&calls("cd && clouni plan -c a --yse | less")[0], true).is_some());
}

#[test]
fn every_command_has_an_example_in_its_help_and_it_parses() {
    for (name, command) in commands() {
        let help = command.get_after_help().map_or_default(ToString::to_string);
        let examples = calls(help.split_once("Example").map_or("", |(_, examples)| examples));
        assert!(examples.iter().any(|words| words.join(" ").starts_with(&name)), "{name}");
        examples.iter().for_each(|words| assert_eq!(mistake(words, false), None));
    }
}

/// As GitHub makes them.
fn anchors(page: &str) -> Vec<String> {
    let anchor = |heading: &str| {
        let is_dropped = |c: char| !c.is_alphanumeric() && !" -_".contains(c);
        heading.trim().to_lowercase().replace(is_dropped, "").replace(' ', "-")
    };
    prose(page)
        .lines()
        .filter(|line| line.starts_with('#'))
        .map(|it| anchor(it.trim_start_matches('#')))
        .collect()
}

#[test]
fn every_link_leads_somewhere_and_the_readme_lists_every_page() {
    let (link, mut broken) = (Regex::new(r"\]\(([^)#:]*)(?:#([^)]*))?\)").unwrap(), Vec::new());
    let readme = fs::read_to_string(repository("README.md")).unwrap();
    for (path, page) in pages() {
        for found in link.captures_iter(&prose(&page)) {
            let target = if found[1].is_empty() {
                path.clone()
            } else {
                path.with_file_name("").join(&found[1])
            };
            let has = |anchor: &str| {
                anchors(&fs::read_to_string(&target).unwrap()).contains(&anchor.into())
            };
            if !target.exists() || found.get(2).is_some_and(|anchor| !has(anchor.as_str())) {
                broken.push(format!("{}: {}", path.display(), &found[0]));
            }
        }
        let name = path.strip_prefix(repository("")).unwrap();
        if name.starts_with("docs") && !readme.contains(&format!("({})", name.display())) {
            broken.push(format!("README.md lacks {}", name.display()));
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}
