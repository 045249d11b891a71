//! Groups of options that several commands share.

mod executor;
mod parse;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

pub use self::parse::duration;
use self::parse::{
    absolute, checked, existing_path, inventory, network, pair, secret, secret_source, vault_id,
};
use super::{Error, Result};
use crate::address::{ClusterName, NodeName, Selector};
use crate::ansible::Mode;
use crate::provider::Provider;
use crate::ssh;
use crate::state::{SecretSource, Settings};

#[derive(Clone, Debug, clap::Args)]
pub struct Named {
    /// The cluster's name
    #[arg(short, long, value_name = "NAME")]
    pub cluster_name: ClusterName,
}

/// What a cluster is made from. It remembers all of these.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Definition (remembered)")]
pub struct Definition {
    /// A template or a CSAR. Without it, the last deploy's template and inputs are used
    #[arg(short, long, value_name = "FILE")]
    pub template_file: Option<PathBuf>,
    /// `hosts` (the default), `openstack`, `amazon`, `azure`, `gcp` or `kubernetes`
    #[arg(short, long)]
    pub provider: Option<Provider>,
    /// An input, typed by its declaration
    #[arg(short, long = "input", value_name = "K=V", value_parser = pair)]
    pub input: Vec<(String, String)>,
    /// A YAML or JSON file of inputs, vaulted or not. Later files win, then `--input`
    #[arg(long, value_name = "FILE", value_parser = existing_path())]
    inputs: Vec<PathBuf>,
    /// Offer that cluster's outputs as inputs, below all others
    #[arg(long, value_name = "CLUSTER")]
    input_from: Vec<ClusterName>,
    /// A sensitive input, read afresh on each run
    #[arg(long, value_name = "K=env:VAR|K=file:PATH", value_parser = secret)]
    pub secret: Vec<(String, SecretSource)>,
    /// Existing hosts, in any form that Ansible reads. A Compute takes the host or group of its name
    #[arg(long, value_name = "PATH", value_parser = inventory)]
    inventory: Vec<String>,
    /// Put before the name of all that the cluster creates. It cannot change later
    #[arg(long, value_name = "PREFIX")]
    name_prefix: Option<String>,
    /// The key that new servers accept [default: your usual key, else one made for the cluster]
    #[arg(long, value_name = "FILE", value_parser = existing_path())]
    public_key_path: Option<PathBuf>,
    /// Admit SSH to new servers from this network
    #[arg(long, value_name = "CIDR", value_parser = network)]
    ssh_from: Vec<String>,
    /// Which of a host's addresses is used if it has both
    #[arg(long, value_name = "ATTRIBUTE", value_parser = ["public_address", "private_address"])]
    host_parameter: Option<String>,
    #[arg(skip)]
    pub is_provider_template: bool,
}

/// How the cloud, the hosts and vaults are reached. A cluster remembers these too.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Access (remembered)")]
pub struct Access {
    /// An entry of `clouds.yaml`, an AWS or Azure profile, a configuration of gcloud or a context of Kubernetes [default: the last deploy's, else the environment's]
    #[arg(long, value_name = "NAME")]
    cloud: Option<String>,
    /// The login on hosts [default: the last deploy's, else $OPERA_SSH_USER]
    #[arg(long, value_name = "USER", value_parser = checked(ssh::is_user_name, "a user's name"))]
    ssh_user: Option<String>,
    /// The private key for hosts [default: the last deploy's, else $OPERA_SSH_IDENTITY_FILE]
    #[arg(long, value_name = "FILE", value_parser = existing_path())]
    ssh_key: Option<PathBuf>,
    /// xOpera's variables, which yield to the two options above and to what is remembered
    #[arg(long, hide = true, env = "OPERA_SSH_USER", value_name = "OPERA_SSH_USER", value_parser = checked(|user| user.is_empty() || ssh::is_user_name(user), "a user's name"))]
    default_ssh_user: Option<String>,
    #[arg(long, hide = true, env = "OPERA_SSH_IDENTITY_FILE")]
    default_ssh_key: Option<String>,
    /// Reach hosts through this one; `none` to stop
    #[arg(long, value_name = "[USER@]HOST[:PORT]", value_parser = checked(ssh::is_jump, "`[user@]host[:port]`"))]
    jump: Option<String>,
    /// The password for logging in to hosts, read afresh on each run
    #[arg(long, value_name = "env:VAR|file:PATH", value_parser = secret_source)]
    ssh_password: Option<SecretSource>,
    /// The password for `become`, read afresh on each run
    #[arg(long, value_name = "env:VAR|file:PATH", value_parser = secret_source)]
    become_password: Option<SecretSource>,
    #[command(flatten)]
    pub executor: executor::Choice,
    /// As in Ansible
    #[arg(long, value_name = "FILE", value_parser = existing_path())]
    vault_password_file: Vec<PathBuf>,
    /// As in Ansible
    #[arg(long, value_name = "[ID@]FILE", value_parser = vault_id)]
    vault_id: Vec<String>,
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "This run")]
pub struct Running {
    /// Operations at once [default: four for each core, from 8 to 32]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Operations at once on each SSH host [default: 1]
    #[arg(long, value_name = "N")]
    pub jobs_per_host: Option<NonZeroUsize>,
    /// How Ansible runs. The results are the same
    #[arg(long, value_enum, default_value_t, env = "CLOUNI_RUNNER", hide_env_values = true)]
    pub runner: Mode,
    /// Wait this long for another run to end, such as `90s` or `5m`
    #[arg(long, value_name = "TIME", value_parser = duration, default_value = "0")]
    pub lock_timeout: Duration,
    /// Stop the run after this long, with exit status 1
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub timeout: Option<Duration>,
    /// Wait this long for a host to answer SSH [default: 5m for a new server, else 20s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub ssh_timeout: Option<Duration>,
}

/// What `plan` and `deploy` do beyond the template.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "This run")]
pub struct Steering {
    /// Trust state, and ask the cloud for nothing that the last deploy has seen
    #[arg(long)]
    pub no_refresh: bool,
    /// Run `configure` and `start` though unchanged, on this node or on all
    #[arg(long, value_name = "NODE", num_args = 0..=1, require_equals = true)]
    pub reconfigure: Option<Vec<Selector>>,
    /// Only this node and what it needs
    #[arg(long, value_name = "NODE")]
    pub target: Vec<NodeName>,
    /// Replace this node, or one instance such as `web[2]`
    #[arg(long, value_name = "NODE")]
    pub replace: Vec<Selector>,
    /// From now on, refuse whatever would delete or replace any part of the cluster
    #[arg(long, conflicts_with = "unprotect")]
    pub protect: bool,
    /// Lift `--protect`
    #[arg(long)]
    pub unprotect: bool,
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Approval")]
pub struct Approval {
    /// Approve deleting, replacing and running a `create` again
    #[arg(short, long)]
    pub yes: bool,
    /// Approve only the plan that printed this digest
    #[arg(long, value_name = "DIGEST")]
    pub expect: Option<String>,
    /// Drop the teardown operations of hosts that do not answer
    #[arg(long)]
    pub skip_unreachable: bool,
    /// Drop every teardown operation that fails
    #[arg(long)]
    pub force: bool,
}

impl Definition {
    /// Refuses to change what makes a cluster the one that it is.
    pub fn check_identity(&self, settings: &Settings) -> Result {
        let Settings { provider, name_prefix, .. } = settings;
        if self.provider.is_some_and(|given| given.name() != provider) {
            Err(Error::Refused(format!(
                "the cluster is on the provider `{provider}`, and cannot move"
            )))
        } else if self.name_prefix.as_ref().is_some_and(|given| given != name_prefix) {
            Err(Error::Refused(format!(
                "the cluster's name prefix is `{name_prefix}`, and cannot change"
            )))
        } else {
            Ok(())
        }
    }

    /// Lays the options over what the cluster remembers. `is_new` if it remembers nothing.
    pub fn apply(&self, settings: &mut Settings, is_new: bool) -> Result {
        if is_new {
            settings.provider = self.provider.unwrap_or_default().name().into();
            settings.name_prefix = self.name_prefix.clone().unwrap_or_default();
        }
        self.check_identity(settings)?;
        if let Some(template) = &self.template_file {
            let bad = |error| Error::Usage(format!("cannot use `{}`: {error}", template.display()));
            let template = absolute(template.clone()).map_err(bad)?;
            settings.evaluates_jinja &= template == settings.template;
            settings.template = template;
            (settings.inputs_from, settings.input_files, settings.inputs, settings.secrets) =
                Default::default();
        }
        settings.evaluates_jinja |= self.is_provider_template;
        replace_if_given(&mut settings.inputs_from, &self.input_from);
        replace_if_given(&mut settings.input_files, &self.inputs);
        replace_if_given(&mut settings.inventories, &self.inventory);
        replace_if_given(&mut settings.ssh_from, &self.ssh_from);
        for (name, text) in &self.input {
            settings.secrets.remove(name);
            settings.inputs.insert(name.clone(), text.as_str().into());
        }
        for (name, source) in &self.secret {
            settings.inputs.shift_remove(name);
            settings.secrets.insert(name.clone(), source.clone());
        }
        settings.public_key_path = self.public_key_path.clone().or(settings.public_key_path.take());
        if let Some(attribute) = &self.host_parameter {
            settings.prefers_private_address = attribute == "private_address";
        }
        Ok(())
    }
}

impl Access {
    pub fn apply(&self, settings: &mut Settings) {
        settings.cloud = self.cloud.clone().or(settings.cloud.take());
        settings.jump = self.jump.clone().or(settings.jump.take()).filter(|jump| jump != "none");
        settings.ssh_password = self.ssh_password.clone().or(settings.ssh_password.take());
        settings.become_password = self.become_password.clone().or(settings.become_password.take());
        self.executor.apply(&mut settings.executor);
        let user = self.default_ssh_user.clone().filter(|user| !user.is_empty());
        let key = self.default_ssh_key.as_ref().and_then(|key| std::path::absolute(key).ok());
        settings.ssh_user = self.ssh_user.clone().or(settings.ssh_user.take()).or(user);
        settings.ssh_key = self.ssh_key.clone().or(settings.ssh_key.take()).or(key);
        let files = self
            .vault_password_file
            .iter()
            .map(|file| format!("--vault-password-file={}", file.display()));
        let vault: Vec<_> =
            files.chain(self.vault_id.iter().map(|id| format!("--vault-id={id}"))).collect();
        replace_if_given(&mut settings.vault_arguments, &vault);
    }
}

fn replace_if_given<T: Clone>(remembered: &mut Vec<T>, given: &[T]) {
    if !given.is_empty() {
        *remembered = given.into();
    }
}

impl Steering {
    /// `--target` with `--delete` must not be taken for "delete everything".
    pub fn reject_with_delete(&self) -> Result {
        let is_plain = self.target.is_empty()
            && self.replace.is_empty()
            && self.reconfigure.is_none()
            && !self.protect
            && !self.unprotect;
        let text = "`--delete` removes the whole cluster, and takes no `--target`, `--replace`, `--reconfigure`, `--protect` or `--unprotect`";
        is_plain.ok_or_else(|| Error::Usage(text.into()))
    }
}
