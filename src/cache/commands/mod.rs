//! Records what pipelines depend on and write, and replays them while nothing has changed.
//!
//! Whatever is not understood is a reason to run the command, never a reason to guess.

mod built;
mod digests;
mod entry;
mod machine;
mod outputs;
mod programs;
mod recorder;
mod session;
mod state;
mod store;
mod system_paths;

use std::collections::HashSet;
use std::io;
use std::path::Path;
use std::sync::{Mutex, OnceLock};

use bstr::{BString, ByteSlice};

pub use session::{Miss, Session};

use super::Tally;
use crate::process::trace;
use crate::settings::CacheSettings;
use crate::threads::lock;
use built::BuiltPrograms;
use digests::{Digest, Digests};
use store::Store;

pub struct Cache {
    options: CacheSettings,
    store: Store,
    digests: Digests,
    built: BuiltPrograms,
    machine: OnceLock<Digest>,
    temp: OnceLock<TempFolder>,
    /// The keys that this run has asked for. Asking again is how every kind of retry shows.
    asked: Mutex<HashSet<Digest>>,
    tally: Mutex<Tally>,
}

/// The run's own temporary folder, which has a new name every time.
struct TempFolder {
    /// As tests are told it.
    given: BString,
    resolved: BString,
}

/// Why a command runs, or is not recorded: a clause that can follow "because".
#[derive(Debug)]
struct Reason(String);

impl<E: std::error::Error> From<E> for Reason {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

impl Reason {
    /// `template` has `{}` for the path.
    fn about(template: &str, path: &[u8]) -> Self {
        Self(template.replacen("{}", &format!("'{}'", path.as_bstr()), 1))
    }

    fn new(clause: impl Into<String>) -> Self {
        Self(clause.into())
    }
}

impl Cache {
    pub fn open(options: CacheSettings) -> io::Result<Self> {
        trace::prepare()?;
        let store = Store::open(super::folder()?.join("commands"), options.size)?;
        Ok(Self {
            options,
            digests: Digests::default(),
            built: BuiltPrograms::load(&store),
            store,
            machine: OnceLock::new(),
            temp: OnceLock::new(),
            asked: Mutex::default(),
            tally: Mutex::default(),
        })
    }

    /// Call this after the configs, which may change what commands inherit, and before any test.
    pub fn begin_run(&self, temp_folder: Option<&Path>) -> io::Result<()> {
        let _ = self.machine.set(machine::identify()?);
        if let Some(folder) = temp_folder {
            let _ = self.temp.set(TempFolder {
                given: state::bytes(folder).into(),
                resolved: state::bytes(&crate::paths::resolve_links(folder)).into(),
            });
        }
        Ok(())
    }

    pub fn tally(&self) -> Tally {
        *lock(&self.tally)
    }

    /// A path as entries hold it: one in the temporary folder is relative to that.
    fn to_stored(&self, path: &[u8]) -> BString {
        match self.temp.get().and_then(|temp| state::within(path, &temp.resolved)) {
            Some(rest) => [b".", rest].concat().into(),
            None => path.into(),
        }
    }

    fn to_actual(&self, stored: &[u8]) -> BString {
        match self.temp.get().zip(stored.strip_prefix(b".")) {
            Some((temp, rest)) => [&temp.resolved[..], rest].concat().into(),
            None => stored.into(),
        }
    }

    fn is_temporary(&self, path: &[u8]) -> bool {
        self.temp.get().is_some_and(|temp| state::within(path, &temp.resolved).is_some())
    }

    fn names_temp_folder(&self, text: &[u8]) -> bool {
        self.temp.get().is_some_and(|temp| text.contains_str(state::split(&temp.given).1))
    }
}
