//! Gathering the facts of hosts before there is a plan.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::Value as Json;

use super::Session;
use super::session::Play;
use crate::address::InstanceAddr;
use crate::ansible::{Playbook, Reach, Sources, Target};
use crate::plan::World;
use crate::value::Map;

const TIMEOUT: Duration = Duration::from_mins(10);

/// Each machine's facts, or why there are none. Operations of this run get the same facts and
/// connections.
pub async fn gather_facts(
    session: &Session,
    world: World<'_>,
    machines: &[InstanceAddr],
) -> std::io::Result<BTreeMap<InstanceAddr, Result<Json, String>>> {
    session.runner().map_err(std::io::Error::other)?;
    let connect = async |machine| match session.hosts.reach(world, machine, None) {
        Ok(Some(Reach::Ssh(route))) => session
            .hosts
            .open(&route, session.limits.patience(false), &|| ())
            .await
            .map(|()| Some(route)),
        Ok(Some(Reach::Local(_))) => Ok(None),
        Ok(None) => Err("it has no address".into()),
        Err(error) => Err(error.to_string()),
    };
    let routes = join_all(machines.iter().map(connect));
    let routes = session.stop.unless_stopped(routes).await.unwrap_or_default();
    let reached = machines.iter().zip(&routes).filter(|(_, route)| route.is_ok());
    let names: indexmap::IndexSet<_> = reached.map(|(machine, _)| machine.host_name()).collect();
    let target = |name| Target { name, host: None, inputs: Map::new() };
    let mut report = Default::default();
    if !names.is_empty() {
        let folder = session.scratch()?.join(format!("facts-{}", session.unique()));
        let cluster = session.save_inventory(world, &folder, |_| ())?;
        let sources =
            Sources { project: Some(world.deployment.project.root.clone()), ..Sources::default() };
        let sources = session.supply(world.deployment, &sources).await?;
        let play = Play {
            playbook: Playbook::of_facts(names.into_iter().map(target).collect()),
            folder: folder.join("play"),
            sources: &sources,
            cluster: Some(&cluster),
            timeout: TIMEOUT,
            is_check: false,
        };
        report = session.play(play, drop).await.report;
    }
    let failures = report.all_failures();
    let facts = machines.iter().zip(routes).map(|(machine, route)| {
        let name = machine.host_name();
        let facts = route.and_then(|route| {
            let facts = report.hosts.get(&name).map(|host| &host.result["msg"]);
            facts.filter(|facts| facts.is_object()).cloned().ok_or_else(|| {
                let own = failures.iter().find(|failure| failure.concerns(&name));
                let mut failure = own.cloned().unwrap_or_default();
                route.iter().for_each(|route| super::hosts::explain(&mut failure, route));
                session.mask(&failure.message)
            })
        });
        (machine.clone(), facts)
    });
    Ok(facts.collect())
}
