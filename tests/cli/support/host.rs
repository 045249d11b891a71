//! SSH hosts that one test makes in the lab, and that go with it.

use std::path::PathBuf;
use std::process::Command;

use super::lab::{inventory, lab};
use super::{Ran, eventually};

pub struct Host {
    pub name: String,
    pub address: String,
    behind: Option<String>,
}

/// The private key that every such host accepts, for `ubuntu`.
pub fn key() -> PathBuf {
    inventory().with_file_name("key")
}

impl Host {
    /// `place` is the end of its address, such as `3.1`, and makes its name too.
    pub fn new(place: &str) -> Self {
        Self::starting(place, &[]).awaited()
    }

    /// One that only `bastion` reaches, so that others may have the same address.
    pub fn behind(bastion: &Self, place: &str) -> Self {
        let name = format!("{}-{}", bastion.name, place.replace('.', "-"));
        let mut host = Self::add(name, place, &["--behind", &bastion.name]);
        host.behind = Some(bastion.address.clone());
        host.awaited()
    }

    /// Its sshd may not be up yet. `options` are those of `lab host add`.
    pub fn starting(place: &str, options: &[&str]) -> Self {
        Self::add(format!("t{}", place.replace('.', "-")), place, options)
    }

    fn add(name: String, place: &str, options: &[&str]) -> Self {
        let public = std::fs::read_to_string(key().with_extension("pub")).unwrap();
        lab(&[&["host", "add", &name, "--key", public.trim()], options].concat());
        let host = Self { name, address: format!("198.19.{place}"), behind: None };
        host.plug_in(true);
        host
    }

    fn awaited(self) -> Self {
        eventually("the host's sshd", || self.ssh("true").output().unwrap().status.success());
        self
    }

    pub fn plug_in(&self, is_plugged: bool) {
        lab(&["host", "address", &self.name, if is_plugged { &self.address } else { "" }]);
    }

    pub fn ssh(&self, script: &str) -> Command {
        let options = format!(
            "-F /dev/null -i {} -l ubuntu -oBatchMode=yes -oStrictHostKeyChecking=no -oUserKnownHostsFile=/dev/null -oLogLevel=ERROR",
            key().display()
        );
        let proxy =
            self.behind.iter().map(|at| format!("-oProxyCommand=ssh {options} -W %h:%p {at}"));
        let mut ssh = Command::new("ssh");
        ssh.args(options.split(' ')).args(proxy).args([&self.address, script]);
        ssh
    }

    /// Runs a shell script there as `ubuntu`, and returns what it prints.
    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        Ran::of(self.ssh(script).output().unwrap()).with_status(0).stdout.trim().into()
    }

    /// Empty if the file does not exist.
    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        self.run(&format!("! test -e {path} || cat {path}"))
    }

    /// How many logins its sshd has accepted.
    pub fn logins(&self) -> usize {
        let folder = PathBuf::from(std::env::var_os("CLOUNI_LAB_DIR").unwrap());
        let log = std::fs::read_to_string(folder.join(format!("log/host-{}.log", self.name)));
        log.unwrap().matches("Accepted ").count()
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let mut remove = Command::new(super::repository("tests/lab/lab"));
        _ = remove.args(["host", "remove", &self.name]).output();
    }
}
