//! The Python processes that run formats. One is started for each thread that needs one at once.

use std::collections::BTreeSet;
use std::process::Child;
use std::sync::Mutex;

use anyhow::{Context, anyhow, bail};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::calls::{Reply, Server};
use super::channel::Channel;
use super::host::Host;
use super::launch;
use crate::process;
use crate::threads::lock;

/// The ids of the workers that are running a test.
static BUSY: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());

#[derive(Default)]
pub(super) struct Workers {
    /// The host's objects for a worker that is no fork of it, or why they cannot be had.
    pub snapshot: Option<Result<String, String>>,
    idle: Mutex<Vec<Worker>>,
}

struct Worker {
    channel: Channel,
    /// None for a fork, which is the host's child.
    child: Option<Child>,
}

impl Host {
    /// Has a worker answer `request`. A worker that dies costs only this request.
    pub fn ask_worker<T: DeserializeOwned>(
        &self,
        server: &mut Server,
        request: &Value,
    ) -> anyhow::Result<T> {
        let idle = lock(&self.workers.idle).pop();
        let mut worker = idle.map_or_else(|| self.start_worker(server), Ok)?;
        let pid = worker.channel.pid();
        lock(&BUSY).insert(pid);
        if process::halt_due(None).is_some() {
            kill(pid);
        }
        let reply = server.request(&mut worker.channel, request);
        lock(&BUSY).remove(&pid);
        if let Ok(Reply::Done(value)) = reply {
            lock(&self.workers.idle).push(worker);
            return Ok(value);
        }
        kill(pid);
        worker.child.as_mut().map(Child::wait).transpose()?;
        match reply {
            Err(error) if error.kind() == std::io::ErrorKind::InvalidData => {
                bail!("the test's format passed a value of the wrong type: {error}")
            }
            _ => bail!("the Python process that ran the test's format (pid {pid}) ended abruptly"),
        }
    }

    fn start_worker(&self, server: &mut Server) -> anyhow::Result<Worker> {
        // macOS's system libraries do not survive a fork, so lit's workers are not forks there.
        #[cfg(all(unix, not(target_os = "macos")))]
        if let Ok(channel) = lock(&self.process).fork() {
            return Ok(Worker { channel, child: None });
        }
        let snapshot = self.workers.snapshot.as_ref().context("the configs are not finished")?;
        let snapshot = snapshot.as_ref().map_err(|why| anyhow!("{why}"));
        let snapshot = snapshot.context("cannot start a Python process for the test's format")?;
        let python = lock(&self.process).python.clone();
        let (child, mut channel) = launch::start(&python)?;
        match server.request(&mut channel, &json!(["become_worker", {"snapshot": snapshot}])) {
            Ok(Reply::Done(())) => Ok(Worker { channel, child: Some(child) }),
            _ => bail!("a new Python process could not load the suite's configs"),
        }
    }
}

/// Ends the tests that Python formats are running. Call it after `process::cancel_all`.
pub fn cancel_all() {
    lock(&BUSY).iter().copied().for_each(kill);
}

/// Kills a worker with all that its format has started.
#[cfg(unix)]
fn kill(pid: u32) {
    use rustix::process::{Pid, Signal, kill_process_group};

    if let Some(group) = i32::try_from(pid).ok().and_then(Pid::from_raw) {
        let _ = kill_process_group(group, Signal::KILL);
    }
}

#[cfg(windows)]
fn kill(pid: u32) {
    let _ = std::process::Command::new("taskkill")
        .args(["/F", "/T", "/PID", &pid.to_string()])
        .output();
}
