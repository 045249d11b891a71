//! `graph`: draw the steps of a deployment and the order between them.

use crate::cli::cluster::{Intent, Opened};
use crate::cli::pipeline::prepare::Wanted;
use crate::cli::{Console, Result};
use crate::plan::Graph;
use crate::view::{Notation, graph_text};

#[derive(clap::Args)]
#[command(mut_arg("cluster_name", |name| name.required(false).default_value("default")))]
#[command(after_help = "With a template it draws that; without, the cluster's last deploy.

Examples:
  clouni graph -c demo | dot -Tsvg > demo.svg
  clouni graph -t app.yaml --format mermaid")]
pub struct Arguments {
    #[arg(long, value_enum, default_value_t)]
    format: Notation,
    #[command(flatten)]
    wanted: Wanted,
}

pub async fn run(Arguments { format, wanted }: Arguments, console: &Console) -> Result {
    let deployment = if wanted.definition.template_file.is_some() {
        let mut compiled = wanted.compile(console)?;
        let placed = compiled.place(console, false).await;
        compiled.session.close().await;
        placed.map(|_| compiled.wanted)?
    } else {
        Opened::live(console, &wanted.named.cluster_name, Intent::Read)?.state.deployment
    };
    console.print(graph_text(&Graph::new(&deployment)?, format))
}
