//! A project in a folder of its own, and running clouni on it as a user would.

pub mod browser;
pub mod host;
pub mod lab;
pub mod proxy;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use clouni::runtime::{self, Runtime};
use serde_json::Value as Json;
use tempfile::TempDir;

/// Makes a test of each runner from functions that take a [`Project`].
macro_rules! under_both_runners {
    ($($test:ident),* $(,)?) => {
        mod warm {
            $(#[test] fn $test() { super::$test(crate::support::Project::new()) })*
        }
        mod plain {
            $(#[test] fn $test() { super::$test(crate::support::Project::new().with_env("CLOUNI_RUNNER", "plain")) })*
        }
    };
}

pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::ensure(&|_| ()).unwrap());

/// A Compute that is this machine, as a line of `node_templates`.
pub const MACHINE: &str = "machine: {type: Compute, attributes: {public_address: localhost}}";

pub struct Project {
    folder: TempDir,
    environment: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Ran {
    /// As a shell gives it, so 128+n after signal n.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn new() -> Self {
        let project = Self { folder: TempDir::new().unwrap(), environment: Vec::new() };
        fs::create_dir(project.home()).unwrap();
        project.write("types.yaml", include_str!("../fixtures/types.yaml"));
        project.write("note.yml", include_str!("../fixtures/note.yml"));
        project
    }

    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    /// Within the project. Its name has a space, as users' folders do.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join("my project").join(name)
    }

    pub fn home(&self) -> PathBuf {
        self.folder.path().join("home")
    }

    /// Within the folder of the cluster `test`.
    pub fn state(&self, name: &str) -> PathBuf {
        self.home().join(".local/state/clouni/test").join(name)
    }

    /// The indentation that the lines share is removed, and `$PROJECT` is filled in.
    pub fn write(&self, name: &str, text: &str) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let root = self.path("");
        fs::write(path, dedent(text).replace("$PROJECT/", root.to_str().unwrap())).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn remove(&self, name: &str) {
        let path = self.path(name);
        if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
    }

    /// Writes `template.yaml` from the content of its `topology_template`.
    pub fn topology(&self, topology: &str) {
        let head = "tosca_definitions_version: tosca_simple_yaml_1_3\nimports: [types.yaml]";
        self.write("template.yaml", &format!("{head}\ntopology_template:\n{}", indent(topology)));
    }

    /// Writes `template.yaml` from the content of its `node_templates`, with [`MACHINE`] added.
    pub fn nodes(&self, nodes: &str) {
        self.topology(&format!("node_templates:\n  {MACHINE}\n{}", indent(nodes)));
    }

    /// Replaces the one place in a file that has `old`.
    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert_eq!(text.matches(old).count(), 1, "`{old}` in {text}");
        fs::write(self.path(name), text.replace(old, new)).unwrap();
    }

    /// The lines that operations have noted since the last call.
    pub fn journal(&self) -> Vec<String> {
        let text = fs::read_to_string(self.path("journal")).unwrap_or_default();
        _ = fs::remove_file(self.path("journal"));
        text.lines().map(String::from).collect()
    }

    /// Gives a command the project's folder and a home of its own.
    pub fn prepare(&self, mut command: Command) -> Command {
        for name in [
            "CLOUNI_STATE_DIR",
            "CLOUNI_KEY_FILE",
            "CLOUNI_RUNNER",
            "XDG_STATE_HOME",
            "XDG_CONFIG_HOME",
            "SSH_AUTH_SOCK",
        ] {
            command.env_remove(name);
        }
        command.env("XDG_DATA_HOME", runtime::data_dir().unwrap().parent().unwrap());
        command
            .env("HOME", self.home())
            .env("CLOUNI_RUNTIME", RUNTIME.root())
            .env("PROJECT", self.path(""));
        let built = Path::new(env!("CARGO_BIN_EXE_clouni")).parent().unwrap();
        command.env("PATH", format!("{}:{}", built.display(), std::env::var("PATH").unwrap()));
        command.envs(self.environment.clone()).current_dir(self.path(""));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// `line` is split as a shell would.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.prepare(Command::new(env!("CARGO_BIN_EXE_clouni")));
        command.args(shlex::split(line).unwrap());
        command
    }

    pub fn spawn(&self, line: &str) -> Child {
        self.command(line).spawn().unwrap()
    }

    #[track_caller]
    pub fn exits(&self, status: i32, line: &str) -> Ran {
        Ran::of(self.command(line).output().unwrap()).with_status(status)
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> Ran {
        self.exits(0, line)
    }

    #[track_caller]
    pub fn shell(&self, script: &str) -> Ran {
        Ran::of(self.prepare(Command::new("sh")).args(["-ec", script]).output().unwrap())
            .with_status(0)
    }

    /// Runs clouni on a terminal at which `answer` is typed. Its output ends in `exit=STATUS`.
    #[track_caller]
    pub fn on_terminal(&self, answer: &str, line: &str) -> Ran {
        let code =
            "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
        let (python, clouni) = (RUNTIME.python(), env!("CARGO_BIN_EXE_clouni"));
        self.shell(&format!(
            "echo {answer} | '{}' -c '{code}' '{clouni}' {line} && echo exit=0 || echo exit=$?",
            python.display()
        ))
    }

    /// Deploys `template.yaml` as the cluster `test`, and returns the journal.
    #[track_caller]
    pub fn deploy(&self, options: &str) -> Vec<String> {
        self.run(&format!("deploy -t template.yaml -c test {options}"));
        self.journal()
    }

    #[track_caller]
    pub fn delete(&self) -> Vec<String> {
        self.run("delete -c test");
        self.journal()
    }

    /// The changes of a plan for the cluster `test`, each such as `web[1].server replace`.
    #[track_caller]
    pub fn changes(&self, options: &str) -> Vec<String> {
        let plan = self.run(&format!("plan -c test --json {options}")).json();
        let line = |change: &Json| {
            let instance = Some(&change["instance"])
                .filter(|key| !key.is_null())
                .map(|key| format!("[{key}]"));
            let resource = change["resource"].as_str().map(|role| format!(".{role}"));
            let [node, action] = ["node", "action"].map(|key| change[key].as_str().unwrap());
            format!(
                "{node}{}{} {action}",
                instance.unwrap_or_default(),
                resource.unwrap_or_default()
            )
        };
        plan["changes"].as_array().unwrap().iter().map(line).collect()
    }

    #[track_caller]
    pub fn assert_up_to_date(&self) {
        self.run("plan -c test --exit-code");
    }

    /// One row of `status --json`.
    #[track_caller]
    pub fn status(&self, options: &str, node: &str, instance: u32) -> Json {
        let status = self.run(&format!("status -c test --json {options}")).json();
        let mut rows = status["nodes"].as_array().unwrap().iter();
        rows.find(|row| row["node"] == node && row["instance"] == instance).unwrap().clone()
    }
}

impl Ran {
    pub fn of(output: Output) -> Self {
        use std::os::unix::process::ExitStatusExt;
        let status =
            output.status.code().or(output.status.signal().map(|signal| 128 + signal)).unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status, stdout, stderr }
    }

    pub fn after(child: Child) -> Self {
        Self::of(child.wait_with_output().unwrap())
    }

    #[track_caller]
    pub fn with_status(self, status: i32) -> Self {
        assert_eq!(self.status, status, "\n--- stdout\n{}--- stderr\n{}", self.stdout, self.stderr);
        self
    }

    /// Each text is on stdout or on stderr.
    #[track_caller]
    pub fn says(self, texts: &[&str]) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        for text in texts {
            assert!(all.contains(text), "`{text}` is not in:\n{all}");
        }
        self
    }

    #[track_caller]
    pub fn json(&self) -> Json {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}: {}", self.stdout))
    }
}

pub const NOTHING: [&str; 0] = [];

fn dedent(text: &str) -> String {
    let lines = || text.lines().skip_while(|line| line.trim().is_empty());
    let margins = lines()
        .filter(|line| !line.trim().is_empty())
        .map(|line| line.len() - line.trim_start().len());
    let margin = margins.min().unwrap_or(0);
    lines().map(|line| format!("{}\n", line.get(margin..).unwrap_or_default())).collect()
}

fn indent(text: &str) -> String {
    dedent(text).lines().map(|line| format!("  {line}\n")).collect()
}

pub fn sorted(mut lines: Vec<String>) -> Vec<String> {
    lines.sort();
    lines
}

/// The limit only keeps a broken test from hanging.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_mins(2), "still waiting for {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

pub fn signal(child: &Child, name: &str) {
    assert!(
        Command::new("kill")
            .args(["-s", name, &child.id().to_string()])
            .status()
            .unwrap()
            .success()
    );
}

/// A zombie does not count.
pub fn is_alive(pid: &str) -> bool {
    let state =
        Command::new("ps").args(["-o", "state=", "-p", pid.trim()]).output().unwrap().stdout;
    state.first().is_some_and(|state| *state != b'Z')
}

/// The reply to `GET /`, with its headers.
pub fn front_page(url: &str) -> std::io::Result<String> {
    use std::io::Write;
    let address = url.trim().trim_start_matches("http://").trim_end_matches('/');
    let mut connection = std::net::TcpStream::connect(address)?;
    connection.write_all(b"GET / HTTP/1.0\r\n\r\n")?;
    std::io::read_to_string(connection)
}

pub fn repository(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

/// Outside templates, where a copy of them lies beside the checkout.
pub fn corpus(name: &str) -> Option<PathBuf> {
    Some(repository("../shared/corpus").join(name)).filter(|path| path.exists())
}
