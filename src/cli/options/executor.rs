//! Choosing the machine that runs Ansible, by clouni's option or by Python Clouni's.

use crate::ssh::{self, Login};

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Choice {
    /// Run Ansible on that machine, over SSH; `localhost` for this one
    #[arg(long, value_name = "[USER@]HOST[:PORT]", value_parser = login)]
    executor: Option<Login>,
    /// As `--executor`, with the user from GRPC_COTEA_HOST_USER. The port is not used
    #[arg(long, value_name = "HOST:PORT", value_parser = endpoint)]
    #[arg(env = "GRPC_COTEA_ENDPOINT", hide_env_values = true)]
    grpc_cotea_endpoint: Option<Endpoint>,
}

/// `None` for a variable that is set and empty.
#[derive(Clone, Debug)]
struct Endpoint(Option<Login>);

impl Choice {
    /// The executor that is asked for, which may be this machine.
    pub fn given(&self) -> Option<&Login> {
        self.executor.as_ref().or_else(|| self.grpc_cotea_endpoint.as_ref()?.0.as_ref())
    }

    /// The same host again keeps its user and port, unless they are given.
    pub fn apply(&self, remembered: &mut Option<String>) {
        let Some(mut given) = self.given().cloned() else { return };
        let known = remembered.as_deref().and_then(Login::parse);
        if let Some(known) = known.filter(|known| known.address == given.address) {
            (given.user, given.port) = (given.user.or(known.user), given.port.or(known.port));
        }
        let is_here = given.address == ssh::LOCAL && given.user.is_none() && given.port.is_none();
        *remembered = (!is_here).then(|| given.to_string());
    }
}

fn login(text: &str) -> std::result::Result<Login, &'static str> {
    Login::parse(text).ok_or("expected `[user@]host[:port]`")
}

fn endpoint(text: &str) -> std::result::Result<Endpoint, &'static str> {
    if text.is_empty() {
        return Ok(Endpoint(None));
    }
    let address = Login::parse(text).ok_or("expected `host:port`")?.address;
    if address == ssh::LOCAL || address.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback()) {
        return Ok(Endpoint(Login::parse(ssh::LOCAL)));
    }
    let user = std::env::var("GRPC_COTEA_HOST_USER").ok().filter(|user| !user.is_empty());
    if !user.as_deref().is_none_or(ssh::is_user_name) {
        return Err("GRPC_COTEA_HOST_USER is not a user's name");
    }
    Ok(Endpoint(Some(Login { address, user, ..Login::default() })))
}
