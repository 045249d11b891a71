//! The `TOSCA.meta` file (TOSCA 1.3, 6.2): lines of `Name: value`, of which the first block counts.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Source, Span};
use crate::yaml::{self, Name};

pub const PATH: &str = "TOSCA-Metadata/TOSCA.meta";
const ENTRY_KEY: &str = "Entry-Definitions";

pub fn text(entry_file: &str) -> String {
    format!(
        "TOSCA-Meta-File-Version: 1.1\nCSAR-Version: 1.1\nCreated-By: clouni\n{ENTRY_KEY}: {entry_file}\n"
    )
}

/// The file that the archive at `root` names as its entry. `None` if it has no `TOSCA.meta`.
pub fn entry_file(root: &Path) -> Option<Result<PathBuf, Diagnostic>> {
    let meta =
        [PATH, "TOSCA.meta"].iter().map(|name| root.join(name)).find(|path| path.is_file())?;
    Some(yaml::read_source(&meta).and_then(entry_name).and_then(|name| locate(root, &name)))
}

fn entry_name(source: Arc<Source>) -> Result<Name, Diagnostic> {
    let span = |range| Span { source: source.clone(), range };
    let mut fields: Vec<(&str, String, Span)> = Vec::new();
    let mut offset = 0;
    for whole_line in source.text.split_inclusive(['\n', '\r']) {
        let line = whole_line.trim_end();
        let here = span(offset..offset + line.len());
        offset += whole_line.len();
        match (line.split_once(':'), fields.last_mut()) {
            _ if line.is_empty() || line.starts_with('#') => {}
            // A line that starts with a space continues the one before.
            (_, Some((_, value, _))) if line.starts_with(' ') => value.push_str(line.trim_start()),
            (Some((key, value)), _) => fields.push((key.trim(), value.trim().into(), here)),
            (None, _) => {
                return Err(Diagnostic::error("`TOSCA.meta` has a line with no `:`")
                    .label(&here, "expected `Name: value`"));
            }
        }
    }
    let mut entries = fields.iter().filter(|(key, ..)| key.eq_ignore_ascii_case(ENTRY_KEY));
    match (entries.next(), entries.next()) {
        (Some((_, value, span)), None) => {
            Ok(Name { text: value.trim_matches(['"', '\'']).into(), span: span.clone() })
        }
        (_, Some((.., again))) => Err(Diagnostic::error(format!("duplicate key `{ENTRY_KEY}`"))
            .label(again, "given again here")),
        (None, None) => Err(Diagnostic::error(format!("`TOSCA.meta` has no `{ENTRY_KEY}`"))
            .label(&span(0..0), "it must name the template")),
    }
}

fn locate(root: &Path, name: &Name) -> Result<PathBuf, Diagnostic> {
    let relative = Path::new(name.trim_start_matches('/'));
    let path: PathBuf = root.join(relative).components().collect();
    let error = |problem: &str| {
        Diagnostic::error(format!("the entry file `{name}` {problem}"))
            .label(&name.span, "named here")
    };
    if relative.components().any(|part| part == Component::ParentDir) {
        return Err(error("leaves the archive"));
    }
    match (path.canonicalize(), root.canonicalize()) {
        (Ok(file), Ok(root)) if !file.starts_with(&root) => Err(error("leaves the archive")),
        _ if path.is_file() => Ok(path),
        _ => Err(error("is not in the archive")),
    }
}
