//! `history`: a cluster's past runs.

use jiff::tz::TimeZone;
use serde_json::json;

use crate::cli::cluster::{Intent, Opened};
use crate::cli::options::Named;
use crate::cli::{Console, Result};
use crate::state::Run;
use crate::view::table;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  clouni history -c demo")]
pub struct Arguments {
    #[command(flatten)]
    named: Named,
}

pub fn run(arguments: Arguments, console: &Console) -> Result {
    let runs =
        Opened::known(console, &arguments.named.cluster_name, Intent::Read)?.store().runs()?;
    if console.json {
        return console.print_json(&json!({"runs": runs}));
    }
    let zone = TimeZone::system();
    let row = |run: Run| {
        [
            run.number.to_string(),
            run.started.to_zoned_datetime(zone.clone()).strftime("%F %T").to_string(),
            run.command,
            run.exit_status.map_or_default(|status| status.to_string()),
            run.changes.to_string(),
            format!("{}@{}", run.user, run.host),
            format!("{:.10}", run.commit.unwrap_or_default()),
            run.changed_inputs.join(", "),
        ]
    };
    console.print(table(
        ["RUN", "STARTED", "COMMAND", "EXIT", "CHANGES", "BY", "COMMIT", "CHANGED INPUTS"],
        runs.into_iter().map(row),
    ))
}
