//! Opening a cluster's state, to read it or to change it.

use std::time::Duration;

use super::{Console, Error, Result};
use crate::address::ClusterName;
use crate::plan::World;
use crate::provider::Provider;
use crate::runtime;
use crate::state::{Cluster, ClusterDir, KeyFile, Lock, Settings, State, Store};

#[derive(Clone, Copy, Debug)]
pub enum Intent {
    Read,
    Change {
        wait: Duration,
    },
    /// As `Change`, even if the cluster has been exported.
    Move,
    /// As `Change`, even if the key to its secrets is lost.
    ForceDelete {
        wait: Duration,
    },
}

pub struct Opened {
    pub dir: ClusterDir,
    /// The store and what it holds; `None` before the first deploy.
    pub stored: Option<(Store, State)>,
    /// The copy that a command works on.
    pub state: State,
    pub lock: Option<Lock>,
}

pub fn key_file() -> Result<KeyFile> {
    match std::env::var_os("CLOUNI_KEY_FILE").filter(|path| !path.is_empty()) {
        Some(path) => Ok(KeyFile::new(path.into())),
        None => Ok(KeyFile::new(runtime::config_dir()?.join("key"))),
    }
}

pub fn user() -> String {
    whoami::username().unwrap_or_default()
}

pub fn host() -> String {
    whoami::hostname().unwrap_or_default()
}

pub fn lock(dir: &ClusterDir, wait: Duration) -> Result<Lock> {
    let holder = format!(
        "{}@{}, pid {}, since {:.0}",
        user(),
        host(),
        std::process::id(),
        jiff::Timestamp::now()
    );
    Ok(Lock::acquire(dir, &holder, wait)?)
}

impl Opened {
    /// A cluster that does not exist yet is not locked, as that would make its folder.
    pub fn any(console: &Console, name: &ClusterName, intent: Intent) -> Result<Self> {
        let dir = ClusterDir::new(&console.state_dir()?, name);
        let blank = State::new(Cluster { deleted: true, ..Cluster::new(Settings::default()) });
        if !dir.was_used() {
            return Ok(Self { dir, stored: None, state: blank, lock: None });
        }
        let lock = match intent {
            Intent::Read => None,
            Intent::Move => Some(lock(&dir, Duration::ZERO)?),
            Intent::Change { wait } | Intent::ForceDelete { wait } => Some(lock(&dir, wait)?),
        };
        let mut key = key_file()?;
        key.may_lose_secrets = matches!(intent, Intent::ForceDelete { .. });
        let store = Store::open(&dir, key)?;
        let stored = store.load()?;
        if stored.cluster.exported && !matches!(intent, Intent::Read | Intent::Move) {
            return Err(Error::Refused(format!(
                "`{name}` has been exported, and this copy takes no changes\nTo go on here, `clouni state import` its latest export."
            )));
        }
        let state = if stored.cluster.deleted { blank } else { stored.clone() };
        Ok(Self { dir, stored: Some((store, stored)), state, lock })
    }

    /// Stands in for a cluster where only a provider's access matters.
    pub fn blank(console: &Console, provider: Provider) -> Result<Self> {
        let state = State::new(Cluster::new(Settings {
            provider: provider.name().into(),
            ..Settings::default()
        }));
        let dir =
            ClusterDir::new(&console.state_dir()?, &"none".parse().expect("it is a valid name"));
        Ok(Self { dir, stored: None, state, lock: None })
    }

    /// One that has been deployed at some time, though perhaps deleted since.
    pub fn known(console: &Console, name: &ClusterName, intent: Intent) -> Result<Self> {
        let opened = Self::any(console, name, intent)?;
        if opened.stored.is_some() {
            return Ok(opened);
        }
        let known =
            ClusterDir::all(&console.state_dir()?)?.into_iter().map(|dir| dir.name.to_string());
        Err(Error::unknown("cluster", &name.to_string(), known))
    }

    pub fn live(console: &Console, name: &ClusterName, intent: Intent) -> Result<Self> {
        let opened = Self::known(console, name, intent)?;
        if opened.is_new() {
            Err(Error::Usage(format!("the cluster `{name}` has been deleted")))
        } else {
            Ok(opened)
        }
    }

    pub fn is_new(&self) -> bool {
        self.state.cluster.deleted
    }

    pub fn settings(&self) -> &Settings {
        &self.state.cluster.settings
    }

    pub fn provider(&self) -> Result<Provider> {
        let name = &self.settings().provider;
        name.parse().map_err(|error| {
            Error::Failed(format!("the cluster is on the provider `{name}`, and {error}"))
        })
    }

    pub fn world(&self) -> World<'_> {
        World::new(&self.state.deployment, &self.state.records)
    }

    pub fn store(&self) -> &Store {
        &self.stored.as_ref().expect("the cluster is known, or has been saved").0
    }

    /// Writes the working copy, and makes the state file if this is the first time.
    pub fn save(&mut self) -> Result {
        match &mut self.stored {
            Some((store, stored)) => {
                store.put_state(&self.state, Some(stored))?;
                stored.clone_from(&self.state);
            }
            None => {
                self.stored =
                    Some((Store::create(&self.dir, key_file()?, &self.state)?, self.state.clone()))
            }
        }
        Ok(self.store().commit()?)
    }
}
