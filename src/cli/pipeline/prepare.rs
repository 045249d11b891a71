//! All that `plan`, `deploy` and `import` do before there is a plan.

use std::collections::BTreeSet;

use super::compile::compile;
use super::survey::{self, Extent};
use crate::address::Selector;
use crate::apply::Session;
use crate::cli::cluster::{self, Intent, Opened};
use crate::cli::options::{Access, Approval, Definition, Named, Running, Steering};
use crate::cli::selection::expand;
use crate::cli::{Console, Error, Result};
use crate::diagnostic::Diagnostics;
use crate::plan::Request;
use crate::provider::typed::Jinja;
use crate::provider::{Context, controller};
use crate::resource::{Deployment, Listings};
use crate::topology::Topology;
use crate::value::Value;

#[derive(Clone, Debug, clap::Args)]
pub struct Wanted {
    #[command(flatten)]
    pub named: Named,
    #[command(flatten)]
    pub definition: Definition,
    #[command(flatten)]
    pub access: Access,
    #[command(flatten)]
    pub running: Running,
}

/// A template that is sound, as far as can be told without a cloud.
pub struct Compiled {
    pub opened: Opened,
    pub session: Session,
    pub topology: Topology,
    pub wanted: Deployment,
}

impl Wanted {
    /// For a command that changes nothing, and so takes no lock.
    pub fn compile(&self, console: &Console) -> Result<Compiled> {
        self.compile_with(console, Intent::Read, &Approval::default())
    }

    pub fn lock_and_compile(&self, console: &Console, approval: &Approval) -> Result<Compiled> {
        self.compile_with(console, Intent::Change { wait: self.running.wait() }, approval)
    }

    fn compile_with(
        &self,
        console: &Console,
        intent: Intent,
        approval: &Approval,
    ) -> Result<Compiled> {
        let stop = self.running.stop();
        loop {
            let mut opened = self.open(console, intent)?;
            let (topology, wanted) = compile(console, &mut opened, &self.definition)?;
            // A new cluster is locked only now, so that a faulty template leaves no folder.
            if let (Intent::Change { wait }, None) = (intent, &opened.lock) {
                opened.lock = Some(cluster::lock(&opened.dir, wait)?);
                if opened.dir.was_used() {
                    // Another run has made the cluster in the meantime.
                    continue;
                }
            }
            let session =
                self.running.session(console, &opened, &wanted.project.root, &stop, approval);
            return Ok(Compiled { opened, session, topology, wanted });
        }
    }

    /// The cluster, with these options laid over what it remembers.
    fn open(&self, console: &Console, intent: Intent) -> Result<Opened> {
        let name = &self.named.cluster_name;
        let mut opened = match self.definition.template_file {
            Some(_) => Opened::any(console, name, intent)?,
            None => Opened::live(console, name, intent).map_err(|error| match error {
                Error::Usage(text) => {
                    Error::Usage(format!("{text}\nA first deploy needs `--template-file`."))
                }
                other => other,
            })?,
        };
        let is_new = opened.is_new();
        self.definition.apply(&mut opened.state.cluster.settings, is_new)?;
        self.access.apply(&mut opened.state.cluster.settings);
        if let Some(variable) = opened.provider()?.cloud_variable().filter(|_| is_new) {
            let settings = &mut opened.state.cluster.settings;
            settings.cloud = settings.cloud.take().or_else(|| std::env::var(variable).ok());
        }
        Ok(opened)
    }
}

impl Compiled {
    /// Completes `wanted` with the cloud's resources. Also says whether the cloud was asked.
    pub async fn place(
        &mut self,
        console: &Console,
        trusts_state: bool,
    ) -> Result<(Listings, bool)> {
        survey::catalog(&mut self.opened)?;
        self.render().await?;
        let public_key = self.public_key().await?;
        let remembered = trusts_state.then(|| survey::remembered(&self.opened)).flatten();
        let was_asked = remembered.is_none();
        let in_controller =
            super::controller::survey(&self.session, &mut self.opened, &self.topology).await?;
        let mut listings = match remembered {
            Some(listings) => listings,
            None => {
                survey::survey(&self.session, &mut self.opened, Extent::Everything(&self.topology))
                    .await?
            }
        };
        listings.extend(in_controller);
        self.place_among(console, &listings, public_key)?;
        self.examine(console, &listings).await?;
        Ok((listings, was_asked))
    }

    pub fn place_among(
        &mut self,
        console: &Console,
        listings: &Listings,
        public_key: Value,
    ) -> Result {
        let context = Context { state: &self.opened.state, listings, public_key };
        let mut diagnostics = Diagnostics::default();
        self.opened.provider()?.place(&self.topology, &mut self.wanted, &context, &mut diagnostics);
        if !diagnostics.has_errors() {
            let name = self.opened.dir.name.to_string();
            controller::place(&self.topology, &mut self.wanted, &context, &name, &mut diagnostics);
        }
        console.accept(diagnostics)
    }

    /// Gives each piece of a provider template's Jinja its value.
    pub async fn render(&mut self) -> Result {
        let mut hard = Vec::new();
        for jinja in Jinja::all(&mut self.topology, &self.wanted) {
            match jinja.plain_value() {
                Some(value) => jinja.store(value, &mut self.wanted),
                None => hard.push(jinja),
            }
        }
        if hard.is_empty() {
            return Ok(());
        }
        let pieces: Vec<_> =
            hard.iter().map(|it| (it.text.as_str(), it.instance.key.to_string())).collect();
        match crate::apply::render(&self.session, &pieces).await {
            Ok(values) => {
                hard.iter().zip(values).for_each(|(it, value)| it.store(value, &mut self.wanted))
            }
            Err((Some(position), cause)) => {
                return Err(hard[position].failure(&self.topology, &cause).into());
            }
            Err((None, cause)) => {
                return Err(Error::Failed(format!("cannot evaluate Jinja: {cause}")));
            }
        }
        Ok(())
    }

    /// Applies the one-run options. With `--target`, other nodes stay as they were last deployed.
    pub fn steer(&mut self, steering: &Steering) -> Result<Request> {
        let Self { opened, wanted, .. } = self;
        let targets = steering.target.iter().map(|node| Selector { node: node.clone(), key: None });
        let targets = expand(wanted, &Vec::from_iter(targets))?.into_iter().map(|it| it.node);
        let replace = expand(wanted, &steering.replace)?;
        let reconfigure = steering.reconfigure.as_ref().map(|it| expand(wanted, it)).transpose()?;
        let settings = &mut opened.state.cluster.settings;
        settings.protected = steering.protect || (settings.protected && !steering.unprotect);
        let scope: Option<BTreeSet<_>> =
            (!steering.target.is_empty()).then(|| wanted.with_needs(targets));
        if let Some(scope) = &scope {
            let stored = &opened.state.deployment;
            let mut nodes = stored.nodes.clone();
            nodes.extend(
                std::mem::take(&mut wanted.nodes)
                    .into_iter()
                    .filter(|(name, _)| scope.contains(name)),
            );
            wanted.nodes = nodes;
            wanted.rebase();
            for (path, digest) in &stored.project.files {
                wanted.project.files.entry(path.clone()).or_insert_with(|| digest.clone());
            }
        }
        Ok(Request { scope, replace, reconfigure, ..Request::default() })
    }
}
