//! Checking a file against the checksum that a template states for it.

use std::path::Path;

use sha2::{Sha224, Sha256, Sha384, Sha512};

use super::FindError;
use super::digest::hash_file;

pub fn verify(path: &Path, algorithm: &str, expected: &str) -> Result<(), FindError> {
    let found = match &*algorithm.to_lowercase().replace('-', "") {
        "md5" => hash_file::<md5::Md5>(path),
        "sha1" => hash_file::<sha1::Sha1>(path),
        "sha224" => hash_file::<Sha224>(path),
        "sha256" => hash_file::<Sha256>(path),
        "sha384" => hash_file::<Sha384>(path),
        "sha512" => hash_file::<Sha512>(path),
        _ => return Err(FindError::Algorithm(algorithm.into())),
    };
    let found = found.map_err(|source| FindError::Unreadable { path: path.into(), source })?;
    if found.eq_ignore_ascii_case(expected) {
        return Ok(());
    }
    Err(FindError::Checksum { path: path.into(), expected: expected.into(), found })
}
