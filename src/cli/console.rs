//! The options that every command has, and talking to the user: data on stdout, the rest on stderr.

use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::ArgAction;
use console::style;

use super::{Error, Result};
use crate::diagnostic::Diagnostics;
use crate::runtime;
use crate::view::{Style, printable, printable_json, say, write_patiently};

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "General")]
pub struct Console {
    /// Where clusters are kept [default: $XDG_STATE_HOME/clouni]
    #[arg(
        long,
        global = true,
        env = "CLOUNI_STATE_DIR",
        value_name = "DIR",
        hide_env_values = true
    )]
    state_dir: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Print no progress, and nothing at all from a run that succeeds
    #[arg(short, long, global = true)]
    quiet: bool,
    /// Show each task; repeated, pass as many `-v` to Ansible
    #[arg(short, long, global = true, action = ArgAction::Count)]
    pub verbose: u8,
    /// `debug` is `-v`; `warning` and above are `-q`
    #[arg(long, global = true, value_name = "LEVEL", value_parser = ["debug", "info", "warning", "error", "critical"])]
    log_level: Option<String>,
}

impl Console {
    pub fn state_dir(&self) -> Result<PathBuf> {
        match &self.state_dir {
            Some(dir) => std::path::absolute(dir)
                .map_err(|error| Error::Usage(format!("`--state-dir`: {error}"))),
            None => Ok(runtime::state_dir()?),
        }
    }

    pub fn is_quiet(&self) -> bool {
        self.quiet || matches!(self.log_level.as_deref(), Some("warning" | "error" | "critical"))
    }

    /// How the work before and after a run is shown.
    pub fn background_style(&self) -> Style {
        if self.is_quiet() { Style::Quiet } else { Style::Silent }
    }

    /// How a run that changes things is shown.
    pub fn style(&self) -> Style {
        let tasks = self.verbose > 0 || self.log_level.as_deref() == Some("debug");
        let can_redraw = console::Term::stderr().is_term()
            && std::env::var("TERM").is_ok_and(|term| term != "dumb");
        match () {
            () if self.json => Style::Json,
            () if self.is_quiet() => Style::Quiet,
            () if can_redraw && !tasks => Style::Live,
            () => Style::Plain { tasks },
        }
    }

    /// A reader that has seen enough, such as `head`, is not an error.
    pub fn print(&self, data: impl Display) -> Result {
        match write_patiently(io::stdout().lock(), data.to_string().as_bytes()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::Failed(format!("cannot write to stdout: {error}")))
            }
            _ => Ok(()),
        }
    }

    pub fn print_json(&self, json: &serde_json::Value) -> Result {
        self.print(printable_json(format_args!("{json:#}\n")))
    }

    /// A line among the events of `deploy --json`.
    pub fn event(&self, event: impl FnOnce() -> serde_json::Value) {
        if self.json {
            _ = self.print(printable_json(format_args!("{}\n", event())));
        }
    }

    pub fn note(&self, text: impl Display) {
        if !self.is_quiet() {
            say(text);
        }
    }

    pub fn warn(&self, text: impl Display) {
        self.note(format_args!(
            "{} {}",
            style("warning:").for_stderr().yellow().bold(),
            printable(&text.to_string())
        ));
    }

    /// Fails if there is an error among them, and otherwise shows the warnings.
    pub fn accept(&self, diagnostics: Diagnostics) -> Result {
        if diagnostics.has_errors() {
            return Err(Error::Invalid(diagnostics));
        }
        diagnostics.iter().for_each(|warning| {
            self.note(format_args!("{}\n", warning.render(console::colors_enabled_stderr())))
        });
        Ok(())
    }

    pub fn can_ask(&self) -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    pub fn confirm(&self, question: &str) -> Result {
        _ = write_patiently(io::stderr(), format!("{question} [y/N] ").as_bytes());
        let mut answer = String::new();
        _ = io::stdin().read_line(&mut answer);
        let agrees = ["y", "yes"].contains(&answer.trim().to_lowercase().as_str());
        agrees.ok_or_else(|| Error::Refused("not approved; nothing was changed".into()))
    }

    pub fn say_error(error: &Error) {
        let text = match error {
            Error::Differs => return,
            Error::Invalid(diagnostics) => {
                let rendered: Vec<_> = diagnostics
                    .iter()
                    .map(|d| d.render(console::colors_enabled_stderr()))
                    .collect();
                rendered.join("\n\n")
            }
            _ => format!(
                "{} {}",
                style("error:").for_stderr().red().bold(),
                printable(&error.to_string())
            ),
        };
        say(text);
    }
}
