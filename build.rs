//! Copies the assets for embedding, without Python's caches, and names their content.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::{env, fs, io};

use walkdir::WalkDir;

fn main() -> io::Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")).join("assets");
    if out.exists() {
        fs::remove_dir_all(&out)?;
    }
    let mut digest = DefaultHasher::new();
    for folder in ["ansible_modules", "artifacts"] {
        println!("cargo::rerun-if-changed={folder}");
        let entries = WalkDir::new(folder).sort_by_file_name().into_iter();
        for entry in entries.filter_entry(|entry| entry.file_name() != "__pycache__") {
            let entry = entry?;
            let copy = out.join(entry.path());
            if entry.file_type().is_dir() {
                fs::create_dir_all(copy)?;
            } else {
                let content = fs::read(entry.path())?;
                (entry.path(), &content).hash(&mut digest);
                fs::write(copy, content)?;
            }
        }
    }
    println!("cargo::rustc-env=CLOUNI_ASSETS_DIGEST={:016x}", digest.finish());
    Ok(())
}
