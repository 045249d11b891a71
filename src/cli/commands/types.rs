//! `types`: search the normative, provider and module types, or print one.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::ansible::{Library, template_text};
use crate::cli::launch::library;
use crate::cli::{Console, Error, Result};
use crate::description::{Description, Lookup, TYPE_PREFIX, module_of};
use crate::runtime::Runtime;
use crate::state::Settings;
use crate::tosca::{module_file, written_types};
use crate::value::{Map, Value};
use crate::view::table;

#[derive(clap::Args)]
#[command(after_help = "Collections in `collections/` of the current folder are searched too.

Examples:
  clouni types server group
  clouni types module.openstack.cloud.server_group
  clouni types Compute")]
pub struct Arguments {
    /// The type to print, or words that each type must have in its name or summary
    #[arg(value_name = "NAME")]
    words: Vec<String>,
    /// Count the modules that match, and those that can be deleted and checked. Slow the first time
    #[arg(long)]
    count: bool,
}

#[derive(Serialize)]
struct Row {
    name: String,
    kind: &'static str,
    summary: String,
}

pub fn run(Arguments { words, count }: Arguments, console: &Console) -> Result {
    let here = std::env::current_dir().unwrap_or_default();
    let library = || library(console, &Settings::default(), &here);
    let builtin = written_types();
    if let ([name], false) = (&words[..], count) {
        let is_meant =
            |full: &str, aliases: &[_]| full == name || aliases.contains(&(**name).into());
        // Nodes come after the capabilities of the same short names, and are likelier meant.
        if let Some(found) = builtin.iter().rfind(|it| is_meant(&it.name, &it.aliases)) {
            return print(console, &found.file(), "");
        }
        if let Some(module) = module_of(name) {
            return print_module(console, &library()?, module);
        }
    }
    let mut rows = Vec::from_iter(builtin.iter().map(|it| Row {
        name: it.name.clone(),
        kind: it.kind,
        summary: it.summary(),
    }));
    if count || Runtime::find()?.is_some() {
        rows.extend(library()?.summaries()?.into_iter().map(|(module, summary)| Row {
            name: format!("{TYPE_PREFIX}{module}"),
            kind: "node",
            summary,
        }));
    } else {
        console.note("note: Ansible's modules are left out until `clouni setup` has run.");
    }
    let words: Vec<_> = words.iter().map(|word| word.to_lowercase()).collect();
    let has_all = |text: &str| words.iter().all(|word| text.to_lowercase().contains(word));
    let (mut found, others): (Vec<_>, Vec<_>) =
        rows.into_iter().partition(|row| has_all(&format!("{} {}", row.name, row.summary)));
    if found.is_empty() {
        return Err(Error::unknown("type", &words.join(" "), others.iter().map(|row| &row.name)));
    }
    if count {
        return print_counts(console, &library()?, &found);
    }
    found.sort_by_cached_key(|row| !has_all(&row.name));
    if console.json {
        return console.print_json(&json!({"types": found}));
    }
    let cells = found.into_iter().map(|row| [row.name, row.kind.into(), row.summary]);
    console.print(table(["TYPE", "KIND", "SUMMARY"], cells))
}

fn print(console: &Console, file: &Json, comment: &str) -> Result {
    match console.json {
        true => console.print_json(file),
        false => console.print(format_args!("{comment}{}", template_text(&file.clone().into()))),
    }
}

fn print_module(console: &Console, library: &Library, module: &str) -> Result {
    let (name, described) =
        (format!("{TYPE_PREFIX}{module}"), library.describe(&BTreeSet::from([module.into()]))?);
    let Some(description) = described[module].found() else {
        let advice = described[module].advice(&name).unwrap_or_default();
        return Err(Error::Usage(format!("there is no type `{name}`: {advice}")));
    };
    let answer = |yes| if yes { "yes" } else { "no" };
    let mut comment = format!(
        "# Can delete: {}. Has check mode: {}.\n",
        answer(description.can_delete()),
        answer(description.has_check_mode),
    );
    let named: Map = description.naming_options().into_iter().map(|it| (it, Value::Null)).collect();
    if !named.is_empty() {
        comment +=
            &format!("# Guessed identity: {}\n", description.guess_identity(&named).join(", "));
    }
    print(console, &module_file(module, Some(description)), &comment)
}

fn print_counts(console: &Console, library: &Library, rows: &[Row]) -> Result {
    // One collection at a time, so that one process never holds all their libraries.
    let mut collections: BTreeMap<_, BTreeSet<String>> = BTreeMap::new();
    for module in rows.iter().filter_map(|row| module_of(&row.name)) {
        let collection = module.rsplit_once('.').map(|(collection, _)| collection);
        collections.entry(collection).or_default().insert(module.into());
    }
    let tests: [fn(&Description) -> bool; 4] = [
        |_| true,
        Description::can_delete,
        |it| it.has_check_mode,
        |it| it.can_delete() && it.has_check_mode,
    ];
    let mut counts = [0; 4];
    for modules in collections.values() {
        for description in library.describe(modules)?.values().filter_map(Lookup::found) {
            counts.iter_mut().zip(tests).for_each(|(n, test)| *n += usize::from(test(description)));
        }
    }
    let (collections, modules) =
        (collections.len(), collections.values().map(BTreeSet::len).sum::<usize>());
    let [types, deletable, checkable, both] = counts;
    if console.json {
        return console.print_json(&json!({
            "collections": collections, "modules": modules, "types": types,
            "deletable": deletable, "checkable": checkable, "both": both,
        }));
    }
    console.print(format_args!(
        "{modules} modules in {collections} collections\n{types} yield a type\n\
         {deletable} can be deleted\n{checkable} can be checked\n{both} can be deleted and checked\n"
    ))
}
