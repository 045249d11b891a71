//! The link to `gateway.py` on an executor. It has threads of its own, so that it keeps up its
//! heartbeat while clouni waits at a prompt.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use tokio::sync::oneshot;

use super::site::written;

/// The gateway takes a minute's silence for a lost connection.
const HEARTBEAT: Duration = Duration::from_secs(10);

/// Who waits for each answer; `None` once the gateway has hung up.
type Waiting = Arc<Mutex<Option<HashMap<u64, oneshot::Sender<Json>>>>>;

/// A request, and the file whose content follows it.
type Outgoing = (Json, Option<PathBuf>);

#[derive(Debug)]
pub(super) struct Gateway {
    child: Child,
    errors: File,
    outgoing: Option<mpsc::Sender<Outgoing>>,
    waiting: Waiting,
    next_id: AtomicU64,
}

impl Gateway {
    pub fn start(mut command: Command) -> io::Result<Self> {
        let errors = tempfile::tempfile()?;
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.stderr(errors.try_clone()?).spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("they are piped");
        let waiting: Waiting = Arc::new(Mutex::new(Some(HashMap::new())));
        let (outgoing, queue) = mpsc::channel();
        let (for_writer, for_reader) = (waiting.clone(), waiting.clone());
        std::thread::spawn(move || write(input, &queue, &for_writer));
        std::thread::spawn(move || read(output, &for_reader));
        Ok(Self { child, errors, outgoing: Some(outgoing), waiting, next_id: AtomicU64::new(0) })
    }

    /// Files are placed in the order of the requests.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        mut request: Json,
        body: Option<PathBuf>,
    ) -> io::Result<T> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        request["id"] = id.into();
        let (sender, answer) = oneshot::channel();
        self.waiting.lock().expect("no thread panics").as_mut().map(|all| all.insert(id, sender));
        _ = self.outgoing.as_ref().map(|outgoing| outgoing.send((request, body)));
        let mut answer = answer.await.map_err(|_| {
            let last_words = written(&self.errors);
            let why = last_words.lines().last().unwrap_or("the connection was lost");
            io::Error::new(io::ErrorKind::ConnectionAborted, why)
        })?;
        match answer["error"].as_str() {
            Some(error) => Err(io::Error::other(error)),
            None => Ok(serde_json::from_value(answer["result"].take())?),
        }
    }
}

/// Returns when the gateway has cleaned up.
impl Drop for Gateway {
    fn drop(&mut self) {
        self.outgoing = None;
        _ = self.child.wait();
    }
}

fn write(mut input: ChildStdin, queue: &mpsc::Receiver<Outgoing>, all: &Waiting) -> io::Result<()> {
    loop {
        let (mut request, body) = match queue.recv_timeout(HEARTBEAT) {
            Ok(outgoing) => outgoing,
            Err(RecvTimeoutError::Timeout) => {
                input.write_all(b"\n")?;
                continue;
            }
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        };
        let open = |path: PathBuf| {
            let sized = File::open(&path).and_then(|file| Ok((file.metadata()?.len(), file)));
            sized.map_err(|error| format!("cannot read `{}`: {error}", path.display()))
        };
        match body.map(open).transpose() {
            Ok(body) => {
                request["size"] = body.as_ref().map_or(0, |(size, _)| *size).into();
                input.write_all(format!("{request}\n").as_bytes())?;
                if let Some((size, file)) = body
                    && io::copy(&mut file.take(size), &mut input)? < size
                {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                }
            }
            Err(error) => deliver(serde_json::json!({"id": request["id"], "error": error}), all),
        }
    }
}

fn read(output: ChildStdout, all: &Waiting) {
    // A login script may print whatever it likes before the gateway starts.
    let lines = BufReader::new(output).split(b'\n').map_while(Result::ok);
    lines.flat_map(|line| serde_json::from_slice(&line)).for_each(|answer| deliver(answer, all));
    *all.lock().expect("no thread panics") = None;
}

fn deliver(answer: Json, all: &Waiting) {
    let mut all = all.lock().expect("no thread panics");
    let waiter = all.as_mut().zip(answer["id"].as_u64()).and_then(|(all, id)| all.remove(&id));
    _ = waiter.map(|waiter| waiter.send(answer));
}
