//! The records during a run. Every change to them goes through here, and on to the store.

use std::cell::{Cell, OnceCell, Ref, RefCell};
use std::path::PathBuf;

use super::{Session, Stop};
use crate::address::{InstanceAddr, NodeName, ResourceAddr};
use crate::ansible::Sources;
use crate::artifact::{Digest, Project};
use crate::plan::Request;
use crate::resource::Deployment;
use crate::state::{
    Cluster, InstanceRecord, Records, ResourceRecord, State, StateError, StepEntry, Store,
    unique_id,
};
use crate::value::Secrets;

pub struct Ledger<'a> {
    /// One that only looks may have none, and then reads files where they lie.
    store: Option<&'a Store>,
    /// The run's number; `None` if it only looks, and leaves no trace.
    run: Option<u32>,
    /// Where the steps' folders go.
    pub(super) folder: PathBuf,
    stop: Stop,
    cluster: RefCell<Cluster>,
    records: RefCell<Records>,
    /// Grows whenever a host's address may have changed.
    pub(super) addresses_version: Cell<u32>,
    steps: Cell<u32>,
    copy: OnceCell<PathBuf>,
    fault: RefCell<Option<StateError>>,
}

/// State could not be written, so nothing more may be changed.
pub(super) struct Unrecorded;

impl<'a> Ledger<'a> {
    /// `cluster` and `records` must be as the store has them.
    pub fn for_run(
        store: &'a Store,
        run: u32,
        cluster: Cluster,
        records: Records,
        stop: &Stop,
    ) -> Self {
        Self {
            run: Some(run),
            ..Self::new(Some(store), store.dir.run(run), cluster, records, stop)
        }
    }

    pub(super) fn for_looking(
        store: Option<&'a Store>,
        state: &State,
        session: &Session,
    ) -> Result<Self, StateError> {
        let scratch = session.scratch().map_err(StateError::io("/tmp".as_ref()))?;
        let folder = scratch.join(format!("check-{}", session.unique()));
        Ok(Self::new(store, folder, state.cluster.clone(), state.records.clone(), &session.stop))
    }

    fn new(
        store: Option<&'a Store>,
        folder: PathBuf,
        cluster: Cluster,
        records: Records,
        stop: &Stop,
    ) -> Self {
        let (addresses_version, steps, copy, fault) = Default::default();
        let (cluster, records, stop) = (cluster.into(), records.into(), stop.clone());
        Self {
            store,
            run: None,
            folder,
            stop,
            cluster,
            records,
            addresses_version,
            steps,
            copy,
            fault,
        }
    }

    pub fn into_parts(self) -> (Cluster, Records) {
        (self.cluster.into_inner(), self.records.into_inner())
    }

    pub(super) fn records(&self) -> Ref<'_, Records> {
        self.records.borrow()
    }

    fn write(&self, write: impl FnOnce(&Store) -> Result<(), StateError>) {
        if self.run.is_some()
            && self.fault.borrow().is_none()
            && let Some(Err(error)) = self.store.map(write)
        {
            self.fault.replace(Some(error));
            self.stop.fault();
        }
    }

    /// Call it before doing what the records now announce.
    pub(super) fn commit(&self) -> Result<(), Unrecorded> {
        self.write(Store::commit);
        if self.fault.borrow().is_some() { Err(Unrecorded) } else { Ok(()) }
    }

    pub(super) fn close(&self) -> Result<(), StateError> {
        _ = self.commit();
        self.fault.take().map_or(Ok(()), Err)
    }

    /// From here on, a teardown goes by `wanted`.
    pub(super) fn adopt(
        &self,
        stored: &Deployment,
        wanted: &Deployment,
        request: &Request,
        secrets: &Secrets,
    ) {
        self.cluster
            .borrow_mut()
            .dormant
            .retain(|node| wanted.nodes.contains_key(node) && !request.covers(node));
        self.write(|store| store.put_cluster(&self.cluster.borrow()));
        if stored != wanted {
            self.write(|store| {
                store
                    .put_deployment(wanted)
                    .and_then(|()| store.keep_files(&wanted.project, secrets))
            });
            self.note_addresses();
        }
    }

    pub(super) fn cluster(&self) -> Cluster {
        self.cluster.borrow().clone()
    }

    /// Keeps `reconcile` from bringing these nodes back.
    pub(super) fn put_to_sleep<'n>(&self, nodes: impl Iterator<Item = &'n NodeName>) {
        self.cluster.borrow_mut().dormant.extend(nodes.cloned());
        self.write(|store| store.put_cluster(&self.cluster.borrow()));
    }

    /// Makes the record if there is none.
    pub(super) fn edit_instance(
        &self,
        address: &InstanceAddr,
        edit: impl FnOnce(&mut InstanceRecord),
    ) {
        let mut records = self.records.borrow_mut();
        let old = records.instances.get(address).cloned();
        let new =
            || InstanceRecord { created: jiff::Timestamp::now(), ..InstanceRecord::default() };
        let record = records.instances.entry(address.clone()).or_insert_with(new);
        edit(record);
        if old.as_ref() != Some(record) {
            self.write(|store| store.put_instance(&records, address));
        }
    }

    pub(super) fn drop_instance(&self, address: &InstanceAddr) {
        self.records.borrow_mut().instances.remove(address);
        self.write(|store| store.put_instance(&self.records(), address));
    }

    pub(super) fn put_resource(&self, address: &ResourceAddr, record: Option<ResourceRecord>) {
        let mut records = self.records.borrow_mut();
        if records.resources.get(address) != record.as_ref() {
            let may_move_hosts = record.as_ref().is_none_or(|it| it.venue.machine.is_none());
            match record {
                Some(record) => records.resources.insert(address.clone(), record),
                None => records.resources.remove(address),
            };
            self.write(|store| store.put_resource(&records, address));
            if may_move_hosts {
                self.note_addresses();
            }
        }
    }

    /// Drops the record of a resource that lives on.
    pub(super) fn release(&self, address: &ResourceAddr, record: &ResourceRecord) {
        self.cluster.borrow_mut().released.insert(record.mark.clone());
        self.write(|store| store.put_cluster(&self.cluster.borrow()));
        self.put_resource(address, None);
    }

    pub(super) fn note_addresses(&self) {
        self.addresses_version.set(self.addresses_version.get() + 1);
    }

    pub(super) fn new_mark(&self) -> String {
        self.cluster.borrow().mark_prefix() + &unique_id()
    }

    pub fn steps_taken(&self) -> u32 {
        self.steps.get()
    }

    pub(super) fn next_step(&self) -> u32 {
        self.steps.set(self.steps.get() + 1);
        self.steps.get()
    }

    pub(super) fn put_step(&self, step: &StepEntry) {
        self.write(|store| store.put_step(self.run.unwrap_or_default(), step));
    }

    /// The files of the stored deployment: where they lie if none has changed, else a saved copy.
    pub(super) fn sources(&self, project: &Project) -> Result<Sources, StateError> {
        let is_intact = |(path, digest): (&PathBuf, &Digest)| {
            Digest::of_path(path).is_ok_and(|now| now == *digest)
        };
        if let Some(store) = self.store
            && self.copy.get().is_none()
            && !project.files.iter().all(is_intact)
        {
            store.restore_files(project, self.copy.get_or_init(|| self.folder.join("saved")))?;
        }
        Ok(Sources {
            project: Some(project.root.clone()),
            copy: self.copy.get().cloned(),
            mirror: None,
        })
    }
}
