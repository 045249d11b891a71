//! A cluster as one file under a passphrase, for moving it to another machine.

use std::collections::BTreeMap;
use std::fs;

use argon2::Argon2;
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use serde::{Deserialize, Serialize};

use super::cipher::{decrypt, encrypt};
use super::saved::SavedFile;
use super::store::from_json;
use super::{
    Cluster, ClusterDir, InstanceRecord, Records, ResourceRecord, Run, State, StateError, Store,
    write_private,
};
use crate::address::{ClusterName, InstanceAddr, ResourceAddr};
use crate::artifact::Digest;
use crate::resource::{Deployment, Kinds};

/// The line that a transfer file starts with. Its salt follows, and then the ciphertext.
const HEADER: &[u8] = b"clouni cluster, format 1\n";
const SALT_BYTES: usize = 16;

/// Holds secrets in clear, so it has no `Debug`.
#[derive(Serialize, Deserialize)]
pub struct Transfer {
    pub name: ClusterName,
    cluster: Cluster,
    deployment: Deployment,
    kinds: Kinds,
    resources: Vec<(ResourceAddr, ResourceRecord)>,
    instances: Vec<(InstanceAddr, InstanceRecord)>,
    runs: Vec<Run>,
    saved: Vec<(Digest, SavedFile)>,
    /// The cluster's own SSH key and its hosts' keys, by file name.
    keys: BTreeMap<String, String>,
}

#[derive(Debug, thiserror::Error)]
pub enum TransferError {
    #[error("it is not a file that `clouni state export` wrote")]
    Foreign,
    #[error("the passphrase is wrong, or the file is damaged")]
    Sealed,
    #[error("it was written by a newer clouni: {0}")]
    Unreadable(#[from] serde_json::Error),
}

fn cipher(passphrase: &str, salt: &[u8]) -> XChaCha20Poly1305 {
    let mut key = [0; 32];
    Argon2::default()
        .hash_password_into(passphrase.as_bytes(), salt, &mut key)
        .expect("the lengths are valid");
    XChaCha20Poly1305::new(&key.into())
}

fn key_files(dir: &ClusterDir) -> [(&'static str, std::path::PathBuf); 3] {
    let public = crate::ssh::public_half(&dir.ssh_key());
    [("private", dir.ssh_key()), ("public", public), ("known_hosts", dir.known_hosts())]
}

impl Transfer {
    pub fn gather(store: &Store, state: State) -> Result<Self, StateError> {
        let State { cluster, deployment, records: Records { kinds, resources, instances } } = state;
        let mut saved = Vec::new();
        for digest in deployment.project.files.values() {
            saved.extend(store.saved_file(digest)?.map(|file| (digest.clone(), file)));
        }
        let mut keys = BTreeMap::new();
        for (name, path) in key_files(&store.dir).into_iter().filter(|(_, path)| path.exists()) {
            keys.insert(name.into(), fs::read_to_string(&path).map_err(StateError::io(&path))?);
        }
        let (resources, instances) = (Vec::from_iter(resources), Vec::from_iter(instances));
        let (name, runs) = (store.dir.name.clone(), store.runs()?);
        Ok(Self { name, cluster, deployment, kinds, resources, instances, runs, saved, keys })
    }

    pub fn seal(&self, passphrase: &str) -> Vec<u8> {
        let salt = super::unique_id();
        let content = serde_json::to_vec(self).expect("state is plain data");
        [HEADER, salt.as_bytes(), &encrypt(&cipher(passphrase, salt.as_bytes()), &content)].concat()
    }

    pub fn open(file: &[u8], passphrase: &str) -> Result<Self, TransferError> {
        let body = file.strip_prefix(HEADER).and_then(|rest| rest.split_at_checked(SALT_BYTES));
        let (salt, sealed) = body.ok_or(TransferError::Foreign)?;
        let content = decrypt(&cipher(passphrase, salt), sealed).ok_or(TransferError::Sealed)?;
        Ok(from_json(content)?)
    }

    pub fn state(&self) -> State {
        let (resources, instances) =
            (self.resources.iter().cloned().collect(), self.instances.iter().cloned().collect());
        let records = Records { kinds: self.kinds.clone(), resources, instances };
        let cluster = Cluster { exported: false, ..self.cluster.clone() };
        State { cluster, deployment: self.deployment.clone(), records }
    }

    /// Writes all but [`Self::state`]. Its history takes the place of the store's.
    pub fn unpack(&self, store: &Store) -> Result<(), StateError> {
        for (name, path) in key_files(&store.dir) {
            self.keys
                .get(name)
                .map_or(Ok(()), |text| write_private(&path, text))
                .map_err(StateError::io(&path))?;
        }
        store.clear_history()?;
        self.runs.iter().try_for_each(|run| store.put_run(run))?;
        self.saved.iter().try_for_each(|(digest, file)| store.put_file(digest, file))
    }
}
