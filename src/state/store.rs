//! Reading and writing the SQLite file.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags, Params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Cluster, ClusterDir, KeyFile, Records, StateError};
use crate::address::{InstanceAddr, ResourceAddr};
use crate::resource::Deployment;

/// Raise it, and migrate in [`Store::open`], when stored data would be read wrongly otherwise.
const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq)]
pub struct State {
    pub cluster: Cluster,
    /// As last deployed, or as far as that deploy got.
    pub deployment: Deployment,
    pub records: Records,
}

impl State {
    pub fn new(cluster: Cluster) -> Self {
        Self { cluster, deployment: Deployment::default(), records: Records::default() }
    }
}

/// Writes are held in a transaction until [`Store::commit`].
pub struct Store {
    pub dir: ClusterDir,
    pub(super) connection: Connection,
    pub(super) key: KeyFile,
}

impl Store {
    pub fn open(dir: &ClusterDir, key: KeyFile) -> Result<Self, StateError> {
        let path = dir.database();
        let damaged = |cause: &str| StateError::Damaged { path: path.clone(), cause: cause.into() };
        if !path.exists() {
            return Err(damaged("the file is missing"));
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&path, flags);
        let connection = connection.map_err(|source| failure(dir, source))?;
        let store = Self { dir: dir.clone(), connection, key };
        let format = store.sql(|db| {
            db.busy_timeout(Duration::from_secs(30))?;
            // Not WAL: that fails on network file systems, and leaves commits outside the file.
            db.pragma_update(None, "journal_mode", "TRUNCATE")?;
            db.pragma_query_value(None, "user_version", |row| row.get(0))
        })?;
        match format {
            0 => Err(damaged("the file is empty")),
            FORMAT => Ok(store),
            found => Err(StateError::TooNew { path, found, known: FORMAT }),
        }
    }

    /// The file appears whole or not at all, so an empty one is always a damaged one.
    pub fn create(dir: &ClusterDir, key: KeyFile, state: &State) -> Result<Self, StateError> {
        let draft =
            tempfile::NamedTempFile::new_in(&dir.path).map_err(StateError::io(&dir.path))?;
        let connection = Connection::open(draft.path()).map_err(|source| failure(dir, source))?;
        let store = Self { dir: dir.clone(), connection, key };
        store.begin()?;
        store.sql(|db| db.execute_batch(include_str!("schema.sql")))?;
        store.sql(|db| db.pragma_update(None, "user_version", FORMAT))?;
        store.put_state(state, None)?;
        store.commit()?;
        let persisted = draft.persist_noclobber(dir.database()).map_err(io::Error::from);
        persisted
            .and_then(|_| File::open(&dir.path)?.sync_all())
            .map_err(StateError::io(&dir.path))?;
        Self::open(dir, store.key)
    }

    pub fn load(&self) -> Result<State, StateError> {
        // One transaction, so that a run under way is seen between two of its commits.
        let _snapshot = self.sql(Connection::unchecked_transaction)?;
        let records = Records {
            kinds: self.document("kinds")?,
            resources: self.rows("SELECT address, value FROM resources", [])?,
            instances: self.rows("SELECT address, value FROM instances", [])?,
        };
        Ok(State { cluster: self.cluster()?, deployment: self.document("deployment")?, records })
    }

    pub fn cluster(&self) -> Result<Cluster, StateError> {
        self.document("cluster")
    }

    /// Writes what differs from `stored`.
    pub fn put_state(&self, state: &State, stored: Option<&State>) -> Result<(), StateError> {
        self.put_cluster(&state.cluster)?;
        if stored.is_none_or(|stored| stored.deployment != state.deployment) {
            self.put_deployment(&state.deployment)?;
        }
        let nothing = Records::default();
        let (new, old) = (&state.records, stored.map_or(&nothing, |stored| &stored.records));
        self.put("documents", &"kinds", Some(&new.kinds))?;
        self.put_differences("resources", &new.resources, &old.resources)?;
        self.put_differences("instances", &new.instances, &old.instances)
    }

    pub fn put_cluster(&self, cluster: &Cluster) -> Result<(), StateError> {
        self.put("documents", &"cluster", Some(cluster))
    }

    pub fn put_deployment(&self, deployment: &Deployment) -> Result<(), StateError> {
        self.put("documents", &"deployment", Some(deployment))
    }

    /// Writes the record at this address, or its absence.
    pub fn put_resource(
        &self,
        records: &Records,
        address: &ResourceAddr,
    ) -> Result<(), StateError> {
        self.put("resources", address, records.resources.get(address))
    }

    pub fn put_instance(
        &self,
        records: &Records,
        address: &InstanceAddr,
    ) -> Result<(), StateError> {
        self.put("instances", address, records.instances.get(address))
    }

    pub fn commit(&self) -> Result<(), StateError> {
        if self.connection.is_autocommit() {
            Ok(())
        } else {
            self.sql(|db| db.execute_batch("COMMIT"))
        }
    }

    /// Call it with the cluster locked and all committed.
    pub fn back_up(&self) -> Result<(), StateError> {
        let copy = || {
            let draft = tempfile::NamedTempFile::new_in(&self.dir.path)?;
            fs::copy(self.dir.database(), draft.path())?;
            draft.as_file().sync_all()?;
            draft.persist(self.dir.backup())?;
            Ok(())
        };
        copy().map_err(StateError::io(&self.dir.backup()))
    }

    fn put_differences<K: Ord + Serialize, V: PartialEq + Serialize>(
        &self,
        table: &str,
        new: &BTreeMap<K, V>,
        old: &BTreeMap<K, V>,
    ) -> Result<(), StateError> {
        let dropped = old.keys().filter(|key| !new.contains_key(key));
        let mut different = new.keys().filter(|key| new.get(key) != old.get(key)).chain(dropped);
        different.try_for_each(|key| self.put(table, key, new.get(key)))
    }

    pub(super) fn begin(&self) -> Result<(), StateError> {
        if self.connection.is_autocommit() {
            self.sql(|db| db.execute_batch("BEGIN IMMEDIATE"))
        } else {
            Ok(())
        }
    }

    pub(super) fn put(
        &self,
        table: &str,
        address: &impl Serialize,
        value: Option<&impl Serialize>,
    ) -> Result<(), StateError> {
        let address = to_json(address);
        let value = value.map(|value| self.key.seal(to_json(value))).transpose()?;
        self.begin()?;
        self.sql(|db| match value {
            Some(value) => db
                .prepare_cached(&format!("REPLACE INTO {table} (address, value) VALUES (?, ?)"))?
                .execute([address, value]),
            None => db
                .prepare_cached(&format!("DELETE FROM {table} WHERE address = ?"))?
                .execute([address]),
        })?;
        Ok(())
    }

    fn document<T: DeserializeOwned>(&self, name: &str) -> Result<T, StateError> {
        let query = "SELECT address, value FROM documents WHERE address = ?";
        let mut rows: BTreeMap<String, T> = self.rows(query, [to_json(&name)])?;
        rows.remove(name).ok_or_else(|| self.damaged(format!("it has no `{name}`")))
    }

    pub(super) fn rows<K: Ord + DeserializeOwned, V: DeserializeOwned>(
        &self,
        query: &str,
        parameters: impl Params,
    ) -> Result<BTreeMap<K, V>, StateError> {
        let texts: Vec<(String, String)> = self.sql(|db| {
            db.prepare(query)?
                .query_map(parameters, |row| Ok((row.get(0)?, row.get(1)?)))?
                .collect()
        })?;
        let parse = |(address, value): (String, String)| {
            let value = self.key.open(value)?;
            let parsed = from_json(&address).and_then(|k| Ok((k, from_json(&value)?)));
            parsed.map_err(|error| self.damaged(format!("{address}: {error}")))
        };
        texts.into_iter().map(parse).collect()
    }

    pub(super) fn sql<'a, T>(
        &'a self,
        work: impl FnOnce(&'a Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StateError> {
        work(&self.connection).map_err(|source| failure(&self.dir, source))
    }

    fn damaged(&self, cause: String) -> StateError {
        StateError::Damaged { path: self.dir.database(), cause }
    }
}

/// Whatever was deep enough to be written must be read back.
pub(super) fn from_json<T: DeserializeOwned>(text: impl AsRef<[u8]>) -> serde_json::Result<T> {
    let mut reader = serde_json::Deserializer::from_slice(text.as_ref());
    reader.disable_recursion_limit();
    T::deserialize(&mut reader)
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("state holds no unknown value, and its paths are UTF-8")
}

fn failure(dir: &ClusterDir, source: rusqlite::Error) -> StateError {
    match source.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            StateError::Damaged { path: dir.database(), cause: source.to_string() }
        }
        _ => StateError::Database { path: dir.database(), source },
    }
}
