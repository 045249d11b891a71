//! The programs other than the runner that clouni starts in the runtime, each for one answer.

use std::process::{Command, Stdio};

use super::Launch;

impl Launch {
    /// One of the runtime's programs, which sees Ansible's settings as a step would.
    pub(super) fn helper(&self, program: &str) -> Command {
        let mut command = Command::new(self.runtime.program(program));
        command.envs(self.environment.clone()).current_dir(self.assets.root()).stdin(Stdio::null());
        command
    }
}
