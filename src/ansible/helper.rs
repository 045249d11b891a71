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

    /// As [`Self::helper`], for one that may run a script of the user's, which may hang. All its
    /// processes end with clouni, provided that its standard output is a pipe.
    pub fn tethered_helper(&self, program: &str) -> Command {
        let mut python = self.helper("python");
        python.arg("-I").arg(self.assets.runner().with_file_name("tether.py"));
        python.arg(self.runtime.program(program));
        python
    }
}
