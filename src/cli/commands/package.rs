//! `package`: make a CSAR.

use std::path::PathBuf;

use crate::cli::pipeline::template;
use crate::cli::{Console, Result};
use crate::tosca::csar;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  clouni package app/template.yaml -o app.csar")]
pub struct Arguments {
    /// A template, packed with all of its folder, or such a folder
    #[arg(default_value = ".")]
    source: PathBuf,
    /// The archive to write [default: the folder's name, with `.csar`]
    #[arg(short, long, visible_alias = "output", value_name = "FILE")]
    output_file: Option<PathBuf>,
}

pub fn run(arguments: Arguments, console: &Console) -> Result {
    let (template, diagnostics) =
        template::load(&arguments.source, crate::tosca::Strictness::Lenient)?;
    console.accept(diagnostics)?;
    let folder = template
        .as_ref()
        .and_then(|template| template.root().file_name())
        .unwrap_or("template".as_ref());
    let archive =
        arguments.output_file.unwrap_or_else(|| format!("{}.csar", folder.display()).into());
    csar::package(&arguments.source, &archive)?;
    console.print(format_args!("{}\n", archive.display()))
}
