//! `report`: one run as an HTML page.

use std::path::PathBuf;

use super::logs;
use crate::cli::cluster::{Intent, Opened};
use crate::cli::options::Named;
use crate::cli::{Console, Error, Result};
use crate::state::Outline;
use crate::view::report_page;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  clouni report -c demo -o report.html")]
pub struct Arguments {
    #[command(flatten)]
    named: Named,
    /// The run's number in `history` [default: the latest that had steps]
    #[arg(long, value_name = "N")]
    run: Option<u32>,
    /// The file to write [default: stdout]
    #[arg(short, long, visible_alias = "output", value_name = "FILE")]
    output_file: Option<PathBuf>,
}

pub fn run(arguments: Arguments, console: &Console) -> Result {
    let opened = Opened::known(console, &arguments.named.cluster_name, Intent::Read)?;
    let (store, runs) = (opened.store(), opened.store().runs()?);
    let number = arguments.run.or(store.logged_runs().pop());
    let run = runs.iter().rfind(|run| number.is_none_or(|number| run.number == number));
    let run =
        run.ok_or_else(|| Error::Usage(format!("there is no run {}", number.unwrap_or(1))))?;
    let log = |step: &_| logs::text(&opened, run.number, step);
    let outline = Outline::read(&opened.dir, run.number).unwrap_or_else(|| {
        // The stored deployment is known to be that of the latest run alone.
        let is_latest = runs.last() == Some(run);
        Outline::new(String::new(), is_latest.then_some(&opened.state.deployment).as_slice())
    });
    let page = report_page(&opened.dir.name, run, &store.steps(run.number)?, &outline, log);
    match arguments.output_file {
        Some(path) => std::fs::write(&path, page).map_err(Error::unwritable(&path)),
        None => console.print(page),
    }
}
