//! `state export` and `state import`: move a cluster to another machine.

use std::fs;
use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::address::ClusterName;
use crate::cli::cluster::{self, Intent, Opened};
use crate::cli::options::Named;
use crate::cli::pipeline::execute::record_run;
use crate::cli::{Console, Error, Result};
use crate::state::{Transfer, write_private};
use crate::view::write_patiently;

#[derive(clap::Subcommand)]
#[command(after_help = "Example:
  clouni state export -c shop -o shop.cluster      # this copy now refuses changes
  clouni state import shop.cluster                 # on the other machine")]
pub enum Command {
    /// Write a cluster, with its SSH key, host keys and secrets, to one encrypted file
    #[command(after_help = "Example:\n  clouni state export -c shop -o shop.cluster")]
    Export {
        #[command(flatten)]
        named: Named,
        /// The file to write [default: stdout]
        #[arg(short, long, visible_alias = "output", value_name = "FILE")]
        output_file: Option<PathBuf>,
        #[command(flatten)]
        passphrase: Passphrase,
    },
    /// Take up a cluster from such a file
    #[command(
        after_help = "Example:\n  clouni state import shop.cluster --passphrase-file phrase.txt"
    )]
    Import {
        /// The file [default: stdin]
        file: Option<PathBuf>,
        /// Its name here [default: its name there]
        #[arg(short, long, value_name = "NAME")]
        cluster_name: Option<ClusterName>,
        #[command(flatten)]
        passphrase: Passphrase,
    },
}

#[derive(clap::Args)]
pub struct Passphrase {
    /// Read the passphrase from this file [default: $CLOUNI_PASSPHRASE, else ask]
    #[arg(long, value_name = "FILE")]
    passphrase_file: Option<PathBuf>,
}

pub fn run(command: Command, console: &Console) -> Result {
    match command {
        Command::Export { named, output_file, passphrase } => {
            export(console, &named.cluster_name, output_file.as_deref(), &passphrase)
        }
        Command::Import { file, cluster_name, passphrase } => {
            import(console, file.as_deref(), cluster_name, &passphrase)
        }
    }
}

fn export(
    console: &Console,
    name: &ClusterName,
    file: Option<&Path>,
    passphrase: &Passphrase,
) -> Result {
    if file.is_none() && std::io::stdout().is_terminal() {
        return Err(Error::Usage("name a file with `--output-file`".into()));
    }
    let mut opened = Opened::live(console, name, Intent::Move)?;
    let sealed = Transfer::gather(opened.store(), opened.state.clone())?
        .seal(&passphrase.read(console, true)?);
    match file {
        Some(path) => write_private(path, sealed)
            .and_then(|()| fs::File::open(path)?.sync_all())
            .map_err(Error::unwritable(path))?,
        None => write_patiently(std::io::stdout().lock(), &sealed)
            .map_err(|error| Error::Failed(format!("cannot write the export: {error}")))?,
    }
    opened.state.cluster.exported = true;
    record_run(console, &mut opened, "state export", 0)?;
    console.note(format_args!(
        "`{name}` is exported. This copy now refuses changes, until the file is imported here."
    ));
    Ok(())
}

fn import(
    console: &Console,
    file: Option<&Path>,
    name: Option<ClusterName>,
    passphrase: &Passphrase,
) -> Result {
    let unreadable = |cause: &dyn std::fmt::Display| {
        Error::Usage(format!("cannot import `{}`: {cause}", file.unwrap_or("-".as_ref()).display()))
    };
    let mut sealed = Vec::new();
    let read = match file {
        Some(path) => fs::File::open(path).and_then(|mut file| file.read_to_end(&mut sealed)),
        None => std::io::stdin().read_to_end(&mut sealed),
    };
    read.map_err(|error| unreadable(&error))?;
    let transfer = Transfer::open(&sealed, &passphrase.read(console, false)?)
        .map_err(|error| unreadable(&error))?;
    let name = name.unwrap_or_else(|| transfer.name.clone());
    let mut opened = Opened::any(console, &name, Intent::Move)?;
    if opened.lock.is_none() {
        opened.lock = Some(cluster::lock(&opened.dir, Duration::ZERO)?);
    }
    let state = transfer.state();
    let is_its_old_self =
        opened.state.cluster.exported && opened.state.cluster.id == state.cluster.id;
    if !opened.is_new() && !is_its_old_self {
        return Err(Error::Refused(format!(
            "there is a cluster `{name}` here already: give this one another `--cluster-name`"
        )));
    }
    // It takes changes only once all of it is here.
    opened.state = state;
    opened.state.cluster.exported = true;
    opened.save()?;
    transfer.unpack(opened.store())?;
    opened.state.cluster.exported = false;
    record_run(console, &mut opened, "state import", 0)?;
    console.note(format_args!("`{name}` is imported. If its template is at another path here, give the next deploy `--template-file`."));
    Ok(())
}

impl Passphrase {
    fn read(&self, console: &Console, is_new: bool) -> Result<String> {
        let usage = |text: &dyn std::fmt::Display| Error::Usage(format!("no passphrase: {text}"));
        let ask = |prompt: &str| {
            let terminal = console::Term::stderr();
            terminal
                .write_str(prompt)
                .and_then(|()| terminal.read_secure_line())
                .map_err(|error| usage(&error))
        };
        let passphrase = match (&self.passphrase_file, std::env::var("CLOUNI_PASSPHRASE")) {
            (Some(path), _) => {
                let unreadable =
                    |error| usage(&format!("cannot read `{}`: {error}", path.display()));
                fs::read_to_string(path).map_err(unreadable)?.lines().collect()
            }
            (None, Ok(text)) => text,
            (None, Err(_)) if console.can_ask() => {
                let first = ask("Passphrase: ")?;
                if is_new && first != ask("The same again: ")? {
                    return Err(usage(&"the two differ"));
                }
                first
            }
            (None, Err(_)) => {
                return Err(usage(&"give `--passphrase-file`, or set CLOUNI_PASSPHRASE"));
            }
        };
        if passphrase.is_empty() { Err(usage(&"it is empty")) } else { Ok(passphrase) }
    }
}
