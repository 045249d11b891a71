//! `schema`: the JSON Schema of templates.

use crate::cli::{Console, Result};
use crate::tosca;

#[derive(clap::Args)]
#[command(
    after_help = "An editor with the YAML language server finds it by a template's first line:
  # yaml-language-server: $schema=tosca.schema.json

Example:
  clouni schema > tosca.schema.json"
)]
pub struct Arguments {}

pub fn run(_: Arguments, console: &Console) -> Result {
    console.print_json(&tosca::json_schema())
}
