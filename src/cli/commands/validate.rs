//! `validate`: check templates without deploying them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::cli::launch::library;
use crate::cli::pipeline::template::load_with_modules;
use crate::cli::{Console, Error, Result};
use crate::description::Descriptions;
use crate::diagnostic::{Diagnostic, Severity};
use crate::runtime::Runtime;
use crate::state::Settings;
use crate::tosca::Strictness;
use crate::view::printable;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("templates").required(true).multiple(true))]
#[command(after_help = "Example:\n  clouni validate app.yaml types/*.yaml")]
pub struct Arguments {
    /// Templates or CSARs
    #[arg(value_name = "FILE", group = "templates")]
    files: Vec<PathBuf>,
    /// The same, as the other commands take it
    #[arg(short, long, value_name = "FILE", group = "templates")]
    template_file: Vec<PathBuf>,
}

pub fn run(arguments: Arguments, console: &Console) -> Result {
    files(&[arguments.files, arguments.template_file].concat(), console)
}

pub fn files(paths: &[PathBuf], console: &Console) -> Result {
    let (mut reports, mut invalid) = (Vec::new(), 0);
    let at_hand = |project: &Path, names: &BTreeSet<String>| match Runtime::find() {
        Ok(Some(_)) => Ok(library(console, &Settings::default(), project)?.cached(names)),
        _ => Ok(Descriptions::new()),
    };
    for path in paths {
        let (template, diagnostics) = load_with_modules(path, Strictness::Standard, at_hand)?;
        let is_valid = template.is_some();
        invalid += usize::from(!is_valid);
        if console.json {
            let diagnostics: Vec<_> = diagnostics.iter().map(as_json).collect();
            reports.push(json!({"file": path.to_string_lossy(), "valid": is_valid, "diagnostics": diagnostics}));
        } else if let Err(error) = console.accept(diagnostics) {
            Console::say_error(&error);
            console.note("");
        } else if !console.is_quiet() {
            console.print(printable(&format!("{}: valid\n", path.display())))?;
        }
    }
    if console.json {
        console.print_json(&json!({"files": reports}))?;
    }
    match paths {
        _ if invalid == 0 => Ok(()),
        [path] => Err(Error::Usage(format!("`{}` is not valid", path.display()))),
        _ => Err(Error::Usage(format!("{invalid} of {} files are not valid", paths.len()))),
    }
}

fn as_json(diagnostic: &Diagnostic) -> serde_json::Value {
    let mut json = json!({
        "severity": if diagnostic.severity == Severity::Error { "error" } else { "warning" },
        "message": diagnostic.message,
        "help": diagnostic.help,
    });
    if let Some((span, label)) = diagnostic.labels.first() {
        let end = crate::diagnostic::Span { range: span.range.end..span.range.end, ..span.clone() };
        let ((line, column), (end_line, end_column)) = (span.position(), end.position());
        json["file"] = span.path().to_string_lossy().into();
        json["label"] = label.as_str().into();
        for (key, number) in
            [("line", line), ("column", column), ("end_line", end_line), ("end_column", end_column)]
        {
            json[key] = number.into();
        }
    }
    json
}
