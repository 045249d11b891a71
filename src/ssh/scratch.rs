//! A run's private folder, which goes with the run however that ends.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

/// Its path is short enough for a socket. The SSH connections whose sockets it holds end with it.
#[derive(Debug)]
pub struct Scratch {
    path: PathBuf,
    /// Cleaning up is another process's job, as clouni can do nothing after a KILL.
    janitor: Child,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        Self::make().map_err(|error| {
            io::Error::new(error.kind(), format!("cannot make a folder in /tmp: {error}"))
        })
    }

    fn make() -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder.prefix("clouni-").permissions(Permissions::from_mode(0o700));
        let folder = builder.tempdir_in("/tmp")?;
        let mut janitor = Command::new("/bin/sh");
        janitor.args(["-c", include_str!("janitor.sh"), "janitor"]).arg(folder.path());
        janitor.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let janitor = janitor.process_group(0).current_dir("/").spawn()?;
        Ok(Self { path: folder.keep(), janitor })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Should clouni be killed, the folder stays until this process has ended too.
    pub fn outlast(&self, pid: u32) {
        self.tell(&pid.to_string());
    }

    fn tell(&self, line: &str) {
        let mut input = self.janitor.stdin.as_ref().expect("it is piped");
        _ = input.write_all(format!("{line}\n").as_bytes());
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.tell("done");
        // This closes its input first.
        _ = self.janitor.wait();
    }
}
