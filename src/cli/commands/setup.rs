//! `setup`: install the Ansible runtime.

use std::path::PathBuf;

use crate::cli::launch::assets;
use crate::cli::{Console, Result};
use crate::provider::Provider;
use crate::runtime::{EXTRAS, Extra, Runtime};

#[derive(clap::Args)]
#[command(
    after_help = "It prints the runtime's folder.\n\nExample:\n  clouni setup -r requirements.yml"
)]
pub struct Arguments {
    /// Also install a project's roles and collections (`.yml`) or Python packages (`.txt`)
    #[arg(short, long, value_name = "FILE")]
    requirements: Vec<PathBuf>,
    /// Also install this provider's SDK, if it is one that otherwise waits for its first use
    #[arg(short, long, value_name = "NAME")]
    provider: Vec<Provider>,
    /// Also install the collection for an Automation Controller
    #[arg(long)]
    controller: bool,
    /// Also install every provider's SDK, and that collection
    #[arg(long, conflicts_with = "provider")]
    all_providers: bool,
    /// Install from this folder of wheels, with no network
    #[arg(long, value_name = "FOLDER")]
    wheels: Option<PathBuf>,
}

pub fn run(arguments: Arguments, console: &Console) -> Result {
    let progress = |text: &str| console.note(text);
    let runtime = Runtime::install(arguments.wheels.as_deref(), &progress)?;
    assets()?;
    let is_named = |name| {
        arguments.provider.iter().any(|provider| provider.name() == name)
            || (arguments.controller && name == Extra::controller().name)
    };
    for extra in EXTRAS.iter().filter(|extra| arguments.all_providers || is_named(extra.name)) {
        runtime.install_extra(extra, arguments.wheels.as_deref(), &progress)?;
    }
    for file in &arguments.requirements {
        runtime.add_requirements(file, &progress)?;
    }
    match () {
        () if console.json => {
            console.print_json(&serde_json::json!({"runtime": runtime.root().to_string_lossy()}))
        }
        () if console.is_quiet() => Ok(()),
        () => console.print(format_args!("{}\n", runtime.root().display())),
    }
}
