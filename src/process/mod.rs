//! All spawning and killing.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::time::Duration;

use crate::outcome::{Captured, Ending};
use crate::suite::Environment;

pub fn prepare(_jobs: usize) {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interrupt;

impl Interrupt {
    pub fn name(self) -> &'static str {
        "SIGINT"
    }

    pub fn exit_code(self) -> u8 {
        130
    }
}

pub fn on_interrupt(_handler: impl Fn(Interrupt) + Send + 'static) {}

pub fn cancel_all() {}

/// Kills whatever the run's tests have left behind. Call it once, after the last test.
pub fn kill_strays() {}

#[derive(Debug)]
pub struct Finished {
    pub ending: Ending,
    pub timed_out: bool,
    pub cancelled: bool,
    pub stdout: Captured,
    pub stderr: Captured,
}

/// What becomes of a captured command's standard error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stderr {
    Apart,
    WithStdout,
}

/// A bare `program` is looked up in `environment`'s `PATH`.
pub fn run_captured(
    _program: &Path,
    _args: &[OsString],
    _environment: &Environment,
    _cwd: &Path,
    _time_limit: Option<Duration>,
    _stderr: Stderr,
) -> io::Result<Finished> {
    Err(io::ErrorKind::Unsupported.into())
}

pub struct LockFile;

impl LockFile {
    pub fn open(_: &Path) -> io::Result<Self> {
        Ok(Self)
    }

    pub fn try_lock(&self, _key: u64) -> io::Result<bool> {
        Ok(true)
    }

    pub fn unlock(&self, _key: u64) {}
}
