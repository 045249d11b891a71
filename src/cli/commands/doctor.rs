//! `doctor`: check all that a deploy depends on, and change none of it.

use std::path::Path;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;

use crate::address::{ClusterName, InstanceAddr};
use crate::ansible::Reach;
use crate::apply::Session;
use crate::cli::cluster::{Intent, Opened};
use crate::cli::launch::names_controller;
use crate::cli::options::{Access, Running};
use crate::cli::pipeline::survey::{Extent, survey};
use crate::cli::{Console, Error, Result};
use crate::provider::{Provider, controller};
use crate::runtime::{Extra, Runtime};
use crate::ssh::Patience;
use crate::state::create_private_dir;
use crate::value::Value;
use crate::view::{counted, table};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  clouni doctor -p openstack --cloud work\n  clouni doctor -c demo"
)]
pub struct Arguments {
    /// Also check this cluster's cloud and hosts
    #[arg(short, long, value_name = "NAME")]
    cluster_name: Option<ClusterName>,
    /// Also check access to this provider [default: the one that the environment has credentials for]
    #[arg(short, long, conflicts_with = "cluster_name")]
    provider: Option<Provider>,
    #[command(flatten)]
    access: Access,
}

/// What was checked, and what was found or is wrong.
type Finding = (String, Result<String>);

pub async fn run(arguments: Arguments, console: &Console) -> Result {
    let mut opened = match &arguments.cluster_name {
        Some(name) => Opened::live(console, name, Intent::Read)?,
        None => Opened::blank(
            console,
            arguments.provider.or_else(Provider::of_environment).unwrap_or_default(),
        )?,
    };
    let uses_controller = match arguments.cluster_name {
        Some(_) => controller::is_used(&opened.state),
        None => names_controller(),
    };
    let sdk = Extra::for_provider(&opened.settings().provider);
    let mut findings = runtime(sdk.into_iter().chain(uses_controller.then(Extra::controller)));
    let has_runtime = findings.iter().all(|(_, finding)| finding.is_ok());
    findings.extend(["ssh", "ssh-keygen"].map(|name| (name.into(), openssh_program(name))));
    findings.push(("state".into(), writable(&console.state_dir()?)));

    arguments.access.apply(&mut opened.state.cluster.settings);
    let running = Running::default();
    let session = running.stored_session(console, &opened, &running.stop());
    if has_runtime {
        findings.push(("runner".into(), runner(&session).await));
        if opened.provider()?.is_cloud() {
            let asked = survey(&session, &mut opened, Extent::Account).await;
            let account = Value::Map(opened.state.cluster.account.clone().unwrap_or_default());
            findings.push((opened.settings().provider.clone(), asked.map(|_| account.to_string())));
        }
    }
    let deployment = &opened.state.deployment;
    let machines = deployment.instances().filter(|one| deployment.is_machine(&one.node));
    let checks = machines.map(async |one| (one.to_string(), host(&session, &opened, &one).await));
    findings.extend(join_all(checks).await);
    session.close().await;
    report(console, &findings)
}

fn runtime(extras: impl Iterator<Item = &'static Extra>) -> Vec<Finding> {
    let inspected = Runtime::find().map_err(Error::from).and_then(|found| {
        let runtime =
            found.ok_or_else(|| Error::Failed("not installed: run `clouni setup`".into()))?;
        Ok((runtime.inspect()?, runtime))
    });
    let (found, runtime) = match inspected {
        Ok(inspected) => inspected,
        Err(error) => return vec![("runtime".into(), Err(error))],
    };
    let root = ("runtime".into(), Some(runtime.root().display().to_string()));
    let missing = || {
        Error::Failed("does not import: install it in the runtime, or unset CLOUNI_RUNTIME and run `clouni setup`".into())
    };
    let parts =
        [root].into_iter().chain(found).map(|(name, version)| (name, version.ok_or_else(missing)));
    let extras = extras.map(|extra| {
        let name = extra.collection.map_or_else(|| format!("{} SDK", extra.name), String::from);
        (name, runtime.extra_version(extra).map_err(Error::from))
    });
    parts.chain(extras).collect()
}

fn openssh_program(name: &str) -> Result<String> {
    let found = which::which(name).map(|path| path.display().to_string());
    found.map_err(|_| Error::Failed("not on PATH: install OpenSSH's client".into()))
}

fn writable(folder: &Path) -> Result<String> {
    let name = folder.display().to_string();
    match create_private_dir(folder).and_then(|()| tempfile::tempfile_in(folder)) {
        Ok(_) => Ok(name),
        Err(error) => Err(Error::Failed(format!("cannot write to {name}: {error}"))),
    }
}

async fn runner(session: &Session) -> Result<String> {
    Ok(session.runner()?.ready().await?.unwrap_or_else(|| "warm".into()))
}

async fn host(session: &Session, opened: &Opened, machine: &InstanceAddr) -> Result<String> {
    let failed = |error: &dyn std::fmt::Display| Error::Failed(error.to_string());
    match session.hosts.reach(opened.world(), machine, None).map_err(|e| failed(&e))? {
        None => Ok("has no address".into()),
        Some(Reach::Local(_)) => Ok("this machine".into()),
        Some(Reach::Ssh(route)) => {
            let patience = Patience { wait: Duration::ZERO, is_booting: false };
            session.hosts.open(&route, patience, &|| ()).await.map_err(|e| failed(&e))?;
            Ok(route.login.address)
        }
    }
}

fn report(console: &Console, findings: &[Finding]) -> Result {
    let detail = |finding: &Result<String>| {
        finding.as_ref().map_or_else(|error| error.to_string().replace('\n', " "), Clone::clone)
    };
    let problems = findings.iter().filter(|(_, finding)| finding.is_err()).count();
    if console.json {
        let checks = findings.iter().map(
            |(name, found)| json!({"name": name, "ok": found.is_ok(), "detail": detail(found)}),
        );
        console.print_json(&json!({"checks": Vec::from_iter(checks)}))?;
    } else if problems > 0 || !console.is_quiet() {
        let row = |(name, found): &Finding| {
            [name.clone(), if found.is_ok() { "ok" } else { "FAILED" }.into(), detail(found)]
        };
        console.print(table(["CHECK", "RESULT", "DETAIL"], findings.iter().map(row)))?;
    }
    if problems == 0 {
        Ok(())
    } else {
        Err(Error::Failed(format!("{} failed", counted(problems, "check"))))
    }
}
