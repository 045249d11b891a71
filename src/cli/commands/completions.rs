//! `completions`: a shell's completion script, the answers to that script, and the manual pages.

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{Arg, Command, ValueHint};
use clap_complete::env::{CompleteEnv, Shells};
use clap_complete::{ArgValueCandidates, CompletionCandidate};

use crate::cli::cluster::{Intent, Opened};
use crate::cli::{Console, Error, Result, command};
use crate::provider::Provider;
use crate::resource::Deployment;
use crate::state::ClusterDir;

/// The script sets it when it calls clouni for candidates.
const VARIABLE: &str = "CLOUNI_COMPLETE";

#[derive(clap::Args)]
#[command(after_help = "The script completes the names of clusters, nodes and outputs too.

Examples:
  source <(clouni completions bash)      # in ~/.bashrc; likewise for zsh
  clouni completions fish | source       # in ~/.config/fish/config.fish
  clouni completions --man ~/.local/share/man/man1")]
pub struct Arguments {
    /// The shell to print a script for
    #[arg(required_unless_present = "man", value_parser = PossibleValuesParser::new(Shells::builtins().names()))]
    shell: Option<String>,
    /// Write a manual page for each command into this folder instead
    #[arg(long, value_name = "FOLDER", conflicts_with = "shell")]
    man: Option<PathBuf>,
}

pub fn run(arguments: Arguments, console: &Console) -> Result {
    if let Some(folder) = arguments.man {
        let written = std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(command(), &folder));
        return written.map_err(|error| {
            Error::Failed(format!("cannot write to `{}`: {error}", folder.display()))
        });
    }
    let (shells, mut script) = (Shells::builtins(), Vec::new());
    let shell = arguments.shell.and_then(|name| shells.completer(&name));
    let shell = shell.expect("clap admits only these shells");
    shell
        .write_registration(VARIABLE, "clouni", "clouni", "clouni", &mut script)
        .expect("it is memory");
    console.print(String::from_utf8_lossy(&script))
}

/// If the script is the caller, prints the candidates and exits.
pub fn answer_the_shell() {
    CompleteEnv::with_factory(|| with_candidates(command())).var(VARIABLE).complete();
}

fn with_candidates(command: Command) -> Command {
    let name = command.get_name().to_owned();
    let offer = |argument: Arg| {
        let value_name = argument.get_value_names().and_then(|names| names.first());
        let value_name = value_name.map_or("", |name| name.as_str());
        let names: fn() -> Option<Vec<String>> = match (argument.get_id().as_str(), value_name) {
            ("cluster_name" | "input_from", _) => clusters,
            ("node", _) | (_, "NODE") => nodes,
            ("name", _) if name == "outputs" => {
                || Some(deployment()?.outputs.into_keys().collect())
            }
            ("provider", _) => || Some(Provider::ALL.map(|it| it.name().into()).into()),
            (_, "FILE" | "PATH") => return argument.value_hint(ValueHint::AnyPath),
            (_, "DIR" | "FOLDER") => return argument.value_hint(ValueHint::DirPath),
            _ => return argument,
        };
        let candidates =
            move || names().into_iter().flatten().map(CompletionCandidate::new).collect();
        argument.add(ArgValueCandidates::new(candidates))
    };
    command.mut_args(offer).mut_subcommands(with_candidates)
}

/// What the line gives for an option. The line is unfinished, so the real parser may refuse it.
fn typed(short: Option<&str>, long: &str) -> Option<String> {
    let words: Vec<_> = std::env::args_os().filter_map(|word| word.into_string().ok()).collect();
    // bash hands `--option=value` over as three words.
    let mut words = words.into_iter().filter(|word| word != "=");
    let rest = words.find_map(|word| {
        let rest = word.strip_prefix(long).or_else(|| word.strip_prefix(short?))?;
        Some(rest.trim_start_matches('=').to_owned())
    })?;
    if rest.is_empty() { words.next() } else { Some(rest) }
}

fn console() -> Option<Console> {
    use clap::{Args, FromArgMatches};
    let options = typed(None, "--state-dir").map(|folder| format!("--state-dir={folder}"));
    let parser = Console::augment_args(Command::new("clouni")).no_binary_name(true);
    Console::from_arg_matches(&parser.try_get_matches_from(options).ok()?).ok()
}

fn clusters() -> Option<Vec<String>> {
    let all = ClusterDir::all(&console()?.state_dir().ok()?).ok()?;
    Some(all.into_iter().map(|dir| dir.name.to_string()).collect())
}

fn deployment() -> Option<Deployment> {
    let name = typed(Some("-c"), "--cluster-name")?.parse().ok()?;
    Some(Opened::live(&console()?, &name, Intent::Read).ok()?.state.deployment)
}

fn nodes() -> Option<Vec<String>> {
    Some(deployment()?.nodes.keys().map(ToString::to_string).collect())
}
