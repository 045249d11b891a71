//! `provider_tool`: write a normative template as one of the provider's own types.

use super::validate;
use crate::cli::compat::generate;
use crate::cli::compat::options::Legacy;
use crate::cli::pipeline::prepare::Wanted;
use crate::cli::{Console, Error, Result};

#[derive(clap::Args)]
#[command(mut_arg("cluster_name", |name| name.required(false).default_value("_unnamed")))]
#[command(mut_arg("template_file", |file| file.required(true)))]
#[command(after_help = "Example:
  clouni provider_tool -t servers.yaml -p openstack --output-file openstack.yaml
  clouni configuration_tool -t openstack.yaml -c web")]
pub struct Arguments {
    /// Do what `validate` does
    #[arg(long)]
    validate_only: bool,
    /// Accepted: one provider template serves to deploy and to delete
    #[arg(long)]
    delete: bool,
    #[command(flatten)]
    wanted: Wanted,
    #[command(flatten)]
    legacy: Legacy,
}

pub async fn run(
    Arguments { validate_only, wanted, legacy, .. }: Arguments,
    console: &Console,
) -> Result {
    legacy.note_endpoints(console);
    if validate_only {
        return validate::files(wanted.definition.template_file.as_slice(), console);
    }
    if wanted.definition.provider.is_none() {
        return Err(Error::Usage("`provider_tool` needs `--provider`".into()));
    }
    generate::provider_template(console, &wanted, &legacy).await
}
