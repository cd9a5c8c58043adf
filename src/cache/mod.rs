//! What runs keep for later runs: the folder itself, and the commands that `--cache` replays.

#![cfg_attr(
    not(all(target_os = "linux", target_arch = "x86_64")),
    expect(dead_code, reason = "no cache is there to read what the shell would hand it")
)]

mod folder;

#[cfg_attr(all(target_os = "linux", target_arch = "x86_64"), path = "commands/mod.rs")]
#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), path = "unsupported.rs")]
mod commands;

use std::ffi::OsStr;
use std::fmt;
use std::path::Path;
use std::time::{Duration, Instant};

pub use commands::{Cache, Miss, Session};
pub use folder::folder;

use crate::outcome::CommandRecord;

/// The cache, as the tests of one suite use it.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub cache: &'a Cache,
    pub exec_root: &'a Path,
}

/// A pipeline that is about to run.
pub struct Request<'a> {
    pub test_name: &'a str,
    /// Its commands, and every setting of the runner's that bears on them.
    pub identity: String,
    /// The words of each stage, as written.
    pub words: Vec<Vec<String>>,
    /// The word that names each stage's program.
    pub programs: Vec<&'a str>,
    pub environment: Vec<(&'a OsStr, &'a OsStr)>,
    pub cwd: &'a Path,
    pub deadline: Option<Instant>,
    /// Why it must run whatever has been recorded, in words that complete "it ...".
    pub must_run: Option<&'static str>,
}

pub enum Lookup {
    /// The outputs are back in place. Each stage has a record, which lacks its words.
    Replayed(Vec<CommandRecord>),
    Missed(Miss),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub replayed: usize,
    pub ran: usize,
    pub saved: Duration,
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (replayed, total) = (self.replayed, self.replayed + self.ran);
        let seconds = self.saved.as_secs_f64();
        write!(out, "Cache: replayed {replayed} of {total} commands, saving {seconds:.2}s")
    }
}
