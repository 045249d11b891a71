//! Unpacks a zip file, refusing links, paths that leave it, and more than the limits allow.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf};

use zip::ZipArchive;

use super::{MAX_ENTRIES, MAX_UNPACKED_BYTES, UNPACKED_EXTENSION, failure, too_large};
use crate::artifact::Digest;
use crate::diagnostic::Diagnostic;

type Archive = ZipArchive<BufReader<File>>;

struct Member {
    path: PathBuf,
    is_folder: bool,
    is_executable: bool,
    bytes: u64,
}

/// The folder with the archive's files. It appears whole or not at all.
pub fn unpack(path: &Path, under: &Path) -> Result<PathBuf, Diagnostic> {
    let file = File::open(path).map_err(|cause| failure("read", path, cause))?;
    let mut archive =
        ZipArchive::new(BufReader::new(file)).map_err(|cause| failure("unpack", path, cause))?;
    let members = list(&mut archive, path)?;
    let digest = Digest::of_path(path).map_err(|cause| failure("read", path, cause))?;
    let folder = under.join(&digest.as_str()[..32]).with_extension(UNPACKED_EXTENSION);
    if !folder.is_dir() {
        extract(&mut archive, &members, under, &folder)
            .map_err(|cause| failure("unpack", path, cause))?;
    }
    Ok(folder)
}

/// Judges the archive by its table of contents, before anything is written.
fn list(archive: &mut Archive, path: &Path) -> Result<Vec<Member>, Diagnostic> {
    if archive.len() > MAX_ENTRIES {
        return Err(too_large(path));
    }
    let mut members = Vec::new();
    let mut total: u64 = 0;
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(|cause| failure("unpack", path, cause))?;
        let name = String::from_utf8_lossy(entry.name_raw()).replace('\\', "/");
        let refusal = |problem: &str| {
            failure("unpack", path, format_args!("its entry `{}` {problem}", name.escape_debug()))
        };
        if entry.is_symlink() {
            return Err(refusal("is a link"));
        }
        let stays = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        let inside = entry.enclosed_name().filter(|_| Path::new(&name).components().all(stays));
        total = total.saturating_add(entry.size());
        members.push(Member {
            path: inside.ok_or_else(|| refusal("leaves the archive"))?,
            is_folder: entry.is_dir(),
            is_executable: entry.unix_mode().is_some_and(|mode| mode & 0o100 != 0),
            bytes: entry.size(),
        });
    }
    if total > MAX_UNPACKED_BYTES { Err(too_large(path)) } else { Ok(members) }
}

fn extract(
    archive: &mut Archive,
    members: &[Member],
    under: &Path,
    folder: &Path,
) -> io::Result<()> {
    let create_folder =
        |path: &Path| fs::DirBuilder::new().recursive(true).mode(0o700).create(path);
    create_folder(under)?;
    let staging = tempfile::tempdir_in(under)?;
    let root = staging.path().join("root");
    create_folder(&root)?;
    for (index, member) in members.iter().enumerate() {
        let path = root.join(&member.path);
        if member.is_folder {
            create_folder(&path)?;
            continue;
        }
        create_folder(path.parent().unwrap_or(&root))?;
        // Ansible's `mode: preserve` passes these on to the hosts. The folders keep others out.
        let mode = if member.is_executable { 0o755 } else { 0o644 };
        let mut file = File::options().write(true).create_new(true).mode(mode).open(&path)?;
        let mut content = archive.by_index(index)?.take(member.bytes + 1);
        if io::copy(&mut content, &mut file)? > member.bytes {
            let name = member.path.display();
            return Err(io::Error::other(format!("`{name}` is larger than the archive says")));
        }
    }
    // Another run may have unpacked the same archive meanwhile.
    fs::rename(&root, folder).or_else(|cause| if folder.is_dir() { Ok(()) } else { Err(cause) })
}
