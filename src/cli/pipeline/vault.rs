//! Files of inputs, which Ansible Vault may have encrypted as a whole or value by value.

use std::path::Path;
use std::sync::Arc;

use crate::ansible::Mode;
use crate::cli::launch::launch;
use crate::cli::{Console, Error, Result};
use crate::diagnostic::{Diagnostic, Diagnostics, Source, Span};
use crate::state::Settings;
use crate::topology::Inputs;
use crate::yaml::{self, Kind, Node};

pub struct Vaults<'a> {
    pub console: &'a Console,
    pub settings: &'a Settings,
    pub project: &'a Path,
}

impl Vaults<'_> {
    pub fn add_inputs(
        &self,
        path: &Path,
        inputs: &mut Inputs,
        diagnostics: &mut Diagnostics,
    ) -> Result {
        let source = yaml::read_source(path)?;
        let mut unseal = |sealed: &str, span: &Span| {
            let place = format!("{}:{}", path.display(), span.position().0);
            self.open(sealed, &place).map_err(|error| Diagnostic::error(error.to_string()))
        };
        if source.text.starts_with("$ANSIBLE_VAULT") {
            let place = path.display().to_string();
            let source = Source { path: path.into(), text: self.open(&source.text, &place)? };
            let root = yaml::parse_with_vaults(Arc::new(source), &mut unseal);
            inputs.add_secret_file(root.map_err(Diagnostic::without_excerpt)?, diagnostics);
            return Ok(());
        }
        let sealed = yaml::parse_with_vaults(source.clone(), &mut |sealed, _| Ok(sealed.into()))
            .map_err(Diagnostic::without_excerpt)?;
        let opened =
            yaml::parse_with_vaults(source, &mut unseal).map_err(Diagnostic::without_excerpt)?;
        inputs.add_file(opened.clone(), diagnostics);
        for entry in opened.as_map().unwrap_or_default() {
            match entry.value.as_text() {
                _ if sealed.get(&entry.key).is_some_and(|it| it.has_same_content(&entry.value)) => {
                }
                // A vault holds text, which the input's type then reads.
                Some(text) => inputs.set_secret(&entry.key, text),
                None => {
                    let alone =
                        Node { span: opened.span.clone(), kind: Kind::Map([entry.clone()].into()) };
                    inputs.add_secret_file(alone, diagnostics);
                }
            }
        }
        Ok(())
    }

    fn open(&self, sealed: &str, place: &str) -> Result<String> {
        let launch = launch(self.console, self.settings, self.project, Mode::default())?;
        let run = || {
            let file = tempfile::NamedTempFile::new()?;
            std::fs::write(&file, sealed)?;
            let mut vault = launch.tethered_helper("ansible-vault");
            vault.args(["decrypt", "--output=-"]).args(&self.settings.vault_arguments);
            // Ansible's variables may name a password file relative to the caller's folder.
            let output = vault.arg(file.path()).current_dir(".").output();
            output.map(|output| (output, file.path().display().to_string()))
        };
        let (output, copy) = run().map_err(|error| failure(place, &error.to_string()))?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr).replace(&copy, place);
            let no_password = said
                .contains("password prompt")
                .then_some("give `--vault-password-file` or `--vault-id`");
            return Err(failure(place, no_password.unwrap_or(&said)));
        }
        String::from_utf8(output.stdout).map_err(|error| failure(place, &error.to_string()))
    }
}

fn failure(place: &str, cause: &str) -> Error {
    Error::Usage(format!("cannot open the vault `{place}`: {}", cause.trim()))
}
