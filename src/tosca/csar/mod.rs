//! Cloud Service Archives (TOSCA 1.3, section 6), as a zip file or as a folder.

mod meta;
mod package;
mod unpack;

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

pub use package::package;

use crate::diagnostic::Diagnostic;
use crate::yaml;

const MAX_ENTRIES: usize = 20_000;
const MAX_UNPACKED_BYTES: u64 = 1 << 30;
/// Ends the name of each folder that an archive is unpacked into.
const UNPACKED_EXTENSION: &str = "unpacked-csar";

/// The file to give to [`load`](super::load), for a template, a folder or a zip file.
///
/// A zip file is unpacked once, into a folder under `unpack_under` that is named for its content.
pub fn open(path: &Path, unpack_under: &Path) -> Result<PathBuf, Diagnostic> {
    if path.is_dir() {
        entry_file(path)
    } else if is_zip(path) {
        entry_file(&unpack::unpack(path, unpack_under)?)
    } else {
        Ok(path.to_owned())
    }
}

fn is_zip(path: &Path) -> bool {
    let named_so = path.extension().is_some_and(|ending| ending == "csar" || ending == "zip");
    let mut magic = [0; 4];
    // Reading from a pipe would use up the template's start.
    path.is_file()
        && (named_so
            || File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
                && &magic == b"PK\x03\x04")
}

/// The root of the archive whose entry file this is, if it is one.
pub(super) fn root_of(entry: &Path) -> Option<&Path> {
    entry.ancestors().skip(1).find(|folder| {
        folder.extension().is_some_and(|ending| ending == UNPACKED_EXTENSION)
            || meta::entry_file(folder).is_some_and(|named| named.is_ok_and(|named| named == entry))
    })
}

/// 6.2 and 6.3. Inputs files and playbooks lie beside templates, so only TOSCA files count.
fn entry_file(root: &Path) -> Result<PathBuf, Diagnostic> {
    if let Some(named) = meta::entry_file(root) {
        return named;
    }
    let listing = std::fs::read_dir(root).map_err(|cause| failure("read", root, cause))?;
    let is_yaml = |path: &PathBuf| {
        // macOS leaves a binary `._NAME` beside each file that it copies.
        let is_hidden =
            path.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'));
        let is_named = path.extension().is_some_and(|ending| ending == "yaml" || ending == "yml");
        is_named && !is_hidden && path.is_file()
    };
    let mut files: Vec<PathBuf> =
        listing.flatten().map(|item| item.path()).filter(is_yaml).collect();
    files.sort();
    for key in ["tosca_definitions_version", "topology_template"] {
        if files.len() > 1 {
            // One that cannot be read stays, so that its own error is shown.
            files.retain(|file| yaml::read(file).map_or(true, |root| root.get(key).is_some()));
        }
    }
    let problem = match &files[..] {
        [only] => return Ok(only.clone()),
        [] => "no template".into(),
        _ => {
            let names: Vec<_> =
                files.iter().filter_map(|file| file.file_name()).map(|n| n.display()).collect();
            format!("several templates ({})", super::report::quoted_list(&names))
        }
    };
    Err(Diagnostic::error(format!("`{}` has {problem} at its root", root.display()))
        .help(format!("name the template in `{}`, as `Entry-Definitions`", meta::PATH)))
}

fn failure(verb: &str, path: &Path, cause: impl Display) -> Diagnostic {
    Diagnostic::error(format!("cannot {verb} `{}`: {cause}", path.display()))
}

fn too_large(path: &Path) -> Diagnostic {
    Diagnostic::error(format!(
        "`{}` is over the limit of {MAX_ENTRIES} entries or {} GiB unpacked",
        path.display(),
        MAX_UNPACKED_BYTES >> 30
    ))
}
