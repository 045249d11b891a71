//! `list`: the clusters in the state folder.

use serde_json::json;

use crate::cli::cluster::key_file;
use crate::cli::{Console, Error, Result};
use crate::state::{Cluster, ClusterDir, Run, Store};
use crate::view::{age, table};

pub fn run(console: &Console) -> Result {
    let (mut rows, mut entries, mut unreadable) = (Vec::new(), Vec::new(), 0);
    for dir in ClusterDir::all(&console.state_dir()?)? {
        let name = dir.name.to_string();
        match read(&dir) {
            Ok((cluster, _)) if cluster.deleted => {}
            Ok((Cluster { settings, unfinished, exported, .. }, last)) => {
                let state = if exported {
                    "exported"
                } else if unfinished {
                    "unfinished"
                } else {
                    "deployed"
                };
                let (template, started) =
                    (settings.template.display().to_string(), last.map(|run| run.started));
                entries.push(json!({"name": name, "provider": settings.provider, "state": state, "last_run": started, "template": template}));
                let ago = started.map_or_default(|started| format!("{} ago", age(started)));
                rows.push([name, settings.provider, state.into(), ago, template]);
            }
            Err(error) => {
                Console::say_error(&error);
                entries.push(json!({"name": name, "state": "unreadable"}));
                rows.push([name, String::new(), "unreadable".into(), String::new(), String::new()]);
                unreadable += 1;
            }
        }
    }
    match () {
        () if console.json => console.print_json(&json!({"clusters": entries}))?,
        () if rows.is_empty() => console.note("There are no clusters."),
        () => console.print(table(["NAME", "PROVIDER", "STATE", "LAST RUN", "TEMPLATE"], rows))?,
    }
    if unreadable == 0 {
        Ok(())
    } else {
        Err(Error::Failed("not every cluster could be read".into()))
    }
}

fn read(dir: &ClusterDir) -> Result<(Cluster, Option<Run>)> {
    let mut key = key_file()?;
    key.may_lose_secrets = true;
    let store = Store::open(dir, key)?;
    Ok((store.cluster()?, store.runs()?.pop()))
}
