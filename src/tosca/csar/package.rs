//! Makes a CSAR from a project. The same files give the same bytes.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipWriter};

use super::{MAX_ENTRIES, MAX_UNPACKED_BYTES, entry_file, failure, meta, too_large};
use crate::diagnostic::Diagnostic;
use crate::tosca::project::Project;

/// Packs a folder, or the project of a template, with a `TOSCA.meta` that names the template.
/// Hidden files and other CSARs are left out.
pub fn package(folder_or_template: &Path, out: &Path) -> Result<(), Diagnostic> {
    let template = match folder_or_template.is_dir() {
        true => entry_file(folder_or_template)?,
        false => folder_or_template.to_owned(),
    };
    File::open(&template).map_err(|cause| failure("read", &template, cause))?;
    let project = Project::of(&template)?;
    let root = project.root();
    let mut files = files(root, out)?;
    let entry = project.entry().strip_prefix(root).unwrap_or(project.entry());
    if !files.iter().any(|file| file == entry) {
        return Err(failure("pack", &template, "hidden files are left out"));
    }
    // One that is there stays, unless it names another template.
    let is_named =
        meta::entry_file(root).is_some_and(|named| named.is_ok_and(|n| n == project.entry()));
    let new_meta = (!is_named).then(|| meta::text(&entry.to_string_lossy()));
    files.retain(|file| is_named || file != Path::new(meta::PATH));
    write(root, &files, new_meta, out).map_err(|cause| failure("write", out, cause))
}

/// The files to pack, relative to `root`.
fn files(root: &Path, out: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let out = out.canonicalize().ok();
    let is_wanted = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_output = name.ends_with(".csar") || Some(entry.path()) == out.as_deref();
        !name.starts_with('.') && !is_output
    };
    let (mut files, mut bytes) = (Vec::new(), 0);
    for entry in
        WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter().filter_entry(is_wanted)
    {
        let entry = entry.map_err(|cause| failure("read", root, cause))?;
        let path = entry.path();
        if entry.file_type().is_dir() {
            continue;
        }
        if !entry.file_type().is_file() {
            return Err(failure("pack", path, "a CSAR holds only plain files, not links"));
        }
        if path.strip_prefix(root).is_ok_and(|relative| relative.to_str().is_none()) {
            return Err(failure("pack", path, "its name is not UTF-8"));
        }
        bytes += path.metadata().map_err(|cause| failure("read", path, cause))?.len();
        files.extend(path.strip_prefix(root).map(Path::to_owned));
        if files.len() >= MAX_ENTRIES || bytes > MAX_UNPACKED_BYTES {
            return Err(too_large(root));
        }
    }
    Ok(files)
}

fn write(root: &Path, files: &[PathBuf], new_meta: Option<String>, out: &Path) -> io::Result<()> {
    let folder = Path::new(".").join(out.parent().unwrap_or(out));
    let draft =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    let options = SimpleFileOptions::default()
        .compression_method(CompressionMethod::Deflated)
        .last_modified_time(DateTime::default())
        .unix_permissions(0o644);
    let mut zip = ZipWriter::new(draft.as_file());
    if let Some(text) = new_meta {
        zip.start_file(meta::PATH, options)?;
        zip.write_all(text.as_bytes())?;
    }
    for name in files {
        let mut file = File::open(root.join(name))?;
        let is_executable = file.metadata()?.permissions().mode() & 0o100 != 0;
        let options = if is_executable { options.unix_permissions(0o755) } else { options };
        zip.start_file(name.to_string_lossy(), options)?;
        io::copy(&mut file, &mut zip)?;
    }
    zip.finish()?;
    draft.persist(out)?;
    Ok(())
}
