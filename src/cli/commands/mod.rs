//! A file for each command.

mod completions;
mod delete;
mod deploy;
mod doctor;
mod forget;
mod graph;
mod history;
mod import;
mod init;
mod inventory;
mod list;
mod logs;
mod outputs;
mod package;
mod plan;
mod provider_tool;
mod reconcile;
mod report;
mod run;
mod schema;
mod setup;
mod ssh;
mod state;
mod status;
mod types;
mod validate;

use clap::Subcommand;

pub use self::completions::answer_the_shell;
use super::{Console, Result};

#[derive(Subcommand)]
pub enum Command {
    /// Write a first template
    Init(init::Arguments),
    /// Bring a cluster to match its template
    Deploy(deploy::Arguments),
    /// Remove all that a cluster made
    Delete(delete::Arguments),
    /// Write a normative template as one of the provider's own types
    #[command(name = "provider_tool")]
    ProviderTool(provider_tool::Arguments),
    /// `deploy`, for a provider template
    #[command(name = "configuration_tool", mut_arg("provider", |it| it.help("Needed only if no node has a provider's type")))]
    #[command(after_help = "Example:\n  clouni configuration_tool -t openstack.yaml -c web")]
    ConfigurationTool(deploy::Arguments),
    /// Show what `deploy` would do, and why
    Plan(plan::Arguments),
    /// Check templates, with no Ansible, cloud, inputs or artifact files
    Validate(validate::Arguments),
    /// Search the normative, provider and module types, or print one
    Types(types::Arguments),
    /// Show a cluster's instances
    Status(status::Arguments),
    /// Repair what has drifted from the last deploy
    Reconcile(reconcile::Arguments),
    /// Run a workflow, a policy's trigger or one operation
    Run(run::Arguments),
    /// Print a cluster's outputs
    Outputs(outputs::Arguments),
    /// Print a cluster as an Ansible inventory
    Inventory(inventory::Arguments),
    /// Open a shell on one of a cluster's hosts
    Ssh(ssh::Arguments),
    /// Print Ansible's logs
    Logs(logs::Arguments),
    /// List a cluster's past runs
    History(history::Arguments),
    /// Write one run as an HTML page
    Report(report::Arguments),
    /// Draw the steps of a deployment, as DOT or Mermaid
    Graph(graph::Arguments),
    /// List the clusters in the state folder
    #[command(after_help = "Example:\n  clouni list --json")]
    List,
    /// Take over a resource that exists already
    Import(import::Arguments),
    /// Drop a node from state, and leave it running
    Forget(forget::Arguments),
    /// Move a cluster to another machine
    #[command(subcommand)]
    State(state::Command),
    /// Make a CSAR
    Package(package::Arguments),
    /// Print the JSON Schema of templates, for editors
    Schema(schema::Arguments),
    /// Install the Ansible runtime
    Setup(setup::Arguments),
    /// Check the runtime, SSH and cloud access
    Doctor(doctor::Arguments),
    /// Print a shell's completion script, or write the manual pages
    Completions(completions::Arguments),
}

pub async fn run(command: Command, console: &Console) -> Result {
    match command {
        Command::Init(arguments) => init::run(arguments, console),
        Command::Schema(arguments) => schema::run(arguments, console),
        Command::Deploy(arguments) => deploy::run(arguments, console).await,
        Command::Delete(arguments) => delete::run(arguments, console).await,
        Command::ProviderTool(arguments) => provider_tool::run(arguments, console).await,
        Command::ConfigurationTool(arguments) => {
            deploy::run(arguments.for_provider_template(console)?, console).await
        }
        Command::Plan(arguments) => plan::run(arguments, console).await,
        Command::Validate(arguments) => validate::run(arguments, console),
        Command::Types(arguments) => types::run(arguments, console),
        Command::Status(arguments) => status::run(arguments, console).await,
        Command::Reconcile(arguments) => reconcile::run(arguments, console).await,
        Command::Run(arguments) => run::run(arguments, console).await,
        Command::Outputs(arguments) => outputs::run(arguments, console),
        Command::Inventory(arguments) => inventory::run(arguments, console),
        Command::Ssh(arguments) => ssh::run(arguments, console).await,
        Command::Logs(arguments) => logs::run(arguments, console),
        Command::History(arguments) => history::run(arguments, console),
        Command::Report(arguments) => report::run(arguments, console),
        Command::Graph(arguments) => graph::run(arguments, console).await,
        Command::Completions(arguments) => completions::run(arguments, console),
        Command::List => list::run(console),
        Command::Import(arguments) => import::run(arguments, console).await,
        Command::Forget(arguments) => forget::run(arguments, console),
        Command::State(command) => state::run(command, console),
        Command::Package(arguments) => package::run(arguments, console),
        Command::Setup(arguments) => setup::run(arguments, console),
        Command::Doctor(arguments) => doctor::run(arguments, console).await,
    }
}
