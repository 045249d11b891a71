//! The files embedded in the binary: the runner, the collection and the bundled artifacts.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

static ANSIBLE_MODULES: Dir = include_dir!("$OUT_DIR/assets/ansible_modules");
static ARTIFACTS: Dir = include_dir!("$OUT_DIR/assets/artifacts");

/// The embedded files, unpacked.
#[derive(Clone, Debug)]
pub struct Assets {
    root: PathBuf,
}

impl Assets {
    /// Unpacks them under `data_dir`, once for each content, so that versions never mix.
    pub fn unpack(data_dir: &Path) -> io::Result<Self> {
        let parent = data_dir.join("assets");
        let root = parent.join(env!("CLOUNI_ASSETS_DIGEST"));
        if !root.exists() {
            fs::create_dir_all(&parent)?;
            let draft = tempfile::tempdir_in(&parent)?;
            for (name, folder) in [("ansible_modules", &ANSIBLE_MODULES), ("artifacts", &ARTIFACTS)]
            {
                fs::create_dir(draft.path().join(name))?;
                folder.extract(draft.path().join(name))?;
            }
            // Another run may have won the race, with the same content.
            fs::rename(draft.path(), &root)
                .or_else(|e| if root.exists() { Ok(()) } else { Err(e) })?;
        }
        Ok(Self { root })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn artifacts(&self) -> PathBuf {
        self.root.join("artifacts")
    }

    pub fn runner(&self) -> PathBuf {
        self.root.join("ansible_modules/runner/__main__.py")
    }

    pub fn callback_plugins(&self) -> PathBuf {
        self.root.join("ansible_modules/callback_plugins")
    }

    pub fn collections(&self) -> PathBuf {
        self.root.join("ansible_modules/collections")
    }
}
