//! The config host: the Python process that evaluates configs and keeps their objects.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::sync::{Arc, Mutex};

use anyhow::bail;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use wait_timeout::ChildExt;

use super::calls::{Reply, Server};
use super::channel::Channel;
use super::launch;
use super::wire::{self, OsText};
use super::workers::Workers;
use crate::engine::Engine;
use crate::process::{self, Inherited};
use crate::suite::{Config, Listing, PythonIds};
use crate::threads::lock;

/// For the exit handlers of configs, so that one which hangs cannot hold up a finished run.
const EXIT_TIME_LIMIT: std::time::Duration = std::time::Duration::from_secs(60);

/// There is one for each `--matrix` cell. Keep it until the run has ended: configs may own files
/// and exit handlers.
pub struct Host {
    engine: Arc<Engine>,
    pub(super) process: Mutex<Process>,
    pub(super) workers: Workers,
    has_exit_handlers: bool,
}

pub(super) struct Process {
    /// The interpreter itself, without any launcher in front of it.
    pub python: PathBuf,
    child: Child,
    channel: Option<Channel>,
}

#[derive(Debug)]
pub struct Loaded {
    pub id: u32,
    pub listing: Listing,
}

/// A `Test` object that a format's own discovery made, and that the host keeps.
#[derive(Debug, Deserialize)]
pub struct Found {
    pub path: String,
    pub test: u32,
}

#[derive(Debug, Default)]
pub struct Finished {
    /// By id.
    pub configs: Vec<Config>,
    /// By id.
    pub names: Vec<String>,
    pub parallelism_groups: BTreeMap<String, usize>,
    /// The groups that are a test's own, by the suite's id and the test's path.
    pub test_groups: HashMap<(u32, String), String>,
    pub inherited: Inherited,
}

/// A config ended the run, and has printed why.
#[derive(Debug, thiserror::Error)]
#[error("a config ended the run with status {code}")]
pub struct Exited {
    pub code: i32,
}

impl Host {
    pub fn start(engine: &Arc<Engine>, params: &BTreeMap<String, String>) -> anyhow::Result<Self> {
        let python = launch::interpreter()?;
        let (child, channel) = launch::start(&python)?;
        let process = Mutex::new(Process { python, child, channel: Some(channel) });
        let mut host = Self {
            engine: engine.clone(),
            process,
            workers: Workers::default(),
            has_exit_handlers: false,
        };
        let settings = &engine.settings;
        let options = json!({
            "progname": settings.program_name,
            "path": settings.path.iter().map(OsText::new).collect::<Vec<_>>(),
            "diagnostic_level": format!("{:?}", settings.diagnostic_level).to_lowercase(),
            "useValgrind": settings.valgrind,
            "valgrindLeakCheck": settings.valgrind_leak_check,
            "valgrindArgs": settings.valgrind_args,
            "noExecute": settings.no_execute,
            "debug": settings.debug,
            "isWindows": cfg!(windows),
            "order": settings.order,
            "params": params,
            "config_prefix": settings.config_prefix,
            "maxIndividualTestTime": settings.timeout,
            "maxRetriesPerTest": settings.max_retries,
            "per_test_coverage": settings.per_test_coverage,
            "gtest_sharding": settings.gtest_sharding,
            "update_tests": settings.update_tests,
        });
        let arguments = json!({
            "options": options,
            "argv": std::env::args_os().map(OsText).collect::<Vec<_>>(),
            "runner": OsText::new(process::own_program()?),
            "llvm_lit": settings.llvm_lit.as_ref().map(OsText::new),
        });
        let python: OsText = host.request(&json!(["start", arguments]), "starting")?;
        lock(&host.process).python = python.into();
        Ok(host)
    }

    /// Applies `config_map`. The listing's roots are resolved, and default to `folder`.
    pub fn load_suite(&mut self, config_file: &Path, folder: &Path) -> anyhow::Result<Loaded> {
        let arguments = json!({"file": OsText::new(config_file), "folder": OsText::new(folder)});
        self.load(&json!(["load_suite", arguments]), config_file)
    }

    pub fn load_local(&mut self, parent: u32, config_file: &Path) -> anyhow::Result<Loaded> {
        let arguments = json!({"parent": parent, "file": OsText::new(config_file)});
        self.load(&json!(["load_local", arguments]), config_file)
    }

    /// Only for `Finder::Python`.
    pub fn tests_in_directory(
        &mut self,
        suite: u32,
        config: u32,
        path: &str,
    ) -> anyhow::Result<Vec<Found>> {
        self.find("getTestsInDirectory", suite, config, path)
    }

    pub fn tests_for_path(
        &mut self,
        suite: u32,
        config: u32,
        path: &str,
    ) -> anyhow::Result<Vec<Found>> {
        self.find("getTestsForPath", suite, config, path)
    }

    /// Takes the configs' final values. `temp_dir` becomes every config's temporary folder, and
    /// `tests` are all that were found.
    pub fn finish(
        &mut self,
        temp_dir: Option<&Path>,
        tests: &mut dyn Iterator<Item = (PythonIds, &str)>,
    ) -> anyhow::Result<Finished> {
        let request = json!(["finish", {"temp_dir": temp_dir.map(OsText::new)}]);
        let summary: wire::Summary = self.request(&request, "finishing the configs")?;
        self.has_exit_handlers = summary.has_exit_handlers;
        // A test that a format made may have a config of its own.
        let grouped = tests
            .filter(|(ids, _)| ids.test.is_some() || summary.callable_groups.contains(&ids.config));
        let test_groups = self.groups_of(&grouped.collect::<Vec<_>>())?;
        if summary.configs.iter().any(wire::Config::runs_in_python) {
            let snapshot = self.request(&json!(["snapshot", {}]), "pickling the configs")?;
            self.workers.snapshot = Some(snapshot);
        }
        Ok(Finished {
            names: summary.configs.iter().map(|config| config.name.clone()).collect(),
            configs: summary.configs.into_iter().map(wire::Config::resolve).collect(),
            parallelism_groups: summary.parallelism_groups,
            test_groups,
            inherited: Inherited {
                cwd: summary.cwd.into(),
                umask: summary.umask,
                limits: summary.limits,
            },
        })
    }

    fn groups_of(
        &mut self,
        tests: &[(PythonIds, &str)],
    ) -> anyhow::Result<HashMap<(u32, String), String>> {
        if tests.is_empty() {
            return Ok(HashMap::new());
        }
        let keys: Vec<_> =
            tests.iter().map(|(ids, path)| (ids.suite, ids.config, ids.test, path)).collect();
        let groups: Vec<Option<String>> =
            self.request(&json!(["groups_of", {"keys": keys}]), "calling a parallelism_group")?;
        let pairs = tests.iter().zip(groups);
        Ok(pairs
            .filter_map(|((ids, path), group)| Some(((ids.suite, (*path).to_owned()), group?)))
            .collect())
    }

    fn load(&mut self, request: &Value, file: &Path) -> anyhow::Result<Loaded> {
        let (id, listing): (u32, wire::Listing) =
            self.request(request, &format!("loading '{}'", file.display()))?;
        Ok(Loaded { id, listing: listing.into() })
    }

    fn find(
        &mut self,
        method: &str,
        suite: u32,
        config: u32,
        path: &str,
    ) -> anyhow::Result<Vec<Found>> {
        let arguments = json!({"method": method, "suite": suite, "config": config, "path": path});
        self.request(&json!(["find", arguments]), &format!("finding the tests in '{path}'"))
    }

    fn request<T: DeserializeOwned>(&mut self, request: &Value, task: &str) -> anyhow::Result<T> {
        let mut process = lock(&self.process);
        let Some(channel) = &mut process.channel else { bail!("Python has already ended") };
        match Server::for_configs(&self.engine).request(channel, request) {
            Ok(Reply::Done(value)) => Ok(value),
            Ok(Reply::Exited(code)) => Err(Exited { code }.into()),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                bail!("a config holds a value of the wrong type, found while {task}: {error}")
            }
            Err(_) => {
                process.channel = None;
                bail!("Python ended with {} while {task}", process.child.wait()?)
            }
        }
    }
}

impl Drop for Host {
    /// The host exits when its channel closes. That is only worth a wait if it has work left.
    fn drop(&mut self) {
        let mut process = lock(&self.process);
        process.channel = None;
        if self.has_exit_handlers && matches!(process.child.wait_timeout(EXIT_TIME_LIMIT), Ok(None))
        {
            let _ = process.child.kill();
        }
    }
}

#[cfg(all(unix, not(target_os = "macos")))]
impl Process {
    /// Makes a worker that has all that the configs imported, changed or patched.
    pub fn fork(&mut self) -> io::Result<Channel> {
        let host = self.channel.as_mut().ok_or(io::ErrorKind::NotConnected)?;
        let (mut channel, theirs) = Channel::pair()?;
        host.send(&json!(["fork", {}]))?;
        host.receive::<serde::de::IgnoredAny>()?;
        host.send_descriptor(theirs)?;
        host.receive::<serde::de::IgnoredAny>()?;
        channel.await_greeting()?;
        Ok(channel)
    }
}
