//! `setup`: install the Ansible runtime.

use std::path::PathBuf;

use super::launch::assets;
use super::{Console, Result};
use crate::runtime::Runtime;

#[derive(clap::Args)]
#[command(
    after_help = "It prints the runtime's folder.\n\nExample:\n  clouni setup -r requirements.yml"
)]
pub struct Arguments {
    /// Also install a project's roles and collections (`.yml`) or Python packages (`.txt`)
    #[arg(short, long, value_name = "FILE")]
    requirements: Vec<PathBuf>,
    /// Install from this folder of wheels, with no network
    #[arg(long, value_name = "FOLDER")]
    wheels: Option<PathBuf>,
}

pub fn run(arguments: Arguments, console: &Console) -> Result {
    let progress = |text: &str| console.note(text);
    let runtime = Runtime::install(arguments.wheels.as_deref(), &progress)?;
    assets()?;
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
