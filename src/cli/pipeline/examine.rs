//! Checking hosts that exist against the template, and filling their attributes from their facts.

use std::collections::{BTreeMap, BTreeSet};

use super::execute::file_digest;
use super::prepare::Compiled;
use crate::address::InstanceAddr;
use crate::apply::gather_facts;
use crate::cli::launch::unless_stopped;
use crate::cli::{Console, Error, Result};
use crate::diagnostic::Diagnostics;
use crate::plan::{Action, Graph, Request, World, plan};
use crate::provider::Inquiry;
use crate::resource::{Deployment, Listings};
use crate::value::{Map, Value};

struct Host<'a> {
    inquiry: &'a Inquiry,
    address: Value,
    answers: Map,
}

type Hosts<'a> = BTreeMap<InstanceAddr, Host<'a>>;

impl Compiled {
    /// A host on which nothing is to be done is left in peace, and keeps the facts that state has.
    pub(super) async fn examine(&mut self, console: &Console, listings: &Listings) -> Result {
        let mut diagnostics = Diagnostics::default();
        let inquiries =
            self.opened.provider()?.inquiries(&self.topology, &mut self.wanted, &mut diagnostics);
        console.accept(diagnostics)?;
        let mut hosts = self.remembered(&inquiries);
        let is_new = |host: &Host| !host.inquiry.is_satisfied_by(&host.answers);
        let new: BTreeSet<_> =
            hosts.iter().filter(|(_, h)| is_new(h)).map(|(at, _)| at.clone()).collect();
        self.ask(console, &mut hosts, Vec::from_iter(new.iter().cloned())).await?;
        if new.len() < hosts.len() {
            let mut busy = self.machines_with_work(listings);
            busy.retain(|machine| hosts.contains_key(machine) && !new.contains(machine));
            self.ask(console, &mut hosts, Vec::from_iter(busy)).await?;
        }
        Ok(())
    }

    fn remembered<'a>(&self, inquiries: &'a [Inquiry]) -> Hosts<'a> {
        let (stored, wanted) =
            (self.opened.world(), World::new(&self.wanted, &self.opened.state.records));
        let host = |inquiry, machine: InstanceAddr| {
            let address = wanted.address(&machine)?;
            let same = stored.machine(&machine).filter(|_| stored.identity(&machine) == address);
            let answers = same.map_or_default(|same| same.facts.clone());
            Some((machine, Host { inquiry, address, answers }))
        };
        let each = inquiries.iter().flat_map(|inquiry| {
            self.wanted
                .instances_of(&inquiry.node)
                .filter_map(move |machine| host(inquiry, machine))
        });
        each.collect()
    }

    /// Gathers the facts of `due`, and lays the answers of all the hosts into the deployment.
    async fn ask(
        &mut self,
        console: &Console,
        hosts: &mut Hosts<'_>,
        due: Vec<InstanceAddr>,
    ) -> Result {
        let mut diagnostics = Diagnostics::default();
        if !due.is_empty() {
            let world = World::new(&self.wanted, &self.opened.state.records);
            let gathered = gather_facts(&self.session, world, &due).await;
            let gathered = gathered.map_err(|error| Error::Failed(error.to_string()));
            for (machine, facts) in unless_stopped(&self.session, gathered)? {
                let Host { inquiry, answers, .. } =
                    hosts.get_mut(&machine).expect("it is one of them");
                match (facts, inquiry.lacking(answers)) {
                    (Ok(facts), _) => *answers = inquiry.answers(&facts),
                    (Err(why), Some(name)) => {
                        return Err(Error::Failed(format!(
                            "`{name}` of `{machine}` comes from its facts: {why}"
                        )));
                    }
                    // Its own steps will fail, and the others' need not.
                    (Err(why), None) => {
                        console.warn(format_args!("`{machine}` is not checked: {why}"))
                    }
                }
                inquiry.check(&machine, answers, &mut diagnostics);
            }
        }
        fill(&mut self.wanted, hosts);
        console.accept(diagnostics)
    }

    /// A plan that cannot be made is reported when it is made in earnest.
    fn machines_with_work(&self, listings: &Listings) -> BTreeSet<InstanceAddr> {
        let Self { wanted, opened, .. } = self;
        let rehearsal = Graph::new(wanted).and_then(|graph| {
            plan(&graph, wanted, &opened.state, listings, &Request::default(), Some(&file_digest))
        });
        let changes = rehearsal.into_iter().flat_map(|plan| plan.changes);
        let machines =
            changes.filter(|change| change.action != Action::Delete).filter_map(|change| {
                Some(wanted.nodes.get(&change.node)?.base.instance(change.instance.as_ref()?))
            });
        machines.collect()
    }
}

fn fill(deployment: &mut Deployment, hosts: &Hosts) {
    for (name, node) in &mut deployment.nodes {
        for instance in &mut node.instances {
            if let Some(host) = hosts.get(&name.instance(&instance.key)) {
                host.inquiry.fill(instance, &host.address, host.answers.clone());
            }
        }
    }
}
