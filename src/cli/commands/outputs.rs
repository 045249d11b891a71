//! `outputs`: print the values that a template offers.

use std::io::IsTerminal;

use crate::cli::cluster::{Intent, Opened};
use crate::cli::options::Named;
use crate::cli::{Console, Error, Result};
use crate::value::{Map, Value};
use crate::view::{printable, printable_json};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  curl \"$(clouni outputs -c demo url)\"")]
pub struct Arguments {
    /// Print the bare value of this one
    name: Option<String>,
    #[command(flatten)]
    named: Named,
    /// Print sensitive values in clear
    #[arg(long)]
    show_secrets: bool,
}

pub fn run(arguments: Arguments, console: &Console) -> Result {
    let opened = Opened::live(console, &arguments.named.cluster_name, Intent::Read)?;
    let world = opened.world();
    let show = |value: &Value| {
        if arguments.show_secrets { value.to_json() } else { value.to_masked_json() }
    };
    let Some(name) = &arguments.name else {
        let outputs = all(&opened);
        return match console.json {
            true => console.print_json(&show(&Value::Map(outputs))),
            false => console.print(lines(&outputs, show)),
        };
    };
    let declared = &world.deployment.outputs;
    let output =
        declared.get(name).ok_or_else(|| Error::unknown("output", name, declared.keys()))?;
    let value = output
        .evaluate(&world.view(None))
        .map_err(|error| Error::Failed(format!("output `{name}`: {error}")))?;
    match show(&value) {
        serde_json::Value::String(text) if !console.json => {
            // A script gets the value byte for byte.
            let shown = if std::io::stdout().is_terminal() { printable(&text) } else { text };
            console.print(shown + "\n")
        }
        json => console.print(printable_json(json) + "\n"),
    }
}

/// An output with no value is null.
fn all(opened: &Opened) -> Map {
    let (world, mut set) = (opened.world(), opened.world().outputs());
    world
        .deployment
        .outputs
        .keys()
        .map(|name| (name.clone(), set.swap_remove(name).unwrap_or_default()))
        .collect()
}

fn lines(outputs: &Map, show: impl Fn(&Value) -> serde_json::Value) -> String {
    let line = |(name, value): (&String, &Value)| match show(value) {
        serde_json::Value::String(text) if !text.contains('\n') => format!("{name} = {text}\n"),
        json => format!("{name} = {json}\n"),
    };
    printable(&outputs.iter().map(line).collect::<String>())
}

pub fn after_deploy(console: &Console, opened: &Opened) -> Result {
    let (world, outputs) = (opened.world(), all(opened));
    for (name, output) in &world.deployment.outputs {
        if let Err(error) = output.evaluate(&world.view(None)) {
            console.warn(format_args!("output `{name}`: {error}"));
        }
    }
    console.event(|| serde_json::json!({"event": "outputs", "outputs": Value::Map(outputs.clone()).to_masked_json()}));
    if console.json || console.is_quiet() {
        Ok(())
    } else {
        console.print(lines(&outputs, Value::to_masked_json))
    }
}
