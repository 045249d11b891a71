//! The runner on an executor: getting Ansible there, and taking each step there and back.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Job, Launch, Report};
use crate::artifact::Digest;
use crate::runtime::EXTRAS;
use crate::ssh::{Executor, wait_for};
use crate::state::write_private;

const SCRIPT: &str = include_str!("executor_runtime.py");

#[derive(Clone, Debug)]
pub struct Remote {
    pub executor: Arc<Executor>,
    pub python: PathBuf,
}

#[derive(Deserialize)]
struct Description {
    version: String,
    platform: String,
    packages: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Found {
    Ready(String),
    Fits(String),
    Differs(String),
}

impl Launch {
    /// Gives the executor what it lacks, and returns the same launch as it is seen from there.
    pub fn moved_to(mut self, executor: &Arc<Executor>, note: &dyn Fn(&str)) -> io::Result<Self> {
        let python = runtime(&self, executor, note)?;
        // Other paths in the environment lead to credentials, and the executor has its own.
        self.environment
            .retain(|(name, value)| name == "ANSIBLE_CONFIG" || !value.starts_with('/'));
        let settings = self.environment.iter_mut().map(|(_, value)| value);
        let mut named = Vec::new();
        // The options that hold a path name the files of vault passwords.
        for text in settings.chain(&mut self.options) {
            if let Some(at) = text.find('/') {
                named.push(PathBuf::from(&text[at..]));
                text.insert_str(at, &executor.mirror.to_string_lossy());
            }
        }
        let owner = |hold| Digest::of(format!("{:?}{hold:?}", whoami::hostname().ok()));
        self.hold = self.hold.map(|hold| executor.home.join("locks").join(owner(hold).as_str()));
        wait_for(async {
            executor.push([self.assets.root().into()]).await?;
            for file in &named {
                executor.put(file).await?;
            }
            match &self.hold {
                Some(hold) => executor.await_lock(hold).await,
                None => Ok(()),
            }
        })?;
        Ok(Self { remote: Some(Remote { executor: executor.clone(), python }), ..self })
    }
}

/// The Python of the executor's runtime. This machine's is sent, if there is none and it fits.
fn runtime(launch: &Launch, executor: &Executor, note: &dyn Fn(&str)) -> io::Result<PathBuf> {
    let ours = &launch.runtime;
    let Description { version, platform, packages } =
        answer(Command::new(ours.python()).args(["-I", "-c", SCRIPT, "describe"]), Stdio::null())?;
    // The names of the `.dist-info` folders hold every package's version.
    let names = packages.read_dir()?.flatten().map(|entry| entry.file_name());
    let mut names: Vec<_> = names.filter(|name| name != "__pycache__").collect();
    // A collection is small, and goes with any provider.
    let sdks = EXTRAS.iter().filter(|extra| extra.collection.is_none());
    for unused in sdks.filter(|extra| Some(extra.name) != launch.preload.as_deref()) {
        names.retain(|name| !name.to_string_lossy().starts_with(&unused.prefix()));
    }
    names.sort();
    let name = format!("python{version}-{}", Digest::of(format!("{platform}{names:?}")));
    let folder = executor.home.join("runtimes").join(name).display().to_string();
    let find = ["python3", "-I", "-c", SCRIPT, "find", &folder, &version, &platform];
    let mut found = answer(&mut executor.command(&[], &find), Stdio::null())?;
    if let Found::Fits(python) = &found {
        note(&format!("Sending the Ansible runtime to {}, once", executor.name));
        let mut tar = Command::new("tar");
        tar.args(["-cf", "-", "-C"]).arg(&packages).arg("--").args(&names);
        let mut tar = tar.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let archive = tar.stdout.take().expect("it is piped").into();
        let unpack = [python, "-I", "-c", SCRIPT, "unpack", &folder];
        let unpacked = answer(&mut executor.command(&[], &unpack), archive);
        tar.wait()?;
        found = unpacked.map_err(|error| {
            io::Error::other(format!(
                "the runtime cannot be sent: {error}\nRun `clouni setup` there instead."
            ))
        })?;
    }
    match found {
        Found::Ready(python) | Found::Fits(python) => Ok(python.into()),
        Found::Differs(theirs) => Err(io::Error::other(format!(
            "it has {theirs}, and this machine's runtime is for Python {version} on {platform}\nInstall that Python there, or run `clouni setup` there, with `--wheels` if it is offline."
        ))),
    }
}

fn answer<T: DeserializeOwned>(command: &mut Command, input: Stdio) -> io::Result<T> {
    let output = command.stdin(input).output()?;
    let last = |bytes| String::from_utf8_lossy(bytes).lines().last().unwrap_or_default().to_owned();
    serde_json::from_str(&last(&output.stdout)).map_err(|_| io::Error::other(last(&output.stderr)))
}

impl Remote {
    /// Mirrors the job's folder, and returns the job as it is seen from there.
    pub(super) async fn send(&self, job: &Job) -> io::Result<Job> {
        let executor = &self.executor;
        executor.put_folder(&job.dir).await?;
        let mut args = job.args.clone();
        // The cluster's inventory.
        for argument in args.iter_mut().filter(|argument| argument.starts_with('/')) {
            executor.put_once(vec![argument.as_str().into()]).await?;
            *argument = executor.path(Path::new(argument)).display().to_string();
        }
        Ok(Job { dir: executor.path(&job.dir), log: executor.path(&job.log), args, ..job.clone() })
    }

    /// Fetches the job's log, and turns the paths in its report into this machine's.
    pub(super) async fn bring_back(&self, job: &Job, report: &mut Report) {
        let executor = &self.executor;
        // The report stands without it.
        if let Ok(log) = executor.get(&job.log).await {
            _ = write_private(&job.log, executor.localised(&log));
        }
        let mirrored = report.files.iter().flat_map(|file| file.strip_prefix(&executor.mirror));
        report.files = mirrored.map(|file| Path::new("/").join(file)).collect();
        let failures = report.failures.iter_mut();
        let texts =
            failures.flat_map(|failure| failure.source.iter_mut().chain([&mut failure.message]));
        texts.chain(&mut report.error).for_each(|text| *text = executor.localised(text));
    }
}
