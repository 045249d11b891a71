//! A proxy before one of the lab's clouds, which commits the faults that it is told to.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};

use super::{Project, RUNTIME, Ran, lab, repository};

pub struct Proxy {
    process: Child,
    said: Receiver<String>,
    url: String,
}

impl Proxy {
    pub fn start(faults: &[&str]) -> Self {
        lab::inventory();
        let mut python = Command::new(RUNTIME.python());
        python.arg(repository("tests/cli/fixtures/faulty_proxy.py")).args(faults);
        let mut process = python.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let (say, said) = mpsc::channel();
        std::thread::spawn(move || lines.try_for_each(|line| say.send(line.unwrap())));
        let url = format!("http://127.0.0.1:{}", said.recv().unwrap());
        Self { process, said, url }
    }

    pub fn spawn(&self, project: &Project, line: &str) -> Child {
        project.command(line).env("http_proxy", &self.url).spawn().unwrap()
    }

    pub fn run(&self, project: &Project, line: &str) -> Ran {
        Ran::after(self.spawn(project, line))
    }

    /// Whether it has committed a fault since the last call.
    pub fn has_struck(&self) -> bool {
        self.said.try_iter().count() > 0
    }

    pub fn committed(mut self) -> BTreeSet<String> {
        self.process.kill().unwrap();
        self.said.iter().collect()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
