//! One walk over a deployment, and the bookkeeping of each step that the user sees.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Instant;

use jiff::Timestamp;
use tokio::sync::Semaphore;

use super::cloud::Watcher;
use super::session::Played;
use super::{Ledger, Session, trail};
use crate::address::{InstanceKey, NodeName};
use crate::ansible::{Inventory, SavedInventory, Sources};
use crate::event::{Event, Failure, Outcome, StepName};
use crate::plan::World;
use crate::resource::Deployment;
use crate::state::{StepEntry, write_private};

/// Up to here, groups cost next to nothing.
const FEW_NODES: usize = 20;

pub(super) struct Pass<'a> {
    pub session: &'a Session,
    pub ledger: &'a Ledger<'a>,
    pub deployment: &'a Deployment,
    pub sources: Sources,
    pub watcher: Watcher,
    /// For modules that change this machine, as each SSH host has its own.
    pub local_turns: Rc<Semaphore>,
    /// By the version of the addresses in them, and whether they have every group.
    inventories: RefCell<BTreeMap<(u32, bool), Rc<SavedInventory>>>,
}

/// It shows from its first progress to its end.
pub(super) struct Step<'a> {
    pass: &'a Pass<'a>,
    name: RefCell<StepName>,
    started: Cell<Option<(Instant, Timestamp)>>,
    after: Option<u32>,
}

impl<'a> Pass<'a> {
    pub fn new(
        session: &'a Session,
        ledger: &'a Ledger<'a>,
        deployment: &'a Deployment,
        sources: Sources,
    ) -> Self {
        Self {
            session,
            ledger,
            deployment,
            sources,
            watcher: Watcher::default(),
            local_turns: Semaphore::new(session.limits.jobs_per_host).into(),
            inventories: RefCell::default(),
        }
    }

    pub fn world<T>(&self, look: impl FnOnce(World) -> T) -> T {
        look(World::new(self.deployment, &self.ledger.records()))
    }

    /// Steps share the file until an address changes.
    ///
    /// Ansible's cost for each task grows with its host's groups. So in a large cluster, an
    /// operation whose files never look at groups gets only those that can matter to it.
    pub fn inventory(&self, sees_groups: bool) -> io::Result<Rc<SavedInventory>> {
        let is_whole = sees_groups || self.deployment.nodes.len() <= FEW_NODES;
        let key = (self.ledger.addresses_version.get(), is_whole);
        if let Some(saved) = self.inventories.borrow().get(&key) {
            return Ok(saved.clone());
        }
        let thin = |inventory: &mut Inventory| {
            let with_variables: BTreeSet<_> =
                self.deployment.project.variable_files().map(|(owner, ..)| owner).collect();
            let hosted =
                self.deployment.nodes.iter().filter(|(_, node)| !is_whole && node.host.is_some());
            for (name, _) in hosted.filter(|(name, _)| !with_variables.contains(name.as_str())) {
                inventory.groups.remove(name.as_str());
            }
        };
        let folder = self.ledger.folder.join("inventories");
        let saved = Rc::new(self.world(|world| self.session.save_inventory(world, &folder, thin))?);
        self.inventories.borrow_mut().insert(key, saved.clone());
        Ok(saved)
    }

    pub fn step(&'a self, node: &NodeName, instances: Vec<InstanceKey>, work: String) -> Step<'a> {
        let name = StepName { number: 0, node: node.clone(), instances, work };
        Step {
            pass: self,
            name: name.into(),
            started: Cell::new(None),
            after: trail::awaited_step(),
        }
    }
}

impl Step<'_> {
    pub fn node(&self) -> NodeName {
        self.name.borrow().node.clone()
    }

    pub fn title(&self) -> String {
        self.name.borrow().to_string()
    }

    pub fn start(&self) -> (Instant, Timestamp) {
        if let Some(started) = self.started.get() {
            return started;
        }
        self.started.set(Some((Instant::now(), Timestamp::now())));
        self.name.borrow_mut().number = self.pass.ledger.next_step();
        self.pass.ledger.put_step(&self.entry());
        self.pass.session.emit(Event::Started { step: self.name.borrow().clone() });
        self.start()
    }

    pub fn progress(&self, doing: impl Into<String>) {
        self.start();
        self.pass
            .session
            .emit(Event::Progress { step: self.name.borrow().number, doing: doing.into() });
    }

    pub fn folder(&self) -> PathBuf {
        self.pass.ledger.folder.join(self.entry().folder)
    }

    fn entry(&self) -> StepEntry {
        let (_, started) = self.start();
        let (name, label) = (self.name.borrow(), self.title());
        let words = label
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty());
        let folder = format!("{:03}-{:.60}", name.number, words.collect::<Vec<_>>().join("-"));
        let (number, node) = (name.number, name.node.clone());
        StepEntry {
            number,
            node,
            label,
            folder,
            started,
            finished: None,
            outcome: None,
            after: self.after,
            changed: Vec::new(),
            failures: Vec::new(),
        }
    }

    /// Keeps a command that would fill the screen as a script, and returns the one that runs that.
    fn save(&self, command: &str) -> Option<String> {
        let script = self.folder().join("rerun.sh");
        write_private(&script, format!("{command} \"$@\"\n")).ok()?;
        shlex::try_join(["sh", script.to_str()?]).ok()
    }

    /// A step that was stopped before it showed ends unseen.
    pub fn end(self, outcome: Outcome, mut failures: Vec<Failure>, played: &Played) {
        if outcome == Outcome::Stopped && self.started.get().is_none() {
            return;
        }
        let Pass { session, ledger, .. } = self.pass;
        failures.iter_mut().for_each(|failure| session.mask_failure(failure));
        let changed = played.report.hosts.values().flat_map(|host| &host.changed);
        let changed = changed
            .map(|task| session.mask(task))
            .collect::<indexmap::IndexSet<_>>()
            .into_iter()
            .collect();
        let (finished, seconds) = (Some(Timestamp::now()), self.start().0.elapsed().as_secs_f64());
        ledger.put_step(&StepEntry {
            finished,
            outcome: Some(outcome),
            changed,
            failures: failures.clone(),
            ..self.entry()
        });
        trail::note_end(self.name.borrow().number);
        let (log, rerun) =
            played.job.as_ref().map(|job| (job.log.clone(), job.rerun.clone())).unzip();
        // What a step needs on an executor goes with the run.
        let rerun = rerun.filter(|_| !session.hosts.has_executor());
        let script = rerun.as_ref().filter(|_| !failures.is_empty()).and_then(|it| self.save(it));
        let rerun = script.or(rerun);
        session.emit(Event::Finished {
            step: self.name.into_inner(),
            outcome,
            seconds,
            failures,
            log,
            rerun,
        });
    }
}
